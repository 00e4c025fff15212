"""Attaches and removes the masks of `torch.nn.utils.prune`.

The parameters, buffers and hooks are that module's own, so its functions and
checkpoints work on the result. This only smooths over two of its edges: it
reorders parameters, and it leaves a module that cannot be copied.
"""

import contextlib
import functools
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.utils import prune


class _CopyableMask(prune.Identity):
    """Keeps whatever the mask buffer holds, and survives `copy.deepcopy`."""

    def apply_mask(self, module: nn.Module) -> Tensor:
        masked: Tensor = super().apply_mask(module)
        # PyTorch refuses to copy a result that autograd tracks. The copy needs
        # only its values, since the next forward pass computes it again.
        if not torch.compiler.is_compiling():
            vars(masked)["__deepcopy__"] = functools.partial(_clone, masked.detach())
        return masked


def _clone(values: Tensor, _memo: object) -> Tensor:
    return values.clone()


@contextlib.contextmanager
def _same_parameter_order(layer: nn.Module) -> Iterator[None]:
    """An optimizer's checkpoint knows parameters only by their positions."""
    places = {id(value): i for i, value in enumerate(layer.parameters(recurse=False))}
    yield
    named = layer.named_parameters(recurse=False, remove_duplicate=False)
    for name, value in sorted(named, key=lambda item: places[id(item[1])]):
        delattr(layer, name)
        setattr(layer, name, value)


def _hook(layer: nn.Module, name: str) -> prune.BasePruningMethod | None:
    for hook in layer._forward_pre_hooks.values():
        if isinstance(hook, prune.BasePruningMethod) and hook._tensor_name == name:
            return hook
    return None


def attach(layer: nn.Module, name: str) -> None:
    """Gives a weight a mask of ones, unless it already has a mask."""
    if _hook(layer, name) is None:
        with _same_parameter_order(layer):
            _CopyableMask.apply(layer, name)


def refresh(layer: nn.Module, name: str) -> None:
    """Applies the mask now, as the layer's next call would."""
    if hook := _hook(layer, name):
        hook(layer, ())


def remove(layer: nn.Module, name: str) -> None:
    """Multiplies a weight by its mask, if it has one, and drops the mask."""
    if _hook(layer, name):
        with _same_parameter_order(layer):
            prune.remove(layer, name)


def remove_all(module: nn.Module) -> None:
    """The same for every parameter of every layer."""
    for layer in module.modules():
        for name, _ in list(layer.named_buffers(recurse=False)):
            remove(layer, name.removesuffix("_mask"))
