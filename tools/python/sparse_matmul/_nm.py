"""Products in which one side keeps two of every four values."""

import math
from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._devices import Device, is_cuda
from ._dtypes import name_of, to_dtype, to_tensor

_INPUT_TYPES = ("int8", "int16", "float16", "bfloat16")
_OUTPUT_TYPES = ("bfloat16", "float32")
_MAX_THREADS = 1024
_MAX_BYTES = 2**32


def nm_pack(mask: ArrayLike) -> NDArray[np.uint16]:
    """Turns a bool mask of [..., n] into the metadata of [..., n / 16].

    Group j of a word, which keeps positions a < b, is `a | b << 2` in bits 4j to
    4j + 3, as in JAX.

    Raises:
        TypeError: The mask is not bool, or n is not a multiple of 16.
        NotTwoFourError: A group of four does not keep exactly two.
    """
    return _core.nm_pack(_to_exactly(mask, "mask", np.bool_))


def nm_spmm(
    lhs: ArrayLike,
    rhs: ArrayLike,
    metadata: ArrayLike,
    dimension_numbers: Sequence[Sequence[Sequence[int]]] = (((1,), (0,)), ((), ())),
    sparse_operand_idx: int = 0,
    output_dtype: Any = "bfloat16",
    *,
    device: Device = "cpu",
    threads: int = 1,
) -> NDArray[Any]:
    """Multiplies two arrays, one of which holds only what a 2:4 mask keeps.

    Each call packs the sparse side afresh. `NmMatrix` does that once.

    Args:
        lhs: An array of int8, int16, float16 or bfloat16.
        rhs: The same, and not necessarily of the same type.
        metadata: `nm_pack` of the sparse side's mask.
        dimension_numbers: ((lhs contracting, rhs contracting), (lhs batch, rhs
            batch)). Each side has one contracting axis, which for the sparse side
            is its last, and one axis that is not listed.
        sparse_operand_idx: 0 if `lhs` is sparse, and 1 if `rhs` is.
        output_dtype: bfloat16, which needs ml_dtypes, or float32.
        device: "cpu" or "cuda". The arrays are in host memory either way.
        threads: The most that the CPU may use. It never changes the result.

    Returns:
        [batch..., lhs free, rhs free], summed in float32 and rounded once.

    Raises:
        TypeError: The types, axes or shapes do not fit together.
        NotTwoFourError: The metadata has a group that no mask gives.
        ValueError: A size is past its limit, or an option is unknown.
        MemoryError: The host or the device has no room.
        RuntimeError: The device is missing or failed.
    """
    left, right = _to_operand(lhs, "lhs"), _to_operand(rhs, "rhs")
    output_type = _check_type(
        "bfloat16" if output_dtype is None else output_dtype, "output", _OUTPUT_TYPES
    )
    if index(sparse_operand_idx) not in (0, 1):
        raise ValueError(f"sparse_operand_idx must be 0 or 1, not {sparse_operand_idx}")
    return _core.nm_spmm(
        left,
        right,
        _to_exactly(metadata, "metadata", np.uint16),
        _to_axes(dimension_numbers),
        bool(sparse_operand_idx),
        output_type,
        is_cuda(device),
        _check_threads(threads),
    )


class NmMatrix:
    """A 2:4 sparse matrix, packed once. Use it from one thread at a time.

    Args:
        values: The kept values, [rows, cols / 2]. They are copied.
        metadata: `nm_pack` of the mask, [rows, cols / 16].
        device: "cpu" or "cuda".
        threads: The most that the CPU may use. It never changes the result.
        exact_threads: Uses all of them, even where that is slower.
        input_dtype: The only type that it will be multiplied by. Saying so lets a
            GPU use its float16 or int8 instructions.

    It raises what `nm_spmm` does.
    """

    def __init__(
        self,
        values: ArrayLike,
        metadata: ArrayLike,
        *,
        device: Device = "cpu",
        threads: int = 1,
        exact_threads: bool = False,
        input_dtype: Any = None,
    ) -> None:
        kept = _to_operand(values, "lhs")
        input_type = ""
        if input_dtype is not None:
            input_type = _check_type(input_dtype, "rhs input", _INPUT_TYPES)
        self._core = _core.new_nm_matrix(
            kept,
            _to_exactly(metadata, "metadata", np.uint16),
            input_type,
            is_cuda(device),
            _check_threads(threads),
            bool(exact_threads),
        )
        self._shape: tuple[int, int] = (kept.shape[0], 2 * kept.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        """That of the dense matrix."""
        return self._shape

    @property
    def threads(self) -> int:
        """How many it uses, the caller's included."""
        return self._core.threads

    def multiply(
        self, x: ArrayLike, output_dtype: Any = None, *, out: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        """Maps [cols, n] to [rows, n], or [cols] to [rows].

        Args:
            x: An array of int8, int16, float16 or bfloat16.
            output_dtype: bfloat16 or float32. By default that of `out`, or float32.
            out: An array to fill and return, in place of a new one.
        """
        operand = _to_operand(x, "rhs")
        if out is not None and not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
        if output_dtype is None:
            output_dtype = np.float32 if out is None else out.dtype
        kind = to_dtype(_check_type(output_dtype, "output", _OUTPUT_TYPES))
        if out is None:
            out = _new_result((self._shape[0], *operand.shape[1:2]), kind)
        elif out.dtype != kind:
            raise TypeError(f"out must be of {kind}, not {out.dtype}")
        elif not out.flags.aligned:
            raise TypeError("out must be aligned")
        elif np.may_share_memory(operand, out):
            operand = operand.copy()
        self._core.multiply(operand, np.asarray(out))
        return out

    def __matmul__(self, x: ArrayLike) -> NDArray[np.float32]:
        return self.multiply(x)

    def __repr__(self) -> str:
        return f"<sparse_matmul.NmMatrix: {self._shape[0]}x{self._shape[1]}>"


def _check_type(kind: Any, role: str, choices: tuple[str, ...]) -> str:
    """Returns its name. This sees the types that the extension has no name for."""
    name = name_of(kind)
    if name not in choices:
        advice = f"{', '.join(choices[:-1])} or {choices[-1]}"
        raise TypeError(f"Unsupported {role} type: {name}. Use {advice}")
    return name


def _to_operand(value: ArrayLike, side: str) -> NDArray[Any]:
    array = to_tensor(value, side)
    _check_type(array.dtype, f"{side} input", _INPUT_TYPES)
    return array


def _to_exactly(value: ArrayLike, argument: str, kind: type) -> NDArray[Any]:
    """An array of another type becomes one that the extension refuses in its turn."""
    array = to_tensor(value, argument)
    return array if array.dtype == kind else np.empty(0, np.float32)


def _to_axes(numbers: Sequence[Sequence[Sequence[int]]]) -> list[list[int]]:
    try:
        (a, b), (c, d) = numbers
        # Any axis that is clamped is out of range either way.
        return [[max(-(2**62), min(index(i), 2**62)) for i in x] for x in (a, b, c, d)]
    except (TypeError, ValueError):
        raise TypeError(
            "dimension_numbers must be ((lhs contracting, rhs contracting), (lhs "
            f"batch, rhs batch)), each a sequence of axes, not {numbers!r}"
        ) from None


def _check_threads(threads: int) -> int:
    if not 1 <= index(threads) <= _MAX_THREADS:
        raise ValueError(f"threads must be from 1 to {_MAX_THREADS}, not {threads}")
    return index(threads)


def _new_result(shape: tuple[int, ...], kind: np.dtype[Any]) -> NDArray[Any]:
    if math.prod(shape) * kind.itemsize > _MAX_BYTES:
        raise ValueError(f"a result may have up to {_MAX_BYTES} bytes")
    return np.empty(shape, kind)
