"""The model that learns, an update or a pruning at a time."""

import math

import torch
from torch import Tensor

from ._clips import Batches
from ._network import Network
from ._operations import Linear, Observer
from ._optimiser import Optimiser
from ._surgeon import Patient, density, prune, prune_two_four
from ._types import Loss

# Of an output's spread: the error at which the loss's curvature is measured.
_NUDGE = 0.2

# What is left of the statistics after each pruning.
_FADING = 0.5


class Student:
    """Attributes:
    updates: How many it has had.
    failures: How many of the latest updates in a row had no finite gradient.
    """

    def __init__(
        self,
        network: Network,
        batches: Batches,
        loss: Loss,
        block: tuple[int, int] | None,
    ) -> None:
        """With no `block`, it prunes to 2:4."""
        self.network = network
        self.updates = 0
        self.failures = 0
        self._excess = 0.0  # The recent loss, over that of the original.
        self._batches, self._loss = batches, loss
        self._prune = prune_two_four if block is None else prune
        self._patients = {m: Patient(m, block or (1, 1)) for m in network.matrices}
        self._prunable = [p for p in self._patients.values() if p.is_prunable]
        if not self._prunable:
            raise ValueError("the model has no matrix of over four columns to prune")
        self._optimiser = Optimiser(network, list(self._patients.values()))
        self._state = network.initial_state(1)
        self._random = torch.Generator(network.device).manual_seed(0)

    def density(self) -> float:
        return density(self._prunable)

    def update(self, rate: float) -> None:
        """Learns from one batch."""
        outputs, targets, inputs = self._run(None)
        loss = self._loss_of(outputs, targets, inputs)
        loss.backward()
        if (norm := self._finite_norm()) is not None:
            self.updates += 1
            with torch.no_grad():
                excess = float(loss - self._loss(targets, targets, inputs))
            # One wild batch must not lengthen the steps much.
            excess = min(excess, 4 * self._excess) if self._excess > 0 else excess
            if math.isfinite(excess):
                self._excess += (max(excess, 0) - self._excess) / min(self.updates, 20)
            self._optimiser.step(rate, norm, self._excess)

    def observe(self) -> None:
        """Gathers statistics from one batch, for `prune`.

        Random gradients, each as large as the root of the loss's curvature in that
        output, leave a row with a squared gradient that is the curvature in that row.
        """
        outputs, targets, inputs = self._run(self._see)
        signs = torch.empty_like(targets).bernoulli_(generator=self._random) * 2 - 1
        nudge = _NUDGE * (targets.std((0, 1)) + 1e-3 * targets.std() + 1e-20)
        # Towards the mean, a nudge keeps a probability within its range.
        mean = targets.mean((0, 1))
        nudge = torch.where(targets > mean, -nudge, nudge)
        nudged = (targets + nudge).requires_grad_()
        (slope,) = torch.autograd.grad(self._loss_of(nudged, targets, inputs), nudged)
        outputs.backward(signs * (slope / nudge).nan_to_num(0, 0, 0).abs().sqrt())
        is_finite = self._finite_norm() is not None
        for patient in self._patients.values():
            patient.statistics.add_observed(is_finite)

    def prune(self, wanted: float) -> None:
        """Goes down to a density, by what has been observed."""
        self._optimiser.measure()
        self._prune(self._prunable, wanted)
        for patient in self._patients.values():
            if not patient.is_prunable:
                patient.factorise()
        self._optimiser.adapt()
        for patient in self._patients.values():
            patient.statistics.fade(_FADING)

    def _see(self, matrix: Linear, x: Tensor, y: Tensor) -> None:
        self._patients[matrix].statistics.observe(x, y)

    def _run(self, observer: Observer | None) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the next batch's outputs, targets and inputs."""
        network, batch = self.network, next(self._batches)
        inputs, targets, starts = (
            torch.as_tensor(x, device=network.device)
            for x in (batch.inputs, batch.targets, batch.starts)
        )
        if any(batch.starts):
            self._state = network.restart(self._state, starts)
        network.zero_grad()
        outputs, self._state = network(inputs, self._state, observer)
        if not outputs.requires_grad:
            raise ValueError(
                "the model's outputs have no gradient to learn from. Keep an output "
                "that comes before its final choice"
            )
        return outputs, targets, inputs

    def _loss_of(self, outputs: Tensor, targets: Tensor, inputs: Tensor) -> Tensor:
        loss = self._loss(outputs, targets, inputs)
        if not isinstance(loss, Tensor) or loss.numel() != 1 or not loss.requires_grad:
            raise ValueError("the loss must be a tensor of one number, with a gradient")
        return loss

    def _finite_norm(self) -> float | None:
        """That of the gradient. If there is none, the clips lose their state."""
        norm = self._optimiser.gradient_norm()
        if math.isfinite(norm):
            self.failures = 0
            return norm
        self.failures += 1
        self._state = self.network.initial_state(self._batches.count)
        return None
