"""The sections that race published speech models against their best runtimes."""

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from . import onnx_files, onnx_peers, speech_cases, standings, steps, subjects
from .figures import Ratio, fastest, geometric_mean, ratio
from .lab import Lab
from .packages import need
from .page import ReportError, UnavailableError
from .speech_cases import Case, Signals
from .subjects import Array

# Gives a stream for each peer that can run a case.
_Peers = Callable[[Lab, Case, Signals], Mapping[str, steps.Step]]

_LEAST_DB = 50  # What our default type must reach on these models.
_HEAT_SECONDS = 1
_FINAL_SECONDS = 5


def _litert(_lab: Lab, case: Case, _inputs: Signals) -> dict[str, steps.Step]:
    """On one thread, with its inputs set beforehand."""
    module = need("ai_edge_litert.interpreter")
    interpreter = module.Interpreter(str(case.model), num_threads=1)
    interpreter.allocate_tensors()
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], np.ones(port["shape"], port["dtype"]))

    def step(values: Array) -> Array:
        interpreter.invoke()
        return values

    return {"LiteRT": step}


def _onnx(
    peers: Sequence[str], lab: Lab, case: Case, inputs: Signals
) -> dict[str, steps.Step]:
    """Each peer's fastest way that agrees with ONNX Runtime."""
    outputs = speech_cases.reference(case, inputs)
    original = speech_cases.onnx_file(lab, case, inputs, outputs)
    files = onnx_files.with_simplified(lab, original)
    x, y = speech_cases.rows(inputs), speech_cases.rows(outputs)
    *cuts, _ = itertools.accumulate(each[0].size for each in outputs.values())
    check = partial(standings.enter, inputs=x, expected=y, cuts=cuts)
    heat = partial(steps.race, _HEAT_SECONDS * lab.effort, inputs=x)
    field = {}
    for peer in peers:
        title, ways = f"{case.name}, {peer}", onnx_peers.ways(peer, files)
        if best := standings.qualify(title, ways, check, _LEAST_DB, heat):
            field[peer] = best.step
    return field


def _copies(lab: Lab, model: Path) -> float:
    layers = json.loads(lab.run("sparse-matmul", "bench", model, "--json"))["layers"]
    return sum(each["share"] for each in layers if each["operation"] == "gather")


def _row(lab: Lab, case: Case, peers: _Peers) -> tuple[Ratio, list[str]]:
    model = subjects.convert(lab, case.model, None, *case.flags)
    ports = json.loads(lab.run("sparse-matmul", "inspect", model, "--json"))["inputs"]
    inputs = case.inputs(port["name"] for port in ports)
    field = peers(lab, case, inputs)
    if not field:
        raise ReportError(f"no peer runs {case.model}")
    times = steps.race(
        _FINAL_SECONDS * lab.effort,
        {**field, "ours": steps.ours(model)},
        speech_cases.rows(inputs),
    )
    gains = {peer: ratio(times[peer], times["ours"]) for peer in field}
    listed = ", ".join(f"{peer} {gain}" for peer, gain in gains.items())
    print(f"{case.name}, ratios: {listed}", flush=True)
    best = min(gains, key=lambda peer: gains[peer].fastest)
    return gains[best], [
        f"`{case.name}`",
        f"{fastest(times[best])}, {best}",
        fastest(times["ours"]),
        f"{gains[best].fastest:.1f}",
        f"{_copies(lab, model):.0%}",
    ]


def _table(
    lab: Lab, is_wanted: Callable[[Path], bool], peers: _Peers, *packages: str
) -> str:
    cases = [case for case in speech_cases.cases(lab) if is_wanted(case.model)]
    if not cases:
        raise UnavailableError(f"there are no speech cases in {lab.shared}")
    with steps.pinned():
        for package in ("sparse_matmul", *packages):
            need(package)
        gains, rows = zip(*(_row(lab, case, peers) for case in cases), strict=True)
    header = ["One thread, default type", "Best peer", "Ours", "Ratio", "Copies"]
    mean = ["Geometric mean", "", "", geometric_mean(gains), ""]
    return lab.table(header, [*rows, mean])


def _is_quantised(model: Path) -> bool:
    return model.suffix == ".onnx" and b"QuantizeLinear" in model.read_bytes()


def _is_float(model: Path) -> bool:
    return model.suffix == ".onnx" and not _is_quantised(model)


def speech(lab: Lab) -> str:
    """The page gets the best peer, and all that was tried is printed."""
    peers = partial(_onnx, onnx_peers.NAMES)
    return _table(lab, _is_float, peers, *onnx_peers.PACKAGES)


def quantised(lab: Lab) -> str:
    return _table(lab, _is_quantised, partial(_onnx, ["ONNX Runtime"]))


def tflite(lab: Lab) -> str:
    return _table(lab, lambda model: model.suffix == ".tflite", _litert)
