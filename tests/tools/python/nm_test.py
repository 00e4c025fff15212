"""nm_pack, nm_spmm and NmMatrix, against NumPy's dense product in float64."""

import itertools
import mmap
import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sparse_matmul as sm

INPUT_TYPES = ["int8", "int16", "float16", "bfloat16"]
OUTPUT_TYPES = ["bfloat16", "float32"]
BATCHED = (((2,), (1,)), ((0,), (0,)))


def dtype(name):
    if name == "bfloat16":
        reason = "ml_dtypes is missing. Run tools/python/install_ml_dtypes.sh"
        return np.dtype(pytest.importorskip("ml_dtypes", reason=reason).bfloat16)
    return np.dtype(name)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def counting(shape, period, name):
    return (np.arange(np.prod(shape)) % period).astype(dtype(name)).reshape(shape)


def noise(rng, shape, name):
    kind = dtype(name)
    if kind.kind == "i":
        return rng.integers(np.iinfo(kind).min, np.iinfo(kind).max + 1, shape, kind)
    return rng.standard_normal(shape).astype(kind)


def even_columns(shape):
    return np.broadcast_to(np.arange(shape[-1]) % 2 == 0, shape)


def random_mask(rng, shape):
    groups = np.tile([True, True, False, False], (np.prod(shape) // 4, 1))
    return rng.permuted(groups, axis=1).reshape(shape)


def compress(dense, mask):
    """The kept values, their metadata, and the masked array in float64."""
    kept = dense[mask].reshape(*dense.shape[:-1], dense.shape[-1] // 2)
    return kept, sm.nm_pack(mask), dense.astype(np.float64) * mask


def assert_near(actual, a, b, equation="mk,kn->mn"):
    a, b = a.astype(np.float64), b.astype(np.float64)
    exact = np.einsum(equation, a, b)
    allowed = 2e-6 * np.einsum(equation, abs(a), abs(b))
    if actual.dtype != np.float32:
        allowed += abs(exact) / 256
    assert actual.shape == exact.shape
    assert np.all(abs(actual.astype(np.float64) - exact) <= allowed)


def test_metadata_has_the_first_group_lowest(rng):
    mask = np.array([digit == "1" for digit in "1100010100111001"])
    assert sm.nm_pack(mask).tolist() == [0xCED4]

    mask = random_mask(rng, (3, 5, 48))
    positions = np.nonzero(mask)[-1].reshape(3, 5, 3, 8) % 4
    metadata = sm.nm_pack(np.asfortranarray(mask))
    assert metadata.dtype == np.uint16
    assert np.array_equal(metadata, positions @ 4 ** np.arange(8))


def test_masks_that_are_refused():
    for kind in (np.int8, np.complex64):
        with pytest.raises(TypeError, match="Mask should be bool"):
            sm.nm_pack(np.zeros(16, kind))
    with pytest.raises(TypeError, match="size should be divisible by 16"):
        sm.nm_pack([False] * 8)
    mask = even_columns((3, 32)).copy()
    mask[2, 21] = True
    with pytest.raises(sm.NotTwoFourError, match=r"at \[2, 20\].* keep 3"):
        sm.nm_pack(mask)
    with pytest.raises(ValueError, match=str(2**32)):
        sm.nm_pack(even_columns((2**30, 16)))


@pytest.mark.parametrize("batch", [(), (5,)])
@pytest.mark.parametrize("side", [0, 1])
def test_whole_tiles_are_exact(batch, side):
    last, batch_axes = len(batch) + 1, tuple(range(len(batch)))
    for m, n, k in itertools.product([32, 128], repeat=3):
        given = [
            counting((*batch, m, k), 11, "bfloat16"),
            counting((*batch, n, k), 13, "bfloat16"),
        ]
        dense = [x.astype(np.float64) for x in given]
        mask = even_columns(given[side].shape)
        given[side], metadata, dense[side] = compress(given[side], mask)
        product = sm.nm_spmm(
            *given,
            metadata,
            dimension_numbers=(((last,), (last,)), (batch_axes, batch_axes)),
            sparse_operand_idx=side,
        )
        expected = (dense[0] @ dense[1].swapaxes(-1, -2)).astype(dtype("bfloat16"))
        assert product.dtype == expected.dtype
        assert np.array_equal(product, expected)


@pytest.mark.parametrize("output", OUTPUT_TYPES)
@pytest.mark.parametrize("right", INPUT_TYPES)
@pytest.mark.parametrize("left", INPUT_TYPES)
def test_every_pair_of_types(rng, left, right, output):
    kept, metadata, a = compress(counting((64, 128), 17, left), even_columns((64, 128)))
    b = counting((128, 32), 19, right)
    product = sm.nm_spmm(kept, b, metadata, output_dtype=dtype(output).type)
    assert np.array_equal(product, (a @ b.astype(np.float64)).astype(dtype(output)))

    kept, metadata, a = compress(noise(rng, (67, 80), left), random_mask(rng, (67, 80)))
    b = noise(rng, (80, 7), right)
    product = sm.nm_spmm(kept, b, metadata, output_dtype=output)
    assert product.dtype == dtype(output)
    assert_near(product, a, b)


@pytest.mark.parametrize(
    ("m", "k", "n"),
    [(1, 16, 1), (3, 48, 65), (257, 272, 3), (0, 16, 2), (2, 0, 3), (2, 16, 0)],
)
def test_odd_and_empty_sizes(rng, m, k, n):
    kept, metadata, a = compress(
        noise(rng, (m, k), "float16"), random_mask(rng, (m, k))
    )
    b = noise(rng, (k, n), "int8")
    assert_near(sm.nm_spmm(kept, b, metadata, output_dtype=np.float32), a, b)
    assert_near(sm.NmMatrix(kept, metadata) @ b, a, b)


def test_an_empty_batch_packs_nothing():
    rows, cols = 2**22, 2**22
    kept, x = np.zeros((0, rows, cols // 2), "i1"), np.zeros((0, cols, 1), "i1")
    metadata = np.zeros((0, rows, cols // 16), "u2")
    y = sm.nm_spmm(kept, x, metadata, BATCHED, output_dtype=np.float32)
    assert y.shape == (0, rows, 1)


def test_batch_axes_anywhere(rng):
    shape = (3, 5, 2, 32)
    kept, metadata, a = compress(noise(rng, shape, "int16"), random_mask(rng, shape))
    b = noise(rng, (32, 2, 4, 3), "float16")
    product = sm.nm_spmm(kept, b, metadata, ([[3], [0]], [[2, 0], [1, 3]]), 0, "f4")
    assert_near(product, a, b, "bmak,kanb->abmn")
    product = sm.nm_spmm(b, kept, metadata, ([[0], [3]], [[3, 1], [0, 2]]), 1, "f4")
    assert_near(product, a, b, "bmak,kanb->banm")


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "lay_out",
    [
        np.asfortranarray,
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: np.repeat(x, 3, axis=1)[:, ::3],
        lambda x: x.astype(x.dtype.newbyteorder()),
        unaligned,
    ],
)
def test_layout_does_not_matter(rng, lay_out):
    kept, metadata, _ = compress(
        noise(rng, (9, 32), "int16"), random_mask(rng, (9, 32))
    )
    arrays = kept, noise(rng, (32, 5), "float16"), metadata
    assert np.array_equal(
        sm.nm_spmm(*map(lay_out, arrays), output_dtype=np.float32),
        sm.nm_spmm(*arrays, output_dtype=np.float32),
    )


def test_an_absent_weight_ignores_an_infinity():
    mask = np.tile([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1]], 4).astype(bool)
    kept = np.ones((3, 8), np.float16)
    kept[1, 0] = 0
    x = np.ones(16, np.float16)
    x[0] = -np.inf
    y = sm.NmMatrix(kept, sm.nm_pack(mask)) @ x
    np.testing.assert_array_equal(y, [-np.inf, np.nan, 8])


def valid_call():
    return {
        "lhs": np.zeros((2, 64, 64), np.float16),
        "rhs": np.zeros((2, 128, 32), np.float16),
        "metadata": np.full((2, 64, 8), 0x8888, np.uint16),
        "dimension_numbers": BATCHED,
        "output_dtype": np.float32,
    }


# In the order in which they are looked for.
FAULTS = [
    ("Unsupported lhs input type: int64", "lhs", np.zeros((2, 64, 64), np.int64)),
    ("Unsupported lhs input type: complex64", "lhs", np.zeros(1, np.complex64)),
    ("Unsupported rhs input type: int64", "rhs", np.zeros((2, 128, 32), np.int64)),
    ("Unsupported output type: int64", "output_dtype", np.int64),
    ("Unsupported output type: half-ish", "output_dtype", "half-ish"),
    ("dimension_numbers must be", "dimension_numbers", (2, 1)),
    (
        "Only single contracting dimension is supported",
        "dimension_numbers",
        (((0, 2), (0, 1)), ((), ())),
    ),
    (
        "Incorrect dimension numbers for lhs",
        "dimension_numbers",
        (((2,), (1,)), ((2,), (0,))),
    ),
    (
        "Incorrect dimension numbers for lhs",
        "dimension_numbers",
        (((2**64 + 2,), (1,)), ((0,), (0,))),
    ),
    (
        "Incorrect dimension numbers for rhs",
        "dimension_numbers",
        (((2,), (1,)), ((0,), (1,))),
    ),
    (
        "Only single non-contracting dimension is supported",
        "dimension_numbers",
        (((2,), (1,)), ((), ())),
    ),
    ("Batch dimension sizes do not match", "rhs", np.zeros((1, 128, 64), np.int8)),
    ("Metadata must be uint16", "metadata", np.zeros((2, 64, 8), np.uint8)),
    ("Metadata must be uint16", "metadata", None),
    (
        "Contracting dimension must be the minor one",
        "dimension_numbers",
        (((1,), (1,)), ((0,), (0,))),
    ),
    (
        "Metadata shape must match the operand shape",
        "metadata",
        np.zeros((1, 128, 8), np.uint16),
    ),
    (
        "Metadata must be exactly 8 times less than the contracting dimension for "
        "2:4 structured sparsity",
        "metadata",
        np.zeros((2, 64, 16), np.uint16),
    ),
    (
        "Contracting dimension sizes should have 2:4 ratio",
        "rhs",
        np.zeros((2, 256, 32), np.int8),
    ),
    ("Metadata is not 2:4 at [0, 0, 0]", "metadata", np.zeros((2, 64, 8), np.uint16)),
]


def test_each_fault_is_a_type_error_alone_and_before_later_ones():
    assert not sm.nm_spmm(**valid_call()).any()
    with_later_faults = valid_call()
    for message, argument, value in reversed(FAULTS):
        with_later_faults[argument] = value
        for call in (valid_call() | {argument: value}, with_later_faults):
            with pytest.raises(TypeError, match=re.escape(message)):
                sm.nm_spmm(**call)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sparse_operand_idx": 2}, "0 or 1"),
        ({"device": "gpu"}, '"cpu" or "cuda"'),
        ({"threads": 0}, "from 1 to 1024"),
        ({"threads": 2**40}, "from 1 to 1024"),
        ({"rhs": np.broadcast_to(np.int8(1), (2, 128, 2**30))}, str(2**32)),
        ({"lhs": np.zeros((1,) * 17, np.int8)}, "the limit is 16"),
    ],
)
def test_options_and_limits(change, message):
    with pytest.raises(ValueError, match=message):
        sm.nm_spmm(**valid_call() | change)


def test_cuda_gives_the_product_or_says_why_not(rng):
    kept, metadata, a = compress(
        noise(rng, (9, 32), "int16"), random_mask(rng, (9, 32))
    )
    b = noise(rng, (32, 5), "float16")
    try:
        product = sm.nm_spmm(kept, b, metadata, output_dtype="f4", device="cuda")
    except RuntimeError as error:
        assert re.search("CUDA|GPU", str(error))
        with pytest.raises(RuntimeError, match=re.escape(str(error))):
            sm.NmMatrix(kept, metadata, device="cuda")
    else:
        assert_near(product, a, b)


def test_without_ml_dtypes_only_bfloat16_is_missing():
    script = """
import sys
sys.modules["ml_dtypes"] = None
import numpy as np, sparse_matmul as sm
call = np.ones((1, 8), "f2"), np.ones((16, 1), "i1"), np.uint16([[0x8888]])
print(sm.nm_spmm(*call, output_dtype=np.float32))
sm.nm_spmm(*call)
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert result.stdout == "[[8.]]\n"
    assert re.search("ImportError: .*pip install ml_dtypes", result.stderr)


def test_a_matrix_gives_the_bits_of_nm_spmm_on_any_threads(rng):
    shape = (203, 64)
    kept, metadata, _ = compress(noise(rng, shape, "float16"), random_mask(rng, shape))
    x = noise(rng, (64, 9), "float16")
    expected = sm.nm_spmm(kept, x, metadata, output_dtype=np.float32, threads=2)
    matrix = sm.NmMatrix(kept, metadata, threads=3, exact_threads=True)
    kept[:] = 0
    assert (matrix.shape, matrix.threads) == (shape, 3)
    assert repr(matrix) == "<sparse_matmul.NmMatrix: 203x64>"
    assert np.array_equal(matrix @ x, expected)
    assert np.array_equal(matrix @ x[:, 4], expected[:, 4])
    rounded = matrix.multiply(x, dtype("bfloat16"))
    assert np.array_equal(rounded, expected.astype(dtype("bfloat16")))


def test_a_matrix_fills_out_even_where_it_holds_the_input(rng):
    shape = (16, 16)
    kept, metadata, a = compress(noise(rng, shape, "int8"), random_mask(rng, shape))
    matrix = sm.NmMatrix(kept, metadata)
    b = noise(rng, (16, 100), "int16")
    out = np.zeros((100, 16), np.float32)
    x = out.view(np.int16)[::-1, :16].T
    x[:] = b
    transposed = out.T
    assert matrix.multiply(x, out=transposed) is transposed
    assert_near(transposed, a, b)


def test_what_a_matrix_refuses():
    kept, metadata = np.ones((3, 8), np.int8), np.full((3, 1), 0x4444, np.uint16)
    with pytest.raises(sm.NotTwoFourError):
        sm.NmMatrix(kept, metadata + 1)
    with pytest.raises(TypeError, match="two axes"):
        sm.NmMatrix(kept[0], metadata[0])
    matrix = sm.NmMatrix(kept, metadata, input_dtype=np.int8)
    x = np.ones(16, np.int8)
    for message, call in {
        "made for int8": lambda: matrix @ x.astype(np.int16),
        "input type: float32": lambda: matrix @ x.astype(np.float32),
        "for a matrix of": lambda: matrix @ x[:8],
        "output type: float64": lambda: matrix.multiply(x, out=np.zeros(3)),
        "out must be of": lambda: matrix.multiply(x, "f4", out=np.zeros(3)),
        "wrong shape": lambda: matrix.multiply(x, out=np.zeros(4, np.float32)),
        "NumPy array": lambda: matrix.multiply(x, out=[0, 0, 0]),
        "writable": lambda: matrix.multiply(x, out=np.broadcast_to(np.float32(0), 3)),
    }.items():
        with pytest.raises(TypeError, match=message):
            call()
    with pytest.raises(ValueError, match=str(2**32)):
        matrix @ np.broadcast_to(np.int8(1), (16, 2**30))


def test_no_room_for_the_result_is_a_memory_error():
    kept, metadata = np.ones((2**14, 8), np.int8), np.full((2**14, 1), 0x4444, "u2")
    x = np.ones((16, 2**15), np.int8)  # The result takes 2 GiB.
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, limits[1]))
    try:
        with pytest.raises(MemoryError, match="no memory for the result"):
            sm.nm_spmm(kept, x, metadata, output_dtype="float32")
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_pytorch_tensors_keep_their_types(rng, name):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    kept, metadata, a = compress(noise(rng, (9, 32), name), random_mask(rng, (9, 32)))
    b = noise(rng, (32, 5), name)
    tensors = [
        torch.tensor(x.astype(np.float32), dtype=getattr(torch, name))
        for x in (kept, b)
    ]
    assert_near(sm.nm_spmm(*tensors, metadata, output_dtype=torch.float32), a, b)
