"""What is printed at the end."""

import math
import os
import time
from collections.abc import Sequence

import numpy as np

from .._arrays import Floats
from .._model import Model
from .._text import StrPath
from ._types import Distilled


def _race(models: Sequence[Model], clip: Floats) -> list[float]:
    """The µs that each takes for a step, in its fastest turn."""
    streams = [model.stream() for model in models]
    out = np.empty(models[0].output_size, np.float32)
    steps = list(clip[:32])
    best = [math.inf] * len(models)
    end = time.perf_counter() + 0.1
    while math.inf in best or time.perf_counter() < end:
        for i, stream in enumerate(streams):
            stream.reset()
            start = time.perf_counter()
            for x in steps:
                stream.step(x, out)
            best[i] = min(best[i], (time.perf_counter() - start) / len(steps) * 1e6)
    return best


def report(
    result: Distilled,
    path: StrPath,
    held_out: Sequence[Floats],
    written: Model,
    dense: Model,
) -> None:
    if result.interrupted:
        print("Interrupted, so this is the best model so far.")
    print(
        f"Against the original, on {sum(map(len, held_out))} held-out steps: "
        f"SNR {result.snr:.1f} dB, loss {result.loss:.4g}."
    )
    if result.metric is not None:
        print(f"Metric: {result.metric:.4g}, from {result.original_metric:.4g}.")
    if math.isfinite(result.loss):
        before, after = _race([dense, written], held_out[0])
        print(
            f"Speed-up: {before / after:.2f}x, from {before:.2f} us a step dense to "
            f"{after:.2f} us, as called from Python."
        )
    print(f"Wrote {os.fspath(path)}, {result.sparsity:.1%} sparse.")
