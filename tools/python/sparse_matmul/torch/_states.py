"""Finds which inputs of a module are state, and the outputs that feed them.

A wrong pair still gives a model that agrees with the module run in that wrong
way, so no later check would catch it. Equal shapes are therefore not enough.
"""

import re
from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor

from ._function import Call, Function
from ._variations import Tensors, Variations

_STATE_NAME = re.compile(
    r"^(h[x\d]?|c[x0])(\b|_)|hidden|state|cache|carry|(\b|_)(mem(s|ory)?|past)(\b|_)"
)
# Names that are often those of state, and often not.
_DOUBTFUL_NAME = re.compile(r"^[csz]\d*(\b|_)|prev|last|buf|hist")


def find_states(
    function: Function, example: Tensors, sequences: set[str]
) -> dict[str, str]:
    """Returns the output that feeds each state. None of `sequences` is one.

    Raises ValueError if another input may be state.
    """
    first, *others = example
    others = [name for name in others if name not in sequences]
    vary = Variations()
    # Varied numbers can be followed to the outputs.
    inputs = vary(example, example)
    call = function.watch(inputs)
    outputs = call.outputs
    successors = {
        name: _successor(call, function.watch(vary(inputs, [name]))) for name in others
    }
    named = {n for n in others if len(successors[n]) or _STATE_NAME.search(n)}
    zeros = {name for name in others if not example[name].any()}
    states: dict[str, str] = {}

    def fitting(name: str) -> list[str]:
        free = [y for y in outputs if y not in states.values()]
        return [y for y in free if outputs[y].numel() == inputs[name].numel()]

    def is_only_choice(name: str, y: str) -> bool:
        # An observation may be called state, and have the size of the result.
        return name in named and (name in zeros or y != next(iter(outputs)))

    rules: list[Callable[[str, str], bool]] = [
        _are_namesakes,
        lambda name, y: bool(torch.isin(outputs[y], successors[name]).all()),
        lambda name, y: _is_shifted(inputs[name], outputs[y]),
        lambda name, y: name in named and _are_like_items(name, y, inputs, outputs),
    ]
    for rule in [*rules, lambda name, _: name in named]:
        claims = {
            name: [y for y in fitting(name) if rule(name, y)]
            for name in others
            if name not in states
        }
        claimed = [y for ys in claims.values() for y in ys]
        for name, ys in claims.items():
            if (
                ys
                and all(claimed.count(y) == 1 for y in ys)
                and all(torch.equal(outputs[y], outputs[ys[0]]) for y in ys)
                and (rule in rules or is_only_choice(name, ys[-1]))
            ):
                states[name] = ys[-1]

    def may_be_state(name: str) -> bool:
        # With one result left, only a name makes it likely to be fed back.
        hinted = name in zeros or _DOUBTFUL_NAME.search(name) is not None
        return name in named or (hinted and len(outputs) - len(states) > 1)

    unpaired = [name for name in others if name not in states]
    choices = {n: fitting(n) for n in unpaired if fitting(n) and may_be_state(n)}
    if choices:
        name, ys = next(iter(choices.items()))
        raise ValueError(
            f"it is unclear which outputs feed which inputs as state, of {choices}. "
            f"Give every pair, as in state={ {name: ys[-1]} | states }, or "
            "state={} for none"
        )
    if unpaired and not states and _STATE_NAME.search(first) and fitting(first):
        raise ValueError(
            f"{first!r} is named like state, but the first argument must be data. "
            "Put the data first, or give state={} if there is no state"
        )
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


def _are_namesakes(name: str, output: str) -> bool:
    """Whether a dict's key says that it is the next value of the argument."""
    stem = name.removesuffix("_in")
    keys = [f"next_{name}", f"new_{name}", f"{name}_next", f"{name}_new"]
    return output in keys or (
        output == f"{stem}_out" and bool(_STATE_NAME.search(name))
    )


def _is_shifted(before: Tensor, after: Tensor) -> bool:
    """Whether `after` holds half or more of `before`, moved, beside new values."""
    before, after = before.flatten(), after.flatten().to(before.dtype)
    kept = torch.isin(after, before) & (after != 0)
    # Less may be what one buffer hands on to the next.
    if kept.all() or 2 * int(kept.sum()) < len(after):
        return False
    order = before.argsort()
    sources = order[torch.searchsorted(before[order], after[kept])]
    moves = (sources - kept.nonzero().flatten()).sign()
    return bool(moves.float().mean().abs() > 0.9)


def _are_like_items(name: str, output: str, inputs: Tensors, outputs: Tensors) -> bool:
    """Whether they have one place in containers with the same keys and shapes."""
    argument, _, key = name.partition(".")
    if not key or not output.endswith(f".{key}"):
        return False

    def contents(tensors: Tensors, prefix: str) -> dict[str, torch.Size]:
        inside = [each for each in tensors if each.startswith(prefix)]
        return {each.removeprefix(prefix): tensors[each].shape for each in inside}

    # The results themselves are no such container: their order says nothing.
    prefix = output.removesuffix(key)
    return prefix != "output." and (
        contents(inputs, f"{argument}.") == contents(outputs, prefix)
    )
