"""ONNX operators, state and the time axis, against ONNX Runtime."""

import re

import pytest
from onnx_fixtures import (
    TESTDATA,
    assert_matches_onnx_runtime,
    convert,
    inspect,
    refuse,
)


@pytest.mark.parametrize(
    "model",
    [
        "activations",
        "arithmetic",
        "reductions",
        "opset_9",
        "rearranging",
        "shape_arithmetic",
        "products",
        "convolutions",
        "transposed_convolutions",
        "logic",
        "stored_types",
        "cells",
        "shuffled_states",
        "delay_lines",
        "shift_register",
        "stereo",
        "own_history",
        "pointwise",
        "causal_padding",
        "time_and_frequency",
        "two_sequences",
        "example_length",
        "side_input",
        "half_named",
        "shifts",
        "edge_padding",
        "misnamed_time",
        "group_norm_18",
        "group_norm_21",
        "resizing",
        "upsample_9",
        "resize_10",
        "functions",
        "transforms",
        "lists_and_indices",
        "fused_operators",
    ],
)
def test_a_model_needs_no_flags(model):
    convert(model)
    assert_matches_onnx_runtime(model)


def test_constants_fold_into_a_matrix_that_skips_padding():
    report = convert("foldable")
    assert_matches_onnx_runtime("foldable")
    assert [layer["shape"] for layer in inspect()["layers"]] == [[5, 4]]
    assert "Other operations" not in report


def test_running_sums_within_a_step():
    convert("running_sums", "--time-axis", "x=none")
    assert_matches_onnx_runtime("running_sums")


def test_unrolled_cells_are_fused():
    report = convert("unrolled")
    assert_matches_onnx_runtime("unrolled")
    assert "Other operations: 4 gather, 2 gru, 1 lstm." in report


def test_decisions_are_reported():
    report = convert("shuffled_states")
    assert 'input "x": dynamic axis 1 is set to 1' in report
    assert 'state: input "c0" is fed by output "next_c0" (1x1x3)' in report
    report = convert("causal_padding")
    assert 'input "x": dynamic axis 2 is time' in report
    assert "keeps 4 frames of the time axis as state" in report
    assert "starts afresh at each step" in convert("cells")
    assert "was exported for 13 steps" in convert("example_length")


def test_an_unpadded_convolution_warms_up():
    assert "after 4 steps of warming up" in convert("unpadded")
    assert_matches_onnx_runtime("unpadded", warm_up=4)


def test_recurrent_layers_wait_for_an_unpadded_convolution():
    assert "after 2 steps of warming up" in convert("unpadded_recurrence")
    assert_matches_onnx_runtime("unpadded_recurrence", warm_up=2)


@pytest.mark.parametrize("model", ["misnamed_time", "misnamed_and_fixed"])
def test_a_batch_of_one_with_causal_layers_needs_its_reading(model):
    path = TESTDATA / f"{model}.onnx"
    assert "--time-axis x=none" in refuse(path, "--shape", "x=1x3x1")
    assert "is time" not in convert(model, "--time-axis", "x=none")


def test_state_with_no_output_is_data():
    convert("crossed_states", "--state", "a=", "--state", "b=")
    assert [port["name"] for port in inspect()["inputs"]] == ["x", "a", "b"]


def test_set_folds_an_if():
    message = refuse(TESTDATA / "branches.onnx")
    assert 'input "rate"' in message
    assert "--set" in message
    convert("branches", "--set", "rate=8000")
    assert_matches_onnx_runtime("branches")


def test_shape_puts_a_dynamic_axis_within_the_step():
    report = convert("unpadded", "--shape", "x=1x3x9")
    assert "each step is a sequence of its own" in report
    assert [port["size"] for port in inspect()["outputs"]] == [3 * 5]


def test_a_shape_of_one_frame_still_streams():
    convert("causal_padding", "--shape", "x=1x3x1")
    assert_matches_onnx_runtime("causal_padding")


@pytest.mark.parametrize(
    ("model", "flags", "cause"),
    [
        ("crossed_states", "--state z=from_a", 'choices are "x", "a", "b"'),
        ("crossed_states", "--state a=z", 'choices are "y", "from_a", "from_b"'),
        ("crossed_states", "--state a=y --state b=y", 'output "y" twice'),
        ("arithmetic", "--state column=Add", "of shape 2x1, with"),
        ("branches", "--state rate=y", "--set"),
        ("branches", "--set sr=1", 'choices are "x", "rate"'),
        ("branches", "--set rate=0.5", "holds integers"),
        ("branches", "--set rate=1,2", "gives 2 numbers"),
        ("branches", "--set rate=1 --set x=0", "no input"),
        ("unpadded", "--shape y=1", 'choices are "x"'),
        ("unpadded", "--shape x=3x9", "has 3 axes"),
        ("unpadded", "--shape x=1x4x9", "fixes axis 1 at 3"),
        ("unpadded", "--shape x=1x3x99999999999", "too large"),
    ],
)
def test_flags_that_do_not_fit(model, flags, cause):
    assert cause in refuse(TESTDATA / f"{model}.onnx", *flags.split())


def test_an_endless_loop():
    assert "more than 65536 layers" in refuse(TESTDATA / "endless.onnx")


def test_endless_functions():
    assert "nest more than 64 deep" in refuse(TESTDATA / "recursive.onnx")
    assert "too large once its functions" in refuse(TESTDATA / "doubling.onnx")


REFUSALS = {
    "misnamed_and_fixed": {"conv": "needs earlier frames"},
    "half_cached": {"conv": "needs earlier frames", "gru": "needs earlier frames"},
    "not_carried": {"initial": "an input that an output feeds"},
    "unsupported": {
        "first": "not supported",
        "direction": '"sideways"',
        "activation": '"Cube"',
        "attribute": '"slope" is unknown',
        "type": '"axis" has the wrong type',
        "domain": "not supported",
        "cubic": '"cubic" is not supported',
        "inner": "not supported",
        "operator": "not supported",
    },
    "malformed": {
        "nan": "NaN",
        "product": "1x3x3 and 4x2",
        "broadcast": "do not broadcast",
        "arity": "input 1 is missing",
        "source": '"nowhere"',
        "reshape": "cannot take the shape 2x2",
        "index": "index 5",
        "size": "too large",
        "weights": "must be a constant",
        "gaps": "too large",
        "training": "training mode",
        "lengths": "sequence_lens",
        "gates": "1x12x3 instead of 1x9x3",
    },
    "not_causal": {
        "backwards": "future frames",
        "spread": "spreads its input along the time axis",
        "mean": "reduces over the time axis",
        "softmax": "reduces over the time axis",
        "reverse": "future frames",
        "first": "particular steps",
        "reflect": "future frames",
        "edge": "the first step does not have",
        "mixed": "padded in more than one way",
        "suffix": "future frames",
        "resize": "resizes the time axis",
        "groups": "reduces over the time axis",
        "flatten": "breaks up the time axis",
        "sum": "sums over the time axis",
        "last": "future frames",
        "length": "length of the time axis",
    },
}


@pytest.mark.parametrize("model", REFUSALS)
def test_every_offending_node_is_listed(model):
    message = refuse(TESTDATA / f"{model}.onnx")
    listed = dict(re.findall(r' node "(\w+)": (.*)', message))
    assert listed.keys() == {f"bad_{name}" for name in REFUSALS[model]}
    for name, cause in REFUSALS[model].items():
        assert cause in listed[f"bad_{name}"]
