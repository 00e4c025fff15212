"""Sections that vary one thing, and race us against ourselves."""

from typing import Any

import numpy as np

from . import subjects
from .charts import Chart, bars, lines
from .figures import fastest, number, ratio
from .lab import Contestant, Lab, Times
from .subjects import MODEL_TITLES, TYPES

_ALL_TYPES = ("int8", *TYPES)
_NEAR_MICROSECONDS = 0.1  # Cores that share a cache pass a barrier sooner.


def sparsity(lab: Lab) -> str:
    percents = (10, 25, 50, 75, 90, 95)
    blocks = ((4, 4), (8, 4), (16, 1), (1, 4), (1, 1))

    def step(dtype: str, percent: int, block: tuple[int, int]) -> Contestant:
        matrix = subjects.random_matrix(128, 784, 1 - percent / 100, block)
        return subjects.matrix_step(lab, matrix, dtype)

    rows = []
    panels: dict[str, dict[str, list[float]]] = {dtype: {} for dtype in _ALL_TYPES}
    for dtype in _ALL_TYPES:
        for block in blocks:
            times = lab.race(0.5, {p: step(dtype, p, block) for p in (0, *percents)})
            gains = [ratio(times[0], times[p]).fastest for p in percents]
            shape = f"{block[0]}x{block[1]}"
            panels[dtype][shape] = gains
            cells = [f"{gain:.2f}" for gain in gains]
            rows.append([f"{dtype}, {shape}", fastest(times[0]), *cells])
    header = ["128x784", "Dense", *(f"Gain at {percent}%" for percent in percents)]
    chart = Chart("sparsity", "Speed against sparsity", "Speed-up over dense")
    picture = lines(lab, chart, "% of blocks pruned", [*map(str, percents)], panels)
    print(lab.table(header, rows))
    return picture


def scattered(lab: Lab) -> str:
    rows = []
    for shape in ((128, 784), (1024, 1024)):
        rows.append(["{}x{}".format(*shape)])
        matrices = {d: subjects.random_matrix(*shape, d, (1, 1)) for d in (1, 0.1)}
        for dtype in _ALL_TYPES:
            field = {
                d: subjects.matrix_step(lab, m, dtype) for d, m in matrices.items()
            }
            times = lab.race(1, field)
            rows[-1] += [fastest(times[0.1]), str(ratio(times[1], times[0.1]))]
    header = [cell for dtype in _ALL_TYPES for cell in (dtype, "Gain on dense")]
    return lab.table(["90% zeros in no pattern", *header], rows)


def pruned(lab: Lab) -> str:
    percents = (50, 75, 90)
    rows = [[f"NSNet2, {percent}% of 4x4 blocks pruned"] for percent in percents]
    rows.append([MODEL_TITLES["pruned_mlp"]])

    # The same MLP, with no zeros.
    sparse = np.load(lab.data("models/pruned_mlp/model.npz"))
    filled = subjects.new_file(lab, ".npz")
    arrays: dict[str, Any] = {k: np.where(v == 0, 0.01, v) for k, v in sparse.items()}
    np.savez(filled, **arrays)

    for dtype in TYPES:
        field = {0: subjects.model_step(lab, "nsnet2", dtype)}
        for percent in percents:
            flags = "--sparsity", percent / 100, "--block", "4x4"
            field[percent] = subjects.model_step(lab, "nsnet2", dtype, *flags)
        times = lab.race(1.2, field)
        pairs = [(times[0], times[percent]) for percent in percents]

        mlp = subjects.model_step(lab, "pruned_mlp", dtype)
        dense = subjects.convert(lab, filled, dtype, *subjects.flags_of("pruned_mlp"))
        times = lab.race(0.3, {0: {**mlp, "path": dense}, 95: mlp})
        pairs.append((times[0], times[95]))
        for row, (whole, part) in zip(rows, pairs, strict=True):
            row += [fastest(part), str(ratio(whole, part))]
    header = [cell for dtype in TYPES for cell in (dtype, "Gain on dense")]
    return lab.table(["One thread", *header], rows)


def size(lab: Lab) -> str:
    sizes = (128, 256, 512, 1024, 2048, 4096)
    rows = []
    for side in sizes:
        matrix = subjects.random_matrix(side, side, 0.1)
        product, weights = subjects.product(lab, matrix), subjects.count(matrix)
        rows.append([f"{side}x{side}"])
        for dtype in TYPES:
            ours = {**product, "type": dtype}
            times = lab.race(0.3, {"Ours": ours, "Read": subjects.read(weights, dtype)})
            rows[-1] += [*map(fastest, times.values()), str(ratio(*times.values()))]
    header = [cell for t in TYPES for cell in (t, "Read", "Ours over read")]
    return lab.table(["10% dense, in 4x4", *header], rows)


def threads(lab: Lab) -> str:
    lab.require_two_cpus()
    counts = lab.machine["thread_counts"]
    works: dict[str, Contestant] = {}
    for name in ("wavernn_gru", "gru_layer", "conv_to_gates"):
        product = subjects.product(lab, subjects.trained_matrix(lab, name))
        works[f"`{name}`, fixed16"] = {**product, "type": "fixed16"}
    chain = subjects.product(lab, subjects.trained_matrix(lab, "proj"))
    for task, how in (("chain_barrier", "barriers"), ("chain_sliced", "sliced")):
        title = f"`proj` and its transpose, fixed16, {how}"
        works[title] = {**chain, "task": task, "type": "fixed16"}
    for dtype in TYPES:
        works[f"NSNet2, {dtype}"] = subjects.model_step(lab, "nsnet2", dtype)

    works["Only reading 5 MiB"] = {"task": "read", "count": 5 * 2**20}

    # A race for each, so that none runs on caches that the others have emptied.
    times: dict[tuple[str, int], Times] = {}
    for title, work in works.items():
        times |= lab.race(1, {(title, n): {**work, "threads": n} for n in counts})
    gains = {n: [ratio(times[t, 1], times[t, n]) for t in works] for n in counts[1:]}
    rows = [
        [title, fastest(times[title, 1]), *(str(gains[n][i]) for n in gains)]
        for i, title in enumerate(works)
    ]
    header = ["Pinned threads", "One", *(f"Gain on {n}" for n in gains)]
    series = {f"{n} threads": [gain.fastest for gain in gains[n]] for n in gains}
    groups = [title.replace("`", "") for title in works]
    chart = Chart("threads", "Speed against threads", "Speed-up over one thread")
    print(lab.table(header, rows))
    return bars(lab, chart, {"": (groups, series)})


def slicing(lab: Lab) -> str:
    """A host may move virtual CPUs apart, so rounds go by how long a barrier took."""
    lab.require_two_cpus()
    chain = subjects.product(lab, subjects.trained_matrix(lab, "proj"))
    barriers = {**chain, "task": "chain_barrier", "type": "fixed16"}
    field: dict[str, Contestant] = {
        "one": barriers,
        "barriers": {**barriers, "threads": 2},
        "sliced": {**barriers, "threads": 2, "task": "chain_sliced"},
        "meeting": {"task": "barrier", "threads": 2},
    }
    times = lab.race(10, field)
    # A move in mid-round would credit one placement with the other's time.
    near = times["meeting"] < _NEAR_MICROSECONDS
    steady = near == np.roll(near, 1)
    rows = []
    for title, rounds in (("Near", near & steady), ("Far", ~near & steady)):
        if not rounds.any():
            continue
        t = {who: each[rounds] for who, each in times.items()}
        gains = (str(ratio(t[who], t["sliced"])) for who in ("one", "barriers"))
        rows.append([title, *map(fastest, t.values()), *gains])
    header = ["Cores", "One thread", "Barriers", "Sliced", "A barrier alone"]
    return lab.table([*header, "Gain on one", "Gain on barriers"], rows)


def batches(lab: Lab) -> str:
    streams, frames = 8, 32
    rows = []
    for dtype in _ALL_TYPES:
        step = subjects.model_step(lab, "nsnet2", dtype)
        field = {
            "apart": {**step, "count": streams},
            "batch": {**step, "count": streams, "task": "batch"},
            "step": step,
            "run": {**step, "count": frames, "task": "run"},
        }
        times = lab.race(2, field)
        pairs: list[tuple[Times, Times]] = [
            (times["apart"], times["batch"]),
            (times["step"], times["run"] / frames),
        ]
        rows.append([dtype])
        for slow, fast in pairs:
            rows[-1] += [fastest(slow), fastest(fast), f"**{ratio(slow, fast)}**"]
    header = ["NSNet2", f"{streams} streams in turn", "In one call", "Ratio"]
    return lab.table(
        [*header, "`Step`", f"A frame of {frames} in `Run`", "Ratio"], rows
    )


def isas(lab: Lab) -> str:
    names = lab.machine["usable_isas"]
    works = {f"The vocoder, {t}": subjects.sampler_step(lab, t) for t in TYPES}
    for name in ("silero_vad", "dtln_2"):
        for dtype in _ALL_TYPES:
            title = f"{MODEL_TITLES[name]}, {dtype}"
            works[title] = subjects.model_step(lab, name, dtype)
    product = subjects.product(lab, subjects.trained_matrix(lab, "conv_to_gates"))
    for dtype in TYPES:
        works[f"`conv_to_gates`, {dtype}"] = {**product, "type": dtype}
    scattered = subjects.random_matrix(1024, 1024, 0.1, (1, 1))
    for dtype in (*TYPES, "float16"):
        step = subjects.model_step(lab, "nsnet2", dtype)
        works[f"Eight NSNet2 streams, {dtype}"] = {**step, "task": "batch", "count": 8}
        works[f"90% scattered, {dtype}"] = subjects.matrix_step(lab, scattered, dtype)
    rows = []
    for title, work in works.items():
        times = lab.race(0.5, {isa: {**work, "isa": isa} for isa in names})
        gains = [str(ratio(times[isa], times[names[0]])) for isa in names[1:]]
        rows.append([title, *map(fastest, times.values()), *gains])
    over = [f"{isa} over {names[0]}" for isa in names[1:]]
    return lab.table(["One thread", *names, *over], rows)


def loading(lab: Lab) -> str:
    def memory(step: Contestant) -> Times:
        """What a stream and its model hold, and the peak while they load."""
        held = lab.measure(0, "steps", [step])
        return np.array([held["heap_bytes"] / 2**20, held["peak_bytes"] / 2**20])

    def model(side: int, density: float) -> tuple[str, int, Contestant]:
        matrix = subjects.random_matrix(side, side, density)
        step = subjects.matrix_step(lab, matrix, "fixed16")
        return f"{side}x{side}, {density:.0%} dense", subjects.count(matrix), step

    idle = memory(model(4, 1)[2])
    rows = []
    for pair in (((2048, 0.05), (2048, 0.5)), ((1296, 0.1), (4096, 0.1))):
        models = [model(*shape) for shape in pair]
        field = {title: {**step, "task": "load"} for title, _, step in models}
        times = lab.race(1, field, "steps")
        costs = []
        for title, weights, step in models:
            costs.append([weights, times[title].min() / 1000, *(memory(step) - idle)])
            rows.append([title, *map(number, costs[-1])])
        growth = np.divide(costs[1], costs[0])
        rows.append(["Ratio", *(f"**{factor:.1f}**" for factor in growth)])
    header = ["fixed16, in 4x4", "Non-zero weights", "Load, ms"]
    return lab.table([*header, "Heap held, MiB", "Peak resident, MiB"], rows)
