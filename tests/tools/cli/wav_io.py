"""WAV files, through SciPy. Samples are floats with a full scale of 1."""

import warnings

import numpy as np
from driver import succeed
from scipy.io import wavfile


def read_wav(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)
        rate, samples = wavfile.read(path)
    return rate, samples / (
        1 if samples.dtype.kind == "f" else -np.iinfo(samples.dtype).min
    )


def run_wav(samples, rate=16000, dtype=np.float32):
    """What m.smm makes of in.wav, in out.wav."""
    full_scale = 1 if dtype == np.float32 else -float(np.iinfo(dtype).min)
    wavfile.write("in.wav", rate, (samples * full_scale).astype(dtype))
    succeed("run", "m.smm", "--input", "in.wav", "--output", "out.wav")
    own_rate, result = read_wav("out.wav")
    assert (own_rate, result.shape) == (rate, samples.shape)
    return result


def frames_of(samples, frame, hop):
    """The first is zeros, and then the first hop."""
    padded = np.pad(samples, (frame - hop, -len(samples) % hop))
    return np.lib.stride_tricks.sliding_window_view(padded, frame)[::hop]


def overlap_add(frames, hop, length):
    """Without the latency."""
    size = frames.shape[1]
    total = np.zeros(len(frames) * hop + size)
    for i, frame in enumerate(frames):
        total[i * hop : i * hop + size] += frame
    return total[size - hop :][:length]
