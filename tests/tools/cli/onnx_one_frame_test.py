"""Layers that see one frame do not forget the others unasked."""

import numpy as np
import pytest
from driver import uniform
from sequence_models import (
    END,
    SIZE,
    TAPS,
    Model,
    advised_flags,
    assert_gives,
    refusal,
)

X = uniform(12, SIZE)


def spread(m, **attributes):
    return m("ConvTranspose", "x", TAPS, **attributes)


def first(m, y, frames):
    return m("Slice", y, [0], [frames], [2])


def spread_by(taps):
    return np.einsum("ti,iok->tok", X, TAPS[:, :, taps]).reshape(len(X), -1)


def padded_then_mixed(m):
    y = m("Conv", m("Pad", "x", [0, 0, 2, 0, 0, 0]), TAPS)
    return m("ReduceMean", y, axes=[2])


def shifted_then_mixed(m):
    y = m("Slice", m("Pad", "x", [0, 0, 1, 0, 0, 0]), [0], [-1], [2])
    return m("ReduceMean", m("Sub", "x", y), axes=[2])


# Each has a model of "x", which is [1, SIZE, 1], and its result on a lone frame.
CANNOT_STREAM = {
    "trimmed": (lambda m: first(m, m("Tanh", spread(m)), 1), np.tanh(spread_by([0]))),
    "strided": (lambda m: first(m, spread(m, strides=[2]), 2), spread_by([0, 1])),
    "cropped": (lambda m: spread(m, strides=[2], pads=[0, 1]), spread_by([0, 1])),
    "sum": (lambda m: m("ReduceMean", m("CumSum", "x", 2), axes=[2]), X),
    "padded": (padded_then_mixed, X @ TAPS[:, :, 2].T),
    "shifted": (shifted_then_mixed, X),
    "copies": (
        lambda m: m("Conv", m("Concat", "x", "x", "x", axis=2), TAPS),
        X @ TAPS.sum(2).T,
    ),
}


@pytest.mark.parametrize("name", CANNOT_STREAM)
def test_a_layer_that_cannot_stream_is_refused_too(name):
    make, alone = CANNOT_STREAM[name]
    m = Model(x=[1, SIZE, 1])
    message = refusal(m.output("y", make(m)))
    assert "needs earlier frames" in message
    flags = advised_flags(message)[-1]
    assert flags == ["--time-axis", "x=none"]
    assert_gives(m, alone, *flags, x=X)


def test_an_overlap_that_the_model_carries_is_not_lost():
    m = Model(x=[1, SIZE, 1], tail_in=[1, SIZE, 2])
    both = m("Add", spread(m), m("Pad", "tail_in", [0, 0, 0, 0, 0, 1]))
    m.output("y", first(m, both, 1)).output("tail_out", m("Slice", both, [1], [3], [2]))
    late = np.pad(X, [(2, 0), (0, 0)])
    expected = sum(late[2 - k : len(late) - k] @ TAPS[:, :, k] for k in range(3))
    assert_gives(m, expected, x=X)


def test_a_state_with_a_default_starts_there_and_is_carried():
    m = Model(x=[1, SIZE])
    start = uniform(1, SIZE)
    total = m("Add", "x", m.default("state_in", start))
    m.output("y", m("Mul", total, m.default("weight", 2 * start)))
    assert_gives(m.output("state_out", total), (start + X.cumsum(0)) * 2 * start, x=X)


def test_a_state_with_a_default_needs_no_name():
    m = Model(x=[1, SIZE])
    start = uniform(1, 2 * SIZE)
    window = m("Concat", m.default("p", start), "x", axis=1)
    m.output("y", m("Slice", m("Mul", window, 2.0), [0], [SIZE], [1]))
    m.output("q", m("Slice", window, [SIZE], [END], [1]))
    assert_gives(m, 2 * np.vstack([start.reshape(2, SIZE), X[:-2]]), x=X)


def test_a_default_that_may_be_state_is_asked_about():
    m = Model(x=[1, SIZE])
    start = uniform(1, SIZE)
    level = m("Add", "x", m.default("p", start))
    m.output("y", m("Mul", level, 2.0)).output("q", level)
    assert "--state 'p=q'" in refusal(m)
    assert_gives(m, 2 * (start + X.cumsum(0)), "--state", "p=q", x=X)
    assert_gives(m, 2 * (start + X), "--state", "p=", x=X)


def test_a_strided_layer_on_one_hop_is_refused():
    m = Model(x=[1, SIZE, 2])
    m.output("y", m("Conv", "x", TAPS, pads=[1, 0], strides=[2]))
    assert advised_flags(refusal(m)) == [["--time-axis", "x=none"]]


def test_a_step_of_warming_up_is_finite():
    m = Model(x=["T", SIZE])
    ratio = m("Div", m("Slice", "x", [1], [END]), m("Slice", "x", [0], [-1]))
    expected = np.vstack([np.zeros(SIZE), X[1:] / X[:-1]])
    assert_gives(m.output("y", ratio), expected, x=X)
