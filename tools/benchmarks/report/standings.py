"""Chooses each peer's best way to run a model, and tabulates the race."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from . import steps
from .figures import decibels, fastest, geometric_mean, ratio
from .lab import Times
from .page import UnavailableError
from .subjects import Array

FLOAT_DB = 80  # A peer in float32 that gets less is wrong.

Race = Callable[[Mapping[str, steps.Step]], dict[str, Times]]


@dataclass(frozen=True)
class Entry:
    step: steps.Step
    db: float


@dataclass(frozen=True)
class Result:
    times: Times
    db: float


# By model and then by contestant. One that cannot run a model is absent.
Results = Mapping[str, Mapping[str, Result]]


def enter(
    start: steps.Start, inputs: Array, expected: Array, cuts: Sequence[int] = ()
) -> Entry:
    """The stream that is checked is the one that is then timed.

    `cuts` are where one output ends and the next begins. The worst output counts.
    """
    step = start()
    found, wanted = (np.hsplit(y, cuts) for y in (steps.run(step, inputs), expected))
    return Entry(step, float(np.min([*map(decibels, found, wanted)])))


def choose(
    ways: Mapping[str, Callable[[], Entry]], least_db: float, race: Race
) -> tuple[Entry | None, dict[str, str]]:
    """The fastest way that is right, if any is, and a remark on each."""
    right, remarks = {}, {}
    for name, make in ways.items():
        try:
            entry = make()
        except UnavailableError:
            raise
        except Exception as error:  # Each peer has its own kinds.
            reason = " ".join(str(error).split())
            remarks[name] = f"fails with {type(error).__name__}: {reason[:120]}"
            continue
        if entry.db >= least_db:
            right[name] = entry
        else:
            remarks[name] = f"wrong, at {entry.db:.0f} dB"
    if not right:
        return None, remarks
    times = race({name: entry.step for name, entry in right.items()})
    best = min(right, key=lambda name: times[name].min())
    for name, entry in right.items():
        remarks[name] = f"{fastest(times[name])} µs, {entry.db:.0f} dB"
    remarks[best] += ", chosen"
    return right[best], remarks


def qualify(
    title: str,
    ways: Mapping[str, steps.Start],
    check: Callable[[steps.Start], Entry],
    least_db: float,
    race: Race,
) -> Entry | None:
    """Chooses among one peer's ways, and prints how each did."""
    makers = {way: partial(check, start) for way, start in ways.items()}
    best, remarks = choose(makers, least_db, race)
    for way in ways:
        print(f"{title}, {way}: {remarks[way]}", flush=True)
    return best


def best_of(results: Mapping[str, Result], peers: Sequence[str]) -> str | None:
    able = [peer for peer in peers if peer in results]
    return min(able, key=lambda peer: results[peer].times.min(), default=None)


def time_row(results: Results, who: str, float_peers: Sequence[str]) -> list[str]:
    """A cell for each model, which is bold for the best float peer."""
    cells = []
    for each in results.values():
        if who not in each:
            cells.append("fails")
            continue
        mark = "**" if who == best_of(each, float_peers) else ""
        cells.append(f"{mark}{fastest(each[who].times)}{mark} ({each[who].db:.0f})")
    return cells


def gain_row(results: Results, who: str, float_peers: Sequence[str]) -> list[str]:
    """The best float peer's time over this one's, and then their geometric mean."""
    gains = {
        model: ratio(each[best].times, each[who].times)
        for model, each in results.items()
        if (best := best_of(each, float_peers))
    }
    cells = [f"{gains[m].fastest:.2f}" if m in gains else "" for m in results]
    return [*cells, geometric_mean([*gains.values()]) if gains else ""]
