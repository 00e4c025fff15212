"""That convert's options reach the ONNX importer, and its findings the user."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from driver import fail, run, snr_db, succeed

# x, state0 -> y, next0
GRU = Path(__file__).parents[1] / "import/frameworks/testdata/torch_gru_cell"
NSNET2 = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/models/nsnet2/model.onnx"
CONVERT = ["convert", GRU / "torchscript.onnx", "-o", "m.smm", "--dtype", "float32"]


@pytest.mark.parametrize("flags", [[], ["--state", "state0=next0", "--shape", "x=1x6"]])
def test_state_is_paired_reported_and_carried(flags):
    report = succeed(*CONVERT, *flags)
    assert any("state0" in line and "next0" in line for line in report.splitlines())
    assert snr_db(np.load(GRU / "expected.npy"), run(np.load(GRU / "input.npy"))) > 100


@pytest.mark.parametrize("zeros", ["0", ",".join("0" * 9)])
def test_a_state_that_is_set_leaves_two_outputs(zeros):
    succeed(*CONVERT, "--set", f"state0={zeros}")
    np.savez("x.npz", x=np.load(GRU / "input.npy")[[0, 0]])
    succeed("run", "m.smm", "--input", "x.npz", "--output", "y.npz")
    with np.load("y.npz") as outputs:
        assert list(outputs) == ["y", "next0"]
        assert snr_db(np.load(GRU / "expected.npy")[[0, 0]], outputs["y"]) > 100


@pytest.mark.parametrize("flag", ["--state", "--shape", "--set"])
def test_an_unknown_input(flag):
    assert "absent" in fail(*CONVERT, flag, "absent=1")


def test_a_side_file_is_never_overwritten():
    for name in ("dynamo.onnx", "dynamo.onnx.data"):
        shutil.copy(GRU / name, name)
    assert "would overwrite" in fail("convert", "dynamo.onnx", "-o", "dynamo.onnx.data")


@pytest.mark.skipif(not NSNET2.is_file(), reason=f"{NSNET2} is missing")
def test_every_matrix_of_a_trained_model_is_pruned():
    succeed("convert", NSNET2, "-o", "m.smm", "--sparsity", 0.9, "--block", "4x4")
    layers = json.loads(succeed("inspect", "m.smm", "--json"))["layers"]
    assert len(layers) > 1
    for layer in layers:
        # Density counts weights, and blocks at an edge hold fewer.
        assert layer["density"] == pytest.approx(0.1, abs=0.01)
