"""PyTorch models, each through both of its ONNX exporters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from fixture import Array, Fixture, Signature
from torch import Tensor, nn

INPUTS = 6
HIDDEN = 9
OUTPUTS = 4


class Sequential(nn.Module):
    """A recurrent layer that starts from zero state, and a linear one."""

    def __init__(self, rnn: nn.RNNBase) -> None:
        super().__init__()
        self.rnn = rnn
        self.head = nn.Linear(HIDDEN, OUTPUTS)

    def forward(self, x: Tensor) -> tuple[Tensor]:
        return (self.head(self.rnn(x)[0]),)


class Stateful(nn.Module):
    """The same, with the state among its inputs and outputs."""

    def __init__(self, rnn: nn.RNNBase) -> None:
        super().__init__()
        self.rnn = rnn
        self.head = nn.Linear(HIDDEN, OUTPUTS)

    def forward(
        self, x: Tensor, h: Tensor, c: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        if c is None:
            y, h = self.rnn(x, h)
            return self.head(y), h
        y, (h, c) = self.rnn(x, (h, c))
        return self.head(y), h, c


class Cell(nn.Module):
    """One step of a cell, which exporters spell out in arithmetic."""

    def __init__(self, cell: nn.RNNCellBase) -> None:
        super().__init__()
        self.cell = cell
        self.head = nn.Linear(HIDDEN, OUTPUTS)

    def forward(
        self, x: Tensor, h: Tensor, c: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        states = (self.cell(x, h),) if c is None else self.cell(x, (h, c))
        return self.head(states[0]), *states


class CausalConv(nn.Module):
    """Pads the past in both usual ways: beforehand, and by trimming after."""

    def __init__(self) -> None:
        super().__init__()
        self.dilated = nn.Conv1d(INPUTS, 8, 3, dilation=2)
        self.grouped = nn.Conv1d(8, OUTPUTS, 2, padding=1, groups=2)

    def forward(self, x: Tensor) -> tuple[Tensor]:
        x = torch.tanh(self.dilated(nn.functional.pad(x, (4, 0))))
        return (self.grouped(x)[:, :, :-1],)


class CachedConv(nn.Module):
    """A causal convolution whose past inputs are explicit state."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv1d(INPUTS, OUTPUTS, 3, dilation=2)
        self.activation = nn.PReLU(OUTPUTS)

    def forward(self, x: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        window = torch.cat([past, x], dim=2)
        return self.activation(self.conv(window)), window[:, :, 1:]


class FeedForward(nn.Module):
    """Layers in a row, with no state."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> tuple[Tensor]:
        return (self.layers(x),)


class GroupedLinear(nn.Module):
    """Three groups, each with two inputs and five outputs."""

    def __init__(self, spelling: str) -> None:
        super().__init__()
        self.spelling = spelling
        self.weight = nn.Parameter(torch.empty(3, 2, 5))
        self.bias = nn.Parameter(torch.empty(15))

    def forward(self, x: Tensor) -> Tensor:
        groups = torch.unflatten(x, 1, (3, 2))
        if self.spelling == "einsum":
            y = torch.einsum("bgi,gio->bgo", groups, self.weight)
        else:
            y = torch.bmm(groups.transpose(0, 1), self.weight).transpose(0, 1)
        return y.flatten(1) + self.bias


@dataclass(frozen=True)
class Case:
    name: str
    model: nn.Module
    signature: Signature
    layers: str | None = None  # If set, the state_dict is saved too.
    exporters: tuple[str, ...] = ("torchscript", "dynamo")


def _cases() -> Iterator[Case]:
    sizes = (INPUTS, HIDDEN)
    frame, row = (1, 1, INPUTS), (1, INPUTS)
    one, two, flat = (1, 1, HIDDEN), (2, 1, HIDDEN), (1, HIDDEN)

    yield Case("gru", Stateful(nn.GRU(*sizes)), Signature(frame, (one,)))
    yield Case("lstm", Stateful(nn.LSTM(*sizes)), Signature(frame, (one, one)))
    yield Case("rnn_tanh", Stateful(nn.RNN(*sizes)), Signature(frame, (one,)))
    yield Case(
        "rnn_relu",
        Stateful(nn.RNN(*sizes, nonlinearity="relu")),
        Signature(frame, (one,)),
    )
    yield Case(
        "gru_stacked",
        Stateful(nn.GRU(*sizes, num_layers=2, batch_first=True)),
        Signature(frame, (two,)),
        layers="gru:rnn,linear:head",
    )
    yield Case(
        "lstm_stacked",
        Stateful(nn.LSTM(*sizes, num_layers=2, batch_first=True)),
        Signature(frame, (two, two)),
        layers="lstm:rnn,linear:head",
    )
    # The dynamo exporter fixes a recurrent layer's length, whatever it is told.
    yield Case(
        "gru_sequence",
        Sequential(nn.GRU(*sizes)),
        Signature(frame, time_axis=0),
        exporters=("torchscript",),
    )
    yield Case(
        "lstm_sequence",
        Sequential(nn.LSTM(*sizes, num_layers=2, batch_first=True)),
        Signature(frame, time_axis=1),
        exporters=("torchscript",),
    )
    yield Case("gru_window", Sequential(nn.GRU(*sizes)), Signature((3, 1, INPUTS)))
    yield Case(
        "lstm_chunk",
        Stateful(nn.LSTM(*sizes, batch_first=True)),
        Signature((1, 3, INPUTS), (one, one)),
    )
    yield Case("gru_cell", Cell(nn.GRUCell(*sizes)), Signature(row, (flat,)))
    yield Case("lstm_cell", Cell(nn.LSTMCell(*sizes)), Signature(row, (flat, flat)))
    yield Case("causal_conv", CausalConv(), Signature((1, INPUTS, 1), time_axis=2))
    yield Case(
        "cached_conv", CachedConv(), Signature((1, INPUTS, 1), ((1, INPUTS, 4),))
    )
    yield Case(
        "norms",
        FeedForward(
            nn.BatchNorm1d(INPUTS),
            nn.Linear(*sizes),
            nn.LayerNorm(HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, OUTPUTS),
            nn.BatchNorm1d(OUTPUTS),
            nn.Softmax(dim=1),
        ),
        Signature(row),
    )
    yield Case(
        "upsampling",
        FeedForward(
            nn.Conv1d(2, 4, 4, stride=2),
            nn.Softplus(),
            nn.ConvTranspose1d(4, 2, 4, stride=2),
        ),
        Signature((1, 2, 8)),
    )
    for spelling in ("einsum", "bmm"):
        yield Case(
            f"grouped_{spelling}", FeedForward(GroupedLinear(spelling)), Signature(row)
        )
    yield Case(
        "grouped_conv",
        FeedForward(nn.Conv1d(INPUTS, 15, 1, groups=3)),
        Signature((1, INPUTS, 1)),
    )


def _export(case: Case, path: Path, *, dynamo: bool) -> None:
    example = [torch.from_numpy(array) for array in case.signature.zeros()]
    states = range(len(case.signature.states))
    axis = case.signature.time_axis
    options: dict[str, Any] = {}
    if axis is not None:
        # A tracer takes a length of one to be fixed.
        example = [example[0].repeat_interleave(5, axis)]
        if dynamo:
            options["dynamic_shapes"] = ({axis: "time"},)
        else:
            options["dynamic_axes"] = {"x": {axis: "time"}, "y": {axis: "time"}}
    torch.onnx.export(
        case.model,
        tuple(example),
        path,
        input_names=["x", *(f"state{i}" for i in states)],
        output_names=["y", *(f"next{i}" for i in states)],
        dynamo=dynamo,
        verbose=False,
        **options,
    )


def _write(case: Case, folder: Path) -> None:
    fixture = Fixture(folder, case.signature)
    weights = case.model.eval().state_dict()
    for name, tensor in weights.items():
        if tensor.is_floating_point():
            tensor.copy_(torch.from_numpy(fixture.weights(name, tensor.shape)))

    def framework(arrays: Sequence[Array]) -> list[Array]:
        results = case.model(*map(torch.from_numpy, arrays))
        return [result.detach().numpy() for result in results]

    for exporter in case.exporters:
        path = folder / f"{exporter}.onnx"
        _export(case, path, dynamo=exporter == "dynamo")
        fixture.add_onnx(path, framework)

    if case.layers:
        fixture.add_layers(case.layers)
        safetensors.torch.save_file(weights, folder / "weights.safetensors")
        np.savez(folder / "weights.npz", **weights)


def write_all(root: Path) -> None:
    """Writes a folder under `root` for each model."""
    for case in _cases():
        _write(case, root / f"torch_{case.name}")
