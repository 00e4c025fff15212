"""Spends the time: gradual pruning, and then recovery at a falling rate."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from .. import _core
from .._model import load
from ._judge import Judge, Score
from ._student import Student

# The share of the time in which blocks go, in at most so many stages.
_PRUNING = 0.6
_MOST_STAGES = 40
_LEAST_STAGES = 4
# The most of their time that stages and checks may take from learning.
_STAGE_SHARE = 0.2
_CHECK_SHARE = 0.05
_MOST_CHECKS = 20

_OBSERVED_BATCHES = 4
_WARM_UP = 20
_MOST_FAILURES = 8


@dataclass(frozen=True)
class Checkpoint:
    graph: _core.Graph
    sparsity: float
    score: Score


class Course:
    """Attributes:
    best: The best of the sparsest models that have been checked.
    """

    def __init__(
        self,
        student: Student,
        judge: Judge,
        sparsity: float,
        rate: float,
        show: Callable[[str], None],
    ) -> None:
        self._student, self._judge, self._show = student, judge, show
        self._density, self._rate = 1 - sparsity, rate
        self._start = self._seconds = self._check_seconds = self._next_check = 0.0
        self._saved = self._copy_weights()
        self.best: Checkpoint | None = None

    def run(self, deadline: float, interrupt: threading.Event) -> Checkpoint:
        """`deadline` is by time.monotonic. Pruning is finished even after it."""
        self._start = time.monotonic()
        self._seconds = max(deadline - self._start, 1e-9)
        first = self._student.density()
        reached = 0.0  # The share of the pruning that is done.
        self._observe(3 * _OBSERVED_BATCHES)
        while reached < 1 and not interrupt.is_set():
            began = self._progress()
            self._observe(_OBSERVED_BATCHES)
            reached = _next_stage(reached, self._progress())
            # Late blocks are the dearest, so the density falls ever more slowly.
            share = 1 - (1 - reached) ** 1.5
            self._student.prune(
                first * (self._density / first) ** share if first > 0 else 0
            )
            self._saved = self._copy_weights()
            # Stages are as many as their cost leaves time for.
            affordable = began + (self._progress() - began) / _STAGE_SHARE
            until = _next_stage(reached, affordable) * _PRUNING
            self._learn(until if reached < 1 else 1, interrupt)
        return self._check()

    def _progress(self) -> float:
        return (time.monotonic() - self._start) / self._seconds

    def _observe(self, batches: int) -> None:
        """Takes fewer batches if they are slow."""
        enough = self._progress() + _STAGE_SHARE * _PRUNING / _MOST_STAGES * batches
        for _ in range(batches):
            self._student.observe()
            if self._progress() > enough:
                break

    def _learn(self, until: float, interrupt: threading.Event) -> None:
        while not interrupt.is_set():
            progress = self._progress()
            if progress >= min(until, 1 - self._check_seconds / self._seconds):
                return
            if progress >= self._next_check:
                self._check()
            else:
                self._update()

    def _update(self) -> None:
        falling = max(min((1 - self._progress()) / (1 - _PRUNING), 1), 0)
        rising = min((self._student.updates + 1) / _WARM_UP, 1)
        self._student.update(self._rate * falling * rising, guidance=falling**2)
        if self._student.failures >= _MOST_FAILURES:
            self._student.network.load_state_dict(self._saved)
            self._student.failures = 0
            self._rate /= 2
            self._show("The gradients are not finite. Going back, at half the rate.")

    def _copy_weights(self) -> dict[str, object]:
        return {k: v.clone() for k, v in self._student.network.state_dict().items()}

    def _check(self) -> Checkpoint:
        began = time.monotonic()
        graph = self._student.network.to_graph()
        score = self._judge.score(load(graph.serialize()))
        now = Checkpoint(graph, 1 - self._student.density(), score)
        if self.best is None or _rank(now) >= _rank(self.best):
            self.best = now
        self._check_seconds = time.monotonic() - began
        pause = max(
            1 / _MOST_CHECKS, self._check_seconds / self._seconds / _CHECK_SHARE
        )
        self._next_check = self._progress() + pause
        self._show(
            f"{min(self._progress(), 1):4.0%} of the time, {now.sparsity:.0%} sparse, "
            f"{self._student.updates} updates: {score}"
        )
        return self.best


def _next_stage(reached: float, progress: float) -> float:
    """The share of the pruning that is due at that share of the time."""
    due = max(progress / _PRUNING, reached + 1 / _MOST_STAGES)
    return min(due, reached + 1 / _LEAST_STAGES, 1)


def _rank(checkpoint: Checkpoint) -> tuple[bool, float, float]:
    merit = checkpoint.score.merit
    return merit > -float("inf"), checkpoint.sparsity, merit
