"""Keras models, through its own ONNX export, which calls tf2onnx."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import safetensors.numpy
from fixture import Array, Fixture, Signature
from keras import layers

INPUTS = 6
HIDDEN = 9
OUTPUTS = 4

FRAME = (1, 1, INPUTS)
STATE = (1, HIDDEN)


@dataclass(frozen=True)
class Case:
    name: str
    model: keras.Model
    signature: Signature
    layers: str | None = None  # If set, the weights are saved too.


def _stateful(name: str, rnn: layers.RNN, spec: str | None = None) -> Case:
    """One step of `rnn`, with its state among the inputs and outputs."""
    count = 2 if isinstance(rnn, layers.LSTM) else 1
    x = keras.Input(FRAME[1:], name="x")
    states = [keras.Input(STATE[1:], name=f"state{i}") for i in range(count)]
    y, *new_states = rnn(x, initial_state=states)
    y = layers.Dense(OUTPUTS, name="head")(y)
    model = keras.Model([x, *states], [y, *new_states])
    return Case(name, model, Signature(FRAME, (STATE,) * count), spec)


def _sequence(name: str, *stack: layers.Layer) -> Case:
    """Layers in a row over a sequence of any length, from zero state."""
    model = keras.Sequential([keras.Input((None, INPUTS), name="x"), *stack])
    return Case(name, model, Signature(FRAME, time_axis=1))


def _cases() -> Iterator[Case]:
    step = {"units": HIDDEN, "return_state": True, "name": "rnn"}
    gru, lstm = "gru:rnn,linear:head", "lstm:rnn,linear:head"
    yield _stateful("gru", layers.GRU(**step), gru)
    yield _stateful("gru_reset_before", layers.GRU(**step, reset_after=False), gru)
    yield _stateful("lstm", layers.LSTM(**step), lstm)
    yield _stateful("rnn_tanh", layers.SimpleRNN(**step))
    yield _stateful("rnn_relu", layers.SimpleRNN(**step, activation="relu"))
    yield _stateful("gru_unrolled", layers.GRU(**step, unroll=True))
    yield _stateful("lstm_unrolled", layers.LSTM(**step, unroll=True))

    whole = {"units": HIDDEN, "return_sequences": True}
    yield _sequence("gru_sequence", layers.GRU(**whole), layers.Dense(OUTPUTS))
    yield _sequence("lstm_sequence", layers.LSTM(**whole), layers.LSTM(**whole))
    yield _sequence(
        "causal_conv",
        layers.Conv1D(8, 3, padding="causal", dilation_rate=2, activation="tanh"),
        layers.Conv1D(OUTPUTS, 2, padding="causal"),
    )
    yield _sequence(
        "norms",
        layers.BatchNormalization(),
        layers.Dense(HIDDEN, activation="elu"),
        layers.LayerNormalization(),
        layers.Dense(OUTPUTS, activation="softmax"),
    )


def _write(case: Case, folder: Path) -> None:
    fixture = Fixture(folder, case.signature)
    for weight in case.model.weights:
        weight.assign(fixture.weights(weight.path, weight.shape))

    def framework(arrays: Sequence[Array]) -> list[Array]:
        results = case.model(arrays if len(arrays) > 1 else arrays[0])
        return [result.numpy() for result in keras.tree.flatten(results)]

    framework(case.signature.zeros())  # Keras exports only a model it has run.
    path = folder / "keras.onnx"
    case.model.export(str(path), format="onnx", verbose=False)
    fixture.add_onnx(path, framework)

    if case.layers:
        fixture.add_layers(case.layers)
        weights = {weight.path: weight.numpy() for weight in case.model.weights}
        safetensors.numpy.save_file(weights, folder / "weights.safetensors")
        np.savez_compressed(folder / "weights.npz", **weights)


def write_all(root: Path) -> None:
    """Writes a folder under `root` for each model."""
    for case in _cases():
        _write(case, root / f"keras_{case.name}")
