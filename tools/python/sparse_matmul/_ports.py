"""A model's inputs and outputs, and the arrays that hold them end to end."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, is_named, to_floats


@dataclass(frozen=True)
class Port:
    """One input or output of a model.

    Attributes:
        name: Its key in a dict of arrays.
        size: Its values in one step.
        offset: Where they start in a step that has all the ports end to end.
    """

    name: str
    size: int
    offset: int


def total_size(ports: tuple[Port, ...]) -> int:
    return sum(port.size for port in ports)


def to_step(x: ArrayLike | Mapping[str, ArrayLike], ports: tuple[Port, ...]) -> Floats:
    """Returns a plain array of one step's values, in any shape."""
    if not is_named(x):
        return _check_step(x, total_size(ports), "x")
    _check_names(x, ports, "x")
    parts = [_check_step(x[p.name], p.size, f"x[{p.name!r}]") for p in ports]
    return np.concatenate(parts, axis=None)


def to_rows(
    x: ArrayLike | Mapping[str, ArrayLike], ports: tuple[Port, ...], argument: str = "x"
) -> Floats:
    """Returns a plain array with a row for each step, or each stream."""
    if not is_named(x):
        return _check_rows(x, total_size(ports), argument)
    _check_names(x, ports, argument)
    parts = [_check_rows(x[p.name], p.size, f"{argument}[{p.name!r}]") for p in ports]
    for port, part in zip(ports, parts, strict=True):
        if len(part) != len(parts[0]):
            raise ValueError(
                f"{argument}[{port.name!r}] has {len(part)} rows, but "
                f"{argument}[{ports[0].name!r}] has {len(parts[0])}"
            )
    return np.ascontiguousarray(np.concatenate(parts, axis=1))


def by_name(y: Floats, ports: tuple[Port, ...]) -> dict[str, Floats]:
    """Returns views of the last axis."""
    return {port.name: y[..., port.offset : port.offset + port.size] for port in ports}


def _check_names(
    x: Mapping[str, ArrayLike], ports: tuple[Port, ...], argument: str
) -> None:
    names = [port.name for port in ports]
    if set(x) != set(names):
        raise ValueError(
            f"{argument} has the keys {list(x)}, but the model takes {names}"
        )


def _check_step(x: object, size: int, argument: str) -> Floats:
    array = to_floats(x, argument)
    if array.size != size:
        raise ValueError(
            f"{argument}: the shape {array.shape} gives {array.size} values, but a "
            f"step takes {size}"
        )
    return array


def _check_rows(x: object, size: int, argument: str) -> Floats:
    array = to_floats(x, argument)
    # One axis is one row, unless the model takes one value at a time.
    has_rows = array.ndim > 1 or size == 1
    values = math.prod(array.shape[1:] if has_rows else array.shape)
    if values != size:
        raise ValueError(
            f"{argument}: the shape {array.shape} gives {values} values a row, but "
            f"the model takes {size}"
        )
    return array.reshape(-1, size)
