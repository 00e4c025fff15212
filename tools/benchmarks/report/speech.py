"""The sections on published speech models, beside their runtimes' Python packages."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import subjects
from .figures import number
from .lab import Lab
from .onnxruntime import open_session
from .packages import need
from .page import UnavailableError
from .steps import pinned

_ROUNDS = 5
_SECONDS_IN_ROUND = 0.2


def _litert_step(folder: Path, case: dict[str, Any]) -> Callable[[], object]:
    """On one thread, with its inputs set beforehand."""
    module = need("ai_edge_litert.interpreter")
    interpreter = module.Interpreter(str(folder / case["model"]), num_threads=1)
    interpreter.allocate_tensors()
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], np.ones(port["shape"], port["dtype"]))
    step: Callable[[], object] = interpreter.invoke
    return step


def _onnxruntime_step(folder: Path, case: dict[str, Any]) -> Callable[[], object]:
    """On one thread, with its buffers bound beforehand."""
    session = open_session(folder / case["model"])
    given = {name: x[len(x) // 2] for name, x in np.load(folder / "input.npz").items()}
    given |= {name: np.array(x) for name, x in case.get("constants", {}).items()}
    binding = session.io_binding()
    for port in session.get_inputs():
        if port.name not in given:
            shape = [size if isinstance(size, int) else 1 for size in port.shape]
            given[port.name] = np.zeros(shape, np.float32)
        binding.bind_cpu_input(port.name, given[port.name])
    for port in session.get_outputs():
        binding.bind_output(port.name)
    # The binding does not keep the arrays alive.
    return lambda: (session.run_with_iobinding(binding), given)


def _time(step: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1e6 * float(np.median(times))


def _row(lab: Lab, folder: Path, case: dict[str, Any]) -> tuple[float, list[str]]:
    is_onnx = case["model"].endswith(".onnx")
    step = (_onnxruntime_step if is_onnx else _litert_step)(folder, case)
    model = subjects.new_file(lab, ".smm")
    lab.run(
        "sparse-matmul", "convert", folder / case["model"], "-o", model, *case["flags"]
    )
    ours, theirs = [], []
    arrays = np.load(folder / "input.npz")
    ports = json.loads(lab.run("sparse-matmul", "inspect", model, "--json"))["inputs"]
    inputs = [arrays[port["name"]] for port in ports]
    data = subjects.raw_file(lab, np.hstack([x.reshape(len(x), -1) for x in inputs]))
    field = {"ours": {"task": "step", "path": model, "data": data}}
    for _ in range(_ROUNDS if lab.effort > 0 else 1):
        ours.append(float(np.median(lab.race(_SECONDS_IN_ROUND, field)["ours"])))
        theirs.append(_time(step, _SECONDS_IN_ROUND * lab.effort))
    gain = float(np.median(np.divide(theirs, ours)))
    layers = json.loads(lab.run("sparse-matmul", "bench", model, "--json"))["layers"]
    copies = sum(each["share"] for each in layers if each["operation"] == "gather")
    cells = number(min(theirs)), number(min(ours)), f"{gain:.1f}", f"{copies:.0%}"
    return gain, [f"`{folder.name}`", *cells]


def _table(lab: Lab, peer: str, is_wanted: Callable[[Path], bool]) -> str:
    results = []
    with pinned():
        for path in sorted(lab.shared.glob("cases/speech/*/case.json")):
            case = json.loads(path.read_text(encoding="utf-8"))
            if is_wanted(path.parent / case["model"]):
                results.append(_row(lab, path.parent, case))
    if not results:
        raise UnavailableError(f"there are no speech cases in {lab.shared}")
    gains, rows = zip(*results, strict=True)
    mean = ["Geometric mean", "", "", f"**{np.exp(np.mean(np.log(gains))):.1f}**", ""]
    header = ["One thread, default type", peer, "Ours", "Ratio", "Copies"]
    return lab.table(header, [*rows, mean])


def _is_quantised(model: Path) -> bool:
    return b"QuantizeLinear" in model.read_bytes()


def speech(lab: Lab) -> str:
    return _table(
        lab, "ONNX Runtime", lambda m: m.suffix == ".onnx" and not _is_quantised(m)
    )


def quantised(lab: Lab) -> str:
    return _table(
        lab, "ONNX Runtime", lambda m: m.suffix == ".onnx" and _is_quantised(m)
    )


def tflite(lab: Lab) -> str:
    return _table(lab, "LiteRT", lambda model: model.suffix == ".tflite")
