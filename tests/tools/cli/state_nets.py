"""Small graphs that are both written as ONNX and computed by NumPy."""

from pathlib import Path

import numpy as np
from onnx_writer import FLOAT, _field, _tensor, graph_input, integers, node

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


FUNCTIONS = {
    "Add": np.add,
    "Identity": np.copy,
    "MatMul": np.matmul,
    "Mul": np.multiply,
    "Sigmoid": sigmoid,
    "Sub": np.subtract,
    "Tanh": np.tanh,
}


def _run_layer(operator, xs, w, r, h, c=None):
    """ONNX's equations, with a GRU that resets before its product."""
    ys, size = [], h.shape[-1]
    for x in xs:
        terms = np.split(x @ w[0].T + h @ r[0].T, GATES[operator], axis=-1)
        if operator == "RNN":
            h = np.tanh(terms[0])
        elif operator == "GRU":
            z, reset = sigmoid(terms[0]), sigmoid(terms[1])
            new = np.tanh(x @ w[0, 2 * size :].T + (reset * h) @ r[0, 2 * size :].T)
            h = (1 - z) * new + z * h
        else:
            c = sigmoid(terms[2]) * c + sigmoid(terms[0]) * np.tanh(terms[3])
            h = sigmoid(terms[1]) * np.tanh(c)
        ys.append(h)
    return np.stack(ys), h, c


class Net:
    """Tensors have names of its own. Ports get theirs when it is saved."""

    def __init__(self):
        self._random = np.random.default_rng(0)
        self._parts = []
        self._steps = []
        self._declared = {}
        self._values = {}  # With every input zero.

    def _add(self, function, *operands):
        name = f"t{len(self._values)}"
        self._values[name] = function(*(self._values[x] for x in operands))
        self._steps.append((name, function, operands))
        return name

    def shape(self, x):
        return self._values[x].shape

    def input(self, *shape):
        x = self._add(lambda: np.zeros(shape))
        self.declare(x, *shape)
        return x

    def declare(self, x, *shape):
        """The shape that the file gives an input. A name is a dynamic axis."""
        self._declared[x] = shape

    def weights(self, *shape):
        array = self._random.uniform(-0.6, 0.6, shape).astype("<f4")
        name = self._add(lambda: array)
        tensor = _tensor(name, shape, FLOAT) + _field(9, array.tobytes())
        self._parts.append(_field(5, tensor))
        return name

    def _integers(self, *values):
        name = self._add(lambda: np.array(values))
        self._parts.append(integers(name, values))
        return name

    def _node(self, operator, function, *operands, **attributes):
        name = self._add(function, *operands)
        self._parts.append(node(operator, operands, name, **attributes))
        return name

    def op(self, operator, *operands):
        return self._node(operator, FUNCTIONS[operator], *operands)

    def linear(self, x, size):
        return self.op("MatMul", x, self.weights(self.shape(x)[-1], size))

    def reshape(self, x, *shape):
        return self._node("Reshape", np.reshape, x, self._integers(*shape))

    def join(self, *parts):
        return self._node("Concat", lambda *x: np.concatenate(x, -1), *parts, axis=-1)

    def cut(self, x, begin, end):
        bounds = [self._integers(each) for each in (begin, end, -1)]
        return self._node("Slice", lambda x, *_: x[..., begin:end], x, *bounds)

    def layer(self, operator, x, *state):
        """Returns the result for each frame of `x`, and then the final state."""
        size = self.shape(state[0])[-1]
        rows = GATES[operator] * size
        w, r = self.weights(1, rows, self.shape(x)[-1]), self.weights(1, rows, size)
        y, *final = outputs = [
            self._add(lambda *a, i=i: _run_layer(operator, *a)[i], x, w, r, *state)
            for i in range(1 + len(state))
        ]
        operands = [x, w, r, "", "", *state]
        self._parts.append(node(operator, operands, *outputs, hidden_size=size))
        return self.reshape(y, -1, 1, size), *final

    def save(self, inputs, outputs):
        """Each is a dict from the ports' names to tensors, in the file's order."""
        parts = [graph_input(name, self._declared[x]) for name, x in inputs.items()]
        parts += [node("Identity", [name], x) for name, x in inputs.items()]
        parts += self._parts
        parts += [node("Identity", [y], name) for name, y in outputs.items()]
        parts += [_field(12, _field(1, name)) for name in outputs]
        file = _field(1, 8) + _field(7, b"".join(parts)) + _field(8, _field(2, 17))
        Path("m.onnx").write_bytes(file)
        return Path("m.onnx")

    def stream(self, data, feeds):
        """Every tensor, as [steps, values]. `feeds` has each state's source."""
        history = []
        for rows in zip(*data.values(), strict=True):
            values = {
                x: row.reshape(self.shape(x)) for x, row in zip(data, rows, strict=True)
            }
            for x, source in feeds.items() if history else ():
                values[x] = history[-1][source].reshape(self.shape(x))
            for name, function, operands in self._steps:
                if name not in values:
                    values[name] = function(*(values[x] for x in operands))
            history.append(values)
        return {x: np.stack([step[x].ravel() for step in history]) for x in history[0]}
