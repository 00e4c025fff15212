"""Writes seeded random chains of layers, each with what ONNX Runtime gives for it.

    python random_graphs.py FOLDER COUNT

step_N has a fixed shape. time_N runs along axis 2, with strides and look-ahead.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from net import END, Net

LENGTH = 72  # The strides of a chain divide it.


class Chain:
    """Its value is always [1, channels, rows, columns]."""

    def __init__(self, seed, is_stream):
        self.random = np.random.default_rng(seed)
        self.is_stream = is_stream
        self.net = Net()
        shape = [1, self.pick(1, 2, 4), self.pick(4, 5, 7), self.pick(4, 6, 9)]
        if is_stream:
            shape[2:] = LENGTH, self.pick(1, 3)
        self.x = self.net.random(*shape)
        self.y = self.net.input(
            "x", *shape[:2], "time" if is_stream else shape[2], shape[3]
        )
        self.shape = shape
        self.hop = 1

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def upto(self, most):
        return int(self.random.integers(most + 1))

    def weights(self, *shape):
        return self.net.random(*shape) / np.float32(np.prod(shape[1:]) ** 0.5)

    def run(self):
        self.net.output("y", self.y)
        model = self.net.model()
        del self.net.graph.node[-1], self.net.graph.output[-1]
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = (
            onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        )
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return model, session.run(None, {"x": self.x})[0]

    def stride(self, axis):
        stride = self.pick(1, 1, 2, 3)
        if axis == 2 and self.is_stream:
            stride = stride if 12 % (self.hop * stride) == 0 else 1
            self.hop *= stride
        return stride

    def window(self, most_dilation=2):
        """Padded by no more than it reaches."""
        axes = []
        for axis in (2, 3):
            dilation = 1 + self.upto(most_dilation - 1)
            taps = 1 + self.upto(min(3, (self.shape[axis] - 1) // dilation))
            reach = (taps - 1) * dilation
            before = self.upto(reach)
            after = self.upto(reach - before)
            axes.append((taps, dilation, self.stride(axis), before, after))
        taps, dilations, strides, before, after = map(list, zip(*axes, strict=True))
        return {"kernel_shape": taps, "strides": strides, "pads": before + after} | (
            {"dilations": dilations} if most_dilation > 1 else {}
        )

    def groups(self):
        channels = self.shape[1]
        groups = self.pick(1, channels, 2 - channels % 2)
        return groups, channels // groups, self.pick(1, 1, 2, 3)

    def convolution(self):
        groups, inputs, outputs = self.groups()
        window = self.window()
        w = self.weights(groups * outputs, inputs, *window["kernel_shape"])
        if self.upto(3) == 0:
            del window["pads"], window["dilations"]
            window["auto_pad"] = self.pick("SAME_UPPER", "SAME_LOWER", "VALID")
        bias = self.net.random(len(w))
        return self.net.op("Conv", self.y, w, bias, group=groups, **window)

    def transposed(self):
        if (
            max(self.shape[2] / (LENGTH if self.is_stream else 9), self.shape[3] / 9)
            > 1
        ):
            return self.y
        groups, _, outputs = self.groups()
        strides = [self.pick(1, 2, 3), self.pick(1, 2)]
        taps, dilation = [1 + self.upto(4), 1 + self.upto(2)], self.pick(1, 1, 2)
        reach = (taps[0] - 1) * dilation
        front = self.upto(reach)
        back = reach - front if strides[0] == 1 else self.upto(reach - front)
        return self.net.op(
            "ConvTranspose",
            self.y,
            self.weights(self.shape[1], outputs, *taps),
            self.net.random(groups * outputs),
            group=groups,
            strides=strides,
            dilations=[dilation, 1],
            pads=[front, 0, back, 0],
            output_padding=[self.upto(strides[0] - 1), 0],
        )

    def pool(self):
        window = self.window(most_dilation=1)
        if self.upto(1):
            return self.net.op("MaxPool", self.y, ceil_mode=self.upto(1), **window)
        counts = 1 if self.is_stream else self.upto(1)
        return self.net.op("AveragePool", self.y, count_include_pad=counts, **window)

    def residual(self):
        """A centred layer, which the other side of the sum has to wait for."""
        channels, half, dilation = self.shape[1], self.pick(1, 2), self.pick(1, 2)
        z = self.net.op(
            "Conv",
            self.y,
            self.weights(channels, channels, 2 * half + 1, 1),
            dilations=[dilation, 1],
            pads=[half * dilation, 0] * 2,
        )
        return self.net.op(self.pick("Add", "Mul"), self.y, self.net.op("Tanh", z))

    def recurrence(self):
        """Along the rows, or either way along the columns."""
        n, channels = self.net, self.shape[1]
        along_rows, units = self.upto(1) or self.shape[3] == 1, self.pick(2, 3, 5)
        direction = "forward"
        if not (along_rows and self.is_stream):
            direction = self.pick(
                "forward", "reverse", "bidirectional", "bidirectional"
            )
        ways = 2 if direction == "bidirectional" else 1
        op, gates = self.pick(("GRU", 3), ("LSTM", 4), ("RNN", 1))
        x = n.op("Squeeze", self.y, [0])
        x = n.op("Transpose", x, perm=[1, 2, 0] if along_rows else [2, 1, 0])
        y = n.op(
            op,
            x,
            n.random(ways, gates * units, channels),
            n.random(ways, gates * units, units) / 2,
            n.random(ways, 2 * gates * units),
            hidden_size=units,
            direction=direction,
            **({"linear_before_reset": self.pick(0, 1, 1)} if op == "GRU" else {}),
        )
        y = n.op("Transpose", y, perm=[0, 2, 1, 3] if along_rows else [2, 0, 1, 3])
        y = n.op("Transpose", n.op("Reshape", y, [0, 0, -1]), perm=[2, 0, 1])
        return n.op("Unsqueeze", y, [0])

    def attention(self):
        """Among the columns of each row."""
        n = self.net
        x = n.op("Transpose", self.y, perm=[0, 2, 3, 1])
        keys = n.op("Transpose", n.op("Tanh", x), perm=[0, 1, 3, 2])
        y = n.op("MatMul", n.op("Softmax", n.op("MatMul", x, keys)), x)
        return n.op("Transpose", y, perm=[0, 3, 1, 2])

    def activation(self):
        if self.upto(1):
            return self.net.op(self.pick("Sin", "Cos", "Atan"), self.y)
        slopes = self.net.random(self.pick(1, self.shape[1]), 1, 1)
        return self.net.op("PRelu", self.y, slopes * np.float32(self.pick(1, 2)))

    def resample(self):
        if self.shape[2] < 6 or (self.upto(1) and self.shape[2] <= LENGTH):
            scales = np.array([1, 1, self.pick(2, 3), 1], np.float32)
            return self.net.op("Resize", self.y, "", scales)
        bounds = [self.upto(2)], [self.pick(END, -1)], [2], [self.stride(2)]
        return self.net.op("Slice", self.y, *bounds)

    def spectrum(self):
        """Of each channel's mean, in frames along the rows."""
        n, length = self.net, self.pick(4, 6, 7)
        if self.shape[2] < 3 * length:
            return self.y
        x = n.op("Squeeze", n.op("ReduceMean", self.y, [3]), [0])
        hop, window = np.array(self.stride(2)), n.random(length)
        y = n.op("STFT", x, hop, window, np.array(length), onesided=1)
        return n.op("Unsqueeze", n.op("ReduceSum", y, [3], keepdims=0), [0])


LAYERS = [
    *[Chain.convolution] * 3,
    *[Chain.transposed, Chain.recurrence] * 2,
    Chain.pool,
    Chain.residual,
    Chain.attention,
    Chain.activation,
    Chain.resample,
    Chain.spectrum,
]


def write(folder, count):
    for seed in range(count):
        for kind in ("step", "time"):
            chain = Chain(seed, is_stream=kind == "time")
            for _ in range(5):
                chain.y = chain.pick(*LAYERS)(chain)
                model, y = chain.run()
                chain.shape = list(y.shape)
            onnx.save(model, folder / f"{kind}_{seed}.onnx")
            np.savez_compressed(folder / f"{kind}_{seed}.npz", x=chain.x, y=y)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    write(Path(sys.argv[1]), int(sys.argv[2]))
