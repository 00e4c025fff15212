"""Models that run within a step, one for each family of operators."""

import numpy as np
import onnx
from net import END, Net
from onnx import TensorProto, helper, numpy_helper


def activations() -> Net:
    n = Net()
    x = n.input("x", 1, 5)
    plain = "Relu Sigmoid Tanh Softplus Softsign HardSwish Mish Selu Gelu Erf Exp Neg"
    n.outputs(**{op: n.op(op, x) for op in plain.split()})
    n.outputs(
        **{op: n.op(op, x, alpha=0.3) for op in ("Elu", "Celu", "LeakyRelu")},
        hard=n.op("HardSigmoid", x, alpha=0.4, beta=0.3),
        gelu_tanh=n.op("Gelu", x, approximate="tanh"),
        prelu=n.op("PRelu", x, n.random(5)),
        clip=n.op("Clip", x, -0.5, 0.7),
        clip_above=n.op("Clip", x, "", 0.7),
    )
    return n


def arithmetic() -> Net:
    n = Net()
    x = n.input("x", 2, 3)
    column = n.input("column", 2, 1)
    positive = n.op("Add", n.op("Abs", x), 0.5)
    n.outputs(
        **{op: n.op(op, column, positive) for op in ("Add", "Sub", "Mul", "Div")},
        **{
            op: n.op(op, x, column, n.random(3)) for op in ("Sum", "Mean", "Min", "Max")
        },
        **{op: n.op(op, positive) for op in ("Sqrt", "Log", "Reciprocal")},
        **{f"pow{p}": n.op("Pow", positive, p) for p in (0.5, 1.7, 2.0, 3.0)},
        unbounded=n.op("Max", x, -np.inf),
        from_constant=n.op("Sub", 1.0, n.op("Transpose", x)),
    )
    return n


def reductions() -> Net:
    n = Net()
    x = n.input("x", 2, 3, 4)
    kinds = "Sum Mean Max Min L1 L2 SumSquare LogSumExp"
    n.outputs(**{kind: n.op(f"Reduce{kind}", x, [0, -1]) for kind in kinds.split()})
    n.outputs(
        everything=n.op("ReduceMean", x, keepdims=0),
        pool=n.op("GlobalMaxPool", x),
        softmax=n.op("Softmax", x, axis=1),
        log_softmax=n.op("LogSoftmax", x),
        layer=n.op("LayerNormalization", x, n.random(3, 4), n.random(3, 4), axis=1),
        instance=n.op("InstanceNormalization", x, n.random(3), n.random(3)),
    )
    return n


def opset_9() -> Net:
    """Attributes that later became inputs, and Softmax over several axes."""
    n = Net(9)
    x = n.input("x", 2, 3, 2)
    n.outputs(
        softmax=n.op("Softmax", x),
        clip=n.op("Clip", x, min=-0.5),
        pad=n.op("Pad", x, pads=[0, 1, 0, 0, 0, 2], value=0.5),
        slice=n.op("Slice", x, starts=[1], ends=[END], axes=[1]),
        split=n.node("Split", 2, x, axis=1, split=[1, 2])[1],
        mean=n.op("ReduceMean", n.op("Unsqueeze", x, axes=[0]), axes=[2]),
    )
    return n


def rearranging() -> Net:
    n = Net()
    x = n.input("x", 2, 5)
    modes = ("reflect", "edge", "wrap")
    n.outputs(
        **{mode: n.op("Pad", x, [0, 3, 1, 2], mode=mode) for mode in modes},
        crop_and_wrap=n.op("Pad", x, [0, -1, 0, 2], mode="wrap"),
        crop=n.op("Pad", x, [-1, 2], 0.5, [1]),
        reverse=n.op("Slice", x, [-1], [-END], [1], [-2]),
        split=n.node("Split", 2, x, axis=1, num_outputs=2)[1],
        gather=n.op("Gather", x, np.array([[4, 0], [-2, 0]]), axis=1),
        concat=n.op("Concat", n.op("Tanh", x), n.random(2, 1), x, axis=-1),
        tile=n.op("Tile", n.op("Transpose", x), [1, 2]),
        expand=n.op("Expand", n.op("Unsqueeze", x, [1]), [2, 1]),
        scatter=n.op("ScatterND", x, np.array([[1, 2], [0, 0]]), n.random(2)),
        where=n.op("Where", n.random(5) > 0, x, n.op("Dropout", n.op("Neg", x))),
    )
    return n


def shape_arithmetic() -> Net:
    n = Net()
    x = n.input("x", "batch", 6)
    width = n.op("Shape", x, start=1)
    half = n.op("Div", n.op("Add", width, [1]), [2])
    wanted = n.op("Concat", [-1], half, axis=0)
    ones = n.op("ConstantOfShape", [2], value=numpy_helper.from_array(np.array([2])))
    shape = n.op("Where", n.op("Equal", wanted, [-1]), ones, wanted)
    ramp = n.op("Range", np.array(1), n.op("Size", x), np.array(2))
    scale = n.op("Cos", n.op("Cast", ramp, to=TensorProto.FLOAT))
    folded = n.op("MatMul", n.op("Softmax", n.random(2, 2)), n.random(2, 3))
    y = n.op("Mul", n.op("Reshape", x, shape), scale)
    n.outputs(y=n.op("Flatten", n.op("Add", y, folded), axis=0))
    return n


def products() -> Net:
    n = Net()
    x = n.input("x", 3, 4)
    n.outputs(
        gemm=n.op(
            "Gemm",
            x,
            n.random(2, 3),
            n.random(2),
            transA=1,
            transB=1,
            alpha=0.5,
            beta=2.0,
        ),
        left=n.op("MatMul", n.random(2, 3), x),
        vector=n.op("MatMul", x, n.random(4)),
        grouped=n.op("MatMul", n.op("Unsqueeze", x, [1]), n.random(3, 4, 2)),
        einsum=n.op("Einsum", x, n.random(3, 4, 2), equation="gi,gio->og"),
        implicit=n.op("Einsum", x, n.random(2, 4), equation="...i,oi"),
        attention=n.op("MatMul", x, n.op("Transpose", x)),
    )
    return n


def convolutions() -> Net:
    n = Net()
    x = n.input("x", 1, 4, 7)
    image = n.op("Reshape", x, [1, 2, 2, 7])
    n.outputs(
        strided=n.op(
            "Conv", x, n.random(3, 4, 3), n.random(3), strides=[2], pads=[2, 1]
        ),
        dilated=n.op("Conv", x, n.random(2, 4, 2), dilations=[3]),
        grouped=n.op(
            "Conv", x, n.random(6, 2, 2), n.random(6), group=2, auto_pad="SAME_LOWER"
        ),
        depthwise=n.op(
            "Conv",
            x,
            n.random(4, 1, 3),
            n.random(4),
            group=4,
            strides=[2],
            auto_pad="SAME_UPPER",
        ),
        rows=n.op("Conv", image, n.random(1, 2, 1, 3), pads=[1, 1, 0, 0]),
        max_pool=n.op("MaxPool", x, kernel_shape=[3], strides=[2], pads=[1, 1]),
        mean_pool=n.op("AveragePool", x, kernel_shape=[2], strides=[2]),
    )
    return n


def transposed_convolutions() -> Net:
    n = Net()
    x = n.input("x", 2, 4, 5)
    image = n.op("Reshape", x, [1, 2, 4, 5])

    def spread(taps: int, **attributes: object) -> str:
        return n.op("ConvTranspose", x, n.random(4, 3, taps), **attributes)

    n.outputs(
        cropped=spread(5, strides=[2], pads=[2, 1], output_padding=[1]),
        gaps=spread(2, strides=[3], auto_pad="VALID"),
        dilated=spread(4, strides=[4], dilations=[6]),
        upper=spread(3, strides=[2], auto_pad="SAME_UPPER"),
        lower=spread(3, strides=[2], auto_pad="SAME_LOWER"),
        sized=spread(4, strides=[2], output_shape=[9]),
        grouped=n.op("ConvTranspose", x, n.random(4, 3, 2), n.random(6), group=2),
        planar=n.op("ConvTranspose", image, n.random(2, 1, 2, 3), strides=[1, 2]),
    )
    return n


def logic() -> Net:
    n = Net()
    x = n.input("x", 2, 4)
    # Clipping makes ties.
    a = n.op("Clip", x, -0.5, 0.5)
    b = n.op("Clip", n.input("row", 4), -0.5, 0.5)
    comparisons = ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
    positive = n.op("Greater", x, 0.0)
    truths = {op: n.op(op, a, b) for op in comparisons}
    truths |= {op: n.op(op, positive, truths["Less"]) for op in ("And", "Or", "Xor")}
    truths["Not"] = n.op("Not", n.op("Cast", positive, to=TensorProto.BOOL))
    truths["tiny"] = n.op("Less", 0.0, n.op("Mul", x, 1e-30))
    n.outputs(
        **{op: n.op("Cast", y, to=TensorProto.FLOAT) for op, y in truths.items()},
        nan_if_true=n.op("Where", positive, n.op("Log", x), b),
        nan_if_false=n.op("Where", truths["Not"], -1.0, n.op("Sqrt", x)),
        infinite=n.op("Where", positive, x, n.op("Exp", n.op("Mul", x, 200.0))),
    )
    return n


def foldable() -> Net:
    """One matrix: two of three taps meet only padding, and the rest folds in."""
    n = Net()
    y = n.op("Conv", n.input("x", 1, 4, 1), n.random(5, 4, 3), n.random(5), pads=[1, 1])
    y = n.op("BatchNormalization", y, *n.random(3, 5), n.random(5) + 2)
    n.op("MatMul", y, n.random(1, 3))
    n.outputs(y=n.op("Div", n.op("Sub", y, n.random(5, 1)), 3.0))
    return n


def stored_types() -> Net:
    n = Net()
    x = n.input("x", 1, 3)
    for dtype in (np.float16, np.float64, np.int8):
        values = (9 * n.random(3, 2)).astype(dtype)
        code = helper.np_dtype_to_tensor_dtype(values.dtype)
        listed = f"{values.dtype}_list"
        n.graph.initializer.append(helper.make_tensor(listed, code, [3, 2], values))
        for name, stored in (
            (f"{values.dtype}_raw", n.constant(values)),
            (listed, listed),
        ):
            n.output(
                f"y_{name}",
                n.op("MatMul", x, n.op("Cast", stored, to=TensorProto.FLOAT)),
            )
    values_proto = numpy_helper.from_array(n.random(2), "sparse")
    indices = numpy_helper.from_array(np.array([[0, 1], [2, 0]]))
    n.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values_proto, indices, [3, 2])
    )
    also_input = n.constant(n.random(3, 2))
    n.graph.input.append(
        helper.make_tensor_value_info(also_input, TensorProto.FLOAT, [3, 2])
    )
    quantized = (99 * n.random(3)).astype(np.int8)
    n.outputs(
        y_sparse=n.op("MatMul", x, "sparse"),
        y_input=n.op("MatMul", x, also_input),
        y_quantized=n.op(
            "Mul",
            x,
            n.op("DequantizeLinear", quantized, n.random(3), quantized // 2, axis=0),
        ),
    )
    return n


def branches() -> Net:
    n = Net()
    x = n.input("x", 1, 3)
    rate = n.integer_input("rate", 8000)
    graphs = {}
    for name, op in (("then_branch", "Tanh"), ("else_branch", "Exp")):
        branch = Net(prefix=name)
        branch.output(name, branch.op(op, x))
        graphs[name] = branch.graph
    n.outputs(y=n.op("If", n.op("Equal", rate, np.array(16000)), **graphs))
    return n


def running_sums() -> Net:
    n = Net()
    x = n.input("x", 2, 5, 1)
    n.outputs(
        plain=n.op("CumSum", x, np.array(1)),
        exclusive=n.op("CumSum", x, np.array(-2), exclusive=1),
        reverse=n.op("CumSum", x, np.array(0), reverse=1),
        both=n.op("CumSum", x, np.array(1), exclusive=1, reverse=1),
        single=n.op("CumSum", x, np.array(2), exclusive=1),
    )
    return n


def group_norm(opset: int, scales: int) -> Net:
    n = Net(opset)
    x = n.input("x", "time", 6, 2)
    n.outputs(y=n.op("GroupNormalization", x, *n.random(2, scales), num_groups=2))
    return n


def group_norm_18() -> Net:
    return group_norm(18, scales=2)


def group_norm_21() -> Net:
    return group_norm(21, scales=6)


def resizing() -> Net:
    n = Net()
    x = n.input("x", "time", 4)

    def resize(scale: float, **attributes: str) -> str:
        return n.op("Resize", x, "", np.array([1, scale], np.float32), **attributes)

    for mode in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"):
        for scale in (0.3, 1.7):
            y = resize(scale, mode="linear", coordinate_transformation_mode=mode)
            n.output(f"{mode}_{scale}", y)
    for mode in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
        y = resize(2, nearest_mode=mode, coordinate_transformation_mode="asymmetric")
        n.output(mode, y)
    sizes = n.op("Concat", n.op("Shape", x, end=1), [7], axis=0)
    n.outputs(
        sizes=n.op("Resize", x, "", "", sizes, mode="linear"),
        axes=n.op("Resize", x, "", "", [3], axes=[1]),
    )
    return n


def older_resizing(op: str, opset: int, scale: float) -> Net:
    n = Net(opset)
    x, scales = n.input("x", 2, 5), np.array([2, scale], np.float32)
    n.outputs(
        **{mode: n.op(op, x, scales, mode=mode) for mode in ("nearest", "linear")}
    )
    return n


def upsample_9() -> Net:
    return older_resizing("Upsample", 9, 1.5)


def resize_10() -> Net:
    return older_resizing("Resize", 10, 0.7)


def function(text: str, overload: str = "") -> onnx.FunctionProto:
    header = '<domain: "local", opset_import: ["": 20, "local": 1]>'
    proto = onnx.parser.parse_function(header + text)
    proto.overload = overload
    return proto


def functions() -> Net:
    """Their tensors share names with one another and with the graph."""
    n = Net()
    n.functions = [
        function(
            "Leak <a: float = 0.3> (x) => (y) {y = LeakyRelu<alpha: float = @a>(x)}"
        ),
        function("Leak (x) => (y) {y = Tanh(x)}", overload="smooth"),
        function("Bound (x, low, high) => (y) {y = Clip(x, low, high)}"),
        function(
            """Block <slope> (y, flag) => (x, t) {
                t = local.Leak<a: float = @slope>(y)
                x = If(flag) <
                    then_branch = yes () => (float[3] u) {u = local.Leak(t)},
                    else_branch = no () => (float[3] v) {v = Mul(t, y)}
                >
            }"""
        ),
    ]
    x = n.input("x", 3)
    y, inner = n.node("Block", 2, x, np.array(True), slope=0.5, domain="local")
    n.outputs(
        y=n.node("Block", 2, y, np.array(False), slope=2.0, domain="local")[0],
        inner=inner,
        bounded=n.op("Bound", x, -0.5, domain="local"),
    )
    smooth = n.op("Leak", x, domain="local")
    n.graph.node[-1].overload = "smooth"
    n.outputs(smooth=smooth)
    return n


MODELS = [
    running_sums,
    group_norm_18,
    group_norm_21,
    resizing,
    upsample_9,
    resize_10,
    functions,
    activations,
    arithmetic,
    reductions,
    opset_9,
    rearranging,
    shape_arithmetic,
    products,
    convolutions,
    transposed_convolutions,
    logic,
    foldable,
    stored_types,
    branches,
]
