"""The peers that read ONNX, and all the ways in which each is tried."""

from collections.abc import Callable, Mapping
from functools import partial

from . import mnn, onnxruntime, openvino, steps, tract
from .onnx_files import OnnxFile

_INTERFACES: dict[str, dict[str, Callable[[OnnxFile], steps.Step]]] = {
    "ONNX Runtime": {"bound": onnxruntime.start},
    "OpenVINO": {
        "bound": partial(openvino.start, stateful=False),
        "stateful": partial(openvino.start, stateful=True),
    },
    "MNN": {
        "session": mnn.start,
        "no loops": partial(mnn.start, loops=False),
        "no loops or fused pads": partial(mnn.start, loops=False, fuse_pads=False),
    },
    "tract": {
        "state": partial(tract.start, afresh=False),
        "afresh": partial(tract.start, afresh=True),
    },
}
NAMES = tuple(_INTERFACES)
PACKAGES = "onnxruntime", "openvino", "MNN", "tract", "onnx", "onnxsim"


def ways(peer: str, files: Mapping[str, OnnxFile]) -> dict[str, steps.Start]:
    return {
        f"{form}, {interface}": partial(start, file)
        for form, file in files.items()
        for interface, start in _INTERFACES[peer].items()
        if file.states or interface != "stateful"
    }
