"""Steps a model in tract, through the C functions under its slower Python classes."""

import ctypes
from typing import Any

import numpy as np

from .onnx_files import OnnxFile
from .packages import need
from .steps import Step
from .subjects import Array


def _load(file: OnnxFile) -> Any:
    model = need("tract").onnx().load(file.path)
    for i, shape in enumerate(file.inputs.values()):
        model.set_input_fact(i, ",".join(map(str, [*shape, "f32"])))
        model.set_output_fact(i, None)
    return model.into_model().into_runnable().spawn_state()


def _zeros(shape: list[int]) -> ctypes.c_void_p:
    """A tensor that the caller owns."""
    tensor = need("tract").Tensor.from_numpy(np.zeros(shape, np.float32))
    handle: ctypes.c_void_p = tensor.ptr
    tensor.ptr = None
    return handle


def start(file: OnnxFile) -> Step:
    """Each run makes new tensors, and those of the states are the next one's inputs."""
    state, bindings = _load(file), need("tract.bindings")
    run, destroy = bindings.lib.tract_state_run, bindings.lib.tract_tensor_destroy
    locate, data = bindings.lib.tract_tensor_as_bytes, ctypes.c_void_p()
    into_data = ctypes.byref(data)

    count, width = len(file.inputs), ctypes.sizeof(ctypes.c_void_p)
    handles = ctypes.c_void_p * count
    given, taken = handles(*map(_zeros, file.inputs.values())), handles()
    previous, following = (memoryview(h).cast("B")[width:] for h in (given, taken))
    result = ctypes.c_void_p.from_buffer(taken)
    spent = [ctypes.byref(given, i * width) for i in range(1, count)]
    spent.append(ctypes.byref(result))

    locate(ctypes.c_void_p(given[0]), None, None, None, into_data)
    floats = ctypes.cast(data, ctypes.POINTER(ctypes.c_float))
    x = np.ctypeslib.as_array(floats, next(iter(file.inputs.values()))).reshape(-1)
    y = np.empty(next(iter(file.outputs.values())), np.float32)
    y_bytes, y_type = y.data.cast("B"), ctypes.c_char * y.nbytes

    def step(values: Array) -> Array:
        x[...] = values
        if failure := run(state.ptr, given, taken):
            bindings.check(failure)
        locate(result, None, None, None, into_data)
        y_bytes[:] = memoryview(y_type.from_address(data.value or 0)).cast("B")
        for tensor in spent:
            destroy(tensor)
        previous[:] = following
        return y

    return step
