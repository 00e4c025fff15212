"""sm.matmul, against NumPy in float64 and against ONNX's own cases."""

import itertools
import multiprocessing
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from onnx_fixtures import read_tensor

import sparse_matmul as sm

ONNX_CASES = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/onnx_node_tests"
TOLERANCES = {np.float16: 1e-3, np.float32: 1e-5, np.float64: 1e-13}


def positive(*shape, dtype=np.float32):
    """Sums of these do not cancel, so a relative tolerance holds."""
    return np.random.default_rng(shape).uniform(0.1, 1, shape).astype(dtype)


def check(x, y, transpose_x=False, transpose_y=False, perm=None, **options):
    def wide(array, transpose):
        array = array.astype(np.float64)
        return array.swapaxes(-1, -2) if transpose and array.ndim > 1 else array

    # Unlike matmul, this is quick on any layout and with any BLAS.
    left, right = wide(x, transpose_x), wide(y, transpose_y)
    m, n = "m" * (x.ndim > 1), "n" * (y.ndim > 1)
    expected = np.einsum(f"...{m}k,...k{n}->...{m}{n}", left, right)
    if perm is not None:
        expected = expected.transpose(perm)
    actual = sm.matmul(x, y, transpose_x, transpose_y, perm, **options)
    assert type(actual) is np.ndarray
    assert (actual.dtype.type, actual.shape) == (x.dtype.type, expected.shape)
    assert actual.flags.c_contiguous and actual.flags.writeable
    np.testing.assert_allclose(actual, expected, rtol=TOLERANCES[x.dtype.type])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1024], [1024]),
        ([4, 4], [4, 4]),
        ([4, 16], [16, 32]),
        ([5, 4, 16], [5, 16, 32]),
        ([4, 16], [16]),
        ([4, 16], [16, 1]),
        ([8, 16, 4], [1, 4, 16]),
        ([1, 1, 1, 1], [1, 1, 1, 1]),
        ([3, 1, 2, 5], [4, 5, 7]),
        ([150, 300], [300, 170]),
        ([3, 0], [0, 4]),
        ([0, 3, 4], [4, 5]),
    ],
    ids=str,
)
def test_shapes_and_types(x, y, dtype):
    check(positive(*x, dtype=dtype), 1.1 - positive(*y, dtype=dtype))


@pytest.mark.parametrize(
    ("x", "y", "transpose_x", "transpose_y", "perm"),
    [
        ([16, 4], [16, 32], True, False, None),
        ([5, 16, 4], [5, 16, 32], True, False, None),
        ([8, 4, 16], [4, 16], True, False, None),
        ([4, 16], [32, 16], False, True, None),
        ([10, 12, 128, 64], [10, 12, 128, 64], False, True, None),
        ([16, 4], [32, 16], True, True, None),
        ([10, 12, 64, 128], [10, 12, 128, 64], True, True, None),
        ([128], [10, 12, 128, 64], True, False, None),
        ([4, 16], [16], False, True, None),
        ([32, 64], [64, 128], False, False, [1, 0]),
        ([10, 1, 128, 64], [10, 12, 64, 128], False, False, [0, 1, 3, 2]),
        ([2, 3, 4], [4, 5], False, False, np.array([-1, 1, 0])),
        ([4], [4], False, False, ()),
    ],
    ids=str,
)
def test_transposes_and_perm(x, y, transpose_x, transpose_y, perm):
    check(positive(*x), 1.1 - positive(*y), transpose_x, transpose_y, perm)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_views_of_any_kind(dtype):
    base = positive(40, 40, dtype=dtype)
    record = np.zeros((20, 20), [("flag", np.uint8), ("value", dtype)])
    record["value"] = base[:20, :20]
    views = [
        base[::2, ::-2],
        base[19::-1, 3:23].T,
        np.broadcast_to(base[0, :20], (3, 20, 20)),
        np.lib.stride_tricks.sliding_window_view(base[0, :39], 20),
        base[:20, :20].astype(base.dtype.newbyteorder()),
        record["value"],  # Misaligned.
    ]
    for x, y in itertools.product(views, repeat=2):
        check(x, y)


@pytest.mark.parametrize(
    ("x", "y", "dtype"),
    [
        (np.float16([1, 2]), np.float32([3, 4]), np.float32),
        (np.float32([1, 2]), np.int8([3, 4]), np.float32),
        (np.float32([1, 2]), [3.0, 4.0], np.float64),
        ([1, 2], np.uint8([3, 4]), np.float64),
        (np.ma.array(np.float32([1, 2])), np.float32([3, 4]), np.float32),
    ],
)
def test_other_operands_are_promoted(x, y, dtype):
    product = sm.matmul(x, y)
    assert (product.dtype, product) == (dtype, 11)


def test_float16_is_summed_in_float32():
    x = np.float16([60000, 60000, -60000, -60000, 1])
    assert sm.matmul(x, np.ones(5, np.float16)) == 1


@pytest.mark.parametrize("threads", [1, 2, 10**30, None])
def test_reproducible_is_a_plain_loop(threads):
    x, y = positive(150, 300), positive(300, 170)
    expected = np.zeros((150, 170), np.float32)
    for column, row in zip(x.T, y, strict=True):
        expected += np.outer(column, row)
    actual = sm.matmul(x, y, threads=threads, reproducible=True)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"y": positive(8, 32)}, ValueError, "[4, 16] by [8, 32]"),
        ({"transpose_x": True}, ValueError, "[4, 16] transposed by [16, 32]"),
        ({"x": 2.0}, ValueError, "[] by [16, 32]"),
        ({"x": positive(*[1] * 17)}, ValueError, "x has 17 axes"),
        ({"x": [[1], [2, 3]]}, ValueError, "x: "),
        ({"perm": [0, 0]}, ValueError, "perm [0, 0]"),
        ({"perm": [0, 2**32 + 1]}, ValueError, "is not an order"),
        ({"perm": []}, ValueError, "perm is empty"),
        ({"perm": [1.0, 0.0]}, TypeError, "integer"),
        ({"perm": 1}, TypeError, "iterable"),
        ({"threads": 0}, ValueError, "threads"),
        ({"threads": 1.5}, TypeError, "integer"),
        ({"y": np.ones(16, np.complex64)}, TypeError, "not complex64"),
        ({"x": None}, TypeError, "not NoneType"),
    ],
)
def test_bad_arguments(arguments, error, text):
    with pytest.raises(error, match=re.escape(text)):
        sm.matmul(**{"x": positive(4, 16), "y": positive(16, 32), **arguments})


@pytest.mark.parametrize("size", [2**28, 2**31, 2**40])
def test_a_result_that_cannot_exist(size):
    column = np.broadcast_to(np.float32(1), (size, 1))
    with pytest.raises((MemoryError, ValueError)):
        sm.matmul(column, column.T)


def check_a_threaded_product(_=None):
    check(positive(8, 64, 64), positive(8, 64, 65))


def test_several_python_threads():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check_a_threaded_product, range(16)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_multiply():
    check_a_threaded_product()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply_async(check_a_threaded_product).get(timeout=60)


@pytest.mark.skipif(not ONNX_CASES.is_dir(), reason=f"there is no {ONNX_CASES}")
@pytest.mark.parametrize(
    "case", sorted(path.name for path in ONNX_CASES.glob("test_matmul_*"))
)
def test_a_case_of_onnx(case):
    files = sorted((ONNX_CASES / case).glob("*/*.pb"))
    x, y, expected = (read_tensor(file)[1] for file in files)
    actual = sm.matmul(x, y)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)
