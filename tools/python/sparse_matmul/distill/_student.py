"""The model that learns, an update or a pruning at a time."""

import math

import torch
from torch import Tensor

from ._clips import Batches
from ._network import Network, Result
from ._operations import Linear, Observer
from ._optimiser import Optimiser
from ._surgeon import Patient, density, prune, prune_two_four
from ._types import Loss

# Of an output's spread: the error at which the loss's curvature is measured.
_NUDGE = 0.2

# What is left of the statistics after each pruning.
_FADING = 0.5


# The hidden states' straying counts for up to this many times as much as the loss.
_GUIDANCE = 4


class _RunningMean:
    def __init__(self) -> None:
        self._mean = 0.0
        self._count = 0

    def add(self, value: float) -> float:
        """Returns the mean of about the last 20. One wild value moves it little."""
        if math.isfinite(value):
            self._count += 1
            value = min(value, 4 * self._mean) if self._mean > 0 else value
            self._mean += (max(value, 0) - self._mean) / min(self._count, 20)
        return self._mean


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
        self._excess = _RunningMean()  # The loss, over that of the original.
        self._straying = _RunningMean()
        self._batches, self._loss = batches, loss
        self._prune = prune_two_four if block is None else prune
        self._patients = {m: Patient(m, block or (1, 1)) for m in network.matrices}
        self._prunable = [p for p in self._patients.values() if p.is_prunable]
        if not self._prunable:
            raise ValueError("the model has no matrix of over four columns to prune")
        self._optimiser = Optimiser(network, list(self._patients.values()))
        self._teacher = Network(network.graph, network.device).requires_grad_(False)
        self._state = self._teachers_state = network.initial_state(1)
        self._random = torch.Generator(network.device).manual_seed(0)

    def density(self) -> float:
        return density(self._prunable)

    def update(self, rate: float, guidance: float) -> None:
        """Learns from one batch.

        A gradient spans too few steps to see a cell's memory drift. So the hidden
        states are also drawn towards the original's, with a `guidance` of up to 1.
        """
        own, wanted, inputs = self._run(None)
        loss = self._loss_of(own.outputs, wanted.outputs, inputs)
        straying = loss.new_zeros(())
        for ours, theirs in zip(own.hidden, wanted.hidden, strict=True):
            straying = (
                straying + ((ours - theirs).square().mean(0) + 1e-5).sqrt().mean()
            )
        with torch.no_grad():
            least = self._loss(wanted.outputs, wanted.outputs, inputs)
            excess = self._excess.add(float(loss - least))
            usual = self._straying.add(float(straying)) or 1
        (loss + guidance * _GUIDANCE * excess / usual * straying).backward()
        if (norm := self._finite_norm()) is not None:
            self.updates += 1
            self._optimiser.step(rate, norm, excess)

    def observe(self) -> None:
        """Gathers statistics from one batch, for `prune`.

        Random gradients, each as large as the root of the loss's curvature in that
        output, leave a row with a squared gradient that is the curvature in that row.
        """
        own, wanted, inputs = self._run(self._see)
        outputs, targets = own.outputs, wanted.outputs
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

    def _run(self, observer: Observer | None) -> tuple[Result, Result, Tensor]:
        """Returns its own and the original's results on a batch, and the inputs."""
        network = self.network
        inputs, starts = (
            torch.as_tensor(x, device=network.device) for x in next(self._batches)
        )
        network.zero_grad()
        own = network(inputs, network.restart(self._state, starts), observer)
        wanted = self._teacher(inputs, network.restart(self._teachers_state, starts))
        self._state, self._teachers_state = own.state, wanted.state
        if not own.outputs.requires_grad:
            raise ValueError(
                "the model's outputs have no gradient to learn from. Keep an output "
                "that comes before its final choice"
            )
        return own, wanted, inputs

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
        self._state = self._teachers_state = self.network.initial_state(1)
        return None
