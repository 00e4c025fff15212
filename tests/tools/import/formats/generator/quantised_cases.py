"""ONNX models after ONNX Runtime's quantisers, and as it runs them."""

import tempfile
from pathlib import Path

import onnx
import onnxruntime
from case import STEPS, Case
from onnx import numpy_helper, parser
from onnxruntime import quantization as q
from onnxruntime.quantization import matmul_nbits_quantizer as nbits

# Each has the shape of x, those of its weights, and its nodes.
WIDE = [1, 96], {"w": (96, 80)}, "y = MatMul(x, w)"
MIXED = (
    [1, 2, 6, 4],
    {"k": (3, 2, 3, 2), "c": (3,), "w": (3, 8), "g": (5, 8), "b": (5,)},
    """
    conv = Conv<pads = [1, 0, 1, 1]>(x, k, c)
    leaky = LeakyRelu<alpha = 0.2>(conv)
    gate = Sigmoid(conv)
    gated = Mul(leaky, gate)
    sum = Add(gated, conv)
    most = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(sum)
    mean = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(sum)
    both = Concat<axis = 2>(most, mean)
    pooled = GlobalAveragePool(both)
    flat = Flatten(pooled)
    wide = MatMul(flat, w)
    positive = Relu(wide)
    y = Gemm<transB = 1, alpha = 0.5>(positive, g, b)
    """,
)
LSTM = (
    [3, 1, 6],
    {"w": (2, 20, 6), "r": (2, 20, 5), "b": (2, 40), "d": (5, 6), "c": (6,)},
    """
    all = LSTM<hidden_size = 5, direction = "bidirectional">(x, w, r, b)
    product = MatMul(all, d)
    y = Add(product, c)
    """,
)


def make_model(case, shape, weights, nodes):
    text = '<ir_version: 10, opset_import: ["": 21]>'
    text += f"net (float{shape} x) => (float[] y) {{{nodes}}}"
    model = parser.parse_model(text)
    for name, sizes in weights.items():
        model.graph.initializer.append(
            numpy_helper.from_array(case.uniform(*sizes, limit=0.5), name)
        )
    for node in model.graph.node:
        node.name = node.output[0]
    return onnx.shape_inference.infer_shapes(model)


class Samples(q.CalibrationDataReader):
    def __init__(self, steps):
        self._steps = iter(steps)

    def get_next(self):
        return next(({"x": x} for x in self._steps), None)


def static(form, **options):
    """Calibrated on quieter inputs, so that the ranges clamp."""
    return lambda model, path, x: q.quantize_static(
        model, path, Samples(x * 0.6), form, **options
    )


def dynamic(**options):
    return lambda model, path, _: q.quantize_dynamic(model, path, **options)


def fused(model, path, x):
    with tempfile.TemporaryDirectory() as folder:
        dynamic()(model, Path(folder) / "plain.onnx", x)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = (
            onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        )
        options.optimized_model_filepath = str(path)
        onnxruntime.InferenceSession(Path(folder) / "plain.onnx", options)


def four_bits(model, path, _):
    quantiser = nbits.MatMulNBitsQuantizer(model, block_size=32, is_symmetric=False)
    quantiser.process()
    onnx.save(quantiser.model.model, path)


def unchanged(model, path, _):
    onnx.save(model, path)


def by_hand(nodes):
    constants = """
    scale = Constant<value = float {0.004}>()
    zero = Constant<value = int8 {-20}>()
    scales = Constant<value = float[3] {0.002, 0.004, 0.1}>()
    zeros = Constant<value = uint8[3] {0, 100, 255}>()
    seven = Constant<value = int8 {7}>()
    """
    return [2, 3], {}, constants + nodes


def exact_session(path):
    """Without VNNI, its products by signed bytes would saturate."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(path, options)


def write_all(folder):
    unsigned, short = q.QuantType.QUInt8, q.QuantType.QInt16
    operators = q.QuantFormat.QOperator
    for name, graph, quantise, least_db in (
        ("wide", WIDE, dynamic(), 35),
        ("wide_zero_points", WIDE, dynamic(per_channel=True, weight_type=unsigned), 35),
        ("four_bits", WIDE, four_bits, 90),
        ("dynamic", MIXED, dynamic(weight_type=unsigned), 35),
        ("dynamic_lstm", LSTM, dynamic(per_channel=True), 35),
        ("dynamic_fused", LSTM, fused, 35),
        ("qdq", MIXED, static(q.QuantFormat.QDQ, per_channel=True), 35),
        ("qdq_16", MIXED, static(q.QuantFormat.QDQ, activation_type=short), 80),
        (
            "operators",
            MIXED,
            static(operators, per_channel=True, activation_type=unsigned),
            35,
        ),
        (
            "integers",
            by_hand("n = QuantizeLinear(x, scale, zero) y = Cast<to = 1>(n)"),
            unchanged,
            120,
        ),
        (
            "by_channel",
            by_hand(
                "n = QuantizeLinear(x, scales, zeros) "
                "y = DequantizeLinear(n, scales, zeros)"
            ),
            unchanged,
            25,
        ),
        (
            "narrowed",
            by_hand(
                "n = QuantizeLinear(x, scale, zero) m = Clip(n, zero, seven) "
                "y = DequantizeLinear(m, scale, zero)"
            ),
            unchanged,
            120,
        ),
    ):
        case = Case(folder / f"onnx_{name}.onnx")
        x = case.uniform(STEPS, *graph[0])
        quantise(make_model(case, *graph), case.path, x)
        session = exact_session(case.path)
        case.expect(
            x, [session.run(None, {"x": step})[0] for step in x], least_db=least_db
        )
    case = Case(folder / "onnx_unscaled.onnx")
    onnx.save(
        make_model(
            case, [3], {}, "n, s, z = DynamicQuantizeLinear(x) y = Cast<to = 1>(n)"
        ),
        case.path,
    )
    case.expect_refusal("only a product may read")
