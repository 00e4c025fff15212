"""convert --block 2:4, and matrices that are 2:4 already."""

import itertools

import numpy as np
import pytest
from calibrating import calibrate, correlated, layers, model_snr
from driver import (
    convert,
    fail,
    layer,
    run,
    snr_db,
    stored_weights,
    succeed,
    uniform,
)

TWO_FOUR = "--block", "2:4"
EXACT = "--dtype", "float32"


def groups(matrix):
    """Each row in fours, with zeros past its end."""
    padded = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % 4)])
    return padded.reshape(len(matrix), -1, 4)


def largest_two(matrix):
    fours = groups(matrix)
    ranks = np.argsort(np.argsort(-abs(fours), kind="stable"))
    return (fours * (ranks < 2)).reshape(len(matrix), -1)[:, : matrix.shape[1]]


def is_two_four(matrix):
    return np.count_nonzero(groups(matrix), axis=2).max() <= 2


@pytest.mark.parametrize("shape", [(64, 64), (37, 45), (5, 7), (1, 3), (70, 258)])
def test_the_two_largest_of_each_four_stay(shape):
    weights = uniform(*shape)
    assert " 2:4 " in convert(weights, *TWO_FOUR, *EXACT)
    assert layer()["block"] == "2:4"
    np.testing.assert_array_equal(stored_weights(), largest_two(weights))


def test_of_equal_weights_the_first_stay():
    convert(np.ones((4, 8), np.float32), *TWO_FOUR, *EXACT)
    np.testing.assert_array_equal(stored_weights(), np.tile([1, 1, 0, 0], (4, 2)))


@pytest.mark.parametrize(
    ("dtype", "size", "least_db"),
    [
        ("float32", 4, 120),
        ("fixed16", 2, 70),
        ("float16", 2, 65),
        ("bfloat16", 2, 50),
        ("int8", 1, 38),
    ],
)
def test_a_matrix_that_is_two_four_is_detected(dtype, size, least_db, tmp_path):
    weights, inputs = largest_two(uniform(96, 256)), uniform(9, 256)
    convert(weights, "--dtype", dtype)
    found = layer()
    assert (found["block"], found["density"]) == ("2:4", 0.5)
    assert 0 < (tmp_path / "m.smm").stat().st_size - found["bytes"] < 500
    assert found["bytes"] < weights.size * (size / 2 + 0.42)
    assert snr_db(inputs.astype(float) @ weights.T, run(inputs)) > least_db


def test_a_block_or_sparsity_overrides_detection():
    weights = largest_two(uniform(32, 32))
    convert(weights, "--block", "1x1")
    assert layer()["block"] == "1x1"
    calibrate(weights, correlated(200, 32), "--sparsity", 0.5)
    assert (layer()["block"], layer()["density"]) == ("4x4", 0.5)


def test_no_sparsity_but_a_half_is_accepted():
    convert(uniform(8, 8), *TWO_FOUR, "--sparsity", 0.5)
    assert layer()["density"] == 0.5
    message = fail("convert", "w.npy", "-o", "n.smm", *TWO_FOUR, "--sparsity", 0.9)
    assert "leave out --sparsity" in message


def test_a_kept_diagonal_is_beside_the_pattern():
    weights = uniform(32, 16)
    convert(weights, *TWO_FOUR, *EXACT, "--keep-diagonal")
    diagonal = np.tile(np.eye(16), (2, 1)) * weights
    np.testing.assert_array_equal(
        stored_weights(), largest_two(weights - diagonal) + diagonal
    )


@pytest.mark.parametrize("size", [5, 64])
def test_no_diagonal_escapes_the_pattern_unasked(size):
    corners = np.kron(np.eye(16)[::-1], np.ones((4, 4))) + np.eye(64)
    weights = uniform(size, size) * np.float32(corners if size == 64 else 1)
    convert(weights, *TWO_FOUR, *EXACT)
    np.testing.assert_array_equal(stored_weights(), largest_two(weights))


@pytest.mark.parametrize("flags", [(), TWO_FOUR])
def test_the_pattern_is_detected_beside_a_diagonal(flags):
    weights = largest_two(uniform(64, 64)) + 3 * np.eye(64, dtype=np.float32)
    assert " 2:4+diagonal " in convert(weights, *flags, *EXACT)
    np.testing.assert_array_equal(stored_weights(), weights)


def test_advice_on_a_ruined_output_suits_the_pattern():
    report = convert(np.ones((8, 8), np.float32), *TWO_FOUR)
    assert "ruined the output. Let --calibrate with --min-snr spare" in report
    assert "Prune less" not in report


def save_stack():
    np.savez("w.npz", **{"a.weight": uniform(32, 48), "b.weight": uniform(2, 32)})
    return "--layers", "linear:a,tanh,linear:b"


def test_a_narrow_layer_of_a_larger_model_is_spared():
    report = succeed("convert", "w.npz", "-o", "m.smm", *save_stack(), *TWO_FOUR)
    assert [each["density"] for each in layers()] == [0.5, 1]
    assert "Pruned less than asked" in report


def affine():
    """The matrix and bias of m.smm."""
    cols = layer()["shape"][1]
    outputs = run(np.eye(cols + 1, cols, dtype=np.float32))
    return (outputs[:-1] - outputs[-1]).T, outputs[-1]


@pytest.mark.parametrize("cols", [64, 45])
def test_calibration_beats_magnitude_on_new_inputs(cols):
    weights, fresh = uniform(40, cols), correlated(500, cols, seed=1)
    report = calibrate(weights, correlated(2000, cols), *TWO_FOUR, *EXACT)
    assert layer()["block"] == "2:4"
    assert is_two_four(affine()[0])
    expected = fresh.astype(float) @ weights.T
    fitted = snr_db(expected, run(fresh))
    assert fitted > snr_db(expected, fresh @ largest_two(weights).T) + 10
    assert fitted == pytest.approx(model_snr(report), abs=1)


def test_calibration_comes_near_the_best_of_all_patterns():
    weights, inputs = uniform(24, 12), correlated(4000, 12).astype(float)
    calibrate(weights, inputs, *TWO_FOUR, *EXACT)
    expected = inputs @ weights.T
    covariance = np.cov(inputs.T, bias=True)
    least = np.full(len(weights), np.inf)
    for pairs in itertools.product(itertools.combinations(range(4), 2), repeat=3):
        kept = [4 * group + i for group, pair in enumerate(pairs) for i in pair]
        change = -weights.T.astype(float)
        change[kept] += np.linalg.solve(
            covariance[np.ix_(kept, kept)], covariance[kept] @ weights.T
        )
        least = np.minimum(least, np.sum(change * (covariance @ change), axis=0))
    error = np.mean((run(inputs) - expected) ** 2, axis=0).sum()
    assert least.sum() <= error < 2.5 * least.sum()


def test_calibration_fills_no_block_that_was_empty():
    weights = uniform(16, 32)
    weights[:8, 8:24] = 0
    calibrate(weights, correlated(400, 32), *TWO_FOUR, *EXACT)
    assert not affine()[0][:8, 8:24].any()


def test_calibration_leaves_a_two_four_matrix_as_it_is():
    weights = largest_two(uniform(16, 32))
    report = calibrate(weights, correlated(400, 32), *TWO_FOUR, *EXACT)
    assert "Pruning lost nothing" in report
    np.testing.assert_array_equal(stored_weights(), weights)


def test_min_snr_takes_the_pattern_only_where_it_can_afford_it():
    weights, inputs = uniform(256, 256), correlated(2000, 256)
    for wanted, block in (15, "2:4"), (60, "4x4"):
        report = calibrate(weights, inputs, *TWO_FOUR, "--min-snr", wanted)
        assert model_snr(report) >= wanted
        assert layer()["block"] == block


def test_the_page_shows_the_pattern(tmp_path):
    convert(uniform(32, 32), *TWO_FOUR)
    succeed("inspect", "m.smm", "--html", "m.html")
    page = (tmp_path / "m.html").read_text()
    assert "<dt>Block</dt><dd>2:4</dd>" in page
    assert "<dt>Zeros</dt>" not in page


def on_cuda(command):
    np.save("x.npy", uniform(2, 32))
    files = ["-i", "x.npy", "-o", "y.npy"] if command == "run" else []
    return command, "m.smm", *files, "--device", "cuda"


@pytest.mark.parametrize("command", ["run", "bench"])
@pytest.mark.parametrize("flags", [TWO_FOUR, ("--dtype", "int8")])
def test_cuda_names_the_flags_that_a_model_lacks(command, flags):
    convert(uniform(32, 32), *flags)
    message = fail(*on_cuda(command))
    assert "m.smm: " in message
    assert "--block 2:4 and --dtype float16, bfloat16 or int8" in message


@pytest.mark.parametrize("command", ["run", "bench"])
def test_cuda_never_falls_back_to_the_cpu(command, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    convert(uniform(32, 32), *TWO_FOUR, "--dtype", "bfloat16")
    assert "CUDA" in fail(*on_cuda(command))
