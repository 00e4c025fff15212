"""Other people's trained ONNX models, and ONNX's own test cases."""

import os
from pathlib import Path

import numpy as np
import pytest
from driver import run, snr_db, succeed
from onnx_fixtures import convert, inspect, read_tensor, run_named
from onnx_writer import with_relu

DATA = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data"
NODE_CASES = sorted(path.name for path in DATA.glob("onnx_node_tests/test_*"))

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason=f"no models in {DATA}")


@pytest.mark.parametrize("name", ["dtln_1", "dtln_2", "nsnet2", "silero_vad"])
@pytest.mark.parametrize(("dtype", "min_snr_db"), [("float32", 80), ("fixed16", 50)])
def test_the_whole_sequence(name, dtype, min_snr_db):
    folder = DATA / "models" / name
    succeed("convert", folder / "model.onnx", "-o", "m.smm", "--dtype", dtype)
    inputs = np.load(folder / "input.npy")
    expected = np.load(folder / "expected.npy")
    outputs = [run(inputs, "--threads", n, "--exact-threads") for n in (1, 2, 5)]
    for output in outputs:
        assert snr_db(expected, output) >= min_snr_db
        if dtype == "fixed16":
            np.testing.assert_array_equal(output, outputs[0])


@pytest.mark.parametrize(("name", "min_snr_db"), [("dtln_1", 18), ("nsnet2", 27)])
def test_the_whole_sequence_in_int8(name, min_snr_db):
    folder = DATA / "models" / name
    succeed("convert", folder / "model.onnx", "-o", "m.smm", "--dtype", "int8")
    inputs = np.load(folder / "input.npy")
    output = run(inputs)
    assert snr_db(np.load(folder / "expected.npy"), output) >= min_snr_db
    np.testing.assert_array_equal(
        run(inputs, "--threads", 2, "--exact-threads"), output
    )


def set_flags(tensors):
    return [f"--set={key}={','.join(map(str, array.flat))}" for key, array in tensors]


def assert_outputs_match(folder, outputs):
    expected = dict(map(read_tensor, folder.glob("*/output_*.pb")))
    assert outputs.keys() == expected.keys()
    for key, array in expected.items():
        np.testing.assert_allclose(
            outputs[key].ravel(), array.ravel(), rtol=1e-5, atol=1e-6
        )


@pytest.mark.parametrize("case", NODE_CASES)
def test_a_case_of_onnx(case):
    folder = DATA / "onnx_node_tests" / case
    (name, data), *weights = map(read_tensor, sorted(folder.glob("*/input_*.pb")))
    # Some of the recurrent cases are sequences of one frame.
    convert(folder / "model.onnx", *set_flags(weights), f"--time-axis={name}=none")
    assert [port["name"] for port in inspect()["inputs"]] == [name]
    outputs = run_named({name: data.reshape(1, -1)})
    assert_outputs_match(folder, outputs)


@pytest.mark.parametrize(
    "case", [case for case in NODE_CASES if "matmul" in case or "gemm" in case]
)
def test_a_product_of_onnx_folds_to_a_constant(case):
    folder = DATA / "onnx_node_tests" / case
    # A model needs some input.
    Path("c.onnx").write_bytes(with_relu((folder / "model.onnx").read_bytes()))
    constants = map(read_tensor, folder.glob("*/input_*.pb"))
    convert(Path("c.onnx"), *set_flags(constants))
    assert inspect()["layers"] == []
    outputs = run_named({"relu_in": np.ones((1, 1), np.float32)})
    del outputs["relu_out"]
    assert_outputs_match(folder, outputs)
