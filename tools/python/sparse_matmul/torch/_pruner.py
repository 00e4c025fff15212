"""Gradual block pruning during training."""

import math
from collections.abc import Mapping
from typing import SupportsFloat

from torch import nn

from . import _masks
from ._targets import Density, find_targets


class Pruner:
    """Prunes a module's linear and recurrent layers a little at a time.

    Call `step` after each step of the optimizer, which may be made before or
    after this. From step `start` to step `end`, each gate's density falls from
    1 along a cubic: fast at first, and slowly once few blocks are left. The
    blocks with the lowest mean square go, and never come back. If an earlier
    checkpoint of the module is loaded after `end`, it is pruned to the final
    density within `every` steps.

    Args:
        module: Its `nn.Linear`, `nn.GRU`, `nn.LSTM` and `nn.RNN` layers, and
            their cells, get the masks of `torch.nn.utils.prune` at once.
        density: The share of blocks to keep. A tuple has one for each gate, in
            PyTorch's order. A dict has either kind under the name of a layer or
            a weight, with `*` as a wildcard. The last key that matches wins,
            and a weight that none matches stays dense.
        end: The step at which `density` is reached. At 0, that is now. Like
            `start` and `every`, it is rounded to a whole step.
        start: The last step at which nothing is pruned.
        every: The number of steps between two prunings.
        block: "1x1", "1x4", "4x4", "8x4" or "16x1", rows by columns.
        keep_diagonal: Spares the diagonal of each gate of a recurrent matrix,
            or of the module's only matrix. `density` then counts only blocks.
        spare_narrow: In a module of several matrices, leaves each as many
            blocks as lie along its longer side, and warns if that is more than
            `density`. With fewer, some inputs or outputs must be cut off.

    Raises:
        ValueError: If an argument is out of range or does not fit the module,
            which is then unchanged.
    """

    def __init__(
        self,
        module: nn.Module,
        *,
        density: Density | Mapping[str, Density],
        end: float,
        start: float = 0,
        every: float = 10,
        block: str | tuple[int, int] = "4x4",
        keep_diagonal: bool = False,
        spare_narrow: bool = True,
    ) -> None:
        start, end = _to_steps(start, "start"), _to_steps(end, "end")
        every = _to_steps(every, "every")
        if not 0 <= start <= end:
            raise ValueError(f"start is {start}, but must be from 0 to end, {end}")
        if every < 1:
            raise ValueError(f"every is {every}, but must be at least 1")
        self._targets = find_targets(
            module,
            density,
            block if isinstance(block, str) else "x".join(map(str, block)),
            keep_diagonal=keep_diagonal,
            spare_narrow=spare_narrow,
        )
        self._start, self._end, self._every = start, end, every
        self._steps = 0
        # The weights that each mask keeps at its final density, once known.
        self._final_counts: list[int] | None = None
        self._removed = False
        for target in self._targets:
            _masks.attach(target.matrix.layer, target.matrix.name)
        self._advance(0)

    def step(self) -> None:
        """Counts one step of training, and prunes if it is time to."""
        self._advance(self._steps + 1)

    def densities(self) -> dict[str, float]:
        """The share of its blocks that each pruned weight has now, by name."""
        self._require_masks()
        return {t.matrix.path: t.grid.density(t.matrix.mask) for t in self._targets}

    def remove(self) -> None:
        """Makes the pruning so far permanent, and ends this pruner's work.

        The module gets its own parameter names back, with zeros where the masks
        had them. Further training would fill those in again.
        """
        for target in self._targets:
            _masks.remove(target.matrix.layer, target.matrix.name)
        self._removed = True

    def state_dict(self) -> dict[str, int]:
        """The place in the schedule. The masks are in the module's state dict."""
        return {"steps": self._steps}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Carries on from where `state_dict` was called."""
        self._steps = state["steps"]
        self._final_counts = None

    def _advance(self, steps: int) -> None:
        self._require_masks()
        self._steps = steps
        on_beat = steps > self._start and (steps - self._start) % self._every == 0
        if steps >= self._end:
            # Loading a checkpoint of the module may bring fuller masks back.
            final = self._final_counts
            if final is None or (on_beat and self._counts() != final):
                self._prune(0)
                self._final_counts = self._counts()
        elif on_beat:
            self._prune(((self._end - steps) / (self._end - self._start)) ** 3)
        # For code that reads a layer's weight without calling the layer.
        for target in self._targets:
            _masks.refresh(target.matrix.layer, target.matrix.name)

    def _prune(self, left: float) -> None:
        """`left` is the share of all the pruning that is still to come."""
        for target in self._targets:
            matrix = target.matrix
            densities = [final + (1 - final) * left for final in target.densities]
            mask = target.grid.shrink(matrix.mask, matrix.unmasked.detach(), densities)
            matrix.layer.register_buffer(f"{matrix.name}_mask", mask)

    def _counts(self) -> list[int]:
        return [int(target.matrix.mask.count_nonzero()) for target in self._targets]

    def _require_masks(self) -> None:
        if self._removed:
            raise RuntimeError("this Pruner's masks have been removed")


def _to_steps(value: object, argument: str) -> int:
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"{argument} must be a number of steps, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{argument} is {value}, but must be finite")
    return round(float(value))
