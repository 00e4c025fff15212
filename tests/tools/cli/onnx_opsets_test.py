"""Forms of operators that newer opsets and odd attributes give, against NumPy."""

import numpy as np
import pytest
from driver import run, uniform
from onnx_fixtures import convert, refuse, run_named
from onnx_net import Net
from scipy.special import softmax


def check(net, y, x, expected, opset=17):
    net.output("y", y)
    convert(net.save(opset))
    actual = run(x.reshape(1, -1))
    np.testing.assert_allclose(actual.ravel(), expected.ravel(), 2e-5, 2e-6)


@pytest.mark.parametrize("alpha", [-2.0, -0.5, 0.5])
def test_celu(alpha):
    x = 3 * uniform(1, 20)
    net = Net()
    y = net.op("Celu", net.input("x", x.shape), alpha=alpha)
    check(net, y, x, np.maximum(0, x) + np.minimum(0, alpha * np.expm1(x / alpha)))


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("shape", [(4,), (4, 4), (2, 4, 4), (2, 3, 4, 4)])
def test_gemm_takes_any_rank_from_opset_29(shape, transposed):
    x, w, c = uniform(*shape), uniform(5, 4), uniform(5)
    net = Net()
    net.input("x", shape)
    y = net.op("Gemm", "x", w, c, alpha=2.0, beta=0.5, transA=transposed, transB=1)
    a = x.swapaxes(-1, -2) if transposed and x.ndim > 1 else x
    check(net, y, x, 2 * a @ w.T + c / 2, opset=29)


def test_gemm_ignores_its_third_input_if_beta_is_zero():
    x, w = uniform(1, 4), uniform(4, 2)
    net = Net()
    y = net.op("Gemm", net.input("x", x.shape), w, [np.nan, np.inf], beta=0.0)
    check(net, y, x, x @ w)


@pytest.mark.parametrize(("axis", "block"), [(0, 0), (0, 2), (1, 3), (-1, 8)])
def test_dequantize_linear_by_blocks(axis, block):
    x, w = uniform(1, 4), np.int8(100 * uniform(4, 5))
    places = np.arange(w.shape[axis]) // max(block, 1)
    scale = uniform(4, 5).take(np.unique(places), axis) if block else uniform(4)
    zero = np.int8(9 * scale)
    net = Net()
    weights = net.op(
        "DequantizeLinear", w, scale, zero, axis=axis, block_size=block, output_dtype=1
    )
    y = net.op("MatMul", net.input("x", x.shape), weights)
    scale, zero = (a.reshape(len(a), -1).take(places, axis) for a in (scale, zero))
    check(net, y, x, x @ ((np.float64(w) - zero) * scale), opset=23)


def test_layer_normalization_gives_its_mean_and_spread():
    x = uniform(5, 2, 3)
    net = Net()
    net.input("x", [1, 2, 3])
    _, mean, inverse = net.op("LayerNormalization", "x", uniform(3), outputs=3)
    net.output("mean", mean)
    net.output("inverse", inverse)
    convert(net.save())
    actual = run_named({"x": x.reshape(5, 6)})
    np.testing.assert_allclose(actual["mean"], x.mean(axis=2), atol=1e-6)
    np.testing.assert_allclose(actual["inverse"], (x.var(axis=2) + 1e-5) ** -0.5, 1e-5)


@pytest.mark.parametrize(("opset", "axes"), [(11, (1, 2)), (17, 2)])
def test_functions_alone_may_name_the_opset(opset, axes):
    x = uniform(1, 2, 3)
    net = Net()
    net.function("Tanh", 20)  # It is never called, so it has no say.
    y = net.op(net.function("Softmax", opset), net.input("x", x.shape), domain="local")
    check(net, y, x, softmax(x, axes), opset=None)


def test_a_function_whose_opset_would_change_its_meaning_is_refused():
    net = Net()
    y = net.op(net.function("Softmax", 11), net.input("x", [1, 2, 3]), domain="local")
    net.output("y", y)
    assert '"MySoftmax" has a Softmax of opset 11' in refuse(net.save(17))
