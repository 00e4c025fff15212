"""Calibration data that is given to `export`."""

import warnings
from pathlib import Path

import pytest
from driver import snr_db

pytest.importorskip("torch", reason="PyTorch is not installed")
pytest.importorskip("onnx", reason="PyTorch's exporter needs onnx, which is missing")

import torch
from torch import nn
from torch_samples import (
    INPUTS,
    UNITS,
    echo_canceller,
    exported,
    module,
    stateful_model,
)

import sparse_matmul as sm

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.usefixtures("seeded_torch"),
]


def test_calibration_takes_the_rows_that_a_stream_would():
    model = stateful_model(nn.GRU(32, UNITS))
    example = torch.zeros(1, 1, 32), torch.zeros(1, 1, UNITS)
    x = torch.randn(400, 2) @ torch.randn(2, 32)  # Few weights suffice for this.
    expected = model(x[300:])[0].detach().numpy()

    def snr(**options):
        result = exported(model, example, sparsity=0.4, block="1x4", **options)
        return snr_db(expected, result.stream().run(x[300:].numpy()))

    with pytest.warns(sm.AccuracyWarning):
        by_magnitude = snr()
    assert snr(calibrate=x[:300]) > by_magnitude + 10


def calibrated(model, example, data):
    with warnings.catch_warnings(action="ignore", category=sm.AccuracyWarning):
        exported(model, example, sparsity=0.5, block="1x1", calibrate=data)
    return Path("m.smm").read_bytes()


@pytest.mark.parametrize(
    ("make", "shape", "axes"),
    [
        (lambda: nn.GRU(INPUTS, 8, batch_first=True), (1, 5, INPUTS), (0, 1, 2)),
        (lambda: nn.GRU(INPUTS, 8), (5, 2, INPUTS), (1, 0, 2)),
        (lambda: nn.Conv1d(INPUTS, 8, 3), (1, INPUTS, 5), (0, 2, 1)),
        (lambda: nn.Linear(INPUTS, 8), (2, 5, INPUTS), (0, 1, 2)),
    ],
)
def test_calibration_shaped_like_the_example(make, shape, axes):
    model, example, clips = make(), torch.randn(shape), torch.randn(3, 50, INPUTS)
    expected = calibrated(model, example, clips.flatten(0, 1))
    assert calibrated(model, example, clips.permute(axes)) == expected


def test_calibration_of_several_inputs():
    model, h = echo_canceller(), torch.zeros(1, 1, UNITS)
    example = *torch.randn(2, 1, 1, INPUTS), h
    mic, ref = torch.randn(2, 3, 50, INPUTS)
    expected = calibrated(model, example, torch.cat([mic, ref], dim=2).flatten(0, 1))
    for data in (mic, ref), (mic, ref, h), {"ref": ref.numpy(), "mic": mic}:
        assert calibrated(model, example, data) == expected
    with pytest.raises(ValueError, match=r"one array for each of \['mic', 'ref'\]"):
        calibrated(model, example, (mic,))
    with pytest.raises(ValueError, match="calibrate"):
        calibrated(model, example, (mic, ref[:, :40]))


def test_calibration_repeats_an_input_that_has_no_time_axis():
    model = module(lambda m, x, gain: m.rnn(x * gain)[0], rnn=nn.GRU(INPUTS, 8))
    example = torch.randn(5, INPUTS), torch.ones(INPUTS)
    x, gain = torch.randn(150, INPUTS), torch.rand(INPUTS)
    expected = calibrated(model, example, torch.cat([x, gain.expand_as(x)], dim=1))
    assert calibrated(model, example, (x, gain)) == expected
