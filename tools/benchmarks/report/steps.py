"""Runs and times contestants that are called from Python."""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from .lab import Key, Times
from .packages import need
from .subjects import Array

# Takes the inputs end to end, gives the outputs likewise, and carries the state.
# The next call may overwrite its result.
Step = Callable[[Array], Array]
Start = Callable[[], Step]  # Makes a stream in its initial state.
Shapes = Sequence[Sequence[int]]  # Of a model's inputs or outputs, and then its states.

_Port = TypeVar("_Port")

_WARMING_STEPS = 16  # NSNet2 needs this many to take back the last-level cache.
_TIMED_STEPS = 16


def ours(path: Path) -> Step:
    model = need("sparse_matmul").load(path)
    step: Callable[[Array, Array], Array] = model.stream().step
    y = np.empty(model.output_size, np.float32)
    return lambda x: step(x, y)


def holding(call: Callable[[], object], *owners: object) -> Callable[[], object]:
    """The same call, which keeps alive what it only has pointers into."""
    held = partial(call)
    vars(held)["owners"] = owners
    return held


def _aligned_zeros(shape: Sequence[int]) -> Array:
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size].reshape(shape)


def joined(shapes: Shapes) -> tuple[Array, list[Array]]:
    """Flat zeros, and a view of each shape that lies end to end in them."""
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
    whole = _aligned_zeros([ends[-1]])
    return whole, [*map(np.reshape, np.split(whole, ends[:-1]), shapes)]


def apart(ports: Iterable[_Port], states: int) -> tuple[list[_Port], list[_Port]]:
    """Those that are not states, and those that are."""
    each = list(ports)
    count = len(each) - states
    return each[:count], each[count:]


def bound(
    inputs: Shapes,
    outputs: Shapes,
    states: int,
    bind: Callable[[list[Array], list[Array]], Callable[[], object]],
) -> Step:
    """Two sets of states take turns as input and output, so that none is copied.

    `bind` returns a call that reads its first arrays and writes its second.
    """
    (given, old), (taken, new) = apart(inputs, states), apart(outputs, states)
    (x, xs), (y, ys) = joined(given), joined(taken)
    even, odd = [*map(_aligned_zeros, old)], [*map(_aligned_zeros, new)]
    calls = itertools.cycle([bind(xs + even, ys + odd), bind(xs + odd, ys + even)])

    def step(values: Array) -> Array:
        x[...] = values
        next(calls)()
        return y

    return step


def scatter(views: Sequence[Array]) -> Callable[[Array], None]:
    """Returns what copies a flat input into these."""
    flats = [view.reshape(-1).data for view in views]
    ends = [*itertools.accumulate(map(len, flats))]
    parts = list(zip(flats, map(slice, [0, *ends], ends), strict=True))

    def fill(values: Array) -> None:
        data = values.data
        for flat, part in parts:
            flat[:] = data[part]

    return fill


def _copies(targets: list[Array], sources: list[Array]) -> list[tuple[Array, Array]]:
    """In order. MNN puts outputs where inputs were, so some are first set aside."""
    first, then = [], []
    for i, (target, source) in enumerate(zip(targets, sources, strict=True)):
        if any(np.shares_memory(source, earlier) for earlier in targets[:i]):
            spare = np.empty_like(source)
            first.append((spare, source))
            then.append((target, spare))
        else:
            then.append((target, source))
    return first + then


def copied(
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    states: int,
    call: Callable[[], object],
) -> Step:
    """For a runtime that only gives views of its own memory, which `call` uses."""
    (given, previous), (taken, following) = (
        apart([view.reshape(-1) for view in side], states) for side in (inputs, outputs)
    )
    carried = [(a.data, b.data) for a, b in _copies(previous, following)]
    fill, y = scatter(given), taken[0]
    for view in outputs:
        view[...] = 0

    def step(values: Array) -> Array:
        for old, new in carried:
            old[:] = new
        fill(values)
        call()
        return y if len(taken) == 1 else np.concatenate(taken)

    return step


def run(step: Step, inputs: Array) -> Array:
    return np.array([step(x).flatten() for x in inputs])


@contextmanager
def pinned() -> Iterator[None]:
    """Keeps this thread, and those that it starts, on one CPU."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cpus)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cpus)


def race(seconds: float, field: Mapping[Key, Step], inputs: Array) -> dict[Key, Times]:
    """In each round all get the same inputs, of which the first warm the caches."""
    rows = itertools.cycle(inputs)
    times: dict[Key, list[float]] = {key: [] for key in field}
    end = time.perf_counter() + seconds
    while True:
        warming = list(itertools.islice(rows, _WARMING_STEPS))
        timed = list(itertools.islice(rows, _TIMED_STEPS))
        for key, step in field.items():
            for x in warming:
                step(x)
            start = time.perf_counter()
            for x in timed:
                step(x)
            times[key].append((time.perf_counter() - start) / len(timed) * 1e6)
        if time.perf_counter() >= end:
            return {key: np.array(each) for key, each in times.items()}
