"""Converts what PyTorch and Keras export, and compares with ONNX Runtime.

Needs none of them: generator/generate.py wrote the models and their outputs.
SPARSE_MATMUL_FIXTURES names a folder to test in place of testdata.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from driver import snr_db, succeed

FIXTURES = Path(
    os.environ.get("SPARSE_MATMUL_FIXTURES", Path(__file__).parent / "testdata")
)
MODELS = sorted([*FIXTURES.glob("*/*.onnx"), *FIXTURES.glob("*/weights.*")])


def name(model):
    return str(model.relative_to(FIXTURES))


def test_every_exporter_and_format_has_a_model():
    assert {model.name for model in MODELS} == {
        "dynamo.onnx",
        "keras.onnx",
        "torchscript.onnx",
        "weights.npz",
        "weights.safetensors",
    }


@pytest.mark.parametrize(("dtype", "least_db"), [("float32", 80), ("fixed16", 50)])
@pytest.mark.parametrize("model", MODELS, ids=name)
def test_matches_onnx_runtime(model, dtype, least_db, tmp_path):
    folder, converted, output = model.parent, tmp_path / "m.smm", tmp_path / "y.npy"
    flags = ["--dtype", dtype]
    if model.stem == "weights":
        flags += ["--layers", (folder / "layers.txt").read_text().strip()]
    succeed("convert", model, "-o", converted, *flags)
    succeed("run", converted, "--input", folder / "input.npy", "--output", output)
    assert snr_db(np.load(folder / "expected.npy"), np.load(output)) >= least_db
