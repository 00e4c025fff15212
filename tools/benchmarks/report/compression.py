"""Sections on what calibration keeps and gains.

A model is calibrated on the first half of its inputs and measured on the second, except
that `fitted` and `min_snr` calibrate an audio model on another recording, and measure
on all its inputs.
"""

import time
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import recordings, subjects
from .figures import fastest, number, ratio
from .lab import Lab
from .quality import snr
from .subjects import MODEL_TITLES, Array

_RECURRENT = [name for name in MODEL_TITLES if name != "pruned_mlp"]
_AUDIO = (*subjects.ONNX_MODELS, "effect_lstm")


def _first_half(lab: Lab, name: str) -> Array:
    inputs: Array = np.load(lab.data(f"models/{name}/input.npy"))
    return inputs[: len(inputs) // 2]


def _mask(lab: Lab, magnitudes: Array) -> Array:
    """What DTLN's first stage makes of them."""
    model = subjects.trained_model(lab, "dtln_1", "float32")
    inputs, output = subjects.npy_file(lab, magnitudes), subjects.new_file(lab, ".npy")
    lab.run("sparse-matmul", "run", model, "--input", inputs, "--output", output)
    mask: Array = np.load(output)
    return mask


def speech(lab: Lab, name: str) -> Array:
    """A minute of speech, in the form that an audio model takes."""
    samples = recordings.read(lab.data("audio/speech_16k.wav"))
    if name == "effect_lstm":
        # A step is one sample, so a tenth of a second in every three is plenty.
        samples = sliding_window_view(samples, 1600)[::48000].ravel()
    if name != "dtln_2":
        return recordings.to_steps(name, samples)
    mask = _mask(lab, recordings.to_steps("dtln_1", samples))
    return np.fft.irfft(recordings.dtln_spectra(samples) * mask).astype(np.float32)


def _convert(
    lab: Lab, name: str, dtype: str | None, inputs: Array, *flags: object
) -> tuple[Path, float]:
    """Calibrates on `inputs`. Also returns the seconds that it took."""
    data = subjects.npy_file(lab, inputs)
    start = time.perf_counter()
    model = subjects.trained_model(lab, name, dtype, "--calibrate", data, *flags)
    return model, time.perf_counter() - start


def _snr(lab: Lab, name: str, model: Path, *, whole: bool = False) -> str:
    """On the second half of the model's own inputs, or on the whole."""
    folder = lab.data(f"models/{name}")
    expected = np.load(folder / "expected.npy")
    first = 0 if whole else len(expected) // 2
    return f"{snr(lab, model, folder / 'input.npy', expected[first:]):.1f}"


def calibrated(lab: Lab) -> str:
    rows = [[MODEL_TITLES[name]] for name in _RECURRENT]
    header = ["Half the weights removed"]
    for block in ("4x4", "2:4"):
        header += [f"{block} by magnitude, dB", "Calibrated, dB", "Seconds to convert"]
        flags = "--sparsity", 0.5, "--block", block
        for row, name in zip(rows, _RECURRENT, strict=True):
            plain = subjects.trained_model(lab, name, "fixed16", *flags)
            inputs = _first_half(lab, name)
            model, seconds = _convert(lab, name, "fixed16", inputs, *flags)
            row += [_snr(lab, name, m) for m in (plain, model)]
            row.append(number(seconds))
    return lab.table(header, rows)


def fitted(lab: Lab) -> str:
    rows = []
    for name in subjects.ONNX_MODELS:
        inputs = speech(lab, name)
        plain = subjects.model_step(lab, name, "fixed16")
        models = {"plain": subjects.trained_model(lab, name, "int8")}
        for dtype in "int8", "int8x16":
            models[dtype] = _convert(lab, name, dtype, inputs)[0]
        field = {key: {**plain, "path": model} for key, model in models.items()}
        times = lab.race(1, {"fixed16": plain, **field})
        rows.append([MODEL_TITLES[name], fastest(times["fixed16"])])
        for key, model in models.items():
            share = ratio(times[key], times["fixed16"])
            rows[-1] += [_snr(lab, name, model, whole=True), str(share)]
    header = ["Time over fixed16's", "fixed16"]
    for title in "int8", "Fitted int8", "Fitted int8x16":
        header += [f"{title}, dB", "Time"]
    return lab.table(header, rows)


def min_snr(lab: Lab) -> str:
    rows = []
    for name in _RECURRENT:
        audio = name in _AUDIO
        inputs = speech(lab, name) if audio else _first_half(lab, name)
        model, seconds = _convert(lab, name, None, inputs, "--min-snr", 30)
        plain = subjects.model_step(lab, name, "fixed16")
        times = lab.race(0.6, {"plain": plain, "ours": {**plain, "path": model}})
        rows.append(
            [
                MODEL_TITLES[name],
                _snr(lab, name, model, whole=audio),
                fastest(times["ours"]),
                str(ratio(times["plain"], times["ours"])),
                number(seconds),
            ]
        )
    header = ["SNR, dB", "A step", "Gain on fixed16", "Seconds to convert"]
    return lab.table(["`--min-snr 30`", *header], rows)
