"""The dense product."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import try_matmul
from ._dtypes import to_tensor

_FLOATS = (np.float16, np.float32, np.float64)


def matmul(
    x: ArrayLike,
    y: ArrayLike,
    transpose_x: bool = False,
    transpose_y: bool = False,
    perm: Sequence[int] | None = None,
    *,
    threads: int | None = None,
    reproducible: bool = False,
) -> NDArray[Any]:
    """Multiplies [..., m, k] by [..., k, n], broadcasting as numpy.matmul does.

    Args:
        x: An array of float16, float32 or float64. A vector is a row.
        y: The same. A vector is a column.
        transpose_x: Swaps the last two axes of `x` first, unless it is a vector.
        transpose_y: The same for `y`.
        perm: Reorders the product's axes, as numpy.transpose would.
        threads: The most to use. By default, one for each CPU.
        reproducible: Gives the same bits on every CPU and number of threads.

    Returns:
        A new array in C order, with no axes for two vectors. Mixed types are
        promoted as in NumPy, and integers alone give float64. float16 is summed
        in float32.

    Raises:
        TypeError: An operand is of another type, such as complex.
        ValueError: The shapes or `perm` do not fit.
    """
    # At most twice, since `_to_alike` returns what the extension takes.
    while (
        out := try_matmul(x, y, transpose_x, transpose_y, perm, threads, reproducible)
    ) is None:
        x, y = _to_alike(x, y)
    return out


def _to_alike(x: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns native and aligned arrays of one float type."""
    left, right = _to_operand(x, "x"), _to_operand(y, "y")
    kind = np.promote_types(left.dtype, right.dtype).type
    if kind not in _FLOATS:
        kind = np.float64
    return left.astype(kind, copy=False), right.astype(kind, copy=False)


def _to_operand(value: ArrayLike, argument: str) -> NDArray[Any]:
    array = to_tensor(value, argument)
    if array.dtype.type not in _FLOATS and array.dtype.kind not in "biu":
        what = array.dtype if array.ndim else type(value).__name__
        raise TypeError(
            f"{argument} must hold float16, float32, float64 or integers, not {what}"
        )
    return array
