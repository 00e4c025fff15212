"""Three real models, with data to distil them on and a measure that users care about.

Tests use voices, and a stretch of noise, that training never hears.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .lab import Lab
from .recordings import (
    RATE,
    Audio,
    Mixer,
    Steps,
    at_level,
    dtln_spectra,
    read,
    to_steps,
)

Run = Callable[[Steps], Steps]  # A model, from its initial state.


@dataclass(frozen=True)
class Task:
    name: str
    measure: str
    make_clip: Callable[[np.random.Generator], Steps]
    score: Callable[[Run], float]  # Higher is better.


def _noise(lab: Lab) -> list[Audio]:
    """The part to train on, and the part to test on."""
    noise = read(lab.data("audio/noise.wav"))
    return np.split(noise, [len(noise) * 2 // 3])


def _clips(lab: Lab, name: str, length: int) -> Callable[[np.random.Generator], Steps]:
    wide, narrow = (read(lab.data(f"audio/speech_{k}k.wav")) for k in (16, 8))
    mixer = Mixer([wide, wide, wide, narrow], _noise(lab)[:1], length)
    return lambda random: to_steps(name, mixer(random))


def _noisy(lab: Lab, voice: Audio, snrs: tuple[int, ...]) -> list[Audio]:
    """In recorded noise and in pink noise, at each SNR."""
    white = np.fft.rfft(np.random.default_rng(5).normal(size=len(voice)))
    pink = np.fft.irfft(white / np.sqrt(np.arange(len(white)) + 200), len(voice))
    noises = np.resize(_noise(lab)[1], len(voice)), pink
    return [at_level(voice, -26) + at_level(n, -26 - db) for n in noises for db in snrs]


def denoiser(lab: Lab, second_stage: Run) -> Task:
    voice = read(lab.data("lyra/speech.wav"))
    tests = [dtln_spectra(audio) for audio in _noisy(lab, voice, (0, 5, 10))]

    def si_sdr(frames: Steps) -> float:
        heard = np.zeros(len(voice))
        for phase in range(4):
            part = frames[phase::4].ravel()
            heard[128 * phase :][: len(part)] += part
        heard, clean = heard[512:-1024], voice[512:-1024]
        wanted = clean * (heard @ clean) / (clean @ clean)
        return float(10 * np.log10(np.sum(wanted**2) / np.sum((heard - wanted) ** 2)))

    def score(run: Run) -> float:
        masked = (x * run(np.abs(x).astype(np.float32)) for x in tests)
        frames = (np.fft.irfft(x).astype(np.float32) for x in masked)
        return float(np.mean([si_sdr(second_stage(x)) for x in frames]))

    return Task(
        "dtln_1", "SI-SDR of the denoiser, dB", _clips(lab, "dtln_1", 2**16), score
    )


def detector(lab: Lab, original: Run) -> Task:
    pause = np.zeros(2 * RATE)
    voices = (
        read(lab.data(name)) for name in ("lyra/speech.wav", "models/noisy_speech.wav")
    )
    talk = np.concatenate(
        [x for voice in voices for x in (pause, at_level(voice, 0), pause)]
    )
    tests = [to_steps("silero_vad", audio) for audio in _noisy(lab, talk, (0, 10, 20))]
    wanted = np.array([original(x) > 0.5 for x in tests])

    def score(run: Run) -> float:
        return float(100 * np.mean(wanted == [run(x) > 0.5 for x in tests]))

    clips = _clips(lab, "silero_vad", 2**18)
    return Task("silero_vad", "Decisions that match, %", clips, score)


def effect(lab: Lab, original: Run) -> Task:
    audio = read(lab.data("models/noisy_speech.wav"))[: 4 * RATE]
    steps = to_steps("effect_lstm", audio)
    wanted = original(steps).astype(np.float64)

    def score(run: Run) -> float:
        error = np.sum((run(steps) - wanted) ** 2)
        return float(10 * np.log10(np.sum(wanted**2) / error))

    clips = _clips(lab, "effect_lstm", 2**13)
    return Task("effect_lstm", "Signal over error, dB", clips, score)
