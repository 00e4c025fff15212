"""Converts and runs sparse RNN and linear layers.

Example:
    import sparse_matmul as sm

    sm.convert("model.onnx", "model.smm", sparsity=0.5, block="4x4")
    stream = sm.load("model.smm").stream(threads=2)
    y = stream.run(x)  # [steps, values]
"""

from ._audio import BlockAdapter
from ._convert import convert
from ._core import VERSION as __version__
from ._errors import AccuracyWarning, NotFiniteError, NotTwoFourError
from ._matmul import matmul
from ._model import Model, load
from ._nm import NmMatrix, nm_pack, nm_spmm
from ._ports import Port
from ._streams import Stream, StreamBatch
from .distill import Distilled, distill

__all__ = [
    "AccuracyWarning",
    "BlockAdapter",
    "Distilled",
    "Model",
    "NmMatrix",
    "NotFiniteError",
    "NotTwoFourError",
    "Port",
    "Stream",
    "StreamBatch",
    "__version__",
    "convert",
    "distill",
    "load",
    "matmul",
    "nm_pack",
    "nm_spmm",
]
