"""Finds the loops that are a plain GRU or LSTM, which PyTorch runs much faster."""

from collections import Counter
from dataclasses import dataclass

from ._wiring import Group, Node, Wiring


@dataclass(frozen=True)
class PlainCell:
    """No other node reads its terms, nor an LSTM's cell."""

    cell: Node
    recurrent: Node
    input: Node


def find_plain_cells(wiring: Wiring) -> dict[int, PlainCell]:
    """Returns them by the place of their loop among the groups."""
    reads = Counter(tap.value for tap in wiring.taps())
    products = {
        node.outputs[0]: node
        for group in wiring.groups
        for node in group.nodes
        if node.kind == "linear"
        and reads[node.outputs[0]] == 1
        and len(node.fields["bias"]) == 4 * wiring.sizes[node.outputs[0]]
    }

    def match(group: Group) -> PlainCell | None:
        cell = group.nodes[-1]
        if len(group.nodes) != 2 or cell.kind not in ("gru", "lstm"):
            return None
        x, h, state = cell.operands
        source = products.get(x.taps[0].value)
        recurrent = products.get(h.taps[0].value)
        if source is None or recurrent is not group.nodes[0]:
            return None
        is_plain = (
            x.is_whole(source.outputs[0], 0)
            and h.is_whole(recurrent.outputs[0], 0)
            and recurrent.operands[0].is_whole(cell.outputs[0], 1)
            and state.is_whole(cell.outputs[-1], 1)
            and (cell.kind == "gru" or reads[cell.outputs[1]] == 1)
        )
        return PlainCell(cell, recurrent, source) if is_plain else None

    found = {i: match(group) for i, group in enumerate(wiring.groups)}
    return {i: cell for i, cell in found.items() if cell is not None}
