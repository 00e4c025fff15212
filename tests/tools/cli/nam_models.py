"""Random .nam models. Each draws its weights as it computes a sequence in float64.

A signal is [channels, samples], and is silent before its start.
"""

import numpy as np

FILMS = [
    *("conv_pre", "conv_post", "input_mixin_pre", "input_mixin_post"),
    *("activation_pre", "activation_post", "layer1x1_post", "head1x1_post"),
]


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def causal(x, kernel, dilation=1):
    """`kernel` is [out, in / groups, taps]."""
    outputs, width, taps = kernel.shape
    groups = len(x) // width
    padded = np.pad(x, ((0, 0), ((taps - 1) * dilation, 0)))
    y = np.zeros((outputs, x.shape[1]))
    for row, tap in np.ndindex(outputs, taps):
        first = row // (outputs // groups) * width
        y[row] += (
            kernel[row, :, tap]
            @ padded[first : first + width, tap * dilation :][:, : x.shape[1]]
        )
    return y


def activate(spec, x):
    spec = {"type": spec} if isinstance(spec, str) else spec
    size = np.abs(x)
    slopes = np.c_[spec.get("negative_slopes", [spec.get("negative_slope", 0.01)])]
    low, high = spec.get("min_val", -1), spec.get("max_val", 1)
    leaky = np.clip(x, low, high) + spec.get("min_slope", 0.01) * np.minimum(x - low, 0)
    above = (
        2.45550750702956 * (1 + size)
        + (0.893229853513558 + 0.821226666969744 * size) * x**2
    )
    below = 2.44506634652299 + (2.44506634652299 + x**2) * np.abs(
        x + 0.814642734961073 * x * size
    )
    return {
        "Tanh": np.tanh(x),
        "Fasttanh": x * above / below,
        "Hardtanh": np.clip(x, -1, 1),
        "ReLU": np.maximum(x, 0),
        "LeakyReLU": np.where(x > 0, x, slopes * x),
        "PReLU": np.where(x > 0, x, slopes * x),
        "Sigmoid": sigmoid(x),
        "SiLU": x * sigmoid(x),
        "Hardswish": x * np.clip(x + 3, 0, 6) / 6,
        "Softsign": x / (1 + size),
        "LeakyHardtanh": leaky + spec.get("max_slope", 0.01) * np.maximum(x - high, 0),
    }[spec["type"]]


class Weights:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.all = []

    def take(self, *shape, low=-1):
        scale = np.prod(shape[1:]) ** -0.5
        values = (self.random.uniform(low, 1, shape) * scale).astype(np.float32)
        self.all += values.ravel().tolist()
        return values.astype(float)

    def conv(self, outputs, inputs, bias=True, groups=1, taps=1, dilation=1, keep=None):
        """Returns a function. Given fewer inputs, it uses the leading columns."""
        kernel = self.take(outputs, inputs // groups, taps)[:keep]
        offset = np.c_[self.take(outputs)][:keep] if bias else 0
        return lambda x: causal(x, kernel[:, : len(x)], dilation) + offset

    def file(self, architecture, config, **more):
        model = {"version": "0.7.0", "architecture": architecture, "config": config}
        return model | {"weights": self.all} | more


def array(channels, head_size, input_size=1, **more):
    sizes = {"channels": channels, "input_size": input_size, "condition_size": 1}
    layers = {"dilations": [1, 2, 9], "activation": "Tanh"}
    if "kernel_sizes" not in more:
        layers["kernel_size"] = 3
    if "head" not in more:
        layers |= {"head_size": head_size, "head_bias": True}
    return sizes | layers | more


def _film(w, spec, size, cond):
    if not spec or not spec["active"]:
        return lambda v: v
    terms = w.conv(size * (1 + spec["shift"]), len(cond), groups=spec["groups"])(cond)
    return lambda v: v * terms[:size] + (terms[size:] if spec["shift"] else 0)


def _layer(w, a, i, x, cond):
    """Returns the next x, and what is added to the sum."""

    def own(key, otherwise=None):
        value = a.get(key, otherwise)
        return value[i] if isinstance(value, list) else value

    channels = a["channels"]
    inner = a.get("bottleneck", channels)
    mode = own("gating_mode", "gated" if a.get("gated") else "none")
    z = inner * (1 if mode == "none" else 2)
    keep = len(x) if len(x) < channels else None
    taps = own("kernel_sizes") or a["kernel_size"]
    conv = w.conv(
        z, channels, True, a.get("groups_input", 1), taps, own("dilations"), keep
    )
    mixin = w.conv(z, len(cond), False, a.get("groups_input_mixin", 1), keep=keep)
    back = a.get("layer1x1", {"active": True, "groups": 1})
    back = back["active"] and w.conv(channels, inner, groups=back["groups"], keep=keep)
    skip = a.get("head1x1", {"active": False})
    width = skip.get("out_channels")
    skip = skip["active"] and w.conv(width, inner, groups=skip["groups"])
    sizes = channels, z, len(cond), z, z, inner, channels, width
    f = [
        _film(w, a.get(f"{k}_film"), n, cond) for k, n in zip(FILMS, sizes, strict=True)
    ]

    t = f[4](f[1](conv(f[0](x))) + f[3](mixin(f[2](cond))))
    y = activate(own("activation"), t[:inner])
    if mode != "none":
        gate = activate(own("secondary_activation") or "Sigmoid", t[inner:])
        y = y * gate + (t[:inner] * (1 - gate) if mode == "blended" else 0)
    y = f[5](y)
    if back:
        x = x + (f[6](back(y)) if mode == "blended" else back(y))
    return x, f[7](skip(y)) if skip else y


def wavenet(x, *arrays, head=None, condition=None, keep=None, seed=0):
    """Returns the file and its output, as do the rest."""
    w = Weights(seed)
    nested, cond = condition or (None, x)
    total = 0
    for a in arrays:
        x = w.conv(a["channels"], a["input_size"], bias=False, keep=keep)(x)
        for i in range(len(a["dilations"])):
            x, part = _layer(w, a, i, x, cond)
            total = total + part
        old = {"out_channels": a.get("head_size"), "bias": a.get("head_bias")}
        h = a.get("head", old)
        shape = h["out_channels"], len(total) if keep is None else a["channels"]
        spread = h.get("kernel_size", 1), h.get("head_dilation", 1)
        total = w.conv(*shape, h["bias"], 1, *spread)(total)
    convs, size = [], len(total)
    for i, taps in enumerate(head["kernel_sizes"] if head else [], 1):
        out = head["out_channels" if i == len(head["kernel_sizes"]) else "channels"]
        convs.append(w.conv(out, size, taps=taps))
        size = out
    total = total * w.take(1, low=0.5)
    for conv in convs:
        total = conv(activate(head["activation"], total))
    config = {"layers": list(arrays), "head": head, "head_scale": 123}
    return w.file("WaveNet", config | {"condition_dsp": nested}), total


def lstm_sequence(terms, recurrent, h, c):
    """`terms` is [4 units, samples]."""
    outputs = []
    for column in terms.T:
        i, f, g, o = np.split(column + recurrent @ h, 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        outputs.append(h)
    return np.transpose(outputs)


def lstm(x, units, layers, **more):
    w = Weights()
    for _ in range(layers):
        matrix, bias = w.take(4 * units, len(x) + units), np.c_[w.take(4 * units)]
        terms = matrix[:, : len(x)] @ x + bias
        x = lstm_sequence(terms, matrix[:, len(x) :], w.take(units), w.take(units))
    y = w.conv(1, units)(x)
    config = {"input_size": 1, "hidden_size": units, "num_layers": layers}
    return w.file("LSTM", config, **more), y


def convnet(x, batchnorm):
    w = Weights()
    config = {"channels": 4, "dilations": [1, 5], "activation": "Tanh"}
    for dilation in config["dilations"]:
        x = w.conv(4, len(x), not batchnorm, taps=2, dilation=dilation)(x)
        if batchnorm:
            mean, variance, scale, shift = (np.c_[w.take(4, low=0)] for _ in range(4))
            x = (x - mean) / np.sqrt(variance + w.take(1, low=0)) * scale + shift
        x = np.tanh(x)
    y = w.conv(1, 4)(x)
    return w.file("ConvNet", config | {"batchnorm": batchnorm}), y


def linear(x, taps):
    w = Weights()
    y = np.convolve(x[0], w.take(taps))[None, : x.shape[1]] + w.take(1)
    return w.file("Linear", {"receptive_field": taps, "bias": True}), y


def container(*models):
    parts = [
        {"max_value": i / len(models), "model": model}
        for i, model in enumerate(models, 1)
    ]
    return Weights().file("SlimmableContainer", {"submodels": parts})


def everything(x):
    """A WaveNet with every option, and another for its condition."""
    films = {
        f"{name}_film": {"active": True, "shift": i % 3 > 0, "groups": 1 + i % 2}
        for i, name in enumerate(FILMS)
    }
    first = array(
        4,
        None,
        condition_size=2,
        bottleneck=2,
        kernel_sizes=[1, 2, 4],
        groups_input=2,
        groups_input_mixin=2,
        activation=["SiLU", {"type": "PReLU", "negative_slopes": [0.2, 0]}, "Tanh"],
        gating_mode=["blended", "none", "gated"],
        secondary_activation=["Hardswish", None, "Sigmoid"],
        layer1x1={"active": True, "groups": 2},
        head1x1={"active": True, "out_channels": 6, "groups": 2},
        head={"out_channels": 3, "kernel_size": 3, "bias": False, "head_dilation": 2},
        **films,
    )
    second = array(3, 2, 4, condition_size=2, layer1x1={"active": False, "groups": 1})
    head = {
        "channels": 3,
        "out_channels": 1,
        "kernel_sizes": [2, 1],
        "activation": "ReLU",
    }
    condition = wavenet(x, array(2, 2), seed=1)
    return wavenet(x, first, second, head=head, condition=condition)
