"""The section on what the default number format keeps and costs."""

import time

import numpy as np

from . import subjects
from .figures import fastest, geometric_mean, number, ratio
from .lab import Lab
from .quality import snr
from .subjects import MODEL_TITLES, ONNX_MODELS

_SIDES = (16, 32, 48, 64, 96)


def default_type(lab: Lab) -> str:
    rows, over_fixed16 = [], []
    for name, title in MODEL_TITLES.items():
        steps = {t: subjects.model_step(lab, name, t) for t in subjects.TYPES}
        start = time.perf_counter()
        model = subjects.trained_model(lab, name, None)
        seconds = time.perf_counter() - start
        times = lab.race(2, {**steps, "auto": {**steps["fixed16"], "path": model}})
        ratios = [ratio(times["auto"], times[dtype]) for dtype in subjects.TYPES]
        if name in ONNX_MODELS:
            over_fixed16.append(ratios[0])

        folder = lab.data(f"models/{name}")
        quiet = subjects.npy_file(lab, np.load(folder / "input.npy") / 100)
        exact = subjects.new_file(lab, ".npy")
        wide = steps["float32"]["path"]
        lab.run("sparse-matmul", "run", wide, "--input", quiet, "--output", exact)
        figures = (
            snr(lab, model, folder / "input.npy", np.load(folder / "expected.npy")),
            snr(lab, model, quiet, np.load(exact)),
        )
        speeds = fastest(times["auto"]), *map(str, ratios), number(seconds)
        rows.append([title, *(f"{min(db, 140):.0f}" for db in figures), *speeds])
    mean = geometric_mean(over_fixed16)
    rows.append(["Geometric mean of the first four", "", "", "", mean, "", ""])
    header = ["SNR, dB", "40 dB quieter", "A step", "Over fixed16", "Over float32"]
    return lab.table(["`auto`", *header, "Seconds to convert"], rows)


def small_matrices(lab: Lab) -> str:
    rows = [["`auto` over float32"], ["fixed16 over float32"]]
    for side in _SIDES:
        matrix = subjects.uniform(side, side)
        types = "auto", *subjects.TYPES
        times = lab.race(0.6, {t: subjects.matrix_step(lab, matrix, t) for t in types})
        for row, dtype in zip(rows, types, strict=False):
            row.append(str(ratio(times[dtype], times["float32"])))
    return lab.table(["One dense matrix", *(f"{n}x{n}" for n in _SIDES)], rows)
