"""Fused TFLite layers that today's converter no longer writes."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

RELU, TANH = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.TANH


def one_node(operator, options, inputs, output_shape):
    """An input is weights, None, or a shape: the first is data, and the rest state."""
    buffers, tensors, places = [schema.BufferT()], [], []
    for i, given in enumerate([*inputs, output_shape]):
        places.append(-1 if given is None else len(tensors))
        if isinstance(given, np.ndarray):
            tensors.append(
                schema.TensorT(given.shape, buffer=len(buffers), name=f"t{i}")
            )
            buffers.append(schema.BufferT(given.ravel().view(np.uint8)))
        elif given is not None:
            is_state = 0 < i < len(inputs)
            tensors.append(schema.TensorT(given, name=f"t{i}", isVariable=is_state))
    kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
    node = schema.OperatorT(0, places[:-1], places[-1:], kind, options)
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(operator, builtinCode=operator)],
        subgraphs=[schema.SubGraphT(tensors, [0], places[-1:], [node])],
        buffers=buffers,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def svdf(case):
    weights = case.uniform(8, 3), case.uniform(8, 5), case.uniform(4)
    options = schema.SVDFOptionsT(2, RELU)
    inputs = [[1, 3], *weights, [1, 40]]
    return one_node(schema.BuiltinOperator.SVDF, options, inputs, [1, 4]), (1, 3)


def lstm(case, coupled):
    """With peepholes, a projection and both clips."""

    def gates(count, *shape):
        first = None if coupled else case.uniform(*shape)
        return [first, *(case.uniform(*shape) for _ in range(count - 1))]

    inputs = [[1, 1, 3], *gates(4, 5, 3), *gates(4, 5, 2), *gates(3, 5), *gates(4, 5)]
    inputs += [case.uniform(2, 5), case.uniform(2) / 4, [1, 2], [1, 5], *[None] * 4]
    options = schema.UnidirectionalSequenceLSTMOptionsT(TANH, 0.6, 0.3)
    operator = schema.BuiltinOperator.UNIDIRECTIONAL_SEQUENCE_LSTM
    return one_node(operator, options, inputs, [1, 1, 2]), (1, 1, 3)
