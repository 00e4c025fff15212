"""What convert stores and reports, and the weights that it refuses."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from checkpoints import convert_tensors, torch_layer
from driver import (
    BLOCKS,
    convert,
    fail,
    layer,
    run,
    snr_db,
    stored_weights,
    succeed,
    uniform,
)


def block_mask(block, rows=64, cols=96):
    height, width = map(int, block.split("x"))
    kept = uniform(rows // height, cols // width) > 0.6
    return np.kron(kept, np.ones((height, width), np.float32))


def refusal(weights, *flags):
    np.save("w.npy", weights)
    Path("m.smm").write_text("precious")
    return fail("convert", "w.npy", "-o", "m.smm", *flags)


def test_nothing_is_pruned_by_default():
    report = convert(uniform(80, 120))
    size = layer()["bytes"]
    assert re.search(rf"80x120 +4x4 +100% +fixed16 +{size} +exact ", report)
    assert f"Wrote m.smm, {Path('m.smm').stat().st_size} bytes" in report


@pytest.mark.parametrize("block", BLOCKS)
def test_existing_zeros_are_kept_in_their_own_shape(block):
    mask = block_mask(block)
    weights = uniform(64, 96) * mask
    assert np.signbit(weights[mask == 0]).any()  # -0.0 is a zero too.
    convert(weights, "--dtype", "float32")
    assert layer()["block"] == block
    assert layer()["density"] == pytest.approx(mask.mean())
    np.testing.assert_array_equal(stored_weights(), weights)


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_shape_alone_loses_nothing(block):
    weights = (uniform(64, 96) * block_mask("1x1"))[:17, :65]
    convert(weights, "--block", block, "--dtype", "float32")
    assert layer()["block"] == block
    np.testing.assert_array_equal(stored_weights(), weights)


@pytest.mark.parametrize("block", BLOCKS)
def test_sparsity_drops_the_weakest_blocks(block):
    height, width = map(int, block.split("x"))
    weights = uniform(64, 96)
    blocks = weights.astype(np.float64).reshape(-1, height, 96 // width, width)
    energy = (blocks**2).sum(axis=(1, 3), keepdims=True)
    expected = blocks * (energy > np.quantile(energy, 0.75))

    convert(weights, "--sparsity", 0.75, "--block", block, "--dtype", "float32")
    assert layer()["density"] == 0.25
    np.testing.assert_array_equal(stored_weights(), expected.reshape(64, 96))


@pytest.mark.parametrize(("zeros", "block"), [("16x1", "16x1"), ("1x1", "4x4")])
def test_sparsity_alone_follows_existing_blocks(zeros, block):
    convert(uniform(64, 96) * block_mask(zeros), "--sparsity", 0.875)
    assert (layer()["block"], layer()["density"]) == (block, 0.125)


def test_a_whole_model_is_pruned_but_narrow_matrices_less():
    tensors = torch_layer("lstm", 1, 80)
    tensors |= {"a.weight": uniform(16, 80), "b.weight": uniform(1, 16)}
    layers = "lstm,linear:a,relu,linear:b"
    report = convert_tensors(tensors, layers, "--sparsity", 0.9, "--block", "4x4")
    model = json.loads(succeed("inspect", "m.smm", "--json"))
    densities = {each["name"]: each["density"] for each in model["layers"]}
    assert densities == pytest.approx({"lstm.ih": 1, "lstm.hh": 0.1, "a": 0.25, "b": 1})
    spared = re.findall(r'Pruned less than asked: layer "(.*)"', report)
    assert spared == ["lstm.ih", "a", "b"]


@pytest.mark.parametrize("dtype", ["fixed16", "int8", "bfloat16", "float16"])
def test_the_reported_error_is_the_real_one(dtype):
    weights = uniform(32, 32)
    convert(weights, "--sparsity", 0.5, "--dtype", "float32")
    pruned = stored_weights()
    report = convert(weights, "--sparsity", 0.5, "--dtype", dtype)
    stored = stored_weights()
    real = [snr_db(weights, pruned), snr_db(pruned, stored), snr_db(weights, stored)]
    reported = [float(db) for db in re.findall(r"(\S+) dB", report)[:3]]
    assert reported == pytest.approx(real, abs=0.1)


@pytest.mark.parametrize("shape", [(), (4,), (2, 2, 2), (0, 4), (4, 0), (1, 2**22 + 1)])
def test_weights_of_the_wrong_shape(shape):
    message = refusal(np.ones(shape, np.float16))
    assert "w.npy: " in message
    assert str(list(shape)) in message


@pytest.mark.parametrize(
    ("value", "dtype", "cause"),
    [
        (np.nan, "fixed16", "[1, 2] is NaN"),
        (-np.inf, "float32", "[1, 2] is infinite"),
        (1e300, "fixed16", "[1, 2], 1e+300, is too large for float32"),
        (7e4, "float16", "row 1, column 2, 70000, is too large for float16"),
    ],
)
def test_a_weight_that_cannot_be_stored(value, dtype, cause):
    weights = np.ones((3, 4), order="F")
    weights[1, 2] = value
    message = refusal(weights, "--dtype", dtype)
    assert "w.npy: " in message
    assert cause in message


@pytest.mark.parametrize(
    ("bias", "cause"),
    [
        (np.zeros(5), "has shape [5], but weights of shape [3, 4] need [3]"),
        (np.zeros((3, 2)), "has shape [3, 2]"),
        (np.zeros((1, 4)), "transpose"),
        (np.zeros(4), "transpose"),
        (np.array([0, np.nan, 0]), "[1] is NaN"),
    ],
)
def test_a_bad_bias(bias, cause):
    np.save("b.npy", bias)
    message = refusal(uniform(3, 4), "--bias", "b.npy")
    assert "b.npy: " in message
    assert cause in message


@pytest.mark.parametrize("shape", [(1, 3), (3, 1)])
def test_a_bias_may_be_a_row_or_a_column(shape):
    np.save("b.npy", uniform(3).reshape(shape))
    convert(uniform(3, 4), "--bias", "b.npy")
    np.testing.assert_array_equal(run(np.zeros(4)), [uniform(3)])


def test_missing_files():
    assert "w.npy: No such file" in fail("convert", "w.npy", "-o", "m.smm")
    assert "b.npy: No such file" in refusal(uniform(3, 4), "--bias", "b.npy")
    assert "no/m.smm: cannot write" in fail("convert", "w.npy", "-o", "no/m.smm")
