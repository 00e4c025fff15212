"""Other people's models, calibrated on some inputs and judged on others."""

import os
import wave
from pathlib import Path

import numpy as np
import pytest
from calibrating import calibrate, density, layers
from driver import run, snr_db, succeed
from numpy.lib.stride_tricks import sliding_window_view

MODELS = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/models"
AUDIO = MODELS.parent / "audio"
FLAGS = {
    "robot_lstm": ("--layers", "lstm:memory,linear:actor.0,elu,linear:actor.2"),
    "effect_lstm": ("--layers", "lstm:lstm,linear:dense"),
}

pytestmark = pytest.mark.skipif(not MODELS.is_dir(), reason=f"no models in {MODELS}")


def second_half_snr(name, *flags, calibrated=True):
    (source,) = (MODELS / name).glob("model.*")
    inputs = np.load(MODELS / name / "input.npy")
    half = len(inputs) // 2
    flags = (*FLAGS.get(name, ()), *flags)
    if calibrated:
        calibrate(source, inputs[:half], *flags)
    else:
        succeed("convert", source, "-o", "m.smm", *flags)
    return snr_db(np.load(MODELS / name / "expected.npy")[half:], run(inputs)[half:])


@pytest.mark.parametrize("name", ["dtln_1", "dtln_2", "nsnet2", "silero_vad", *FLAGS])
def test_half_the_blocks(name):
    flags = ("--sparsity", 0.5, "--block", "4x4")
    by_magnitude = second_half_snr(name, *flags, calibrated=False)
    gain = second_half_snr(name, *flags) - by_magnitude
    assert gain >= (6 if name == "dtln_1" else 0)
    # Blocks that hang over an edge count whole, and thin matrices have many.
    assert density() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("name", ["dtln_1", "nsnet2"])
def test_a_minimum_snr_holds_on_new_inputs(name):
    assert second_half_snr(name, "--min-snr", 30) >= 28


def steps_of(name, path):
    """The first minute of a recording at 16 kHz, as the model takes it."""
    with wave.open(str(path)) as file:
        rate = file.getframerate()
        samples = np.frombuffer(file.readframes(60 * rate), "<i2") / 2**15
    count = len(samples) * 16000 // rate
    samples = np.fft.irfft(np.fft.rfft(samples), count) * 16000 / rate
    if name == "silero_vad":
        return sliding_window_view(samples, 576)[::512].astype(np.float32)
    frames = sliding_window_view(samples, 512)[::128]
    return np.abs(np.fft.rfft(frames)).astype(np.float32)


@pytest.mark.skipif(not AUDIO.is_dir(), reason=f"no recordings in {AUDIO}")
@pytest.mark.parametrize("name", ["dtln_1", "silero_vad"])
@pytest.mark.parametrize(("dtype", "least"), [("int8", 32), ("int8x16", 39)])
def test_fitted_bytes_hold_on_another_recording(name, dtype, least):
    inputs = steps_of(name, AUDIO / "speech_16k.wav")
    calibrate(MODELS / name / "model.onnx", inputs, "--dtype", dtype)
    outputs = run(np.load(MODELS / name / "input.npy"))
    assert snr_db(np.load(MODELS / name / "expected.npy"), outputs) >= least


@pytest.mark.skipif(not AUDIO.is_dir(), reason=f"no recordings in {AUDIO}")
@pytest.mark.parametrize(("name", "wanted"), [("dtln_1", 30), ("silero_vad", 20)])
def test_a_minimum_snr_holds_on_other_recordings(name, wanted):
    source = MODELS / name / "model.onnx"
    succeed("convert", source, "-o", "exact.smm", "--dtype", "float32")
    calibrate(source, steps_of(name, AUDIO / "speech_16k.wav"), "--min-snr", wanted)
    assert any(layer["type"].startswith("int8") for layer in layers())
    for path in (
        MODELS / "noisy_speech.wav",
        AUDIO / "speech_8k.wav",
        AUDIO / "noise.wav",
    ):
        for gain in 1, 0.1:
            inputs = gain * steps_of(name, path)
            db = snr_db(run(inputs, model="exact.smm"), run(inputs))
            assert db >= wanted - 5, (path.name, gain)
