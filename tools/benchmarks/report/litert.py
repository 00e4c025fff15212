"""Gives LiteRT a model that only exists in another format, in its usual int8.

The graph is the one that our importer makes, with its constants folded. LiteRT's
converter then quantises the weights, and its kernels quantise each input as they go.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from .page import ReportError
from .recordings import Steps

# By their numbers in numerics/functions.h. They are those that these models use.
_UNARY = {0: tf.nn.relu, 4: tf.sigmoid, 5: tf.tanh, 9: tf.sqrt}
_BINARY = {0: tf.add, 2: tf.multiply}


def _floats(data: bytes) -> Steps:
    return np.frombuffer(data, np.float32)


def _linear(node: dict[str, Any], x: Any) -> Any:
    bias = _floats(node["bias"])
    weights = _floats(node["weights"]).reshape(len(bias), -1)
    vectors = tf.reshape(x, [-1, weights.shape[1]])
    return tf.reshape(tf.nn.bias_add(tf.matmul(vectors, weights.T), bias), [1, -1])


def _gather(node: dict[str, Any], *inputs: Any) -> Any:
    """As slices, if there are few."""
    indices = np.frombuffer(node["indices"], np.int32)
    x = tf.concat([*inputs, *([tf.zeros([1, 1])] if indices.min() < 0 else [])], 1)
    indices = indices % x.shape[1]
    runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
    if len(runs) > 8:
        return tf.gather(x, indices, axis=1)
    return tf.concat([x[:, run[0] : run[-1] + 1] for run in runs], 1)


def _lstm(_: dict[str, Any], x: Any, h: Any, cell: Any) -> Any:
    i, f, g, o = tf.split(x + h, 4, 1)
    cell = tf.sigmoid(f) * cell + tf.sigmoid(i) * tf.tanh(g)
    return tf.sigmoid(o) * tf.tanh(cell), cell


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "linear": _linear,
    "gather": _gather,
    "lstm": _lstm,
    "unary": lambda node, x: _UNARY[node["function"]](x),
    "binary": lambda node, a, b: _BINARY[node["function"]](a, b),
}


def _to_int8(graph: Any) -> bytes:
    """Its inputs are x and s0, s1 and so on, and its outputs y and the same."""
    states = {f"s{i}": state for i, state in enumerate(graph.states())}
    given = {"x": graph.inputs()[0]} | {name: s[0] for name, s in states.items()}
    taken = {"y": graph.outputs()[0]} | {name: s[1] for name, s in states.items()}

    def step(**inputs: Any) -> dict[str, Any]:
        values = {value: inputs[name] for name, value in given.items()}
        for node in graph.nodes():
            if node["kind"] not in _OPERATIONS:
                raise ReportError(f"LiteRT cannot be given a {node['kind']}")
            results = _OPERATIONS[node["kind"]](
                node, *(values[v] for v in node["inputs"])
            )
            results = results if isinstance(results, tuple) else (results,)
            values.update(zip(node["outputs"], results, strict=True))
        return {name: values[value] for name, value in taken.items()}

    module = tf.Module()
    module.step = tf.function(step, autograph=False)
    sizes = graph.value_sizes()
    specs = {name: tf.TensorSpec([1, sizes[v]], name=name) for name, v in given.items()}
    function = module.step.get_concrete_function(**specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], module)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    return bytes(converter.convert())


class LiteRtInt8:
    """Attributes:
    step: Runs it once on the last inputs. It does not carry the state.
    """

    def __init__(self, graph: Any) -> None:
        file = _to_int8(graph)
        interpreter = Interpreter(model_content=file, num_threads=1)
        interpreter.allocate_tensors()
        self._call = interpreter.get_signature_runner()
        self._initial = {
            f"s{i}": _floats(s[2])[None] for i, s in enumerate(graph.states())
        }
        self._timed = Interpreter(model_content=file, num_threads=1)
        self._timed.allocate_tensors()
        for port in self._timed.get_input_details():
            self._timed.set_tensor(
                port["index"], np.full(port["shape"], 0.1, np.float32)
            )
        self.step: Callable[[], None] = self._timed.invoke

    def run(self, steps: Steps) -> Steps:
        state, outputs = self._initial, []
        for x in steps:
            state = self._call(x=x[None], **state)
            outputs.append(state.pop("y")[0])
        return np.array(outputs)
