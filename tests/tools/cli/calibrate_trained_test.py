"""Other people's models, calibrated on half their inputs and judged on the rest."""

import os
from pathlib import Path

import numpy as np
import pytest
from calibrating import calibrate, density
from driver import run, snr_db, succeed

MODELS = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/models"
FLAGS = {
    "robot_lstm": ("--layers", "lstm:memory,linear:actor.0,elu,linear:actor.2"),
    "effect_lstm": ("--layers", "lstm:lstm,linear:dense"),
}

pytestmark = pytest.mark.skipif(not MODELS.is_dir(), reason=f"no models in {MODELS}")


def second_half_snr(name, *flags, calibrated=True):
    (source,) = (MODELS / name).glob("model.*")
    inputs = np.load(MODELS / name / "input.npy")
    half = len(inputs) // 2
    flags = (*FLAGS.get(name, ()), *flags)
    if calibrated:
        calibrate(source, inputs[:half], *flags)
    else:
        succeed("convert", source, "-o", "m.smm", *flags)
    return snr_db(np.load(MODELS / name / "expected.npy")[half:], run(inputs)[half:])


@pytest.mark.parametrize("name", ["dtln_1", "dtln_2", "nsnet2", "silero_vad", *FLAGS])
def test_half_the_blocks(name):
    flags = ("--sparsity", 0.5, "--block", "4x4")
    by_magnitude = second_half_snr(name, *flags, calibrated=False)
    gain = second_half_snr(name, *flags) - by_magnitude
    assert gain >= (6 if name == "dtln_1" else 0)
    # Blocks that hang over an edge count whole, and thin matrices have many.
    assert density() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("name", ["dtln_1", "nsnet2"])
def test_a_minimum_snr_holds_on_new_inputs(name):
    assert second_half_snr(name, "--min-snr", 30) >= 28
