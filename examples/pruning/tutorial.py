#!/usr/bin/env python3
"""Trains a small denoiser, prunes it to 90%, and plots quality against speed.

It needs no data, and takes about three minutes on one core. Install the package
with its torch extra, and matplotlib.
"""

import argparse
import copy
import json
import math
import subprocess
import sys
import warnings
import wave
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from matplotlib.figure import Figure
from sparse_matmul.torch import Pruner, export
from torch import Tensor, nn

import sparse_matmul as sm

RATE = 8000  # Samples a second.
CLIP = 2 * RATE
WINDOW = torch.hann_window(256).sqrt()
HOP = len(WINDOW) // 2  # The model takes a step every 16 ms.
BINS = len(WINDOW) // 2 + 1
UNITS = 320
BLOCK = "8x4"
# Each sparsity to try, and the steps of fine-tuning that it gets.
FINE_TUNING = {0.5: 150, 0.75: 250, 0.9: 800}
METHODS = {
    "tuned": "Gradually, while fine-tuning",
    "calibrated": "At once, fitted to calibration data",
    "cut": "At once, by magnitude",
}


# 1. Audio. Every function returns [clips, samples].


def wander(low: float, high: float, clips: int, knots: int, size: int = CLIP) -> Tensor:
    """Straight lines between random values. With one knot, a constant."""
    values = torch.empty(clips, 1, knots).uniform_(low, high)
    return nn.functional.interpolate(values, size, mode="linear")[:, 0]


def unit_power(audio: Tensor) -> Tensor:
    return audio / audio.std(dim=1, keepdim=True).clamp(min=1e-6)


def voices(clips: int) -> Tensor:
    """Syllables: harmonics of a gliding pitch, through two moving resonances."""
    pitch = wander(100, 250, clips, 1) * wander(0.8, 1.25, clips, 7)
    phase = 2 * math.pi * pitch.cumsum(dim=1) / RATE
    formants = wander(300, 900, clips, 9), wander(1000, 2500, clips, 9)
    audio = torch.zeros(clips, CLIP)
    for k in range(1, 21):
        gain = sum(1 / (1 + ((k * pitch - hertz) / 150) ** 2) for hertz in formants)
        audio += gain * (k * pitch < RATE / 2) * torch.sin(k * phase) / math.sqrt(k)
    return unit_power(audio * wander(-0.6, 1, clips, 13).clamp(min=0))


def noises(clips: int) -> Tensor:
    """Hiss of a random colour that swells and fades, within 5 dB of a voice."""
    colour = 10 ** wander(-1, 0, clips, 8, BINS)[:, None]
    hiss = to_audio(to_spectra(torch.randn(clips, CLIP)) * colour)
    level = 10 ** (wander(-5, 5, clips, 1) / 20)
    return unit_power(hiss * wander(0.5, 1, clips, 5)) * level


def to_spectra(audio: Tensor) -> Tensor:
    """Complex [clips, frames, BINS]."""
    return torch.stft(audio, len(WINDOW), HOP, window=WINDOW, return_complex=True).mT


def to_audio(spectra: Tensor) -> Tensor:
    return torch.istft(spectra.mT, len(WINDOW), HOP, window=WINDOW, length=CLIP)


def write_wav(path: Path, clips: Tensor) -> None:
    samples = (clips.flatten() * 3000).clamp(-32768, 32767).to(torch.int16)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.numpy().tobytes())


# 2. The model, and its training. Pruning adds one line to the loop.


class Denoiser(nn.Module):
    """Maps magnitude spectra, [batch, frames, BINS], to a gain for each bin."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Linear(BINS, UNITS)
        self.gru = nn.GRU(UNITS, UNITS, batch_first=True)
        self.decoder = nn.Linear(UNITS, BINS)

    def forward(self, magnitudes: Tensor) -> Tensor:
        features = torch.log(magnitudes + 0.1) - 1.5
        hidden, _ = self.gru(torch.relu(self.encoder(features)))
        return torch.sigmoid(self.decoder(hidden))


def excerpts(spectra: Tensor, count: int = 24, frames: int = 24) -> Tensor:
    clips = torch.randint(len(spectra), (count, 1))
    starts = torch.randint(spectra.shape[1] - frames, (count, 1))
    return spectra[clips, starts + torch.arange(frames)]


def train(
    model: Denoiser,
    data: tuple[Tensor, Tensor],
    steps: int,
    rate: float,
    pruner: Pruner | None = None,
) -> None:
    """`data` holds spectra of voices and of noises, which are mixed afresh."""
    optimizer = torch.optim.Adam(model.parameters(), lr=rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, 4 * (1 - step / steps))
    )
    for _ in range(steps):
        clean, noise = map(excerpts, data)
        noisy = clean + noise
        error = torch.view_as_real(model(noisy.abs()) * noisy - clean)
        loss = error.square().mean(dim=(1, 2, 3)).log().mean()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        if pruner is not None:
            pruner.step()


# 3. Measurements, which all go through the exported file.


@dataclass
class Result:
    name: str
    sparsity: float
    gain_db: float
    step_us: float


def denoise(path: Path, noisy: Tensor) -> Tensor:
    stream = sm.load(path).stream()
    spectra = to_spectra(noisy)
    for clip in spectra:
        stream.reset()
        clip.mul_(torch.from_numpy(stream.run(clip.abs().numpy())))
    return to_audio(spectra)


def snr_gain(clean: Tensor, noisy: Tensor, denoised: Tensor) -> float:
    """In dB, averaged over the clips."""
    before, after = ((x - clean).square().sum(dim=1) for x in (noisy, denoised))
    return 10 * torch.log10(before / after).mean().item()


def time_steps(paths: list[Path], rounds: int = 3) -> dict[Path, float]:
    """Microseconds for one step, without Python, in each model's best round.

    The models take turns, so that all of them meet the same noise.
    """
    best = dict.fromkeys(paths, math.inf)
    for path in paths * rounds:
        bench = [sys.executable, "-m", "sparse_matmul", "bench", str(path), "--json"]
        median = json.loads(subprocess.check_output(bench))["median_us"]
        best[path] = min(best[path], median)
    return best


def plot(results: list[Result], path: Path) -> None:
    """The first result is the dense one."""
    dense = results[0]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot()
    for (method, label), marker in zip(METHODS.items(), "osD", strict=True):
        line = [dense, *(r for r in results if r.name.startswith(method))]
        points = [(dense.step_us / r.step_us, r.gain_db) for r in line]
        axes.plot(*zip(*points, strict=True), marker=marker, label=label)
        if method == "tuned":
            for result, point in zip(line, points, strict=True):
                text = f"{result.sparsity:.0%}" if result.sparsity else "Dense"
                axes.annotate(
                    text, point, (0, 8), textcoords="offset points", ha="center"
                )
    axes.set_title(f"A GRU denoiser, with a share of its {BLOCK} blocks removed")
    axes.set_xlabel(f"Times as fast as the dense model's {dense.step_us:.1f} µs a step")
    axes.set_ylabel("Gain in SNR on held-out audio, dB")
    axes.margins(0.07, 0.12)
    axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
    axes.grid(alpha=0.25)
    axes.legend(loc="lower left")
    figure.savefig(path.with_suffix(".png"), dpi=150)


# 4. All together.


def make_models(folder: Path, dense_steps: int) -> dict[Path, float]:
    """Returns each model file, and its sparsity."""
    print("Generating audio", flush=True)
    clean = torch.cat([voices(32) for _ in range(16)])
    data = to_spectra(clean), to_spectra(noises(len(clean)))
    magnitudes = (data[0][:32] + data[1][:32]).abs()
    example, calibration = magnitudes[:1], magnitudes.flatten(0, 1)

    print(f"Training the dense model for {dense_steps} steps", flush=True)
    dense = Denoiser()
    train(dense, data, dense_steps, rate=2e-3)
    export(dense, example, folder / "dense.smm", dtype="fixed16")
    files = {folder / "dense.smm": 0.0}

    for sparsity, steps in FINE_TUNING.items():
        paths = {
            method: folder / f"{method}_{100 * sparsity:.0f}.smm" for method in METHODS
        }
        files |= dict.fromkeys(paths.values(), sparsity)

        print(f"\nPruning to {sparsity:.0%} over {steps} steps", flush=True)
        model = copy.deepcopy(dense)
        # The second half of the steps lets the blocks that are left recover,
        # which a high learning rate helps them to do.
        pruner = Pruner(
            model, density=1 - sparsity, block=BLOCK, end=steps // 2, keep_diagonal=True
        )
        train(model, data, steps, rate=5e-3, pruner=pruner)
        export(model, example, paths["tuned"], dtype="fixed16")

        # For comparison, the converter takes as much from the dense weights.
        # That may ruin them, as the table will show.
        warnings.simplefilter("ignore", sm.AccuracyWarning)
        for method, inputs in ("calibrated", calibration), ("cut", None):
            export(
                dense,
                example,
                paths[method],
                dtype="fixed16",
                sparsity=sparsity,
                block=BLOCK,
                keep_diagonal=True,
                calibrate=inputs,
                quiet=True,
            )
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/tutorial"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dense-steps", type=int, default=800)
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)  # Products this small gain little from more.
    # Adam's averages for pruned weights decay to denormals, which can be slow.
    torch.set_flush_denormal(True)

    clean = voices(64)  # Held out: training makes its own voices and noises.
    noisy = clean + noises(len(clean))
    write_wav(args.output / "noisy.wav", noisy[:4])
    files = make_models(args.output, args.dense_steps)

    print("\nTiming the models", flush=True)
    results = []
    for path, step_us in time_steps(list(files)).items():
        denoised = denoise(path, noisy)
        write_wav(path.with_suffix(".wav"), denoised[:4])
        gain = snr_gain(clean, noisy, denoised)
        results.append(Result(path.stem, files[path], gain, step_us))

    print(f"{'model':14}{'SNR gain':>10}{'a step':>10}{'speed':>8}")
    for r in results:
        speed = results[0].step_us / r.step_us
        print(f"{r.name:14}{r.gain_db:7.2f} dB{r.step_us:7.1f} us{speed:7.1f}x")
    figures = json.dumps([asdict(result) for result in results], indent=2)
    (args.output / "results.json").write_text(f"{figures}\n")
    plot(results, args.output / "quality_and_speed")
    print(f"The models, their audio and quality_and_speed.png are in {args.output}")


if __name__ == "__main__":
    main()
