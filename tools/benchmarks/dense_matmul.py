#!/usr/bin/env python3
"""Times sm.matmul beside numpy.matmul at equal thread counts, and prints a table.

    PYTHONPATH=build/release/python tools/benchmarks/dense_matmul.py --threads 2

Use NumPy from PyPI, which brings OpenBLAS. The two take turns in one process,
and each time is the fastest round's. Both allocate their result. NumPy's
transposes are views that are made beforehand, and its `perm` is not timed.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import sparse_matmul as sm

ROUND_SECONDS = 0.002
ROUNDS_IN_A_TURN = 3
# Each library's idle workers spin for a while, on the CPUs that the other needs.
# OpenBLAS's would for 2^28 cycles. This many still spans the gap between calls.
OPENBLAS_SPIN_CYCLES_LOG2 = 22
SECONDS_TO_FALL_ASLEEP = 0.004


class Case(NamedTuple):
    x: list[int]
    y: list[int]
    transpose_x: bool = False
    transpose_y: bool = False
    perm: list[int] | None = None

    def __str__(self) -> str:
        x = f"{self.x}{'ᵀ' * self.transpose_x}"
        y = f"{self.y}{'ᵀ' * self.transpose_y}"
        return f"{x} by {y}" + (f", `perm` {self.perm}" if self.perm else "")


CASES = [
    Case([1024, 1024], [1024, 1024]),
    Case([10, 12, 128, 64], [10, 12, 128, 64], transpose_y=True),
    Case([10, 12, 64, 128], [10, 12, 128, 64], transpose_x=True, transpose_y=True),
    Case([10, 1, 128, 64], [10, 12, 64, 128], perm=[0, 1, 3, 2]),
    Case([128], [10, 12, 128, 64]),
    Case([5, 4, 16], [5, 16, 32]),
    Case([5, 16, 4], [5, 16, 32], transpose_x=True),
    Case([8, 16, 4], [1, 4, 16]),
    Case([8, 4, 16], [4, 16], transpose_x=True),
    Case([32, 64], [64, 128], perm=[1, 0]),
    Case([4, 16], [16, 32]),
    Case([4, 16], [32, 16], transpose_y=True),
    Case([4, 4], [4, 4]),
    Case([4, 16], [16]),
    Case([1024], [1024]),
]


def time_round(call: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def measure(case: Case, args: argparse.Namespace) -> list[float]:
    """Returns the microseconds of NumPy's call, and of ours."""
    random = np.random.default_rng(0)
    x, y = (random.random(shape).astype(args.dtype) for shape in (case.x, case.y))
    left = x.swapaxes(-1, -2) if case.transpose_x else x
    right = y.swapaxes(-1, -2) if case.transpose_y else y
    _, _, transpose_x, transpose_y, perm = case
    threads, exact = args.threads, args.reproducible
    calls: list[Callable[[], object]] = [
        lambda: np.matmul(left, right),
        lambda: sm.matmul(
            x, y, transpose_x, transpose_y, perm, threads=threads, reproducible=exact
        ),
    ]
    repeats = 1 + int(ROUND_SECONDS / min(map(partial(time_round, repeats=2), calls)))
    best = [float("inf")] * len(calls)
    for _ in range(args.turns):
        for i, call in enumerate(calls):
            time.sleep(SECONDS_TO_FALL_ASLEEP)
            for _ in range(ROUNDS_IN_A_TURN):
                best[i] = min(best[i], time_round(call, repeats))
    return [1e6 * seconds for seconds in best]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--turns", type=int, default=15, help="default: %(default)s")
    parser.add_argument(
        "--dtype", choices=["float16", "float32", "float64"], default="float32"
    )
    parser.add_argument("--reproducible", action="store_true")
    parser.add_argument("--only", default="", help="text that a row's name must hold")
    args = parser.parse_args()

    # OpenBLAS read these when NumPy was imported.
    settings = {
        "OPENBLAS_NUM_THREADS": str(args.threads),
        "OPENBLAS_THREAD_TIMEOUT": str(OPENBLAS_SPIN_CYCLES_LOG2),
    }
    if not settings.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | settings)

    print("| Product | NumPy, µs | `sm.matmul`, µs | Ratio |")
    print("|---|--:|--:|--:|")
    for case in CASES:
        if args.only in str(case):
            theirs, ours = measure(case, args)
            print(f"| {case} | {theirs:,.2f} | {ours:,.2f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
