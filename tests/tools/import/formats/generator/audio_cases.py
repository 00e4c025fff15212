"""Features, from the libraries whose conventions they follow. Each model copies."""

import kaldi_native_fbank as knf
import librosa
import numpy as np
from case import STEPS, Case

BANDS, FRAME, HOP = 24, 400, 160


def kaldi_fbank(samples, **mel):
    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = BANDS
    for name, value in mel.items():
        setattr(options.mel_opts, name, value)
    fbank = knf.OnlineFbank(options)
    fbank.accept_waveform(16000, samples * 32768)
    return [fbank.get_frame(i) for i in range(fbank.num_frames_ready)]


def librosa_mel(samples, **options):
    power = librosa.feature.melspectrogram(
        y=samples,
        sr=16000,
        n_fft=FRAME,
        hop_length=HOP,
        n_mels=BANDS,
        center=False,
        **options,
    )
    return librosa.power_to_db(power, top_db=None).T


def write_all(folder):
    case = Case(folder / "audio.npy")
    np.save(case.path, np.eye(BANDS, dtype=np.float32))
    hops = np.cumsum(case.uniform(STEPS * HOP, limit=0.01)).reshape(STEPS, HOP)
    hops[:2] = 0
    samples = np.pad(hops.ravel(), (FRAME - HOP, 0))
    for suffix, features, flags in (
        ("_kaldi", kaldi_fbank(samples), "log-mel-kaldi"),
        (
            "_kaldi_range",
            kaldi_fbank(samples, low_freq=100, high_freq=7000),
            "log-mel-kaldi --mel-range 100,7000",
        ),
        ("_librosa", librosa_mel(samples), "log-mel --window hann"),
        (
            "_librosa_range",
            librosa_mel(samples, fmin=60, fmax=3800, window="hamming"),
            "log-mel --window hamming --mel-range 60,3800",
        ),
    ):
        framing = f"--sample-rate 16000 --frame {FRAME} --hop {HOP} --features "
        case.expect(hops, features, framing + flags, suffix=suffix)
