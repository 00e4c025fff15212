"""One matrix, in SciPy's archives, in Matrix Market files and with spare axes."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from driver import call, convert, fail, layer, run, stored_weights, succeed, uniform

WEIGHTS = np.where(uniform(12, 18) > 0.6, uniform(18, 12).T, 0).astype(np.float32)
BANNER = "%%MatrixMarket matrix"


@pytest.fixture
def scipy():
    pytest.importorskip("scipy", reason="SciPy is not installed")
    import scipy.io
    import scipy.sparse

    return scipy


def read_back(path):
    succeed("convert", path, "-o", "m.smm", "--dtype", "float32")
    return stored_weights()


def refusal(path, *flags):
    message = fail("convert", path, "-o", "m.smm", *flags)
    assert f"{path}: " in message
    return message


@pytest.mark.parametrize("form", ["csr", "csc", "bsr", "coo", "dia"])
@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS.T.astype(float), 0 * WEIGHTS])
def test_each_of_scipys_formats_gives_the_dense_matrixs_file(scipy, form, weights):
    convert(weights, "--dtype", "float32")
    dense = Path("m.smm").read_bytes()
    matrix = scipy.sparse.coo_matrix(weights)
    matrix = matrix.tobsr((3, 2)) if form == "bsr" else matrix.asformat(form)
    scipy.sparse.save_npz("w.npz", matrix, compressed=form != "csc")
    assert np.array_equal(read_back("w.npz"), weights)
    assert Path("m.smm").read_bytes() == dense


def save_sparse(**changes):
    arrays = {
        "format": "csr",
        "shape": [2, 3],
        "data": [1.0, 2.0, 4.0, 8.0],
        "indices": [2, 0, 2, 1],
        "indptr": [0, 3, 4],
    }
    np.savez("w.npz", **(arrays | changes))
    return "w.npz"


def test_entries_may_repeat_and_come_in_any_order():
    expected = [[2, 0, 5], [0, 8, 0]]
    assert np.array_equal(read_back(save_sparse()), expected)
    path = save_sparse(format="coo", coords=[[0, 0, 0, 1], [2, 0, 2, 1]])
    assert np.array_equal(read_back(path), expected)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": "lil"}, 'format "lil" is not one of'),
        ({"indices": [2, 0, 3, 1]}, "do not fit"),
        ({"indices": [2, 0, -1, 1]}, "do not fit"),
        ({"indptr": [0, 4, 3]}, "do not fit"),
        ({"indptr": [0, 3, 5]}, "do not fit"),
        ({"indptr": np.zeros(0, int)}, "do not fit"),
        ({"indptr": [0.0, 3, 4]}, "and not integers"),
        ({"format": "coo"}, 'there is no array "row"'),
        ({"format": "coo", "row": [0, 0, 0, 2], "col": [0] * 4}, "outside the shape"),
        ({"data": [1, 2, 3, 4]}, "quantisation undone"),
        ({"data": [1, np.nan, 3, 4]}, "the value at [0, 0] is NaN"),
        ({"data": [3e38, 1, 3e38, 1]}, "[0, 2] is too large for float32"),
        ({"shape": [2**20, 2**20]}, "at most 268435456 weights"),
        ({"shape": [6]}, "must be 2-D"),
    ],
)
def test_a_bad_scipy_archive(changes, cause):
    assert cause in refusal(save_sparse(**changes))


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("sign", [0, 1, -1])
def test_matrix_market_as_scipy_writes_it(scipy, dense, sign):
    square = WEIGHTS[:, :12]
    weights = square + sign * square.T if sign else WEIGHTS
    symmetry = ["general", "symmetric", "skew-symmetric"][sign]
    matrix = (
        weights.astype(float)
        if dense
        else scipy.sparse.coo_matrix(weights, dtype=float)
    )
    scipy.io.mmwrite("w.mtx", matrix, comment="A note.", symmetry=symmetry)
    assert np.array_equal(read_back("w.mtx"), weights)


def test_matrix_market_as_people_save_it():
    text = f"{BANNER} coordinate integer general\n%\n\n 2  3\t2\n1 3 -4\n2 1 +5"
    for name, file in (
        ("w.mtx", text.encode()),
        ("w.txt", (text.upper() + "\n\n").replace("\n", "\r\n").encode("utf-8-sig")),
        ("w.mtx.gz", gzip.compress(text.encode())),
    ):
        Path(name).write_bytes(file)
        assert np.array_equal(read_back(name), [[0, 0, -4], [5, 0, 0]])
    Path("w.mtx").write_text(
        f"{BANNER} coordinate pattern symmetric\n2 2 2\n1 2\n2 2\n"
    )
    assert np.array_equal(read_back("w.mtx"), [[0, 1], [1, 1]])


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("coordinate complex general\n1 1 0", 'line 1: the field "complex"'),
        ("coordinate real", "line 1: it is not like"),
        ("coordinate real general\n2 2 2\n1 1 1", "truncated"),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1", "line 4: there are more"),
        ("coordinate real general\n2 2 1\n0 1 1", "line 3: rows and columns count"),
        ("coordinate real general\n2 2 1\n3 1 1", "line 3: an entry lies outside"),
        ("coordinate real general\n2 2 1\n1 1 1,5", 'the value "1,5" is not a number'),
        ("coordinate real general\n2 2 1\n1 1", "2 number(s) instead of 3"),
        ("coordinate real general\n2 2 1\n1 1 1e999", "is infinite"),
        ("coordinate real general\n99999 99999 1", "at most 268435456 weights"),
        ("coordinate real general\n2 2 1\n" + "1 " * 600, "the limit is 1024"),
        ("coordinate real symmetric\n2 3 0", "must be square"),
        ("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1", "call it general"),
        ("array real general\n16000 16000\n1", "truncated"),
    ],
)
def test_a_bad_matrix_market_file(rest, cause):
    Path("w.mtx").write_text(f"{BANNER} {rest}\n")
    assert cause in refusal("w.mtx")


@pytest.mark.parametrize(
    "shape", [(12, 18, 1), (12, 18, 1, 1), (1, 12, 18), (12, 1, 18)]
)
def test_axes_of_one_are_dropped(shape):
    report = convert(WEIGHTS.reshape(shape), "--dtype", "float32")
    assert "as 12 outputs by 18 inputs" in report
    assert np.array_equal(stored_weights(), WEIGHTS)


def test_a_pointwise_convolution_to_one_channel_keeps_its_row():
    convert(uniform(1, 7, 1))
    assert layer()["shape"] == [1, 7]


def test_an_archive_of_one_matrix_takes_a_bias():
    np.savez("w.npz", WEIGHTS)
    np.save("b.npy", uniform(12))
    report = succeed("convert", "w.npz", "-o", "m.smm", "--bias", "b.npy")
    assert 'Read array "arr_0"' in report
    assert np.array_equal(run(np.zeros(18)), [uniform(12)])


def test_a_lone_keras_kernel_is_not_taken_for_its_transpose():
    np.savez("w.npz", **{"dense/kernel": WEIGHTS})
    assert b"needs --layers" in call("convert", "w.npz", "-o", "m.smm").stderr
