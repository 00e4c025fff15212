"""Other people's trained ONNX models, and ONNX's own test cases."""

import os
from pathlib import Path

import numpy as np
import pytest
from driver import run, snr_db, succeed
from onnx_fixtures import convert, inspect, run_named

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


def read_tensor(path):
    """The name and the flattened values of a serialized TensorProto."""
    stream = iter(path.read_bytes())

    def varint():
        byte = next(stream, 0)
        return byte if byte < 128 else byte - 128 + 128 * varint()

    fields = {}
    while key := varint():
        value = varint()
        has_bytes = key % 8 == 2
        fields[key // 8] = (
            bytes(next(stream) for _ in range(value)) if has_bytes else value
        )
    data_type, name, raw_data = fields[2], fields[8], fields[9]
    return name.decode(), np.frombuffer(raw_data, {1: "<f4", 6: "<i4"}[data_type])


@pytest.mark.parametrize("case", NODE_CASES)
def test_a_case_of_onnx(case):
    folder = DATA / "onnx_node_tests" / case
    (name, data), *weights = map(read_tensor, sorted(folder.glob("*/input_*.pb")))
    flags = [f"--set={key}={','.join(map(str, values))}" for key, values in weights]
    convert(folder / "model.onnx", *flags)
    assert [port["name"] for port in inspect()["inputs"]] == [name]
    outputs = run_named({name: data[np.newaxis]})
    expected = dict(map(read_tensor, folder.glob("*/output_*.pb")))
    assert outputs.keys() == expected.keys()
    for key, values in expected.items():
        np.testing.assert_allclose(outputs[key].ravel(), values, rtol=1e-5, atol=1e-6)
