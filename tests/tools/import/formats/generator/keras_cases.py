"""Whole models and weights alone, from Keras 3 and Keras 2."""

import keras
import numpy as np
import tf_keras
from case import STEPS, Case


def chain(k):
    layers = k.layers
    inner = k.Sequential(
        [
            layers.Dense(5, activation="gelu"),
            layers.BatchNormalization(),
            layers.Dense(4),
        ]
    )
    return k.Sequential(
        [
            k.Input((None, 3)),
            layers.Conv1D(4, 3, padding="causal", dilation_rate=2, activation="elu"),
            layers.LSTM(5, activation="relu", return_sequences=True, dropout=0.1),
            layers.LayerNormalization(),
            layers.GRU(
                4,
                recurrent_activation="hard_sigmoid",
                reset_after=False,
                return_sequences=True,
            ),
            layers.Dropout(0.5),
            layers.PReLU(shared_axes=[1]),
            layers.SimpleRNN(
                4, activation="softsign", use_bias=False, return_sequences=True
            ),
            inner,
            layers.LeakyReLU(0.1),
            layers.TimeDistributed(layers.Dense(3, activation="softmax")),
        ]
    )


def rnnoise(k):
    """Branches, a shared layer and two outputs."""
    layers = k.layers
    x = k.Input((None, 3))
    shared = layers.Dense(3, activation="tanh")
    dense = shared(x)
    voice = layers.GRU(3, return_sequences=True)(dense)
    joined = layers.Concatenate()([dense, voice, x])
    noise = layers.GRU(3, activation="relu", return_sequences=True)(joined)
    mixed = layers.Multiply()(
        [layers.Subtract()([shared(noise), x]), layers.Average()([x, voice])]
    )
    return k.Model(
        x, [layers.ReLU(0.3, 0.2)(mixed), layers.Dense(1, activation="sigmoid")(voice)]
    )


def window(k):
    """Each step is a whole input."""
    layers = k.layers
    return k.Sequential(
        [
            k.Input((8, 6)),
            layers.Reshape((8, 6, 1)),
            layers.Rescaling(2, 0.1),
            layers.Conv2D(2, (3, 2), strides=(2, 1), padding="same", activation="selu"),
            layers.DepthwiseConv2D(2, depth_multiplier=2),
            layers.ZeroPadding2D(((1, 0), (0, 1))),
            layers.AveragePooling2D((2, 3), strides=1, padding="same"),
            layers.Conv2DTranspose(2, (3, 1), strides=2, padding="same"),
            layers.MaxPooling2D(),
            layers.UpSampling2D((2, 1), interpolation="bilinear"),
            layers.TimeDistributed(layers.Flatten()),
            layers.SeparableConv1D(4, 2),
            layers.Cropping1D((1, 2)),
            layers.Permute((2, 1)),
            layers.Bidirectional(layers.LSTM(3, return_sequences=True)),
            layers.GRU(3, go_backwards=True, return_sequences=True),
            layers.Conv1D(3, 2),
            layers.GlobalAveragePooling1D(),
        ]
    )


def plain(k):
    layers = k.layers
    return k.Sequential(
        [
            k.Input((None, 3)),
            layers.LSTM(
                4,
                activation="relu",
                recurrent_activation="hard_sigmoid",
                return_sequences=True,
                name="rnn",
            ),
            layers.BatchNormalization(name="norm"),
            layers.Dense(2, name="head"),
        ]
    )


def as_sequence(case, model, flags=""):
    x = case.uniform(1, STEPS, 3)
    outputs = keras.tree.flatten(model(x))
    case.expect(x[0], np.concatenate(outputs, -1)[0], flags)


def saved(case, model):
    case.randomise(model).save(case.path)
    return model


def write_states(folder):
    case = Case(folder / "keras_3_stateful.keras")
    lstm = keras.layers.LSTM(4, stateful=True)
    model = saved(case, keras.Sequential([keras.Input((2, 3), batch_size=1), lstm]))
    lstm.reset_state()
    x = case.uniform(STEPS, 1, 2, 3)
    case.expect(x, [model(step) for step in x])

    case = Case(folder / "keras_3_ports.keras")
    ports = [keras.Input(shape) for shape in ((1, 3), (4,), (4,))]
    y, *after = keras.layers.LSTM(4, return_state=True)(
        ports[0], initial_state=ports[1:]
    )
    model = saved(case, keras.Model(ports, [keras.layers.Dense(2)(y), *after]))
    x, state, outputs = (
        case.uniform(STEPS, 1, 1, 3),
        [np.zeros((1, 4), np.float32)] * 2,
        [],
    )
    for step in x:
        y, *state = model([step, *map(np.asarray, state)])
        outputs.append(y)
    case.expect(x, outputs)

    case = Case(folder / "keras_3_fixed.keras")
    gru = keras.layers.GRU(2, return_sequences=True)
    model = saved(case, keras.Sequential([keras.Input((STEPS, 3), name="x"), gru]))
    as_sequence(case, model, "--time-axis x=1")
    case.expect_refusal("--layers is only for", "--layers gru:gru", "_layers")


def write_normalised(folder):
    for name, k in (
        ("keras_3_normalised.keras", keras),
        ("keras_2_normalised.h5", tf_keras),
    ):
        case = Case(folder / name)
        given = k.layers.Normalization(mean=[1, 0, -2], variance=[4, 1, 0.5])
        learned = k.layers.Normalization()
        learned.adapt(case.uniform(2, 9, 3) * 3 + 1)
        model = k.Sequential([k.Input((None, 3)), given, learned])
        model.save(case.path)
        as_sequence(case, model)


def write_all(folder):
    write_normalised(folder)
    for name, k, build in (
        ("keras_3_chain.keras", keras, chain),
        ("keras_3_older_chain.h5", keras, chain),
        ("keras_2_chain.h5", tf_keras, chain),
        ("keras_2_newer_chain.keras", tf_keras, chain),
        ("keras_3_rnnoise.keras", keras, rnnoise),
        ("keras_2_rnnoise.h5", tf_keras, rnnoise),
    ):
        case = Case(folder / name)
        as_sequence(case, saved(case, build(k)))
    for name, k in ("keras_3_window.keras", keras), ("keras_2_window.h5", tf_keras):
        case = Case(folder / name)
        x = case.uniform(STEPS, 8, 6)
        case.expect(x, saved(case, window(k))(x))
    for name, k, slope in (
        ("keras_3_alone.weights.h5", keras, 1 / 6),
        ("keras_2_alone.h5", tf_keras, 0.2),
    ):
        case = Case(folder / name)
        model = case.randomise(plain(k))
        model.save_weights(str(case.path))
        as_sequence(
            case,
            model,
            f"--layers lstm=relu/hard_sigmoid={slope}:rnn,batch_norm:norm,linear:head",
        )
        case.expect_refusal("lstm=ACTIVATION/GATES", suffix="_unlisted")
    write_states(folder)
    case = Case(folder / "keras_3_masking.keras")
    saved(
        case,
        keras.Sequential(
            [keras.Input((None, 3)), keras.layers.Masking(), keras.layers.GRU(2)]
        ),
    )
    case.expect_refusal("mask")
