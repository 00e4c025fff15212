"""What --min-snr chooses, and what it refuses."""

import re
from pathlib import Path

import numpy as np
import pytest
from calibrating import (
    calibrate,
    correlated,
    density,
    fade_blocks,
    held_out,
    layers,
    model_snr,
)
from checkpoints import named, run_torch, torch_layer
from driver import call, fail, run, snr_db, uniform, usable_isas
from onnx_net import Net

GRU = ("--layers", "gru:cell")


def save_gru(tensors):
    np.savez("c.npz", **named("cell.{}_l0", tensors))
    return "c.npz"


@pytest.mark.parametrize("wanted", [6, 15, 30, 50, 90])
def test_the_held_out_steps_keep_it(wanted):
    tensors = {name: t / 3 for name, t in torch_layer("gru", 64, 32).items()}
    inputs = correlated(400, 64)
    calibrate(save_gru(tensors), inputs, *GRU, "--min-snr", wanted)
    held = held_out(len(inputs))
    expected = run_torch("gru", tensors, inputs)
    assert snr_db(expected[held], run(inputs)[held]) >= wanted - 0.01


@pytest.mark.parametrize(
    ("wanted", "dtype"), [(25, "int8"), (55, "fixed16"), (100, "float32")]
)
def test_the_narrowest_type_that_will_do(wanted, dtype):
    calibrate(uniform(64, 64), uniform(100, 64), "--min-snr", wanted)
    assert [(layer["type"], layer["density"]) for layer in layers()] == [(dtype, 1)]


@pytest.mark.parametrize("block", [(4, 4), (8, 4), (16, 1)])
def test_it_finds_the_blocks_that_do_not_matter(block):
    weights = fade_blocks(uniform(128, 128), 0.75, block)
    calibrate(weights, uniform(200, 128), "--min-snr", 55)
    assert density() == pytest.approx(0.25, abs=0.005)
    assert layers()[0]["block"] in {"{}x{}".format(*block), "4x4"}


def test_each_layer_has_its_own_form():
    tensors = {name: t / 3 for name, t in torch_layer("gru", 128, 64).items()}
    tensors["weight_ih"] = fade_blocks(tensors["weight_ih"], 0.9)
    calibrate(save_gru(tensors), uniform(200, 128), *GRU, "--min-snr", 50)
    densities = [layer["density"] for layer in layers()]
    assert densities == pytest.approx([0.1, 1], abs=0.005)


@pytest.mark.parametrize(("dead", "most_density"), [(16, 1), (96, 0.3)])
def test_dead_inputs_do_not_mislead_it(dead, most_density):
    inputs = uniform(400, 128)
    inputs[:, :dead] = 0
    calibrate(uniform(128, 128), inputs, "--min-snr", 30)
    assert layers()[0]["type"] == "int8"
    assert density() <= most_density


def test_it_leaves_dense_what_pruning_would_not_speed_up():
    calibrate(fade_blocks(uniform(64, 64), 0.1), uniform(100, 64), "--min-snr", 55)
    assert density() == 1


def test_it_keeps_to_a_given_type_and_block():
    weights = fade_blocks(uniform(64, 64), 0.9, (1, 4))
    flags = ("--min-snr", 25, "--dtype", "float16", "--block", "1x4")
    calibrate(weights, uniform(100, 64), *flags)
    (layer,) = layers()
    assert (layer["type"], layer["block"]) == ("float16", "1x4")
    assert layer["density"] < 0.11


def test_a_matrix_of_zeros():
    np.save("b.npy", np.ones(8))
    calibrate(np.zeros((8, 8)), uniform(130, 8), "--min-snr", 30, "--bias", "b.npy")
    np.testing.assert_array_equal(run(uniform(2, 8)), 1)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (("--min-snr", 200), "200 dB: float32 itself"),
        (("--min-snr", 60, "--dtype", "int8"), "60 dB: unpruned, int8 gives 4"),
    ],
)
def test_if_nothing_can_then_nothing_is_written(flags, reason):
    np.save("w.npy", uniform(16, 16))
    np.save("c.npy", uniform(40, 16))
    Path("m.smm").write_text("old")
    result = call("convert", "w.npy", "-o", "m.smm", "--calibrate", "c.npy", *flags)
    assert (result.returncode, result.stdout) == (1, b"")
    assert f"no model keeps an SNR of {reason}" in result.stderr.decode()
    assert Path("m.smm").read_text() == "old"


def test_it_leans_lightly_on_a_correlation_that_other_data_may_loosen():
    weights, twins = uniform(128, 128), np.tile(uniform(600, 64), 2)
    calibrate(weights, twins, "--min-snr", 40)
    inputs = twins + uniform(600, 128) / 12
    assert snr_db(inputs @ weights.T, run(inputs)) >= 35


def recording(form, steps, top_db):
    """Frames of noise that swells and fades, and has `top_db` in its upper bands."""
    random = np.random.default_rng(steps)
    shape = 10 ** (np.minimum(np.arange(128) / 32, 1) * top_db / 20)
    spectra = random.normal(size=(steps, 128, 2)) @ [1, 1j] * shape
    spectra *= 10 ** random.uniform(-0.5, 0.5, (steps, 1))
    if form == "waveform":
        return np.fft.irfft(spectra, 256)[:, :128].astype(np.float32)
    if form == "log":
        return np.log(np.abs(spectra) + 0.01).astype(np.float32)
    return np.abs(spectra).astype(np.float32)


@pytest.mark.parametrize("form", ["magnitudes", "waveform", "log"])
def test_it_holds_on_a_recording_with_another_spectrum(form):
    weights = uniform(128, 128)
    calibrate(weights, recording(form, 800, top_db=-60), "--min-snr", 25)
    inputs = recording(form, 200, top_db=-15)
    assert snr_db(inputs @ weights.T, run(inputs)) >= 20
    assert layers()[0]["type"] == "int8"


def test_it_holds_on_a_quieter_recording():
    # A bias could stand in for the steady inputs, but only at this loudness.
    weights, inputs = uniform(128, 128), np.abs(uniform(800, 128))
    inputs[:, 80:] = 1 + inputs[:, 80:] / 1000
    calibrate(weights, inputs, "--min-snr", 30)
    assert snr_db(inputs / 10 @ weights.T, run(inputs / 10)) >= 25


def test_variations_that_the_model_cannot_take_are_left_out():
    weights, net = uniform(64, 64), Net()
    root = net.op("Sqrt", net.input("x", [1, 64]))
    net.output("y", net.op("MatMul", root, weights))
    inputs = 1.5 + uniform(200, 64)
    calibrate(net.save(), inputs, "--min-snr", 25)
    assert snr_db(np.sqrt(inputs) @ weights, run(inputs)) >= 25
    assert layers()[0]["type"] == "int8"


def test_int8x16_comes_between_int8_and_fixed16():
    peaky = uniform(100, 256) ** 5
    calibrate(uniform(256, 256), peaky, "--min-snr", 38, "--isa", "avx2")
    assert layers()[0]["type"] == "int8x16"


def test_it_chooses_for_this_cpu_unless_told_another():
    flags = uniform(256, 256), uniform(100, 256), "--min-snr", 25
    for isa in set(usable_isas()) - {"scalar"}:
        assert f"Chosen for speed on {isa}. For another" in calibrate(*flags, isa=isa)
    # Without dot products, ARM multiplies bytes no faster than floats.
    for isa, dtype in ("neon", "float32"), ("neon_dot", "int8"):
        assert f"Chosen for speed on {isa}.\n" in calibrate(*flags, "--isa", isa)
        assert layers()[0]["type"] == dtype
    assert "--min-snr" in fail(
        "convert", "w.npy", "-o", "m.smm", "--isa", "neon", code=2
    )


def test_a_given_type_that_suits_only_this_recording_is_refused():
    # In int8 the small weights round coarsely, which only the upper bands show.
    weights = uniform(8, 128)
    weights[:, 0] = 1000
    inputs = recording("magnitudes", 400, top_db=-60)
    inputs[:, 0] *= 100
    np.save("w.npy", weights)
    np.save("c.npy", inputs)
    flags = ("--calibrate", "c.npy", "--min-snr", 57, "--dtype", "int8")
    result = call("convert", "w.npy", "-o", "m.smm", *flags)
    assert result.returncode == 1
    assert re.search(r"int8 gives \S+ dB on hiss", result.stderr.decode())
    assert not Path("m.smm").exists()


def test_it_holds_for_a_quiet_output_beside_a_loud_one():
    loud, quiet = 1e3 * uniform(64, 96), uniform(64, 64)
    net = Net()
    x = net.input("x", [1, 64])
    net.output("loud", net.op("MatMul", x, loud))
    net.output("quiet", net.op("MatMul", x, quiet))
    report = calibrate(net.save(), uniform(400, 64), "--min-snr", 30)
    inputs = uniform(300, 64)
    outputs = run(inputs)
    figures = (
        snr_db(inputs @ loud, outputs[:, :96]),
        snr_db(inputs @ quiet, outputs[:, 96:]),
    )
    assert min(figures) >= 29
    assert model_snr(report) == pytest.approx(min(figures), abs=1)


@pytest.mark.parametrize(("rows", "steps", "needed"), [(64, 63, 64), (1, 999, 1000)])
def test_too_few_steps_are_refused(rows, steps, needed):
    np.save("w.npy", uniform(rows, 16))
    np.save("c.npy", uniform(steps, 16))
    flags = ("--calibrate", "c.npy", "--min-snr", 30)
    result = call("convert", "w.npy", "-o", "m.smm", *flags)
    assert result.returncode == 1
    assert f"needs at least {needed} varied steps" in result.stderr.decode()
    assert not Path("m.smm").exists()
    calibrate("w.npy", uniform(needed, 16), "--min-snr", 30)


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        ((30,), "--calibrate"),
        ((30, "--calibrate", "c.npy", "--sparsity", 0.5), "--sparsity"),
        (("nan", "--calibrate", "c.npy"), "decibels"),
        ((0, "--calibrate", "c.npy"), "decibels"),
    ],
)
def test_bad_usage(flags, word):
    assert word in fail("convert", "w.npy", "-o", "m.smm", "--min-snr", *flags, code=2)
