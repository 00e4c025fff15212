"""Makes checkpoints, and runs them in float64 as their frameworks define."""

import json
import struct
from pathlib import Path

import numpy as np
from driver import fail, run, snr_db, succeed, uniform

GATES = {"lstm": 4, "gru": 3, "rnn": 1}
_DTYPES = {"<f2": "F16", "<f4": "F32", "<f8": "F64", "<i8": "I64", "|b1": "BOOL"}


def random_tensors(**shapes):
    rng = np.random.default_rng(len(shapes))
    return {
        name: rng.uniform(-0.6, 0.6, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def named(form, tensors):
    return {form.format(name): tensor for name, tensor in tensors.items()}


def write_safetensors(header, data, path="c.safetensors"):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)


def save_safetensors(tensors, path="c.safetensors"):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, tensor in tensors.items():
        header[name] = {
            "dtype": _DTYPES[tensor.dtype.str],
            "shape": tensor.shape,
            "data_offsets": [len(data), len(data) + tensor.nbytes],
        }
        data += tensor.tobytes()
    write_safetensors(header, data, path)


def convert_file(path, layers, *flags):
    """Writes m.smm in float32, and returns the report."""
    flags = ("--layers", layers, "--dtype", "float32", *flags)
    return succeed("convert", path, "-o", "m.smm", *flags)


def convert_tensors(tensors, layers, *flags):
    np.savez("c.npz", **tensors)
    return convert_file("c.npz", layers, *flags)


def refuse_file(path, layers):
    message = fail("convert", path, "-o", "m.smm", "--layers", layers)
    assert f"{path}: " in message
    return message


def refuse_tensors(tensors, layers):
    np.savez("c.npz", **tensors)
    return refuse_file("c.npz", layers)


def assert_computes(oracle, width):
    """m.smm maps a sequence as `oracle` does."""
    inputs = 2 * uniform(20, width)
    assert snr_db(oracle(inputs.astype(np.float64)), run(inputs)) > 100


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def torch_layer(cell, inputs, units, projection=0):
    rows = GATES[cell] * units
    return random_tensors(
        weight_ih=(rows, inputs),
        weight_hh=(rows, projection or units),
        bias_ih=rows,
        bias_hh=rows,
        **({"weight_hr": (projection, units)} if projection else {}),
    )


def run_torch(kind, tensors, inputs):
    w_ih, w_hh = tensors["weight_ih"], tensors["weight_hh"]
    h, c, outputs = np.zeros(w_hh.shape[1]), 0, []
    for x in inputs:
        a = w_ih @ x + tensors.get("bias_ih", 0)
        b = w_hh @ h + tensors.get("bias_hh", 0)
        if kind == "lstm":
            i, f, g, o = np.split(a + b, 4)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
            h = sigmoid(o) * np.tanh(c)
            if "weight_hr" in tensors:
                h = tensors["weight_hr"] @ h
        elif kind == "gru":
            r, z, _ = np.split(sigmoid(a + b), 3)
            n = np.tanh(np.split(a, 3)[2] + r * np.split(b, 3)[2])
            h = (1 - z) * n + z * h
        else:
            h = np.tanh(a + b) if kind == "rnn_tanh" else np.maximum(a + b, 0)
        outputs.append(h)
    return np.array(outputs)


def keras_layer(kind, inputs, units):
    rows = GATES[kind.split("_")[0]] * units
    return random_tensors(
        kernel=(inputs, rows),
        recurrent_kernel=(units, rows),
        bias=(2, rows) if kind == "gru_reset_after" else rows,
    )


def run_keras(kind, tensors, inputs):
    kernel, recurrent = tensors["kernel"], tensors["recurrent_kernel"]
    bias = tensors.get("bias", 0)
    if not kind.startswith("gru"):
        same = {"weight_ih": kernel.T, "weight_hh": recurrent.T, "bias_ih": bias}
        return run_torch(kind, same, inputs)
    x_bias, h_bias = bias if np.ndim(bias) == 2 else (bias, 0)
    h, outputs = np.zeros(len(recurrent)), []
    for x in inputs:
        x_z, x_r, x_h = np.split(x @ kernel + x_bias, 3)
        h_z, h_r, h_h = np.split(h @ recurrent + h_bias, 3)
        z, r = sigmoid(x_z + h_z), sigmoid(x_r + h_r)
        if kind == "gru_reset_after":
            candidate = np.tanh(x_h + r * h_h)
        else:
            candidate = np.tanh(x_h + (r * h) @ np.split(recurrent, 3, axis=1)[2])
        h = z * h + (1 - z) * candidate
        outputs.append(h)
    return np.array(outputs)
