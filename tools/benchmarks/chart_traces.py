#!/usr/bin/python3
"""Traces a loop of two layers with barriers and sliced, and draws one above the other.

It shows a few steps of each, from the stretch that took the median time.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from report.charts import Chart, Stretches, timelines
from report.figures import number
from report.lab import Lab
from report.page import ReportError

ROOT = Path(__file__).resolve().parents[2]
TITLES = {"barrier": "A barrier after each", "sliced": "Sliced"}
ROUNDS = 5
STEPS_SHOWN = 3
CALLS_SHOWN = 2 * STEPS_SHOWN


@dataclass
class Window:
    """Some steps of a trace, in microseconds."""

    spans: list[dict[str, Any]]
    start: float
    length: float

    def stretches(self, length: float) -> Stretches:
        return {
            kind: [
                (span["tid"] - 1, span["ts"] - self.start, span["dur"])
                for span in self.spans
                if span["cat"] == kind
                and -span["dur"] < span["ts"] - self.start < length
            ]
            for kind in ("compute", "wait")
        }


def windows(trace: str) -> list[Window]:
    spans = [event for event in json.loads(trace)["traceEvents"] if event["ph"] == "X"]
    calls = [s["ts"] for s in spans if (s["tid"], s["cat"]) == (1, "compute")]
    # The last is left out, since a slower panel may need more of this one.
    starts = calls[:-CALLS_SHOWN:CALLS_SHOWN]
    return [Window(spans, start, end - start) for start, end in pairwise(starts)]


def draw(lab: Lab) -> None:
    found: dict[str, list[Window]] = {how: [] for how in TITLES}
    for _ in range(ROUNDS):
        for how, all_windows in found.items():
            all_windows.extend(windows(lab.run("layer_trace", how)))
    medians = {
        how: sorted(some, key=lambda window: window.length)[len(some) // 2]
        for how, some in found.items()
    }
    length = max(window.length for window in medians.values())
    panels = {
        f"{TITLES[how]}: {number(window.length / STEPS_SHOWN)} µs a step": (
            window.stretches(length)
        )
        for how, window in medians.items()
    }
    chart = Chart("slicing", "Two workers, and two layers in a step", "Microseconds")
    timelines(lab, chart, ["One worker", "The other"], length, panels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default, meaning in (
        ("--programs", ROOT / "build/release/bin", "the folder of built programs"),
        ("--charts", ROOT / "docs/charts", "where slicing.svg goes"),
    ):
        parser.add_argument(
            flag, type=Path, default=default, help=f"{meaning} (default: %(default)s)"
        )
    args = parser.parse_args()
    unused = Path()
    try:
        draw(Lab(args.programs, None, unused, unused, args.charts, effort=1))
    except (OSError, ReportError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
