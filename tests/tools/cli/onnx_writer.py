"""Writes ONNX's wire format, for graphs too large or too wrong to keep as files.

The numbers are those of the fields in onnx.proto.
"""

FLOAT, INT64 = 1, 7


def _varint(number):
    number %= 2**64
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def _field(number, *values):
    encoded = b""
    for value in values:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return encoded


def _tensor(name, shape, data_type):
    return _field(1, *shape) + _field(2, data_type) + _field(8, name)


def integers(name, values, shape=None):
    shape = [len(values)] if shape is None else shape
    return _field(5, _tensor(name, shape, INT64) + _field(7, *values))


def external(name, shape, location):
    entry = _field(1, "location") + _field(2, location)
    return _field(5, _tensor(name, shape, FLOAT) + _field(13, entry) + _field(14, 1))


def sparse_zeros(name, shape):
    values, indices = _tensor(name, [0], FLOAT), _tensor("", [0], INT64)
    return _field(15, _field(1, values) + _field(2, indices) + _field(3, *shape))


def graph_input(name, shape):
    """A size may be a name, for a dynamic axis."""
    axes = [_field(1 if isinstance(size, int) else 2, size) for size in shape]
    tensor_type = _field(1, FLOAT) + _field(2, _field(1, *axes))
    return _field(11, _field(1, name) + _field(2, _field(1, tensor_type)))


def node(operator, inputs, *outputs, **attributes):
    """An attribute is an integer, or a result of `graph`."""
    fields = _field(1, *inputs) + _field(2, *outputs) + _field(4, operator)
    for name, value in attributes.items():
        number, kind = (3, 2) if isinstance(value, int) else (6, 5)
        fields += _field(5, _field(1, name) + _field(number, value) + _field(20, kind))
    return _field(1, fields)


def graph(inputs, outputs, *parts):
    """The body of a Loop or a branch of an If."""
    ports = [_field(11, _field(1, name)) for name in inputs]
    ports += [_field(12, _field(1, name)) for name in outputs]
    return b"".join([*ports, *parts])


def model(*parts):
    """A graph from "x", of shape [1, 1, "time"], to "y", with these parts too."""
    main = [
        graph_input("x", [1, 1, "time"]),
        *parts,
        node("Relu", ["x"], "y"),
        _field(12, _field(1, "y")),
    ]
    return _field(1, 8) + _field(7, b"".join(main)) + _field(8, _field(2, 17))


def with_relu(file):
    """Adds a path from "relu_in" to "relu_out". A repeated graph field merges."""
    parts = [
        graph_input("relu_in", [1]),
        node("Relu", ["relu_in"], "relu_out"),
        _field(12, _field(1, "relu_out")),
    ]
    return file + _field(7, b"".join(parts))
