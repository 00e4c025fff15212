"""What --calibrate does for int8 and int8x16, on inputs that it has not seen."""

from pathlib import Path

import numpy as np
import pytest
from calibrating import calibrate, correlated, fade_blocks, layers, model_snr
from driver import BLOCKS, convert, run, snr_db, succeed, uniform, usable_isas
from onnx_net import Net

TYPES = ["int8", "int8x16"]


def fitted_and_plain(weights, inputs, *flags):
    """The SNRs on the last 200 steps, which calibration is not given."""
    exact = inputs[-200:].astype(np.float64) @ weights.T
    convert(weights, *flags)
    plain = snr_db(exact, run(inputs[-200:]))
    calibrate(weights, inputs[:-200], *flags)
    return snr_db(exact, run(inputs[-200:])), plain


@pytest.mark.parametrize("dtype", TYPES)
def test_inputs_of_very_different_sizes(dtype):
    sizes = np.geomspace(0.01, 100, 64, dtype=np.float32)
    weights, inputs = uniform(48, 64) / sizes, uniform(1000, 64) * sizes
    fitted, plain = fitted_and_plain(weights, inputs, "--dtype", dtype)
    assert fitted > 30 > plain + 15


def test_inputs_far_from_zero():
    weights = uniform(48, 64)
    weights -= weights.mean(1, keepdims=True)
    fitted, plain = fitted_and_plain(weights, uniform(1000, 64) + 30, "--dtype", "int8")
    assert fitted > plain + 15


def test_errors_are_steered_to_where_the_inputs_are_weak():
    weights, inputs = uniform(48, 96), correlated(2000, 96)
    fitted, plain = fitted_and_plain(weights, inputs, "--dtype", "int8x16")
    assert fitted > plain + 5


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(5, 5), (3, 4), (33, 67), (4, 1601)])
def test_plain_noise_loses_nothing(dtype, shape):
    inputs = uniform(300, shape[1])
    fitted, plain = fitted_and_plain(uniform(*shape), inputs, "--dtype", dtype)
    assert fitted > plain - 2


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_extreme_sizes(size):
    weights, inputs = (
        uniform(16, 32) / np.float32(size),
        uniform(300, 32) * np.float32(size),
    )
    assert fitted_and_plain(weights, inputs * 16, "--dtype", "int8")[0] > 35


def test_an_input_that_the_data_leave_idle_still_works():
    weights, inputs = uniform(48, 64), uniform(600, 64)
    inputs[:-200, :8] = 0
    assert fitted_and_plain(weights, inputs, "--dtype", "int8")[0] > 30


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("block", [*BLOCKS, "2:4"])
def test_pruned_weights_stay_zero(dtype, block):
    weights, inputs = fade_blocks(uniform(64, 64), 0.2), correlated(600, 64)
    flags = "--sparsity", 0.5, "--block", block
    calibrate(weights, inputs, *flags, "--dtype", "float32")
    pruned, density = run(inputs), layers()[0]["density"]
    report = calibrate(weights, inputs, *flags, "--dtype", dtype)
    assert (layers()[0]["block"], layers()[0]["density"]) == (block, density)
    assert snr_db(pruned, run(inputs)) > 35
    assert model_snr(report) > 5


def test_the_report_is_true_and_any_isa_writes_the_same_file():
    weights, inputs = uniform(48, 64), correlated(800, 64) + 5
    files = set()
    for isa in usable_isas():
        report = calibrate(weights, inputs, "--dtype", "int8", isa=isa)
        files.add(Path("m.smm").read_bytes())
    assert len(files) == 1
    measured = snr_db(inputs.astype(np.float64) @ weights.T, run(inputs))
    assert model_snr(report) == pytest.approx(measured, abs=1)
    layer_db = float(report.splitlines()[1].split(" dB")[-2].split()[-1])
    assert measured - 1 < layer_db < measured + 30


def test_weights_that_are_bytes_already_are_not_rounded_again():
    weights = np.round(uniform(48, 64) * 60)
    weights[:, :2] = 127, 0
    fitted, plain = fitted_and_plain(weights, uniform(600, 64), "--dtype", "int8x16")
    assert fitted == plain > 80


def test_a_thin_matrix_takes_fixed16():
    assert fitted_and_plain(uniform(48, 4), uniform(300, 4), "--dtype", "int8")[0] > 70


def save_fragile_model():
    """Its small first matrix gives large sums, whose differences are all that count."""
    half = uniform(32, 16)
    first = np.concatenate([half + uniform(16, 32).T / 30, half], 1)
    net = Net()
    sums = net.op("MatMul", net.input("x", [1, 32]), first)
    gaps = net.op("Sub", *net.op("Split", sums, outputs=2, axis=1))
    hidden = net.op("Relu", net.op("MatMul", net.op("Tanh", gaps), uniform(16, 256)))
    net.output("y", net.op("MatMul", hidden, uniform(256, 512)))
    return net.save(opset=13)


def test_a_fragile_matrix_is_kept_wider():
    source, inputs = save_fragile_model(), uniform(400, 32)
    report = calibrate(source, inputs, "--dtype", "int8x16")
    assert [layer["type"] for layer in layers()] == ["fixed16", "int8x16", "int8x16"]
    assert report.count("too fragile for int8x16") == 1

    named = f"{layers()[0]['name']}=int8x16"
    narrow = calibrate(source, inputs, "--dtype", "int8x16", "--dtype", named)
    assert layers()[0]["type"] == "int8x16"
    assert model_snr(report) > model_snr(narrow) + 10

    succeed("convert", source, "-o", "m.smm", "--dtype", "int8x16")
    assert {layer["type"] for layer in layers()} == {"int8x16"}
