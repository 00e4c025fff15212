"""Removes blocks by second-order saliency, as in the optimal brain surgeon."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ._operations import Linear
from ._statistics import Statistics

# Beside each input's own variance. It holds re-solved weights near the old ones,
# and keeps the optimiser from racing along directions that the data barely use.
_DAMPING = 0.1

# Segments are narrowed to keep one ranking of a matrix to about this many
# multiplications, and are solved this many numbers at a time.
_MOST_WORK = 4e9
_MOST_NUMBERS = 1 << 23

# The runtime multiplies a matrix of so few columns whole.
_THIN_COLS = 4


@dataclass(frozen=True)
class Strips:
    """The blocks that some block rows keep, in one segment of the columns.

    Inputs are in units of their spread. A block row with fewer blocks than the
    others is filled up with some that it has lost.

    Attributes:
        rows: Those of the padded matrix.
        columns: [block rows, count]. Where each block row's weights lie.
        whitener: [block rows, count, count]. Times it, the kept inputs are unrelated,
            and have a spread of one. It is zero for the filling.
    """

    rows: slice
    columns: Tensor
    whitener: Tensor

    def take(self, matrix: Tensor) -> Tensor:
        """From a padded matrix, as [block rows, height, count]."""
        rows = matrix[self.rows].unflatten(0, (len(self.columns), -1))
        return rows.gather(2, self.columns[:, None].expand(-1, rows.shape[1], -1))

    def put(self, values: Tensor, matrix: Tensor) -> None:
        rows = matrix[self.rows].unflatten(0, (len(self.columns), -1))
        rows.scatter_(2, self.columns[:, None].expand_as(values), values)


class Patient:
    """One matrix, and the blocks that it still has.

    Attributes:
        kept: A flag for each block.
        strips: Those blocks, as they were last factorised.
    """

    def __init__(self, matrix: Linear, block: tuple[int, int]) -> None:
        self.matrix = matrix
        self._block = block
        rows, cols = matrix.weight.shape
        self.is_prunable = cols > _THIN_COLS
        self._padding = (0, -cols % block[1], 0, -rows % block[0])
        blocks = self.padded(matrix.weight.detach()).unflatten(1, (-1, block[1]))
        self.kept = blocks.unflatten(0, (-1, block[0])).abs().amax((1, 3)) > 0
        self.strips: list[Strips] = []
        widest = min(math.sqrt(_MOST_WORK / (len(self.kept) * cols)), 512)
        segments = math.ceil(cols / max(widest, 16))
        self.statistics = Statistics(matrix, 4 * math.ceil(cols / segments / 4))

    def count_weights(self) -> int:
        return int(self.kept.sum()) * math.prod(self._block)

    def padded(self, matrix: Tensor) -> Tensor:
        """Filled up with zeros to whole blocks."""
        return F.pad(matrix, self._padding)

    def cropped(self, matrix: Tensor) -> Tensor:
        rows, cols = self.matrix.weight.shape
        return matrix[:rows, :cols]

    def costs(self) -> Tensor:
        """What removing each block would add to the loss. Infinite if it is gone."""
        height, width = self._block
        spread = self.statistics.spread().float()
        weights = self.padded(self.matrix.weight.detach() * spread)
        row_weights = F.pad(self.statistics.curvatures(), self._padding[2:])
        costs = torch.zeros_like(self.kept, dtype=torch.float64)
        identity = torch.eye(width, device=costs.device)
        for part in self.factorise():
            # The diagonal blocks of the inverse of the inputs' correlations.
            whitener = part.whitener.unflatten(2, (-1, width)).transpose(1, 2)
            inverse = whitener.mT @ whitener + 1e-6 * identity
            blocks = part.take(weights).mT.unflatten(1, (-1, width)).double()
            by_row = (blocks * torch.linalg.solve(inverse.double(), blocks)).sum(2)
            own = (by_row * row_weights[part.rows].view(-1, 1, height)).sum(2)
            down = slice(part.rows.start // height, part.rows.stop // height)
            costs[down].scatter_(1, part.columns[:, ::width] // width, own)
        return costs.nan_to_num(0).masked_fill(~self.kept, math.inf)

    def keep(self, kept: Tensor) -> None:
        """Removes the other blocks, and re-solves these and the bias."""
        self.kept = kept
        weight, bias = self.matrix.weight.detach(), self.matrix.bias.detach()
        height, width = self._block
        mask = self.cropped(
            kept.repeat_interleave(height, 0).repeat_interleave(width, 1)
        )
        spread = self.statistics.spread().float()
        lost = (weight * ~mask * spread).split(self.statistics.widths, 1)
        pulls = map(torch.matmul, lost, self.statistics.correlations())
        pull = self.padded(torch.cat(list(pulls), 1))
        change = torch.zeros_like(pull)
        for part in self.factorise():
            part.put(part.take(pull) @ part.whitener.mT @ part.whitener, change)
        change = torch.where(mask, self.cropped(change) / spread, -weight)
        bias -= change @ self.statistics.mean().float()
        weight += change

    def factorise(self) -> list[Strips]:
        """Works `strips` out afresh, by the latest statistics."""
        height, width = self._block
        in_use = self.kept.repeat_interleave(width, 1)
        strips = []
        first = 0
        for correlations in self.statistics.correlations():
            spare = -len(correlations) % width
            hessian = F.pad(correlations, (0, spare, 0, spare))
            hessian.diagonal().add_(_DAMPING)
            at_once = max(_MOST_NUMBERS // hessian.numel(), 1)
            for top in range(0, len(in_use), at_once):
                used = in_use[top : top + at_once, first : first + len(hessian)]
                count = int(used.sum(1).max())
                if count == 0:
                    continue
                columns = (~used).byte().argsort(dim=1, stable=True)[:, :count]
                is_kept = used.gather(1, columns)
                whitener = _whiten(
                    hessian[columns[..., None], columns[:, None]], is_kept
                )
                rows = slice(top * height, (top + len(used)) * height)
                strips.append(Strips(rows, first + columns, whitener))
            first += len(hessian)
        self.strips = strips
        return strips


def _whiten(hessians: Tensor, is_kept: Tensor) -> Tensor:
    both = is_kept[:, None] & is_kept[..., None]
    identity = torch.eye(hessians.shape[1], device=hessians.device)
    factors = torch.linalg.cholesky(torch.where(both, hessians, identity))
    return torch.linalg.solve_triangular(factors, identity, upper=False) * both


def density(patients: Sequence[Patient]) -> float:
    """The share of their blocks that is left."""
    blocks = sum(patient.kept.numel() for patient in patients)
    return sum(int(patient.kept.sum()) for patient in patients) / blocks


def prune(patients: Sequence[Patient], wanted: float) -> None:
    """Removes the cheapest blocks of all, down to a density. Each keeps its dearest."""
    costs = [patient.costs() for patient in patients]
    for own in costs:
        own.view(-1)[own.nan_to_num(posinf=-1).argmax()] = math.inf
    together = torch.cat([own.flatten() for own in costs])
    excess = round((density(patients) - wanted) * len(together))
    stays = torch.ones_like(together, dtype=torch.bool)
    stays[together.argsort(stable=True)[: max(excess, 0)]] = False
    stays |= together.isinf()
    parts = stays.split([own.numel() for own in costs])
    for patient, own in zip(patients, parts, strict=True):
        patient.keep(patient.kept & own.view_as(patient.kept))


def prune_two_four(patients: Sequence[Patient], wanted: float) -> None:
    """The same for single weights, of which each four in a row keep two."""
    for patient in patients:
        cols = patient.kept.shape[1]
        costs = patient.costs().masked_fill(~patient.kept, -1)
        fours = F.pad(costs, (0, -cols % 4), value=-1).unflatten(1, (-1, 4))
        fours = fours.scatter(2, fours.topk(2).indices, math.inf)
        costs = fours.flatten(1)[:, :cols].flatten()
        share = min((1 - wanted) / 0.5, 1)
        goes = costs.argsort(stable=True)[: round(share * int(costs.isfinite().sum()))]
        kept = patient.kept.flatten().index_fill(0, goes, False)
        patient.keep(kept.view_as(patient.kept))
