"""An imported graph as a differentiable PyTorch module."""

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from .. import _core
from ._cells import PlainCell, find_plain_cells
from ._operations import OPERATIONS, Linear, Observer, Weighted
from ._wiring import Group, Indices, Node, Operand, Tap, Wiring

# By value, its latest steps as [size, steps, clips].
State = dict[int, Tensor]


class Result(NamedTuple):
    outputs: Tensor  # [clips, steps, values]
    state: State  # It has no gradient.
    hidden: list[Tensor]  # Of each cell that keeps a state, as [size, columns].


class Network(nn.Module):
    def __init__(self, graph: _core.Graph, device: torch.device) -> None:
        super().__init__()
        self.graph = graph
        self.device = device
        self.wiring = Wiring(graph)
        self.plain_cells = find_plain_cells(self.wiring)
        self.operations = nn.ModuleDict(
            {
                str(node.number): OPERATIONS[node.kind](
                    node.fields, self.wiring.sizes[node.outputs[0]]
                )
                for group in self.wiring.groups
                for node in group.nodes
            }
        ).to(device)
        self.matrices = [m for m in self.operations.values() if isinstance(m, Linear)]
        self._initial = {
            value: torch.tensor(history, device=device)[..., None]
            for value, history in self.wiring.histories.items()
        }
        self._indices: dict[int, Tensor] = {}

    def initial_state(self, clips: int) -> State:
        return {value: x.expand(-1, -1, clips) for value, x in self._initial.items()}

    def restart(self, state: State, clips: Tensor) -> State:
        """`clips` says of each whether it begins afresh."""
        return {v: torch.where(clips, self._initial[v], x) for v, x in state.items()}

    def forward(
        self, x: Tensor, state: State, observer: Observer | None = None
    ) -> Result:
        """`x` is [clips, steps, values]."""
        for matrix in self.matrices:
            matrix.observer = observer
        run = _Run(self, x, state)
        cells = self.plain_cells if observer is None else {}
        absorbed = {cell.input.number for cell in cells.values()}
        for i, group in enumerate(self.wiring.groups):
            if i in cells:
                run.plain_cell(cells[i])
            elif group.is_loop:
                run.loop(group)
            elif group.nodes[0].number not in absorbed:
                run.node(group.nodes[0])
        return Result(run.outputs(), run.state(), run.hidden())

    def to_graph(self) -> _core.Graph:
        """The graph, with the weights as they now are."""
        return self.graph.with_weights(
            {
                int(number): tuple(
                    np.ascontiguousarray(x.detach().cpu().numpy())
                    for x in (operation.weight, operation.bias)
                )
                for number, operation in self.operations.items()
                if isinstance(operation, Weighted)
            }
        )

    def pick(self, x: Tensor, elements: Indices | slice | None) -> Tensor:
        if elements is None:
            return x
        if isinstance(elements, slice):
            return x[elements]
        if id(elements) not in self._indices:
            self._indices[id(elements)] = torch.tensor(elements, device=self.device)
        return x.index_select(0, self._indices[id(elements)])


class _Run:
    """One call. A value has a column for each clip, for one step after another."""

    def __init__(self, network: Network, x: Tensor, state: State) -> None:
        self._network = network
        self._clips, self._steps, _ = x.shape
        self._before = state
        wiring = network.wiring
        columns = x.permute(2, 1, 0).flatten(1)
        ports = columns.split([wiring.sizes[value] for value in wiring.inputs])
        self._values = dict(zip(wiring.inputs, ports, strict=True))
        self._with_past: State = {}

    def node(self, node: Node) -> None:
        operands = [self._read(operand) for operand in node.operands]
        self._values.update(self._apply(node, operands))

    def loop(self, group: Group) -> None:
        frames = {
            value: list(self._before[value].unbind(1)) if value in self._before else []
            for node in group.nodes
            for value in node.outputs
        }
        depths = {value: len(past) for value, past in frames.items()}
        outside = {
            id(tap): self._by_step(self._read_tap(tap)).unbind(1)
            for node in group.nodes
            for operand in node.operands
            for tap in operand.taps
            if tap.value not in frames
        }

        def read(tap: Tap, step: int) -> Tensor:
            if tap.value not in frames:
                return outside[id(tap)][step]
            frame = frames[tap.value][depths[tap.value] + step - tap.delay]
            return self._network.pick(frame, tap.elements)

        for step in range(self._steps):
            for node in group.nodes:
                operands = [
                    self._join(operand, [read(tap, step) for tap in operand.taps])
                    for operand in node.operands
                ]
                for value, frame in self._apply(node, operands):
                    frames[value].append(frame)
        needed = {tap.value for tap in self._network.wiring.taps()}
        for value in frames.keys() & (needed | self._before.keys()):
            self._values[value] = torch.cat(frames[value][depths[value] :], 1)

    def plain_cell(self, cell: PlainCell) -> None:
        first, second = (
            cast(Linear, self._network.operations[str(node.number)])
            for node in (cell.input, cell.recurrent)
        )
        x = self._by_step(self._read(cell.input.operands[0])).permute(1, 2, 0)
        values = cell.cell.outputs
        state = [self._before[v][:, -1].T.contiguous()[None] for v in values]
        function: Any = torch.gru if len(values) == 1 else torch.lstm
        hidden, *last = function(
            x.contiguous(),
            state[0] if len(values) == 1 else state,
            [first.weight, second.weight, first.bias, second.bias],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=True,
            bidirectional=False,
            batch_first=False,
        )
        self._values[values[0]] = hidden.flatten(0, 1).T
        if len(values) == 2:
            past = self._before[values[1]]
            self._with_past[values[1]] = last[1][0].T[:, None].expand_as(past)

    def outputs(self) -> Tensor:
        ports = [self._by_step(self._read(x)) for x in self._network.wiring.outputs]
        return (ports[0] if len(ports) == 1 else torch.cat(ports)).permute(2, 1, 0)

    def hidden(self) -> list[Tensor]:
        return [
            self._values[node.outputs[0]]
            for group in self._network.wiring.groups
            for node in group.nodes
            if group.is_loop
            and node.kind in ("gru", "lstm", "scan")
            and node.outputs[0] in self._values
        ]

    def state(self) -> State:
        with torch.no_grad():
            return {
                value: self._past_and_present(value)[:, -past.shape[1] :].clone()
                for value, past in self._before.items()
            }

    def _apply(
        self, node: Node, operands: list[Tensor]
    ) -> Iterable[tuple[int, Tensor]]:
        results = self._network.operations[str(node.number)](*operands)
        results = results if isinstance(results, tuple) else (results,)
        return zip(node.outputs, results, strict=True)

    def _by_step(self, x: Tensor) -> Tensor:
        columns = x.expand(-1, self._steps * self._clips)
        return columns.unflatten(1, (self._steps, self._clips))

    def _past_and_present(self, value: int) -> Tensor:
        if value not in self._with_past:
            parts = self._before[value], self._by_step(self._values[value])
            self._with_past[value] = torch.cat(parts, 1)
        return self._with_past[value]

    def _read_tap(self, tap: Tap) -> Tensor:
        if tap.delay == 0:
            return self._network.pick(self._values[tap.value], tap.elements)
        steps = self._past_and_present(tap.value)
        steps = steps[:, -self._steps - tap.delay : -tap.delay]
        return self._network.pick(steps, tap.elements).flatten(1)

    def _read(self, operand: Operand) -> Tensor:
        return self._join(operand, [self._read_tap(tap) for tap in operand.taps])

    def _join(self, operand: Operand, parts: list[Tensor]) -> Tensor:
        if len(parts) == 1:
            return parts[0]
        columns = max(part.shape[1] for part in parts)
        joined = torch.cat([part.expand(-1, columns) for part in parts])
        return self._network.pick(joined, operand.order)
