"""The default type, and --dtype for single layers, against NumPy in float64."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from calibrating import calibrate, layers, model_snr
from driver import convert, fail, layer, run, snr_db, succeed, uniform, usable_isas
from onnx_net import Net

MODELS = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/models"
MLP = ("c.npz", "-o", "m.smm", "--layers", "linear:a,tanh,linear:b")


def save_mlp(first, bias, second):
    np.savez("c.npz", **{"a.weight": first, "a.bias": bias, "b.weight": second})


def types():
    return {each["name"]: each["type"] for each in layers()}


@pytest.mark.parametrize(("size", "dtype"), [(16, "float32"), (256, "fixed16")])
def test_a_plain_matrix_takes_the_faster_type(size, dtype):
    weights, inputs = uniform(size, size), uniform(50, size)
    report = convert(weights)
    assert layer()["type"] == dtype
    assert model_snr(report) > 57
    assert snr_db(inputs.astype(float) @ weights.T, run(inputs)) > 70
    assert convert(weights, "--dtype", "auto").split("Speed")[0] in report


@pytest.mark.parametrize(
    ("mean", "spread", "dtype"),
    [
        ([0], [1e3, 1, 1e-2, 30], "fixed16"),
        ([293], [0.2], "float32"),
        ([9e4, 0, 0, 20], [400, 0.1, 2, 3], "float32"),
    ],
    ids=["units", "offset", "both"],
)
def test_raw_sensors_with_their_scaling_folded_in(mean, spread, dtype):
    mean, spread = np.resize(mean, 64), np.resize(spread, 64)
    first, second = uniform(256, 64) / 5 / spread, uniform(128, 256) / 9
    save_mlp(first, -first @ mean, second)
    inputs = (mean + spread * uniform(200, 64)).astype(np.float32)
    expected = np.tanh((inputs - mean) @ first.T) @ second.T
    succeed("convert", *MLP, "--dtype", "fixed16")
    assert snr_db(expected, run(inputs)) < 40
    succeed("convert", *MLP)
    assert types() == {"a": dtype, "b": "fixed16"}
    assert snr_db(expected, run(inputs)) > 55


def test_an_input_that_no_weight_reads_may_be_huge():
    weights, inputs = uniform(128, 128), uniform(50, 128)
    weights[:, 0], inputs[:, 0] = 0, 1e9
    assert "safe with a scale for each column" in convert(weights)
    assert snr_db(inputs.astype(float) @ weights.T, run(inputs)) > 60
    options = ("--input", "x.npy", "--output", "y.npy", "--check-finite")
    assert float(re.search(r"(\S+) dB", succeed("run", "m.smm", *options))[1]) > 70


@pytest.mark.parametrize("size", [128, 640])
def test_a_huge_weight_on_an_idle_input(size):
    weights, inputs = uniform(size, size), uniform(200, size)
    weights[9, 2], inputs[:, 2] = 3e4, 0
    assert "a few weights dwarf their row" in convert(weights)
    assert snr_db(inputs.astype(float) @ weights[9], run(inputs)[:, 9]) > 60


def test_a_large_matrix_splits_its_input_before_it_widens():
    weights, hum = uniform(576, 640), uniform(640)
    weights -= np.outer(weights @ hum / (hum @ hum), hum)
    inputs = (15 * hum + uniform(100, 640)).astype(np.float32)
    assert "input in halves" in calibrate(weights, inputs)
    assert (layer()["type"], layer()["input_halves"]) == ("fixed16", True)
    assert snr_db(inputs.astype(float) @ weights.T, run(inputs)) > 55


def test_quiet_sound_beside_knobs_and_an_offset():
    first, bias, second = uniform(96, 3), uniform(96), uniform(96, 96) / 5
    last = uniform(1, 96)
    tensors = {"a.weight": first, "a.bias": bias, "b.weight": second, "c.weight": last}
    np.savez("c.npz", **tensors)
    succeed("convert", *MLP[:-1], MLP[-1] + ",tanh,linear:c")
    inputs = np.hstack([uniform(400, 1) / 300, np.full((400, 2), 0.7)])
    expected = np.tanh(np.tanh(inputs @ first.T + bias) @ second.T) @ last.T
    actual = run(inputs.astype(np.float32))
    assert snr_db(expected - expected.mean(), actual - actual.mean()) > 50


def test_the_log_spectrum_of_a_hum():
    size = 128
    angles = 2 * np.pi * np.outer(np.arange(size), np.arange(size // 2)) / size
    window = np.hanning(size)[:, None]
    net = Net()
    x = net.input("x", [1, size])
    parts = [
        net.op("MatMul", x, np.float32(window * wave(angles)))
        for wave in (np.cos, np.sin)
    ]
    power = net.op("Add", *(net.op("Mul", part, part) for part in parts))
    net.output("y", net.op("Log", power))
    frames = (
        np.sin(np.arange(50 * size) / 9).reshape(50, size) + uniform(50, size) / 3e3
    )
    frames = frames.astype(np.float32)
    expected = np.log(np.abs(np.fft.rfft(frames * window.T)[:, :-1]) ** 2)
    succeed("convert", net.save(), "-o", "m.smm", "--dtype", "fixed16")
    assert snr_db(expected, run(frames)) < 40
    assert "it reaches a logarithm" in succeed("convert", net.save(), "-o", "m.smm")
    assert snr_db(expected, run(frames)) > 60


def test_the_report_gives_the_worst_figure_of_a_type_that_was_asked_for():
    # Each row sums to zero, so it ignores an offset that fixed16 cannot.
    weights = uniform(128, 128)
    weights -= weights.mean(axis=1, keepdims=True)
    inputs = 1 + uniform(200, 128) / 100
    report = convert(weights, "--dtype", "fixed16")
    real = snr_db(inputs.astype(float) @ weights.T, run(inputs))
    assert real < 50
    assert model_snr(report) == pytest.approx(real, abs=2)
    assert 'at worst, for output "output" on noise on an offset' in report
    assert "its rows may cancel a large offset" in convert(weights)


def test_calibration_data_joins_the_check():
    weights, hum = uniform(96, 128), uniform(128)
    weights -= np.outer(weights @ hum / (hum @ hum), hum)
    report = calibrate(weights, 500 * hum + uniform(100, 128))
    assert "fixed16 fails on your inputs" in report
    assert layer()["type"] == "float32"
    report = calibrate(weights, uniform(100, 128))
    assert re.search(r"Rounding alone: \S+ dB at worst", report)


def test_the_file_is_the_same_on_every_isa():
    save_mlp(uniform(96, 64), uniform(96), uniform(64, 96))
    files = set()
    for isa in usable_isas():
        report = succeed("convert", *MLP, isa=isa)
        files.add((Path("m.smm").read_bytes(), model_snr(report)))
    assert len(files) == 1


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["a=int8"], ["int8", "fixed16"]),
        (["b=float32", "int8"], ["int8", "float32"]),
        (["bfloat16", "a=auto"], ["fixed16", "bfloat16"]),
    ],
)
def test_single_layers(flags, expected):
    first, second, inputs = uniform(96, 64) / 5, uniform(64, 96), uniform(40, 64)
    save_mlp(first, np.zeros(96), second)
    report = succeed("convert", *MLP, *(f"--dtype={flag}" for flag in flags))
    assert list(types().values()) == expected
    assert "as asked" in report
    assert snr_db(np.tanh(inputs @ first.T) @ second.T, run(inputs)) > 35


def test_min_snr_keeps_to_a_layers_type():
    save_mlp(uniform(96, 64) / 5, np.zeros(96), uniform(64, 96))
    flags = (*MLP[3:], "--min-snr", 25, "--dtype", "b=float32")
    calibrate("c.npz", uniform(100, 64), *flags)
    assert types() == {"a": "int8", "b": "float32"}


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["c=int8"], 1, 'layer "c", which is no matrix of the model. The matrices'),
        (["a=int4"], 2, '"int4" is not one of auto, fixed16'),
        (["a=int8", "a=float32"], 2, 'layer "a" is given twice'),
        (["int8", "float32"], 2, "a type is given twice"),
    ],
)
def test_bad_types(flags, code, cause):
    save_mlp(uniform(8, 8), np.zeros(8), uniform(8, 8))
    flags = [f"--dtype={flag}" for flag in flags]
    assert cause in fail("convert", *MLP, *flags, code=code)


@pytest.mark.skipif(not MODELS.is_dir(), reason=f"no models in {MODELS}")
@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("dtln_1", None),
        ("dtln_2", None),
        ("nsnet2", None),
        ("silero_vad", None),
        ("robot_lstm", "lstm:memory,linear:actor.0,elu,linear:actor.2"),
        ("effect_lstm", "lstm:lstm,linear:dense"),
        ("pruned_mlp", "linear:fc1_relu,relu,linear:fc2_relu,relu,linear:dense_1"),
    ],
)
def test_trained_models_loud_and_quiet(name, spec):
    (source,) = (MODELS / name).glob("model.*")
    flags = () if spec is None else ("--layers", spec)
    succeed("convert", source, "-o", "m.smm", *flags)
    succeed("convert", source, "-o", "exact.smm", *flags, "--dtype", "float32")
    inputs = np.load(MODELS / name / "input.npy")
    assert snr_db(np.load(MODELS / name / "expected.npy"), run(inputs)) >= 50
    quiet = inputs / 100
    assert snr_db(run(quiet, model="exact.smm"), run(quiet)) >= 50
