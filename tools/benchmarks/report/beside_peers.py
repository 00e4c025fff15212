"""Sections that race us against another runtime."""

import re

import numpy as np

from . import subjects
from .charts import Chart, bars
from .figures import Ratio, fastest, geometric_mean, number, ratio
from .lab import Contestant, Lab, Times
from .page import ReportError
from .subjects import LAYERS, MODEL_TITLES, TYPES

_FRAME_MICROSECONDS = 40_000
_SAMPLER_LAYERS = ("ar_to_gates", "gru_layer", "proj", "mix", "means", "scales")
_VOCODER_CASES = [(dtype, threads) for dtype in TYPES for threads in (1, 2)]


def _threads(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def _codec(lab: Lab, peer: str, task: str, dtype: str, threads: int) -> Contestant:
    work = {"task": task, "type": dtype, "threads": threads}
    return {"peer": lab.peer(peer), "path": lab.data("lyra"), **work}


def _real_time_factor(lab: Lab, dtype: str, threads: int) -> float:
    files = lab.data("lyra/vocoder"), lab.data("lyra/speech.wav")
    flags = "--dtype", dtype, "--threads", threads
    output = subjects.new_file(lab, ".wav")
    report = lab.run("sparse-matmul-vocoder", *files, output, *flags)
    found = re.search(r"Real-time factor: ([\d.]+)", report)
    if found is None:
        raise ReportError(f"sparse-matmul-vocoder gave no real-time factor: {report}")
    return float(found[1])


def vocoder(lab: Lab) -> str:
    lab.require_two_cpus()
    prefix = lab.data("lyra/vocoder") / "lyra_16khz_"
    weights = sum(
        subjects.count(subjects.read_layer(f"{prefix}{name}_")[0])
        for name in _SAMPLER_LAYERS
    )
    field = {}
    for dtype, n in _VOCODER_CASES:
        field["lyra", dtype, n] = _codec(lab, "lyra", "sample", dtype, n)
        field["ours", dtype, n] = subjects.sampler_step(lab, dtype, n)
        field["read", dtype, n] = {**subjects.read(weights, dtype), "threads": n}
    times = lab.race(6, field)

    rows = []
    for dtype, n in _VOCODER_CASES:
        ours, lyra = times["ours", dtype, n], times["lyra", dtype, n]
        rows.append(
            [
                f"{dtype}, {_threads(n)}",
                fastest(ours),
                fastest(lyra),
                f"**{ratio(lyra, ours)}**",
                str(ratio(times["ours", dtype, 1], ours)) if n > 1 else "",
                fastest(times["read", dtype, n]),
                number(min(_real_time_factor(lab, dtype, n) for _ in range(2))),
            ]
        )
    header = ["A sampling step", "Ours", "Lyra", "Ratio", "Gain from threads"]
    header += ["Read", "The app's real-time factor"]
    panels = {
        dtype: (
            [_threads(1), _threads(2)],
            {
                label: [times[who, dtype, n].min() for n in (1, 2)]
                for who, label in (("ours", "sparse_matmul"), ("lyra", "Lyra 0.0.2"))
            },
        )
        for dtype in TYPES
    }
    chart = Chart("vocoder", "One step of the WaveGRU vocoder", "µs (less is better)")
    return f"{bars(lab, chart, panels)}\n\n{lab.table(header, rows)}"


def drop_in(lab: Lab) -> str:
    lab.require_two_cpus()
    rows = []
    for dtype, n in _VOCODER_CASES:
        row = [f"{dtype}, {_threads(n)}"]
        for task, unit in (("sample", 1), ("frame", _FRAME_MICROSECONDS)):
            peers = ("lyra_on_ours", "lyra")
            times = lab.race(1, {p: _codec(lab, p, task, dtype, n) for p in peers})
            ours, lyra = (times[peer] / unit for peer in peers)
            row += [fastest(ours), fastest(lyra), f"**{ratio(lyra, ours)}**"]
        rows.append(row)
    sides = ["On its own", "Ratio"]
    header = ["Lyra's decoder", "A step, on ours", *sides]
    return lab.table([*header, "Real-time factor, on ours", *sides], rows)


def _has_8x4_blocks(matrix: subjects.Array) -> bool:
    blocks = abs(matrix).reshape(-1, 2, 4, matrix.shape[1] // 4, 4).sum(axis=(2, 4))
    return np.array_equal(blocks[:, 0] > 0, blocks[:, 1] > 0)


def _race_layer(lab: Lab, matrix: subjects.Array) -> dict[str, dict[str, Times]]:
    """By type and then by contestant."""
    product = subjects.product(lab, matrix)
    times = {}
    for dtype in TYPES:
        ours = {**product, "type": dtype}
        lyra = {**ours, "peer": lab.peer("lyra")}
        read = subjects.read(subjects.count(matrix), dtype)
        field = {"ours": ours, "lyra": lyra, "read": read}
        if dtype == "float32":
            field |= {t: {**ours, "task": t} for t in ("eigen_sparse", "eigen_dense")}
        elif _has_8x4_blocks(matrix):
            field["doubled"] = {**lyra, "block_height": 8}
        times[dtype] = lab.race(0.8, field)
    return times


def _layer_table(
    lab: Lab, title: str, races: dict[str, dict[str, Times]], others: dict[str, str]
) -> str:
    """One type in full. `others` has the headings of more contestants."""
    gains = [ratio(times["lyra"], times["ours"]) for times in races.values()]
    floors = [ratio(times["ours"], times["read"]) for times in races.values()]
    rows = [
        [name, fastest(t["ours"]), fastest(t["lyra"]), str(gain)]
        + [fastest(t["read"]), str(floor)]
        + [fastest(t[who]) if who in t else "" for who in others]
        for (name, t), gain, floor in zip(races.items(), gains, floors, strict=True)
    ]
    means = [geometric_mean(gains), "", geometric_mean(floors)]
    rows.append(["Geometric mean", "", "", *means, *("" for _ in others)])
    header = [title, "Ours", "Lyra", "Ratio", "Read", "Ours over read"]
    return lab.table([*header, *others.values()], rows)


def _layer_summary(lab: Lab, races: dict[str, dict[str, dict[str, Times]]]) -> str:
    rows = [[title] for title in races[TYPES[0]]]
    means = ["Geometric mean"]
    for dtype in TYPES:
        gains = [ratio(t["lyra"], t["ours"]) for t in races[dtype].values()]
        for row, t, gain in zip(rows, races[dtype].values(), gains, strict=True):
            row += [fastest(t["ours"]), fastest(t["lyra"]), str(gain)]
        means += ["", "", geometric_mean(gains)]
    header = [cell for dtype in TYPES for cell in (dtype, "Lyra", "Ratio")]
    return lab.table(["One column", *header], [*rows, means])


def layers(lab: Lab) -> str:
    races: dict[str, dict[str, dict[str, Times]]] = {dtype: {} for dtype in TYPES}
    for name in LAYERS:
        matrix = subjects.trained_matrix(lab, name)
        density = subjects.count(matrix) / matrix.size
        title = f"`{name}`, {len(matrix)}x{matrix.shape[1]}, {density:.0%} dense"
        for dtype, times in _race_layer(lab, matrix).items():
            races[dtype][title] = times
    others = {
        "fixed16": {"doubled": "Lyra, 8x4"},
        "float32": {"eigen_sparse": "Eigen sparse", "eigen_dense": "Eigen dense"},
    }
    for dtype in TYPES:
        print(_layer_table(lab, f"One {dtype} column", races[dtype], others[dtype]))
    panels = {
        dtype: (
            LAYERS,
            {
                label: [ratio(t[who], t["read"]).fastest for t in races[dtype].values()]
                for who, label in (("ours", "Ours"), ("lyra", "Lyra"))
            },
        )
        for dtype in TYPES
    }
    chart = Chart("floor", "Distance from the read floor", "Time over that of reading")
    return f"{_layer_summary(lab, races)}\n\n{bars(lab, chart, panels)}"


def columns(lab: Lab) -> str:
    lyra = lab.peer("lyra")
    rows = [[f"`{name}`"] for name in LAYERS]
    gains: dict[str, list[Ratio]] = {dtype: [] for dtype in TYPES}
    for row, name in zip(rows, LAYERS, strict=True):
        product = subjects.product(lab, subjects.trained_matrix(lab, name))
        for dtype in TYPES:
            ours = {**product, "type": dtype, "count": 10}
            times = lab.race(0.4, {"ours": ours, "lyra": {**ours, "peer": lyra}})
            gains[dtype].append(ratio(times["lyra"], times["ours"]))
            row += [*map(fastest, times.values()), str(gains[dtype][-1])]
    means = [cell for t in TYPES for cell in ("", "", geometric_mean(gains[t]))]
    header = [cell for dtype in TYPES for cell in (dtype, "Lyra", "Ratio")]
    return lab.table(["Ten columns", *header], [*rows, ["Geometric mean", *means]])


def int8(lab: Lab) -> str:
    opus = {"peer": lab.peer("opus"), "type": "int8", "block_height": 8}
    rows = []
    for density in (0.2, 0.3, 0.4, 0.5):
        matrix = subjects.random_matrix(1152, 384, density, (8, 4))
        field = {
            "ours": subjects.matrix_step(lab, matrix, "int8"),
            "opus": {**subjects.product(lab, matrix), **opus},
            "read": subjects.read(subjects.count(matrix), "int8"),
        }
        times = lab.race(0.6, field)
        ours, theirs, read = map(fastest, times.values())
        gain = ratio(times["opus"], times["ours"])
        rows.append([f"{density:.0%} dense", ours, theirs, f"**{gain}**", read])
    return lab.table(["int8, 1152x384 in 8x4", "Ours", "Opus", "Ratio", "Read"], rows)


def _race_model(lab: Lab, name: str, *peers: str) -> dict[str, Times]:
    work = {"task": "step", "path": lab.data(f"models/{name}")}
    field: dict[str, Contestant] = {p: {"peer": lab.peer(p), **work} for p in peers}
    field |= {dtype: subjects.model_step(lab, name, dtype) for dtype in TYPES}
    return lab.race(1, field)


def rtneural(lab: Lab) -> str:
    builds = {"rtneural_xsimd": "xsimd", "rtneural_eigen": "Eigen"}
    times = _race_model(lab, "effect_lstm", *builds)
    rows = []
    for peer, backend in builds.items():
        rows.append([f"With {backend}", fastest(times[peer])])
        for dtype in TYPES:
            rows[-1] += [fastest(times[dtype]), str(ratio(times[peer], times[dtype]))]
    header = [cell for dtype in TYPES for cell in (dtype, "Ratio")]
    return lab.table([MODEL_TITLES["effect_lstm"], "RTNeural", *header], rows)


def barrier(lab: Lab) -> str:
    lab.require_two_cpus()
    counts = lab.machine["thread_counts"][1:]
    cpus = counts[-1]
    rows = []
    for threads in (*counts, 2 * cpus):
        ours = {"task": "barrier", "threads": threads}
        field = {"ours": ours, "lyra": {**ours, "peer": lab.peer("lyra")}}
        medians = [float(np.median(t)) for t in lab.race(0.5, field).values()]
        rows.append([f"{threads} threads on {cpus} CPUs", *map(number, medians)])
    return lab.table(["A barrier, in the median round", "Ours", "Lyra"], rows)
