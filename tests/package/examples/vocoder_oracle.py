"""The vocoder in float64, and the measure of how well it follows its input."""

import numpy as np

FRAME, FILTERS, BANDS = 640, 160, 4
SILENCE = np.log(500) / 10


def log_mel(samples):
    """A row of features for each whole frame of int16 samples."""
    mels = 1127 * np.log(1 + np.fft.rfftfreq(2048, 1 / 16000) / 700)
    edges = np.linspace(0, 1127 * np.log(1 + 7920 / 700), FILTERS + 2)
    bank = [np.interp(mels, edges[i : i + 3], [0, 1, 0]) for i in range(FILTERS)]
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(samples, (FRAME, 0)), 2 * FRAME
    )[::FRAME]
    spectra = np.abs(np.fft.rfft(windows * np.hanning(2 * FRAME + 1)[:-1], 2048))
    return np.log(np.inner(spectra, bank).clip(500)) / 10


def spectral_distance(speech, synthesis):
    """The RMS difference in log magnitude, averaged over the frames with sound."""
    target = log_mel(speech)[:-2]
    error = 10 * (log_mel(synthesis)[2:] - target)
    per_frame = np.linalg.norm(error, axis=1) / np.sqrt(FILTERS)
    return per_frame[target.mean(axis=1) > SILENCE + 0.02].mean()


def _to_int16(x):
    return np.clip(x, -32768, 32767).astype(np.int16).astype(float)


def _condition(apply, features):
    rows = [np.zeros(FILTERS), np.full(FILTERS, SILENCE), *features]
    x = apply("conv1d", [np.concatenate(rows[i : i + 3]) for i in range(len(features))])
    for level in range(3):
        active = x.clip(0)
        earlier = np.pad(active, ((2**level, 0), (0, 0)))[: len(x)]
        x += apply(f"conditioning_stack_{level}", np.c_[earlier, active])
    for level in range(3):
        x = apply(f"transpose_{level}", x).clip(0).reshape(2 * len(x), -1)
    return apply("conv_to_gates", apply("conv_cond", x))


def _draw(apply, state, uniforms):
    hidden = apply("proj", state).clip(0)
    mix, means, scales = (
        apply(name, hidden).reshape(BANDS, -1) for name in ("mix", "means", "scales")
    )
    for band in range(BANDS):
        odds = np.exp(mix[band])
        k = np.searchsorted(np.cumsum(odds / odds.sum()), uniforms[band])
        p = np.interp(uniforms[BANDS + band], [0, 1], [1e-5, 1 - 1e-5])
        spread = np.log1p(np.exp(scales[band, k]))
        yield _to_int16(256 * (means[band, k] + spread * np.log(1 / p - 1)))


def _all_pass(x, *poles):
    for a in np.array(poles) / 2**16:
        response = np.r_[a, (1 - a * a) * (-a) ** np.arange(len(x))]
        x = np.convolve(x, response)[: len(x)]
    return _to_int16(x)


def _join(low, high):
    out = np.zeros(2 * len(low))
    out[0::2] = _all_pass(low + high, 6418, 36982, 57261)
    out[1::2] = _all_pass(low - high, 21333, 49062, 63010)
    return out


def synthesise(layers, speech, seed):
    """`layers` maps each name to a matrix and a bias."""

    def apply(name, x):
        matrix, bias = layers[name]
        return np.inner(x, matrix) + bias

    gates = np.repeat(_condition(apply, log_mel(speech)), 20, axis=0)
    # RandomState is std::mt19937.
    words = np.random.RandomState(seed).randint(2**32, size=(len(gates), 2 * BANDS))
    state = np.zeros(gates.shape[1] // 3)
    bands = [np.zeros(BANDS)]
    for gate, uniforms in zip(gates, words // 2**8 / 2**24, strict=True):
        x_r, x_z, x_n = np.split(gate + apply("ar_to_gates", bands[-1] / 2**15), 3)
        h_r, h_z, h_n = np.split(apply("gru_layer", state), 3)
        r, z = 1 / (1 + np.exp([-x_r - h_r, -x_z - h_z]))
        state = z * state + (1 - z) * np.tanh(x_n + r * h_n)
        bands.append(np.fromiter(_draw(apply, state, uniforms), float))
    a, b, c, d = np.transpose(bands[1:])
    return _join(_join(a, b), _join(d, c))
