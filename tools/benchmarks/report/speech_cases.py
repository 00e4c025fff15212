"""Reads the published speech models, and readies those in ONNX for the peers."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import onnx_files
from .lab import Lab
from .onnx_files import OnnxFile
from .onnxruntime import open_session
from .packages import need
from .subjects import Array

Signals = Mapping[str, Array]  # By port. The first axis is the step.


@dataclass(frozen=True)
class Case:
    model: Path
    flags: list[str]  # For our converter.
    outputs: list[str]
    states: dict[str, str]  # The output that feeds each input.
    constants: dict[str, int]

    @property
    def name(self) -> str:
        return self.model.parent.name

    def inputs(self, names: Iterable[str]) -> Signals:
        with np.load(self.model.parent / "input.npz") as arrays:
            return {name: arrays[name] for name in names}


def _read(path: Path) -> Case:
    facts = json.loads(path.read_text(encoding="utf-8"))
    return Case(
        path.parent / facts["model"],
        facts["flags"],
        facts["outputs"],
        facts.get("state", {}),
        facts.get("constants", {}),
    )


def cases(lab: Lab) -> list[Case]:
    return [*map(_read, sorted(lab.shared.glob("cases/speech/*/case.json")))]


def rows(signals: Signals) -> Array:
    """A row for each step, with the ports end to end."""
    parts = [x.reshape(len(x), -1) for x in signals.values()]
    return np.ascontiguousarray(np.hstack(parts), np.float32)


def reference(case: Case, inputs: Signals) -> Signals:
    """What ONNX Runtime makes of the published file, a step at a time."""
    session = open_session(case.model)
    given = {name: np.array(x) for name, x in case.constants.items()}
    for port in session.get_inputs():
        if port.name in case.states:
            shape = [size if isinstance(size, int) else 1 for size in port.shape]
            given[port.name] = np.zeros(shape, np.float32)
    results = []
    for values in zip(*inputs.values(), strict=True):
        given.update(zip(inputs, values, strict=True))
        found = session.run([*case.outputs, *case.states.values()], given)
        given.update(zip(case.states, found[len(case.outputs) :], strict=True))
        results.append(found)
    return {n: np.array([y[i] for y in results]) for i, n in enumerate(case.outputs)}


def onnx_file(lab: Lab, case: Case, inputs: Signals, outputs: Signals) -> OnnxFile:
    """The published graph, told what our converter is: constants and wanted outputs."""
    onnx = need("onnx")
    model = onnx.load(case.model)
    graph = model.graph
    for name, x in case.constants.items():
        graph.initializer.append(onnx.numpy_helper.from_array(np.array(x), name))
    declared = onnx_files.shapes(graph.input)
    given = {name: [*x.shape[1:]] for name, x in inputs.items()}
    taken = {name: [*y.shape[1:]] for name, y in outputs.items()}
    for old, new in case.states.items():
        given[old] = taken[new] = declared[old]
    for ports, names in ((graph.input, given), (graph.output, taken)):
        by_name = {port.name: port for port in ports}
        del ports[:]
        ports.extend(by_name[name] for name in names)
    return OnnxFile(onnx_files.save(lab, model), given, taken, len(case.states))
