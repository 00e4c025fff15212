"""float64 converts where float32 gives its answer, and is refused where not."""

import numpy as np
import pytest
from driver import run, snr_db, uniform
from onnx_fixtures import convert, refuse
from onnx_net import Net
from scipy.signal import butter, lfilter
from scipy.special import expit

DOUBLE = 11
X = uniform(300, 4)


def with_state(update, size=4):
    """A cell with float64 ports. `update(net, x, s)` gives the output and the state."""
    net = Net()
    x, s = net.input("x", [1, 4], "float64"), net.input("s", [1, size], "float64")
    y, next_s = update(net, x, s)
    net.output("y", y, "float64")
    net.output("next_s", next_s, "float64")
    return net.save(), "--state", "s=next_s"


def both(function):
    """For a cell whose output is its new state."""
    return lambda net, x, s: (function(net, x, s),) * 2


def leaky(keep):
    return both(lambda n, x, s: n.op("Add", n.op("Mul", s, np.float64(keep)), x))


def part(net, s, begin, end):
    return net.op("Slice", s, *np.int64([[begin], [end], [1]]))


def biquad(cutoff):
    b, a = butter(2, cutoff, "highpass", fs=48000)

    def update(n, x, s):
        y = n.op("Add", n.op("Mul", x, b[0]), part(n, s, 0, 4))
        first, second = (
            n.op("Sub", n.op("Mul", x, b[i]), n.op("Mul", y, a[i])) for i in (1, 2)
        )
        return y, n.op("Concat", n.op("Add", first, part(n, s, 4, 8)), second, axis=1)

    return update, 8


def echo(keep):
    def update(n, x, s):
        y = n.op("Add", x, n.op("Mul", part(n, s, 0, 4), np.float64(keep)))
        return y, n.op("Concat", part(n, s, 4, 400), y, axis=1)

    return update, 400


def counter(n, x, s):
    count = n.op("Add", s, np.float64(1))
    return n.op("Div", x, count), count


def gated_sum(n, x, s):
    loud = n.op("Greater", x, np.float64(0.5))
    return n.op("Where", loud, np.float64(0), n.op("Add", s, x))


def slow_matrix(n, x, s):
    turn = np.kron(np.eye(2), [[0.6, 0.8], [-0.8, 0.6]]) * 0.99999
    return n.op("Add", n.op("MatMul", s, turn), x)


def sum_beside_a_delay(n, x, s):
    total = n.op("Add", part(n, s, 0, 4), part(n, s, 4, 8))
    return n.op("Tanh", total), n.op("Concat", total, x, axis=1)


SPOILED = {
    "sum": (leaky(1),),
    "slow decay": (leaky(0.99999),),
    "growth": (leaky(1.5),),
    "counter": (counter,),
    "sum with a reset": (both(gated_sum),),
    "oscillator": (both(slow_matrix),),
    "sum beside a delay": (sum_beside_a_delay, 8),
    "low filter": biquad(20),
    "endless echo": echo(1),
}


@pytest.mark.parametrize("name", SPOILED)
def test_a_long_memory_is_refused(name):
    assert 'state "s": it is float64' in refuse(*with_state(*SPOILED[name]))


def test_a_sum_over_time_is_refused_only_if_it_is_float64():
    def running_sum(wide):
        net = Net()
        x = net.op("Cast", net.input("x", ["time", 4]), to=DOUBLE)
        total = net.op("CumSum", x if wide else net.op("Cast", x, to=1), np.int64(0))
        net.output("y", net.op("Cast", total, to=1))
        return net.save()

    assert "float64" in refuse(running_sum(wide=True))
    convert(running_sum(wide=False))
    assert snr_db(np.cumsum(np.float64(X), axis=0), run(X)) > 100


def test_a_sum_that_takes_its_type_from_a_weight_is_refused():
    net = Net()
    x = net.op("CastLike", net.input("x", ["time", 4]), np.float64(0))
    net.output("y", net.op("CumSum", x, np.int64(0)), "float64")
    assert "float64" in refuse(net.save())


def test_a_sum_that_the_file_keeps_in_float32_converts():
    net = Net()
    x, s = (net.op("Cast", net.input(name, [1, 4]), to=DOUBLE) for name in "xs")
    for name in ("y", "next_s"):
        net.output(name, net.op("Cast", net.op("Add", x, s), to=1))
    convert(net.save(), "--state", "s=next_s")
    np.testing.assert_array_equal(run(X), np.cumsum(X, axis=0))


def recurrence(step):
    h, rows = np.zeros(4), []
    for x in X:
        rows.append(h := step(x, h))
    return np.array(rows)


W = np.float64(uniform(4, 4))
HARMLESS = {
    "decay": ((leaky(0.99),), lfilter([1], [1, -0.99], X, axis=0)),
    "high filter": (
        biquad(2000),
        lfilter(*butter(2, 2000, "highpass", fs=48000), X, axis=0),
    ),
    "echo": (echo(0.5), lfilter([1], [1, *[0] * 99, -0.5], X, axis=0)),
    "peak": (
        (both(lambda n, x, s: n.op("Max", s, n.op("Mul", x, x))),),
        np.maximum.accumulate(X * X),
    ),
    "tanh layer": (
        (both(lambda n, x, s: n.op("Tanh", n.op("Add", n.op("MatMul", s, W), x))),),
        recurrence(lambda x, h: np.tanh(h @ W + x)),
    ),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_short_or_exact_memory_converts(name):
    cell, expected = HARMLESS[name]
    convert(*with_state(*cell))
    assert snr_db(expected, run(X)) > 90


@pytest.mark.parametrize("reset_after", [0, 1])
def test_a_gru_converts(reset_after):
    w, r = np.float64(uniform(2, 3, 4, 4))

    def step(x, h):
        z, reset = expit(w[:2] @ x + r[:2] @ h)
        kept = reset * (r[2] @ h) if reset_after else r[2] @ (reset * h)
        return z * h + (1 - z) * np.tanh(w[2] @ x + kept)

    net = Net()
    x = net.input("x", ["time", 1, 4], "float64")
    weights = [matrix.reshape(1, 12, 4) for matrix in (w, r)]
    y = net.op("GRU", x, *weights, hidden_size=4, linear_before_reset=reset_after)
    net.output("y", y, "float64")
    convert(net.save())
    assert snr_db(recurrence(step), run(X)) > 90
