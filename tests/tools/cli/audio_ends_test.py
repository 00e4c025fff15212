"""The audio flags of convert, against NumPy and SciPy."""

import json

import numpy as np
import pytest
from driver import call, fail, run, snr_db, succeed, uniform
from onnx_net import Net
from scipy import signal
from scipy.io import wavfile
from wav_io import frames_of, overlap_add, run_wav

FRAME, HOP, BINS = 60, 20, 31
WINDOWS = {
    "rectangular": np.ones(FRAME),
    "hann": signal.get_window("hann", FRAME),
    "sqrt-hann": np.sqrt(signal.get_window("hann", FRAME)),
    "hamming": signal.get_window("hamming", FRAME),
    "povey": signal.get_window("hann", FRAME) ** 0.85,
    "vorbis": np.sin(np.pi / 2 * signal.windows.cosine(FRAME) ** 2),
}
SAMPLES = uniform(1003) / 4


def flags(features, window="hann", hop=HOP):
    framing = ["--sample-rate", 16000, "--frame", FRAME, "--hop", hop]
    return [*framing, "--window", window, "--features", features]


def convert(model, *options):
    if isinstance(model, np.ndarray):
        np.save("w.npy", model)
        model = "w.npy"
    return succeed("convert", model, "-o", "m.smm", "--dtype", "float32", *options)


def spectra(samples, window="hann", size=FRAME):
    return np.fft.rfft(frames_of(samples, FRAME, HOP) * WINDOWS[window], size)


def synthesised(change, window="hann", size=FRAME):
    """As an inverse STFT, of SAMPLES with silence after them."""
    frames = np.fft.irfft(
        change(spectra(np.pad(SAMPLES, (0, 3 * FRAME)), window, size))
    )[:, :FRAME]
    cover = overlap_add(
        np.tile(WINDOWS[window] ** 2, (len(frames), 1)), HOP, len(SAMPLES)
    )
    return overlap_add(frames * WINDOWS[window], HOP, len(SAMPLES)) / cover


@pytest.mark.parametrize("window", WINDOWS)
def test_windows_are_periodic(window):
    convert(np.eye(FRAME), *flags("samples", window))
    expected = frames_of(SAMPLES[:1000], FRAME, HOP) * WINDOWS[window]
    assert snr_db(expected, run(SAMPLES[:1000].reshape(-1, HOP))) > 120


@pytest.mark.parametrize("size", [FRAME, 64])
@pytest.mark.parametrize(
    ("features", "oracle"),
    [
        ("complex", lambda x: np.ascontiguousarray(x).view(np.float64)),
        ("magnitude", np.abs),
        ("log-power", lambda x: np.log10(np.maximum(np.abs(x) ** 2, 1e-12))),
    ],
)
def test_features(features, oracle, size):
    samples = np.pad(SAMPLES[:1000], (2 * HOP, 0))
    expected = oracle(spectra(samples, size=size))
    convert(np.eye(expected.shape[1]), *flags(features), "--fft", size)
    assert snr_db(expected, run(samples.reshape(-1, HOP))) > 100


@pytest.mark.parametrize("window", WINDOWS)
def test_synthesis_undoes_analysis(window):
    convert(np.eye(2 * BINS), *flags("complex", window), "--synthesis", "complex")
    assert snr_db(SAMPLES, run_wav(SAMPLES)) > 110
    model = json.loads(succeed("inspect", "m.smm", "--json"))
    assert (model["latency"], model["sample_rate"]) == (2, 16000)


@pytest.mark.parametrize("parts", [1, 2])
def test_real_and_complex_masks(parts):
    weights = uniform(33 * parts, 33) / 8
    convert(weights, *flags("magnitude"), "--fft", 64, "--synthesis", "mask")
    kind = np.complex128 if parts == 2 else np.float64
    expected = synthesised(lambda x: x * (np.abs(x) @ weights.T).view(kind), size=64)
    assert snr_db(expected, run_wav(SAMPLES)) > 100


@pytest.mark.parametrize("size", [FRAME, HOP])
def test_frames_of_samples_are_added_as_they_are(size):
    weights = uniform(size, FRAME) / 8
    convert(weights, *flags("samples", "rectangular"), "--synthesis", "samples")
    frames = frames_of(np.pad(SAMPLES, (0, FRAME)), FRAME, HOP) @ weights.T
    assert snr_db(overlap_add(frames, HOP, len(SAMPLES)), run_wav(SAMPLES)) > 100


@pytest.mark.parametrize(
    ("shape", "axis"), [([1, BINS, 1, 2], 3), ([1, 2, 1, BINS], 1)]
)
def test_the_shape_says_where_the_imaginary_parts_are(shape, axis):
    net = Net()
    conjugate = np.float32([1, -1]).reshape([2] + [1] * (3 - axis))
    spectrum = net.input("spec", shape)
    net.output("level", net.op("ReduceMax", spectrum))
    net.output("enh", net.op("Mul", spectrum, conjugate))
    report = convert(net.save(), *flags("complex"), "--synthesis", "complex")
    assert 'The audio comes from output "enh"' in report
    assert snr_db(synthesised(np.conj), run_wav(SAMPLES)) > 100


def test_the_spectrum_waits_for_a_mask_that_looks_ahead():
    net = Net()
    taps = np.zeros((BINS, 1, 3), np.float32)
    taps[:, 0, 2] = 0.5
    net.output(
        "mask",
        net.op(
            "Conv", net.input("x", [1, BINS, "time"]), taps, pads=[1, 1], group=BINS
        ),
    )
    convert(net.save(), *flags("magnitude"), "--synthesis", "mask")
    expected = synthesised(lambda x: x * np.abs(np.roll(x, -1, 0)) / 2)
    assert snr_db(expected, run_wav(SAMPLES)) > 100


def test_calibration_on_audio_is_that_on_its_features():
    samples = np.cumsum(uniform(400 * HOP)) / 200
    wavfile.write("in.wav", 16000, np.float32(samples))
    np.save("features.npy", np.float32(np.abs(spectra(samples))))
    np.save("w.npy", uniform(16, BINS))
    options = [
        "convert",
        "w.npy",
        "--sparsity",
        0.5,
        "--dtype",
        "float32",
        "--calibrate",
    ]
    assert call(*options, "in.wav", "-o", "m.smm", *flags("magnitude")).returncode == 0
    assert call(*options, "features.npy", "-o", "bare.smm").returncode == 0
    bare = run(np.load("features.npy"), model="bare.smm")
    assert snr_db(bare, run(np.float32(samples).reshape(-1, HOP))) > 60


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (flags("magnitude")[2:], "needs --sample-rate"),
        (
            ["--sample-rate", 16000, "--features", "magnitude"],
            "--frame, --hop and --window",
        ),
        (flags("complex"), "62 values a frame, but"),
        (flags("magnitude", hop=61), "the hop is 61"),
        ([*flags("magnitude", hop=FRAME), "--synthesis", "mask"], "loses some samples"),
        (
            [*flags("magnitude"), "--synthesis", "complex"],
            "two values for each of 31 bins",
        ),
        ([*flags("magnitude"), "--fft", 62], "no prime factor above 5"),
        ([*flags("log-mel"), "--mel-range", "0,9000"], "from 0 to 8000 Hz"),
        ([*flags("log-mel-kaldi"), "--synthesis", "mask"], "cannot be synthesised"),
        (["--sample-rate", 16000, "--synthesis", "mask"], "other than samples"),
        ([*flags("magnitude"), "--synthesis", "samples"], "neither a frame nor a hop"),
        ([*flags("magnitude"), "--delay", 3], "needs --synthesis"),
        (
            [*flags("log-mel"), "--frame", 40][4:] + flags("log-mel")[:2],
            "too many to be mel",
        ),
        (["--sample-rate", "nan"], "the sample rate is nan"),
    ],
)
def test_options_that_do_not_fit(options, cause):
    np.save("w.npy", np.eye(BINS))
    assert cause in fail("convert", "w.npy", "-o", "m.smm", *options)
