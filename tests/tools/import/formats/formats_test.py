"""Converts TFLite, quantised ONNX, PyTorch and Keras files, and audio features.

Needs none of their frameworks: generator/generate.py wrote the files and outputs.
SPARSE_MATMUL_FORMATS names a folder to test in place of testdata.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from driver import call, run, snr_db, succeed

FOLDER = Path(
    os.environ.get("SPARSE_MATMUL_FORMATS", Path(__file__).parent / "testdata")
)
CASES = {path.stem: dict(np.load(path)) for path in sorted(FOLDER.glob("*.npz"))}
RIGHT = [name for name, case in CASES.items() if "expected" in case]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arguments(name):
    case = CASES[name]
    return ["convert", FOLDER / str(case["model"]), "-o", "m.smm", *case["flags"]]


def test_every_format_has_a_model():
    suffixes = {Path(str(CASES[name]["model"])).suffix for name in RIGHT}
    assert suffixes == {
        ".ckpt",
        ".h5",
        ".keras",
        ".npy",
        ".onnx",
        ".pt",
        ".pth",
        ".tflite",
    }


@pytest.mark.parametrize("name", RIGHT)
def test_matches_its_own_runtime(name):
    case = CASES[name]
    succeed(*arguments(name), "--dtype", "float32")
    assert snr_db(case["expected"], run(case["input"])) >= case["least_db"]


@pytest.mark.parametrize("name", sorted(CASES.keys() - RIGHT))
def test_is_refused_with_the_cause(name):
    result = call(*arguments(name))
    assert result.returncode == 1
    assert str(CASES[name]["refusal"]) in result.stderr.decode()
    assert not Path("m.smm").exists()


@pytest.mark.parametrize(
    ("name", "dtype", "stored"),
    [
        ("tflite_wide", "auto", "int8x16"),
        ("onnx_wide", "auto", "int8x16"),
        ("onnx_wide", "int8", "int8"),
        ("onnx_wide", "fixed16", "fixed16"),
        ("onnx_wide_zero_points", "auto", "fixed16"),
    ],
)
@pytest.mark.parametrize("flags", [(), ("--calibrate", "x.npy")])
def test_quantised_weights_are_not_rounded_again(name, dtype, stored, flags):
    size = CASES[name]["input"].shape[1]
    steps = np.vstack([np.zeros(size), np.eye(size)]).astype(np.float32)
    succeed(*arguments(name), "--dtype", "float32")
    exact = run(steps)
    np.save("x.npy", np.tile(CASES[name]["input"], (20, 1)))
    assert call(*arguments(name), "--dtype", dtype, *flags).returncode == 0
    (layer,) = json.loads(succeed("inspect", "m.smm", "--json"))["layers"]
    assert layer["type"] == stored
    assert snr_db(exact, run(steps)) > 125


DAMAGED = [
    "tflite_variables",
    "torch_rsl_rl",
    "torch_before_1_6",
    "keras_3_chain",
    "keras_2_rnnoise",
]


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_gets_a_message(name):
    whole = (FOLDER / str(CASES[name]["model"])).read_bytes()
    flags = [
        "convert",
        "damaged",
        "-o",
        "m.smm",
        "--dtype",
        "float32",
        *CASES[name]["flags"],
    ]
    for size in (9, len(whole) // 3, len(whole) * 3 // 4):
        Path("damaged").write_bytes(whole[:size])
        result = call(*flags)
        assert result.returncode == 1
        assert result.stderr.startswith(b"sparse-matmul: damaged: ")
    random = np.random.default_rng(1)
    for _ in range(6):
        contents = np.frombuffer(whole, np.uint8).copy()
        contents[random.integers(8, len(whole), 4)] = 255
        Path("damaged").write_bytes(contents.tobytes())
        result = call(*flags)
        assert result.returncode == 0 or result.stderr.startswith(
            b"sparse-matmul: damaged: "
        )
