"""Chooses which blocks of one weight matrix to keep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

# Rows and columns of each block shape that the runtime stores.
BLOCK_SHAPES = {
    "1x1": (1, 1),
    "1x4": (1, 4),
    "4x4": (4, 4),
    "8x4": (8, 4),
    "16x1": (16, 1),
}


@dataclass(frozen=True)
class BlockGrid:
    """A matrix of stacked gates, cut into blocks as the runtime cuts it.

    The grid starts at the corner of the whole matrix and not of each gate. So
    its last blocks may be short, and a block may reach into the next gate; it
    then counts towards the gate in which it starts.
    """

    rows: int
    cols: int
    gates: int
    block: tuple[int, int]
    # Whether each gate's diagonal lies outside the blocks, and always stays.
    diagonal: bool

    @property
    def shape(self) -> tuple[int, int]:
        """The number of blocks down and across."""
        height, width = self.block
        return math.ceil(self.rows / height), math.ceil(self.cols / width)

    @property
    def least_density(self) -> float:
        """Below this, some of the inputs or outputs must be cut off."""
        return 1 / min(self.shape)

    def density(self, mask: Tensor) -> float:
        """The share of the blocks in which `mask` keeps a weight."""
        return (self._sums(mask) > 0).float().mean().item()

    def shrink(
        self, mask: Tensor, weight: Tensor, densities: Sequence[float]
    ) -> Tensor:
        """Returns `mask` with only the strongest blocks of each gate left.

        Strength is the mean square, and among equals the first block wins.
        Nothing that `mask` has removed comes back.
        """
        cells = self._sums(torch.ones_like(mask))
        strengths = self._sums((weight.float() * mask).square()) / cells
        strengths[self._sums(mask) == 0] = -1
        keep = torch.zeros_like(strengths, dtype=torch.bool)
        for rows, density in zip(self._gate_rows(), densities, strict=True):
            order = strengths[rows].flatten().argsort(descending=True, stable=True)
            count = max(round(density * len(order)), 1)
            keep[rows].view(-1)[order[:count]] = True

        height, width = self.block
        keep = keep.repeat_interleave(height, 0).repeat_interleave(width, 1)
        keep = keep[: self.rows, : self.cols]
        self._fill_diagonal(keep, 1)
        return mask * keep

    def _gate_rows(self) -> list[slice]:
        tops = range(0, self.rows + 1, self.rows // self.gates)
        bounds = [math.ceil(top / self.block[0]) for top in tops]
        return [slice(begin, end) for begin, end in pairwise(bounds)]

    def _sums(self, matrix: Tensor) -> Tensor:
        (down, across), (height, width) = self.shape, self.block
        padded = torch.zeros(down * height, across * width, device=matrix.device)
        padded[: self.rows, : self.cols] = matrix
        self._fill_diagonal(padded, 0)
        return padded.view(down, height, across, width).sum((1, 3))

    def _fill_diagonal(self, matrix: Tensor, value: int) -> None:
        if self.diagonal:
            rows = torch.arange(self.rows, device=matrix.device)
            matrix[rows, rows % self.cols] = value
