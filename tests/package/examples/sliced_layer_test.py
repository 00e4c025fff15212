"""The example of a custom sliced layer, against NumPy."""

import os
import subprocess

import numpy as np
import pytest


def example(*args):
    command = [os.environ["EXAMPLE"], *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("steps", [0, 1, 2, 9])
def test_follows_the_definition(steps):
    r, c = np.indices((48, 48))
    state = np.ones(48)
    for _ in range(steps):
        state = np.tanh(np.sin(r * r + c * c * r) / 4 @ state)
    result = example(steps)
    assert (result.returncode, result.stderr) == (0, "")
    np.testing.assert_allclose(np.float64(result.stdout.split()), state, atol=1e-4)


def test_a_long_run_repeats_itself():
    first, second = example(2000), example(2000)
    assert (first.returncode, first.stdout) == (0, second.stdout)


@pytest.mark.parametrize("args", [(), ("many",), (-1,)])
def test_needs_a_number_of_steps(args):
    result = example(*args)
    assert (result.returncode, result.stderr) == (2, "usage: sliced_layer STEPS\n")
