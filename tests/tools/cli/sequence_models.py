"""Builds small ONNX models with a time axis, and the layers' answers in NumPy."""

import shlex
from pathlib import Path

import numpy as np
from driver import uniform
from onnx_fixtures import convert, refuse, run_named
from onnx_writer import _field

END = 2**63 - 1
SIZE = 3
DATA_TYPES = {
    "float32": 1,
    "uint8": 2,
    "int8": 3,
    "uint16": 4,
    "int16": 5,
    "int32": 6,
    "int64": 7,
    "bool": 9,
    "uint32": 12,
    "uint64": 13,
}


def _attribute(name, value):
    if isinstance(value, Model):
        number, kind, values = 6, 5, [value.graph()]
    elif isinstance(value, str):
        number, kind, values = 4, 3, [value]
    elif isinstance(value, list):
        number, kind, values = 8, 7, value
    else:
        number, kind, values = 3, 2, [value]
    return _field(5, _field(1, name) + _field(number, *values) + _field(20, kind))


def _port(name, dtype="float32", shape=None):
    tensor = _field(1, DATA_TYPES[dtype])
    if shape is not None:
        axes = [_field(1 if isinstance(size, int) else 2, size) for size in shape]
        tensor += _field(2, _field(1, *axes))
    return _field(1, name) + _field(2, _field(1, tensor))


class Model:
    """A graph. Calling it adds a node, whose operands are names or constants."""

    def __init__(self, prefix="", **shapes):
        self._prefix = prefix
        self._parts = []
        for name, shape in shapes.items():
            self.input(name, shape)

    def input(self, name, shape, dtype="float32"):
        self._parts.append(_field(11, _port(name, dtype, shape)))
        return name

    def output(self, name, tensor, dtype="float32"):
        self._node("Identity", [tensor], [name], {})
        self._parts.append(_field(12, _port(name, dtype)))
        return self

    def default(self, name, value):
        """Adds an input for which the file stores a value."""
        return self._constant(value, self.input(name, value.shape))

    def _constant(self, value, name=None):
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = name or f"{self._prefix}k{len(self._parts)}"
        header = _field(1, *array.shape) + _field(2, DATA_TYPES[array.dtype.name])
        self._parts.append(
            _field(5, header + _field(8, name) + _field(9, array.tobytes()))
        )
        return name

    def _node(self, operator, inputs, outputs, attributes):
        fields = _field(1, *inputs) + _field(2, *outputs) + _field(4, operator)
        fields += b"".join(_attribute(*item) for item in attributes.items())
        self._parts.append(_field(1, fields))

    def __call__(self, operator, *operands, outputs=1, **attributes):
        inputs = [x if isinstance(x, str) else self._constant(x) for x in operands]
        names = [f"{self._prefix}t{len(self._parts)}_{i}" for i in range(outputs)]
        self._node(operator, inputs, names, attributes)
        return names[0] if outputs == 1 else names

    def size(self, x, axis):
        return self("Gather", self("Shape", x), axis)

    def graph(self):
        return b"".join(self._parts) + _field(2, "graph")

    def save(self, opset=17):
        path = Path("m.onnx")
        path.write_bytes(
            _field(1, 8) + _field(7, self.graph()) + _field(8, _field(2, opset))
        )
        return path


W, R, TAPS = uniform(1, SIZE, SIZE), uniform(1, SIZE, SIZE)[:, ::-1], uniform(3, 3, 3)


def add_rnn(m, x, *rest, outputs=1):
    """`x` is [time, batch, SIZE]. `rest` starts at sequence_lens."""
    return m("RNN", x, W, R, "", *rest, hidden_size=SIZE, outputs=outputs)


def rnn(x):
    """Of [time, SIZE], as are the rest."""
    states = [np.zeros(SIZE)]
    for frame in x:
        states.append(np.tanh(W[0] @ frame + R[0] @ states[-1]))
    return np.array(states[1:])


def delayed(x, steps):
    return np.concatenate([np.zeros((steps, SIZE)), x[: len(x) - steps]])


def causal_conv(x):
    return sum(delayed(x, 2 - tap) @ TAPS[:, :, tap].T for tap in range(3))


def assert_gives(model, expected, *flags, **inputs):
    """Its output "y", for the given steps of each input."""
    convert(model.save(), *flags)
    actual = run_named(inputs)["y"]
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


def refusal(model, *flags):
    return refuse(model.save(), *flags)


def advised_flags(message):
    """The flags that end each line of advice, as a shell reads them."""
    return [
        shlex.split(line.split("with: ")[1])
        for line in message.splitlines()
        if "with: " in line
    ]
