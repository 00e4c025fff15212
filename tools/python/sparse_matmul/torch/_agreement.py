"""Checks a converted model against the module that it came from."""

import math

import torch
from torch import Tensor

from .._model import Model
from ._function import Function
from ._layout import Layout, concatenate, longer_axis, run_steps
from ._variations import Tensors, Variations

# Enough for state that is lost or crossed to show.
_LEAST_STEPS = 12
# The error allowed, as a share of an output's RMS: an SNR of 60 dB.
_TOLERANCE = 1e-3

TRACING_ADVICE = (
    "Tracing freezes Python's branches and its loops over time. In place of a loop, "
    "use nn.GRU or nn.LSTM, or take the state as an argument and return it"
)


def check_agreement(model: Model, function: Function, layout: Layout) -> None:
    """Raises ValueError unless a stream of `model` gives the module's results.

    The input is the example and then variations of it. That is longer than
    what was traced, so a length or a branch that the tracer froze shows too.
    """
    vary = Variations()
    data = [name for name in layout.example if name not in layout.states]
    copies = math.ceil(_LEAST_STEPS / layout.length)
    parts = [layout.example]
    parts += [vary(layout.example, layout.time or data) for _ in range(copies)]

    steps = len(parts) * layout.length
    inputs = _inputs(parts, layout, steps)
    x = torch.cat([inputs[port.name] for port in model.inputs], dim=1)
    y = torch.from_numpy(model.stream().run(x.numpy()))
    sizes = {port.name: port.size for port in model.outputs}
    expected = _expected(function, parts, layout, sizes)
    for port in model.outputs:
        wanted = expected[port.name]
        # A module may give nothing for the first steps, or for all but the last.
        actual = y[-len(wanted) :, port.offset : port.offset + port.size]
        if actual.shape != wanted.shape:
            raise ValueError(_disagreement(port.name, "in its length"))
        if not (actual - wanted).norm() <= _TOLERANCE * wanted.norm():
            error = (actual - wanted).abs().max()
            raise ValueError(_disagreement(port.name, f"by up to {error:.2g}"))


def _inputs(parts: list[Tensors], layout: Layout, steps: int) -> Tensors:
    """Each as [steps, values]."""
    if not layout.time:
        return {
            name: torch.stack([part[name].flatten() for part in parts])
            for name in layout.example
        }
    return {
        name: _rows(x, layout.time[name], steps)
        if name in layout.time
        else x.flatten().expand(steps, -1)
        for name, x in concatenate(parts, layout.time).items()
    }


def _expected(
    function: Function, parts: list[Tensors], layout: Layout, sizes: dict[str, int]
) -> Tensors:
    """The module's results, as a row for each of the last steps."""
    if not layout.time:
        steps = run_steps(function, parts, layout.states)
        return {
            name: torch.stack([step[name].flatten().float() for step in steps])
            for name in sizes
        }
    short = function(layout.example)
    long = function(concatenate(parts, layout.time))
    rows = {}
    for name, size in sizes.items():
        y = long[name].float()
        axis = longer_axis(short[name], y)
        frames = y.numel() // size
        if axis is None or frames == 0 or y.shape[axis] % frames:
            rows[name] = y.reshape(1, -1)
        else:
            rows[name] = _rows(y, axis, frames)
    return rows


def _rows(x: Tensor, axis: int, frames: int) -> Tensor:
    return torch.stack([frame.flatten() for frame in x.chunk(frames, axis)])


def _disagreement(name: str, how: str) -> str:
    return f"the model's {name!r} differs from the module's {how}. {TRACING_ADVICE}"
