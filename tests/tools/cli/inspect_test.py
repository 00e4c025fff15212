"""What inspect prints."""

import json

from checkpoints import convert_tensors, torch_layer
from driver import FORMAT_1_MODEL, succeed


def test_json():
    model = json.loads(succeed("inspect", FORMAT_1_MODEL, "--json"))
    assert model["inputs"] == [
        {"name": "audio", "size": 5},
        {"name": "gain", "size": 2},
    ]
    assert [port["name"] for port in model["outputs"]] == ["mask", "level"]
    assert model["states"] == [{"name": "memory", "size": 3}]
    assert [layer["name"] for layer in model["layers"]] == ["a", "b", "c", "d"]
    assert model["layers"][1] == {
        "name": "b",
        "operation": "linear",
        "shape": [2, 3],
        "positions": 1,
        "block": "1x4",
        "density": 1.0,
        "type": "fixed16",
        "bytes": 8 * 2 + (3 + 2) * 4 + (2 + 2) * 4,  # Weights, indices, floats.
        "input_limit": 8191,
    }


def test_tables():
    assert succeed("inspect", FORMAT_1_MODEL) == (
        "layer  shape  block  density  type      bytes\n"
        "a      3x5    4x4    100%     float32   156\n"
        "b      2x3    1x4    100%     fixed16   52\n"
        "c      3x2    16x1   100%     bfloat16  92\n"
        "d      1x3    1x1    100%     float16   30\n"
        "Total: 4 matrices, 30 weights, 100% dense, 330 bytes.\n"
        "\n"
        "vector  role    size\n"
        "audio   input   5\n"
        "gain    input   2\n"
        "mask    output  2\n"
        "level   output  1\n"
        "memory  state   3\n"
    )


def test_other_operations_are_counted():
    line = "Other operations: 1 gru, 2 relu.\n"
    assert line in convert_tensors(torch_layer("gru", 2, 3), "relu,gru,relu")
    assert line in succeed("inspect", "m.smm")
