"""Runs the built programs, and finds the peers and the trained models."""

import json
import os
import subprocess
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .page import ReportError, UnavailableError, table

Key = TypeVar("Key", bound=Hashable)
Contestant = Mapping[str, object]  # The fields in contestant.h.
Times = NDArray[np.float64]  # Microseconds a step, in each round.

_UNAVAILABLE = 3  # An exit status of compare_benchmark.


def run_command(*command: object) -> str:
    words = [str(word) for word in command]
    english = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(
        words, capture_output=True, text=True, check=False, env=english
    )
    if done.returncode == _UNAVAILABLE:
        raise UnavailableError(done.stderr.strip())
    if done.returncode != 0:
        reason = done.stderr.strip() or f"status {done.returncode}"
        raise ReportError(f"{words[0]} failed: {reason}")
    return done.stdout


@dataclass
class Lab:
    programs: Path
    peers: Path | None
    shared: Path
    scratch: Path
    charts: Path
    effort: float  # Scales the length of every race.

    def run(self, program: str, *args: object) -> str:
        path = self.programs / program
        if not path.is_file():
            raise ReportError(f"{path} is not built; tools/test.sh builds it")
        return run_command(path, *args)

    def peer(self, name: str) -> Path:
        if self.peers is None:
            raise UnavailableError(f"it needs {name}.so, and there is no --peers")
        library = self.peers / f"{name}.so"
        if not library.is_file():
            raise UnavailableError(f"there is no {library}")
        return library.resolve()

    def data(self, name: str) -> Path:
        path = self.shared / "data" / name
        if not path.exists():
            raise UnavailableError(f"there is no {path}")
        return path

    def measure(
        self, seconds: float, mode: str, contestants: Sequence[Contestant]
    ) -> Any:
        """All that compare_benchmark prints."""
        words: list[str] = []
        for contestant in contestants:
            words += ["vs", *(f"{key}={value}" for key, value in contestant.items())]
        return json.loads(
            self.run("compare_benchmark", seconds * self.effort, mode, *words[1:])
        )

    def race(
        self, seconds: float, field: Mapping[Key, Contestant], mode: str = "rounds"
    ) -> dict[Key, Times]:
        results = self.measure(seconds, mode, list(field.values()))["microseconds"]
        return dict(zip(field, map(np.array, results), strict=True))

    @cached_property
    def machine(self) -> Any:
        """Has "isa", "usable_isas" and "thread_counts"."""
        return self.measure(0, "steps", [])

    def require_two_cpus(self) -> None:
        if self.machine["thread_counts"] == [1]:
            raise UnavailableError("there is only one CPU")

    @cached_property
    def label(self) -> str:
        """Names the CPU and the ISA. Virtual CPUs' names alone say too little."""
        lines = (line.partition(":") for line in run_command("lscpu").splitlines())
        facts = {key.strip(): value.strip() for key, _, value in lines}
        numbers = ", ".join(
            f"{word} {facts[key]}"
            for word, key in (("family", "CPU family"), ("model", "Model"))
            if key in facts
        )
        name = facts.get("Model name", facts["Architecture"])
        return f"{name} ({numbers}), {self.machine['isa']}"

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return f"{table(header, rows)}\n\n<sub>Measured on {self.label}.</sub>"
