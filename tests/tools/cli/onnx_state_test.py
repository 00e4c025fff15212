"""Which inputs of an ONNX model are state, and which outputs feed them."""

import itertools
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from onnx_fixtures import (
    TESTDATA,
    assert_matches_onnx_runtime,
    convert,
    refuse,
    run_named,
)
from state_nets import Net


class Case:
    """A net whose ports have names."""

    def __init__(self, net, inputs, outputs):
        self.net, self.inputs, self.outputs = net, inputs, outputs

    def save(self):
        return self.net.save(self.inputs, self.outputs)

    def orders(self):
        """With the inputs, the outputs, both and neither in reverse."""
        for a, b in itertools.product((1, -1), repeat=2):
            inputs, outputs = list(self.inputs.items()), list(self.outputs.items())
            yield Case(self.net, dict(inputs[::a]), dict(outputs[::b]))

    def assert_runs(self, pairs, kept=()):
        """That m.smm streams as NumPy does with these pairs."""
        random = np.random.default_rng(1)
        data = {
            name: random.uniform(-1, 1, (8, np.prod(self.net.shape(x)))).astype("f4")
            for name, x in self.inputs.items()
            if name not in pairs
        }
        expected = self.net.stream(
            {self.inputs[name]: rows for name, rows in data.items()},
            {self.inputs[i]: self.outputs[o] for i, o in pairs.items()},
        )
        actual = run_named(data)
        results = self.outputs.keys() - pairs.values() | set(kept)
        assert actual.keys() == (results or self.outputs.keys())
        for name, rows in actual.items():
            np.testing.assert_allclose(rows, expected[self.outputs[name]], atol=1e-5)

    def assert_settled(self, pairs, kept=()):
        for case in self.orders():
            convert(case.save())
            case.assert_runs(pairs, kept)

    def assert_doubted(self, *expected):
        """That these are the readings in any order, and that each one converts."""
        for case in self.orders():
            found = readings(refuse(case.save()))
            assert len(found) == len(expected)
            assert all(pairs in expected for pairs, _ in found)
        for pairs, flags in found:
            settled = fed(convert(case.save(), *flags))
            assert pairs.items() <= settled.items()
            case.assert_runs(settled)


def readings(message):
    """The pairs and the flags of each line."""
    found = []
    for line in re.findall(r"^  (--state .*)", message, re.MULTILINE):
        flags = shlex.split(line)
        pairs = (flag.split("=", 1) for flag in flags[1::2])
        found.append(({i: o for i, o in pairs if o}, flags))
    return found


def fed(report):
    return dict(re.findall(r'input "(.*)" is fed by output "(.*)"', report))


def plain_cell(net, x, h):
    size = net.shape(h)[-1]
    return net.op("Tanh", net.op("Add", net.linear(x, size), net.linear(h, size)))


def with_decoy(state, after, data="a", result="b"):
    """All five ports have one size, and the decoy is nearest to the state."""
    net = Net()
    x, h = net.input(1, 4), net.input(1, 4)
    decoy = plain_cell(net, x, h)
    new = net.op("Sigmoid", decoy)
    outputs = {result: net.linear(new, 4), "decoy": decoy, after: new}
    return Case(net, {data: x, state: h}, outputs)


@pytest.mark.parametrize(
    "names",
    [
        "h_in h_out",
        "h hn",
        "h0 hn",
        "c_0 c_n",
        "h0_in h0_out",
        "hin hout",
        "state stateN",
        "state0 next0",
        "state:0 new_state:0",
        "inState outState",
        "cache_in_3 cache_out_3",
        "in_cache0 out_cache0",
        "cache_last_time cache_last_time_next",
        "cached_avg new_cached_avg",
        "past present",
        "past_key_values.0.key present.0.key",
        "input_states output_states",
        "z1_in z1_out",
        "phase next_phase",
        "prev_level level_out",
        "conv_buf_in conv_buf_out",
    ],
)
def test_names_settle_a_pair(names):
    state, after = names.split()
    with_decoy(state, after, data="x").assert_settled({state: after})


@pytest.mark.parametrize("names", ["audio_in audio_out", "x_in x_out", "x next_x"])
def test_data_may_be_named_as_its_result_is(names):
    case = with_decoy("h_in", "h_out", *names.split())
    case.assert_settled({"h_in": "h_out"})


def test_an_output_is_named_after_its_own_input():
    net = Net()
    x, a, b = (net.input(1, 4) for _ in range(3))
    p = plain_cell(net, x, a)
    q = plain_cell(net, p, b)
    outputs = {"y": net.linear(q, 2), "in_cache_out": p, "out_cache_out": q}
    case = Case(net, {"x": x, "in_cache": a, "out_cache": b}, outputs)
    case.assert_settled({name: f"{name}_out" for name in ("in_cache", "out_cache")})


def test_a_named_pair_may_differ_in_shape():
    case = with_decoy("h_in", "h_out")
    case.outputs["h_out"] = case.net.reshape(case.outputs["h_out"], 2, 2)
    case.assert_settled({"h_in": "h_out"})


def test_a_result_that_is_fed_back_stays_a_result():
    with_decoy("prev_mask", "mask").assert_settled({"prev_mask": "mask"}, ["mask"])


def test_the_state_of_a_bare_cell_is_its_result():
    net = Net()
    x, h = net.input(1, 4), net.input(1, 4)
    case = Case(net, {"x": x, "h_in": h}, {"h_out": plain_cell(net, x, h)})
    case.assert_settled({"h_in": "h_out"})


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("operator", ["RNN", "GRU", "LSTM"])
def test_recurrent_layers_need_no_names(operator, frames):
    net = Net()
    y = net.input(frames, 1, 4)
    inputs, outputs, pairs = {"input.1": y}, {}, {}
    for _ in range(2):
        state = [net.input(1, 1, 4) for _ in range(2 if operator == "LSTM" else 1)]
        y, *final = net.layer(operator, y, *state)
        for before, after in zip(state, final, strict=True):
            name = f"onnx::{operator}_{len(inputs)}"
            pairs[name] = str(60 - len(inputs))
            inputs[name], outputs[pairs[name]] = before, after
    # After one frame, this has the numbers of the last layer's state.
    Case(net, inputs, {"70": y} | outputs).assert_settled(pairs)


def test_a_packed_state_needs_no_name():
    net = Net()
    x, packed = net.input(1, 1, 8), net.input(1, 1, 8)
    y, h, c = net.layer("LSTM", x, net.cut(packed, 0, 4), net.cut(packed, 4, 8))
    inputs = {"input_2": x, "input_3": packed}
    outputs = {"Identity": net.linear(y, 8), "Identity_1": net.join(h, c)}
    case = Case(net, inputs, outputs | {"Identity_2": net.join(c, h)})
    case.assert_settled({"input_3": "Identity_1"})


def unrolled_lstm(features, hidden):
    net = Net()
    x, h, c = net.input(1, features), net.input(1, 4), net.input(1, 4)
    terms = net.op("Add", net.linear(x, 16), net.linear(h, 16))
    i, f, g, o = (net.cut(terms, at, at + 4) for at in range(0, 16, 4))

    def gated(gate, value):
        return net.op("Mul", net.op("Sigmoid", gate), value)

    cell = net.op("Add", gated(f, c), gated(i, net.op("Tanh", g)))
    new = gated(o, net.op("Tanh", cell))
    outputs = {"y": net.linear(new, 2), "p": new, "q": cell}
    return Case(net, {"a": x, hidden: h, "d": c}, outputs)


def test_an_unrolled_lstm():
    unrolled_lstm(3, "b").assert_settled({"b": "p", "d": "q"})
    # Its gates treat two vectors of one size alike.
    unrolled_lstm(4, "b").assert_doubted({"a": "p"}, {"b": "p"}, {})


def test_a_shifted_buffer_needs_no_name():
    net = Net()
    x, past = net.input(1, 2), net.input(1, 6)
    window = net.join(past, x)
    outputs = {"p": net.linear(window, 6), "q": net.cut(window, 2, 8)}
    Case(net, {"a": x, "b": past}, outputs).assert_settled({"b": "q"})


def one_cell(*names):
    """The state and its output are the only ports of their size."""
    net = Net()
    x, h = net.input(1, 3), net.input(1, 4)
    new = plain_cell(net, x, h)
    outputs = {"b": net.linear(new, 2), names[1]: new}
    return Case(net, {"a": x, names[0]: h}, outputs)


@pytest.mark.parametrize("names", ["state0 hidden", "att_cache r_att_cache"])
def test_two_names_of_state_settle_the_only_pair_that_fits(names):
    state, after = names.split()
    one_cell(state, after).assert_settled({state: after})


@pytest.mark.parametrize(
    "names", ["speaker latent", "input_1 output_1", "u_in u_out", "input_3 hn"]
)
def test_shapes_alone_settle_nothing(names):
    state, after = names.split()
    one_cell(state, after).assert_doubted({state: after}, {})


@pytest.mark.parametrize(
    "names",
    [
        "state mu",
        "obs_history hidden",
        "hidden_states last_hidden_state",
        "h0 17",
        "state state_estimate",
        "robot_state target_state",
    ],
)
def test_one_name_settles_nothing(names):
    state, after = names.split()
    one_cell(state, after).assert_doubted({state: after}, {})


def test_names_with_torchscripts_suffix():
    case = with_decoy("prev_mask.1", "mask", data="x.1")
    case.assert_settled({"prev_mask.1": "mask"}, ["mask"])


def test_numbers_that_start_apart_are_no_evidence():
    net = Net()
    x, a, b = net.input(1, 3), net.input(1, 4), net.input(1, 4)
    p = plain_cell(net, x, a)
    q = plain_cell(net, p, b)
    inputs = {"x": x, "in_state_0": a, "in_state_1": b}
    outputs = {"y": net.linear(q, 2), "out_state_1": p, "out_state_2": q}
    found = [pairs for pairs, _ in readings(refuse(net.save(inputs, outputs)))]
    assert {"in_state_0": "out_state_1", "in_state_1": "out_state_2"} in found


@pytest.mark.parametrize("names", ["onnx::Gemm_1 9", "env_in env_out"])
def test_what_may_be_a_bare_cell_is_not_left_as_data(names):
    state, after = names.split()
    net = Net()
    x, h = net.input(1, 3), net.input(1, 4)
    new = plain_cell(net, x, h)
    outputs = {after: net.op("Sigmoid", new) if state == "env_in" else new}
    Case(net, {"a": x, state: h}, outputs).assert_doubted({state: after}, {})


def test_one_name_does_not_choose_between_outputs():
    case = with_decoy("state", "p", "x", "y")
    case.outputs["hidden"] = case.outputs.pop("decoy")
    case.assert_doubted({"state": "p"}, {"state": "hidden"}, {"state": "y"}, {})


def test_an_observation_may_be_called_state():
    net = Net()
    state, goal = net.input(1, 4), net.input(1, 3)
    inner = plain_cell(net, goal, state)
    outputs = {"torque": net.linear(inner, 4), "value": net.linear(inner, 1)}
    case = Case(net, {"state": state, "goal": goal}, outputs)
    case.assert_doubted({"state": "torque"}, {})


def amplifier(audio, result, gain_size=1):
    net = Net()
    x, gain = net.input(1, 4), net.input(1, gain_size)
    y = net.op("Mul", net.linear(x, 4), net.linear(gain, 4))
    return Case(net, {audio: x, "gain": gain}, {result: y, "level": net.linear(y, 1)})


def test_a_side_input_is_not_swallowed():
    amplifier("audio", "y").assert_doubted({"gain": "level"}, {})
    case = amplifier("input_buffer", "output_buffer", gain_size=2)
    case.assert_doubted({"input_buffer": "output_buffer"}, {})


@pytest.mark.parametrize(
    "names", ["audio_in audio_out", "x denoised", "input_1 output"]
)
def test_names_say_that_a_port_is_data(names):
    amplifier(*names.split(), gain_size=2).assert_settled({})


def test_inputs_that_could_have_no_effect_as_state_are_data():
    net = Net()
    a, b = net.input(1, 4), net.input(1, 4)
    Case(net, {"a": a, "b": b}, {"p": net.op("Mul", a, b)}).assert_settled({})
    outputs = {"p": net.op("Tanh", a), "q": net.op("Tanh", b)}
    Case(net, {"a": a, "b": b}, outputs).assert_settled({})


def test_names_that_cross_the_states_of_a_layer():
    net = Net()
    x, h, c = net.input(1, 1, 3), net.input(1, 1, 4), net.input(1, 1, 4)
    y, new_h, new_c = net.layer("LSTM", x, h, c)
    outputs = {"y": net.linear(y, 2), "c_out": new_h, "h_out": new_c}
    path = Case(net, {"x": x, "h_in": h, "c_in": c}, outputs).save()
    assert readings(refuse(path))[0][0] == {"h_in": "c_out", "c_in": "h_out"}


def test_a_layer_whose_state_is_changed_before_it_is_fed_back():
    net = Net()
    x, h = net.input(1, 1, 3), net.input(1, 1, 4)
    _, new = net.layer("GRU", x, h)
    outputs = {"features": new, "h_out": net.op("Tanh", new)}
    Case(net, {"x": x, "h_in": h}, outputs).assert_settled({"h_in": "h_out"})
    case = Case(net, {"x": x, "b": h}, outputs)
    case.assert_doubted({"b": "features"}, {"b": "h_out"}, {})


@pytest.mark.parametrize("state", ["h_in", "input.3"])
def test_state_may_come_before_a_sequence(state):
    net = Net()
    x, h = net.input(1, 1, 4), net.input(1, 1, 4)
    y, new = net.layer("GRU", x, h)
    net.declare(x, "frames", 1, 4)
    case = Case(net, {state: h, "a": x}, {"h_out": new, "b": y})
    case.assert_settled({state: "h_out"})


def test_a_cache_that_grows_is_not_left_as_data():
    net = Net()
    x, past = net.input(1, 2), net.input(1, 6)
    present = net.join(past, x)
    outputs = {"y": net.linear(present, 3), "present": present}
    case = Case(net, {"x": x, "past": past}, outputs)
    assert 'can feed input "past"' in refuse(case.save())
    case.assert_doubted({})


@pytest.mark.parametrize("names", [("it's $(a) b", "p; q"), ("-a", "p=q")])
def test_any_name_can_be_pasted(names):
    case = one_cell(*names)
    (_, flags), _ = readings(refuse(case.save()))
    convert(Path("m.onnx"), *flags)
    case.assert_runs(dict([names]))


def test_too_many_readings_are_cut_short():
    net = Net()
    y = net.input(1, 3)
    inputs, outputs = {"x": y}, {}
    for i in range(30):
        inputs[f"a{i}"] = net.input(1, 2)
        outputs[f"b{i}"] = y = plain_cell(net, y, inputs[f"a{i}"])
    message = refuse(net.save(inputs, {"y": net.linear(y, 3)} | outputs))
    assert "more readings" in message
    found = readings(message)
    assert found[0][0] == {f"a{i}": f"b{i}" for i in range(30)}
    assert found[-1][0] == {}


@pytest.mark.parametrize(
    ("model", "pairs"),
    [
        ("crossed_states", "a=from_b b=from_a"),
        ("direct_biquad", "a=o0 b=o1 c=o2 d=o3"),
        ("fed_back", "a=p b=q"),
        ("lattice", "a=p b=q"),
        ("stereo_cells", "a=p b=q"),
        ("transposed_biquad", "s0=o0 s1=o1"),
        ("transposed_fir", "s0=o0 s1=o1 s2=o2"),
    ],
)
def test_the_right_reading_is_offered(model, pairs):
    right = dict(pair.split("=") for pair in pairs.split())
    found = readings(refuse(TESTDATA / f"{model}.onnx"))
    (flags,) = [flags for each, flags in found if each == right]
    convert(model, *flags)
    assert_matches_onnx_runtime(model)
