"""Inputs on which to try a module."""

from collections.abc import Iterable

import torch
from torch import Tensor

Tensors = dict[str, Tensor]


class Variations:
    """Makes tensors like the given ones, and leaves PyTorch's seed alone."""

    def __init__(self) -> None:
        self._generator = torch.Generator().manual_seed(0)

    def __call__(self, tensors: Tensors, names: Iterable[str]) -> Tensors:
        """Varies those that are named. Signs stay, as for a logarithm."""
        varied = dict(tensors)
        for name in names:
            x = tensors[name]
            noise = torch.rand(x.shape, generator=self._generator)
            varied[name] = x * (0.5 + noise / 2) if x.any() else noise
        return varied
