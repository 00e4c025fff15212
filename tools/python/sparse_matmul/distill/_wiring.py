"""Rewrites a graph so that most of it can run on many steps at once.

Gathers and states only move numbers, so each element that a node reads is some
computed element of some steps ago. With those links followed to their ends, a
cache is no loop, and only true feedback has to go a step at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays import Floats

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Tap:
    """Some elements of a computed value, as they were `delay` steps ago."""

    value: int
    delay: int
    # A slice if they are adjacent, and None if they are the whole value.
    elements: Indices | slice | None


@dataclass(frozen=True)
class Operand:
    """Its taps end to end, and then in `order` if it has one."""

    taps: list[Tap]
    order: Indices | None

    def is_whole(self, value: int, delay: int) -> bool:
        tap = self.taps[0]
        alone = len(self.taps) == 1 and tap.elements is None
        return alone and (tap.value, tap.delay) == (value, delay)


@dataclass(frozen=True)
class Node:
    number: int  # In the graph, or past its end for a copy that was added.
    fields: dict[str, Any]  # As the extension gives them.
    operands: list[Operand]

    @property
    def kind(self) -> str:
        return str(self.fields["kind"])

    @property
    def outputs(self) -> list[int]:
        return list(self.fields["outputs"])


@dataclass(frozen=True)
class Group:
    """One node, or the nodes of a loop."""

    nodes: list[Node]
    is_loop: bool


class Wiring:
    """Attributes:
    sizes: Of each value.
    inputs: Their values.
    outputs: What each reads.
    groups: Each comes after all that it reads.
    histories: For a value that is read late, its [size, steps] before the first.
    """

    def __init__(self, graph: _core.Graph) -> None:
        self.sizes = graph.value_sizes()
        self.inputs = graph.inputs()
        self._nodes = graph.nodes()
        self._zero = self._add_node(1, kind="constant", inputs=[], values=bytes(4))
        self._states = [
            (previous, following, np.frombuffer(initial, np.float32))
            for previous, following, initial in graph.states()
        ]
        self.histories: dict[int, Floats] = {}
        while stubborn := self._follow_links():
            for i in stubborn:
                previous, following, initial = self._states[i]
                copy = self._add_node(len(initial), kind="copy", inputs=[following])
                self._states[i] = previous, copy, initial
        self.outputs = [self._operand(value) for value in graph.outputs()]
        nodes = [
            Node(number, fields, [self._operand(value) for value in fields["inputs"]])
            for number, fields in enumerate(self._nodes)
            if fields["kind"] != "gather"
        ]
        self.groups = _group(nodes)

    def taps(self) -> Iterator[Tap]:
        """Every read of a value."""
        nodes = [node for group in self.groups for node in group.nodes]
        for operand in self.outputs + [x for node in nodes for x in node.operands]:
            yield from operand.taps

    def _add_node(self, size: int, **fields: Any) -> int:
        self.sizes.append(size)
        self._nodes.append({**fields, "outputs": [len(self.sizes) - 1]})
        return len(self.sizes) - 1

    def _ids(self, value: int) -> Indices:
        """All the graph's elements are numbered in one row."""
        return np.arange(self._starts[value], self._starts[value + 1])

    def _follow_links(self) -> list[int]:
        """Returns the states that are more than a delay of some computed value."""
        self._starts = np.cumsum([0, *self.sizes])
        source = np.arange(self._starts[-1])
        delay = np.zeros_like(source)
        for fields in self._nodes:
            if fields["kind"] == "gather":
                # The index -1 gives zero.
                ids = np.concatenate([*map(self._ids, [*fields["inputs"], self._zero])])
                indices = np.frombuffer(fields["indices"], np.int32)
                source[self._ids(fields["outputs"][0])] = ids[indices]
        for previous, following, _ in self._states:
            source[self._ids(previous)] = self._ids(following)
            delay[self._ids(previous)] = 1
        computed = (source == np.arange(len(source))) & (delay == 0)
        for _ in range(len(source).bit_length()):
            if computed[source].all():
                break
            delay += delay[source]
            source = source[source]
        self._source, self._delay = source, delay
        circling = [
            i
            for i, (previous, _, _) in enumerate(self._states)
            if not computed[source[self._ids(previous)]].all()
        ]
        return circling or self._fill_histories()

    def _trace(self, value: int) -> tuple[Indices, Indices, Indices]:
        """For each element: the value that it comes from, its place and its delay."""
        source = self._source[self._ids(value)]
        values = np.searchsorted(self._starts, source, side="right") - 1
        return values, source - self._starts[values], self._delay[self._ids(value)]

    def _fill_histories(self) -> list[int]:
        """Returns the states that disagree with another about a value's past."""
        parts = []
        depths: dict[int, int] = {}
        for i, (previous, _, initial) in enumerate(self._states):
            values, places, delays = self._trace(previous)
            for value in np.unique(values).tolist():
                own = values == value
                depths[value] = max(depths.get(value, 0), int(delays[own].max()))
                parts.append((i, value, (places[own], -delays[own]), initial[own]))
        self.histories = {
            value: np.zeros((self.sizes[value], depth), np.float32)
            for value, depth in depths.items()
        }
        for _, value, where, initial in parts:
            self.histories[value][where] = initial
        return sorted(
            {i for i, v, where, x in parts if (self.histories[v][where] != x).any()}
        )

    def _operand(self, value: int) -> Operand:
        values, places, delays = self._trace(value)
        by_tap = np.lexsort((-delays, values))
        changes = np.diff(values[by_tap]) | np.diff(delays[by_tap])
        taps = []
        for part in np.split(by_tap, np.flatnonzero(changes) + 1):
            source, first = int(values[part[0]]), int(places[part[0]])
            elements: Indices | slice | None = places[part]
            if (np.diff(places[part]) == 1).all():
                is_all = len(part) == self.sizes[source]
                elements = None if is_all else slice(first, first + len(part))
            taps.append(Tap(source, int(delays[part[0]]), elements))
        in_order = (np.diff(by_tap) == 1).all()
        return Operand(taps, None if in_order else np.argsort(by_tap))


def _group(nodes: list[Node]) -> list[Group]:
    """Nodes are in one loop if they have the same ancestors, themselves included."""
    writers = {value: i for i, node in enumerate(nodes) for value in node.outputs}
    parents = [
        {writers[t.value] for x in node.operands for t in x.taps if t.value in writers}
        for node in nodes
    ]
    ancestors = [0] * len(nodes)  # Sets, as bits.
    before = None
    while ancestors != before:
        before = list(ancestors)
        for i, own in enumerate(parents):
            for parent in own:
                ancestors[i] |= ancestors[parent] | 1 << parent
    groups: dict[int, Group] = {}
    for i, node in enumerate(nodes):
        is_loop = bool(ancestors[i] >> i & 1)
        groups.setdefault(ancestors[i] | 1 << i, Group([], is_loop)).nodes.append(node)
    return [groups[key] for key in sorted(groups, key=int.bit_count)]
