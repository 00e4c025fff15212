"""Scores a model on the held-out data, as the runtime runs it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from .._arrays import Floats
from .._errors import NotFiniteError
from .._model import Model
from .._ports import by_name
from ._types import Loss, Metric


@dataclass(frozen=True)
class Score:
    snr: float
    loss: float
    metric: float | None

    @property
    def merit(self) -> float:
        """Higher is better."""
        merit = -self.loss if self.metric is None else self.metric
        return -math.inf if math.isnan(merit) else merit

    def __str__(self) -> str:
        text = f"SNR {self.snr:.1f} dB, loss {self.loss:.4g}"
        return text if self.metric is None else f"{text}, metric {self.metric:.4g}"


@dataclass(frozen=True)
class Judge:
    inputs: Sequence[Floats]
    targets: Sequence[Floats]
    loss: Loss
    metric: Metric | None
    device: torch.device

    def score(self, model: Model) -> Score:
        try:
            stream = model.stream()
            outputs = []
            for clip in self.inputs:
                stream.reset()
                outputs.append(stream.run(clip))
            metric = None if self.metric is None else float(self.metric(model))
        except NotFiniteError:
            return Score(-math.inf, math.inf, None)
        found, wanted = (
            by_name(np.concatenate(clips), model.outputs)
            for clips in (outputs, self.targets)
        )
        snr = min(snr_db(wanted[name], found[name]) for name in wanted)
        return Score(snr, self._loss_of(outputs), metric)

    def loss_of_a_constant(self) -> float:
        """That of a model which always gives each output's mean."""
        mean = np.concatenate(self.targets).mean(0)
        return self._loss_of([np.broadcast_to(mean, y.shape) for y in self.targets])

    def _loss_of(self, outputs: Sequence[Floats]) -> float:
        losses = [
            float(self.loss(*(torch.tensor(x[None], device=self.device) for x in clip)))
            for clip in zip(outputs, self.targets, self.inputs, strict=True)
        ]
        return float(np.average(losses, weights=[len(clip) for clip in outputs]))


def snr_db(exact: Floats, approximate: Floats) -> float:
    signal = np.square(exact, dtype=np.float64).sum()
    noise = np.square(approximate - exact, dtype=np.float64).sum()
    if noise == 0:
        return math.inf
    return 10 * math.log10(signal / noise) if signal > 0 else -math.inf
