"""The matrices and models that are measured, as files for the contestants."""

import gzip
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .lab import Contestant, Lab

Array = NDArray[np.float32]

TYPES = ("fixed16", "float32")

_LAYER_PREFIXES = {
    "wavernn_gru": "wavernn/768_512_95_4x4_wavernn_gru_",
    "coarseproj": "wavernn/768_512_95_4x4_coarseproj_",
    "gru_layer": "vocoder/lyra_16khz_gru_layer_",
    "proj": "vocoder/lyra_16khz_proj_",
    "conv_to_gates": "vocoder/lyra_16khz_conv_to_gates_",
}
LAYERS = tuple(_LAYER_PREFIXES)

MODEL_TITLES = {
    "dtln_1": "DTLN, first stage",
    "dtln_2": "DTLN, second stage",
    "silero_vad": "Silero VAD",
    "nsnet2": "NSNet2",
    "robot_lstm": "A walking policy, LSTM",
    "effect_lstm": "An audio effect, LSTM-84",
    "pruned_mlp": "An MLP with 95% zeros in no pattern",
}
ONNX_MODELS = ("dtln_1", "dtln_2", "silero_vad", "nsnet2")

_CHECKPOINT_LAYERS = {
    "robot_lstm": "lstm:memory,linear:actor.0,elu,linear:actor.2",
    "effect_lstm": "lstm:lstm,linear:dense",
    "pruned_mlp": "linear:fc1_relu,relu,linear:fc2_relu,relu,linear:dense_1",
}


def new_file(lab: Lab, suffix: str) -> Path:
    return Path(tempfile.mkdtemp(dir=lab.scratch)) / f"file{suffix}"


def raw_file(lab: Lab, values: Array) -> Path:
    path = new_file(lab, ".raw")
    values.astype("<f4").tofile(path)
    return path


def npy_file(lab: Lab, values: Array) -> Path:
    path = new_file(lab, ".npy")
    np.save(path, values)
    return path


def uniform(rows: int, cols: int) -> Array:
    return 2 * np.random.default_rng(0).random((rows, cols), np.float32) - 1


def random_matrix(
    rows: int, cols: int, density: float, block: tuple[int, int] = (4, 4)
) -> Array:
    height, width = block
    shape = rows // height, cols // width
    order = np.random.default_rng(1).permutation(shape[0] * shape[1])
    kept = (order < density * order.size).reshape(shape)
    return uniform(rows, cols) * kept.repeat(height, 0).repeat(width, 1)


def read_layer(prefix: str) -> tuple[Array, Array]:
    """The matrix and the bias in Lyra's files."""
    weights, mask, bias = (
        np.frombuffer(
            gzip.decompress(Path(f"{prefix}{part}.raw.gz").read_bytes()), np.float32
        )
        for part in ("weights", "mask", "bias")
    )
    return (weights * mask).reshape(len(bias), -1), bias


def trained_matrix(lab: Lab, name: str) -> Array:
    return read_layer(f"{lab.data('lyra')}/{_LAYER_PREFIXES[name]}")[0]


def product(lab: Lab, matrix: Array) -> Contestant:
    return {"task": "product", "data": raw_file(lab, matrix), "rows": len(matrix)}


def read(weights: int, dtype: str) -> Contestant:
    """The floor for a step that uses that many weights."""
    size = {"int8": 1, "fixed16": 2, "float32": 4}[dtype]
    return {"task": "read", "count": weights * size}


def count(matrix: Array) -> int:
    return int(np.count_nonzero(matrix))


def convert(lab: Lab, source: object, dtype: str | None, *flags: object) -> Path:
    model = new_file(lab, ".smm")
    if dtype is not None:
        flags = "--dtype", dtype, *flags
    lab.run("sparse-matmul", "convert", source, "-o", model, *flags)
    return model


def matrix_step(lab: Lab, matrix: Array, dtype: str, *flags: object) -> Contestant:
    """A model that is one matrix."""
    model = convert(lab, npy_file(lab, matrix), dtype, *flags)
    inputs = raw_file(lab, uniform(4, matrix.shape[1]))
    return {"task": "step", "path": model, "data": inputs}


def flags_of(name: str) -> list[str]:
    """What converting a trained model needs."""
    return [] if name in ONNX_MODELS else ["--layers", _CHECKPOINT_LAYERS[name]]


def trained_model(lab: Lab, name: str, dtype: str | None, *flags: object) -> Path:
    source = min(lab.data(f"models/{name}").glob("model.*"))
    return convert(lab, source, dtype, *flags_of(name), *flags)


def model_step(lab: Lab, name: str, dtype: str, *flags: object) -> Contestant:
    model = trained_model(lab, name, dtype, *flags)
    inputs = raw_file(lab, np.load(lab.data(f"models/{name}/input.npy")))
    return {"task": "step", "path": model, "data": inputs}


def sampler_step(lab: Lab, dtype: str, threads: int = 1) -> Contestant:
    vectors = np.load(lab.data("lyra/expected/conditioning_frames_40_to_43.npy"))
    return {
        "task": "sample",
        "path": lab.data("lyra/vocoder"),
        "data": raw_file(lab, vectors),
        "type": dtype,
        "threads": threads,
    }
