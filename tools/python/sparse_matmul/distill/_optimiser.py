"""Adam, as if each matrix's inputs had no mean, no correlation and one spread.

Real inputs, such as a spectrum's bins, rise and fall together. Plain Adam then takes
steps that are far too large in that one direction, and too small in all the others.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._network import Network
from ._operations import Depthwise
from ._surgeon import Patient

_MOMENTUM = 0.9
_MEMORY = 0.99

# A step is at most this many times as long as one that would double the loss, were it
# all noise. So sensitive rows move gently, as does all of a model that is nearly right.
_TRUST = 8
# Beside the size of their weights: the longest step of a matrix, and that of a filter.
_LONGEST_STEP = 0.005
_FILTER_STEP = 0.001

# A gradient is clipped to this many times the usual norm.
_CLIP = 2


class _Adam:
    def __init__(self) -> None:
        self._updates = 0
        self._mean = self._square = torch.zeros(())

    def direction(self, gradient: Tensor) -> Tensor:
        """About 1 in size, for a gradient that stays as it is."""
        if self._updates == 0:
            self._mean, self._square = torch.zeros_like(gradient), gradient.square()
        self._updates += 1
        # The mean starts from zero, and so warms the steps up.
        self._mean.lerp_(gradient, 1 - _MOMENTUM)
        self._square.lerp_(gradient.square(), max(1 - _MEMORY, 1 / self._updates))
        return self._mean / self._square.sqrt().add_(1e-12)


class _MatrixAdam:
    """For as long as a matrix keeps the same blocks."""

    def __init__(self, patient: Patient, size: Tensor, weights: int) -> None:
        """`weights` is how many the whole model has left."""
        self._patient = patient
        self._longest = _LONGEST_STEP * size
        # A step of this much in every weight would add about 1 to the loss.
        self._reach = (
            (weights * patient.statistics.curvatures() + 1e-60).rsqrt().float()
        )
        self._spread = patient.statistics.spread().float()
        self._mean = patient.statistics.mean().float()
        self._parts = [(part, _Adam()) for part in patient.strips]
        self._bias = _Adam()

    def step(self, rate: float, factor: float, loss: float) -> None:
        """`factor` scales the gradient."""
        patient = self._patient
        weight, bias = patient.matrix.weight, patient.matrix.bias
        if weight.grad is None or bias.grad is None:
            return
        centred = weight.grad.addr_(bias.grad, self._mean, alpha=-1)
        gradient = patient.padded(centred.mul_(factor / self._spread))
        change = torch.zeros_like(gradient)
        for part, adam in self._parts:
            direction = adam.direction(part.take(gradient) @ part.whitener.mT)
            part.put(direction @ part.whitener, change)
        steps = rate * (_TRUST * loss**0.5 * self._reach).minimum(self._longest)
        change = patient.cropped(change).mul_(steps[:, None]).div_(self._spread)
        weight.detach().sub_(change)
        bias.detach().sub_(
            self._bias.direction(bias.grad * factor) * steps - change @ self._mean
        )


class Optimiser:
    def __init__(self, network: Network, patients: Sequence[Patient]) -> None:
        self._patients = patients
        self._filters = [
            (parameter, _Adam(), _rms(operation.weight))
            for operation in network.operations.values()
            if isinstance(operation, Depthwise)
            for parameter in operation.parameters()
        ]
        self._parameters = list(network.parameters())
        self._matrices: list[_MatrixAdam] = []
        self._sizes: list[Tensor] = []
        self._usual_norm = 0.0

    def measure(self) -> None:
        """Notes how large the weights are, unless it has already."""
        self._sizes = self._sizes or [
            _rms(patient.matrix.weight * patient.statistics.spread().float())
            for patient in self._patients
        ]

    def adapt(self) -> None:
        """Takes up the latest statistics and blocks."""
        weights = max(sum(patient.count_weights() for patient in self._patients), 1)
        self._matrices = [
            _MatrixAdam(patient, size, weights)
            for patient, size in zip(self._patients, self._sizes, strict=True)
        ]

    def gradient_norm(self) -> float:
        norms = [p.grad.norm() for p in self._parameters if p.grad is not None]
        return float(torch.stack(norms).norm()) if norms else 0.0

    def step(self, rate: float, norm: float, loss: float) -> None:
        """`norm` is the gradient's. `loss` is what has lately been left to gain."""
        if norm == 0:
            return
        self._usual_norm = self._usual_norm or norm
        limit = min(norm, _CLIP * self._usual_norm)
        self._usual_norm += 0.1 * (limit - self._usual_norm)
        # At a steady norm, no batch swamps Adam's memory.
        factor = limit / norm / self._usual_norm
        for matrix in self._matrices:
            matrix.step(rate, factor, loss)
        for parameter, adam, size in self._filters:
            if parameter.grad is not None:
                parameter.detach().sub_(
                    adam.direction(parameter.grad * factor) * size,
                    alpha=rate * _FILTER_STEP,
                )


def _rms(x: Tensor) -> Tensor:
    return x.detach().square().mean().sqrt()
