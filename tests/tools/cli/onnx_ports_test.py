"""Choosing outputs, first states and the batch, and ports of integers."""

import numpy as np
import pytest
from driver import call, run, uniform
from onnx_fixtures import convert, inspect, refuse, run_named
from onnx_net import Net


def names(kind):
    return [port["name"] for port in inspect()[kind]]


def two_heads():
    net = Net()
    x = net.input("x", [1, 3])
    net.output("a", net.op("MatMul", x, uniform(3, 2)))
    net.output("b", net.op("MatMul", x, uniform(3, 4)))
    net.output("c", net.op("Det", x))
    return net.save()


def test_only_kept_outputs_need_to_be_supported():
    assert "Det" in refuse(two_heads())
    convert(two_heads(), "--keep-output", "a", "--keep-output", "b")
    assert names("outputs") == ["a", "b"]
    convert(two_heads(), "--keep-output", "b")
    assert [layer["shape"] for layer in inspect()["layers"]] == [[4, 3]]
    np.testing.assert_allclose(run(uniform(5, 3)), uniform(5, 3) @ uniform(3, 4), 1e-5)
    assert '"z"' in refuse(two_heads(), "--keep-output", "z")


def running_sum(dtype="float32"):
    net = Net()
    total = net.op("Add", net.input("x", [2], dtype), net.input("state_in", [2], dtype))
    net.output("state_out", total, dtype)
    net.output("y", net.op("Neg", total), dtype)
    return net.save()


def test_a_state_outlives_its_dropped_output():
    convert(running_sum(), "--keep-output", "y")
    assert run(np.ones((3, 2))).tolist() == [[-1, -1], [-2, -2], [-3, -3]]


@pytest.mark.parametrize(
    ("flag", "first"),
    [("state_in=5", [5, 5]), ("state_in=1,2", [1, 2]), ("s.npz", [3, 4])],
)
def test_an_initial_state(flag, first):
    np.savez("s.npz", state_in=np.float32([3, 4]))
    convert(running_sum(), "--initial-state", flag)
    assert (-run(np.zeros((1, 2)))[0]).tolist() == first


@pytest.mark.parametrize(("flag", "cause"), [("z=1", '"z"'), ("state_in=1,2,3", "3")])
def test_an_initial_state_that_does_not_fit(flag, cause):
    assert cause in refuse(running_sum(), "--initial-state", flag)


def test_integers_are_exact_until_a_step_says_otherwise():
    convert(running_sum("int64"))
    assert run(np.float32([[2**23, 1], [2**23 - 1, -4]]))[1].tolist() == [1 - 2**24, 3]
    for inputs in ([[2**23, 0]] * 3, [[0.5, 0]]):
        np.save("x.npy", np.float32(inputs))
        result = call("run", "m.smm", "--input", "x.npy", "--output", "z.npy")
        assert result.returncode == 1


def test_tokens_pick_rows_and_come_back_from_argmax():
    net = Net()
    table = uniform(7, 4)
    rows = net.op("Gather", table, net.input("token", [1], "int64"))
    net.output("rows", rows)
    net.output("best", net.op("ArgMax", rows, axis=1), "int64")
    convert(net.save())
    tokens = [0, 6, -2, 3]
    outputs = run_named({"token": np.float32(tokens)[:, None]})
    np.testing.assert_array_equal(outputs["rows"], table[tokens])
    np.testing.assert_array_equal(outputs["best"][:, 0], table[tokens].argmax(1))


def test_shape_overrides_a_traced_batch():
    net = Net()
    y = net.op("Reshape", net.input("x", [4, 6]), np.array([4, 2, 3]))
    net.output("y", net.op("MatMul", y, uniform(3, 5)))
    convert(net.save(), "--shape", "x=1x6")
    x = uniform(3, 6)
    expected = (x.reshape(3, 2, 3) @ uniform(3, 5)).reshape(3, -1)
    np.testing.assert_allclose(run(x), expected, atol=1e-6)


def test_a_batch_whose_rows_mix_is_refused():
    net = Net()
    net.output("y", net.op("CumSum", net.input("x", [4, 6]), np.array(0)))
    assert "stay apart" in refuse(net.save(), "--shape", "x=1x6")
