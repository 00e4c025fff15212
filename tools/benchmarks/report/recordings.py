"""Audio in the form that each model takes, to calibrate, distil and test on."""

import wave
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Audio = NDArray[np.float64]
Steps = NDArray[np.float32]

RATE = 16000


def resample(audio: Audio, length: int) -> Audio:
    return np.fft.irfft(np.fft.rfft(audio), length) * length / len(audio)


@cache
def read(path: Path) -> Audio:
    """A 16-bit mono file, at RATE."""
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 2**15
        rate = file.getframerate()
    return samples if rate == RATE else resample(samples, len(samples) * RATE // rate)


def dtln_spectra(audio: Audio) -> NDArray[np.complex128]:
    return np.fft.rfft(sliding_window_view(audio, 512)[::128])


def to_steps(name: str, audio: Audio) -> Steps:
    """For any audio model but DTLN's second stage, which needs the first."""
    if name == "effect_lstm":
        steps = audio[:, None]
    elif name == "silero_vad":
        steps = sliding_window_view(audio, 576)[::512]
    elif name == "nsnet2":
        window = np.sqrt(np.hanning(513)[:-1])
        spectra = np.fft.rfft(sliding_window_view(audio, 512)[::256] * window)
        steps = np.log(np.maximum(np.abs(spectra) ** 2, 1e-12))
    else:
        steps = np.abs(dtln_spectra(audio))
    return np.asarray(steps, np.float32)


def at_level(audio: Audio, db: float) -> Audio:
    """With this RMS, below full scale."""
    scaled: Audio = audio * 10 ** (db / 20) / (np.sqrt(np.mean(audio**2)) + 1e-9)
    return scaled


class Mixer:
    """Makes endless noisy speech of a few recordings, at any level, speed and tilt."""

    def __init__(self, voices: list[Audio], noises: list[Audio], length: int) -> None:
        self._voices, self._noises, self._length = voices, noises, length

    def __call__(self, random: np.random.Generator) -> Audio:
        speech = self._varied(self._voices, random, 1.35, 0.3)
        kind = random.random()
        if kind < 0.6:
            noise = self._varied(self._noises, random, 2, 0.6)
        elif kind < 0.9:
            noise = self._tilted(
                np.fft.rfft(random.normal(size=self._length)), random, 0.6, -0.5
            )
        else:
            noise = np.sum(
                [self._varied(self._voices, random, 1.35, 0.3) for _ in range(4)], 0
            )
        mix = at_level(speech, 0) + at_level(noise, -random.uniform(-5, 25))
        return at_level(mix, random.uniform(-40, -15))

    def _varied(
        self,
        sources: list[Audio],
        random: np.random.Generator,
        speed: float,
        tilt: float,
    ) -> Audio:
        source = sources[random.integers(len(sources))]
        # These lengths have fast transforms.
        length = round(self._length * speed ** random.uniform(-1, 1) / 2048) * 2048
        start = random.integers(len(source))
        excerpt = source.take(np.arange(start, start + length), mode="wrap")
        return self._tilted(np.fft.rfft(excerpt), random, tilt)

    def _tilted(
        self,
        spectrum: NDArray[np.complex128],
        random: np.random.Generator,
        most: float,
        usual: float = 0,
    ) -> Audio:
        """The slope is a power of the frequency, and has a few bumps of some dB."""
        octaves = np.log2(np.linspace(0.01, 1, len(spectrum)))
        bumps = np.interp(
            octaves, np.linspace(octaves[0], 0, 8), random.normal(0, most, 8)
        )
        slope = usual + random.uniform(-most, most)
        return np.fft.irfft(spectrum * 2 ** (slope * octaves + bumps), self._length)
