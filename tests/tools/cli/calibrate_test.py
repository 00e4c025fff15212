"""Pruning with --calibrate, against least squares in NumPy."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from calibrating import (
    calibrate,
    correlated,
    density,
    fade_blocks,
    held_out,
    layers,
    model_snr,
)
from checkpoints import convert_tensors, named, run_torch, torch_layer
from driver import BLOCKS, call, convert, fail, run, snr_db, uniform
from onnx_fixtures import TESTDATA

FLOAT = ("--dtype", "float32")
HALF = ("--sparsity", 0.5, *FLOAT)


def stored_matrix(cols):
    outputs = run(np.vstack([np.zeros(cols), np.eye(cols)]).astype(np.float32))
    return (outputs[1:] - outputs[0]).T


def best_fit(inputs, targets, columns):
    """The outputs nearest to `targets` that those inputs and a bias can give."""
    basis = np.c_[inputs[:, columns], np.ones(len(inputs))].astype(np.float64)
    return basis @ np.linalg.lstsq(basis, targets, rcond=None)[0]


@pytest.mark.parametrize(("rows", "width"), [(4, 4), (1, 4), (16, 1)])
def test_it_removes_what_refitting_after_each_block_would(rows, width):
    cols = 10 * width
    weights, inputs = uniform(rows, cols), correlated(4000, cols)
    calibrate(weights, inputs, *HALF, "--block", f"{rows}x{width}")
    fit = inputs[~held_out(len(inputs))]
    targets = fit @ weights.T.astype(np.float64)
    blocks = np.arange(cols).reshape(-1, width)
    while len(blocks) > 5:
        choices = [np.delete(blocks, i, 0) for i in range(len(blocks))]
        blocks = max(
            choices, key=lambda c: snr_db(targets, best_fit(fit, targets, c.ravel()))
        )
    best = snr_db(targets, best_fit(fit, targets, blocks.ravel()))
    assert snr_db(targets, run(fit)) == pytest.approx(best, abs=0.1)
    assert density() == 0.5


@pytest.mark.parametrize("block", BLOCKS)
def test_it_beats_magnitude_on_fresh_inputs(block):
    weights, fresh = uniform(37, 42), correlated(300, 42, seed=1)
    convert(weights, *HALF, "--block", block)
    by_magnitude = snr_db(fresh @ weights.T, run(fresh))
    calibrate(weights, correlated(600, 42), *HALF, "--block", block)
    assert snr_db(fresh @ weights.T, run(fresh)) > by_magnitude + 6
    assert layers()[0]["block"] == block
    # Blocks that hang over an edge count whole.
    assert density() == pytest.approx(0.5, abs=0.06)


def test_a_matrix_too_wide_for_one_covariance():
    weights, fresh = uniform(8, 801), correlated(100, 801, seed=1)
    calibrate(weights, correlated(400, 801), *HALF)
    assert snr_db(fresh @ weights.T, run(fresh)) > 12
    assert density() == pytest.approx(0.5, abs=0.01)


def test_inputs_that_the_data_never_move_keep_their_large_weights():
    weights, inputs = uniform(8, 32), uniform(200, 32)
    weights[:, :8] *= 100
    inputs[:, :8] = 0
    calibrate(weights, inputs, *HALF)
    np.testing.assert_allclose(stored_matrix(32)[:, :8], weights[:, :8], rtol=1e-3)


@pytest.mark.parametrize("scale", [0, 1e-15, 1e15])
def test_inputs_of_any_scale(scale):
    weights = uniform(16, 16)
    np.save("b.npy", np.ones(16))
    calibrate(weights, scale * correlated(64, 16), *HALF, "--bias", "b.npy")
    assert density() == 0.5


def test_zero_blocks_stay_zero_and_count():
    weights = uniform(16, 32)
    weights[:, 8:16] = 0
    calibrate(weights, correlated(200, 32), *HALF)
    assert not stored_matrix(32)[:, 8:16].any()
    assert density() == 0.5
    assert model_snr(calibrate(weights, uniform(20, 32), "--sparsity", 0.2)) > 70
    assert density() == 0.75


def test_a_kept_diagonal():
    weights = uniform(64, 32) / 20 + np.vstack([np.eye(32)] * 2)
    inputs = uniform(200, 32)
    report = calibrate(weights, inputs, "--sparsity", 0.9, "--keep-diagonal")
    assert "4x4+diagonal" in report
    assert snr_db(inputs @ weights.T, run(inputs)) > 14


def test_the_budget_goes_where_the_output_cares_least():
    # The two layers' own relative errors would be alike.
    tensors = torch_layer("lstm", 32, 32)
    tensors["weight_hh"] /= 100
    np.savez("c.npz", **named("cell.{}_l0", tensors))
    calibrate("c.npz", uniform(300, 32), "--layers", "lstm:cell", "--sparsity", 0.4)
    from_input, recurrent = (layer["density"] for layer in layers())
    assert from_input > 0.95
    assert from_input + recurrent == pytest.approx(1.2, abs=0.005)


@pytest.mark.parametrize("kind", ["lstm", "gru", "rnn"])
def test_recurrent_inputs_are_calibrated_too(kind):
    tensors = {name: t / 2 for name, t in torch_layer(kind, 24, 32).items()}
    cell = "rnn_tanh" if kind == "rnn" else kind
    fresh = correlated(200, 24, seed=1) / 2
    expected = run_torch(cell, tensors, fresh)
    convert_tensors(named("cell.{}_l0", tensors), f"{cell}:cell", "--sparsity", 0.5)
    by_magnitude = snr_db(expected, run(fresh))
    calibrate("c.npz", correlated(800, 24) / 2, "--layers", f"{cell}:cell", *HALF)
    assert snr_db(expected, run(fresh)) > by_magnitude + 5
    assert max(layer["density"] for layer in layers()) < 0.8


def test_the_report_is_of_the_held_out_steps():
    weights, inputs = uniform(16, 24), correlated(203, 24)
    report = calibrate(weights, inputs, "--sparsity", 0.5, "--dtype", "bfloat16")
    held = inputs[held_out(len(inputs))]
    real = snr_db(held @ weights.T, run(held))
    assert f"on {len(held)} held-out steps" in report
    _, rounding, total, whole = map(float, re.findall(r"(\S+) dB", report))
    assert [total, whole] == pytest.approx([real, real], abs=0.06)
    assert 45 < rounding < 65


def test_without_pruning_it_only_measures():
    convert(uniform(16, 24))
    plain = Path("m.smm").read_bytes()
    assert model_snr(calibrate(uniform(16, 24), correlated(50, 24))) > 60
    assert Path("m.smm").read_bytes() == plain


def test_magnitude_pruning_stands_if_it_does_better():
    # What is true of the fitted steps is false of those held out.
    inputs = np.tile(uniform(160, 8), 2)
    inputs[held_out(160), 8:] *= -1
    weights = np.c_[uniform(4, 8), uniform(4, 8) / 3]
    report = calibrate(weights, inputs, *HALF)
    assert "Pruned by magnitude" in report
    np.testing.assert_array_equal(stored_matrix(16)[:, :8], weights[:, :8])


@pytest.mark.parametrize(
    "goal", [("--sparsity", 0.6), ("--min-snr", 20, "--isa", "avx2")]
)
def test_the_file_depends_on_neither_isa_nor_cores(goal):
    tensors = torch_layer("gru", 32, 32)
    tensors["weight_ih"] = fade_blocks(tensors["weight_ih"], 0.7)
    np.savez("c.npz", **named("cell.{}_l0", tensors))
    one_cpu = {min(os.sched_getaffinity(0))}
    files = set()
    for options in (
        {},
        {"isa": "scalar"},
        {"preexec_fn": lambda: os.sched_setaffinity(0, one_cpu)},
    ):
        calibrate("c.npz", correlated(99, 32), "--layers", "gru:cell", *goal, **options)
        files.add(Path("m.smm").read_bytes())
    assert len(files) == 1


@pytest.mark.parametrize("model", ["convolutions", "unrolled"])
def test_named_inputs_and_convolutions(model):
    with np.load(TESTDATA / f"{model}.npz") as recorded:
        inputs = {
            key.removeprefix("input."): np.tile(rows.reshape(len(rows), -1), (16, 1))
            for key, rows in recorded.items()
            if key.startswith("input.")
        }
    np.savez("c.npz", **inputs)
    command = ("convert", TESTDATA / f"{model}.onnx", "-o", "m.smm", "--sparsity", 0.3)
    result = call(*command, "--block", "1x1", "--calibrate", "c.npz")
    assert result.returncode == 0, result.stderr
    assert model_snr(result.stdout.decode()) > 15
    assert density() <= 0.71


def spoil(inputs, value):
    inputs[17, 3] = value
    return inputs


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (uniform(15, 8), "at least 16 steps"),
        (uniform(40, 9), "gives 9 values a step, but the model takes 8"),
        (spoil(uniform(40, 8), np.nan), "step 17: value 3 is NaN"),
        (spoil(uniform(40, 8), 3e38), "step 17: the model overflows"),
        (np.zeros((40, 8)), "all zero"),
    ],
)
def test_bad_data_is_named(inputs, cause):
    np.save("w.npy", 10 + uniform(8, 8))
    np.save("c.npy", inputs)
    result = call("convert", "w.npy", "-o", "m.smm", "--calibrate", "c.npy", *HALF)
    message = result.stderr.decode().splitlines()[-1]
    assert result.returncode == 1
    assert re.match(rf"sparse-matmul: .*c\.npy: .*{cause}", message)
    assert not Path("m.smm").exists()


def test_the_data_is_never_overwritten():
    np.save("w.npy", uniform(8, 8))
    np.save("c.npy", uniform(40, 8))
    assert "c.npy" in fail("convert", "w.npy", "-o", "c.npy", "--calibrate", "c.npy")


def test_an_output_that_cannot_be_written_is_found_before_the_work():
    np.save("w.npy", uniform(8, 8))
    np.save("c.npy", uniform(40, 8))
    message = fail("convert", "w.npy", "-o", "no/m.smm", "--calibrate", "c.npy")
    assert "no/m.smm: cannot write" in message


def test_narrow_layers_are_pruned_too():
    tensors = {"a.weight": uniform(64, 4), "b.weight": uniform(4, 64)}
    np.savez("c.npz", **tensors)
    calibrate("c.npz", uniform(99, 4), "--layers", "linear:a,relu,linear:b", *HALF)
    assert density() == 0.5


def test_solved_weights_that_outgrow_their_type_give_way_to_magnitude():
    weights = np.full((4, 8), 60000, np.float32)
    inputs = np.tile(uniform(200, 4), 2)
    report = calibrate(weights, inputs, "--sparsity", 0.5, "--dtype", "float16")
    assert "Pruned by magnitude" in report


def test_scarce_data_is_pointed_out():
    weights = uniform(16, 64)
    assert "calibrate on more" in calibrate(weights, correlated(80, 64), *HALF)
    assert "calibrate on more" not in calibrate(weights, correlated(96, 64), *HALF)
