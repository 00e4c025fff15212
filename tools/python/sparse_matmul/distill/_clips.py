"""The user's inputs as clips, and as batches of runs."""

import os
from collections.abc import Callable, Sequence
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

# Making a clip can take as long as training on it.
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
        if isinstance(data, str | os.PathLike):
            values, starts = self._graph.read_inputs(encode_path(data, argument))
            steps = np.frombuffer(values, np.float32).reshape(-1, size)
            return [
                self._read_one(x, os.fspath(data)) for x in np.split(steps, starts[1:])
            ]
        if is_named(data):
            return [self._read_one(data, argument)]
        if not isinstance(data, Sequence):
            data = to_numpy(data, argument)
            if data.ndim < 2 or np.prod(data.shape[1:]) == size:
                return [self._read_one(data, argument)]
            if data.ndim == 2 and size > 1:
                return [self._read_one(data, argument)]  # Which says what is wrong.
        if len(data) == 0:
            raise ValueError(f"{argument} has no clips")
        clips = []
        for i, x in enumerate(data):
            name, is_file = f"{argument}[{i}]", isinstance(x, str | os.PathLike)
            clips += self._read(x, name) if is_file else [self._read_one(x, name)]
        return clips

    def _read_one(self, clip: Any, argument: str) -> Floats:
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


class Batches:
    """Plays several clips side by side, a run of `steps` at a time."""

    def __init__(self, clips: Clips, count: int, steps: int, seed: int) -> None:
        self._clips, self._steps = clips, steps
        self._random = np.random.default_rng([seed, 0])
        self._pool: list[Floats] = []
        self._pool_bytes = 0
        self._draws = 0
        self._playing = [np.empty((0, 0), np.float32)] * count

    def __next__(self) -> tuple[Floats, list[bool]]:
        """Returns [clips, steps, values], and for each clip whether it starts."""
        steps = self._steps
        starts = [len(clip) < steps for clip in self._playing]
        playing = [
            self._draw() if start else clip
            for start, clip in zip(starts, self._playing, strict=True)
        ]
        self._playing = [clip[steps:] for clip in playing]
        return np.stack([clip[:steps] for clip in playing]), starts

    def _draw(self) -> Floats:
        random, pool = self._random, self._pool
        self._draws += 1
        if self._draws > len(self._playing) and self._draws % _USES != 0:
            return pool[random.integers(len(pool))]
        runs = int(random.integers(_LEAST_RUNS, 3 * _LEAST_RUNS))
        clip = self._clips.draw(random, runs * self._steps)
        if len(clip) < self._steps:
            clip = np.resize(clip, (self._steps, clip.shape[1]))
        if self._pool_bytes < _POOL_BYTES and len(pool) < 4 * len(self._playing):
            self._pool_bytes += clip.nbytes
            pool.append(clip)
        else:
            pool[random.integers(len(pool))] = clip
        return clip
