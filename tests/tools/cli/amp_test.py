"""Amplifier files, against NumPy on the whole sequence."""

import copy
import json
from pathlib import Path

import json_models as other
import nam_models as nam
import numpy as np
import pytest
from driver import FORMAT_1_MODEL, fail, run, snr_db, succeed, uniform
from onnx_fixtures import inspect

SAMPLES = 300
AUDIO = uniform(1, SAMPLES).astype(float)


def after_silence(samples, audio=AUDIO):
    return np.pad(audio, ((0, 0), (samples, 0)))


# Longer than any of these WaveNets reaches.
SETTLED = after_silence(200)


def convert(file, *flags, name="amp.nam"):
    Path(name).write_text(json.dumps(file))
    return succeed("convert", name, "-o", "m.smm", *flags)


def check(file, expected, *flags, audio=AUDIO):
    report = convert(file, *flags)
    expected = expected[:, -SAMPLES:].T
    actual = run(audio.T.astype(np.float32))
    assert snr_db(expected, actual) > 110
    # Biases can make most of an output a constant.
    assert snr_db(expected - expected.mean(0), actual - expected.mean(0)) > 60
    return report


def small():
    return nam.wavenet(SETTLED, nam.array(3, 1))


@pytest.mark.parametrize("gated", [False, True])
def test_a_wavenet_of_two_arrays_starts_settled(gated):
    arrays = nam.array(16, 8, gated=gated), nam.array(8, 1, 16, gated=gated)
    check(*nam.wavenet(SETTLED, *arrays))
    assert len(np.unique(run(np.zeros((50, 1), np.float32)))) == 1


@pytest.mark.parametrize(
    "activation",
    [
        *("Fasttanh", "Hardtanh", "ReLU", "LeakyReLU", "PReLU", "Sigmoid", "SiLU"),
        *("Hardswish", "Softsign", "LeakyHardtanh"),
        {"type": "Hardtanh", "min_val": -1.0, "max_val": 1.0},
        {"type": "LeakyReLU", "negative_slope": 0.3},
        {"type": "PReLU", "negative_slopes": [0.5, -2, 0]},
        {"type": "LeakyHardtanh", "min_val": -0.2, "max_val": 0.4, "max_slope": 0.5},
    ],
    ids=str,
)
def test_each_activation(activation):
    check(*nam.wavenet(SETTLED, nam.array(3, 1, activation=activation)))


def test_films_groups_gates_heads_and_a_nested_condition():
    check(*nam.everything(SETTLED))


@pytest.mark.parametrize("layers", [1, 2])
def test_an_lstm_starts_after_half_a_second_of_silence(layers):
    # So short that the stored state still shows.
    check(*nam.lstm(after_silence(2), 6, layers, sample_rate=4))


def test_convnets_and_impulse_responses():
    check(*nam.convnet(SETTLED, batchnorm=True))
    check(*nam.convnet(SETTLED, batchnorm=False))
    check(*nam.linear(AUDIO, 100))


@pytest.mark.parametrize(
    ("flags", "index"),
    [((), 1), (("--quality", 0), 0), (("--quality", 0.49), 0), (("--quality", 0.5), 1)],
)
def test_quality_picks_from_a_container(flags, index):
    models = nam.linear(AUDIO, 3), small()
    file = nam.container(*(model for model, _ in models))
    assert f"size {index + 1} of the 2" in check(file, models[index][1], *flags)


@pytest.mark.parametrize(("quality", "channels"), [(0, 2), (0.5, 3), (1, 5)])
def test_quality_slims_a_wavenet(quality, channels):
    kwargs = {"allowed_channels": [2, 3, 5]}
    slimmable = {"method": "slice_channels_uniform", "kwargs": kwargs}
    array = nam.array(5, 1, slimmable=slimmable)
    check(*nam.wavenet(SETTLED, array, keep=channels), "--quality", quality)


def test_a_containers_model_is_not_slimmed_too():
    array = nam.array(4, 1, slimmable={"method": "slice_channels_uniform"})
    file, y = nam.wavenet(SETTLED, array)
    check(nam.container(file), y, "--quality", 0.3)


def test_what_the_engines_pass_over_changes_nothing():
    file, y = nam.wavenet(SETTLED, nam.array(3, 1, gated=True))
    file["config"]["layers"][0]["secondary_activation"] = "ReLU"
    file |= {"volume": 12, "sample_rate": 0, "metadata": {"gain": 1e39}}
    assert 'the key "volume" has no effect' in check(file, y)
    chain = other.Chain(AUDIO).dense(1, "tanh")
    chain.file["layers"].insert(
        0, {"type": "unknown", "shape": [[None, 1]], "weights": []}
    )
    check(chain.file, chain.y)


def test_a_layer_of_zeros_leaves_the_one_before_it_unread():
    chain = other.Chain(AUDIO).conv1d(3, 2, 5).dense(4).dense(2).conv1d(16, 2, 1)
    layers = chain.dense(1).file["layers"]
    layers[3]["weights"][0] = np.zeros((2, 2, 16)).tolist()
    hidden, (weights, bias) = np.tanh(layers[3]["weights"][1]), layers[4]["weights"]
    convert(chain.file)
    actual = run(AUDIO.T.astype(np.float32))
    np.testing.assert_allclose(actual - (hidden @ weights + bias), 0, atol=1e-5)


def test_quality_is_not_passed_over_in_silence():
    assert "changes nothing" in convert(small()[0], "--quality", 0)
    np.save("w.npy", uniform(2, 2))
    assert "only for .nam" in fail("convert", "w.npy", "-o", "x", "--quality", 0)
    assert "0 to 1" in fail("convert", "amp.nam", "-o", "x", "--quality", "nan", code=2)


def test_rtneural_layers_start_from_zeros():
    for chain in other.every_layer(AUDIO), other.pictures(AUDIO):
        check(chain.file, chain.y)


def test_aida_x_has_gains_knobs_a_skip_and_a_warm_start():
    audio = np.r_[AUDIO, uniform(2, SAMPLES)]
    x = after_silence(2048, audio * [[10 ** (6 / 20)], [1], [1]])
    chain = other.Chain(x).cell("lstm", 12).dense(1)
    more = {"in_gain": 6, "out_gain": -20, "in_skip": 1}
    file = chain.file | more | {"metadata": {"samplerate": "44100", "name": "Tweed"}}
    assert "knobs" in check(file, (chain.y + x[0]) / 10, audio=audio)
    assert (inspect()["sample_rate"], inspect()["metadata"]["name"]) == (44100, "Tweed")


def test_guitarml_forms():
    knob = np.r_[AUDIO, uniform(1, SAMPLES)[:, ::-1]]
    check(*other.proteus(knob, "LSTM"), audio=knob)
    check(*other.proteus(AUDIO, "GRU", layers=2, skip=0))
    assert "may click" in check(*other.smart_amp(AUDIO, "gated"))
    check(*other.smart_amp(AUDIO, "softgated"))
    check(*other.smart_amp(AUDIO, "tanh", gain=0.5))


def test_metadata_reaches_the_file_and_stays_text():
    name = 'Lead "<b>é\x1b[2J\n'
    inner = small()[0] | {"metadata": {"loudness": -24.5, "gain": None}}
    about = {"loudness": -9, "name": name, "date": {"year": 2026}, "ok": [True]}
    file = nam.container(inner) | {"sample_rate": 48000.0, "metadata": about}
    convert(file, "--dtype", "fixed16", "--sparsity", 0.1)
    assert inspect()["sample_rate"] == 48000
    expected = {"date.year": 2026, "loudness": -24.5, "name": name, "ok": "[true]"}
    assert inspect()["metadata"] == expected | {"source_format": "nam"}
    text = succeed("inspect", "m.smm")
    assert "Sample rate: 48000 Hz" in text
    assert "\x1b" not in text


def test_the_kept_file_has_its_settled_state_and_its_metadata():
    kept = FORMAT_1_MODEL.with_name("format_4_amp.smm")
    expected = small()[1][:, -SAMPLES:].T
    assert snr_db(expected, run(AUDIO.T.astype(np.float32), model=kept)) > 110
    about = json.loads(succeed("inspect", kept, "--json"))
    assert about["sample_rate"] == 48000
    assert about["metadata"] == {"loudness": -18.5, "name": "Kept"}


def test_bench_takes_blocks_and_gives_the_real_time_factor():
    convert(small()[0] | {"sample_rate": 44100})
    result = json.loads(succeed("bench", "m.smm", "--run", 64, "--json"))
    assert result["run"] == 64
    assert result["real_time_factor"] == pytest.approx(result["median_us"] * 0.0441)
    assert "does not state its sample rate" in convert(small()[0])
    assert "Real-time" not in succeed("bench", "m.smm", "--run", 2)
    succeed("inspect", "m.smm", "--html", "page.html")


def test_how_a_file_is_saved_or_named_changes_nothing():
    file = small()[0]
    convert(file)
    clean = Path("m.smm").read_bytes()
    text = json.dumps(file | {"notes": "Harmless"}, indent=2, sort_keys=True)
    Path("AMP.TXT").write_text("\n" + text, "utf-8-sig", newline="\r\n")
    succeed("convert", "AMP.TXT", "-o", "m.smm")
    assert Path("m.smm").read_bytes() == clean


FILES = {
    "nam": small()[0],
    "rtneural": other.every_layer(AUDIO[:, :2]).file,
    "proteus": other.proteus(AUDIO[:, :2], "GRU")[0],
    "smart": other.smart_amp(AUDIO[:, :2], "gated")[0],
}


@pytest.mark.parametrize(
    ("kind", "place", "value", "cause"),
    [
        ("nam", "version", "0.8.0", 'version is "0.8.0"'),
        ("nam", "architecture", "CatLSTM", '"CatLSTM"'),
        ("nam", "sample_rate", -5, "sample_rate is not a rate"),
        ("nam", "weights", [1], "weights has 1 numbers, which is too few"),
        ("nam", "weights", [0] * 999, "weights has 999 numbers, but its config takes"),
        ("nam", "weights/0", 1e39, "weights is not an array of numbers"),
        ("nam", "weights", [1e30] * 143, "overflows float32 even in silence"),
        ("nam", "config/extra", 1, "config.extra is an unknown key"),
        ("nam", "config/layers/0/activation", "Gelu", 'activation "Gelu"'),
        ("nam", "config/layers/0/activation", {"type": "Tanh", "k": 2}, "activation.k"),
        ("nam", "config/layers/0/activation", ["Tanh"], "1 items for 3 layers"),
        (
            "nam",
            "config/layers/0/activation",
            {"type": "Hardtanh", "max_val": 2},
            "not -1 and 1",
        ),
        ("nam", "config/layers/0/gating_mode", "odd", 'mode "odd"'),
        ("nam", "config/layers/0/channels", None, "layers[0].channels is missing"),
        ("nam", "config/layers/0/input_size", 2, "input_size is not 1"),
        ("nam", "config/layers/0/groups_input", 2, "do not make 2 groups"),
        ("nam", "config/layers/0/dilations/1", -1, "dilations[1] is not a whole"),
        ("rtneural", "layers/0/type", "attention", 'layer "attention"'),
        ("rtneural", "layers/0/activation", "swish", 'activation "swish"'),
        ("rtneural", "layers/1/strides", [2], "layers[1].strides is not 1"),
        ("rtneural", "layers/4/go_backwards", True, "layers[4].go_backwards"),
        ("rtneural", "layers/4/shape", [4], "has the shape [4, 15], but needs [4, 12]"),
        ("rtneural", "in_shape", None, "no model of NAM"),
        ("proteus", "model_data/unit_type", "RNN", 'unit_type "RNN"'),
        ("proteus", "model_data/skip", 2, "model_data.skip"),
        ("proteus", "state_dict/rec.weight_hr_l0", [1], "rec.weight_hr_l0"),
        ("smart", "activation", "swish", 'activation "swish"'),
        ("smart", "variables/0/name", "V", 'lacks the array "W" of layer -1'),
        ("smart", "variables/0/data/0", "nan", "variables[0].data"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_the_file_and_the_cause(kind, place, value, cause):
    file = at = copy.deepcopy(FILES[kind])
    *path, last = (int(key) if key.isdigit() else key for key in place.split("/"))
    for key in path:
        at = at[key]
    at[last] = value
    Path("amp.json").write_text(json.dumps(file))
    message = fail("convert", "amp.json", "-o", "m.smm")
    assert message.startswith("sparse-matmul: amp.json: ")
    assert cause in message


def test_damaged_json():
    for text, cause in ('{"a": [1', "truncated"), ('{"a": NaN}', "no NaN"):
        Path("amp.nam").write_text(text)
        assert cause in fail("convert", "amp.nam", "-o", "m.smm")
