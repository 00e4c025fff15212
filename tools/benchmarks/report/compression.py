"""Sections on what calibration keeps and gains.

A model is calibrated on the first half of its inputs and measured on the second, except
that `min_snr` calibrates an audio model on another recording and measures on them all.
"""

import time
import wave
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import subjects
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


def _speech(lab: Lab, name: str) -> Array:
    """A minute of speech, in the form that an audio model takes."""
    with wave.open(str(lab.data("audio/speech_16k.wav"))) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 2**15
    if name == "effect_lstm":
        # A step is one sample, so a tenth of a second in every three is plenty.
        steps = sliding_window_view(samples, 1600)[::48000].reshape(-1, 1)
    elif name == "silero_vad":
        steps = sliding_window_view(samples, 576)[::512]
    elif name == "nsnet2":
        window = np.sqrt(np.hanning(513)[:-1])
        spectra = np.fft.rfft(sliding_window_view(samples, 512)[::256] * window)
        steps = np.log(np.maximum(np.abs(spectra) ** 2, 1e-12))
    else:
        spectra = np.fft.rfft(sliding_window_view(samples, 512)[::128])
        steps = np.abs(spectra)
        if name == "dtln_2":
            steps = np.fft.irfft(spectra * _mask(lab, steps.astype(np.float32)))
    return np.asarray(steps, np.float32)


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


def min_snr(lab: Lab) -> str:
    rows = []
    for name in _RECURRENT:
        audio = name in _AUDIO
        inputs = _speech(lab, name) if audio else _first_half(lab, name)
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
