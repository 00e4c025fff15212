"""Sections on how steady and how accurate a step is."""

from pathlib import Path

import numpy as np

from . import subjects
from .charts import Chart, lines
from .figures import decibels
from .lab import Lab
from .subjects import MODEL_TITLES, Array


def latency(lab: Lab) -> str:
    works = {
        "The vocoder": subjects.sampler_step(lab, "fixed16"),
        "The vocoder, float32": subjects.sampler_step(lab, "float32"),
    }
    if 2 in lab.machine["thread_counts"]:
        works["The vocoder, 2 threads"] = subjects.sampler_step(lab, "fixed16", 2)
    for name in ("dtln_2", "nsnet2", "effect_lstm"):
        works[MODEL_TITLES[name]] = subjects.model_step(lab, name, "fixed16")
    works["Only reading 1 MiB"] = {"task": "read", "count": 2**20}
    percentiles = (50, 90, 99, 99.9)
    series = {}
    for title, work in works.items():
        times = lab.race(1, {title: work}, "steps")[title]
        values = np.percentile(times, percentiles)
        series[title] = list(values / values[0])
    ticks = [f"p{percentile}" for percentile in percentiles]
    chart = Chart("latency", "The tail of step times", "Time over the median")
    return lines(lab, chart, "Percentile", ticks, {"": series})


def snr(lab: Lab, model: Path, inputs: Path, expected: Array) -> float:
    """`expected` may be only the last steps."""
    output = subjects.new_file(lab, ".npy")
    lab.run("sparse-matmul", "run", model, "--input", inputs, "--output", output)
    return decibels(np.load(output)[-len(expected) :], expected)


def accuracy(lab: Lab) -> str:
    types = ("float32", "fixed16", "int8")
    results = {}
    for name, title in MODEL_TITLES.items():
        folder = lab.data(f"models/{name}")
        expected = np.load(folder / "expected.npy")
        models = [subjects.trained_model(lab, name, dtype) for dtype in types]
        results[title] = [snr(lab, m, folder / "input.npy", expected) for m in models]

    layers = []
    for file in lab.data("lyra").glob("*/*bias.raw.gz"):
        prefix = str(file).removesuffix("bias.raw.gz")
        matrix, bias = subjects.read_layer(prefix)
        inputs = subjects.uniform(8, matrix.shape[1])
        expected = inputs @ matrix.T.astype(np.float64) + bias
        path = subjects.npy_file(lab, inputs)
        models = [subjects.convert(lab, prefix, dtype) for dtype in types]
        layers.append([snr(lab, model, path, expected) for model in models])
    worst = f"The worst of Lyra's {len(layers)} layers, on uniform inputs"
    results[worst] = list(np.min(layers, axis=0))

    rows = [[title, *(f"{db:.0f}" for db in row)] for title, row in results.items()]
    return lab.table(["SNR, dB", *types], rows)
