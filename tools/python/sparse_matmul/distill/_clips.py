"""The user's inputs as clips, and as batches with the original model's outputs."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Floats, is_named, to_numpy
from .._errors import NotFiniteError
from .._model import Model
from .._ports import to_rows
from .._text import encode_path

# A clip is run on this many runs, or up to three times as many.
_LEAST_RUNS = 12

# The original model takes about as long as a third of the training on a clip.
_USES = 4
_POOL_BYTES = 1 << 28


class Clips:
    """Consecutive steps as [steps, values], of which there may be no end.

    Attributes:
        held_out: Those that are never trained on.
    """

    def __init__(
        self, data: Any, held_out: Any, graph: _core.Graph, model: Model, seed: int
    ) -> None:
        self._graph, self._model = graph, model
        self._make: Callable[[np.random.Generator], Any] | None = None
        self._fixed: list[Floats] = []
        if callable(data):
            self._make = data
        else:
            self._fixed = self._read(data, "data")
        if held_out is None and callable(data):
            held_out = data
        if callable(held_out):
            random = np.random.default_rng([seed, 1])
            name = "data()" if held_out is data else "held_out()"
            self.held_out = [self._read_one(held_out(random), name) for _ in range(16)]
        elif held_out is not None:
            self.held_out = self._read(held_out, "held_out")
        else:
            self._fixed, self.held_out = _split(self._fixed)
        lengths = np.array([len(clip) for clip in self._fixed or self.held_out])
        self._shares = lengths / lengths.sum()
        self.usual_length = int(np.median(lengths))

    def draw(self, random: np.random.Generator, length: int) -> Floats:
        """Up to `length` steps of some clip. One that is made afresh is not cut."""
        if self._make is not None:
            return self._read_one(self._make(random), "data()")
        clip = self._fixed[random.choice(len(self._fixed), p=self._shares)]
        # The ends of a clip are drawn as often as its middle.
        length = min(length, len(clip))
        start = random.integers(-length // 2, len(clip) - length // 2)
        return clip[np.clip(start, 0, len(clip) - length) :][:length]

    def _read(self, data: Any, argument: str) -> list[Floats]:
        size = self._model.input_size
        if isinstance(data, str | os.PathLike) or is_named(data):
            return [self._read_one(data, argument)]
        if not isinstance(data, Sequence):
            data = to_numpy(data, argument)
            if data.ndim < 2 or np.prod(data.shape[1:]) == size:
                return [self._read_one(data, argument)]
            if data.ndim == 2 and size > 1:
                return [self._read_one(data, argument)]  # Which says what is wrong.
        if len(data) == 0:
            raise ValueError(f"{argument} has no clips")
        return [self._read_one(x, f"{argument}[{i}]") for i, x in enumerate(data)]

    def _read_one(self, clip: Any, argument: str) -> Floats:
        if isinstance(clip, str | os.PathLike):
            data = self._graph.read_inputs(encode_path(clip, argument))
            clip = np.frombuffer(data, np.float32).reshape(-1, self._model.input_size)
        rows = to_rows(clip, self._model.inputs, argument)
        if len(rows) == 0:
            raise ValueError(f"{argument} has no steps")
        if not np.isfinite(rows).all():
            raise ValueError(f"{argument} has a value that is NaN or infinite")
        return rows


def _split(clips: list[Floats]) -> tuple[list[Floats], list[Floats]]:
    """Holds out about an eighth: whole clips if there are enough, or else parts."""
    steps = sum(map(len, clips))
    if steps < 64:
        raise ValueError(
            f"data has {steps} steps. It needs 64, and thousands to do well"
        )
    if len(clips) < 8:
        parts = 16 if steps >= 4096 else 8
        cut = [np.array_split(clip, -(-parts * len(clip) // steps)) for clip in clips]
        clips = [part for clip in cut for part in clip if len(part)]
    return [c for i, c in enumerate(clips) if i % 8 != 7], clips[7::8]


def run_original(model: Model, clip: Floats) -> Floats:
    try:
        return model.stream().run(clip)
    except NotFiniteError:
        raise ValueError("the model itself gives NaN or infinity on the data") from None


@dataclass(frozen=True)
class Batch:
    """Each is [clips, steps, values], but for a flag for each clip that starts."""

    inputs: Floats
    targets: Floats
    starts: list[bool]


class Batches:
    """Plays several clips side by side, a run of `steps` at a time."""

    def __init__(
        self, clips: Clips, original: Model, count: int, steps: int, seed: int
    ) -> None:
        self.count = count
        self._clips, self._steps = clips, steps
        self._original = original
        self._random = np.random.default_rng([seed, 0])
        self._pool: list[tuple[Floats, Floats]] = []
        self._pool_bytes = 0
        self._draws = 0
        empty = np.empty((0, 0), np.float32)
        self._playing = [(empty, empty)] * count

    def __next__(self) -> Batch:
        steps = self._steps
        starts = [len(inputs) < steps for inputs, _ in self._playing]
        playing = [
            self._draw() if start else pair
            for start, pair in zip(starts, self._playing, strict=True)
        ]
        self._playing = [(x[steps:], y[steps:]) for x, y in playing]
        inputs = np.stack([x[:steps] for x, _ in playing])
        return Batch(inputs, np.stack([y[:steps] for _, y in playing]), starts)

    def _draw(self) -> tuple[Floats, Floats]:
        random, pool = self._random, self._pool
        self._draws += 1
        if self._draws > len(self._playing) and self._draws % _USES != 0:
            return pool[random.integers(len(pool))]
        runs = int(random.integers(_LEAST_RUNS, 3 * _LEAST_RUNS))
        inputs = self._clips.draw(random, runs * self._steps)
        if len(inputs) < self._steps:
            inputs = np.resize(inputs, (self._steps, inputs.shape[1]))
        pair = inputs, run_original(self._original, inputs)
        if self._pool_bytes < _POOL_BYTES and len(pool) < 4 * len(self._playing):
            self._pool_bytes += sum(part.nbytes for part in pair)
            pool.append(pair)
        else:
            pool[random.integers(len(pool))] = pair
        return pair
