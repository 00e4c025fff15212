"""The denoiser, against the same pipeline in NumPy."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from driver import snr_db, succeed, uniform
from wav_files import read_wav, write_float_wav, write_wav

FRAME, HOP, BINS = 512, 128, 257
MODELS = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/models"


def linear_model(path, weights, bias):
    np.save("w.npy", weights)
    np.save("b.npy", np.full(len(weights), float(bias)))
    succeed("convert", "w.npy", "--bias", "b.npy", "--dtype", "float32", "-o", path)


def pass_through_models(gain=1):
    """A mask of ones, then a share of each of the frames that overlap."""
    linear_model("1.smm", np.zeros((BINS, BINS)), 1)
    linear_model("2.smm", np.eye(FRAME) * gain * HOP / FRAME, 0)


def denoise(first="1.smm", second="2.smm", source="in.wav", output="out.wav"):
    command = [os.environ["EXAMPLE"], first, second, source, output]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def denoised(**files):
    result = denoise(**files)
    assert (result.returncode, result.stderr) == (0, "")
    return read_wav()


def refusal(**files):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = denoise(**files)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1, result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    return result.stderr


def pipeline(samples, mask, refine):
    lead = FRAME - HOP
    padded = np.pad(samples, (lead, FRAME))
    output = np.zeros_like(padded)
    for start in range(0, lead + len(samples), HOP):
        spectrum = np.fft.rfft(padded[start : start + FRAME])
        masked = np.fft.irfft(spectrum * mask(np.abs(spectrum)))
        output[start : start + FRAME] += refine(masked)
    return output[lead : lead + len(samples)]


@pytest.mark.parametrize("length", [0, 1, HOP, 4999])
def test_output_has_the_length_and_timing_of_the_input(length):
    pass_through_models()
    samples = write_wav(0.9 * uniform(length))
    np.testing.assert_allclose(denoised(), samples, atol=1 / 32768)


def test_matches_numpy_on_random_models():
    first, second = uniform(BINS, BINS) / 100, uniform(FRAME, FRAME) / 50
    linear_model("1.smm", first, 0.5)
    linear_model("2.smm", second, 0.01)
    samples = write_wav(0.5 * uniform(3000))
    expected = pipeline(samples, lambda x: first @ x + 0.5, lambda x: second @ x + 0.01)
    assert snr_db(expected, denoised()) >= 70


def test_reads_floats_and_clips_what_is_too_loud():
    pass_through_models(gain=2)
    write_float_wav([0.25, 0.9, -0.9])
    np.testing.assert_allclose(denoised(), [0.5, 1, -1], atol=1 / 32768)


def test_refuses_audio_that_the_models_do_not_suit():
    pass_through_models()
    write_wav(np.zeros(10), rate=44100)
    assert "in.wav: its sample rate is 44100 Hz; resample it to 16000" in refusal()
    write_wav(np.zeros(10), channels=2)
    assert "in.wav: it has 2 channels" in refusal()
    write_float_wav([0] * 300 + [np.nan])
    assert "in.wav: NaN or infinity near sample 256" in refusal()


def test_refuses_wrong_files():
    pass_through_models()
    write_wav(np.zeros(10))
    assert "right order" in refusal(first="2.smm", second="1.smm")
    assert "3.smm: No such file" in refusal(second="3.smm")
    assert "w.npy: Format not recognised" in refusal(source="w.npy")
    assert "no/out.wav: " in refusal(output="no/out.wav")
    assert "would overwrite an input" in refusal(output="./in.wav")


def onnx_stepper(onnxruntime, path):
    session = onnxruntime.InferenceSession(path)
    data, memory = session.get_inputs()
    state = np.zeros(memory.shape, np.float32)

    def step(values):
        nonlocal state
        feed = {data.name: np.float32(values).reshape(data.shape), memory.name: state}
        result, state = session.run(None, feed)
        return result.ravel()

    return step


@pytest.mark.skipif(not MODELS.exists(), reason=f"there is no {MODELS}")
@pytest.mark.parametrize("dtype", ["float32", "fixed16"])
def test_dtln_matches_onnx_runtime(dtype):
    onnxruntime = pytest.importorskip("onnxruntime")
    steppers = []
    for number in (1, 2):
        path = str(MODELS / f"dtln_{number}/model.onnx")
        succeed("convert", path, "--dtype", dtype, "-o", f"{number}.smm")
        steppers.append(onnx_stepper(onnxruntime, path))
    speech = MODELS / "noisy_speech.wav"
    snr = snr_db(pipeline(read_wav(speech), *steppers), denoised(source=speech))
    print(f"{dtype}: {snr:.1f} dB")
    assert snr >= 40
