"""Look-ahead and strides along time, where they meet other inputs and layers."""

import numpy as np
import pytest
from driver import run, succeed, uniform
from onnx_fixtures import convert, inspect, refuse, run_named
from onnx_net import Net

X = uniform(24)


def sums(net, x, taps=3, **attributes):
    return net.op("Conv", x, np.ones((1, 1, taps), np.float32), **attributes)


def centred_sums(x, taps=3):
    return np.convolve(x, np.ones(taps), "same")


def start(length="time"):
    net = Net()
    return net, net.input("x", [1, 1, length])


def assert_streams(net, y, expected, *flags):
    """Steps through X, and returns the frames in a step."""
    net.output("y", y)
    convert(net.save(), *flags)
    facts = inspect()
    hop = facts["inputs"][0]["size"]
    outputs = run(X.reshape(-1, hop))
    frames = outputs.ravel()[round(facts["latency"] * outputs.shape[1]) :]
    assert len(frames) > 2
    np.testing.assert_allclose(frames, expected[: len(frames)], atol=1e-5)
    return hop


def test_latency_is_reported():
    net, x = start()
    net.output("y", net.op("Add", x, sums(net, x, pads=[1, 1])))
    assert "after 1 step of looking ahead" in convert(net.save())
    assert "Latency: 1 step." in succeed("inspect", "m.smm")
    assert run(np.float32([[1], [10], [100]]))[1:].tolist() == [[12], [121]]


def test_a_model_that_is_given_one_frame_does_not_look_ahead():
    net, x = start()
    assert_streams(net, sums(net, x, pads=[1, 1]), X, "--shape", "x=1x1x1")
    assert inspect()["latency"] == 0


def test_a_stride_lengthens_the_step_of_every_output():
    net, x = start()
    net.output("coarse", net.op("MaxPool", x, kernel_shape=[2], strides=[2]))
    net.output("last", net.op("Gather", x, np.array(-1), axis=2))
    net.output("late", sums(net, x, pads=[1, 1]))
    assert "is time, 2 frames a step" in convert(net.save())
    assert inspect()["latency"] == 0.5
    assert run(np.float32([[5, 2], [3, 4]]))[1].tolist() == [4, 4, 10, 9]


@pytest.mark.parametrize("flags", [[], ["--time-axis", "x=2"]])
def test_an_input_whose_time_has_another_name_waits_too(flags):
    net, x = start()
    z = net.input("z", [1, 1, "unk__7"])
    net.output("y", net.op("Mul", sums(net, x, pads=[1, 1]), z))
    convert(net.save(), *flags)
    y = run_named({"x": X[:, None], "z": X[::-1, None]})["y"]
    np.testing.assert_allclose(y[1:, 0], (centred_sums(X) * X[::-1])[:-1], atol=1e-6)


def test_an_input_at_another_rate_is_not_guessed():
    net, x = start()
    y = sums(net, x, pads=[1, 1], strides=[2])
    net.output("y", net.op("Mul", y, net.input("z", [1, 1, "frames"])))
    assert 'Axis 2 of input "z"' in refuse(net.save())
    convert(net.save(), "--shape", "z=1x1x1")


def test_the_padding_of_a_late_maximum_does_not_overflow():
    net, x = start()
    y = net.op("MaxPool", sums(net, x, 9, pads=[4, 4]), kernel_shape=[3], pads=[1, 1])
    padded = np.pad(centred_sums(X, 9), 1, constant_values=-np.inf)
    peaks = np.maximum(padded[:-2], np.maximum(padded[1:-1], padded[2:]))
    assert_streams(net, sums(net, net.op("Mul", y, 4), 2), 4 * (peaks[1:] + peaks[:-1]))


def test_a_late_divisor_does_not_spoil_the_state():
    net, x = start()
    y = net.op("Div", sums(net, x, pads=[1, 1]), net.op("Add", net.op("Abs", x), 1))
    ratios = centred_sums(X) / (abs(X) + 1)
    assert_streams(net, sums(net, y, 2), ratios[1:] + ratios[:-1])


def test_a_running_sum_waits():
    net, x = start()
    y = net.op("CumSum", sums(net, x, pads=[1, 1]), np.array(2))
    assert_streams(net, y, centred_sums(X).cumsum())


@pytest.mark.parametrize(("length", "flags"), [("time", []), (48, ["--time-axis=x=2"])])
def test_late_frames_are_stacked(length, flags):
    net, x = start(length)
    y = net.op("Reshape", sums(net, x, pads=[1, 1]), np.array([1, -1, 4]))
    assert assert_streams(net, y, centred_sums(X), *flags) == 4


def test_frames_are_counted_by_dividing_the_length():
    net, x = start()
    count = net.op("Div", net.op("Shape", x, start=2), np.array([3]))
    y = net.op("Reshape", x, net.op("Concat", count, np.array([3]), axis=0))
    assert assert_streams(net, y, X) == 3


def test_a_traced_length_need_not_be_whole_steps():
    net, x = start(101)
    y = sums(net, x, pads=[1, 1], strides=[2])
    assert assert_streams(net, y, centred_sums(X)[::2], "--time-axis", "x=2") == 2
