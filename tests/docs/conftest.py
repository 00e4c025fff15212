"""Gives each sample a folder of its own, with small files of the names it uses."""

import shutil
from pathlib import Path

import numpy as np
import onnx_writer as onnx
import pytest
from checkpoints import named, random_tensors, save_safetensors, torch_layer
from driver import succeed, uniform
from manual import ROOT
from onnx_net import Net
from scipy.io import wavfile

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


def write_meter(path):
    """Its output "level" may or may not be meant to feed its input "gain"."""
    parts = [onnx.graph_input("audio", [1, INPUTS]), onnx.graph_input("gain", [1, 1])]
    parts += [onnx.node("Mul", ["audio", "gain"], "wet")]
    parts += [onnx.node("ReduceMax", ["wet"], "level")]
    Path(path).write_bytes(onnx.model(*parts, onnx.graph([], ["wet", "level"])))


def write_running_sum(path):
    """Along an axis of a fixed length."""
    parts = [onnx.graph_input("frames", [1, 100, 40]), onnx.integers("axis", [1], [])]
    parts += [onnx.node("CumSum", ["frames", "axis"], "sums"), onnx.graph([], ["sums"])]
    Path(path).write_bytes(onnx.model(*parts))


def write_spectral_denoiser(path):
    net = Net()
    net.output("enh", net.op("Relu", net.input("mix", [1, 257, 1, 2])))
    Path(net.save()).rename(path)


def write_files():
    np.save("x.npy", uniform(1000, INPUTS))
    for name in ("w.npy", "weights.npy"):
        np.save(name, uniform(32, INPUTS))
    np.save("b.npy", uniform(32))
    for name in ("model.onnx", "denoiser.onnx"):
        shutil.copy(EXPORTED / "torchscript.onnx", name)
    write_product("vad.onnx", "input", "sr", "speech", [1, "samples"])
    write_product("gain.onnx", "audio", "gain", "mask", [1, INPUTS])
    write_meter("meter.onnx")
    write_spectral_denoiser("gtcrn.onnx")
    wavfile.write("noisy.wav", 16000, uniform(1000))
    write_running_sum("fixed.onnx")

    policy = named("memory.{}_l0", torch_layer("lstm", INPUTS, UNITS))
    heads = linear("head", 2) | linear("actor.0", UNITS) | linear("actor.2", 2)
    save_safetensors(policy | heads, "policy.safetensors")
    net = named("rnn.{}_l0", torch_layer("gru", INPUTS, UNITS)) | linear("head", 2)
    np.savez("net.npz", **net)
    convert = "convert", "net.npz", "--layers", "gru:rnn,linear:head"
    succeed(*convert, "-o", "model.smm")
    for name in ("layer.smm", "denoiser.smm"):
        shutil.copy("model.smm", name)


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
