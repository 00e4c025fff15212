"""Gives each sample a folder of its own, with small files of the names it uses."""

import shutil
from pathlib import Path

import numpy as np
import onnx_writer as onnx
import pytest
from checkpoints import named, random_tensors, save_safetensors, torch_layer
from driver import succeed, uniform
from manual import ROOT

pytest.register_assert_rewrite("contexts", "shell")

EXPORTED = ROOT / "tests/tools/import/frameworks/testdata/torch_gru_sequence"
INPUTS, UNITS = 6, 8  # The first is that model's. All of them take x.npy.


def linear(prefix, rows):
    return named(prefix + ".{}", random_tensors(weight=(rows, UNITS), bias=rows))


def write_product(path, a, b, output, shape):
    """An ONNX model that multiplies input `a` by the single number `b`."""
    parts = [onnx.graph_input(a, shape), onnx.graph_input(b, [1])]
    parts += [onnx.node("Mul", [a, b], output), onnx.graph([], [output])]
    Path(path).write_bytes(onnx.model(*parts))


def write_files():
    np.save("x.npy", uniform(64, INPUTS))
    for name in ("w.npy", "weights.npy"):
        np.save(name, uniform(32, INPUTS))
    for name in ("model.onnx", "model_1.onnx", "model_2.onnx", "denoiser.onnx"):
        shutil.copy(EXPORTED / "torchscript.onnx", name)
    write_product("vad.onnx", "input", "sr", "speech", [1, "samples"])
    write_product("gain.onnx", "audio", "gain", "mask", [1, INPUTS])

    policy = named("memory.{}_l0", torch_layer("lstm", INPUTS, UNITS))
    heads = linear("actor", 2) | linear("actor.0", UNITS) | linear("actor.2", 2)
    save_safetensors(policy | heads, "policy.safetensors")
    net = named("rnn.{}_l0", torch_layer("gru", INPUTS, UNITS)) | linear("head", 2)
    np.savez("net.npz", **net)
    succeed("convert", "net.npz", "-o", "model.smm", "--layers", "gru:rnn,linear:head")
    shutil.copy("model.smm", "layer.smm")


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_files()
    return folder


@pytest.fixture
def among_files(files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    (tmp_path / "layers").symlink_to(ROOT / "layers")  # For the schema.
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SPARSE_MATMUL_ISA", raising=False)
