"""NaN and infinity inside an ONNX model, against NumPy."""

import itertools

import numpy as np
import pytest
from driver import fail, run, uniform, usable_isas
from numpy.lib.stride_tricks import sliding_window_view
from onnx_fixtures import convert, inspect, refuse
from onnx_net import Net
from scipy.special import log_softmax, logsumexp, softmax

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INF, NAN = np.inf, np.nan
LARGEST = np.finfo(np.float32).max
VALUES = np.float32([NAN, INF, -INF, -2, -1, 0, 0.5, 1, 3])
A, B = np.float32(list(itertools.product(VALUES, VALUES))).T


def computed(net, *arrays):
    """Inputs must be finite, so these are quotients. Returns them, and the input."""
    wanted = np.float32(arrays)
    above = np.nan_to_num(wanted, posinf=1, neginf=-1)
    x = np.stack([above, np.isfinite(wanted)]).astype(np.float32)[None]
    net.input("x", x.shape)
    parts = [net.op("Gather", "x", np.int64(i), axis=1) for i in range(2)]
    both = net.op("Div", *parts)
    return [net.op("Gather", both, np.int64(i), axis=1) for i in range(len(arrays))], x


def check(net, y, x, expected):
    """Outputs must be finite too, so the model replaces what is not."""
    for test, stand_in in (
        (net.op("IsNaN", y), 111),
        (net.op("IsInf", y, detect_negative=0), 222),
        (net.op("IsInf", y, detect_positive=0), -333),
    ):
        y = net.op("Where", test, stand_in, y)
    expected = np.nan_to_num(np.float32(expected), nan=111, posinf=222, neginf=-333)
    check_finite(net, y, x, expected)


def check_finite(net, y, x, expected):
    net.output("y", y)
    convert(net.save())
    for isa in usable_isas():
        actual = run(x.reshape(len(x), -1), isa=isa)
        np.testing.assert_allclose(actual.ravel(), np.ravel(expected), 2e-5, 1e-6)


BINARY = {
    "Min": np.minimum,
    "Max": np.maximum,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Pow": np.power,
}
COMPARISONS = {
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
}


@pytest.mark.parametrize("constant", [None, 0, 1])
@pytest.mark.parametrize("operator", [*BINARY, *COMPARISONS])
def test_each_pair_of_special_values(operator, constant):
    arrays = [A, B]
    if constant is not None and operator in BINARY:
        arrays = [a[~np.isnan(arrays[constant])] for a in arrays]
    net = Net()
    operands, x = computed(net, *arrays)
    if constant is not None:
        operands[constant] = arrays[constant]
    y = net.op(operator, *operands)
    if operator in COMPARISONS:
        y = net.op("Cast", y, to=1)
    # As float64, in which NumPy follows the C library on every CPU.
    check(net, y, x, (BINARY | COMPARISONS)[operator](*np.float64(arrays)))


@pytest.mark.parametrize("constant", [None, 0, 1])
def test_where_passes_the_chosen_side_untouched(constant):
    sides = [np.tile(A, 2), np.tile(B, 2)]
    signs = np.repeat(np.float32([1, NAN]), len(A))
    net = Net()
    (*operands, sign), x = computed(net, *sides, signs)
    if constant is not None:
        operands[constant] = sides[constant]
    y = net.op("Where", net.op("Greater", sign, 0), *operands)
    check(net, y, x, np.where(signs > 0, *sides))


@pytest.mark.parametrize(
    ("operator", "bounds", "function"),
    [
        ("Relu", [], lambda x: np.maximum(x, 0)),
        ("PRelu", [0.5], lambda x: np.where(x > 0, x, x / 2)),
        ("Clip", [-1, 1], lambda x: np.clip(x, -1, 1)),
        ("Clip", [0], lambda x: np.clip(x, 0, LARGEST)),
        ("Clip", [0, INF], lambda x: np.maximum(x, 0)),
        ("Clip", [-INF, 1], lambda x: np.minimum(x, 1)),
        ("Clip", [-INF, INF], lambda x: x),
    ],
)
def test_bounds_keep_nan(operator, bounds, function):
    net = Net()
    (a,), x = computed(net, VALUES)
    check(net, net.op(operator, a, *bounds), x, function(VALUES))


ROWS = np.float32(list(itertools.product([NAN, INF, -INF, -1, 2], repeat=3)))


@pytest.mark.parametrize("copies", [1, 7])
@pytest.mark.parametrize(
    ("operator", "function"),
    [("ReduceMax", np.max), ("ReduceMin", np.min), ("ReduceLogSumExp", logsumexp)],
)
def test_reductions(operator, function, copies):
    rows = np.hstack([ROWS[:, :1], np.repeat(ROWS[:, 1:], copies, axis=1)])
    net = Net()
    (a,), x = computed(net, rows)
    check(net, net.op(operator, a, axes=[-1]), x, function(rows, axis=1))


@pytest.mark.parametrize(
    ("operator", "window"), [("GlobalMaxPool", {}), ("MaxPool", {"kernel_shape": [3]})]
)
def test_pools_keep_nan(operator, window):
    net = Net()
    (a,), x = computed(net, ROWS)
    check(net, net.op(operator, a, **window), x, ROWS.max(axis=1))


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("operator", ["Min", "Max"])
def test_a_nan_that_reaches_an_output_is_reported_at_its_step(operator, first):
    net = Net()
    ratio = net.op("Div", net.input("x", [1, 2]), "x")
    net.output("y", net.op(operator, *((ratio, 0.5) if first else (0.5, ratio))))
    convert(net.save())
    np.save("x.npy", np.float32([[1, 2], [3, 4], [5, 0]]))
    assert "step 2" in fail("run", "m.smm", "--input", "x.npy", "--output", "y.npy")


@pytest.mark.parametrize("by", ["Where", "Add", "Gemm"])
@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize(
    ("operator", "function"), [("Softmax", softmax), ("LogSoftmax", log_softmax)]
)
def test_masks(by, constant, operator, function):
    x, w = uniform(6, 5), uniform(5, 5)
    x[3] = -0.5  # A computed mask hides all of this step.
    hidden = np.array([True, False, False, True, False]) if constant else x < 0
    net = Net()
    net.input("x", [1, 5])
    mask = hidden if constant else net.op("Less", "x", 0)
    if by == "Where":
        scores = net.op("Where", mask, -INF, net.op("MatMul", "x", w))
    elif by == "Add":
        scores = net.op("Add", net.op("MatMul", "x", w), net.op("Where", mask, -INF, 0))
    else:
        scores = net.op("Gemm", "x", w, net.op("Where", mask, -INF, 0))
    expected = function(np.where(hidden, -INF, x @ w), axis=1)
    check(net, net.op(operator, scores), x, expected)


@pytest.mark.parametrize("factors", [0, [1, 0, 2], INF, [1, -INF, 2], 3e38])
def test_a_scale_after_a_product_neither_loses_nor_invents_nan(factors):
    x, w = np.abs(uniform(3, 8)) / 1000, 4 * uniform(8, 3)
    x[1, 2] = -1
    net = Net()
    product = net.op("MatMul", net.op("Sqrt", net.input("x", [1, 8])), w)
    expected = (np.sqrt(x) @ w) * np.float32(factors)
    check(net, net.op("Mul", product, factors), x, expected)


def test_a_constant_nan_in_arithmetic_is_a_damaged_weight():
    net = Net()
    product = net.op("MatMul", net.input("x", [1, 2]), uniform(2, 2))
    net.output("y", net.op("Add", product, [1, NAN]))
    assert "a constant is NaN" in refuse(net.save())


def channels_first(net):
    """Frames of 4 along time, as a convolution takes them."""
    return net.op("Transpose", net.input("x", ["time", 1, 4]), perm=[1, 2, 0])


def frames_first(net, y):
    return net.op("Transpose", y, perm=[2, 0, 1])


@pytest.mark.parametrize("source", ["padding", "mask", "log"])
def test_a_causal_maximum_keeps_minus_infinity_in_its_history(source):
    x = uniform(12, 4)
    net = Net()
    frames, rows, fill = channels_first(net), x, -INF
    if source == "mask":
        frames = net.op("Where", net.op("Less", frames, 0), -INF, frames)
        rows, fill = np.where(x < 0, -INF, x), -9
    elif source == "log":
        frames = net.op("Log", net.op("Relu", frames))
        rows, fill = np.log(np.maximum(x, 0)), -9
    padded = net.op("Pad", frames, np.int64([0, 0, 2, 0, 0, 0]), fill)
    y = net.op("Exp", net.op("MaxPool", padded, kernel_shape=[3]))
    rows = np.pad(rows, [(2, 0), (0, 0)], constant_values=fill)
    expected = np.exp(sliding_window_view(rows, 3, axis=0).max(axis=2))
    check_finite(net, frames_first(net, y), x, expected)


def test_a_causal_minimum_is_padded_with_infinity():
    x = uniform(8, 4)
    net = Net()
    padded = net.op("Pad", channels_first(net), np.int64([0, 0, 3, 0, 0, 0]), INF)
    y = net.op("Neg", net.op("MaxPool", net.op("Neg", padded), kernel_shape=[4]))
    rows = np.pad(x, [(3, 0), (0, 0)], constant_values=INF)
    expected = sliding_window_view(rows, 4, axis=0).min(axis=2)
    check_finite(net, frames_first(net, y), x, expected)


def test_a_running_product_by_logarithms_stays_at_zero():
    x = np.abs(uniform(6, 4))
    x[2, 1] = 0
    net = Net()
    logs = net.op("Log", net.input("x", ["time", 4]))
    y = net.op("Exp", net.op("CumSum", logs, np.int64(0)))
    check_finite(net, y, x, np.cumprod(x, axis=0))


def test_a_guard_after_a_delay_sees_what_went_into_it():
    x = np.float32([[0, 1, -1, 2], [3, 0, 2, -2], [1, 1, 1, 1]])
    net = Net()
    frames = channels_first(net)
    ratio = net.op("Div", frames, net.op("Relu", net.op("Sub", frames, 1)))
    padded = net.op("Pad", ratio, np.int64([0, 0, 1, 0, 0, 0]))
    delayed = net.op("Slice", padded, *np.int64([[0], [-1], [2]]))
    expected = np.vstack([np.zeros(4), (x / np.maximum(x - 1, 0))[:-1]])
    check(net, frames_first(net, delayed), x, expected)


def test_a_guard_after_a_convolution_sees_nan_in_its_history():
    x, w = np.abs(uniform(8, 4)), uniform(3, 4, 2)
    x[3, 1] = -1
    net = Net()
    y = net.op("Conv", net.op("Sqrt", channels_first(net)), w, pads=[1, 0])
    windows = sliding_window_view(np.pad(np.sqrt(x), [(1, 0), (0, 0)]), 2, axis=0)
    check(net, frames_first(net, y), x, np.einsum("tck,ock->to", windows, w))


@pytest.mark.parametrize("floor", [0, 1e-3])
def test_only_a_division_that_may_be_by_zero_needs_stand_ins(floor):
    x = uniform(10, 4)
    net = Net()
    ratio = net.op("Div", 1, net.op("Add", net.op("Relu", channels_first(net)), floor))
    y = net.op("Tanh", net.op("MaxPool", ratio, kernel_shape=[2], pads=[1, 0]))
    rows = np.pad(1 / (np.maximum(x, 0) + floor), [(1, 0), (0, 0)])
    expected = np.tanh(np.maximum(rows[1:], rows[:-1]))
    check_finite(net, frames_first(net, y), x, expected)
    assert ("where" in inspect()["other_operations"]) == (floor == 0)


def test_a_state_that_nothing_mends_is_still_reported():
    net = Net()
    padded = net.op(
        "Pad", net.op("Log", channels_first(net)), np.int64([0, 0, 1, 0, 0, 0])
    )
    net.output("y", net.op("Slice", padded, *np.int64([[0], [-1], [2]])))
    convert(net.save())
    np.save("x.npy", np.float32([[1, 1, 1, 1], [1, 0, 1, 1]]))
    assert "step 1" in fail("run", "m.smm", "--input", "x.npy", "--output", "y.npy")
