"""Steps a model in OpenVINO, which can keep the states itself or be given them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import steps
from .onnx_files import OnnxFile
from .packages import need
from .subjects import Array

_SETTINGS = {
    "PERFORMANCE_HINT": "LATENCY",
    "INFERENCE_NUM_THREADS": 1,
    "INFERENCE_PRECISION_HINT": "f32",  # Or it takes bfloat16 where the CPU has it.
    "ENABLE_CPU_PINNING": False,  # We pin it.
}


def start(file: OnnxFile, *, stateful: bool) -> steps.Step:
    openvino = need("openvino")
    core = openvino.Core()
    model = core.read_model(file.path)
    model.reshape(file.inputs)
    if stateful:
        old, new = (steps.apart(p, file.states)[1] for p in (file.inputs, file.outputs))
        states = dict(zip(old, new, strict=True))
        passes = need("openvino.passes")
        manager = passes.Manager()
        manager.register_pass(passes.MakeStateful(states))
        manager.run_passes(model)
    compiled = core.compile_model(model, "CPU", _SETTINGS)
    requests: list[Any] = []

    def bind(inputs: list[Array], outputs: list[Array]) -> Callable[[], object]:
        if not (stateful and requests):
            requests.append(compiled.create_infer_request())
        request = requests[-1]
        for attach, arrays in (
            (request.set_input_tensor, inputs),
            (request.set_output_tensor, outputs),
        ):
            for i, x in enumerate(arrays):
                attach(i, openvino.Tensor(x, shared_memory=True))
        # The base class skips the wrapper's conversion of inputs and outputs.
        infer = super(openvino.InferRequest, request).infer
        return steps.holding(partial(infer, {}, True, False), inputs, outputs)

    kept = file.states if stateful else 0
    inputs, _ = steps.apart(file.inputs.values(), kept)
    outputs, _ = steps.apart(file.outputs.values(), kept)
    return steps.bound(inputs, outputs, file.states - kept, bind)
