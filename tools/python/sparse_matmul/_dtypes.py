"""Arrays that keep their own type on the way to the extension and back."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import is_instance, to_numpy

MAX_AXES = 16


def to_dtype(kind: Any) -> np.dtype[Any]:
    """Like np.dtype, but "bfloat16" works before ml_dtypes has been imported."""
    if isinstance(kind, str) and kind == "bfloat16":
        try:
            kind = importlib.import_module("ml_dtypes").bfloat16
        except ImportError:
            raise ImportError(
                "NumPy has no bfloat16 of its own. Run `pip install ml_dtypes`, or "
                "use float32",
                name="ml_dtypes",
            ) from None
    dtype: np.dtype[Any] = np.dtype(kind)
    return dtype


def name_of(kind: Any) -> str:
    """NumPy's name for a type, which may be PyTorch's. It needs no ml_dtypes."""
    if is_instance(kind, "torch", "dtype"):
        return str(kind).removeprefix("torch.")
    try:
        return str(np.dtype(kind).type.__name__)
    except TypeError:
        return str(kind)


def to_tensor(value: Any, argument: str) -> NDArray[Any]:
    """Returns a native and aligned array, which is `value` itself if that is one."""
    if is_instance(value, "torch", "Tensor"):
        torch = importlib.import_module("torch")
        value = value.detach().cpu().to_dense()
        if value.dtype == torch.bfloat16:
            value = value.view(torch.int16).numpy().view(to_dtype("bfloat16"))
        elif value.dtype == torch.float16:
            value = value.numpy()
    array = to_numpy(value, argument)
    if array.ndim > MAX_AXES:
        raise ValueError(f"{argument} has {array.ndim} axes; the limit is {MAX_AXES}")
    if array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def from_bytes(
    data: NDArray[np.uint8], kind: str, shape: Sequence[int]
) -> NDArray[Any]:
    """Returns a result, which shares the memory of `data`. The extension calls this."""
    return data.view(to_dtype(kind)).reshape(shape)
