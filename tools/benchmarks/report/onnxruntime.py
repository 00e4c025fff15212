"""Steps a model in ONNX Runtime."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import steps
from .onnx_files import OnnxFile
from .packages import need
from .subjects import Array


def open_session(path: Path) -> Any:
    """On one thread, with all optimisations."""
    onnxruntime = need("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options)


def start(file: OnnxFile) -> steps.Step:
    session = open_session(file.path)

    def bind(inputs: list[Array], outputs: list[Array]) -> Callable[[], object]:
        binding = session.io_binding()
        for attach, names, arrays in (
            (binding.bind_input, file.inputs, inputs),
            (binding.bind_output, file.outputs, outputs),
        ):
            for name, x in zip(names, arrays, strict=True):
                attach(name, "cpu", 0, np.float32, x.shape, x.ctypes.data)
        # This is run_with_iobinding, less its wrapper in Python.
        call = partial(session._sess.run_with_iobinding, binding._iobinding, None)
        return steps.holding(call, session, binding, inputs, outputs)

    inputs, outputs = [*file.inputs.values()], [*file.outputs.values()]
    return steps.bound(inputs, outputs, file.states, bind)
