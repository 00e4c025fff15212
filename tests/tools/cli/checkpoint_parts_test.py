"""Checkpoints that lack a part of their layers, or have one too many."""

import numpy as np
import pytest
from checkpoints import (
    assert_computes,
    convert_tensors,
    keras_layer,
    named,
    refuse_tensors,
    run_torch,
    torch_layer,
)
from driver import uniform

LAYER = torch_layer("lstm", 3, 3)
LSTM = named("net.a.{}_l0", LAYER)
STACK = LSTM | named("net.a.{}_l1", LAYER)
WEIGHT = uniform(3, 3)
MASK = np.tril(np.ones((3, 3), bool))
VECTOR = uniform(3)
BATCH_NORM = dict.fromkeys(
    ["n.weight", "n.bias", "n.running_mean", "n.running_var"], abs(VECTOR)
)


@pytest.mark.parametrize(
    ("tensors", "layers"),
    [
        (STACK, "lstm:net.a"),
        (named("a.{}", torch_layer("gru", 2, 3)), "gru:a"),
        (torch_layer("rnn", 2, 3), "rnn_tanh"),
        (BATCH_NORM, "batch_norm:n"),
    ],
)
def test_each_of_these_tensors_is_missed(tensors, layers):
    convert_tensors(tensors, layers)
    for lost in tensors:
        rest = {name: value for name, value in tensors.items() if name != lost}
        assert f'"{lost}"' in refuse_tensors(rest, layers)


def test_a_stack_has_biases_throughout_or_not_at_all():
    tensors = {k: v for k, v in STACK.items() if not ("bias" in k and "l1" in k)}
    assert '"net.a.bias_ih_l1"' in refuse_tensors(tensors, "lstm:net.a")


def test_a_layer_norm_may_lack_its_bias_but_not_its_weight():
    convert_tensors({"n.weight": VECTOR}, "layer_norm:n")
    assert '"n.weight"' in refuse_tensors({"n.bias": VECTOR}, "layer_norm:n")


@pytest.mark.parametrize(
    ("tensors", "layers", "extra"),
    [
        ({"fc.weight": WEIGHT}, "linear:fc", {"fc.b": VECTOR}),
        ({"fc.weight": WEIGHT}, "linear:fc", {"fc.lora_A.weight": WEIGHT}),
        ({"fc.weight": WEIGHT}, "linear:fc", {"fc.weight_mask": MASK}),
        ({"fc.weight": WEIGHT}, "linear:fc", {"fc.weight_mask": 0 * WEIGHT}),
        ({"fc.weight": WEIGHT}, "linear:fc", {"fc.mask": MASK.astype(int)}),
        ({"fc.weight": WEIGHT}, "linear:fc", {"fc.weight_scale": np.float32(2)}),
        ({"fc/kernel:0": WEIGHT}, "linear:fc", {"fc/mask:0": MASK}),
        ({"weight": WEIGHT}, "linear", {"weight_scale": VECTOR}),
        (LSTM, "lstm:net.a", {"net.a.weight_ih_l2": LAYER["weight_ih"]}),
        (LSTM, "lstm:net.a", {"net.a.weight_hh_l0_reverse": LAYER["weight_hh"]}),
        (LSTM, "lstm:net.a", {"net.a.bias": uniform(12)}),
        (LSTM, "lstm:net.a", {"net.h0": VECTOR}),
        (LSTM, "lstm:net.a", {"initial_state": VECTOR}),
        (LSTM, "lstm:net.a", {"cell_state": VECTOR}),
        (
            named("a/cell/{}", keras_layer("lstm", 2, 3)),
            "lstm:a",
            {"a/cell/input_gate_peephole_weights": VECTOR},
        ),
        (
            {"net.0.weight": WEIGHT, "net.10.weight": WEIGHT},
            "linear:net.0,relu,linear:net.10",
            {"net.2.weight": VECTOR},
        ),
    ],
)
def test_a_tensor_that_would_change_the_result(tensors, layers, extra):
    (name,) = extra
    message = refuse_tensors(tensors | extra, layers)
    assert f'tensor "{name}" ' in message
    assert "would not be used" in message


def test_tensors_that_would_not():
    tensors = LSTM | {
        "net.a.hidden_state": np.zeros(3),
        "net.a.total_ops": np.ones(1),
        "net.a.calls": np.int64(7),
        "net.h0": np.zeros(3),
        "rng_state": np.ones(8, np.uint8),
        "critic.h0": VECTOR,
        "net.a2.weight": WEIGHT,
        "head.0.weight": WEIGHT * MASK,
        "head.0.weight_mask": MASK,
        "head.1.kernel": WEIGHT * MASK,
        "head.1.mask": MASK,
        "head.1.threshold": np.float32(0.1),
        "head.2.weight": WEIGHT,
    }
    convert_tensors(tensors, "lstm:net.a,linear:head.0,linear:head.1")
    masked = WEIGHT * MASK
    assert_computes(lambda x: run_torch("lstm", LAYER, x) @ masked.T @ masked, 3)
