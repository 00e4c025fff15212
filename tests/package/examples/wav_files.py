"""Mono audio files at 16 kHz, with samples in [-1, 1]."""

import struct
import wave
from pathlib import Path

import numpy as np

RATE = 16000


def write_wav(samples, rate=RATE, channels=1):
    """Writes in.wav, and returns the samples as they were stored."""
    integers = np.round(samples * 32768).astype("<i2")
    with wave.open("in.wav", "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(integers.tobytes())
    return integers / 32768


def write_float_wav(samples):
    data = np.asarray(samples, "<f4").tobytes()
    body = b"WAVEfmt " + struct.pack("<IHHIIHH", 16, 3, 1, RATE, 4 * RATE, 4, 32)
    body += b"data" + struct.pack("<I", len(data)) + data
    Path("in.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)


def read_wav(path="out.wav"):
    with wave.open(str(path)) as file:
        assert file.getparams()[:3] == (1, 2, RATE)
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
