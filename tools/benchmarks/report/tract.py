"""Steps a model in tract, through the C functions under its slower Python classes."""

import ctypes
from typing import Any

import numpy as np

from .onnx_files import OnnxFile
from .packages import need
from .steps import Step, apart, joined, scatter
from .subjects import Array


def _load(file: OnnxFile) -> Any:
    model = need("tract").onnx().load(file.path)
    for i, shape in enumerate(file.inputs.values()):
        model.set_input_fact(i, ",".join(map(str, [*shape, "f32"])))
    for i in range(len(file.outputs)):
        model.set_output_fact(i, None)
    return model.into_model().into_runnable()


def _zeros(shape: list[int]) -> ctypes.c_void_p:
    """A tensor that the caller owns."""
    tensor = need("tract").Tensor.from_numpy(np.zeros(shape, np.float32))
    handle: ctypes.c_void_p = tensor.ptr
    tensor.ptr = None
    return handle


def start(file: OnnxFile, *, afresh: bool) -> Step:
    """Each run makes new tensors, and those of the states are the next one's inputs.

    Unless run `afresh`, tract also carries recurrent layers that have no state input.
    """
    runnable, bindings = _load(file), need("tract.bindings")
    runner = runnable if afresh else runnable.spawn_state()
    run = bindings.lib.tract_runnable_run if afresh else bindings.lib.tract_state_run
    destroy = bindings.lib.tract_tensor_destroy
    locate, data = bindings.lib.tract_tensor_as_bytes, ctypes.c_void_p()
    into_data = ctypes.byref(data)

    input_shapes, _ = apart(file.inputs.values(), file.states)
    output_shapes, _ = apart(file.outputs.values(), file.states)
    width = ctypes.sizeof(ctypes.c_void_p)
    given = (ctypes.c_void_p * len(file.inputs))(*map(_zeros, file.inputs.values()))
    taken = (ctypes.c_void_p * len(file.outputs))()
    previous = memoryview(given).cast("B")[len(input_shapes) * width :]
    following = memoryview(taken).cast("B")[len(output_shapes) * width :]
    spent = [
        ctypes.byref(given, i * width) for i in range(len(input_shapes), len(given))
    ]
    spent += [ctypes.byref(taken, i * width) for i in range(len(output_shapes))]

    def view(index: int, shape: list[int]) -> Array:
        locate(ctypes.c_void_p(given[index]), None, None, None, into_data)
        floats = ctypes.cast(data, ctypes.POINTER(ctypes.c_float))
        return np.ctypeslib.as_array(floats, shape).view(np.float32)

    fill = scatter([view(i, shape) for i, shape in enumerate(input_shapes)])
    y, parts = joined(output_shapes)
    results = [
        (
            ctypes.c_void_p.from_buffer(taken, i * width),
            part.data.cast("B"),
            ctypes.c_char * part.nbytes,
        )
        for i, part in enumerate(parts)
    ]

    def step(values: Array) -> Array:
        fill(values)
        if failure := run(runner.ptr, given, taken):
            bindings.check(failure)
        for result, part, kind in results:
            locate(result, None, None, None, into_data)
            part[:] = memoryview(kind.from_address(data.value or 0)).cast("B")
        for tensor in spent:
            destroy(tensor)
        previous[:] = following
        return y

    return step
