"""Converts with calibration data, and makes data that is worth calibrating on."""

import json
import re

import numpy as np
from driver import call, succeed


def correlated(steps, width, seed=0):
    """Inputs with a mean, which a few directions explain most of."""
    shape = np.random.default_rng(width)
    mixing = shape.normal(size=(width, width)) / (1 + np.arange(width))[:, None]
    mean = shape.normal(size=width) / 4
    sources = np.random.default_rng(seed).normal(size=(steps, width))
    return (sources @ mixing + mean).astype(np.float32)


def held_out(steps):
    """Every fourth of eight stretches."""
    ends = np.arange(1, 9) * steps // 8
    return np.searchsorted(ends, np.arange(steps), side="right") % 4 == 3


def calibrate(source, inputs, *flags, **options):
    """Writes m.smm from a path or a matrix, and returns the report."""
    if isinstance(source, np.ndarray):
        np.save("w.npy", source)
        source = "w.npy"
    np.save("c.npy", inputs)
    result = call(
        "convert", source, "-o", "m.smm", "--calibrate", "c.npy", *flags, **options
    )
    assert result.returncode == 0, result.stderr
    assert re.fullmatch(rb"([\w ]+: 0%( \d0%)* 100%\n)+", result.stderr)
    return result.stdout.decode()


def model_snr(report):
    db = re.search(r"Model SNR: (exact|\S+(?= dB))", report)[1]
    return np.inf if db == "exact" else float(db)


def layers():
    return json.loads(succeed("inspect", "m.smm", "--json"))["layers"]


def density():
    """Of all the matrices in m.smm together."""
    each = layers()
    areas = [np.prod(layer["shape"]) for layer in each]
    return np.average([layer["density"] for layer in each], weights=areas)


def fade_blocks(matrix, share, block=(4, 4)):
    """Makes a random share of the blocks negligible, but not zero."""
    shape = np.divide(matrix.shape, block).astype(int)
    order = np.random.default_rng(1).permutation(shape.prod()).reshape(shape)
    faded = np.kron(order < share * order.size, np.ones(block, bool))
    return np.where(faded, matrix * np.float32(1e-4), matrix)
