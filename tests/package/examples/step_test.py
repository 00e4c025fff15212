"""The minimal C and C++ examples, which behave alike."""

import os
import subprocess

import numpy as np
import pytest
from driver import convert


@pytest.fixture(autouse=True)
def _model(_in_empty_folder):
    convert(np.float32([[1, 2, 3], [0, -1, 0.5]]), "--dtype", "float32")


def step(text, *args):
    command = [os.environ["EXAMPLE"], *args]
    return subprocess.run(
        command, input=text, capture_output=True, text=True, check=False
    )


def test_prints_a_line_for_each_step():
    result = step("1 1 1\n2\n0 -1", "m.smm")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "6 -0.5\n-1 -0.5\n"


@pytest.mark.parametrize(
    ("text", "model", "cause"),
    [
        ("1 2 3", "missing.smm", "missing.smm: No such file"),
        ("1 2 3", "w.npy", "w.npy: "),
        ("1 2", "m.smm", "the middle of a step"),
        ("1 two 3", "m.smm", "not a number"),
        ("3e38 3e38 3e38", "m.smm", "NaN or infinit"),
    ],
)
def test_reports_a_failure(text, model, cause):
    result = step(text, model)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


def test_needs_a_model():
    result = step("")
    assert result.returncode == 2
    assert result.stderr.startswith("usage: ")
