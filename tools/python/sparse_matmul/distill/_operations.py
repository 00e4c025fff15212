"""The runtime's operations in PyTorch. layers/model/ops says what each computes.

A value is a tensor of [size, columns], where a column is one step of one clip. A
constant has one column, which stands for all.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Is given a matrix's inputs and outputs, as [positions, size, columns].
Observer = Callable[["Linear", Tensor, Tensor], None]


def _floats(data: bytes) -> Tensor:
    return torch.tensor(np.frombuffer(data, np.float32))


def _guarded(x: Tensor) -> Tensor:
    """Passes back no gradient that is infinite or NaN, as at the root of zero."""
    x = x.view_as(x)
    if x.requires_grad:
        x.register_hook(lambda gradient: gradient.nan_to_num(0, 0, 0))
    return x


def _like(hard: Tensor, soft: Tensor) -> Tensor:
    """The values of `hard`, with the gradient of `soft`."""
    return hard.detach() + (soft - soft.detach()).nan_to_num(0)


# In the order of numerics/functions.h.
_UNARY: list[Callable[[Tensor, float, float], Tensor]] = [
    lambda x, a, b: x.relu(),
    lambda x, a, b: F.leaky_relu(x, a),
    lambda x, a, b: F.elu(x, a),
    lambda x, a, b: x.clamp(a, b),
    lambda x, a, b: x.sigmoid(),
    lambda x, a, b: x.tanh(),
    lambda x, a, b: F.softplus(x),
    lambda x, a, b: x.erf(),
    lambda x, a, b: x.abs(),
    lambda x, a, b: _guarded(x).sqrt(),
    lambda x, a, b: _guarded(x).exp(),
    lambda x, a, b: _guarded(x).log(),
    lambda x, a, b: _like(x.trunc(), x),
    lambda x, a, b: x.sin(),
    lambda x, a, b: x.cos(),
    lambda x, a, b: x.atan(),
]
_BINARY: list[Callable[[Tensor, Tensor], Tensor]] = [
    torch.add,
    torch.sub,
    torch.mul,
    lambda a, b: _guarded(a) / _guarded(b),
    lambda a, b: _guarded(a) ** _guarded(b),
    lambda a, b: torch.where(b < a, b, a),
    lambda a, b: torch.where(b > a, b, a),
    torch.minimum,
    torch.maximum,
    lambda a, b: (a < b).float(),
    lambda a, b: (a <= b).float(),
    lambda a, b: (a == b).float(),
]
_REDUCE: list[Callable[[Tensor], Tensor]] = [
    lambda x: x.sum(1),
    lambda x: x.mean(1),
    lambda x: x.masked_fill(x.isnan(), -torch.inf).amax(1),
    lambda x: x.amax(1),
]


class Operation(nn.Module):
    """Takes a node's operands, and returns its one output or a tuple of several."""

    def __init__(self, fields: dict[str, Any], size: int) -> None:
        """`size` is that of the first output."""
        super().__init__()
        self.fields = {k: v for k, v in fields.items() if not isinstance(v, bytes)}
        self.size = size

    def runs(self, x: Tensor) -> Tensor:
        """Cuts `x` into a run for each output."""
        return x.unflatten(0, (self.size, -1))


class Weighted(Operation):
    def __init__(self, fields: dict[str, Any], size: int) -> None:
        super().__init__(fields, size)
        self.bias = nn.Parameter(_floats(fields["bias"]))
        self.weight = nn.Parameter(self.shaped(_floats(fields["weights"])))

    def shaped(self, weights: Tensor) -> Tensor:
        return weights.view(len(self.bias), -1)


class Linear(Weighted):
    observer: Observer | None = None

    def forward(self, x: Tensor, *_: Tensor) -> Any:
        return self.multiply(x.unflatten(0, (-1, self.weight.shape[1]))).flatten(0, 1)

    def multiply(self, x: Tensor) -> Tensor:
        """Both are [positions, size, columns]."""
        if len(x) == 1:
            y = torch.addmm(self.bias[:, None], self.weight, x.squeeze(0))[None]
        else:
            y = torch.baddbmm(self.bias[:, None], self.weight.expand(len(x), -1, -1), x)
        if self.observer is not None:
            self.observer(self, x, y)
        return y


class Depthwise(Weighted):
    def shaped(self, weights: Tensor) -> Tensor:
        return weights.view(-1, len(self.bias))

    def forward(self, x: Tensor) -> Tensor:
        taps = x.unflatten(0, (-1, *self.weight.shape)) * self.weight[..., None]
        return (taps.sum(1) + self.bias[:, None]).flatten(0, 1)


def _gru(x: Tensor, h: Tensor, state: Tensor) -> Tensor:
    (x_r, x_z, x_n), (h_r, h_z, h_n) = x.chunk(3, -2), h.chunk(3, -2)
    new = torch.addcmul(x_n, (x_r + h_r).sigmoid(), h_n).tanh()
    return torch.addcmul(new, (x_z + h_z).sigmoid(), state - new)


def _lstm(x: Tensor, h: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    i, f, g, o = (x + h).chunk(4, -2)
    cell = torch.addcmul(f.sigmoid() * cell, i.sigmoid(), g.tanh())
    return o.sigmoid() * cell.tanh(), cell


class Gru(Operation):
    forward = staticmethod(_gru)


class Lstm(Operation):
    forward = staticmethod(_lstm)


class Scan(Linear):
    def forward(self, x: Tensor, *first: Tensor) -> Any:
        batch = self.fields["batch"]
        state = [s.unflatten(0, (batch, -1)) for s in first]
        hidden = []
        for terms in x.unflatten(0, (-1, batch, len(self.bias))).unbind():
            cell = (terms, self.multiply(state[0]), state[-1])
            state = [_gru(*cell)] if len(state) == 1 else [*_lstm(*cell)]
            hidden.append(state[0].flatten(0, 1))
        return torch.cat(hidden), *(cell.flatten(0, 1) for cell in state[1:])


class Constant(Operation):
    values: Tensor

    def __init__(self, fields: dict[str, Any], size: int) -> None:
        super().__init__(fields, size)
        self.register_buffer("values", _floats(fields["values"])[:, None], False)

    def forward(self) -> Tensor:
        return self.values


class Copy(Operation):
    def forward(self, x: Tensor) -> Tensor:
        return x


class Unary(Operation):
    def forward(self, x: Tensor) -> Tensor:
        function = _UNARY[self.fields["function"]]
        return function(x, self.fields["alpha"], self.fields["beta"])


class Binary(Operation):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return _BINARY[self.fields["function"]](a, b)


class Reduce(Operation):
    def forward(self, x: Tensor) -> Tensor:
        return _REDUCE[self.fields["function"]](self.runs(x))


class Where(Operation):
    def forward(self, condition: Tensor, yes: Tensor, no: Tensor) -> Tensor:
        return torch.where(condition > 0, yes, no)


class Select(Operation):
    def forward(self, x: Tensor, indices: Tensor) -> Tensor:
        runs, indices = self.runs(x), indices.detach()[:, None]
        if indices.shape[-1] < runs.shape[-1]:
            indices = indices.expand(-1, -1, runs.shape[-1])
        inside = (indices >= 0) & (indices < runs.shape[1])
        places = torch.where(inside, indices, 0).long()
        picked = runs.expand(-1, -1, places.shape[-1]).gather(1, places)
        return torch.where(inside, picked, torch.nan).squeeze(1)


class Sample(Operation):
    """A draw has the gradient of its mean."""

    def forward(self, logits: Tensor, uniforms: Tensor) -> Tensor:
        below = self.runs(logits).softmax(1).cumsum(1)[:, :-1]
        return _like((below < uniforms[:, None]).sum(1), -below.sum(1))


class Dft(Operation):
    def forward(self, x: Tensor) -> Tensor:
        size = self.fields["size"]
        if self.fields["inverse"]:
            bins = torch.complex(*x.unflatten(0, (-1, size // 2 + 1, 2)).unbind(2))
            return torch.fft.irfft(bins, size, 1).flatten(0, 1)
        bins = torch.fft.rfft(x.unflatten(0, (-1, size)), dim=1)
        return torch.stack((bins.real, bins.imag), 2).flatten(0, 2)


class Contract(Operation):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        rows, depth, cols = (self.fields[key] for key in ("rows", "depth", "cols"))
        product = a.T.unflatten(1, (-1, rows, depth)) @ b.T.unflatten(
            1, (-1, depth, cols)
        )
        return product.flatten(1).T.contiguous()


OPERATIONS: dict[str, type[Operation]] = {
    kind.__name__.lower(): kind
    for kind in (
        *(Linear, Depthwise, Scan, Gru, Lstm, Constant, Copy, Unary, Binary),
        *(Reduce, Where, Select, Sample, Dft, Contract),
    )
}
