"""Sections on what calibration keeps and gains.

Each calibrates on the first half of a model's inputs, and measures on the second.
"""

import time
from pathlib import Path

import numpy as np

from . import subjects
from .figures import fastest, number, ratio
from .lab import Lab
from .quality import snr
from .subjects import MODEL_TITLES

_RECURRENT = [name for name in MODEL_TITLES if name != "pruned_mlp"]


def _convert(lab: Lab, name: str, *flags: object) -> tuple[Path, float]:
    """Also returns the seconds that it took."""
    inputs = np.load(lab.data(f"models/{name}/input.npy"))
    first_half = subjects.npy_file(lab, inputs[: len(inputs) // 2])
    start = time.perf_counter()
    model = subjects.trained_model(lab, name, None, "--calibrate", first_half, *flags)
    return model, time.perf_counter() - start


def _second_half(lab: Lab, name: str, model: Path) -> str:
    folder = lab.data(f"models/{name}")
    expected = np.load(folder / "expected.npy")
    return (
        f"{snr(lab, model, folder / 'input.npy', expected[len(expected) // 2 :]):.1f}"
    )


def calibrated(lab: Lab) -> str:
    rows = [[MODEL_TITLES[name]] for name in _RECURRENT]
    header = ["Half the weights removed"]
    for block in ("4x4", "2:4"):
        header += [f"{block} by magnitude, dB", "Calibrated, dB", "Seconds to convert"]
        flags = "--sparsity", 0.5, "--block", block
        for row, name in zip(rows, _RECURRENT, strict=True):
            plain = subjects.trained_model(lab, name, "fixed16", *flags)
            model, seconds = _convert(lab, name, *flags)
            row += [_second_half(lab, name, m) for m in (plain, model)]
            row.append(number(seconds))
    return lab.table(header, rows)


def min_snr(lab: Lab) -> str:
    rows = []
    for name in _RECURRENT:
        model, seconds = _convert(lab, name, "--min-snr", 30)
        plain = subjects.model_step(lab, name, "fixed16")
        times = lab.race(0.6, {"plain": plain, "ours": {**plain, "path": model}})
        rows.append(
            [
                MODEL_TITLES[name],
                _second_half(lab, name, model),
                fastest(times["ours"]),
                str(ratio(times["plain"], times["ours"])),
                number(seconds),
            ]
        )
    header = ["SNR, dB", "A step", "Gain on fixed16", "Seconds to convert"]
    return lab.table(["`--min-snr 30`", *header], rows)
