"""The small ONNX models, and what ONNX Runtime gave for them."""

import json
from pathlib import Path

import numpy as np
from driver import call, succeed

TESTDATA = Path(__file__).parents[1] / "import/onnx/testdata"


def convert(model, *flags):
    """Writes m.smm in float32, and returns the report."""
    path = TESTDATA / f"{model}.onnx" if isinstance(model, str) else model
    return succeed("convert", path, "-o", "m.smm", "--dtype", "float32", *flags)


def refuse(path, *flags):
    """Returns the message, which may have a line for each of many nodes."""
    result = call("convert", path, "-o", "refused.smm", *flags)
    message = result.stderr.decode(errors="replace")
    assert result.returncode == 1, message
    assert message.startswith(f"sparse-matmul: {path}: ")
    assert not Path("refused.smm").exists()
    return message


def inspect():
    return json.loads(succeed("inspect", "m.smm", "--json"))


def run_named(inputs):
    np.savez("x.npz", **inputs)
    succeed("run", "m.smm", "--input", "x.npz", "--output", "y.npz")
    with np.load("y.npz") as outputs:
        return dict(outputs)


def assert_matches_onnx_runtime(model, warm_up=0):
    """Runs m.smm on the inputs that were recorded for `model`."""
    arrays = {"input": {}, "output": {}}
    with np.load(TESTDATA / f"{model}.npz") as recorded:
        for key, rows in recorded.items():
            kind, name = key.split(".", 1)
            arrays[kind][name] = rows
    outputs = run_named(arrays["input"])
    assert outputs.keys() == arrays["output"].keys()
    for name, expected in arrays["output"].items():
        np.testing.assert_allclose(
            outputs[name][warm_up:], expected, rtol=2e-5, atol=5e-6, err_msg=name
        )


def read_tensor(path):
    """The name and the values of a serialized TensorProto."""
    stream = iter(path.read_bytes())

    def varint():
        byte = next(stream, 0)
        return byte if byte < 128 else byte - 128 + 128 * varint()

    fields = {}
    while key := varint():
        value = varint()
        if key % 8 == 2:
            value = bytes(next(stream) for _ in range(value))
        fields.setdefault(key // 8, []).append(value)
    (data_type,), (name,), (raw_data,) = fields[2], fields[8], fields[9]
    values = np.frombuffer(raw_data, {1: "<f4", 6: "<i4"}[data_type])
    return name.decode(), values.reshape(fields.get(1, []))
