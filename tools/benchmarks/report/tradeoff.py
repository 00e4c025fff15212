"""The section on quality against speed, for every way to make a model faster."""

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import subjects, tasks
from .charts import Chart, scatter
from .figures import number
from .lab import Lab
from .page import UnavailableError
from .recordings import Steps

_SPARSITIES = (0.75, 0.9)
_MINUTES = 2
_CALIBRATION_STEPS = 8000


@dataclass(frozen=True)
class Entry:
    series: str
    label: str
    run: tasks.Run
    step: Callable[[], object]


def _need(module: str) -> Any:
    try:
        return importlib.import_module(module, __package__)
    except ImportError as error:
        raise UnavailableError(f"it needs the package {error.name}") from error


def _runner(path: Path) -> tasks.Run:
    model = _need("sparse_matmul").load(path)
    return lambda steps: model.stream().run(steps)


def _ours(series: str, label: str, path: Path, x: Steps) -> Entry:
    model = _need("sparse_matmul").load(path)
    out = np.empty(model.output_size, np.float32)
    return Entry(series, label, _runner(path), partial(model.stream().step, x, out))


def _entries(lab: Lab, task: tasks.Task) -> list[Entry]:
    sm = _need("sparse_matmul")
    source = min(lab.data(f"models/{task.name}").glob("model.*"))
    flags = subjects.flags_of(task.name)
    options = {"layers": flags[1]} if flags else {}
    random = np.random.default_rng(2)
    clips = [task.make_clip(random)[: _CALIBRATION_STEPS // 16] for _ in range(16)]
    calibrate = "--calibrate", subjects.npy_file(lab, np.concatenate(clips))
    x = clips[0][-1]

    def converted(series: str, label: str, dtype: str, *flags: object) -> Entry:
        return _ours(
            series, label, subjects.trained_model(lab, task.name, dtype, *flags), x
        )

    entries = [
        converted("fixed16", "", "fixed16"),
        converted("Fitted int8x16", "", "int8x16", *calibrate),
        converted("Fitted int8", "", "int8", *calibrate),
    ]
    for sparsity in _SPARSITIES:
        flags = ["--sparsity", str(sparsity), "--block", "8x4"]
        entries.append(
            converted("Pruned", f"{sparsity:.0%}", "fixed16", *flags, *calibrate)
        )
    for sparsity in _SPARSITIES:
        path = subjects.new_file(lab, ".smm")
        minutes = _MINUTES * lab.effort
        sm.distill(
            source,
            path,
            task.make_clip,
            sparsity,
            "8x4",
            minutes,
            dtype="fixed16",
            quiet=True,
            **options,
        )
        entries.append(_ours("Distilled", f"{sparsity:.0%}", path, x))
    described = _need("sparse_matmul._convert").describe_source(source, **options)
    unused = bytes(subjects.new_file(lab, ".smm"))
    graph = _need("sparse_matmul._core").import_graph(described, unused)
    peer = _need(".litert").LiteRtInt8(graph)
    return [*entries, Entry("LiteRT's int8", "", peer.run, peer.step)]


def _race(entries: list[Entry], turns: int) -> list[float]:
    """The µs that each takes for a step, in its fastest turn."""
    calls = 100
    best = [np.inf] * len(entries)
    for _ in range(turns):
        for i, entry in enumerate(entries):
            step = entry.step
            start = time.perf_counter()
            for _ in range(calls):
                step()
            best[i] = min(best[i], (time.perf_counter() - start) / calls * 1e6)
    return best


def tradeoff(lab: Lab) -> str:
    """The page gets the chart, and its figures are printed."""
    for module in "sparse_matmul", "torch", ".litert":
        _need(module)
    _need("torch").set_num_threads(1)
    exact = {
        name: _runner(subjects.trained_model(lab, name, "float32"))
        for name in ("dtln_2", "silero_vad", "effect_lstm")
    }
    chosen = (
        tasks.denoiser(lab, exact["dtln_2"]),
        tasks.detector(lab, exact["silero_vad"]),
        tasks.effect(lab, exact["effect_lstm"]),
    )
    fields = [_entries(lab, task) for task in chosen]
    panels = {}
    header = ["µs a step, and quality"]
    rows = [[f"{entry.series} {entry.label}".strip()] for entry in fields[0]]
    for task, entries in zip(chosen, fields, strict=True):
        title = subjects.MODEL_TITLES[task.name]
        header += [title, task.measure]
        series: dict[str, list[tuple[str, float, float]]] = {}
        times = _race(entries, max(int(1000 * lab.effort), 1))
        for row, entry, micros in zip(rows, entries, times, strict=True):
            score = task.score(entry.run)
            series.setdefault(entry.series, []).append((entry.label, micros, score))
            row += [number(micros), f"{score:.1f}"]
        panels[title] = task.measure, series
    print(lab.table(header, rows))
    return scatter(lab, Chart("tradeoff", "Quality against speed", "µs a step"), panels)
