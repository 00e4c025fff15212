"""Models with state of their own, in their inputs and outputs."""

from typing import Any

from net import END, Array, Net

SIZE = 3
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def weights(n: Net, op: str, features: int = SIZE) -> list[Array]:
    rows = GATES[op] * SIZE
    return [n.random(1, rows, features), n.random(1, rows, SIZE), n.random(1, 2 * rows)]


def cells() -> Net:
    """Every variant, on a batch of two sequences that lie within the step."""
    n = Net()
    x = n.input("x", 3, 2, SIZE)
    variants: dict[str, tuple[str, dict[str, Any]]] = {
        "rnn": ("RNN", {}),
        "rnn_leaky": ("RNN", {"activations": ["LeakyRelu"], "activation_alpha": [0.2]}),
        "gru_before": ("GRU", {}),
        "gru_after": ("GRU", {"linear_before_reset": 1}),
        "gru_clip": ("GRU", {"linear_before_reset": 1, "clip": 0.6}),
        "gru_softsign": ("GRU", {"activations": ["Sigmoid", "Softsign"]}),
        "lstm": ("LSTM", {}),
        "lstm_clip": ("LSTM", {"clip": 0.6}),
        "lstm_coupled": ("LSTM", {"input_forget": 1}),
        "lstm_hard": (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Relu", "Elu"],
                "activation_alpha": [0.3, 0.7],
                "activation_beta": [0.4],
            },
        ),
    }
    for name, (op, attributes) in variants.items():
        initial = n.random(2 if op == "LSTM" else 1, 1, 2, SIZE)
        y = n.node(
            op, 2, x, *weights(n, op), "", *initial, hidden_size=SIZE, **attributes
        )
        n.output(name, y[1])
    peepholes = n.random(1, 3 * SIZE)
    n.outputs(
        peepholes=n.op(
            "LSTM", x, *weights(n, "LSTM"), "", "", "", peepholes, hidden_size=SIZE
        )
    )
    return n


def shuffled_states() -> Net:
    """Five states of one shape, whose outputs are in another order."""
    n = Net()
    y = n.input("x", 1, "batch", SIZE)
    state = {
        name: n.input(name, 1, "batch", SIZE) for name in ("h0", "c0", "h1", "c1", "g")
    }
    after = {}
    for i in "01":
        _, y, after[f"c{i}"] = n.node(
            "LSTM",
            3,
            y,
            *weights(n, "LSTM"),
            "",
            state[f"h{i}"],
            state[f"c{i}"],
            hidden_size=SIZE,
        )
        after[f"h{i}"] = y
    y, after["g"] = n.node("GRU", 2, y, *weights(n, "GRU"), "", "g", hidden_size=SIZE)
    n.output("y", y)
    for name in ("c1", "g", "c0", "h1", "h0"):
        n.output(f"next_{name}", after[name], feeds=name)
    return n


def delay_lines() -> Net:
    """Each state's output depends on the inputs of earlier states, not its own."""
    n = Net()
    y = n.input("x", 1, SIZE, 1)
    after = {}
    for name in "abc":
        both = n.op("Concat", n.input(name, 1, SIZE, 1), y, axis=2)
        after[name] = n.op("Slice", both, [-1], [END], [2])
        y = n.op("Tanh", n.op("Conv", both, n.random(SIZE, SIZE, 2), n.random(SIZE)))
    n.output("y", y)
    for name in "bca":
        n.output(f"next_{name}", after[name], feeds=name)
    return n


def crossed_states() -> Net:
    """Each state is fed from the other, which only --state can say."""
    n = Net()
    x, a, b = (n.input(name, 1, SIZE) for name in "xab")
    n.output("y", n.op("Sub", a, b))
    n.output("from_a", n.op("Tanh", n.op("Add", a, x)), feeds=b)
    n.output("from_b", n.op("Mul", n.op("Exp", b), x), feeds=a)
    return n


def own_history() -> Net:
    """The time axis is dynamic, but the model carries its convolution's past."""
    n = Net()
    x = n.input("x", 1, SIZE, "frames")
    both = n.op("Concat", n.input("past", 1, SIZE, 2), x, axis=2)
    n.output("y", n.op("Conv", both, n.random(2, SIZE, 3)))
    n.output("next", n.op("Slice", both, [-2], [END], [2]), feeds="past")
    return n


def unrolled() -> Net:
    """Three cells in arithmetic, each with its gates in an order of its own."""
    n = Net()
    x = n.input("x", 1, SIZE)
    h, c, a, b = (n.input(name, 1, SIZE) for name in "hcab")

    def product(vector: str, gates: int) -> str:
        return n.op("MatMul", vector, n.random(SIZE, gates * SIZE))

    def split(terms: str, gates: int) -> list[str]:
        biased = n.op("Add", terms, n.random(gates * SIZE))
        return n.node("Split", gates, biased, axis=1, num_outputs=gates)

    def gated(gate: str, value: str) -> str:
        return n.op("Mul", value, n.op("Sigmoid", gate))

    i, o, f, g = split(n.op("Add", product(x, 4), product(h, 4)), 4)
    next_c = n.op("Add", gated(i, n.op("Tanh", g)), gated(f, c))
    y = next_h = gated(o, n.op("Tanh", next_c))
    after = {h: next_h, c: next_c}
    for state, (r, z) in ((a, (0, 1)), (b, (1, 0))):
        hs, xs = split(product(state, 3), 3), split(product(y, 3), 3)
        update = n.op("Sigmoid", n.op("Add", xs[z], hs[z]))
        new = n.op("Tanh", n.op("Add", xs[2], gated(n.op("Add", hs[r], xs[r]), hs[2])))
        if state == a:
            y = n.op("Add", n.op("Mul", n.op("Sub", state, new), update), new)
        else:
            share = n.op("Mul", n.op("Sub", 1.0, update), new)
            y = n.op("Add", n.op("Mul", update, state), share)
        after[state] = y
    n.output("y", y)
    for state, value in after.items():
        n.output(f"next_{state}", value, feeds=state)
    return n


def shift_register() -> Net:
    """One state's next value is a copy of another, so flow would mislead."""
    n = Net()
    x, x1, x2 = (n.input(name, 1) for name in ("x", "x1", "x2"))
    n.output("y", n.op("MatMul", n.op("Concat", x, x1, x2, axis=0), n.random(3, 1)))
    n.output("x2_out", x1, feeds=x2)
    n.output("x1_out", x, feeds=x1)
    return n


def stereo() -> Net:
    n = Net()
    n.outputs(**{f"{side}_out": n.op("Tanh", n.input(side, SIZE)) for side in "lr"})
    return n


def transposed_filter(stages: int, feedback: bool) -> Net:
    """Each state is nearest to the output of the stage before it."""
    n = Net()
    x = n.input("x", 1)
    states = [n.input(f"s{i}", 1) for i in range(stages)]
    y = n.op("Add", n.op("Mul", x, n.random(1)), states[0])
    n.output("y", y)
    for i, state in enumerate(states):
        value = n.op("Mul", x, n.random(1))
        if feedback:
            value = n.op("Sub", value, n.op("Mul", y, n.random(1) / 2))
        if i + 1 < stages:
            value = n.op("Add", value, states[i + 1])
        n.output(f"o{i}", value, feeds=state)
    return n


def transposed_biquad() -> Net:
    return transposed_filter(2, feedback=True)


def transposed_fir() -> Net:
    return transposed_filter(3, feedback=False)


def direct_biquad() -> Net:
    """Two delay lines, and no help from names."""
    n = Net()
    x, *states = (n.input(name, 1) for name in "xabcd")
    y = n.op("MatMul", n.op("Concat", x, *states, axis=0), n.random(5, 1) / 2)
    n.output("y", y)
    for i, value in enumerate((x, "a", y, "c")):
        n.output(f"o{i}", value, feeds=states[i])
    return n


def lattice() -> Net:
    """Either pairing makes a working filter."""
    n = Net()
    x, a, b = (n.input(name, 1) for name in "xab")
    outer = n.op("Sub", x, n.op("Mul", b, 0.3))
    inner = n.op("Sub", outer, n.op("Mul", a, 0.6))
    n.output("y", n.op("Add", n.op("Mul", outer, 0.3), b))
    n.output("p", inner, feeds=a)
    n.output("q", n.op("Add", n.op("Mul", inner, 0.6), a), feeds=b)
    return n


def simple_cell(n: Net, x: str, h: str) -> str:
    terms = (n.op("MatMul", each, n.random(SIZE, SIZE)) for each in (x, h))
    return n.op("Tanh", n.op("Add", *terms))


def side_input() -> Net:
    """A second input and a second result have the shape of the state."""
    n = Net()
    x, far, h = (n.input(name, 1, SIZE) for name in ("x", "far", "h"))
    after = simple_cell(n, n.op("Mul", x, far), h)
    n.outputs(y=n.op("Neg", after), echo=n.op("Sigmoid", after))
    n.output("h_out", after, feeds=h)
    return n


def half_named() -> Net:
    """Over several frames, the hidden state reaches the cell as a side input would."""
    n = Net()
    x, h, c = (
        n.input("x", 3, 1, SIZE),
        n.input("h", 1, 1, SIZE),
        n.input("c", 1, 1, SIZE),
    )
    y = n.node("LSTM", 3, x, *weights(n, "LSTM"), "", h, c, hidden_size=SIZE)
    n.output("y", y[0])
    n.output("p", y[1], feeds=h)
    n.output("c_out", y[2], feeds=c)
    return n


def fed_back() -> Net:
    """The graph of `side_input`, but the second result is state."""
    n = Net()
    x, a, b = (n.input(name, 1, SIZE) for name in "xab")
    after = simple_cell(n, n.op("Mul", x, a), b)
    n.output("y", n.op("Neg", after))
    n.output("p", n.op("Sigmoid", after), feeds=a)
    n.output("q", after, feeds=b)
    return n


def stereo_cells() -> Net:
    n = Net()
    left, right, a, b = (n.input(name, 1, SIZE) for name in "lrab")
    p, q = simple_cell(n, left, a), simple_cell(n, right, b)
    n.outputs(l_out=n.op("Neg", p), r_out=n.op("Neg", q))
    n.output("p", p, feeds=a)
    n.output("q", q, feeds=b)
    return n


MODELS = [
    transposed_biquad,
    transposed_fir,
    direct_biquad,
    lattice,
    side_input,
    half_named,
    fed_back,
    stereo_cells,
    shift_register,
    stereo,
    unrolled,
    own_history,
    cells,
    shuffled_states,
    delay_lines,
    crossed_states,
]
