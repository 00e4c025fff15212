"""The forms of a model that are offered to the peers that read ONNX."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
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
    """Ports have their shapes for one step. The last `states` of each side pair up."""

    path: Path
    inputs: dict[str, list[int]]
    outputs: dict[str, list[int]]
    states: int


def shapes(ports: Any) -> dict[str, list[int]]:
    """An axis of no fixed length gets 1."""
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


def save(lab: Lab, model: Any) -> Path:
    path = subjects.new_file(lab, ".onnx")
    need("onnx").save(model, path)
    return path


def _with_one_input(lab: Lab, model: Any) -> OnnxFile:
    """For a model whose ports after the first are its states."""
    inputs, outputs = shapes(model.graph.input), shapes(model.graph.output)
    return OnnxFile(save(lab, model), inputs, outputs, len(inputs) - 1)


def _sort(graph: Any) -> None:
    """Puts each node after its inputs, as onnxsim needs and some converters forget."""
    makers = {name: i for i, node in enumerate(graph.node) for name in node.output}
    makers.pop("", None)  # An optional value that is left out.
    placed: dict[int, Any] = {}

    def place(index: int) -> None:
        if index not in placed:
            node = graph.node[index]
            for name in node.input:
                if name in makers:
                    place(makers[name])
            placed[index] = node

    for index in range(len(graph.node)):
        place(index)
    del graph.node[:]
    graph.node.extend(placed.values())


def _take_branches(graph: Any) -> bool:
    """Replaces each If on a constant with its branch. Returns whether there was one."""
    onnx = need("onnx")
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes, found = [], False
    for node in graph.node:
        if node.op_type != "If" or node.input[0] not in constants:
            nodes.append(node)
            continue
        holds = onnx.numpy_helper.to_array(constants[node.input[0]]).item()
        name = "then_branch" if holds else "else_branch"
        branch, found = onnx.helper.get_node_attr_value(node, name), True
        graph.initializer.extend(branch.initializer)
        nodes += branch.node
        for inner, outer in zip(branch.output, node.output, strict=True):
            nodes.append(onnx.helper.make_node("Identity", [inner.name], [outer]))
    del graph.node[:]
    graph.node.extend(nodes)
    return found


def with_simplified(lab: Lab, file: OnnxFile) -> dict[str, OnnxFile]:
    model = need("onnx").load(file.path)
    _sort(model.graph)
    while True:
        # That optimiser breaks nested Ifs, such as Silero's.
        model, _ = need("onnxsim").simplify(
            model,
            overwrite_input_shapes=file.inputs,
            skipped_optimizers=["eliminate_if_with_const_cond"],
        )
        if not _take_branches(model.graph):
            break
    return {"original": file, "simplified": replace(file, path=save(lab, model))}


def forms(lab: Lab, source: Path, plains: Mapping[str, Plain]) -> dict[str, OnnxFile]:
    files = with_simplified(lab, _with_one_input(lab, need("onnx").load(source)))
    return files | {n: _with_one_input(lab, _from_plain(p)) for n, p in plains.items()}
