"""Builds a small ONNX model, and records what ONNX Runtime makes of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
# The name of a tensor, or a constant. An empty name leaves an input out.
Operand = str | Array | float | list[int]

STEPS = 13
END = 2**63 - 1


class Net:
    """A graph under construction. It is run whole along the axis `time`."""

    def __init__(self, opset: int = 20, prefix: str = "") -> None:
        self.opset = opset
        self.graph = onnx.GraphProto(name="net")
        self.bound: dict[str, Array] = {}  # Inputs that are to be --set.
        self.functions: list[onnx.FunctionProto] = []  # In the domain "local".
        self.time = "time"
        self._prefix = prefix
        self._random = np.random.default_rng(0)
        self._shapes: dict[str, Sequence[int | str]] = {}
        self._states: dict[str, str] = {}
        self._output_time_axes: dict[str, int] = {}

    def random(self, *shape: int) -> Array:
        return self._random.uniform(-1, 1, shape).astype(np.float32)

    def input(self, name: str, *shape: int | str) -> str:
        self._shapes[name] = shape
        self.graph.input.append(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        )
        return name

    def integer_input(self, name: str, value: int) -> str:
        self.bound[name] = np.array(value)
        self.graph.input.append(
            helper.make_tensor_value_info(name, TensorProto.INT64, [])
        )
        return name

    def constant(self, value: Operand) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        name = f"{self._prefix}k{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def node(
        self, op: str, outputs: int, *inputs: Operand, **attributes: Any
    ) -> list[str]:
        stem = f"{self._prefix}t{len(self.graph.node)}"
        names = [f"{stem}_{i}" for i in range(outputs)]
        operands = [self.constant(each) for each in inputs]
        self.graph.node.append(helper.make_node(op, operands, names, **attributes))
        return names

    def op(self, op: str, *inputs: Operand, **attributes: Any) -> str:
        return self.node(op, 1, *inputs, **attributes)[0]

    def output(
        self, name: str, tensor: str, time_axis: int = 0, feeds: str = ""
    ) -> None:
        """Adds a data output, or the next value of the input that it `feeds`."""
        self.graph.node.append(helper.make_node("Identity", [tensor], [name]))
        self.graph.output.append(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        )
        if feeds:
            self._states[feeds] = name
        else:
            self._output_time_axes[name] = time_axis

    def outputs(self, **tensors: str) -> None:
        for name, tensor in tensors.items():
            self.output(name, tensor)

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", self.opset)]
        if any(node.domain == "com.microsoft" for node in self.graph.node):
            opsets.append(helper.make_opsetid("com.microsoft", 1))
        if self.functions:
            opsets.append(helper.make_opsetid("local", 1))
        return helper.make_model(
            self.graph, opset_imports=opsets, ir_version=10, functions=self.functions
        )

    def save_arrays(self, path: Path) -> None:
        """Saves "input.NAME" and "output.NAME", with one row a step."""
        session = onnxruntime.InferenceSession(self.model().SerializeToString())
        frames = {
            name: [size if isinstance(size, int) else 1 for size in shape]
            for name, shape in self._shapes.items()
        }
        states = {name: np.zeros(frames.pop(name), np.float32) for name in self._states}
        data = {name: 2 * self.random(STEPS, *shape) for name, shape in frames.items()}
        names = [output.name for output in self.graph.output]

        def run(inputs: dict[str, Array]) -> dict[str, Array]:
            results = session.run(names, inputs | states | self.bound)
            return dict(zip(names, results, strict=True))

        if any(self.time in shape for shape in self._shapes.values()):
            whole = run(
                {
                    name: np.concatenate(
                        list(rows), self._shapes[name].index(self.time)
                    )
                    for name, rows in data.items()
                }
            )
            expected = {
                name: np.moveaxis(whole[name], axis, 0)
                for name, axis in self._output_time_axes.items()
            }
        else:
            steps = []
            for step in range(STEPS):
                steps.append(run({name: rows[step] for name, rows in data.items()}))
                states.update({i: steps[-1][o] for i, o in self._states.items()})
            expected = {
                name: np.stack([step[name] for step in steps])
                for name in self._output_time_axes
            }
        arrays: dict[str, Any] = {
            f"{kind}.{name}": rows.reshape(len(rows), -1)
            for kind, group in (("input", data), ("output", expected))
            for name, rows in group.items()
        }
        np.savez_compressed(path, **arrays)
