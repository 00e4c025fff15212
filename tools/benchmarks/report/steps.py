"""Runs and times contestants that are called from Python."""

import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from .lab import Key, Times
from .packages import need
from .subjects import Array

# Takes a flat input and carries the state. The next call may overwrite its result.
Step = Callable[[Array], Array]
Start = Callable[[], Step]  # Makes a stream in its initial state.
Shapes = Sequence[Sequence[int]]  # Of a model's input or output, and then its states.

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


def bound(
    inputs: Shapes,
    outputs: Shapes,
    bind: Callable[[list[Array], list[Array]], Callable[[], object]],
) -> Step:
    """Two sets of states take turns as input and output, so that none is copied.

    `bind` returns a call that reads its first arrays and writes its second.
    """
    x, *even = map(_aligned_zeros, inputs)
    y, *odd = map(_aligned_zeros, outputs)
    calls = itertools.cycle([bind([x, *even], [y, *odd]), bind([x, *odd], [y, *even])])
    flat = x.reshape(-1)

    def step(values: Array) -> Array:
        flat[...] = values
        next(calls)()
        return y

    return step


def copied(
    inputs: Sequence[Array], outputs: Sequence[Array], call: Callable[[], object]
) -> Step:
    """For a runtime that only gives views of its own memory, which `call` uses."""
    x, *previous = (view.reshape(-1).data for view in inputs)
    following = [view.reshape(-1).data for view in outputs[1:]]
    states, y = list(zip(previous, following, strict=True)), outputs[0]
    for view in outputs:
        view[...] = 0

    def step(values: Array) -> Array:
        for old, new in states:
            old[:] = new
        x[:] = values.data
        call()
        return y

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
