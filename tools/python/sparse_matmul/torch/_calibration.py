"""Turns calibration data that is shaped like the example into a stream's rows."""

import math
from typing import Any

import numpy as np

from .._arrays import Floats, is_named, to_floats_in_range
from ._function import Function
from ._layout import Layout


def to_rows(data: Any, function: Function, layout: Layout) -> Any:
    """Data in any other form stays as it is, for `convert` to judge."""
    names = [name for name in layout.example if name not in layout.states]
    if isinstance(data, tuple):
        named = function.name_leaves(data)
        if named is None and len(data) != len(names):
            raise ValueError(
                f"calibrate is a tuple of {len(data)}, but must be like the example, "
                f"or hold one array for each of {names}"
            )
        named = named or dict(zip(names, data, strict=True))
    elif is_named(data) and set(data) == set(names):
        named = dict(data)
    elif hasattr(data, "shape") and len(names) == 1:
        return _rows({names[0]: to_floats_in_range(data, "calibrate")}, layout)[
            names[0]
        ]
    else:
        return data
    arrays = {n: to_floats_in_range(named[n], f"calibrate[{n!r}]") for n in names}
    return _rows(arrays, layout)


def _rows(arrays: dict[str, Floats], layout: Layout) -> dict[str, Floats]:
    """A batch's items go end to end. An input repeats along an axis it lacks."""
    leader, first = next(iter(arrays.items()))
    if first.ndim != layout.example[leader].ndim:
        return arrays
    sizes = [first.shape[axis[leader]] for axis in layout.step_axes]
    rows = {}
    for name, x in arrays.items():
        axes = zip(layout.step_axes, sizes, strict=True)
        own = {axis[name]: size for axis, size in axes if name in axis}
        example = layout.example[name]
        if x.shape != tuple(own.get(i, n) for i, n in enumerate(example.shape)):
            return arrays
        values = math.prod(n for i, n in enumerate(x.shape) if i not in own)
        leading = [own[axis[name]] if name in axis else 1 for axis in layout.step_axes]
        steps = np.moveaxis(x, list(own), range(len(own))).reshape(*leading, values)
        rows[name] = np.broadcast_to(steps, (*sizes, values)).reshape(-1, values)
    return rows
