"""What run shows with --print and finds with --check-finite."""

import io
import json
import re
from pathlib import Path

import numpy as np
import onnx_writer as onnx
import pytest
from checkpoints import convert_tensors, named, run_torch, torch_layer
from driver import FORMAT_1_MODEL, call, convert, fail, run, snr_db, succeed, uniform

RUN = ("run", "m.smm", "-i", "x.npy", "-o", "y.npy")
LINE = re.compile(r'step (\d+) (.+?) "(.*)": f32\[(\d+)\] \{(.*)\}')


def watch(inputs, *flags):
    np.save("x.npy", inputs)
    return succeed(*RUN, *flags)


def printed(inputs, names, *flags):
    """Each value's rows, by its kind and name."""
    values = {}
    prints = [f"--print={name}" for name in names]
    for line in watch(inputs, *prints, *flags).splitlines():
        step, kind, name, size, numbers = LINE.fullmatch(line).groups()
        rows = values.setdefault((kind, name), [])
        rows.append(np.float32(numbers.split(", ")))
        assert (int(step), int(size)) == (len(rows) - 1, len(rows[-1]))
    return {key: np.array(rows) for key, rows in values.items()}


def report(inputs):
    """The cells of the only row of the table, and all the text."""
    text = watch(np.float32(inputs), "--check-finite")
    return re.split(r"  +", text.splitlines()[3]), text


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_merged_and_shared_layers_show_their_own_values(cell, threads):
    tensors, head, inputs = torch_layer(cell, 3, 48), uniform(40, 48), uniform(11, 3)
    layers = f"{cell}:rnn,linear:head,relu"
    convert_tensors(named("rnn.{}", tensors) | {"head.weight": head}, layers)
    names = ["rnn.ih", "rnn.hh", "rnn", "head"]
    values = printed(inputs, names, "--threads", threads, "--exact-threads")

    hidden = run_torch(cell, tensors, inputs.astype(np.float64))
    before = np.vstack([np.zeros(48), hidden[:-1]])
    x = inputs @ tensors["weight_ih"].T + tensors["bias_ih"]
    h = before @ tensors["weight_hh"].T + tensors["bias_hh"]
    assert snr_db(x, values["linear", "rnn.ih"]) > 100
    assert snr_db(h, values["linear", "rnn.hh"]) > 100
    assert snr_db(hidden, values[cell, "rnn"]) > 100
    assert snr_db(hidden @ head.T, values["linear", "head"]) > 100
    assert snr_db(np.maximum(hidden @ head.T, 0), np.load("y.npy")) > 100
    if cell == "lstm":
        gate = 1 / (1 + np.exp(-(x + h)[:, -48:]))
        assert snr_db(hidden, gate * np.tanh(values["lstm cell", "rnn"])) > 100


@pytest.mark.parametrize("dtype", ["fixed16", "int8"])
def test_watching_changes_no_bit_of_an_integer_model(dtype):
    np.savez("c.npz", **torch_layer("gru", 3, 32))
    succeed("convert", "c.npz", "-o", "m.smm", "--layers", "gru", "--dtype", dtype)
    expected = run(uniform(9, 3))
    np.testing.assert_array_equal(run(uniform(9, 3), "--check-finite"), expected)


def test_ports_and_states_print_exactly_and_once():
    Path("m.smm").write_bytes(FORMAT_1_MODEL.read_bytes())
    facts = json.loads(succeed("inspect", "m.smm", "--json"))
    first, last, state = facts["inputs"][0], facts["outputs"][-1], facts["states"][0]
    inputs = uniform(3, 7)
    values = printed(inputs, [port["name"] for port in (first, last, state, first)])
    by_name = {name: rows for (_, name), rows in values.items()}
    np.testing.assert_array_equal(by_name[first["name"]], inputs[:, :5])
    np.testing.assert_array_equal(by_name[last["name"]], np.load("y.npy")[:, 2:])
    after = inputs[:, :5] @ np.arange(1, 16).reshape(3, 5).T - 0.5
    assert snr_db(after, by_name[state["name"]]) > 60


def test_a_long_layer_is_one_whole_line():
    convert(np.arange(100_000, dtype=np.float32)[:, None], "--dtype", "float32")
    (rows,) = printed(np.float32([1, 2]), ["linear"]).values()
    np.testing.assert_array_equal(rows, [np.arange(100_000), np.arange(0, 200_000, 2)])


def test_a_name_is_text():
    name = 'a{}"\nb'
    convert_tensors({f"{name}.weight": np.float32([[2]])}, f"linear:{name}")
    text = watch(np.float32([1.5]), "--print", name)
    assert text == 'step 0 linear "a{}\\"\\nb": f32[1] {3}\n'


def test_an_unknown_name_lists_the_nearest():
    names = ["encoder", "middle.0", "middle.1", "decoder", "norm", "head"]
    layers = ",".join(f"linear:{name}" for name in names)
    convert_tensors({f"{name}.weight": uniform(2, 2) for name in names}, layers)
    np.save("x.npy", uniform(1, 2))
    message = fail(*RUN, "--print", "head", "--print", "Midle")
    assert 'm.smm: no layer, input, output or state is called "Midle"' in message
    assert 'the nearest are "middle.0", "middle.1", ' in message


def test_lines_stay_out_of_an_array_on_standard_output():
    convert(np.float32([[2]]))
    np.save("x.npy", np.float32([1]))
    result = call(*RUN[:-1], "/dev/stdout", "--print", "linear")
    assert np.load(io.BytesIO(result.stdout)).shape == (1, 1)
    assert result.stderr.startswith(b'step 0 linear "linear"')


def overflow_then(activation):
    tensors = {"big.weight": np.float32([[1], [1e30]]), "end.weight": uniform(1, 2)}
    convert_tensors(tensors, f"linear:big,{activation}linear:end")
    np.save("x.npy", np.float32([1, 1, 1e30, 1e30]))


@pytest.mark.parametrize("activation", ["", "tanh,"])
def test_stops_at_the_first_layer_that_is_not_finite(activation):
    overflow_then(activation)
    message = fail(*RUN, "--check-finite")
    assert 'x.npy: step 2: layer "big" (linear): value 1 is infinite' in message


def test_what_a_layer_keeps_to_itself_is_neither_shown_nor_checked():
    graph = onnx.graph(
        [],
        ["size"],
        onnx.node("Neg", ["x"], "minus"),
        onnx.node("Greater", ["x", "minus"], "positive"),
        onnx.node("Where", ["positive", "x", "minus"], "size"),
    )
    Path("m.onnx").write_bytes(onnx.model(graph))
    succeed("convert", "m.onnx", "-o", "m.smm")
    text = watch(np.float32([-2]), "--print", "size", "--check-finite")
    assert text.startswith('step 0 where "size": f32[1] {2}\nEvery layer was finite')


def test_printing_an_infinity_fails_only_a_run_that_would_fail():
    overflow_then("tanh,")
    assert succeed(*RUN, "--print", "big").endswith("{1e+30, inf}\n")
    overflow_then("")
    result = call(*RUN, "--print", "big")
    assert (result.returncode, result.stdout.count(b"\n")) == (1, 3)
    assert b"step 2: the output overflows" in result.stderr


@pytest.mark.parametrize("dtype", ["fixed16", "int8"])
def test_reports_the_range_that_inputs_lose(dtype):
    convert(np.eye(64, dtype=np.float32), "--dtype", dtype)
    inputs = uniform(5, 64)
    inputs[3] *= 1e-3
    inputs[3, :3] = 900, 0, 0
    cells, text = report(inputs)
    assert text.startswith("Every layer was finite in 5 step(s).")

    # The identity shows what became of each input.
    outputs = np.load("y.npy")
    zeroed = np.sum((inputs != 0) & (outputs == 0)) / np.count_nonzero(inputs)
    by_step = [snr_db(*pair) for pair in zip(inputs, outputs, strict=True)]
    assert cells[:4] == ["linear", dtype, "900", "900"]
    assert float(cells[4].rstrip("%")) == pytest.approx(100 * zeroed, abs=0.06)
    assert zeroed > 0.19
    decibels = [float(cell.removesuffix(" dB")) for cell in cells[5:7]]
    assert decibels == pytest.approx([snr_db(inputs, outputs), min(by_step)], abs=0.1)
    assert int(cells[7]) == np.argmin(by_step)
    assert "too small" not in text


def test_reports_sums_too_small_to_scale_back():
    convert(np.float32([[1], [1e-20], [0]]).repeat(8, axis=1), "--dtype", "fixed16")
    _, text = report([[1] * 8, [1e-15] * 8, [0] * 8])
    assert np.load("y.npy")[:2, 1].tolist() == [pytest.approx(8e-20, abs=1e-23), 0]
    assert 'In layer "linear", 1 sum(s) were too small' in text


@pytest.mark.parametrize(("dtype", "cols"), [("float32", 8), ("int8", 4)])
def test_products_in_float_lose_no_range(dtype, cols):
    convert(uniform(3, cols), "--dtype", dtype)
    text = watch(uniform(2, cols), "--check-finite")
    assert text.endswith("2 step(s).\nNo product is in fixed point.\n")
