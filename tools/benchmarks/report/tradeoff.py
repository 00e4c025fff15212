"""The section on quality against speed, for every way to make a model faster."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from . import litert, plain, steps, subjects, tasks
from .charts import Chart, scatter
from .figures import number
from .lab import Lab
from .packages import need

_SPARSITIES = (0.75, 0.9)
_MINUTES = 2
_CALIBRATION_STEPS = 8000
_RACE_SECONDS = 10


@dataclass(frozen=True)
class Entry:
    series: str
    label: str
    run: tasks.Run
    step: steps.Step


def _runner(path: Path) -> tasks.Run:
    model = need("sparse_matmul").load(path)
    return lambda inputs: model.stream().run(inputs)


def _ours(series: str, label: str, path: Path) -> Entry:
    return Entry(series, label, _runner(path), steps.ours(path))


def _litert(graph: plain.Plain) -> Entry:
    start = partial(litert.start, graph, litert.convert(graph, int8=True))
    return Entry("LiteRT's int8", "", lambda x: steps.run(start(), x), start())


def _entries(lab: Lab, task: tasks.Task) -> list[Entry]:
    sm = need("sparse_matmul")
    source = min(lab.data(f"models/{task.name}").glob("model.*"))
    flags = subjects.flags_of(task.name)
    options = {"layers": flags[1]} if flags else {}
    random = np.random.default_rng(2)
    clips = [task.make_clip(random)[: _CALIBRATION_STEPS // 16] for _ in range(16)]
    calibrate = "--calibrate", subjects.npy_file(lab, np.concatenate(clips))

    def converted(series: str, label: str, dtype: str, *flags: object) -> Entry:
        return _ours(
            series, label, subjects.trained_model(lab, task.name, dtype, *flags)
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
        entries.append(_ours("Distilled", f"{sparsity:.0%}", path))
    graph = plain.spellings(plain.imported(lab, source, **options))["plain"]
    return [*entries, _litert(graph)]


def tradeoff(lab: Lab) -> str:
    """The page gets the chart, and its figures are printed."""
    for module in "sparse_matmul", "torch", "tensorflow", "ai_edge_litert":
        need(module)
    need("torch").set_num_threads(1)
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
        field = {i: entry.step for i, entry in enumerate(entries)}
        clip = task.make_clip(np.random.default_rng(3))
        races = steps.race(_RACE_SECONDS * lab.effort, field, clip).values()
        for row, entry, times in zip(rows, entries, races, strict=True):
            micros = float(times.min())
            score = task.score(entry.run)
            series.setdefault(entry.series, []).append((entry.label, micros, score))
            row += [number(micros), f"{score:.1f}"]
        panels[title] = task.measure, series
    print(lab.table(header, rows))
    return scatter(lab, Chart("tradeoff", "Quality against speed", "µs a step"), panels)
