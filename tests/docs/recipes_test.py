"""Runs each recipe, as it is written, on the published model."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import shell
from driver import snr_db, succeed
from manual import samples
from scipy import signal
from scipy.io import wavfile
from wav_io import frames_of, overlap_add, read_wav

SHARED = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"])
CASES, MODELS = SHARED / "cases", SHARED / "data/models"
# Each by the file that it converts first.
RECIPES = {s.text.split()[2]: s for s in samples("sh") if s.page.name == "recipes.md"}
HANN = signal.get_window("hann", 512)

pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason=f"no models in {CASES}")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def noisy():
    rate, sound = read_wav(MODELS / "noisy_speech.wav")
    sound = sound[: 2 * rate].astype(np.float32)
    wavfile.write("noisy.wav", rate, sound)
    return sound


def follow(name, original):
    shutil.copy(original, name)
    for words in shell.split(RECIPES[name].text):
        shell.check(words)


def in_onnxruntime(folder, case, steps):
    runtime = pytest.importorskip("onnxruntime", reason="ONNX Runtime is not installed")
    session = runtime.InferenceSession(folder / case["model"])
    feed = {name: np.array(x) for name, x in case.get("constants", {}).items()}
    for port in session.get_inputs():
        shape = [size if isinstance(size, int) else 1 for size in port.shape]
        feed.setdefault(port.name, np.zeros(shape, np.float32))
    (name,), results = case["inputs"], []
    shape = np.load(folder / "input.npz")[name].shape[1:]
    for step in steps:
        wanted = [*case["outputs"], *case["state"].values()]
        result, *states = session.run(wanted, feed | {name: step.reshape(shape)})
        feed.update(zip(case["state"], states, strict=True))
        results.append(result.ravel())
    return np.array(results)


def without_audio(folder, case, steps):
    """cases_test.py compares this conversion with ONNX Runtime's saved results."""
    flags = *case["flags"], "--dtype", "float32"
    succeed("convert", folder / case["model"], "-o", "bare.smm", *flags)
    np.save("x.npy", steps)
    succeed("run", "bare.smm", "--input", "x.npy", "--output", "y.npy")
    return np.load("y.npy")


@pytest.fixture(params=[in_onnxruntime, without_audio])
def network(request):
    def run(folder, steps):
        case = json.loads((folder / "case.json").read_text())
        return request.param(folder, case, steps.astype(np.float32))

    return run


def test_every_recipe_is_tried_here():
    assert [n for n in RECIPES if f'"{n}"' not in Path(__file__).read_text()] == []


@pytest.mark.parametrize(
    ("name", "case", "window"),
    [
        ("gtcrn.onnx", "gtcrn", np.sqrt(HANN)),
        ("fastenhancer_t.spec.onnx", "fastenhancer_t", HANN),
    ],
)
def test_a_spectral_denoiser(name, case, window, noisy, network):
    folder = CASES / "speech" / case
    spectra = np.fft.rfft(frames_of(np.pad(noisy, (0, 512)), 512, 256) * window)
    enhanced = network(folder, np.ascontiguousarray(spectra).view(np.float64))
    frames = np.fft.irfft(enhanced[:, ::2] + 1j * enhanced[:, 1::2]) * window
    cover = overlap_add(np.tile(window**2, (len(frames), 1)), 256, len(noisy))
    follow(name, folder / "model.onnx")
    expected = overlap_add(frames, 256, len(noisy)) / cover
    assert snr_db(expected, read_wav("clean.wav")[1]) >= 50


def test_silero(noisy, network):
    folder = CASES / "speech/silero_vad_v6"
    expected = network(folder, frames_of(noisy, 576, 512))
    follow("silero_vad.onnx", folder / "model.onnx")
    assert expected.max() > 0.9
    assert snr_db(expected, np.load("speech.npy")) >= 50


def test_dtln():
    """tests/package/examples runs the program that joins the two."""
    shutil.copy(MODELS / "dtln_2/model.onnx", "model_2.onnx")
    follow("model_1.onnx", MODELS / "dtln_1/model.onnx")
    for stage in "dtln_1", "dtln_2":
        given = MODELS / stage / "input.npy"
        succeed("run", f"{stage}.smm", "--input", given, "--output", "y.npy")
        assert snr_db(np.load(MODELS / stage / "expected.npy"), np.load("y.npy")) >= 50


def test_an_amplifier():
    folder = CASES / "amps/nam_a1_standard"
    wavfile.write("guitar.wav", 48000, np.load(folder / "input.npz")["input"].ravel())
    follow("amp.nam", folder / "model.nam")
    expected = np.load(folder / "expected.npz")["output"].ravel()
    assert snr_db(expected, read_wav("loud.wav")[1]) >= 80


def test_a_policy():
    folder = CASES / "files/unitree_g1_torchscript"
    np.save("observations.npy", np.load(folder / "input.npz")["input"])
    follow("motion.pt", folder / "model.pt")
    expected = np.load(folder / "expected.npz")["output"]
    assert snr_db(expected, np.load("actions.npy").reshape(expected.shape)) >= 50
