"""Finds which inputs of a module are state, and the outputs that feed them.

A wrong pair still gives a model that agrees with the module run in that wrong
way, so no later check would catch it. Equal shapes are therefore not enough.
"""

import re
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

from ._function import Call, Function
from ._variations import Tensors, Variations

_STATE_NAME = re.compile(r"^(h[x\d]?|c[x0])(\b|_)|hidden|state|cache")


def find_states(
    function: Function, example: Tensors, sequences: set[str]
) -> dict[str, str]:
    """Returns the output that feeds each state. None of `sequences` is one."""
    first, *others = example
    vary = Variations()
    inputs = vary(example, example)
    call = function.watch(inputs)
    states: dict[str, str] = {}
    unpaired: dict[torch.Size, list[str]] = {}
    likely = set()

    def free(shape: torch.Size) -> list[str]:
        fits = [name for name, y in call.outputs.items() if y.shape == shape]
        return [name for name in fits if name not in states.values()]

    for name in others:
        shape = example[name].shape
        if name in sequences or not free(shape):
            continue
        successor = _successor(call, function.watch(vary(inputs, [name])))
        exact = [
            y
            for y in free(shape)
            if y == f"next_{name}" or torch.isin(call.outputs[y], successor).all()
        ]
        if exact:
            states[name] = exact[-1]
            continue
        unpaired.setdefault(shape, []).append(name)
        if len(successor) or _STATE_NAME.search(name):
            likely.add(name)

    zeros = {name for name in others if not example[name].any()}
    main = next(iter(call.outputs))
    for shape, names in unpaired.items():
        outputs = free(shape)
        pairs = _pair_in_order(names, outputs, main, likely, zeros)
        # Zeros say nothing about an input if the data is zeros too.
        if pairs is None or (pairs.keys() - likely and not example[first].any()):
            raise ValueError(
                f"it is unclear which of the outputs {outputs} feed which of the "
                f"inputs {names} as state. Give every pair, as in "
                f"state={ {names[-1]: outputs[-1]} | states }, or state={{}} for none"
            )
        states |= pairs
    return {name: states[name] for name in others if name in states}


def check_states(
    state: Mapping[str, str | None], inputs: Tensors, outputs: Tensors
) -> dict[str, str]:
    states = {source: result for source, result in state.items() if result is not None}
    for source, result in states.items():
        for name, known in ((source, list(inputs)[1:]), (result, list(outputs))):
            if name not in known:
                raise ValueError(f"state names {name!r}, but the choices are {known}")
        if inputs[source].numel() != outputs[result].numel():
            raise ValueError(f"state pairs {source!r} and {result!r}, of unequal sizes")
    return states


def check_carried(function: Function, example: Tensors, states: Iterable[str]) -> None:
    """Raises ValueError unless `states` reach every recurrent layer."""
    after = function.watch(Variations()(example, states)).initial_states
    for layer, before in function.watch(example).initial_states.items():
        if torch.equal(before, after[layer]):
            raise ValueError(
                f"{layer} would start afresh at each step, with no time axis to "
                "follow and no state that is both an argument and a result. Give "
                "time_axis or state, or time_axis=None if that is what you mean"
            )


def _successor(call: Call, varied: Call) -> Tensor:
    """What became of the recurrent state that differs between two calls."""
    parts = [torch.empty(0)]
    for layer, initial in call.initial_states.items():
        last = call.last_states[layer]
        if initial.shape == last.shape:
            parts.append(last[initial != varied.initial_states[layer]])
    return torch.cat(parts)


def _pair_in_order(
    inputs: list[str], outputs: list[str], main: str, likely: set[str], zeros: set[str]
) -> dict[str, str] | None:
    """Pairs inputs and outputs of one shape. Returns None if that is ambiguous.

    `main` is the module's result, so it feeds only an input that is `likely`
    state, and not one that is merely among the `zeros`.
    """
    spare = [name for name in outputs if name != main]
    claims = [name for name in inputs if name in likely or name in zeros]
    if not claims or not outputs:
        return {}
    for names in claims, [name for name in claims if name in likely]:
        # Counting from the end would give the last input another's output.
        if names and inputs[-len(names) :] != names:
            continue
        if len(names) == len(spare):
            return dict(zip(names, spare, strict=True))
        if len(names) == len(outputs) and names[0] in likely:
            return dict(zip(names, outputs, strict=True))
    return None
