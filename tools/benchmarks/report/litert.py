"""Converts a plain graph for LiteRT, and steps it there."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import steps
from .packages import need
from .plain import Plain


def _operations(tf: Any) -> dict[str, Callable[..., Any]]:
    return {
        "Add": tf.add,
        "Concat": lambda *parts, axis: tf.concat(parts, axis),
        "Div": tf.divide,
        "Gather": lambda x, places, axis: tf.gather(x, places, axis=axis),
        "Gemm": lambda x, w, bias, **_: tf.nn.bias_add(tf.matmul(x, w.T), bias),
        "Mul": tf.multiply,
        "ReduceMean": lambda x, axes: tf.reduce_mean(x, axes, keepdims=True),
        "Relu": tf.nn.relu,
        "Reshape": lambda x, shape: tf.reshape(x, shape.tolist()),
        "Sigmoid": tf.sigmoid,
        "Slice": lambda x, start, end, _: x[:, int(start[0]) : int(end[0])],
        "Split": partial(_split, tf),
        "Sqrt": tf.sqrt,
        "Sub": tf.subtract,
        "Tanh": tf.tanh,
    }


def _split(tf: Any, x: Any, sizes: Any, axis: int) -> Any:
    """In the ways that XNNPACK takes: into a few equal parts, or as slices."""
    if len(set(sizes)) == 1 and len(sizes) <= 4:
        return tf.split(x, len(sizes), axis)
    ends = sizes.cumsum().tolist()
    return [x[:, a:b] for a, b in zip([0, *ends], ends, strict=False)]


def convert(plain: Plain, *, int8: bool = False) -> bytes:
    """In LiteRT's usual int8, its kernels quantise each input as they go."""
    tf = need("tensorflow")
    operations = _operations(tf)

    def step(**inputs: Any) -> dict[str, Any]:
        values = plain.constants | inputs
        for op in plain.operations:
            operands = (values[name] for name in op.operands)
            results = tf.nest.flatten(operations[op.kind](*operands, **op.attributes))
            values.update(zip(op.results, results, strict=True))
        return {v.name: values[v.name] for v in plain.outputs}

    module = tf.Module()
    module.step = tf.function(step, autograph=False)
    specs = {v.name: tf.TensorSpec([1, v.size], name=v.name) for v in plain.inputs}
    function = module.step.get_concrete_function(**specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], module)
    converter.optimizations = [tf.lite.Optimize.DEFAULT] if int8 else []
    return bytes(converter.convert())


def start(plain: Plain, file: bytes) -> steps.Step:
    """An Interpreter costs about 4 µs less a call than a CompiledModel."""
    module = need("ai_edge_litert.interpreter")
    interpreter = module.Interpreter(model_content=file, num_threads=1)
    interpreter.allocate_tensors()
    signature = interpreter.get_signature_runner()
    inputs, outputs = (
        [interpreter.tensor(details[v.name]["index"])() for v in ports]
        for details, ports in (
            (signature.get_input_details(), plain.inputs),
            (signature.get_output_details(), plain.outputs),
        )
    )
    # The wrapper refuses to run while there are views, lest a tensor be resized.
    call = steps.holding(interpreter._interpreter.Invoke, interpreter, file)
    return steps.copied(inputs, outputs, len(inputs) - 1, call)
