"""Random models in the JSON of RTNeural and GuitarML, with their outputs in float64.

A signal is [channels, samples].
"""

import numpy as np
from nam_models import Weights, causal, lstm_sequence, sigmoid

ACTIVATIONS = {
    "": lambda x: x,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": sigmoid,
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "softmax": lambda x: np.exp(x) / np.exp(x).sum(0),
}


def gru_sequence(terms, recurrent, bias, reset_first):
    h, outputs = np.zeros(recurrent.shape[1]), []
    for column in terms.T:
        x, own = np.split(column, 3), np.split(recurrent @ h + bias, 3)
        a, b = sigmoid(x[0] + own[0]), sigmoid(x[1] + own[1])
        r, z = (a, b) if reset_first else (b, a)
        h = z * h + (1 - z) * np.tanh(x[2] + r * own[2])
        outputs.append(h)
    return np.transpose(outputs)


class Chain:
    """An RTNeural model. Each method adds a layer, and returns the chain."""

    def __init__(self, x, shape=None):
        self.y = x
        self.take = Weights().take
        self.file = {"in_shape": [None, None, *(shape or [len(x)])], "layers": []}

    def add(self, kind, y, *weights, activation="", shape=None, **more):
        self.y = ACTIVATIONS[activation](y)
        layer = {"type": kind, "activation": activation, **more}
        layer["shape"] = [None, None, *(shape or [len(y)])]
        layer["weights"] = [array.tolist() for array in weights]
        self.file["layers"].append(layer)
        return self

    def dense(self, size, activation="", bias=True):
        arrays = [self.take(len(self.y), size), *[self.take(size)] * bias]
        y = arrays[0].T @ self.y + (np.c_[arrays[1]] if bias else 0)
        return self.add("dense", y, *arrays, activation=activation)

    def cell(self, kind, units):
        rows = units * (4 if kind == "lstm" else 3)
        w, u, b = (
            self.take(len(self.y), rows),
            self.take(units, rows),
            self.take(2, rows),
        )
        terms, zeros = w.T @ self.y + np.c_[b[0]], np.zeros(units)
        if kind == "lstm":
            self.add(kind, lstm_sequence(terms, u.T, zeros, zeros), w, u, b[0])
        else:
            self.add(kind, gru_sequence(terms, u.T, b[1], False), w, u, b)
        self.file["layers"][-1]["activation"] = "tanh"
        return self

    def conv1d(self, size, taps, dilation, groups=1):
        w, b = self.take(taps, len(self.y) // groups, size), self.take(size)
        y = causal(self.y, w.T, dilation) + np.c_[b]
        more = {"kernel_size": [taps], "dilation": [dilation], "groups": groups}
        return self.add("conv1d", y, w, b, activation="tanh", **more)

    def conv2d(self, filters, size, stride, padding):
        """With 2 taps, 3 apart, and a span of 4."""
        x = self.y.reshape(-1, filters, self.y.shape[1])
        more = {"num_features_in": len(x), "num_filters_in": filters}
        if padding == "same":
            extra = (-(-len(x) // stride) - 1) * stride + 4 - len(x)
            x = np.pad(x, ((extra // 2, extra - extra // 2), (0, 0), (0, 0)))
        w, b = self.take(2, 4, filters, size), self.take(size)
        kernel = w.reshape(2, -1, size).T
        y = [
            causal(np.concatenate(x[i : i + 4]), kernel, 3) + np.c_[b]
            for i in range(0, len(x) - 3, stride)
        ]
        more |= {"kernel_size_time": 2, "kernel_size_feature": 4, "dilation": 3}
        more |= {"strides": stride, "padding": padding, "num_filters_out": size}
        return self.add("conv2d", np.concatenate(y), w, b, shape=[len(y), size], **more)

    def batchnorm(self, affine, filters=None):
        size = filters or len(self.y)
        arrays = [self.take(size, low=0) for _ in range(4)]
        scale, shift, mean, variance = (
            np.c_[np.resize(a, len(self.y))] for a in arrays
        )
        y = (self.y - mean) / np.sqrt(variance + 0.1)
        more = {"epsilon": 0.1} | ({"num_filters_in": filters} if filters else {})
        kind = "batchnorm2d" if filters else "batchnorm"
        if affine:
            return self.add(kind, y * scale + shift, *arrays, **more)
        return self.add(kind, y, *arrays[2:], **more)

    def prelu(self):
        slopes = self.take(1, len(self.y))
        return self.add("prelu", np.where(self.y > 0, 1, slopes.T) * self.y, slopes)

    def activation(self, name):
        return self.add("activation", self.y, activation=name)


def every_layer(x):
    chain = Chain(x).dense(6, "elu").conv1d(4, 3, 2, groups=2).batchnorm(True).prelu()
    chain.cell("gru", 5).activation("relu").cell("lstm", 3).batchnorm(False)
    return chain.dense(3, "softmax", bias=False).dense(1, "sigmoid")


def pictures(x):
    chain = Chain(x).dense(18).conv2d(2, 3, 2, "same").batchnorm(True, filters=3)
    return chain.conv2d(3, 1, 1, "valid")


def proteus(x, unit, layers=1, skip=1):
    take, tensors, y = Weights().take, {}, x
    rows = 5 * (4 if unit == "LSTM" else 3)
    for i in range(layers):
        arrays = take(rows, len(y)), take(rows, 5), take(rows), take(rows)
        names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
        tensors |= {f"rec.{k}_l{i}": a for k, a in zip(names, arrays, strict=True)}
        w, u, b, own = arrays
        if unit == "LSTM":
            y = lstm_sequence(w @ y + np.c_[b + own], u, np.zeros(5), np.zeros(5))
        else:
            y = gru_sequence(w @ y + np.c_[b], u, own, True)
    tensors |= {"lin.weight": take(1, 5), "lin.bias": take(1)}
    y = tensors["lin.weight"] @ y + tensors["lin.bias"] + skip * x[0]
    data = {"model": "SimpleRNN", "unit_type": unit, "skip": skip, "bias_fl": True}
    data |= {"input_size": len(x), "hidden_size": 5, "num_layers": layers}
    lists = {name: array.tolist() for name, array in tensors.items()}
    return {"model_data": data, "state_dict": lists}, y


def smart_amp(x, activation, gain=0):
    take, variables, skips = Weights().take, [], []

    def conv(layer, suffix, x, size, taps=1, dilation=1):
        w, b = take(taps, len(x), size), take(size)
        for name, array in ("W", w), ("b", b):
            data = [repr(number) for number in array.ravel().tolist()]
            variables.append({"layer_idx": layer, "name": name + suffix, "data": data})
        return causal(x, w.T, dilation) + np.c_[b]

    gated, dilations = activation.endswith("gated"), [1, 4]
    x = conv(-1, "", x, 3)
    for layer, dilation in enumerate(dilations):
        z = conv(layer, "_conv", x, 6 if gated else 3, 3, dilation)
        if activation == "softgated":
            skips.append(np.prod(np.split(z / (1 + np.abs(z)), 2), 0))
        else:
            skips.append(np.tanh(z[:3]) * sigmoid(z[3:]) if gated else np.tanh(z))
        x = x + conv(layer, "_out", skips[-1], 3)
    y = conv(2, "", np.concatenate(skips), 1) * (gain or 1)
    file = {"residual_channels": 3, "filter_width": 3, "dilations": dilations}
    file |= {"activation": activation, "level_adjust": gain, "variables": variables}
    return file, y
