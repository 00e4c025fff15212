"""Converts a model for MNN, and steps it there.

It uses a Session, since from Python a Module takes several times as long.
"""

import sys
from functools import partial
from pathlib import Path

from .lab import run_command
from .onnx_files import OnnxFile
from .packages import need
from .steps import Step, copied, holding

# The mnnconvert command wraps this in code that reports each use to its makers.
_CONVERT = "import sys, _tools; _tools.mnnconvert(sys.argv)"


def _with_pads_as_outputs(source: Path) -> Path:
    onnx = need("onnx")
    model, path = onnx.load(source), source.with_suffix(".pads.onnx")
    for node in model.graph.node:
        if node.op_type == "Pad":
            model.graph.output.add(name=node.output[0])
    onnx.save(model, path)
    return path


def _convert(source: Path, *, loops: bool) -> str:
    output = source.with_suffix(".loops.mnn" if loops else ".mnn")
    flags = ["-f", "ONNX", "--modelFile", source, "--MNNModel", output]
    flags += ["--optimizePrefer", "2", *([] if loops else ["--useOriginRNNImpl"])]
    run_command(sys.executable, "-c", _CONVERT, *flags)
    return str(output)


def start(file: OnnxFile, *, loops: bool = True, fuse_pads: bool = True) -> Step:
    """The defaults are MNN's, and each fails on some models.

    A Session cannot run the `loops` that stand for a recurrent layer over a sequence.
    FastEnhancer comes out wrong unless its Pad is kept apart from the copies beside it.
    """
    source = file.path if fuse_pads else _with_pads_as_outputs(file.path)
    interpreter = need("MNN").Interpreter(_convert(source, loops=loops))
    session = interpreter.createSession({"numThread": 1, "precision": "high"})
    inputs = [interpreter.getSessionInput(session, name) for name in file.inputs]
    for tensor, shape in zip(inputs, file.inputs.values(), strict=True):
        interpreter.resizeTensor(tensor, tuple(shape))
    interpreter.resizeSession(session)
    if interpreter.runSession(session):
        raise RuntimeError("a Session cannot run this graph")
    outputs = [interpreter.getSessionOutput(session, name) for name in file.outputs]
    given, taken = ([t.getNumpyData() for t in side] for side in (inputs, outputs))
    call = holding(partial(interpreter.runSession, session), inputs, outputs)
    return copied(given, taken, file.states, call)
