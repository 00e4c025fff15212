#!/usr/bin/python3
"""Times Stream.step from Python beside Stream::Step from C++, and prints a table.

    PYTHONPATH=build/release/python tools/benchmarks/python_step.py

The two take turns on one CPU, and each time is the fastest round's. The models
are small, since the noise in a long step would hide the difference.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

import sparse_matmul as sm

ROOT = Path(__file__).resolve().parents[2]
# The kind of cell, its gates, its inputs and its units.
CELLS = [("gru", 3, 1, 8), ("lstm", 4, 1, 84), ("lstm", 4, 257, 128)]
ROUNDS_IN_A_TURN = 10
ROUND_SECONDS = 0.001
INPUTS = 16  # They take turns, as in model_benchmark.


def write_cell(path: Path, kind: str, gates: int, inputs: int, units: int) -> None:
    random = np.random.default_rng(0)
    tensors = {
        "weight_ih": random.normal(0, inputs**-0.5, (gates * units, inputs)),
        "weight_hh": random.normal(0, units**-0.5, (gates * units, units)),
    }
    sm.convert(tensors, path, layers=kind, dtype="fixed16", quiet=True)


def time_cpp(program: Path, model: Path) -> float:
    """Returns microseconds a step, in the best round of one turn."""
    flags = [
        "--benchmark_filter=threads:1/",
        "--benchmark_format=json",
        f"--benchmark_min_time={ROUND_SECONDS}",
        f"--benchmark_repetitions={ROUNDS_IN_A_TURN}",
    ]
    runs = json.loads(subprocess.check_output([program, *flags, model]))["benchmarks"]
    return float(min(r["real_time"] for r in runs if r["run_type"] == "iteration"))


def time_python(
    stream: sm.Stream, inputs: Sequence[ArrayLike], out: NDArray[np.float32] | None
) -> float:
    """The same for a round of these inputs, with the cost of the loop."""
    times = []
    for _ in range(ROUNDS_IN_A_TURN):
        start = time.perf_counter()
        for x in inputs:
            stream.step(x, out)
        times.append(time.perf_counter() - start)
    return 1e6 * min(times) / len(inputs)


def measure(program: Path, path: Path, turns: int) -> list[float]:
    """Returns the time from C++, and then what each form of call adds to it."""
    model = sm.load(path)
    # Where the weights land in memory decides how well they fit the cache. Each
    # turn of C++ is a new process, so each of Python's gets a new copy too.
    streams = [sm.load(path).stream() for _ in range(turns)]
    doubles = np.random.default_rng(0).random((INPUTS, model.input_size))
    floats = doubles.astype(np.float32)
    out = np.empty(model.output_size, np.float32)
    repeats = 1 + int(1e6 * ROUND_SECONDS / time_cpp(program, path) / INPUTS)
    calls: list[tuple[Sequence[ArrayLike], NDArray[np.float32] | None]] = [
        (list(floats) * repeats, None),
        (list(floats) * repeats, out),
        (list(doubles) * repeats, None),
    ]
    times = [
        [
            time_cpp(program, path),
            *(time_python(stream, x, y) for x, y in calls),
        ]
        for stream in streams
    ]
    cpp, *python = map(min, zip(*times, strict=True))
    return [cpp, *(each - cpp for each in python)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--programs",
        type=Path,
        default=ROOT / "build/release/bin",
        help="the folder of model_benchmark (default: build/release/bin)",
    )
    parser.add_argument("--turns", type=int, default=20, help="default: %(default)s")
    args = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print("| Model, in fixed16 | C++ | `step(x)` | With `out` | `x` in float64 |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cell.smm")
        for kind, gates, inputs, units in CELLS:
            write_cell(path, kind, gates, inputs, units)
            cpp, *added = measure(args.programs / "model_benchmark", path, args.turns)
            cells = [f"{kind.upper()}, {inputs} to {units}", f"{cpp:.2f}"]
            print("|", " | ".join([*cells, *(f"{each:+.2f}" for each in added)]), "|")


if __name__ == "__main__":
    main()
