"""Spells our importer's graph in a few operations that every runtime has.

So a peer gets the constants and adjacent matrices that we fold, and plain matrix
products in place of recurrent nodes. The operations have ONNX's names and meanings.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import subjects
from .lab import Lab
from .packages import need
from .page import ReportError

# By their numbers in numerics/functions.h. They are those that these models use.
_FUNCTIONS = {
    "unary": {0: "Relu", 4: "Sigmoid", 5: "Tanh", 9: "Sqrt"},
    "binary": {0: "Add", 1: "Sub", 2: "Mul", 3: "Div"},
    "reduce": {1: "ReduceMean"},
}
_SHORTEST_SLICE = 8

Indices = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Value:
    """It has the shape [1, size], except around a product of several vectors."""

    name: str
    size: int


@dataclass(frozen=True)
class Operation:
    kind: str
    operands: list[str]
    results: list[str]
    attributes: dict[str, Any]


@dataclass
class Plain:
    """The first input and output are the model's. The rest are states, from zero."""

    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    constants: dict[str, NDArray[Any]] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)


def _floats(data: bytes) -> subjects.Array:
    return np.frombuffer(data, np.float32)


def _matrix(node: dict[str, Any]) -> tuple[subjects.Array, subjects.Array]:
    bias = _floats(node["bias"])
    return _floats(node["weights"]).reshape(len(bias), -1), bias


class _Writer:
    def __init__(self) -> None:
        self.plain = Plain()
        self._names = (f"v{i}" for i in itertools.count())

    def input(self, size: int) -> Value:
        self.plain.inputs.append(Value(next(self._names), size))
        return self.plain.inputs[-1]

    def constant(self, values: Any) -> Value:
        name = next(self._names)
        self.plain.constants[name] = np.asarray(values)
        return Value(name, np.size(values))

    def _several(
        self, kind: str, operands: Sequence[Value], sizes: list[int], **attributes: Any
    ) -> list[Value]:
        results = [Value(next(self._names), size) for size in sizes]
        names = [v.name for v in operands], [v.name for v in results]
        self.plain.operations.append(Operation(kind, *names, attributes))
        return results

    def apply(self, kind: str, *operands: Value, size: int = 0, **more: Any) -> Value:
        size = size or max(v.size for v in operands)
        return self._several(kind, operands, [size], **more)[0]

    def split(self, x: Value, sizes: list[int]) -> list[Value]:
        if len(sizes) == 1:
            return [x]
        return self._several("Split", [x, self.constant(sizes)], sizes, axis=1)

    def concat(self, parts: Sequence[Value]) -> Value:
        if len(parts) == 1:
            return parts[0]
        return self.apply("Concat", *parts, size=sum(v.size for v in parts), axis=1)

    def _reshape(self, x: Value, rows: int) -> Value:
        shape = self.constant([rows, x.size // rows])
        return self.apply("Reshape", x, shape, size=x.size)

    def linear(self, x: Value, weights: subjects.Array, bias: subjects.Array) -> Value:
        rows = x.size // weights.shape[1]
        x = x if rows == 1 else self._reshape(x, rows)
        terms = self.constant(weights), self.constant(bias)
        y = self.apply("Gemm", x, *terms, size=rows * len(bias), transB=1)
        return y if rows == 1 else self._reshape(y, 1)

    def gather(self, sources: Sequence[Value], indices: Indices) -> Value:
        """Indices are into the sources end to end, and -1 is zero."""
        starts = np.cumsum([0, *(v.size for v in sources)])
        owners = np.searchsorted(starts, indices, "right") - 1
        parts = []
        for run in np.split(np.arange(len(indices)), _breaks(np.diff(owners) != 0)):
            owner = owners[run[0]]
            if owner < 0:
                parts.append(self.constant(np.zeros((1, len(run)), np.float32)))
            else:
                parts += self._pick(sources[owner], indices[run] - starts[owner])
        return self.concat(parts)

    def _pick(self, x: Value, indices: Indices) -> list[Value]:
        """As slices where it can."""
        runs = np.split(indices, _breaks(np.diff(indices) != 1))
        if len(runs) > 1 and x.size % len(runs) == 0:
            start, width = int(indices[0]), len(runs[0])
            rows = np.arange(x.size).reshape(len(runs), -1)
            if np.array_equal(rows[:, start : start + width].ravel(), indices):
                block = self._slice(self._reshape(x, len(runs)), start, width)
                return [self._reshape(Value(block.name, len(indices)), 1)]
        parts = []
        for is_short, group in itertools.groupby(
            runs, lambda run: len(run) < min(_SHORTEST_SLICE, x.size)
        ):
            if is_short:
                places = self.constant(np.concatenate(list(group)).astype(np.int64))
                parts.append(self.apply("Gather", x, places, size=places.size, axis=1))
            else:
                parts += [self._slice(x, int(run[0]), len(run)) for run in group]
        return parts

    def _slice(self, x: Value, start: int, size: int) -> Value:
        if size == x.size:
            return x
        bounds = (self.constant([n]) for n in (start, start + size, 1))
        return self.apply("Slice", x, *bounds, size=size)

    def lstm(self, terms: Value, cell: Value) -> list[Value]:
        apply = self.apply
        i, f, g, o = self.split(terms, [cell.size] * 4)
        added = apply("Mul", apply("Sigmoid", i), apply("Tanh", g))
        cell = apply("Add", apply("Mul", apply("Sigmoid", f), cell), added)
        return [apply("Mul", apply("Sigmoid", o), apply("Tanh", cell)), cell]

    def gru(self, x: Value, h: Value, state: Value) -> Value:
        apply, n = self.apply, state.size
        (x_gates, x_new), (h_gates, h_new) = (self.split(v, [2 * n, n]) for v in (x, h))
        r, z = self.split(apply("Sigmoid", apply("Add", x_gates, h_gates)), [n, n])
        new = apply("Tanh", apply("Add", x_new, apply("Mul", r, h_new)))
        return apply("Add", new, apply("Mul", z, apply("Sub", state, new)))


def _breaks(differs_from_next: NDArray[np.bool_]) -> Indices:
    return np.flatnonzero(differs_from_next) + 1


class _Lowering:
    """Writes a value when it is first asked for, so nothing unused is written."""

    def __init__(self, graph: Any, *, joined: bool, packed: bool) -> None:
        self._joined = joined
        self._writer = writer = _Writer()
        self._makers = {v: node for node in graph.nodes() for v in node["outputs"]}
        sizes = graph.value_sizes()
        self._values = {graph.inputs()[0]: writer.input(sizes[graph.inputs()[0]])}

        # A state that is only a shuffle of other values is kept as those values.
        pieces: list[int] = []
        self._states: dict[int, Indices] = {}  # Indices into the pieces.
        for previous, following, initial in graph.states():
            if _floats(initial).any():
                raise ReportError("a peer's states must start at zero")
            maker, start = self._makers[following], sum(sizes[v] for v in pieces)
            indices = np.frombuffer(maker.get("indices", b""), np.int32)
            if maker["kind"] == "gather" and indices.min() >= 0:
                self._states[previous] = start + indices
                pieces += maker["inputs"]
            else:
                self._states[previous] = start + np.arange(sizes[following])
                pieces.append(following)
        lengths = [sizes[v] for v in pieces]
        if packed:
            self._pieces = writer.split(writer.input(sum(lengths)), lengths)
        else:
            self._pieces = [writer.input(length) for length in lengths]

        y, *states = map(self._value, [graph.outputs()[0], *pieces])
        self.plain = writer.plain
        self.plain.outputs = [y, *([writer.concat(states)] if packed else states)]

    def _value(self, number: int) -> Value:
        if number in self._values:
            return self._values[number]
        if number in self._states:
            state = self._writer.gather(self._pieces, self._states[number])
            self._values[number] = state
        else:
            node = self._makers[number]
            self._values.update(zip(node["outputs"], self._write(node), strict=True))
        return self._values[number]

    def _write(self, node: dict[str, Any]) -> list[Value]:
        writer, kind, inputs = self._writer, node["kind"], node["inputs"]
        operands = map(self._value, inputs)
        if kind == "constant":
            return [writer.constant(_floats(node["values"])[None])]
        if kind == "linear":
            return [writer.linear(next(operands), *_matrix(node))]
        if kind == "gather":
            indices = np.frombuffer(node["indices"], np.int32)
            if len(inputs) == 1 and inputs[0] in self._states:
                places = np.where(indices < 0, -1, self._states[inputs[0]][indices])
                return [writer.gather(self._pieces, places)]
            return [writer.gather(list(operands), indices)]
        if kind == "lstm":
            return writer.lstm(self._sum(inputs[:2]), self._value(inputs[2]))
        if kind == "gru":
            return [writer.gru(*operands)]
        function = _FUNCTIONS.get(kind, {}).get(node.get("function", -1))
        if function is None:
            raise ReportError(f"a peer cannot be given this {kind}")
        if kind == "reduce":
            return [writer.apply(function, *operands, size=1, axes=[1])]
        return [writer.apply(function, *operands)]

    def _sum(self, terms: list[int]) -> Value:
        makers = [self._makers[v] for v in terms]
        if not self._joined or any(node["kind"] != "linear" for node in makers):
            return self._writer.apply("Add", *map(self._value, terms))
        x = self._writer.concat([self._value(node["inputs"][0]) for node in makers])
        weights, biases = zip(*map(_matrix, makers), strict=True)
        return self._writer.linear(x, np.hstack(weights), np.sum(biases, 0))


def spellings(graph: Any) -> dict[str, Plain]:
    """Each runtime has its own favourite.

    "joined" makes an LSTM's two products one, and "packed" makes the states one.
    """
    has_lstm = any(node["kind"] == "lstm" for node in graph.nodes())
    return {
        "plain" + " joined" * joined + " packed" * packed: _Lowering(
            graph, joined=joined, packed=packed
        ).plain
        for joined in ((False, True) if has_lstm else (False,))
        for packed in (False, True)
    }


def imported(lab: Lab, source: Path, **options: str) -> Any:
    """The graph that our importer makes."""
    described = need("sparse_matmul._convert").describe_source(source, **options)
    unused = bytes(subjects.new_file(lab, ".smm"))
    return need("sparse_matmul._core").import_graph(described, unused)
