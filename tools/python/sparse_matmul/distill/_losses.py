"""What to minimise, where the user does not say."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from .._arrays import Floats
from .._model import Model
from .._ports import Port

# Of the input's power. Below it, a step's error counts by its square.
_SMALL_ERROR = 1e-5


def _span(port: Port) -> slice:
    return slice(port.offset, port.offset + port.size)


def _is_spectrum(x: Floats) -> bool:
    """Whether it has many magnitudes, of which most are far below the largest."""
    return x.shape[1] >= 16 and x.min() >= 0 and bool(2 * np.median(x) < x.mean())


class DefaultLoss:
    """The sum of each output's squared error, over that output's variance.

    An output in [0, 1] that is as long as an input of magnitudes is a mask. What
    counts is then the error of their product: its norm in each step, so that a few
    loud steps do not decide everything.

    Attributes:
        notes: What it takes to be a mask, a line each.
    """

    def __init__(
        self, model: Model, inputs: Sequence[Floats], outputs: Sequence[Floats]
    ) -> None:
        x, y = np.concatenate(inputs), np.concatenate(outputs)
        self.notes: list[str] = []
        self._terms: list[tuple[slice, slice | None, float]] = []
        for port in model.outputs:
            values = y[:, _span(port)].astype(np.float64)
            masked = [
                source
                for source in model.inputs
                if source.size == port.size and _is_spectrum(x[:, _span(source)])
            ]
            if masked and values.min() >= 0 and values.max() <= 1:
                power = np.square(x[:, _span(masked[0])], dtype=np.float64).mean()
                self._terms.append((_span(port), _span(masked[0]), float(power)))
                self.notes.append(
                    f"Output {port.name!r} looks like a mask for {masked[0].name!r}, "
                    "so its errors count by loudness. A loss of your own replaces that."
                )
            else:
                power = values.var(0).mean() or np.square(values).mean() or 1
                self._terms.append((_span(port), None, float(power)))

    def __call__(self, outputs: Tensor, targets: Tensor, inputs: Tensor) -> Tensor:
        errors = outputs - targets
        terms = []
        for span, masked, power in self._terms:
            if masked is None:
                terms.append(errors[..., span].square().mean() / power)
                continue
            powers = (errors[..., span] * inputs[..., masked]).square().mean(2) / power
            terms.append((powers + _SMALL_ERROR).sqrt().mean() - _SMALL_ERROR**0.5)
        return torch.stack(terms).sum()
