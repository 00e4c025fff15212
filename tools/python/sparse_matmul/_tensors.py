"""Reads a state dict into what a .safetensors file of it would hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._arrays import (
    Floats,
    is_instance,
    is_named,
    is_real,
    is_scipy_sparse,
    to_floats_in_range,
    to_numpy,
)
from ._text import encode_name


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: tuple[int, ...] = ()
    # None if it can be neither a weight nor a mask, which is an error only if a
    # layer needs it.
    values: Floats | None = None


def read_state_dict(entries: Mapping[Any, Any], argument: str) -> dict[bytes, Tensor]:
    """Nested mappings, as in a training checkpoint, join their keys with dots."""
    tensors = {}
    for name, value in _flatten(entries, ""):
        key = encode_name(name, argument)
        if key in tensors:
            raise ValueError(f"{argument}: two entries are named {name!r}")
        tensors[key] = _read(value, f"{argument}[{name!r}]")
    return tensors


def _flatten(entries: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in entries.items():
        if is_named(value):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _read(value: Any, argument: str) -> Tensor:
    if is_instance(value, "torch", "Tensor") and value.is_quantized:
        return Tensor(str(value.dtype), tuple(value.shape))
    if is_scipy_sparse(value):
        _core.check_matrix_shape(value.shape, argument)  # Before it is made dense.
    elif not hasattr(value, "__array__"):
        return Tensor(type(value).__name__)
    array = to_numpy(value, argument)
    # Other integers count something, or are weights that have lost their scale.
    is_integer = array.dtype.kind in "iu" and array.dtype != np.uint8
    if is_integer or not is_real(array.dtype):
        return Tensor(array.dtype.name, array.shape)
    try:
        values = to_floats_in_range(array, argument)
    except ValueError:
        return Tensor(f"{array.dtype.name}, too large for float32", array.shape)
    return Tensor(array.dtype.name, array.shape, values)
