"""The length of the time axis is unknown, and the axis is found by its use."""

import numpy as np
import pytest
from driver import fail, uniform
from onnx_fixtures import convert, inspect
from sequence_models import (
    END,
    SIZE,
    TAPS,
    Model,
    R,
    W,
    add_rnn,
    advised_flags,
    assert_gives,
    causal_conv,
    delayed,
    refusal,
    rnn,
)

X = uniform(12, SIZE)
FLOAT, INT32 = 1, 6


def branch(name, operator):
    m = Model(name)
    return m.output(name, m(operator, "x"))


def negated_if(m, condition):
    return m(
        "If",
        condition,
        then_branch=branch("then", "Neg"),
        else_branch=branch("else", "Identity"),
    )


def listed(m, number):
    return m("Unsqueeze", number, [0])


def as_float(m, number):
    return m("Cast", number, to=FLOAT)


# Each is given the model and the length of "x", which is [time, 1, SIZE].
LENGTH_MATTERS = {
    "parity": lambda m, t: negated_if(m, m("Equal", m("Mod", t, 2), 0)),
    "short": lambda m, t: negated_if(m, m("Less", t, 1000)),
    "long": lambda m, t: negated_if(m, m("Greater", t, 10**6)),
    "single": lambda m, t: negated_if(m, m("Equal", t, 1)),
    "halved": lambda m, t: negated_if(m, m("Cast", m("Div", t, 2), to=9)),
    "float": lambda m, t: negated_if(m, m("Less", as_float(m, t), 7.5)),
    "capped": lambda m, _: m("Slice", "x", [0], [96000]),
    "capped later": lambda m, _: m("Slice", "x", [0], [10**6]),
    "least": lambda m, t: m("Slice", "x", [0], listed(m, m("Min", t, 200000))),
    "clipped": lambda m, t: m("Slice", "x", [0], listed(m, m("Clip", t, "", 10**6))),
    "tail": lambda m, _: m("Slice", "x", [-96000], [END]),
    "half": lambda m, t: m("Slice", "x", [0], listed(m, m("Div", t, 2))),
    "one step": lambda m, _: m("Gather", "x", [100002]),
    "mean": lambda m, t: m("Div", "x", as_float(m, t)),
    "root": lambda m, t: m("Mul", "x", m("Sqrt", as_float(m, t))),
    "flag": lambda m, t: m("Mul", "x", as_float(m, m("Less", t, 50))),
    "remainder": lambda m, t: m("Mul", "x", as_float(m, m("Mod", t, 3))),
    "product": lambda m, t: m(
        "Mul", "x", m("MatMul", listed(m, as_float(m, t)), uniform(1, SIZE))
    ),
    "position": lambda m, t: m(
        "Add", "x", m("Reshape", as_float(m, m("Range", 0, t, 1)), [-1, 1, 1])
    ),
    "table": lambda m, t: m(
        "Add", "x", m("Slice", uniform(99, 1, SIZE), [0], listed(m, t))
    ),
    "fixed": lambda m, _: m("Add", "x", uniform(12, 1, SIZE)),
}


@pytest.mark.parametrize("name", LENGTH_MATTERS)
@pytest.mark.parametrize("recurrent", [False, True])
def test_what_depends_on_the_length_is_refused(name, recurrent):
    m = Model(x=["s77", 1, SIZE])
    y = LENGTH_MATTERS[name](m, m.size("x", 0))
    message = refusal(m.output("y", add_rnn(m, y) if recurrent else y))
    assert 'Axis 0 of input "x"' in message
    assert not (recurrent and "--" in message)


def shape_of(m, *sizes):
    parts = [listed(m, size) for size in sizes]
    return m("Concat", *parts, axis=0)


def expanded_as_by_torch(m, t):
    shape = shape_of(m, t, -1, -1)
    ones = m("Expand", 1.0, m("Where", m("Equal", shape, -1), 1, shape))
    return m("Mul", "x", ones)


LENGTH_CANCELS = {
    "positive": lambda m, t: m("Neg", negated_if(m, m("Greater", t, 0))),
    "even": lambda m, t: negated_if(m, m("Equal", m("Mod", m("Mul", t, 2), 2), 1)),
    "itself": lambda m, t: negated_if(m, m("Less", m("Add", t, 1), t)),
    "to the end": lambda m, _: m("Slice", "x", [0], [2**31 - 1]),
    "to its length": lambda m, t: m("Slice", "x", [0], listed(m, m("Min", t, END))),
    "from its length": lambda m, t: m("Slice", "x", listed(m, m("Neg", t)), [END]),
    "ratio": lambda m, t: m(
        "Reshape", "x", shape_of(m, -1, 1, m("Div", m("Size", "x"), t))
    ),
    "merged": lambda m, t: m(
        "Reshape",
        m("Reshape", "x", shape_of(m, m("ReduceProd", m("Shape", "x"), keepdims=0))),
        shape_of(m, t, 1, -1),
    ),
    "expanded": expanded_as_by_torch,
}


@pytest.mark.parametrize("name", LENGTH_CANCELS)
def test_what_is_the_same_for_every_length_streams(name):
    m = Model(x=["L", 1, SIZE])
    y = add_rnn(m, LENGTH_CANCELS[name](m, m.size("x", 0)))
    assert_gives(m.output("y", y), rnn(X), x=X)


def test_sequence_lens():
    m = Model(x=["T", 1, SIZE])
    whole = m("Cast", listed(m, m.size("x", 0)), to=INT32)
    assert_gives(m.output("y", add_rnn(m, "x", whole)), rnn(X), x=X)
    for length in (1, 100003):
        m = Model(x=["T", 1, SIZE], h=[1, 1, SIZE])
        y, h = add_rnn(m, "x", np.int32([length]), "h", outputs=2)
        assert "sequence_lens" in refusal(m.output("y", y).output("h_out", h))


def test_sequence_lens_that_the_user_sets_are_those_of_a_step():
    m = Model(x=["T", 1, SIZE])
    m.output("y", add_rnn(m, "x", m.input("n", [1], "int32")))
    assert "--set" in refusal(m)
    assert_gives(m, rnn(X), "--set", "n=1", x=X)


def test_a_final_state_after_padding_is_refused():
    m = Model(x=["T", 1, SIZE], h=[1, 1, SIZE])
    _, h = add_rnn(m, m("Pad", "x", [0, 0, 0, 2, 0, 0]), "", "h", outputs=2)
    assert "not supported" in refusal(m.output("y", m("Neg", h)).output("h_out", h))


NAMES = ["s77", "N", "batch", "", "time"]
ACROSS_FRAMES = {
    "attention": lambda m: m("MatMul", m("MatMul", "x", m("Transpose", "x")), "x"),
    "mean": lambda m: m("Sub", "x", m("ReduceMean", "x", axes=[0])),
    "softmax": lambda m: m("Softmax", "x", axis=0),
    "reversed": lambda m: m("Slice", "x", [-1], [-END], [0], [-1]),
    "first": lambda m: m("Sub", "x", m("Gather", "x", 0)),
    "last": lambda m: m("Sub", "x", m("Gather", "x", -1)),
    "count": lambda m: m("Div", "x", as_float(m, m.size("x", 0))),
}


@pytest.mark.parametrize("axis", NAMES)
@pytest.mark.parametrize("name", ACROSS_FRAMES)
def test_frames_that_interact_never_run_one_at_a_time(name, axis):
    m = Model(gain=[1], x=[axis, SIZE])
    m.output("y", m("Mul", ACROSS_FRAMES[name](m), "gain"))
    assert 'Axis 0 of input "x"' in refusal(m)


def test_shape_gives_the_whole_input_that_it_is_advised_for():
    m = Model(x=["L", SIZE])
    assert "--shape" in refusal(m.output("y", ACROSS_FRAMES["mean"](m)))
    expected = (X - X.mean(0)).reshape(1, -1)
    assert_gives(m, expected, "--shape", "x=12x3", x=X.reshape(1, -1))


@pytest.mark.parametrize("axis", NAMES)
def test_an_axis_is_time_whatever_its_name(axis):
    m = Model(gain=[1], x=[axis, SIZE])
    shifted = m("Pad", m("Slice", "x", [0], [-1]), [1, 0, 0, 0])
    m.output("y", m("Mul", m("CumSum", shifted, 0), "gain"))
    gain = np.full((len(X), 1), 2, np.float32)
    assert_gives(m, 2 * delayed(X, 1).cumsum(0), x=X, gain=gain)


@pytest.mark.parametrize("axis", NAMES)
def test_a_batch_may_be_merged_with_other_axes(axis):
    m = Model(x=[axis, SIZE])
    column = m("Reshape", m("Transpose", "x"), [-1, 1])
    y = m("Reshape", m("MatMul", column, [[2.0]]), [SIZE, -1])
    assert_gives(m.output("y", y), 2 * X, x=X)


@pytest.mark.parametrize(("frames", "flags"), [("T", []), (5, ["--time-axis", "x=1"])])
def test_a_dynamic_batch_that_a_shape_fixes_at_one(frames, flags):
    m = Model(x=["unk", frames, SIZE])
    shape = shape_of(m, m.size("x", 1) if frames == "T" else frames, 1, -1)
    y = add_rnn(m, m("Reshape", to_sequence(m), shape))
    assert_gives(m.output("y", y), rnn(X), *flags, x=X)


def test_two_axes_cannot_both_be_time():
    m = Model(x=["a", "b"])
    assert "Only one" in refusal(m.output("y", m("CumSum", m("CumSum", "x", 0), 1)))


def test_sequences_may_name_their_axes_differently():
    m = Model(x=["a", 1, SIZE], z=["c", 1, SIZE])
    m.output("y", m("Add", add_rnn(m, "x"), add_rnn(m, "z")))
    assert_gives(m, rnn(X) + rnn(-X[::-1]), x=X, z=-X[::-1])


@pytest.mark.parametrize("names", [("emb", "h0"), ("h0", "emb")])
def test_a_dynamic_batch_of_state_is_not_the_time_axis(names):
    shapes = {"emb": [1, "S", SIZE], "h0": [1, "B", SIZE]}
    m = Model(**{name: shapes[name] for name in names})
    y, h = add_rnn(m, m("Transpose", "emb", perm=[1, 0, 2]), "", "h0", outputs=2)
    assert_gives(m.output("y", y).output("h1", h), rnn(X), emb=X)


def cached(after):
    m = Model(x=[1, SIZE, "T"], past=[1, SIZE, 2])
    both = m("Concat", "past", "x", axis=2)
    m.output("y", after(m, both))
    return m.output("past_out", m("Slice", both, [-2], [END], [2]))


def test_a_model_with_its_own_cache_is_examined_beyond_it():
    def normalized(m, both):
        return m("Softmax", m("Conv", both, TAPS), axis=2)

    def summed(m, both):
        return m("CumSum", m("Conv", both, TAPS), 2)

    def strided(m, both):
        return m("Conv", both, TAPS, strides=[2])

    assert_gives(cached(lambda m, both: m("Conv", both, TAPS)), causal_conv(X), x=X)
    assert "reduces over the time axis" in refusal(cached(normalized))
    assert "strided" in refusal(cached(strided))
    streaming, _ = advised_flags(refusal(cached(summed)))
    assert_gives(cached(summed), causal_conv(X).cumsum(0), *streaming, x=X)


def test_frames_ahead_of_the_time_axis_must_be_state():
    m = Model(x=[1, SIZE, "T"], prompt=[1, SIZE, 2])
    m.output("y", m("Conv", m("Concat", "prompt", "x", axis=2), TAPS))
    assert "Concat" in refusal(m)


def test_a_sum_is_not_carried_twice():
    m = Model(x=["T", SIZE], total=[1, SIZE])
    y = m("Add", m("CumSum", "x", 0), "total")
    m.output("y", y).output("total_out", m("Slice", y, [-1], [END]))
    state = ["--state", "total=total_out"]
    assert "CumSum" in refusal(m, *state)
    assert_gives(m, X.cumsum(0), *state, "--time-axis", "x=none", x=X)


def test_a_stride_is_not_sent_to_shape():
    m = Model(x=[1, SIZE, "T"])
    y = m("Conv", "x", TAPS, pads=[2, 0], strides=[2])
    message = refusal(m.output("y", m("Softmax", y, axis=2)))
    assert "reduces over the time axis" in message
    assert "strided" not in message
    assert "--" not in message


def test_a_counter_is_not_sent_to_set():
    m = Model(x=[1, SIZE])
    count = m("Add", m.input("count", [1], "int64"), 1)
    m.output("y", m("Div", "x", as_float(m, count))).output("next", count, "int64")
    message = refusal(m)
    assert "--state 'count=next'" in message
    assert "--set" not in message


def to_channels(m):
    return m("Transpose", "x", perm=[0, 2, 1])


def to_sequence(m, x="x"):
    return m("Transpose", x, perm=[1, 0, 2])


def stacked(m, frames):
    y = m("Reshape", add_rnn(m, to_sequence(m)), [1, frames, SIZE])
    return m("Reshape", add_rnn(m, to_sequence(m, y)), [frames * SIZE])


def looped(m, frames):
    """As Keras writes a recurrent layer."""
    body = Model("body")
    turn = body.input("turn", [], "int64")
    body.input("go", [], "bool")
    frame = body("Gather", "x", turn, axis=1)
    state = body("MatMul", body.input("h", [1, SIZE]), R[0].T)
    h = body("Tanh", body("Add", body("MatMul", frame, W[0].T), state))
    body.output("more", body("Less", body("Add", turn, 1), frames), "bool")
    body.output("next", h).output("each", h)
    return m("Loop", frames, True, np.zeros((1, SIZE)), body=body, outputs=2)[1]


def padded_at_the_edge(m, _):
    return m("Conv", m("Pad", to_channels(m), [0, 0, 2, 0, 0, 0], mode="edge"), TAPS)


def with_zeros(m, frames):
    both = m("Concat", "x", np.zeros((1, frames, 2)), axis=2)
    y = m("Add", m("Slice", both, [0], [SIZE], [2]), np.zeros((1, frames, SIZE)))
    return add_rnn(m, to_sequence(m, y), np.int32([frames]))


# Each is given the model and the fixed length of "x", which is [1, time, SIZE].
FIXED = {
    "recurrent": (lambda m, _: add_rnn(m, to_sequence(m)), rnn),
    "stacked": (stacked, lambda x: rnn(rnn(x))),
    "loop": (looped, rnn),
    "folded constants": (with_zeros, rnn),
    "pads": (lambda m, _: m("Conv", to_channels(m), TAPS, pads=[2, 0]), causal_conv),
    "Pad": (
        lambda m, _: m("Conv", m("Pad", to_channels(m), [0, 0, 2, 0, 0, 0]), TAPS),
        causal_conv,
    ),
    "Concat": (
        lambda m, _: m(
            "Conv",
            m("Tanh", m("Concat", np.zeros((1, SIZE, 2)), to_channels(m), axis=2)),
            TAPS,
        ),
        lambda x: causal_conv(np.tanh(x)),
    ),
    "edge": (
        padded_at_the_edge,
        lambda x: causal_conv(np.concatenate([x[:1], x[:1], x]))[2:],
    ),
    "chopped": (
        lambda m, frames: m(
            "Slice", m("Conv", to_channels(m), TAPS, pads=[2, 2]), [0], [frames], [2]
        ),
        causal_conv,
    ),
    "reshaped": (
        lambda m, frames: m(
            "Conv", m("Reshape", to_channels(m), [1, SIZE, frames]), TAPS, pads=[2, 0]
        ),
        causal_conv,
    ),
    "shift": (
        lambda m, _: m(
            "Sub", "x", m("Slice", m("Pad", "x", [0, 1, 0, 0, 0, 0]), [0], [-1], [1])
        ),
        lambda x: x - delayed(x, 1),
    ),
    "sum": (lambda m, _: m("CumSum", "x", 1), lambda x: x.cumsum(0)),
}


def fixed(name, frames):
    m = Model(x=[1, frames, SIZE])
    return m.output("y", FIXED[name][0](m, frames))


@pytest.mark.parametrize("name", FIXED)
def test_one_frame_has_two_readings_and_both_flags_work(name):
    model, answer = fixed(name, 1), FIXED[name][1]
    streaming, alone = advised_flags(refusal(model))
    assert_gives(model, answer(X), *streaming, x=X)
    assert_gives(model, [answer(frame[None])[0] for frame in X], *alone, x=X)


@pytest.mark.parametrize("frames", [1, SIZE, 7])
@pytest.mark.parametrize("name", FIXED)
def test_time_axis_streams_any_traced_length(name, frames):
    assert_gives(fixed(name, frames), FIXED[name][1](X), "--time-axis", "x=-2", x=X)


def test_the_wrong_axis_of_one_frame_is_refused():
    message = refusal(fixed("recurrent", 1), "--time-axis", "x=0")
    assert advised_flags(message)[0] == ["--time-axis", "x=1"]


def test_advice_covers_every_input_and_quotes_it():
    odd = "a b;$(c)"
    m = Model(**{"x": [1, 1, SIZE], odd: [1, 1, SIZE]})
    m.output("y", m("Add", add_rnn(m, "x"), add_rnn(m, odd)))
    streaming, _ = advised_flags(refusal(m))
    assert_gives(m, rnn(X) + rnn(X / 2), *streaming, **{"x": X, odd: X / 2})


def test_an_axis_that_is_dynamic_only_in_name():
    m = Model(x=[1, "T", SIZE])
    streaming, _ = advised_flags(refusal(m.output("y", stacked(m, 1))))
    assert_gives(m, rnn(rnn(X)), *streaming, x=X)


def test_a_centred_convolution_of_one_element_is_no_stream():
    m = Model(x=[1, SIZE, 1])
    m.output("y", m("Conv", "x", TAPS, pads=[1, 1]))
    assert_gives(m, X @ TAPS[:, :, 1].T, x=X)


def test_time_axis_keeps_state_ports():
    m = Model(x=[5, 1, SIZE], h=[1, 1, SIZE])
    y, h = add_rnn(m, "x", "", "h", outputs=2)
    assert_gives(m.output("y", y).output("h_out", h), rnn(X), "--time-axis", "x=0", x=X)
    assert [port["size"] for port in inspect()["inputs"]] == [SIZE]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda m: m("Add", "x", uniform(6, SIZE)), "fixed number of frames"),
        (lambda m: m("ReduceMean", "x", axes=[1]), "reduces over the time axis"),
        (lambda m: m("Slice", "x", [0], [4], [1]), "cuts the time axis"),
        (lambda m: m("Gather", "x", 5, axis=1), "particular steps"),
    ],
)
def test_a_traced_length_that_matters_is_refused(make, cause):
    m = Model(x=[1, 6, SIZE])
    assert cause in refusal(m.output("y", make(m)), "--time-axis", "x=1")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--time-axis w=0", 'choices are "x", "z", "d"'),
        ("--time-axis x=2", "no axis 2"),
        ("--time-axis x=0 --time-axis z=0", "earlier input has 4"),
        ("--time-axis d=0 --shape d=4x3", "--shape gives 4"),
        ("--time-axis x=0 --state x=y", "makes it state"),
    ],
)
def test_a_time_axis_that_does_not_fit(flags, cause):
    m = Model(x=[4, SIZE], z=[5, SIZE], d=["T", SIZE])
    assert cause in refusal(m.output("y", "x"), *flags.split())


def test_time_axis_is_only_for_onnx():
    np.save("w.npy", uniform(2, 2))
    message = fail("convert", "w.npy", "-o", "m.smm", "--time-axis", "input=0")
    assert "--time-axis is only for ONNX" in message


def test_an_output_that_nothing_reads_may_be_unsupported():
    m = Model(x=[1, 1, SIZE])
    y, places = m("MaxPool", "x", kernel_shape=[2], outputs=2)
    assert_gives(m.output("y", y), np.maximum(X[:, 1:], X[:, :-1]), x=X)
    assert "not supported" in refusal(m.output("places", places, "int64"))


def test_attributes_that_change_nothing():
    m = Model(x=[1, SIZE])
    ramp = m("Range", 1.0, 4.0, 1.0, stash_type=1)
    m.output("y", m("Mul", m("Cast", "x", to=FLOAT, round_mode="up"), ramp))
    convert(m.save(opset=27))
