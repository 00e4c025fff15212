"""ONNX side files, and files that are damaged."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from driver import call, fail
from onnx_fixtures import TESTDATA, assert_matches_onnx_runtime, convert, refuse

SIDE_FILE = "external.onnx.data"


@pytest.fixture
def model():
    """A copy of the model whose weights are in a side file."""
    Path("folder").mkdir()
    shutil.copy(TESTDATA / SIDE_FILE, "folder")
    return Path(shutil.copy(TESTDATA / "external.onnx", "folder"))


def test_weights_in_a_side_file(model, monkeypatch):
    convert(model)
    assert_matches_onnx_runtime("products")
    monkeypatch.chdir(model.parent)
    convert(Path(model.name))
    assert_matches_onnx_runtime("products")


def test_links_into_a_download_cache(model):
    Path("snapshot").mkdir()
    for name in (model.name, SIDE_FILE):
        Path("snapshot", name).symlink_to(f"../folder/{name}")
    convert(Path("snapshot", model.name))
    assert_matches_onnx_runtime("products")


def test_a_missing_side_file(model):
    model.with_name(SIDE_FILE).unlink()
    assert f'"{SIDE_FILE}" is not in' in refuse(model)


def test_a_truncated_side_file(model):
    side_file = model.with_name(SIDE_FILE)
    side_file.write_bytes(side_file.read_bytes()[:-1])
    assert f'"{SIDE_FILE}" is truncated' in refuse(model)


@pytest.mark.parametrize("start", ["../", "a/../../", "/"])
def test_a_path_that_leaves_the_folder(model, start):
    # A location of the same length leaves the rest of the file valid.
    name = SIDE_FILE[len(start) :]
    shutil.copy(TESTDATA / SIDE_FILE, name)
    location = (start + name).encode()
    model.write_bytes(model.read_bytes().replace(SIDE_FILE.encode(), location))
    assert "leaves the model's folder" in refuse(model)


def test_a_link_that_leaves_the_folder(model):
    model.with_name(SIDE_FILE).rename(SIDE_FILE)
    model.with_name(SIDE_FILE).symlink_to(f"../{SIDE_FILE}")
    assert "leaves the model's folder" in refuse(model)


def test_the_output_cannot_replace_a_side_file(model):
    assert SIDE_FILE in fail("convert", model, "-o", model.with_name(SIDE_FILE))


@pytest.mark.parametrize("kept", [0, 1, 2, 100, -6, -1])
def test_a_truncated_model(kept):
    Path("cut.onnx").write_bytes((TESTDATA / "cells.onnx").read_bytes()[:kept])
    assert any(cause in refuse("cut.onnx") for cause in ("truncated", "empty"))


@pytest.mark.parametrize("name", ["causal_padding", "rearranging", "shuffled_states"])
def test_a_changed_byte_gives_a_model_or_a_message(name):
    original = (TESTDATA / f"{name}.onnx").read_bytes()
    random = np.random.default_rng(0)
    for place in random.integers(len(original), size=25):
        damaged = bytearray(original)
        damaged[place] ^= 1 << random.integers(8)
        Path("damaged.onnx").write_bytes(damaged)
        result = call("convert", "damaged.onnx", "-o", "m.smm")
        if result.returncode != 0:
            assert result.returncode == 1
            assert result.stderr.startswith(b"sparse-matmul: damaged.onnx: ")
