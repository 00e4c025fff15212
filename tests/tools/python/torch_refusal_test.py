"""What `export` refuses, and the reasons that it gives."""

import warnings
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch", reason="PyTorch is not installed")
pytest.importorskip("onnx", reason="PyTorch's exporter needs onnx, which is missing")

import torch
from sparse_matmul.torch import export
from torch import nn
from torch.nn import functional
from torch_samples import (
    INPUTS,
    UNITS,
    exported,
    module,
    sequence_model,
)

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.usefixtures("seeded_torch"),
]


UNREACHABLE = {"calibrate": np.eye(400, INPUTS), "min_snr": 130}


def remembers(self, x):
    y, self.h = self.rnn(x, getattr(self, "h", None))
    return y


def branches(self, x):
    y = self.rnn(x)[0]
    return y if len(x) < 12 else -y


def around_gru(forward):
    return lambda: module(forward, rnn=nn.GRU(INPUTS, UNITS))


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: nn.GRU(INPUTS, 2, bidirectional=True), {}, "module is bidirectional"),
        (lambda: sequence_model(nn.LSTM(INPUTS, 4, proj_size=2)), {}, "'rnn' has a pr"),
        (lambda: nn.GRU(INPUTS + 1, 2), {}, "fails on the example: input.size"),
        (lambda: nn.GRU(INPUTS, 2), {"time_axis": 3}, "time_axis is 3"),
        (lambda: nn.GRU(INPUTS, 2), {"time_axis": 2}, "when that axis"),
        (lambda: nn.GRU(INPUTS, 2), {"time_axis": "last"}, "not a number"),
        (lambda: nn.GRU(INPUTS, 2), {"state": {"h": "output.1"}}, "state names 'h'"),
        (lambda: nn.GRU(INPUTS, 2), {"dtype": "int4"}, "int4"),
        (lambda: nn.GRU(INPUTS, 2), {"sparsity": 90}, "below 1"),
        (lambda: nn.GRU(INPUTS, 2), UNREACHABLE, "the module with calibrate"),
        (around_gru(remembers), {}, "keeps state in an attribute"),
        (around_gru(branches), {}, "differs from the module's"),
        (around_gru(lambda m, x: None), {}, "returns no tensor"),
        (around_gru(lambda m, x: m.rnn(x.log())), {}, "not finite on the example"),
        (around_gru(lambda m, x: m.rnn(x.view(5, INPUTS))), {}, "start afresh"),
        (around_gru(lambda m, x: m.rnn(x - x.mean(0))), {}, "give time_axis=None"),
        (around_gru(lambda m, x: m.rnn(x.sort()[0])), {}, "TopK"),
        (around_gru(lambda m, x: m.rnn(x.lgamma())), {}, "cannot export.*lgamma"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(make, options, message):
    Path("m.smm").write_text("old")
    with pytest.raises(ValueError, match=message) as caught:
        exported(make(), torch.randn(5, 1, INPUTS), **options)
    assert "module.onnx" not in str(caught.value)
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("m.smm", "old")]


def test_bad_arguments():
    layer, x = nn.Linear(2, 2), torch.ones(2)
    with pytest.raises(TypeError, match=r"must be an nn\.Module"):
        export(layer.state_dict(), x, "m.smm")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        scripted = torch.jit.script(layer)
    with pytest.raises(TypeError, match="TorchScript"):
        export(scripted, x, "m.smm")
    with pytest.raises(ValueError, match="no floating-point tensor"):
        export(layer, np.ones(2), "m.smm")
    with pytest.raises(ValueError, match="'input' is empty"):
        export(layer, torch.ones(0, 2), "m.smm")
    with pytest.raises(ValueError, match="'unused' has no effect"):
        export(module(lambda m, x, unused: functional.relu(x)), (x, x), "m.smm")
    with pytest.raises(FileNotFoundError, match="missing"):
        export(layer, x, "missing/m.smm")
