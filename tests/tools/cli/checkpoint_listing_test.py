"""What convert says about a checkpoint when it is not given --layers."""

import re
from pathlib import Path

import numpy as np
import pytest
from checkpoints import keras_layer, named, torch_layer
from driver import call, uniform


def advice(tensors):
    np.savez("c.npz", **tensors)
    result = call("convert", "c.npz", "-o", "m.smm")
    assert (result.returncode, result.stdout) == (1, b"")
    assert not Path("m.smm").exists()
    return result.stderr.decode()


def test_every_tensor_is_listed():
    text = advice({"fc.weight": uniform(3, 2), "steps": np.int64(1)})
    assert re.search(r"^  fc.weight +\[3, 2\] +<f4$", text, re.MULTILINE)
    assert re.search(r"^  steps +\[\] +<i8$", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("tensors", "line"),
    [
        ({"a.weight": uniform(3, 4), "a.bias": uniform(3)}, '"a", 4 to 3: linear\n'),
        ({"a.weight": uniform(3, 4), "step": 1}, "linear, unless it is an embedding"),
        ({"a/kernel:0": uniform(4, 1)}, "4 to 1: linear, and then the Dense's own"),
        (named("m.{}_l0", torch_layer("lstm", 5, 4)), '"m", 5 to 4: lstm\n'),
        (torch_layer("rnn", 2, 3), '"", 2 to 3: rnn_tanh or rnn_relu'),
        (
            named("g/gru_cell/{}:0", keras_layer("gru_reset_after", 1, 4)),
            '"g.gru_cell", 1 to 4: gru, or gru=ACTIVATION/GATES if',
        ),
        ({"n.running_mean": [0.0], "n.running_var": [1.0]}, "batch_norm=EPSILON"),
        ({"n.weight": uniform(3), "n.bias": uniform(3)}, "unless it is a group or"),
        ({"n.weight": uniform(3)}, "3 to 3: rms_norm=EPSILON, prelu"),
        ({"n/gamma": uniform(3)}, "3 to 3: rms_norm=EPSILON, prelu"),
    ],
)
def test_each_layer_is_listed_with_what_else_it_could_be(tensors, line):
    assert line in advice(tensors)


def test_there_is_no_guess_to_paste():
    text = advice({f"net.{i}.weight": uniform(3, 3) for i in (0, 2)})
    assert text.count("--layers") == 1
    assert "needs --layers." in text
    assert "linear:" not in text
    assert "neither their order nor the activations" in text


def test_control_characters_are_escaped():
    text = advice({"a\x1b\n.weight": uniform(2, 2), "step": 1})
    assert "\x1b" not in text
    assert r'prefix "a\033\n"' in text


def test_what_is_left_out_is_explained():
    tensors = named("rnn.{}_l0", torch_layer("gru", 2, 3))
    tensors |= {"rnn.weight_ih_l0_reverse": uniform(9, 2)}
    tensors |= {"fc.parametrizations.weight.original": uniform(2, 3)}
    text = advice(tensors)
    assert "bidirectional" in text
    assert "squash_mask()" in text
    assert "No layer was found" in text
