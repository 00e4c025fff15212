"""A private copy of a module, as a function from flat tensors to flat tensors."""

import contextlib
import copy
import functools
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from . import _masks


@dataclass
class Call:
    """What one call returned, and what its recurrent layers did."""

    outputs: dict[str, Tensor] = field(default_factory=dict)
    # For each layer, by name: the state that it began with, which is empty if
    # none was given, and the number of time steps that it took.
    initial_states: dict[str, Tensor] = field(default_factory=dict)
    lengths: dict[str, int] = field(default_factory=dict)
    # The state that each layer ended with, and that of every call of a layer.
    last_states: dict[str, Tensor] = field(default_factory=dict)
    final_states: list[Tensor] = field(default_factory=list)


class Function:
    """Runs on the CPU, in float32 and evaluation mode, with masks applied.

    Its inputs are the example's floating-point tensors, named after the
    parameters of `forward`. All in the example that is no tensor is a constant.
    """

    def __init__(self, module: nn.Module, example: Tensor | Sequence[Any]) -> None:
        self.module = _copy_for_inference(_unwrap(module))
        arguments = tuple(example) if isinstance(example, Sequence) else (example,)
        names = _argument_names(self.module, len(arguments))
        if not any(map(_is_float, pytree.tree_leaves(arguments[:1]))):
            raise ValueError(
                "the example's first argument holds no floating-point tensor. Give a "
                "torch.Tensor of floats. For tokens, export the layers after the "
                "embedding, and pass embedded vectors"
            )
        leaves, self._structure = pytree.tree_flatten_with_path(arguments)
        self._leaves = [_to_cpu(leaf) for _, leaf in leaves]
        self._names = [
            ".".join([names[int(_key(path[0]))], *map(_key, path[1:])])
            for path, _ in leaves
        ]
        tensors = [(i, x) for i, x in enumerate(self._leaves) if isinstance(x, Tensor)]
        for i, x in tensors:
            if not x.is_floating_point():
                raise ValueError(
                    f"{self._names[i]!r} is a tensor of {x.dtype}, but a stream's "
                    "inputs are floats. If it never changes, pass it as a Python "
                    "number or list, or keep it in the module as a buffer"
                )
        self._places = {self._names[i]: i for i, _ in tensors}
        self.example = {name: self._leaves[i] for name, i in self._places.items()}
        for name, x in self.example.items():
            if x.numel() == 0:
                raise ValueError(f"{name!r} is empty in the example")

    def __call__(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """The outputs are `output`, or `output.0` and so on, or a dict's keys."""
        leaves = list(self._leaves)
        for name, place in self._places.items():
            leaves[place] = inputs[name].clone()  # The module may write to it.
        result = self.module(*pytree.tree_unflatten(leaves, self._structure))
        root = [] if isinstance(result, dict) else ["output"]
        outputs = {}
        for path, leaf in pytree.tree_flatten_with_path(result)[0]:
            name = ".".join([*root, *map(_key, path)])
            if isinstance(leaf, Tensor):
                outputs[f"next_{name}" if name in inputs else name] = leaf
        return outputs

    def name_leaves(self, arguments: tuple[Any, ...]) -> dict[str, Any] | None:
        """Names the parts of arguments that have the example's structure."""
        leaves = pytree.tree_leaves(arguments)
        if len(leaves) != len(self._names):
            return None
        return dict(zip(self._names, leaves, strict=True))

    def watch(self, inputs: dict[str, Tensor]) -> Call:
        """Calls the module, and takes note of its recurrent layers."""
        call = Call()
        layers = self.recurrent_layers()

        def note(layer: nn.Module, args: Any, kwargs: Any, result: Any) -> None:
            x, *state = pytree.tree_leaves((args, kwargs))
            length, final = 1, result
            if isinstance(layer, nn.RNNBase):
                length = x.shape[x.ndim - 2 if layer.batch_first else 0]
                final = result[1]
            name = layers[layer]
            call.initial_states.setdefault(name, _join(state))
            call.lengths[name] = call.lengths.get(name, 0) + length
            call.last_states[name] = _join(final)
            call.final_states.append(call.last_states[name])

        with contextlib.ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(layer.register_forward_hook(note, with_kwargs=True))
            call.outputs = self(inputs)
        return call

    def recurrent_layers(self) -> dict[nn.Module, str]:
        """Each with a name for messages."""
        return {
            layer: f"layer {name!r}" if name else "the module"
            for name, layer in self.module.named_modules()
            if isinstance(layer, nn.RNNBase | nn.RNNCellBase)
        }


def _unwrap(module: nn.Module) -> nn.Module:
    """Takes off `torch.compile` and data parallelism, which a tracer cannot pass."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrap(module.module)
    compiled = getattr(module, "_orig_mod", None)
    return module if compiled is None else _unwrap(compiled)


def _copy_for_inference(module: nn.Module) -> nn.Module:
    # deepcopy refuses what autograd tracks, such as the weights that pruning
    # hooks leave behind, unless it is told of their copies.
    tracked = {
        id(value): value.detach().clone()
        for layer in module.modules()
        for value in pytree.tree_leaves(vars(layer))
        if isinstance(value, Tensor) and not value.is_leaf
    }
    try:
        result = copy.deepcopy(module, tracked)
    except Exception as error:
        raise ValueError(f"the module cannot be copied: {error}") from error
    _masks.remove_all(result)
    for layer in result.modules():
        if type(layer) is nn.RMSNorm:
            vars(layer)["forward"] = functools.partial(_rms_norm, layer)
    return result.to("cpu", torch.float32).eval()


def _rms_norm(layer: nn.RMSNorm, x: Tensor) -> Tensor:
    """In operators that the exporter knows."""
    axes = list(range(-len(layer.normalized_shape), 0))
    epsilon = torch.finfo(x.dtype).eps if layer.eps is None else layer.eps
    y = x * torch.rsqrt((x * x).mean(axes, keepdim=True) + epsilon)
    return y * layer.weight if layer.elementwise_affine else y


def _argument_names(module: nn.Module, count: int) -> list[str]:
    named = [
        parameter.name
        for parameter in inspect.signature(module.forward).parameters.values()
        if parameter.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD
    ]
    return [*named, *(f"input{i}" for i in range(len(named), count))]


def _key(entry: object) -> str:
    """One step of a path into nested tuples, lists and dicts."""
    return str(entry).strip(".[']")


def _is_float(leaf: object) -> bool:
    return isinstance(leaf, Tensor) and leaf.is_floating_point()


def _to_cpu(leaf: Any) -> Any:
    if not isinstance(leaf, Tensor):
        return leaf
    return leaf.detach().to("cpu", torch.float32 if leaf.is_floating_point() else None)


def _join(tree: Any) -> Tensor:
    tensors = [x.flatten() for x in pytree.tree_leaves(tree) if isinstance(x, Tensor)]
    return torch.cat([torch.empty(0), *tensors])
