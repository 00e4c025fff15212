"""What run computes, and the inputs that it refuses."""

from pathlib import Path

import numpy as np
import pytest
from driver import FORMAT_1_MODEL, convert, fail, run, snr_db, uniform

MIN_SNR_DB = {"float32": 100, "fixed16": 60, "float16": 60, "bfloat16": 45, "int8": 30}


def refusal(inputs):
    np.save("x.npy", inputs)
    Path("y.npy").write_text("precious")
    return fail("run", "m.smm", "--input", "x.npy", "--output", "y.npy")


@pytest.mark.parametrize("dtype", MIN_SNR_DB)
@pytest.mark.parametrize(("rows", "cols"), [(1, 1), (3, 17), (65, 3), (257, 65)])
def test_matches_a_float64_product(dtype, rows, cols):
    weights, bias, inputs = uniform(rows, cols), uniform(rows), uniform(9, cols)
    np.save("b.npy", bias)
    convert(weights, "--bias", "b.npy", "--dtype", dtype)
    outputs = run(inputs, "--threads", 3)
    assert outputs.dtype == np.float32
    expected = inputs.astype(np.float64) @ weights.T + bias
    assert snr_db(expected, outputs) > MIN_SNR_DB[dtype]


@pytest.mark.parametrize("dtype", ["fixed16", "int8"])
@pytest.mark.parametrize("cols", [2, 3, 1024, 70000, 300000])
def test_integers_do_not_wrap_in_the_worst_case(dtype, cols):
    signs = np.sign(uniform(1, cols))
    convert(signs, "--dtype", dtype)
    outputs = run(np.vstack([signs, -signs]))
    np.testing.assert_allclose(outputs, [[cols], [-cols]], rtol=1e-5)


@pytest.mark.parametrize("weight_scale", [1e-12, 1e12])
def test_fixed16_needs_no_particular_range(weight_scale):
    weights = uniform(8, 64) * weight_scale
    inputs = uniform(3, 64) * np.array([[1e-12], [1], [1e12]])
    convert(weights)
    for expected, actual in zip(inputs @ weights.T, run(inputs), strict=True):
        assert snr_db(expected, actual) > 60


@pytest.mark.parametrize("dtype", ["fixed16", "float32"])
def test_zero_weights_or_inputs_give_the_bias(dtype):
    np.save("b.npy", uniform(5))
    for weights, inputs in [
        (np.zeros((5, 7)), uniform(7)),
        (uniform(5, 7), np.zeros(7)),
    ]:
        convert(weights, "--bias", "b.npy", "--dtype", dtype)
        np.testing.assert_array_equal(run(inputs), [uniform(5)])


@pytest.mark.parametrize(("shape", "steps"), [((4,), 1), ((1, 4), 1), ((0, 4), 0)])
def test_the_output_is_always_steps_by_values(shape, steps):
    convert(uniform(3, 4))
    assert run(uniform(*shape)).shape == (steps, 3)


@pytest.mark.parametrize(("shape", "width"), [((5, 1, 2, 2), 4), ((5,), 1)])
def test_a_step_may_have_any_axes(shape, width):
    convert(uniform(3, width))
    inputs = uniform(*shape)
    np.testing.assert_array_equal(run(inputs), run(inputs.reshape(5, width)))


def test_ports_lie_end_to_end_and_state_is_carried():
    def counting(rows, cols):
        return np.arange(1, rows * cols + 1).reshape(rows, cols)

    inputs = uniform(3, 7)
    state = np.array([1, 2, 3])
    for step, actual in zip(inputs, run(inputs, model=FORMAT_1_MODEL), strict=True):
        mask = counting(2, 3) / 8 @ state - 0.5
        level = counting(1, 3) @ (counting(3, 2) @ step[5:] - 0.5) - 0.5
        state = counting(3, 5) @ step[:5] - 0.5
        assert snr_db(np.concatenate([mask, level]), actual) > 60


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((2, 5), "gives 5 values a step, but the model takes 4"),
        ((0, 5), "gives 5 values a step, but the model takes 4"),
        ((8,), "gives 8 values a step, but the model takes 4"),
        ((), "must be [steps, values]"),
        ((2, 2, 3), "gives 6 values a step, but the model takes 4"),
    ],
)
def test_input_of_the_wrong_shape(shape, cause):
    convert(uniform(3, 4))
    message = refusal(np.zeros(shape))
    assert "x.npy: " in message
    assert cause in message


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinite")])
def test_input_that_is_not_finite(value, name):
    convert(uniform(3, 4))
    inputs = uniform(5, 4)
    inputs[3, 1] = value
    assert f"x.npy: step 3: value 1 is {name}" in refusal(inputs)


def test_output_that_overflows():
    convert(np.array([[1e30]]))
    assert "step 1: the output overflows" in refusal(np.array([[1], [1e30]]))


def test_output_too_large_to_hold():
    convert(np.zeros((2**16, 1)))
    assert "too many" in refusal(np.zeros((2**15, 1)))
