"""Convolutions, scans and attention take part in all that a plain matrix does."""

import json
from functools import partial

import numpy as np
import pytest
from calibrating import calibrate
from driver import run, snr_db, succeed, uniform
from onnx_fixtures import convert, inspect
from onnx_net import Net

CHANNELS, BINS = 16, 12
# Inputs that move together, as calibration needs to gain anything.
X = uniform(300, 6) @ uniform(6, CHANNELS * BINS) / 2


@pytest.fixture
def source():
    net = Net()
    x = net.input("x", [1, CHANNELS, "time", BINS])
    y = net.op("Conv", x, uniform(CHANNELS, CHANNELS, 3, 3) / 8, pads=[2, 1, 0, 1])
    y = net.op("Conv", y, uniform(CHANNELS, 1, 1, 3), group=CHANNELS, pads=[0, 1] * 2)
    y = net.op("Transpose", net.op("Squeeze", y, np.array([0])), perm=[2, 1, 0])
    weights = uniform(1, 120, CHANNELS) / 2, uniform(1, 120, 40) / 4
    y = net.op("GRU", y, *weights, hidden_size=40, linear_before_reset=1)
    y = net.op("Transpose", y, perm=[2, 1, 0, 3])
    scores = net.op("MatMul", y, net.op("Transpose", y, perm=[0, 1, 3, 2]))
    net.output("y", net.op("MatMul", net.op("Softmax", scores), y))
    return net.save()


def test_they_are_listed_and_timed(source):
    convert(source)
    facts = inspect()
    assert [layer["positions"] for layer in facts["layers"]] == [BINS] * 3
    assert {"contract", "depthwise"} <= facts["other_operations"].keys()
    shares = json.loads(succeed("bench", "m.smm", "--json"))["layers"]
    assert {"contract", "depthwise", "gru_scan"} <= {x["operation"] for x in shares}
    succeed("inspect", "m.smm", "--html", "m.html", "--exact-threads")


def test_they_prune_and_gain_from_calibration(source):
    convert(source)
    dense = run(X)
    figures = []
    for prune in (partial(convert, source), partial(calibrate, source, X)):
        prune("--sparsity", 0.5)
        scan = inspect()["layers"][-1]
        assert scan["shape"] == [120, 40]
        assert scan["density"] < 0.6
        figures.append(snr_db(dense, run(X)))
    assert figures[1] > figures[0] + 3


def test_fixed16_has_the_same_bits_on_any_threads(source):
    succeed("convert", source, "-o", "m.smm", "--dtype", "fixed16")
    np.testing.assert_array_equal(run(X, "--threads", 3, "--exact-threads"), run(X))
