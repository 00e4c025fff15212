"""Converts a model for MNN, and steps it there.

It uses a Session, since from Python a Module takes several times as long.
"""

import sys
from functools import cache, partial
from pathlib import Path

from .lab import run_command
from .onnx_files import OnnxFile
from .packages import need
from .steps import Step, copied, holding

# The mnnconvert command wraps this in code that reports each use to its makers.
_CONVERT = "import sys, _tools; _tools.mnnconvert(sys.argv)"


@cache
def _convert(source: Path) -> str:
    output = source.with_suffix(".mnn")
    flags = "-f", "ONNX", "--modelFile", source, "--MNNModel", output
    run_command(sys.executable, "-c", _CONVERT, *flags, "--optimizePrefer", 2)
    return str(output)


def start(file: OnnxFile) -> Step:
    interpreter = need("MNN").Interpreter(_convert(file.path))
    session = interpreter.createSession({"numThread": 1, "precision": "high"})
    inputs = [interpreter.getSessionInput(session, name) for name in file.inputs]
    for tensor, shape in zip(inputs, file.inputs.values(), strict=True):
        interpreter.resizeTensor(tensor, tuple(shape))
    interpreter.resizeSession(session)
    outputs = [interpreter.getSessionOutput(session, name) for name in file.outputs]
    given, taken = ([t.getNumpyData() for t in side] for side in (inputs, outputs))
    call = holding(partial(interpreter.runSession, session), inputs, outputs)
    return copied(given, taken, call)
