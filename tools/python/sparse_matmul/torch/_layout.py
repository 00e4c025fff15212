"""Finds what one step of a module is, by calling it on variations of an example.

A module declares neither its time axis nor its state. But only a batch or time
axis can be lengthened, and only a batch can be cut in two without effect.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from ._function import Function
from ._states import check_carried, check_states, find_states
from ._variations import Tensors, Variations

# Where one axis lies in each of the inputs that have it.
Axis = dict[str, int]

# Far above rounding in float32, and below the effect of any state worth having.
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Layout:
    """How a module's inputs and outputs become those of a stream."""

    example: Tensors  # With a batch of one, and zeros for state.
    time: Axis  # Empty if the example is one step.
    states: dict[str, str]  # Each input that is state, and the output that feeds it.
    results: list[str]  # The outputs that a step returns.
    # The axes along which data may hold more steps: batches, and then time.
    step_axes: list[Axis]

    @property
    def length(self) -> int:
        """The number of steps in the example."""
        return _size(self.example, self.time) if self.time else 1

    def frames(self) -> Iterator[Tensors]:
        """The example, a step at a time."""
        return (_pick(self.example, self.time, i) for i in range(self.length))


def concatenate(parts: Sequence[Tensors], axis: Axis) -> Tensors:
    """Joins inputs along `axis`. Those without it come from the first part."""
    joined = {name: torch.cat([p[name] for p in parts], axis[name]) for name in axis}
    return parts[0] | joined


def run_steps(
    function: Function, steps: Iterable[Tensors], states: Mapping[str, str]
) -> list[Tensors]:
    """Calls `function` on each step, with the state that the last one left."""
    carried: Tensors = {}
    outputs = []
    for step in steps:
        outputs.append(function(step | carried))
        carried = {i: outputs[-1][o].reshape(step[i].shape) for i, o in states.items()}
    return outputs


def longer_axis(short: Tensor, long: Tensor) -> int | None:
    """The first axis on which two tensors differ in size."""
    sizes = zip(short.shape, long.shape, strict=False)
    return next((i for i, (a, b) in enumerate(sizes) if a != b), None)


def runs_frame_by_frame(function: Function, layout: Layout) -> bool:
    """Whether the module's own state carries all that it needs between frames."""
    vary, time = Variations(), layout.time
    # Two, since a single frame cannot show what is lost between frames.
    inputs = concatenate([vary(layout.example, time) for _ in range(2)], time)
    frames = (_pick(inputs, time, i) for i in range(2 * layout.length))
    try:
        steps = run_steps(function, frames, layout.states)
    except Exception:  # The module's own objection to a single frame.
        return False
    return _add_up(steps, function(inputs))


def find_layout(
    function: Function,
    time_axis: int | Literal["auto"] | None,
    state: Mapping[str, str | None] | None,
) -> Layout:
    """`time_axis` and `state` are as for `export`."""
    example = function.example
    first = next(iter(example.values()))
    _check_repeatable(function, example)
    if isinstance(time_axis, int):
        if not -first.ndim <= time_axis < first.ndim:
            raise ValueError(f"time_axis is {time_axis}, of {first.ndim} axes")
        time_axis %= first.ndim
    elif time_axis not in (None, "auto"):
        raise ValueError(f'time_axis is {time_axis!r}, not a number, None or "auto"')

    times: list[Axis] = []
    batches: list[Axis] = []
    if time_axis is not None:
        example, times, batches = _find_axes(function, example, time_axis)
    step_axes = [*batches, *times]
    sequences = {name for axis in times if _size(example, axis) > 1 for name in axis}
    outputs = function(example)
    states = (
        find_states(function, example, sequences)
        if state is None
        else check_states(state, example, outputs)
    )
    if states and time_axis == "auto":
        # With one frame and its state, the example is already a step.
        times = [axis for axis in times if _size(example, axis) > 1]
    if len(times) > 1:
        axes = " or ".join(str(next(iter(axis.values()))) for axis in times)
        raise ValueError(f"axis {axes} of the example may be time: give time_axis")
    if not times and time_axis == "auto":
        check_carried(function, example, states)

    time = times[0] if times else {}
    # Any other axis that was a candidate for time lies within a step.
    step_axes = [a for a in step_axes if a == time or _size(example, a) == 1]
    example = example | {name: torch.zeros_like(example[name]) for name in states}
    unwanted = {*states.values(), *_final_states(function, example, time)}
    results = [name for name in outputs if name not in unwanted]
    # A bare cell's state is also its result.
    return Layout(example, time, states, results or list(outputs)[:1], step_axes)


def _size(tensors: Tensors, axis: Axis) -> int:
    name, index = next(iter(axis.items()))
    return tensors[name].shape[index]


def _pick(tensors: Tensors, axis: Axis, index: int) -> Tensors:
    return tensors | {name: tensors[name].narrow(axis[name], index, 1) for name in axis}


def _close(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and bool(
        (a.float() - b.float()).norm() <= _TOLERANCE * b.float().norm()
    )


def _add_up(parts: Sequence[Tensors], whole: Tensors) -> bool:
    """Whether each output is those of `parts` end to end, or else the last one."""
    for name, expected in whole.items():
        pieces = [part[name] for part in parts]
        axis = longer_axis(pieces[0], expected)
        if not _close(
            pieces[-1] if axis is None else torch.cat(pieces, axis), expected
        ):
            return False
    return True


def _check_repeatable(function: Function, example: Tensors) -> None:
    try:
        first = {name: y.clone() for name, y in function(example).items()}
    except Exception as error:
        raise ValueError(f"the module fails on the example: {error}") from error
    if not first:
        raise ValueError("the module returns no tensor, nor a tuple or dict of them")
    for name, y in first.items():
        if not y.isfinite().all():
            raise ValueError(f"{name!r} is not finite on the example: give real data")
    function(Variations()(example, example))
    if not _add_up([function(example)], first):
        raise ValueError(
            "two calls on the example differ, so the module is random or keeps "
            "state in an attribute. Take that state as an argument, and return it"
        )


def _find_axes(
    function: Function, example: Tensors, time_axis: int | Literal["auto"]
) -> tuple[Tensors, list[Axis], list[Axis]]:
    """Returns the example with a batch of one, what may be time, and the batches."""
    vary = Variations()
    ndim = next(iter(example.values())).ndim
    recurrent: list[Axis] = []
    others: list[Axis] = []
    batches: list[Axis] = []
    for index in range(ndim):
        for axis in _ways_to_share(example, index):
            first = vary(example, example)
            second = vary(first, axis)
            try:
                whole = function.watch(concatenate([first, second], axis))
            except Exception:  # The module's own objection to this shape.
                continue
            halves = [function.watch(first), function.watch(second)]
            recurs = whole.lengths != halves[0].lengths
            grows = any(
                longer_axis(y, whole.outputs[name]) is not None
                for name, y in halves[0].outputs.items()
            )
            splits = not recurs and _add_up([h.outputs for h in halves], whole.outputs)
            if index == time_axis or (recurs and time_axis == "auto"):
                recurrent.append(axis)
            elif grows and splits and index < ndim - 1:
                batches.append(axis)
            elif grows and not splits and time_axis == "auto":
                others.append(axis)
            break
        else:
            if index == time_axis:
                raise ValueError(
                    f"time_axis is {index}, but the module fails when that axis "
                    "of the example is longer"
                )
    times = recurrent or others
    # Beside time, a second such axis is of bands or channels within a step.
    batches = batches[:1] if times else batches
    for axis in batches:
        example = _first_of_batch(function, example, axis)
    return example, times, batches


def _ways_to_share(example: Tensors, index: int) -> Iterator[Axis]:
    """An axis of the first input alone, then with each further one that has it."""
    leader, *others = example
    size = example[leader].shape[index]
    # A recurrent layer's state has its batch second, wherever the data has it.
    # Data comes first, so try each number of further inputs as data.
    tried = [{leader: index}]
    yield tried[0]
    for data in len(others), *range(len(others)):
        axis = tried[0]
        for place, name in enumerate(others):
            usual = index if place < data else 1
            fits = [i for i, n in enumerate(example[name].shape) if n == size]
            if usual in fits or len(fits) == 1:
                axis = axis | {name: usual if usual in fits else fits[0]}
                if axis not in tried:
                    tried.append(axis)
                    yield axis


def _first_of_batch(function: Function, example: Tensors, axis: Axis) -> Tensors:
    one = _pick(example, axis, 0)
    try:
        function(one)
    except Exception:  # The module takes the items in groups.
        return example
    return one


def _final_states(function: Function, example: Tensors, time: Axis) -> list[str]:
    """The outputs that only hand back recurrent state, which a stream keeps."""
    if not time:
        return []
    short = function(example)
    long = function.watch(concatenate([Variations()(example, time), example], time))
    final = torch.cat([torch.empty(0), *long.final_states])
    return [
        name
        for name, y in long.outputs.items()
        if y.shape == short[name].shape and torch.isin(y, final).all()
    ]
