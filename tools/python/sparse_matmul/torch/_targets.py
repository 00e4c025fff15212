"""Finds the weight matrices of a module, and the density asked of each gate."""

import itertools
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import cast

from torch import Tensor, nn

from ._blocks import BLOCK_SHAPES, BlockGrid

# One share for the whole matrix, or one for each gate.
Density = float | Sequence[float]


@dataclass(frozen=True)
class Matrix:
    """A weight of a layer, whether or not it has a mask yet."""

    path: str  # From the root module, as in a state dict.
    layer: nn.Module
    name: str  # Within the layer.
    gates: int

    @property
    def unmasked(self) -> Tensor:
        name = f"{self.name}_orig"
        weight: Tensor = getattr(
            self.layer, name if hasattr(self.layer, name) else self.name
        )
        return weight

    @property
    def mask(self) -> Tensor:
        return self.layer.get_buffer(f"{self.name}_mask")

    def matches(self, pattern: str) -> bool:
        """Whether `pattern` names this weight or a module that holds it."""
        names = itertools.accumulate(self.path.split("."), "{}.{}".format)
        return any(fnmatchcase(name, pattern) for name in names)


@dataclass(frozen=True)
class Target:
    """A matrix to prune."""

    matrix: Matrix
    grid: BlockGrid
    densities: tuple[float, ...]  # Of each gate, at the end of the schedule.


def find_targets(
    module: nn.Module,
    density: Density | Mapping[str, Density],
    block: str,
    *,
    keep_diagonal: bool,
    spare_narrow: bool,
) -> list[Target]:
    """Checks the arguments of `Pruner` against `module`, and changes nothing."""
    if block not in BLOCK_SHAPES:
        raise ValueError(f"block is {block!r}, not one of {', '.join(BLOCK_SHAPES)}")
    matrices = list(_matrices(module))
    if not matrices:
        raise ValueError(f"{type(module).__name__} has no linear or recurrent layer")
    rules = density if isinstance(density, Mapping) else {"*": density}
    chosen = _apply_rules(matrices, rules)
    _check_prunable(module, list(chosen))

    targets = []
    for matrix, asked in chosen.items():
        rows, cols = matrix.unmasked.shape
        has_diagonal = (
            rows == cols * matrix.gates
            if matrix.name.startswith("weight_hh")
            else len(matrices) == 1 and rows % cols == 0
        )
        grid = BlockGrid(
            rows,
            cols,
            matrix.gates,
            BLOCK_SHAPES[block],
            keep_diagonal and has_diagonal,
        )
        densities = asked
        if spare_narrow and len(matrices) > 1:
            densities = _spare(matrix, grid, asked)
        targets.append(Target(matrix, grid, densities))
    if keep_diagonal and targets and not any(t.grid.diagonal for t in targets):
        raise ValueError(
            "keep_diagonal needs a recurrent or lone matrix whose gates are square"
        )
    return targets


def _matrices(module: nn.Module) -> Iterator[Matrix]:
    # Attention reads its projection's weight without calling it, and so would
    # bypass the hook that applies a mask.
    bypassed = {
        layer.out_proj
        for layer in module.modules()
        if isinstance(layer, nn.MultiheadAttention)
    }
    for prefix, layer in module.named_modules():
        if isinstance(layer, nn.RNNBase):
            names = [n for n in layer._flat_weights_names if n.startswith("weight")]
        elif isinstance(layer, nn.RNNCellBase):
            names = ["weight_ih", "weight_hh"]
        elif isinstance(layer, nn.Linear) and layer not in bypassed:
            names = ["weight"]
        else:
            continue
        for name in names:
            path = f"{prefix}.{name}" if prefix else name
            yield Matrix(path, layer, name, _count_gates(layer, name))


def _count_gates(layer: nn.Module, name: str) -> int:
    if isinstance(layer, nn.GRU | nn.GRUCell):
        return 3
    is_projection = name.startswith("weight_hr")
    return 4 if isinstance(layer, nn.LSTM | nn.LSTMCell) and not is_projection else 1


def _apply_rules(
    matrices: Sequence[Matrix], rules: Mapping[str, Density]
) -> dict[Matrix, tuple[float, ...]]:
    """Leaves out the matrices that stay dense."""
    for pattern in rules:
        if not any(matrix.matches(pattern) for matrix in matrices):
            paths = ", ".join(matrix.path for matrix in matrices)
            raise ValueError(f"density names {pattern!r}, but the weights are {paths}")
    chosen = {}
    for matrix in matrices:
        matching = [rules[pattern] for pattern in rules if matrix.matches(pattern)]
        densities = _for_each_gate(matrix, matching[-1] if matching else 1)
        if min(densities) < 1:
            chosen[matrix] = densities
    return chosen


def _for_each_gate(matrix: Matrix, density: Density) -> tuple[float, ...]:
    if isinstance(cast(object, density), str):
        raise TypeError(f"the density of {matrix.path} must be a number: {density!r}")
    each = [*density] if isinstance(density, Iterable) else [density] * matrix.gates
    if len(each) != matrix.gates:
        raise ValueError(
            f"{matrix.path} has {matrix.gates} gate{'s' * (matrix.gates > 1)}, but its "
            f"density is {density}. A dict gives each layer or weight its own"
        )
    if not all(0 < share <= 1 for share in each):
        raise ValueError(
            f"the density of {matrix.path} is {density}, but the share of blocks "
            "to keep must be above 0 and at most 1"
        )
    return tuple(map(float, each))


def _check_prunable(module: nn.Module, matrices: Sequence[Matrix]) -> None:
    owners = Counter(
        id(parameter)
        for layer in module.modules()
        for _, parameter in layer.named_parameters(
            recurse=False, remove_duplicate=False
        )
    )
    for matrix in matrices:
        weight = matrix.unmasked
        if isinstance(weight, nn.UninitializedParameter):
            raise ValueError(f"{matrix.path} has no shape yet: run the module once")
        if owners[id(weight)] == 1:
            continue
        cause = (
            "is shared with another layer"
            if owners[id(weight)]
            else "is computed from other parameters, as by weight_norm"
        )
        raise ValueError(f"{matrix.path} {cause}. Give it a density of 1")


def _spare(
    matrix: Matrix, grid: BlockGrid, asked: tuple[float, ...]
) -> tuple[float, ...]:
    """Raises the densities of a matrix that would lose inputs or outputs."""
    least = grid.least_density
    if sum(asked) / len(asked) >= least:
        return asked
    warnings.warn(
        f"{matrix.path} is too narrow to prune as far as asked, and will keep "
        f"{least:.0%} of its blocks. spare_narrow=False prunes it all the same",
        stacklevel=4,
    )
    # Every gate loses the same part of what it was to lose.
    part = (1 - least) / (1 - sum(asked) / len(asked))
    return tuple(1 - part * (1 - share) for share in asked)
