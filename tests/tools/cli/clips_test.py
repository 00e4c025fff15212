"""Inputs in clips, in several files and as integers."""

from pathlib import Path

import numpy as np
import pytest
from calibrating import calibrate, correlated, model_snr
from checkpoints import named, run_torch, torch_layer
from driver import FORMAT_1_MODEL, call, convert, fail, run, snr_db, succeed, uniform

CELL = torch_layer("gru", 5, 6)
GRU = "gru.npz", "--layers", "gru:cell"


@pytest.fixture(autouse=True)
def _gru(_in_empty_folder):
    np.savez("gru.npz", **named("cell.{}_l0", CELL))
    succeed("convert", *GRU, "-o", "m.smm", "--dtype", "float32")


def exact(clips):
    return [run_torch("gru", CELL, clip.astype(np.float64)) for clip in clips]


@pytest.mark.parametrize("clips", [1, 3])
def test_each_clip_starts_afresh(clips):
    inputs = uniform(clips, 7, 5)
    assert snr_db(np.stack(exact(inputs)), run(inputs)) > 100
    assert np.array_equal(run(inputs[:, :, None]), run(inputs))


def test_each_file_starts_afresh_however_they_are_listed():
    clips = uniform(4, 5), uniform(2, 3, 5), uniform(6, 5)
    np.save("a.npy", clips[0])
    np.savez("b.npz", clips[1])
    np.savez("c.npz", input=clips[2])
    expected = np.concatenate(exact([clips[0], *clips[1], clips[2]]))
    for words in (
        "m.smm -i a.npy b.npz c.npz",
        "m.smm -i a.npy -i b.npz --input=c.npz",
        "-i a.npy m.smm -i b.npz c.npz",
    ):
        succeed("run", *words.split(), "-o", "y.npy")
        assert snr_db(expected, np.load("y.npy")) > 100
    assert "b.npz" in fail(
        "run", "m.smm", "-i", "a.npy", "-o", "y.npy", "b.npz", code=2
    )
    assert "c.npz" in fail("run", "m.smm", "-i", "a.npy", "c.npz", "-o", "c.npz")


def test_samples_may_have_a_batch_axis_but_not_channels():
    convert(uniform(2, 1))
    assert np.array_equal(run(uniform(1, 9))[0], run(uniform(1, 9).T))
    np.save("x.npy", uniform(9, 2))
    assert "gives 2 values a step" in fail("run", "m.smm", "-i", "x.npy", "-o", "y.npy")


def test_named_arrays_must_have_the_same_clips():
    words = "run", FORMAT_1_MODEL, "-i", "x.npz", "-o", "y.npz"
    np.savez("x.npz", audio=uniform(2, 3, 5), gain=uniform(2, 3, 2))
    succeed(*words)
    assert np.load("y.npz")["mask"].shape == (2, 3, 2)
    np.savez("x.npz", audio=uniform(2, 3, 5), gain=uniform(3, 2, 2))
    assert 'has 3 clip(s), but array "audio" has 2' in fail(*words)


def test_an_error_names_the_clip():
    inputs = uniform(3, 4, 5)
    inputs[2, 1, 3] = np.nan
    np.save("x.npy", inputs)
    message = fail("run", "m.smm", "-i", "x.npy", "-o", "y.npy")
    assert "x.npy: clip 2, step 1: value 3 is NaN" in message


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "<i2", ">i2", "<u2", ">u4", "<i8"])
def test_integers_are_not_scaled(dtype, order):
    convert(np.eye(5), "--dtype", "float32")
    inputs = (uniform(4, 5) * 127).astype(np.int64)
    inputs = (inputs if "i" in dtype else np.abs(inputs) * 2).astype(dtype, order=order)
    assert np.array_equal(run(inputs), inputs)


@pytest.mark.parametrize(
    "value", [np.int32(2**24 + 1), np.int64(2**63 - 1), np.uint64(2**63)]
)
def test_an_integer_that_would_change_is_refused(value):
    np.save("x.npy", np.full(5, value))
    message = fail("run", "m.smm", "-i", "x.npy", "-o", "y.npy")
    assert "would change in float32" in message or "too large" in message


def test_calibration_starts_each_clip_afresh():
    clips = correlated(240, 5).reshape(80, 3, 5)
    flags = *GRU[1:], "--sparsity", 0.5, "--dtype", "float32"
    report = calibrate(GRU[0], clips, *flags)
    held = np.arange(80) // 10 % 4 == 3
    measured = snr_db(np.stack(exact(clips))[held], run(clips)[held])
    assert model_snr(report) == pytest.approx(measured, abs=0.06)

    file = Path("m.smm").read_bytes()
    for i, part in enumerate(np.split(clips, [1, 50])):
        np.save(f"{i}.npy", part[0] if len(part) == 1 else part)
    files = "0.npy", "1.npy", "2.npy"
    assert (
        call("convert", GRU[0], "-o", "m.smm", "--calibrate", *files, *flags).returncode
        == 0
    )
    assert Path("m.smm").read_bytes() == file
