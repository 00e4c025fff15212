"""Calls the sparse-matmul command as a user would."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

BLOCKS = ["1x1", "1x4", "4x4", "8x4", "16x1"]
# Written by the first release: two inputs, two outputs, a state and four layers.
FORMAT_1_MODEL = Path(__file__).parents[2] / "layers/model/testdata/format_1.smm"


def call(*args, isa=None, stdout=subprocess.PIPE, **options):
    return subprocess.run(
        [os.environ["SPARSE_MATMUL_CLI"], *map(str, args)],
        env=os.environ | ({"SPARSE_MATMUL_ISA": isa} if isa else {}),
        stdout=stdout,
        stderr=subprocess.PIPE,
        check=False,
        **options,
    )


def succeed(*args, **options):
    """Returns standard output."""
    result = call(*args, **options)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode(errors="replace")


def fail(*args, code=1, **options):
    """Returns the message, having checked that no file changed or appeared."""
    before = _snapshot()
    result = call(*args, **options)
    message = result.stderr.decode()
    assert result.returncode == code, message
    assert message.startswith("sparse-matmul: ")
    # A sanitizer's report also exits with 1, but is never this short.
    assert message.count("\n") <= 2, message
    assert not result.stdout
    assert _snapshot() == before
    return message


def _snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def convert(weights, *flags):
    """Writes w.npy, converts it to m.smm and returns the report."""
    np.save("w.npy", weights)
    return succeed("convert", "w.npy", "-o", "m.smm", *flags)


def run(inputs, *flags, model="m.smm", **options):
    np.save("x.npy", inputs)
    succeed("run", model, "--input", "x.npy", "--output", "y.npy", *flags, **options)
    return np.load("y.npy")


def layer():
    """What inspect says of the only layer in m.smm."""
    (only,) = json.loads(succeed("inspect", "m.smm", "--json"))["layers"]
    return only


def stored_weights():
    """Reads the matrix of m.smm back, one column a step. Its bias must be zero."""
    return run(np.eye(layer()["shape"][1], dtype=np.float32)).T


def usable_isas():
    """As listed by the error for an unknown one."""
    message = fail("bench", FORMAT_1_MODEL, isa="unknown")
    _, listed = message.split("the usable ISAs are ")
    return listed.strip().split(", ")


def uniform(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def snr_db(expected, actual):
    assert expected.shape == actual.shape
    expected = expected.astype(np.float64)
    noise = np.sum((expected - actual) ** 2)
    return np.inf if noise == 0 else 10 * np.log10(np.sum(expected**2) / noise)
