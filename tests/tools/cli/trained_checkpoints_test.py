"""Other people's trained checkpoints, against their frameworks' outputs."""

import os
from pathlib import Path

import numpy as np
import pytest
from driver import run, snr_db, succeed

MODELS = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/models"
LAYERS = {
    "robot_lstm/model.safetensors": "lstm:memory,linear:actor.0,elu,linear:actor.2",
    "effect_lstm/model.npz": "lstm:lstm,linear:dense",
    "pruned_mlp/model.npz": "linear:fc1_relu,relu,linear:fc2_relu,relu,linear:dense_1",
}


@pytest.mark.skipif(not MODELS.is_dir(), reason=f"no trained models in {MODELS}")
@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize(("dtype", "min_snr_db"), [("float32", 80), ("fixed16", 50)])
def test_the_whole_sequence(name, dtype, min_snr_db):
    path = MODELS / name
    succeed("convert", path, "-o", "m.smm", "--layers", LAYERS[name], "--dtype", dtype)
    inputs = np.load(path.with_name("input.npy"))
    expected = np.load(path.with_name("expected.npy"))
    outputs = [run(inputs, "--threads", n, "--exact-threads") for n in (1, 2, 5)]
    for output in outputs:
        assert snr_db(expected, output) >= min_snr_db
        if dtype == "fixed16":
            np.testing.assert_array_equal(output, outputs[0])


@pytest.mark.skipif(not MODELS.is_dir(), reason=f"no trained models in {MODELS}")
def test_the_audio_effect_in_int8():
    name = "effect_lstm/model.npz"
    path = MODELS / name
    succeed("convert", path, "-o", "m.smm", "--layers", LAYERS[name], "--dtype", "int8")
    output = run(np.load(path.with_name("input.npy")))
    assert snr_db(np.load(path.with_name("expected.npy")), output) >= 33
