"""Turns whatever holds numbers into the arrays that the extension reads."""

import sys
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]

FLOAT32 = np.dtype(np.float32)


def is_instance(value: object, module: str, name: str) -> bool:
    """Like isinstance, for a class that need not be imported or installed."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_scipy_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def is_named(value: object) -> TypeGuard[Mapping[Any, Any]]:
    """Whether it holds arrays by name. One of SciPy's formats is a dict too."""
    return isinstance(value, Mapping) and not is_scipy_sparse(value)


def to_numpy(value: Any, argument: str) -> NDArray[Any]:
    """Returns an array of any type, which may share the memory of `value`."""
    if type(value) is np.ndarray:
        return value
    if is_instance(value, "torch", "Tensor"):
        value = value.detach().cpu().to_dense()
        # NumPy has neither bfloat16 nor the 8-bit floats.
        if value.is_floating_point() and value.element_size() < FLOAT32.itemsize:
            value = value.float()
    elif is_scipy_sparse(value):
        value = value.toarray()
    elif is_instance(value, "numpy.ma", "MaskedArray") and value.mask.any():
        raise ValueError(f"{argument} has masked values. Call its filled() first")
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{argument}: {error}") from None


def is_real(dtype: np.dtype[Any]) -> bool:
    """Whether it is bool, an integer or a float, other libraries' included."""
    return dtype.kind == "f" or np.can_cast(dtype, FLOAT32, "same_kind")


def to_floats(value: object, argument: str) -> Floats:
    """Returns a plain float32 array, which is `value` itself if that is one."""
    array = to_numpy(value, argument)
    if not is_real(array.dtype):
        what = array.dtype if isinstance(value, np.ndarray) else type(value).__name__
        raise TypeError(f"{argument} must be an array of real numbers, not {what}")
    floats = np.asarray(array, FLOAT32, order="C")
    return floats if floats.flags.aligned else floats.copy()


def to_floats_in_range(value: object, argument: str) -> Floats:
    """The same, but slower, and no finite value becomes infinite."""
    try:
        with np.errstate(over="raise", under="ignore"):
            return to_floats(value, argument)
    except FloatingPointError:
        raise ValueError(f"{argument}: a value is too large for float32") from None
