"""Transforms, computed indices and conditions, lists and fused operators."""

import numpy as np
from net import Net
from onnx import TensorProto

FLOAT = TensorProto.FLOAT


def transforms() -> Net:
    n = Net()
    real, pairs = n.input("x", 2, 12, 1), n.input("spec", 1, 7, 2)
    # ONNX Runtime's own error is large unless the size is a power of two.
    real, pairs = (n.op("Mul", each, 0.125) for each in (real, pairs))
    window = n.op("HannWindow", np.array(6))
    n.outputs(
        half=n.op("DFT", real, onesided=1),
        whole=n.op("DFT", real),
        padded=n.op("DFT", real, np.array(20), onesided=1),
        cut=n.op("DFT", real, np.array(7)),
        complex=n.op("DFT", pairs),
        inverse=n.op("DFT", pairs, np.array(8), inverse=1),
        frames=n.op("STFT", real, np.array(3), window),
        waves=n.op("Add", n.op("Sin", real), n.op("Atan", n.op("Cos", real))),
    )
    return n


def lists_and_indices() -> Net:
    n = Net()
    x = n.input("x", 3, 4)
    parts = n.op("SplitToSequence", x, axis=1, keepdims=0)
    first = n.op("SequenceAt", parts, np.array(0))
    parts = n.op("SequenceErase", parts, np.array(1))
    parts = n.op("SequenceInsert", parts, n.op("Tanh", first), np.array(-1))
    places = n.op("ArgMax", x, axis=1)
    least = n.op("ArgMin", x, axis=1, keepdims=0)
    yes, no = Net(prefix="yes"), Net(prefix="no")
    yes.output("positive", yes.op("Sqrt", first))
    no.output("negative", no.op("Abs", first))
    bound = n.op("ReduceMin", first, keepdims=0)
    n.outputs(
        joined=n.op("ConcatFromSequence", parts, axis=0, new_axis=1),
        largest=n.op("Mul", first, n.node("TopK", 2, n.random(5), [3])[0]),
        places=n.op("Cast", places, to=FLOAT),
        gathered=n.op("GatherElements", x, np.array([[3], [0], [-2]]), axis=1),
        rows=n.op("Gather", n.random(4, 2), least),
        clipped=n.op("Clip", x, bound),
        whole=n.op("Add", n.op("Floor", x), n.op("Round", n.op("Mul", x, 3.0))),
        branch=n.op(
            "If", n.op("Less", 0.0, bound), then_branch=yes.graph, else_branch=no.graph
        ),
    )
    return n


def fused_operators() -> Net:
    """With its nodes in reverse order."""
    n = Net()
    x = n.input("x", 1, 3, 4)

    def fused(op, *inputs, **attributes):
        return n.op(op, *inputs, domain="com.microsoft", **attributes)

    rows = n.op("Squeeze", x, [0])
    n.outputs(
        gemm=fused("FusedGemm", rows, n.random(4, 2), n.random(2), activation="Tanh"),
        conv=fused(
            "FusedConv",
            x,
            n.random(2, 3, 2),
            n.random(2),
            activation="LeakyRelu",
            activation_params=[0.3],
        ),
        product=fused("FusedMatMul", x, x, alpha=0.5, transB=1),
        quick=fused("QuickGelu", x, alpha=1.5),
        gelu=fused("BiasGelu", x, n.random(4)),
        fast=fused("FastGelu", x),
        skip=fused(
            "SkipLayerNormalization", x, n.op("Abs", x), *n.random(2, 4), epsilon=1e-2
        ),
    )
    n.graph.node.reverse()
    return n


MODELS = [transforms, lists_and_indices, fused_operators]
