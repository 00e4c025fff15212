"""A diagonal that convert stores beside the blocks."""

import re
from pathlib import Path

import numpy as np
import pytest
from checkpoints import (
    assert_computes,
    convert_tensors,
    keras_layer,
    run_torch,
    torch_layer,
)
from driver import convert, fail, layer, snr_db, stored_weights, succeed, uniform
from onnx_fixtures import convert as convert_onnx
from onnx_fixtures import inspect

FRAMEWORKS = Path(__file__).parents[1] / "import/frameworks/testdata"
KEEP = ("--sparsity", "0.75", "--keep-diagonal")


def diagonal_mask(rows, cols):
    return np.tile(np.eye(cols, dtype=bool), (rows // cols, 1))


def pruned(weights, keep_diagonal):
    """The strongest quarter of the 4x4 blocks, judged without a kept diagonal."""
    rows, cols = weights.shape
    safe = diagonal_mask(rows, cols) & keep_diagonal
    squares = np.where(safe, 0, weights.astype(float) ** 2)
    energy = squares.reshape(rows // 4, 4, cols // 4, 4).sum(axis=(1, 3))
    kept = np.kron(energy > np.quantile(energy, 0.75), np.ones((4, 4), bool))
    return np.where(kept | safe, weights, 0)


def with_diagonals():
    return [entry["name"] for entry in inspect()["layers"] if "diagonal" in entry]


@pytest.mark.parametrize("block", ["1x4", "4x4", "8x4", "16x1"])
def test_blocks_plus_a_diagonal_are_detected(block):
    height, width = map(int, block.split("x"))
    kept = uniform(192 // height, 64 // width) > 0.5
    blocks = np.kron(kept, np.ones((height, width), bool))
    weights = uniform(192, 64) * blocks
    convert(weights, "--dtype", "float32")
    without = layer()
    assert "diagonal" not in without

    weights = uniform(192, 64) * (blocks | diagonal_mask(192, 64))
    assert f" {block}+diagonal " in convert(weights, "--dtype", "float32")
    assert f" {block}+diagonal " in succeed("inspect", "m.smm")
    assert layer() == without | {"diagonal": True, "bytes": without["bytes"] + 192 * 4}
    np.testing.assert_array_equal(stored_weights(), weights)


def test_a_detected_diagonal_survives_further_pruning():
    weights = pruned(uniform(64, 32), keep_diagonal=True)
    convert(weights, "--sparsity", "0.875", "--dtype", "float32")
    assert layer()["density"] == 0.125
    on_diagonal = diagonal_mask(64, 32)
    np.testing.assert_array_equal(stored_weights()[on_diagonal], weights[on_diagonal])


@pytest.mark.parametrize("dtype", ["float32", "fixed16", "bfloat16"])
def test_a_lone_matrix_keeps_its_diagonal_and_the_snrs_count_it(dtype):
    weights = uniform(96, 32) + 3 * diagonal_mask(96, 32).astype(np.float32)
    report = convert(weights, *KEEP, "--dtype", dtype)
    expected, stored = pruned(weights, keep_diagonal=True), stored_weights()
    assert layer()["density"] == 0.25
    assert snr_db(expected, stored) > 55
    pruning, *_, total = map(float, re.findall(r"([\d.]+) dB", report.splitlines()[1]))
    assert pruning == pytest.approx(snr_db(weights, expected), abs=0.06)
    assert total == pytest.approx(snr_db(weights, stored), abs=0.06)


@pytest.mark.parametrize("kind", ["gru", "lstm", "rnn_tanh"])
def test_only_the_recurrent_matrix_of_a_layer_keeps_its_diagonal(kind):
    tensors = torch_layer(kind.split("_")[0], 32, 32)
    convert_tensors(tensors, kind, *KEEP)
    for name in ("weight_ih", "weight_hh"):
        tensors[name] = pruned(tensors[name], keep_diagonal=name == "weight_hh")
    assert_computes(lambda x: run_torch(kind, tensors, x), 32)


def test_both_parts_of_a_gru_that_resets_first_keep_theirs():
    convert_tensors(keras_layer("gru_reset_before", 16, 16), "gru_reset_before", *KEEP)
    assert [name.split(".")[-1] for name in with_diagonals()] == ["hh_rz", "hh_n"]


@pytest.mark.parametrize(
    ("model", "count"),
    [
        ("torch_lstm_stacked/dynamo.onnx", 2),
        ("keras_gru/keras.onnx", 1),
        ("torch_cached_conv/dynamo.onnx", 0),
    ],
)
def test_the_recurrent_matrices_of_an_onnx_model_are_found(model, count):
    convert_onnx(FRAMEWORKS / model, *KEEP)
    assert len(with_diagonals()) == count


def test_the_flag_is_never_ignored_in_silence():
    assert "No diagonal was kept" in convert(uniform(32, 48), *KEEP)
    assert "No diagonal was kept" not in convert(uniform(48, 48), *KEEP)
    message = fail("convert", "w.npy", "-o", "m.smm", "--keep-diagonal", code=2)
    assert "--keep-diagonal requires --sparsity" in message
