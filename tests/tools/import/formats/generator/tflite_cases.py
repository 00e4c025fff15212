"""What TensorFlow's converter writes, and as LiteRT runs it."""

import tempfile

import keras
import keras_cases
import numpy as np
import tensorflow as tf
import tf_keras
import tflite_fused
from ai_edge_litert import interpreter as litert
from case import STEPS, Case
from tensorflow.python.framework import convert_to_constants


def joined(*tensors):
    return tf.concat([tf.reshape(tf.cast(x, tf.float32), [-1]) for x in tensors], 0)


def arithmetic(x):
    a, b = x[0], x[1]
    whole = tf.cast(a * 20, tf.int32)
    return joined(
        *(
            f(a)
            for f in (
                tf.abs,
                tf.negative,
                tf.exp,
                tf.sin,
                tf.cos,
                tf.square,
                tf.sign,
                tf.tanh,
                tf.sigmoid,
            )
        ),
        *(
            f(a * 8)
            for f in (
                tf.floor,
                tf.math.ceil,
                tf.round,
                tf.nn.relu6,
                tf.nn.elu,
                tf.nn.leaky_relu,
                tf.nn.gelu,
            )
        ),
        *(
            f(a + 2)
            for f in (
                tf.sqrt,
                tf.math.rsqrt,
                tf.math.log,
                tf.nn.log_softmax,
                tf.nn.softmax,
            )
        ),
        *(
            f(a + 2, b + 2)
            for f in (
                tf.divide,
                tf.maximum,
                tf.minimum,
                tf.pow,
                tf.math.squared_difference,
            )
        ),
        *(
            f(a, b)
            for f in (
                tf.less,
                tf.less_equal,
                tf.greater,
                tf.greater_equal,
                tf.not_equal,
            )
        ),
        *(
            f(x, axis=1)
            for f in (
                tf.reduce_mean,
                tf.reduce_sum,
                tf.reduce_max,
                tf.reduce_min,
                tf.argmax,
                tf.argmin,
            )
        ),
        *(
            tf.nn.gelu(a, approximate=True),
            tf.clip_by_value(a * 2, -1, 1),
            tf.math.l2_normalize(x, -1),
        ),
        *(
            whole // 3,
            whole % 3,
            tf.one_hot(whole % 3, 3),
            tf.where((a > 0) | ~(b > 0), a, b),
            tf.add_n([a, b, a]),
        ),
        *(
            tf.cumsum(x, 1, exclusive=True, reverse=True),
            tf.matmul(x, x, transpose_b=True),
            tf.reduce_any(x > 0.9, 0),
        ),
        tf.abs(tf.signal.rfft(x, [8])),
        tf.math.imag(tf.signal.rfft(x, [4])),
    )


def rearranging(x):
    image = x[None, :, :, None]
    return joined(
        *(
            x[::-1, 1:5:2],
            x[..., -1],
            x[None, 1, ..., None],
            x[:-1, -3:],
            tf.slice(x, [1, 2], [-1, 3]),
        ),
        *(
            tf.transpose(x),
            tf.reverse(x, [1]),
            tf.tile(x, [2, 1]),
            tf.stack(tf.unstack(x), -1),
        ),
        *(
            *tf.split(x, [1, -1, 2], 1)[::-1],
            tf.gather(x, [3, 0], axis=1),
            tf.gather_nd(x, [[1, 2], [0, 5]]),
        ),
        *(
            tf.pad(x, [[1, 0], [2, 1]], mode)
            for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")
        ),
        *(
            tf.pad(x, [[0, 1], [1, 0]], constant_values=3),
            tf.broadcast_to(x[0], [2, 6]),
        ),
        tf.batch_to_space(
            tf.space_to_batch(image, [2, 3], [[1, 1], [0, 3]]) * 2,
            [2, 3],
            [[0, 1], [2, 0]],
        ),
        tf.space_to_batch(image, [2, 3], [[1, 1], [0, 3]]),
        *(tf.image.resize(image, [7, 4], method) for method in ("bilinear", "nearest")),
        tf.compat.v1.image.resize_bilinear(image, [7, 4], align_corners=True),
        tf.compat.v1.image.resize_nearest_neighbor(image, [7, 4]),
    )


def product_with(weights):
    return lambda x: tf.matmul(x, weights, transpose_b=True)


def images(k):
    layers = k.layers
    return k.Sequential(
        [
            k.Input((8, 6, 2)),
            layers.Conv2D(4, (3, 2), strides=(2, 1), padding="same", activation="relu"),
            layers.DepthwiseConv2D(2, depth_multiplier=2, dilation_rate=(1, 2)),
            layers.Conv2D(4, 1, groups=2),
            layers.AveragePooling2D((2, 3), strides=1, padding="same"),
            layers.Conv2DTranspose(2, (3, 1), strides=2, padding="same"),
            layers.Conv2DTranspose(2, (2, 3), strides=(1, 2)),
            layers.PReLU(shared_axes=[1, 2]),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(6, activation="tanh"),
        ]
    )


class Streaming(tf.Module):
    """A cache and a running mean, in resource variables."""

    def __init__(self, case):
        self.cache = tf.Variable(case.uniform(1, 4, 3))
        self.mean = tf.Variable(tf.zeros(2))
        self.kernel = case.uniform(3, 3, 2)

    @tf.function(input_signature=[tf.TensorSpec([1, 1, 3])])
    def __call__(self, x):
        frames = tf.concat([self.cache, x], 1)
        self.cache.assign(frames[:, 1:])
        y = tf.nn.conv1d(frames, self.kernel, 1, "VALID", dilations=2)
        self.mean.assign(0.5 * self.mean + y[0, 0])
        return tf.cond(x[0, 0, 0] > 0, lambda: y * self.mean, lambda: y - 1)


def converter_of(function, *shapes):
    specs = [
        tf.TensorSpec(shape, name=name)
        for name, shape in zip("xab", shapes, strict=False)
    ]
    concrete = tf.function(function).get_concrete_function(*specs)
    frozen = convert_to_constants.convert_variables_to_constants_v2(
        concrete, lower_control_flow=False
    )
    return tf.lite.TFLiteConverter.from_concrete_functions([frozen])


def quantised(converter, steps=None, types=tf.lite.OpsSet.TFLITE_BUILTINS_INT8):
    """With no `steps`, only the weights. Otherwise with ranges that clamp."""
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if steps is not None:
        converter.representative_dataset = lambda: ([x * 0.7] for x in steps)
        converter.target_spec.supported_ops = [types, tf.lite.OpsSet.TFLITE_BUILTINS]
    return converter


def invoke(path, steps):
    """Quantised ports take and give real numbers."""
    runner = litert.Interpreter(
        str(path), experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF
    )
    runner.allocate_tensors()
    (source,), (result,) = runner.get_input_details(), runner.get_output_details()
    for x in steps:
        scale, zero = source["quantization"]
        given = np.clip(np.round(x / scale) + zero, -128, 127) if scale else x
        runner.set_tensor(source["index"], given.astype(source["dtype"]))
        runner.invoke()
        scale, zero = result["quantization"]
        yield (np.float32(runner.get_tensor(result["index"])) - zero) * (scale or 1)


def add(case, converter, steps, least_db=90):
    case.path.write_bytes(converter.convert())
    case.expect(steps, list(invoke(case.path, steps)), least_db=least_db)


def write_types(folder):
    for name, least_db in ("float", 90), ("half", 90), ("int8", 27), ("int16", 60):
        case = Case(folder / f"tflite_images_{name}.tflite")
        x = case.uniform(STEPS, 1, 8, 6, 2)
        converter = tf.lite.TFLiteConverter.from_keras_model(
            case.randomise(images(tf_keras))
        )
        if name == "half":
            quantised(converter).target_spec.supported_types = [tf.float16]
        elif name == "int8":
            quantised(converter, x).inference_input_type = (
                converter.inference_output_type
            ) = tf.int8
        elif name == "int16":
            quantised(
                converter,
                x,
                tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
            )
        add(case, converter, x, least_db)
    for name, block in ("wide", None), ("sparse", 1), ("blocks", 4):
        case = Case(folder / f"tflite_{name}.tflite")
        weights = case.uniform(80, 96)

        if block:
            weights *= np.repeat(case.uniform(80, 96 // block) > 0.8, block, 1)
        converter = converter_of(product_with(weights), [1, 96])
        if block:
            converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
        add(
            case,
            converter if block else quantised(converter),
            case.uniform(STEPS, 1, 96),
            90 if block else 35,
        )


def write_recurrent(folder):
    for name, frames, least_db in (
        ("fused", 1, 90),
        ("fused_window", 3, 90),
        ("fused_int8", 1, 25),
    ):
        case = Case(folder / f"tflite_{name}.tflite")
        lstm = tf_keras.layers.LSTM(5, return_sequences=True)
        model = case.randomise(
            tf_keras.Sequential([tf_keras.Input((frames, 3), batch_size=1), lstm])
        )
        converter, x = (
            tf.lite.TFLiteConverter.from_keras_model(model),
            case.uniform(STEPS, 1, frames, 3),
        )
        add(
            case,
            quantised(converter, x * 2) if "int8" in name else converter,
            x,
            least_db,
        )

    for frames in 1, STEPS:
        case = Case(folder / f"tflite_loop_{frames}.tflite")
        cells = [
            keras.layers.GRU(4, return_sequences=True),
            keras.layers.LSTM(2, return_sequences=True),
        ]
        model = case.randomise(keras.Sequential([keras.Input((None, 3)), *cells]))
        case.path.write_bytes(converter_of(model, [1, frames, 3]).convert())
        x = case.uniform(1, STEPS, 3)
        case.expect(x[0], model(x)[0], "--time-axis x=1", suffix="_streamed")
        if frames == 1:
            case.expect_refusal("--time-axis x=")
        else:
            case.expect(x, list(invoke(case.path, [x])))

    case = Case(folder / "tflite_ports.tflite")
    lstm, head = (
        keras.layers.LSTM(4, return_state=True, return_sequences=True),
        keras.layers.Dense(2),
    )
    x = case.uniform(1, STEPS, 3)
    head(lstm(x)[0])
    case.randomise(lstm)

    def step(x, *state):
        y, *state = lstm(x, initial_state=list(state))
        return head(y), *state

    case.path.write_bytes(converter_of(step, [1, 1, 3], [1, 4], [1, 4]).convert())
    case.expect(x[0], head(lstm(x)[0])[0])


def write_fused(folder):
    for name, build in (
        ("svdf", tflite_fused.svdf),
        ("peepholes", lambda case: tflite_fused.lstm(case, coupled=False)),
        ("coupled", lambda case: tflite_fused.lstm(case, coupled=True)),
    ):
        case = Case(folder / f"tflite_{name}.tflite")
        contents, shape = build(case)
        case.path.write_bytes(contents)
        x = case.uniform(STEPS, *shape)
        case.expect(x, list(invoke(case.path, x)))


def write_signatures(folder):
    case = Case(folder / "tflite_signatures.tflite")
    module, spec = tf.Module(), [tf.TensorSpec([1, 3])]
    module.decode = tf.function(lambda x: tf.tanh(-x), input_signature=spec)
    module.encode = tf.function(lambda x: tf.exp(-x), input_signature=spec)
    with tempfile.TemporaryDirectory() as saved:
        both = {"decode": module.decode, "encode": module.encode}
        tf.saved_model.save(module, saved, both)
        case.path.write_bytes(tf.lite.TFLiteConverter.from_saved_model(saved).convert())
    x = case.uniform(STEPS, 1, 3)
    case.expect(x, list(invoke(case.path, x)))
    runner = litert.Interpreter(str(case.path)).get_signature_runner("encode")
    (output,) = runner.get_output_details().values()
    case.expect(x, np.exp(-x), f"--keep-output {output['name']}", suffix="_second")


def write_all(folder):
    write_fused(folder)
    write_signatures(folder)
    for function in arithmetic, rearranging:
        case = Case(folder / f"tflite_{function.__name__}.tflite")
        add(case, converter_of(function, [4, 6]), case.uniform(STEPS, 4, 6))
    write_types(folder)
    write_recurrent(folder)

    case = Case(folder / "tflite_variables.tflite")
    module = Streaming(case)
    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [module.__call__.get_concrete_function()], module
    )
    add(case, converter, case.uniform(STEPS, 1, 1, 3))

    case = Case(folder / "tflite_causal.tflite")
    convolutions = [
        keras.layers.Conv1D(3, 3, padding="causal", activation="tanh") for _ in range(2)
    ]
    model = case.randomise(
        keras.Sequential([keras.Input((None, 3)), *convolutions, keras.layers.Dense(2)])
    )
    case.path.write_bytes(converter_of(model, [1, STEPS, 3]).convert())
    keras_cases.as_sequence(case, model, "--time-axis x=1")

    case = Case(folder / "tflite_unknown.tflite")
    case.path.write_bytes(
        converter_of(lambda x: tf.math.top_k(x, 2).values, [5]).convert()
    )
    case.expect_refusal("TOPK_V2 node")
