"""Models with a time axis, which ONNX Runtime runs on the whole sequence."""

from typing import Any

import numpy as np
from net import END, STEPS, Net
from recurrent import SIZE, weights


def conv(n: Net, x: str, taps: int = 3, **attributes: Any) -> str:
    return n.op("Conv", x, n.random(SIZE, SIZE, taps), n.random(SIZE), **attributes)


def causal_padding() -> Net:
    n = Net()
    x = n.input("x", "batch", SIZE, "time")

    def pad(frames: int, value: float = 0.0) -> str:
        return n.op("Pad", x, [0, 0, frames, 0, 0, 0], value)

    both_sides = n.op("Relu", conv(n, x, pads=[2, 2]))
    joined = n.op("Concat", np.repeat(n.random(1, SIZE, 1), 2, 2), x, axis=2)
    spellings = {
        "attribute": conv(n, conv(n, x, pads=[2, 0]), dilations=[2], pads=[4, 0]),
        "node": conv(n, pad(2, 0.5)),
        "chopped": n.op("Slice", both_sides, [0], [-2], [2]),
        "cut_to_length": n.op("Slice", both_sides, [0], n.op("Shape", x, start=2), [2]),
        "joined": conv(n, joined),
        "once_for_two": conv(n, n.op("Tanh", conv(n, pad(3))), 2),
        "delayed": n.op("Sub", x, n.op("Slice", pad(2, 0.5), [0], [-2], [2])),
        "depthwise": n.op("Conv", x, n.random(SIZE, 1, 3), group=SIZE, pads=[2, 0]),
        "pooled": n.op("MaxPool", x, kernel_shape=[3], pads=[2, 0]),
    }
    for name, y in spellings.items():
        n.output(name, y, time_axis=2)
    return n


def unpadded() -> Net:
    n = Net()
    x = n.input("x", 1, SIZE, "time")
    y = n.op("Add", conv(n, x, dilations=[2]), n.op("Slice", x, [4], [END], [2]))
    n.output("y", y, time_axis=2)
    return n


def time_and_frequency() -> Net:
    """Time is in turn a convolution's axis, a batch and a recurrence's axis."""
    n = Net()
    y = n.op(
        "Conv",
        n.input("x", 1, 2, "time", 4),
        n.random(SIZE, 2, 2, 1),
        pads=[1, 0, 0, 0],
    )
    y = n.op("Conv", y, n.random(SIZE, SIZE, 1, 2), strides=[1, 2])
    y = n.op("Transpose", n.op("Squeeze", y, [0]), perm=[2, 1, 0])
    y = n.op("GRU", y, *weights(n, "GRU"), hidden_size=SIZE)
    y = n.op("Transpose", n.op("Squeeze", y, [1]), perm=[1, 0, 2])
    y = n.op("MatMul", n.op("Reshape", y, [-1, SIZE]), n.random(SIZE, SIZE))
    y = n.op("Reshape", y, [-1, 2, SIZE])
    initial = n.random(2, 1, 2, SIZE)
    n.output("y", n.op("LSTM", y, *weights(n, "LSTM"), "", *initial, hidden_size=SIZE))
    return n


def two_sequences() -> Net:
    """The second input is data though the second output has its shape."""
    n = Net()
    x, gain = (n.input(name, "time", 1, SIZE) for name in ("x", "gain"))
    y = n.op("Squeeze", n.op("RNN", x, *weights(n, "RNN"), hidden_size=SIZE), [1])
    n.outputs(y=y, scaled=n.op("Mul", y, gain))
    return n


def example_length() -> Net:
    """The length of the example is left in a shape, as by torch.export."""
    n = Net()
    y = n.op("GRU", n.input("x", "time", 1, SIZE), *weights(n, "GRU"), hidden_size=SIZE)
    n.outputs(y=n.op("Reshape", y, [STEPS, 1, SIZE]))
    return n


def pointwise() -> Net:
    """Nothing runs along the time axis, and still its inputs are not state."""
    n = Net()
    real, imaginary = (n.input(name, "time", SIZE) for name in ("real", "imaginary"))
    n.outputs(sum=n.op("Add", real, imaginary), product=n.op("Mul", real, imaginary))
    return n


def shifts() -> Net:
    """Frames are dropped first, and then padded."""
    n = Net()
    x = n.input("x", 1, SIZE, "time")

    def shift(y: str, frames: int) -> str:
        early = n.op("Slice", y, [0], [-frames], [2])
        return n.op("Pad", early, [0, 0, frames, 0, 0, 0], 0.5)

    early = n.op("Slice", x, [0], [-1], [2])
    # This is infinite in the steps that the padding replaces.
    inverse = n.op("Reciprocal", early)
    spellings = {
        "token": n.op("Sub", x, shift(x, 1)),
        "twice": shift(shift(x, 3), 2),
        "joined": n.op("Concat", n.random(1, SIZE, 1), inverse, axis=2),
        "convolved": conv(n, n.op("Pad", early, [0, 0, 3, 0, 0, 0], 0.5)),
        "refilled": conv(n, conv(n, x), pads=[4, 0]),
        "summed": n.op("CumSum", x, np.array(2)),
        "summed_before": n.op("CumSum", x, np.array(-1), exclusive=1),
    }
    for name, y in spellings.items():
        n.output(name, y, time_axis=2)
    return n


def edge_padding() -> Net:
    n = Net()
    x = n.input("x", 1, SIZE, "time")

    def pad(y: str, frames: int) -> str:
        return n.op("Pad", y, [0, 0, frames, 0, 0, 0], mode="edge")

    spellings = {
        "stacked": conv(n, pad(conv(n, pad(x, 2)), 4), dilations=[2]),
        "once_for_two": conv(n, n.op("Tanh", conv(n, pad(x, 3))), 2),
        "in_two_parts": conv(n, pad(pad(x, 1), 1)),
        "delayed": n.op("Slice", pad(x, 2), [0], [-2], [2]),
        "pooled": n.op("AveragePool", pad(x, 2), kernel_shape=[3]),
    }
    for name, y in spellings.items():
        n.output(name, y, time_axis=2)
    return n


def unpadded_recurrence() -> Net:
    """The layers must not start until the convolution has its first frame."""
    n = Net()
    x = n.op("Transpose", conv(n, n.input("x", 1, SIZE, "time")), perm=[2, 0, 1])
    h = n.input("h", 1, 1, SIZE)
    y, last = n.node("GRU", 2, x, *weights(n, "GRU"), "", h, hidden_size=SIZE)
    y = n.op("Squeeze", y, [1])
    initial = n.random(2, 1, 1, SIZE)
    n.output("y", n.op("LSTM", y, *weights(n, "LSTM"), "", *initial, hidden_size=SIZE))
    n.output("last", last, feeds=h)
    return n


def misnamed_time() -> Net:
    n = Net()
    n.time = "batch_size"
    y = conv(n, n.input("x", 1, SIZE, n.time), pads=[2, 0])
    y = n.op("Transpose", y, perm=[2, 0, 1])
    n.output("y", n.op("GRU", y, *weights(n, "GRU"), hidden_size=SIZE))
    return n


MODELS = [
    shifts,
    edge_padding,
    unpadded_recurrence,
    misnamed_time,
    pointwise,
    causal_padding,
    unpadded,
    time_and_frequency,
    two_sequences,
    example_length,
]
