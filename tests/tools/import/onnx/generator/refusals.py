"""Models that cannot be converted. Each offending node's name starts "bad_"."""

import numpy as np
from net import END, Net
from onnx import TensorProto
from operators import function
from recurrent import SIZE, weights
from sequences import conv


def unsupported() -> Net:
    """In a chain, so that all but the first must be found without running."""
    n = Net()
    y = n.op("Det", n.input("x", 1, 1, 4, 4), name="bad_first")
    y = n.op("LSTM", y, *weights(n, "LSTM"), direction="sideways", name="bad_direction")
    y = n.op("RNN", y, *weights(n, "RNN"), activations=["Cube"], name="bad_activation")
    y = n.op("Relu", n.op("Tanh", y), slope=2, name="bad_attribute")
    y = n.op("Softmax", y, axis="last", name="bad_type")
    y = n.op("Relu", y, domain="com.example", name="bad_domain")
    y = n.op("Resize", y, "", "", [2], mode="cubic", name="bad_cubic")
    branch = Net(prefix="branch")
    branch.output("inner", branch.op("Det", y, name="bad_inner"))
    plain = Net(prefix="plain")
    plain.output("same", y)
    y = n.op("If", np.array(True), then_branch=plain.graph, else_branch=branch.graph)
    n.outputs(y=n.op("NonZero", y, name="bad_operator"))
    return n


def malformed() -> Net:
    n = Net()
    x = n.input("x", 1, SIZE, SIZE)
    n.op("MatMul", x, np.full((SIZE, 2), np.nan, np.float32), name="bad_nan")
    n.op("MatMul", x, n.random(4, 2), name="bad_product")
    n.op("Add", x, n.random(2), name="bad_broadcast")
    n.op("Add", x, name="bad_arity")
    n.op("Relu", "nowhere", name="bad_source")
    n.op("Reshape", x, [2, 2], name="bad_reshape")
    n.op("Gather", x, [5], name="bad_index")
    n.op("Expand", x, [2**20, 2**20, 1, 1], name="bad_size")
    n.op("Conv", x, x, name="bad_weights")
    n.op("ConvTranspose", x, n.random(SIZE, 1, 2), strides=[2**40], name="bad_gaps")
    n.op("Dropout", x, 0.5, np.array(True), name="bad_training")
    n.op(
        "GRU", x, *weights(n, "GRU"), np.array([1, 1, 0], np.int32), name="bad_lengths"
    )
    n.op("GRU", x, *weights(n, "LSTM"), name="bad_gates")
    n.outputs(y=x)
    return n


def not_causal() -> Net:
    n = Net()
    x = n.input("x", 1, SIZE, "time")
    n.outputs(y=conv(n, conv(n, x, pads=[1, 1]), pads=[2, 0], strides=[2]))
    n.op("ConvTranspose", x, n.random(SIZE, 1, 2), output_shape=[9], name="bad_spread")
    frames = n.op("Transpose", x, perm=[2, 0, 1])
    n.op("GRU", frames, *weights(n, "GRU"), direction="reverse", name="bad_backwards")
    n.op("ReduceMean", x, [2], name="bad_mean")
    n.op("Softmax", x, name="bad_softmax")
    n.op("Slice", x, [-1], [-END], [2], [-1], name="bad_reverse")
    n.op("Gather", x, [0], axis=2, name="bad_first")
    n.op("Pad", x, [0, 0, 2, 0, 0, 0], mode="reflect", name="bad_reflect")
    n.op("Pad", conv(n, x), [0, 0, 2, 0, 0, 0], mode="edge", name="bad_edge")
    mixed = n.op("Pad", n.op("Pad", x, [0, 0, 1, 0, 0, 0], 0.5), [0, 0, 1, 0, 0, 0])
    conv(n, mixed, name="bad_mixed")
    n.op("CumSum", x, np.array(2), reverse=1, name="bad_suffix")
    n.op("Resize", x, "", np.array([1, 1, 1.5], np.float32), name="bad_resize")
    n.op("GroupNormalization", x, *n.random(2, 1), num_groups=1, name="bad_groups")
    n.op("Reshape", x, [-1, SIZE], name="bad_flatten")
    n.op("MatMul", x, n.op("Transpose", x, perm=[0, 2, 1]), name="bad_sum")
    n.op("Sub", x, n.op("Gather", x, [-1], axis=2), name="bad_last")
    length = n.op("Cast", n.op("Shape", x, start=2), to=TensorProto.FLOAT)
    n.op("Div", x, length, name="bad_length")
    return n


def endless() -> Net:
    n = Net()
    body = Net(prefix="body")
    for name in ("turn", "proceed", "value"):
        body.input(name)
    body.outputs(again="proceed", next=body.op("Tanh", "value"))
    n.outputs(y=n.op("Loop", "", np.array(True), n.input("x", 1), body=body.graph))
    return n


def half_cached() -> Net:
    """It carries the past of its first convolution, but not of what follows."""
    n = Net()
    x, past = n.input("x", 1, SIZE, "time"), n.input("past", 1, SIZE, 2)
    y = conv(n, n.op("Concat", past, x, axis=2))
    y = n.op("Transpose", conv(n, y, pads=[2, 0], name="bad_conv"), perm=[2, 0, 1])
    n.outputs(y=n.op("GRU", y, *weights(n, "GRU"), name="bad_gru"))
    return n


def not_carried() -> Net:
    n = Net()
    x, h = n.input("x", "time", 1, SIZE), n.input("h", 1, 1, SIZE)
    y, last = n.node(
        "GRU", 2, x, *weights(n, "GRU"), "", n.op("Tanh", h), name="bad_initial"
    )
    n.outputs(y=y, last=last)
    return n


def misnamed_and_fixed() -> Net:
    """It needs the history of its "batch", but only works on one frame."""
    n = Net()
    y = conv(n, n.input("x", 1, SIZE, "batch"), pads=[2, 0], name="bad_conv")
    n.outputs(y=n.op("Reshape", y, [SIZE]))
    return n


def recursive() -> Net:
    n = Net()
    n.functions = [function("F0 (x) => (y) {y = local.F0(x)}")]
    n.outputs(y=n.op("F0", n.input("x", 1), domain="local"))
    return n


def doubling() -> Net:
    """Each function calls the next twice."""
    n = recursive()
    n.functions = [
        function(f"F{i} (x) => (y) {{t = local.F{i + 1}(x) y = local.F{i + 1}(t)}}")
        for i in range(30)
    ]
    return n


MODELS = [
    misnamed_and_fixed,
    recursive,
    doubling,
    half_cached,
    not_carried,
    endless,
    unsupported,
    malformed,
    not_causal,
]
