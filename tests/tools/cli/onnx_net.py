"""Builds a small ONNX model from NumPy arrays, one operator at a time."""

import struct
from pathlib import Path

import numpy as np
from onnx_writer import _field, _tensor, _varint

TYPES = {"float32": 1, "int8": 3, "int64": 7, "bool": 9, "float64": 11}


def _attribute(name, value):
    if isinstance(value, float):
        kind, fields = 1, _varint(2 << 3 | 5) + struct.pack("<f", value)
    elif isinstance(value, int):
        kind, fields = 2, _field(3, value)
    else:
        kind, fields = 7, _field(8, *value)
    return _field(5, _field(1, name) + fields + _field(20, kind))


def _port(name, shape, dtype):
    fields = _field(1, TYPES[dtype])
    if shape is not None:
        axes = [_field(1 if isinstance(size, int) else 2, size) for size in shape]
        fields += _field(2, _field(1, *axes))
    return _field(1, name) + _field(2, _field(1, fields))


def _opset(domain, version):
    return _field(1, domain) + _field(2, version)


class Net:
    """Tensors are names. Any other input is a constant: float32, unless it is typed."""

    def __init__(self):
        self._count = 0
        self._nodes = []
        self._rest = b""
        self._functions = b""

    def input(self, name, shape, dtype="float32"):
        self._rest += _field(11, _port(name, shape, dtype))
        return name

    def output(self, name, tensor, dtype="float32"):
        self._nodes.append(_field(1, tensor) + _field(2, name) + _field(4, "Identity"))
        self._rest += _field(12, _port(name, None, dtype))

    def op(self, operator, *inputs, outputs=1, domain="", **attributes):
        """An attribute is a number or a list of integers."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        results = [self._name() for _ in range(outputs)]
        self._nodes.append(
            _field(1, *names)
            + _field(2, *results)
            + _field(4, operator)
            + b"".join(_attribute(*item) for item in attributes.items())
            + _field(7, domain)
        )
        return results[0] if outputs == 1 else results

    def function(self, operator, opset):
        """Defines a function of the domain "local", whose body is that operator."""
        body = _field(1, "a") + _field(2, "b") + _field(4, operator)
        fields = _field(1, f"My{operator}") + _field(4, "a") + _field(5, "b")
        fields += _field(7, body) + _field(9, _opset("", opset)) + _field(10, "local")
        self._functions += _field(25, fields)
        return f"My{operator}"

    def save(self, opset=17):
        """With no `opset`, it imports only the domain "local"."""
        opsets = [_opset("local", 1)] + ([_opset("", opset)] if opset else [])
        path = Path("net.onnx")
        path.write_bytes(
            _field(1, 8)
            + _field(7, _field(1, *self._nodes) + _field(2, "net") + self._rest)
            + _field(8, *opsets)
            + self._functions
        )
        return path

    def _name(self):
        self._count += 1
        return f"t{self._count}"

    def _constant(self, value):
        typed = isinstance(value, np.ndarray | np.generic)
        array = np.asarray(value, None if typed else np.float32)
        name = self._name()
        fields = _tensor(name, array.shape, TYPES[array.dtype.name])
        self._rest += _field(5, fields + _field(9, array.tobytes()))
        return name
