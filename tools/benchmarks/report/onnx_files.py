"""The forms of a model that are offered to the peers that read ONNX."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import subjects
from .lab import Lab
from .packages import need
from .plain import Plain, Value

_OPSET = 13
_IR_VERSION = 7


@dataclass(frozen=True)
class OnnxFile:
    """Ports have their shapes for one step. After the first, they are the states."""

    path: Path
    inputs: dict[str, list[int]]
    outputs: dict[str, list[int]]


def _shapes(ports: Any) -> dict[str, list[int]]:
    return {
        port.name: [axis.dim_value or 1 for axis in port.type.tensor_type.shape.dim]
        for port in ports
    }


def _from_plain(plain: Plain) -> Any:
    onnx = need("onnx")
    helper = onnx.helper

    def ports(values: list[Value]) -> list[Any]:
        dtype = onnx.TensorProto.FLOAT
        return [
            helper.make_tensor_value_info(v.name, dtype, [1, v.size]) for v in values
        ]

    nodes = [
        helper.make_node(op.kind, op.operands, op.results, **op.attributes)
        for op in plain.operations
    ]
    constants = [onnx.numpy_helper.from_array(x, n) for n, x in plain.constants.items()]
    graph = helper.make_graph(
        nodes, "plain", ports(plain.inputs), ports(plain.outputs), constants
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def forms(lab: Lab, source: Path, plains: Mapping[str, Plain]) -> dict[str, OnnxFile]:
    onnx = need("onnx")
    original = onnx.load(source)
    simplified, _ = need("onnxsim").simplify(
        onnx.load(source), overwrite_input_shapes=_shapes(original.graph.input)
    )
    models = {"original": original, "simplified": simplified}
    models |= {name: _from_plain(plain) for name, plain in plains.items()}
    files = {}
    for name, model in models.items():
        path, graph = subjects.new_file(lab, ".onnx"), model.graph
        onnx.save(model, path)
        files[name] = OnnxFile(path, _shapes(graph.input), _shapes(graph.output))
    return files
