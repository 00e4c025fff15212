"""What `distill` takes and returns. None of it needs PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from .._model import Model

# Of the outputs, the original's outputs and the inputs, which are tensors.
Loss: TypeAlias = Callable[[Any, Any, Any], Any]
Metric: TypeAlias = Callable[[Model], float]


@dataclass(frozen=True)
class Distilled:
    """How the file that was written did.

    Attributes:
        sparsity: The share of the blocks that is gone.
        snr: That of its worst output against the original, on the held-out data.
        loss: Also on those data.
        metric: What the metric gave it, if there was one.
        original_metric: The same for the original.
        interrupted: Whether Ctrl-C cut the training short.
    """

    sparsity: float
    snr: float
    loss: float
    metric: float | None
    original_metric: float | None
    interrupted: bool
