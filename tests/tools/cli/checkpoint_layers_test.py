"""Each kind of layer in --layers, under each naming, against float64."""

import json
import math

import numpy as np
import pytest
from checkpoints import (
    assert_computes,
    convert_tensors,
    keras_layer,
    named,
    random_tensors,
    refuse_tensors,
    run_keras,
    run_torch,
    sigmoid,
    torch_layer,
)
from driver import succeed, uniform

TORCH_KINDS = ["lstm", "gru", "rnn_tanh", "rnn_relu"]
KERAS_KINDS = ["lstm", "gru_reset_after", "gru_reset_before", "rnn_tanh", "rnn_relu"]
LINEAR = random_tensors(weight=(7, 5), bias=7)


def linear(x):
    return x @ LINEAR["weight"].T + LINEAR["bias"]


def without(tensors, start):
    return {k: v for k, v in tensors.items() if not k.startswith(start)}


@pytest.mark.parametrize("kind", TORCH_KINDS)
@pytest.mark.parametrize("biased", [True, False])
def test_a_pytorch_stack(kind, biased):
    stack = [torch_layer(kind.split("_")[0], inputs, 9) for inputs in (5, 9, 9)]
    stack[2] = {name: -tensor for name, tensor in stack[2].items()}
    if not biased:
        stack = [without(layer, "bias") for layer in stack]
    tensors = {}
    for number, layer in enumerate(stack):
        tensors |= named(f"net.{{}}_l{number}", layer)
    assert "Not used" not in convert_tensors(tensors, f"{kind}:net")

    def oracle(x):
        for layer in stack:
            x = run_torch(kind, layer, x)
        return x

    assert_computes(oracle, 5)


@pytest.mark.parametrize(
    ("form", "layers"),
    [
        ("{}_l0", "lstm:"),
        ("{}_l0", "lstm"),
        ("cell.{}", "lstm:cell"),
        ("module.rnn.{}_l0", "LSTM:module.rnn."),
        ("_orig_mod.rnn.{}_l0", " lstm:_orig_mod.rnn "),
    ],
)
def test_pytorch_names(form, layers):
    layer = torch_layer("lstm", 3, 17)
    convert_tensors(named(form, layer), layers)
    assert_computes(lambda x: run_torch("lstm", layer, x), 3)


def test_an_lstm_with_a_projection():
    layer = torch_layer("lstm", 5, 9, projection=3)
    convert_tensors(named("a.{}_l0", layer), "lstm:a")
    assert_computes(lambda x: run_torch("lstm", layer, x), 5)


def test_a_layer_listed_twice_has_two_states():
    layer = torch_layer("gru", 4, 4)
    convert_tensors(named("a.{}", layer), "gru:a,gru:a")
    assert_computes(lambda x: run_torch("gru", layer, run_torch("gru", layer, x)), 4)


@pytest.mark.parametrize("kind", KERAS_KINDS)
def test_a_keras_cell(kind):
    layer = keras_layer(kind, 5, 9)
    convert_tensors(named("a.{}", layer), "gru:a" if "gru" in kind else f"{kind}:a")
    assert_computes(lambda x: run_keras(kind, layer, x), 5)


@pytest.mark.parametrize("kind", KERAS_KINDS)
def test_a_keras_cell_without_a_bias(kind):
    layer = without(keras_layer(kind, 1, 1), "bias")
    layer["kernel"] = abs(layer["kernel"])
    convert_tensors(named("a.{}", layer), f"{kind}:a")
    assert_computes(lambda x: run_keras(kind, layer, x), 1)


@pytest.mark.parametrize(
    ("form", "prefix"),
    [
        ("lstm/{}:0", "lstm"),
        ("lstm/lstm_cell/{}", "lstm"),
        ("lstm/lstm_cell/{}", "lstm/lstm_cell"),
        ("model/lstm_1/lstm_cell_7/{}:0", "model.lstm_1"),
        ("{}", ""),
    ],
)
def test_keras_names(form, prefix):
    layer = keras_layer("lstm", 3, 4)
    convert_tensors(named(form, layer), f"lstm:{prefix}")
    assert_computes(lambda x: run_keras("lstm", layer, x), 3)


def test_a_square_keras_kernel_is_transposed():
    kernel = uniform(6, 6)
    convert_tensors({"dense/kernel:0": kernel}, "linear:dense")
    assert_computes(lambda x: x @ kernel, 6)


def standardize(x, epsilon):
    centred = x - x.mean(axis=1, keepdims=True)
    return centred / np.sqrt(x.var(axis=1, keepdims=True) + epsilon)


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "leaky_relu=0.2": lambda x: np.where(x > 0, x, 0.2 * x),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "elu=0.5": lambda x: np.where(x > 0, x, 0.5 * np.expm1(x)),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "silu": lambda x: x * sigmoid(x),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "softplus": lambda x: np.logaddexp(0, x),
    "softmax": lambda x: np.exp(x) / np.exp(x).sum(axis=1, keepdims=True),
    "log_softmax": lambda x: x - np.log(np.exp(x).sum(axis=1, keepdims=True)),
    "layer_norm=0.5": lambda x: standardize(x, 0.5),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_before_and_after_a_layer(name):
    function = ACTIVATIONS[name]
    louder = {key: 4 * tensor for key, tensor in LINEAR.items()}
    convert_tensors(named("fc.{}", louder), f"{name},linear:fc,{name}")
    assert_computes(lambda x: function(4 * linear(function(x))), 5)


def test_softmax_of_large_numbers():
    convert_tensors({"weight": 1e4 * np.eye(5)}, "linear,softmax")
    assert_computes(lambda x: np.eye(5)[x.argmax(axis=1)], 5)


@pytest.mark.parametrize(
    ("names", "kind", "epsilon"),
    [
        (("weight", "bias"), "layer_norm", 1e-5),
        (("gamma", "beta"), "layer_norm", 1e-3),
        (("gamma", "beta"), "layer_norm=0.25", 0.25),
    ],
)
def test_layer_norm(names, kind, epsilon):
    scale, shift = uniform(2, 7)
    tensors = named("fc.{}", LINEAR) | {f"n.{names[0]}": scale, f"n.{names[1]}": shift}
    convert_tensors(tensors, f"linear:fc,{kind}:n")
    assert_computes(lambda x: standardize(linear(x), epsilon) * scale + shift, 5)


@pytest.mark.parametrize(
    ("names", "epsilon"),
    [
        (("weight", "bias", "running_mean", "running_var"), 1e-5),
        (("gamma", "beta", "moving_mean", "moving_variance"), 1e-3),
    ],
)
@pytest.mark.parametrize("folded", [True, False])
def test_batch_norm(names, epsilon, folded):
    scale, shift, mean, variance = vectors = abs(uniform(4, 7))
    tensors = named("fc.{}", LINEAR) | {"n.num_batches_tracked": np.int64(9)}
    tensors |= named("n.{}", dict(zip(names, vectors, strict=True)))
    between = "" if folded else "tanh,"
    report = convert_tensors(tensors, f"linear:fc,{between}batch_norm:n")
    assert 'Not used: tensor "n.num_batches_tracked"' in report
    others = json.loads(succeed("inspect", "m.smm", "--json"))["other_operations"]
    assert (others == {}) == folded

    def oracle(x):
        x = linear(x) if folded else np.tanh(linear(x))
        return (x - mean) / np.sqrt(variance + epsilon) * scale + shift

    assert_computes(oracle, 5)


@pytest.mark.parametrize("mask_type", [np.float32, bool, np.uint8])
def test_a_pruned_tensor_is_its_original_times_its_mask(mask_type):
    pruned, tensors = {}, {}
    for name, tensor in torch_layer("gru", 5, 8).items():
        mask = (uniform(*tensor.shape) > 0).astype(mask_type)
        pruned[name] = tensor * mask
        tensors |= {f"a.{name}_l0_orig": tensor, f"a.{name}_l0_mask": mask}
    assert "Not used" not in convert_tensors(tensors, "gru:a")
    assert_computes(lambda x: run_torch("gru", pruned, x), 5)


def test_masked_weights_are_not_stored_whatever_their_sign():
    mask = np.kron(np.eye(4), np.ones((4, 4)))
    tensors = {"weight_orig": -abs(uniform(16, 16)), "weight_mask": mask}
    assert " 25% " in convert_tensors(tensors, "linear")


def test_two_linear_layers_in_a_row_get_a_note():
    tensors = {"a.weight": uniform(3, 3), "b.weight": uniform(2, 3)}
    note = 'No activation comes before layer "linear:b"'
    assert note in convert_tensors(tensors, "linear:a,linear:b")
    assert note not in convert_tensors(tensors, "linear:a,relu,linear:b")


LSTM = named("a.{}_l0", torch_layer("lstm", 2, 3))
GRU = named("a/{}", keras_layer("gru_reset_after", 2, 3))
W = uniform(3, 2)


@pytest.mark.parametrize(
    ("tensors", "layers", "cause"),
    [
        (LSTM, "gru:a", "12 outputs for 3 units, instead of 9"),
        (LSTM, "rnn:a", "rnn_tanh"),
        (LSTM, "lstm:b", 'neither PyTorch\'s "b.weight_ih_l0" nor Keras\'s "b.kernel"'),
        (LSTM, "lstm:a,lstm:a", 'takes 2 values, but layer "a" before it gives 3'),
        (LSTM, "conv:a", "the kinds of layer are linear, lstm"),
        (LSTM, "lstm:a,", 'item ""'),
        (LSTM, "relu", "no layer with tensors"),
        (LSTM, "lstm:a,relu:a", "takes no prefix"),
        (LSTM, "lstm:a,relu=1", "takes no number"),
        (LSTM, "lstm:a,leaky_relu", "leaky_relu=0.01"),
        (LSTM, "lstm:a,elu=nan", "must be a number"),
        (LSTM, "lstm:a,layer_norm", "its epsilon"),
        (without(LSTM, "a.weight_hh"), "lstm:a", 'no tensor "a.weight_hh_l0"'),
        (LSTM | {"a.weight_hh_l1": W}, "lstm:a", 'no tensor "a.weight_ih_l1"'),
        (LSTM | {"a.bias_hh_l0": np.ones(9)}, "lstm:a", "[9] instead of [12]"),
        (LSTM | {"a.weight_hr_l0": W.T}, "lstm:a", "projection has 2 outputs"),
        (LSTM | {"a.weight_ih_l0_reverse": W}, "lstm:a", "bidirectional"),
        ({"a/backward_gru/gru_cell/kernel": W}, "gru:a", "bidirectional"),
        (without(GRU, "a/bias"), "gru:a", "gru_reset_before"),
        (GRU, "gru_reset_before:a", "has shape [2, 9]"),
        (GRU | {"a/bias": np.ones(18)}, "gru:a", "has shape [18]"),
        (GRU | {"a/kernel": W}, "gru:a", "input matrix has 2 outputs"),
        (GRU, "linear:a", "recurrent_kernel"),
        (GRU | {"a.kernel": W}, "gru:a", "two spellings"),
        ({"a.weight": np.ones((2, 2, 3))}, "linear:a", "2-D"),
        ({"a.weight": np.ones((0, 3))}, "linear:a", "[0, 3]"),
        ({"a.weight": np.ones((2, 2), np.int8)}, "linear:a", 'dtype "|i1"'),
        ({"a.weight": np.ones((2, 2), np.uint8)}, "linear:a", 'dtype "|u1"'),
        (
            {"a.weight": W * np.nan},
            "linear:a",
            '"a.weight": the value at [0, 0] is NaN',
        ),
        ({"a.weight_orig": W}, "linear:a", 'no mask "a.weight_mask"'),
        ({"a.weight_orig": W, "a.weight_mask": W.T}, "linear:a", "instead of [3, 2]"),
        ({"a.parametrizations.weight.original": W}, "linear:a", "squash_mask()"),
        ({"weight": W, "parametrizations.bias.original": W}, "linear", "squash_mask()"),
        ({"a.weight_g": W, "a.weight_v": W}, "linear:a", "no weight norm"),
        ({"running_mean": [0.0], "running_var": [-1.0]}, "batch_norm", "positive"),
        ({"weight": [1.0], "running_mean": [0.0]}, "layer_norm:", "batch_norm"),
        ({"weight": W}, "layer_norm:", "must be a vector"),
        ({}, "linear", "no tensors"),
    ],
)
def test_refusals(tensors, layers, cause):
    assert cause in refuse_tensors(tensors, layers)
