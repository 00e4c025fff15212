"""Other people's trained models, against their frameworks' outputs."""

import os
from pathlib import Path

import numpy as np
import pytest
from driver import snr_db
from samples import model_of

MODELS = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/models"

pytestmark = pytest.mark.skipif(not MODELS.is_dir(), reason=f"no models in {MODELS}")


def assert_gives_expected(name, model):
    inputs = np.load(MODELS / name / "input.npy")
    expected = np.load(MODELS / name / "expected.npy")
    stream = model.stream(threads=2)
    outputs = stream.run(inputs)
    assert snr_db(expected, outputs) >= 50
    stream.reset()
    np.testing.assert_array_equal([stream.step(x) for x in inputs[:50]], outputs[:50])


@pytest.mark.parametrize("name", ["dtln_1", "dtln_2", "nsnet2", "silero_vad"])
def test_an_onnx_file(name):
    assert_gives_expected(name, model_of(MODELS / name / "model.onnx"))


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("effect_lstm", "lstm:lstm,linear:dense"),
        ("pruned_mlp", "linear:fc1_relu,relu,linear:fc2_relu,relu,linear:dense_1"),
    ],
)
def test_a_dict_of_keras_weights(name, layers):
    with np.load(MODELS / name / "model.npz") as tensors:
        assert_gives_expected(name, model_of(dict(tensors), layers=layers))
