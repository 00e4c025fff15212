"""Audio models on NumPy arrays."""

from pathlib import Path

import numpy as np
import pytest
from driver import snr_db, succeed, uniform
from samples import model_of
from wav_io import frames_of, run_wav

import sparse_matmul as sm

FRAMING = {"sample_rate": 16000, "frame": 60, "hop": 20, "window": "hann"}
SOUND = uniform(1003, 2) / 4


@pytest.fixture
def halver():
    options = {"features": "complex", "synthesis": "complex", "dtype": "float32"}
    return model_of(np.eye(62) / 2, **FRAMING, **options)


@pytest.fixture
def meter():
    """The sum of each frame."""
    return model_of(np.ones((1, 60)), sample_rate=16000, hop=20, dtype="float32")


def test_convert_writes_what_the_command_does():
    np.save("w.npy", uniform(3, 8))
    options = FRAMING | {"features": "log-mel", "fft": 64}
    model_of("w.npy", mel_range=(100, 7000), **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    succeed("convert", "w.npy", "-o", "own.smm", "--mel-range", "100,7000", *flags)
    assert Path("m.smm").read_bytes() == Path("own.smm").read_bytes()


@pytest.mark.parametrize("sound", [SOUND, SOUND[:, 0], SOUND[:7, 0]], ids=np.shape)
def test_process_keeps_the_shape_and_removes_the_latency(halver, sound):
    assert snr_db(sound / 2, halver.process(sound)) > 100


def test_process_resamples_as_the_command_does(halver):
    np.testing.assert_array_equal(halver.process(SOUND, 44100), run_wav(SOUND, 44100))


def test_process_gives_a_detectors_steps(meter):
    sums = np.stack([frames_of(x, 60, 20).sum(1, keepdims=True) for x in SOUND.T])
    assert snr_db(sums, meter.process(SOUND)) > 100
    assert snr_db(sums[0], meter.process(SOUND[:, 0])) > 100
    assert meter.process(SOUND[:0, 0]).shape == (0, 1)


def test_an_adapter_takes_blocks_of_any_size(halver):
    adapter = halver.adapter()
    assert adapter.latency == 40 + 19
    for _ in range(2):
        blocks = np.split(SOUND[:, 0], [1, 1, 20, 77, 500])
        result = np.concatenate([adapter.process(block) for block in blocks])
        assert snr_db(SOUND[: -adapter.latency, 0] / 2, result[adapter.latency :]) > 100
        adapter.reset()


def test_an_adapter_keeps_a_detectors_last_step(meter):
    adapter = meter.adapter()
    assert adapter.process(SOUND[:95, 0]).size == 0
    assert adapter.last_step == pytest.approx([SOUND[20:80, 0].sum()], abs=1e-5)


def test_only_a_model_of_audio_has_an_adapter():
    with pytest.raises(ValueError, match="does not take audio"):
        model_of(np.eye(20)).adapter()


def test_an_adapter_reports_a_nan(halver):
    with pytest.raises(sm.NotFiniteError):
        halver.adapter().process(np.full(20, np.nan))


@pytest.mark.parametrize(
    ("sound", "error", "cause"),
    [
        (np.zeros(9, np.int16), TypeError, "32768"),
        (SOUND.T, ValueError, r"\[samples, channels\]"),
        (np.full(9, np.inf), ValueError, "infinity"),
    ],
)
def test_unusable_audio(halver, sound, error, cause):
    with pytest.raises(error, match=cause):
        halver.process(sound)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window": "han"}, "han"),
        ({"hop": 0}, "hop"),
        ({"frame": 64}, "values a frame"),
    ],
)
def test_unusable_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        model_of(np.eye(60), **FRAMING | options)
