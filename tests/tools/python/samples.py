"""Small models for the package's tests, and fresh interpreters to try them in."""

import subprocess
import sys
import textwrap

import numpy as np
from checkpoints import named, random_tensors, run_torch, torch_layer

import sparse_matmul as sm

# A GRU from 5 values to 12, and then a linear layer to 3.
GRU = torch_layer("gru", 5, 12)
HEAD = random_tensors(weight=(3, 12), bias=3)
STATE_DICT = named("rnn.{}_l0", GRU) | named("head.{}", HEAD)
LAYERS = "gru:rnn,linear:head"


def oracle(inputs):
    """What STATE_DICT computes, in float64."""
    states = run_torch("gru", GRU, inputs.astype(np.float64))
    return states @ HEAD["weight"].T + HEAD["bias"]


def model_of(source, **options):
    """Writes m.smm, and loads it."""
    sm.convert(source, "m.smm", quiet=True, **options)
    return sm.load("m.smm")


def start_python(code):
    """Its standard output and error are pipes of text."""
    prelude = "import numpy as np\nimport sparse_matmul as sm\n"
    return subprocess.Popen(
        [sys.executable, "-u", "-c", prelude + textwrap.dedent(code)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """Returns the exit code, standard output and standard error."""
    with process:
        try:
            output, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    return process.returncode, output, errors
