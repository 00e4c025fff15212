"""run on audio files."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from checkpoints import convert_tensors, named, run_torch, torch_layer
from driver import call, convert, fail, run, snr_db, succeed, uniform
from scipy.io import wavfile
from wav_io import read_wav, run_wav

FRAME, HOP = 48, 16
AUDIO = ("--dtype", "float32", "--sample-rate", 16000, "--hop", HOP)
# A child starts with the peak of its parent, so that has to be small.
PEAK = """
import os, sys
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
print(os.wait4(child, 0)[2].ru_maxrss)
"""


def amplifier(gain=1.0):
    """Its latency is two hops."""
    convert(np.eye(FRAME) * gain * HOP / FRAME, *AUDIO, "--synthesis", "samples")


def tones(rate, count):
    time = np.arange(count) / rate
    return np.hanning(count) * (np.sin(2000 * time) + np.sin(19000 * time)) / 4


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("length", [0, 1, HOP - 1, HOP, 40001])
def test_the_output_has_the_length_and_timing_of_the_input(length, rate):
    amplifier()
    samples = tones(rate, length) * (length > HOP)
    np.testing.assert_allclose(run_wav(samples, rate), samples, atol=1e-5)


def test_the_model_runs_at_its_own_rate():
    delay = np.eye(HOP, FRAME, FRAME - HOP - 1)
    convert(delay, *AUDIO)
    samples = tones(48000, 9000)
    assert snr_db(np.roll(samples, 3), run_wav(samples, 48000)) > 80


def test_each_channel_is_a_stream():
    cell = torch_layer("rnn", 1, 1)
    convert_tensors(named("r.{}", cell), "rnn_tanh:r")
    samples = uniform(500, 3)
    expected = np.hstack([run_torch("rnn_tanh", cell, x[:, None]) for x in samples.T])
    assert snr_db(expected, run_wav(samples, 22050)) > 100
    assert "states no sample rate" in succeed(
        "run", "m.smm", "-i", "in.wav", "-o", "y.npy"
    )
    assert snr_db(expected.T[..., None], np.load("y.npy")) > 100


@pytest.mark.parametrize("dtype", [np.int16, np.int32])
def test_integers_stay_so_unless_they_would_clip(dtype):
    samples = np.linspace(0, 0.9, 50000)
    for gain, stored in (1, dtype), (2, np.float32):
        amplifier(gain)
        np.testing.assert_allclose(
            run_wav(samples, dtype=dtype), gain * samples, atol=1e-4
        )
        assert wavfile.read("out.wav")[1].dtype == stored


@pytest.mark.parametrize(
    ("name", "least_db"), [("a.flac", 100), ("a.AIFF", 100), ("a.ogg", 15)]
)
def test_other_formats_there_and_back(name, least_db):
    amplifier()
    samples = tones(16000, 5000)
    run_wav(samples)
    succeed("run", "m.smm", "-i", "in.wav", "-o", name)
    Path(name).rename("unnamed")
    succeed("run", "m.smm", "-i", "unnamed", "-o", "y.npy")
    assert (
        snr_db(samples[: -2 * HOP], np.load("y.npy").ravel()[2 * HOP : 5000]) > least_db
    )


def test_audio_gives_the_steps_of_its_hops_however_it_is_read():
    convert(uniform(3, FRAME), *AUDIO)
    samples = uniform(100)
    expected = run(np.pad(samples, (0, 12)).reshape(-1, HOP))
    wavfile.write("in.wav", 16000, samples)
    for files, flags in (1, []), (1, ["--check-finite"]), (2, []):
        succeed("run", "m.smm", "-i", *["in.wav"] * files, "-o", "y.npy", *flags)
        np.testing.assert_array_equal(np.load("y.npy"), np.tile(expected, (files, 1)))


def test_arrays_give_audio():
    amplifier()
    samples = uniform(9, HOP)
    np.save("x.npy", samples)
    succeed("run", "m.smm", "-i", "x.npy", "-o", "out.wav")
    assert snr_db(samples.ravel(), read_wav("out.wav")[1]) > 120
    flat = np.pad(samples.ravel()[:-3], (0, 3))
    np.testing.assert_array_equal(run(flat[:-3]), run(flat.reshape(-1, HOP)))
    np.save("x.npy", np.int16(samples * 100))
    assert "full scale of 1" in fail("run", "m.smm", "-i", "x.npy", "-o", "y.npy")


def test_integers_are_rounded_to_the_nearest():
    amplifier()
    run_wav(uniform(5000), dtype=np.int16)
    np.testing.assert_array_equal(read_wav("out.wav")[1], read_wav("in.wav")[1])


def test_a_delay_of_the_models_own_is_removed():
    convert(
        np.eye(HOP, FRAME, FRAME - HOP - 5), *AUDIO, "--synthesis=samples", "--delay=5"
    )
    samples = uniform(100)
    assert snr_db(samples, run_wav(samples)) > 120


def test_audio_may_come_through_a_pipe():
    amplifier()
    expected = run_wav(uniform(100))
    piped = Path("in.wav").read_bytes()
    succeed("run", "m.smm", "-i", "/dev/stdin", "-o", "piped.wav", input=piped)
    np.testing.assert_array_equal(read_wav("piped.wav")[1], expected)


def test_audio_that_can_be_read_only_in_part_is_refused():
    amplifier()
    run_wav(uniform(100000) / 2)
    succeed("run", "m.smm", "-i", "in.wav", "-o", "one.mp3")
    succeed("run", "m.smm", "-i", "one.mp3", "-o", "one.ogg")
    succeed("run", "m.smm", "-i", "one.ogg", "-o", "y.npy")
    wav, ogg = Path("in.wav").read_bytes(), Path("one.ogg").read_bytes()
    size = wav.index(b"data") + 4
    Path("unfinished.wav").write_bytes(wav[:size] + bytes(4) + wav[size + 4 :])
    Path("gap.ogg").write_bytes(ogg[: len(ogg) // 2] + ogg[len(ogg) // 2 + 99 :])
    Path("two.mp3").write_bytes(Path("one.mp3").read_bytes() * 2)
    for name in "unfinished.wav", "gap.ogg", "two.mp3":
        assert (
            f"{name}: only"
            in call("run", "m.smm", "-i", name, "-o", "o.wav").stderr.decode()
        )
        assert not Path("o.wav").exists()


def test_refusals_leave_the_output_alone():
    def refusal(source="in.wav"):
        return fail("run", "m.smm", "-i", source, "-o", "out.wav")

    amplifier()
    run_wav(uniform(100))
    assert "no.wav: No such file" in refusal("no.wav")
    assert "overwrite the input" in refusal("out.wav")
    Path("text.wav").write_text("This is not audio.")
    assert "text.wav: it is no audio" in refusal("text.wav")
    wavfile.write("nan.wav", 16000, np.float32([0] * 20000 + [np.nan]))
    assert "nan.wav: sample 20000 is NaN" in refusal("nan.wav")
    wavfile.write("slow.wav", 1, uniform(10))
    assert "times apart" in refusal("slow.wav")
    convert(uniform(3, FRAME), *AUDIO)
    assert "does not give audio" in refusal()
    np.save("x.npy", uniform(3, HOP))
    assert "does not give audio" in refusal("x.npy")
    Path("song.m4a").write_text("Nor is this.")
    assert "song.m4a: it is no array, and no audio" in refusal("song.m4a")
    features = "--frame", FRAME, "--window", "hann", "--features", "log-mel"
    convert(np.eye(HOP), *AUDIO, *features)
    assert "does not give audio" in refusal()
    convert(np.eye(HOP))
    assert "Convert it with --sample-rate" in refusal()


def test_a_long_recording_takes_no_more_memory_and_shows_progress():
    def peak_kib(seconds):
        wavfile.write("in.wav", 16000, np.zeros(16000 * seconds, np.int16))
        command = [
            os.environ["SPARSE_MATMUL_CLI"],
            "run",
            "m.smm",
            "-i",
            "in.wav",
            "-o",
            "out.wav",
        ]
        # A sanitizer would hold on to what is freed.
        settings = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        timed = [sys.executable, "-S", "-c", PEAK, *command]
        return int(
            subprocess.run(
                timed, env=settings, capture_output=True, check=True
            ).stdout.split()[-1]
        )

    convert(np.eye(HOP), *AUDIO)
    assert peak_kib(300) < peak_kib(10) + 5000
    wavfile.write("in.wav", 16000, np.zeros(16000 * 31, np.int16))
    result = call("run", "m.smm", "-i", "in.wav", "-o", "out.wav")
    assert result.stderr.startswith(b"Running: 0% 10%")
    assert result.stderr.endswith(b" 100%\n")
    assert b"31.00 s of audio" in result.stdout
    assert b"real-time factor" in result.stdout
