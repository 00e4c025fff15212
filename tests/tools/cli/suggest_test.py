"""What convert says about a checkpoint when it is not given --layers."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from checkpoints import convert_file, keras_layer, named, torch_layer
from driver import call, uniform


def advice(tensors):
    np.savez("c.npz", **tensors)
    result = call("convert", "c.npz", "-o", "m.smm")
    assert (result.returncode, result.stdout) == (1, b"")
    assert not Path("m.smm").exists()
    return result.stderr.decode()


def suggestion(tensors):
    flag, layers = shlex.split(advice(tensors).splitlines()[-1])
    assert flag == "--layers"
    return layers


def test_every_tensor_is_listed():
    text = advice({"fc.weight": uniform(3, 2), "steps": np.int64(1)})
    assert re.search(r"^  fc.weight +\[3, 2\] +<f4$", text, re.MULTILINE)
    assert re.search(r"^  steps +\[\] +<i8$", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("tensors", "layers"),
    [
        (
            {"actor.0.weight": uniform(3, 4), "actor.2.weight": uniform(2, 3)}
            | named("memory.{}_l0", torch_layer("lstm", 5, 4)),
            "lstm:memory,linear:actor.0,linear:actor.2",
        ),
        (
            {f"net.{i}.weight": uniform(3, 3) for i in (10, 2, 0)},
            "linear:net.0,linear:net.2,linear:net.10",
        ),
        (
            named("gru/gru_cell/{}:0", keras_layer("gru_reset_after", 1, 4))
            | {"dense/kernel:0": uniform(4, 1)},
            "gru:gru.gru_cell,linear:dense",
        ),
        (
            {"fc1.weight_orig": uniform(3, 2), "fc1.weight_mask": np.ones((3, 2))}
            | {"bn1.running_mean": np.ones(3), "bn1.running_var": np.ones(3)}
            | {"ln2.weight": uniform(3)},
            "linear:fc1,batch_norm:bn1,layer_norm:ln2",
        ),
        (torch_layer("rnn", 2, 3), "rnn_tanh:"),
        ({"it's $HOME, `a`.weight": uniform(2, 2)}, "linear:it's $HOME. `a`"),
    ],
)
def test_the_suggestion_converts(tensors, layers):
    assert suggestion(tensors) == layers
    assert "Not used" not in convert_file("c.npz", layers)


def test_control_characters_are_escaped():
    text = advice({"a\x1b\n.weight": uniform(2, 2)})
    assert "\x1b" not in text
    assert r"--layers $'linear:a\033\n'" in text


def test_what_is_left_out_is_explained():
    tensors = named("rnn.{}_l0", torch_layer("gru", 2, 3))
    tensors |= {"rnn.weight_ih_l0_reverse": uniform(9, 2)}
    tensors |= {"fc.parametrizations.weight.original": uniform(2, 3)}
    text = advice(tensors)
    assert "bidirectional" in text
    assert "squash_mask()" in text
    assert "no layer to suggest" in text


def test_layers_that_do_not_chain():
    text = advice({"actor.weight": uniform(2, 3), "critic.weight": uniform(1, 3)})
    assert "do not form one chain" in text
