"""What a matrix's inputs are like, and how much the loss minds each of its rows."""

import torch
from torch import Tensor

from ._operations import Linear


class Statistics:
    """Sums over recent batches.

    Inputs in different segments are taken to be uncorrelated, which bounds the
    time that a wide matrix takes.
    """

    def __init__(self, matrix: Linear, segment: int) -> None:
        rows, cols = matrix.weight.shape
        zeros = matrix.weight.detach().double().new_zeros
        self.widths = [min(segment, cols - i) for i in range(0, cols, segment)]
        self._squared_gradients = zeros(rows)
        self._batches = zeros(())
        self._count = zeros(())
        self._sums = zeros(cols)
        self._products = [zeros(width, width) for width in self.widths]
        self._seen: list[tuple[Tensor, Tensor]] = []

    def observe(self, x: Tensor, y: Tensor) -> None:
        if y.requires_grad:
            y.register_hook(lambda gradient: self._seen.append((x.detach(), gradient)))

    def add_observed(self, keep: bool) -> None:
        """Call it once the gradients are known."""
        seen, self._seen = self._seen, []
        if not seen or not keep:
            return
        x, gradients = (
            torch.cat([part.transpose(0, 1).flatten(1) for part in parts], 1).double()
            for parts in zip(*seen, strict=True)
        )
        self._squared_gradients += gradients.square().sum(1)
        self._batches += 1
        x = x.nan_to_num(0, 0, 0)
        self._count += x.shape[1]
        self._sums += x.sum(1)
        for part, products in zip(x.split(self.widths), self._products, strict=True):
            products.addmm_(part, part.T)

    def fade(self, factor: float) -> None:
        counts = self._batches, self._count
        for sums in *counts, self._squared_gradients, self._sums, *self._products:
            sums.mul_(factor)

    def curvatures(self) -> Tensor:
        """For each row, that of the loss against noise in the row's results."""
        return self._squared_gradients / self._batches.clamp_min(1e-9)

    def mean(self) -> Tensor:
        return self._sums / self._count.clamp_min(1e-9)

    def covariances(self) -> list[Tensor]:
        """One for each segment."""
        means, count = self.mean().split(self.widths), self._count.clamp_min(1e-9)
        return [
            products / count - mean.outer(mean)
            for products, mean in zip(self._products, means, strict=True)
        ]

    def correlations(self) -> list[Tensor]:
        """Likewise, in units of the inputs' spread and in float32."""
        spreads = self.spread().split(self.widths)
        return [
            (covariance / spread.outer(spread)).float()
            for covariance, spread in zip(self.covariances(), spreads, strict=True)
        ]

    def spread(self) -> Tensor:
        """Each input's deviation. None is zero, or very far below the others."""
        variances = torch.cat([c.diagonal() for c in self.covariances()]).clamp_min(0)
        # Below this, a variance is mostly the rounding of its sums.
        dust = 1e-10 * self.mean().square() + 1e-60
        active = variances[variances > dust]
        return (
            variances + dust + (0.01 * active.median() if len(active) else 1)
        ).sqrt()
