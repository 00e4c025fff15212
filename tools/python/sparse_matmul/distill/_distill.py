"""Sets a course up from the user's arguments, and writes its result."""

import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import _core
from .._arrays import Floats
from .._convert import convert, describe_source
from .._errors import AccuracyWarning, warn
from .._model import Model, load
from .._text import StrPath, decode_message, encode_path
from ._clips import Batches, Clips, run_original
from ._course import Checkpoint, Course
from ._interrupt import deferred_interrupt
from ._judge import Judge, snr_db
from ._losses import DefaultLoss
from ._network import Network
from ._report import report
from ._student import Student
from ._types import Distilled, Loss, Metric

# A batch has about this many multiplications, within limits on its steps.
_BATCH_WORK = 4e8
_LEAST_COLUMNS = 128
_MOST_COLUMNS = 2048
_GPU_BATCHES = 4  # A GPU takes so many in about the time of one.

# Checks and calibration run the model for about this many multiplications.
_SAMPLE_WORK = 3e9
_LEAST_SAMPLE = 256
_MOST_SAMPLE = 25_000

_LEAST_AGREEMENT_DB = 30
_FEW_UPDATES = 100
# A model is ruined if it loses this share of what a constant would.
_RUINED = 0.6


@dataclass(frozen=True, kw_only=True)
class Job:
    """The arguments of `distill`, checked."""

    source: Any
    source_options: dict[str, Any]
    output: StrPath
    data: Any
    held_out: Any
    sparsity: float
    block: str
    dtype: Any
    loss: Loss | None
    metric: Metric | None
    learning_rate: float
    seed: int
    quiet: bool
    deadline: float  # By time.monotonic.

    def show(self, line: str) -> None:
        if not self.quiet:
            print(line, file=sys.stderr, flush=True)


def run(job: Job) -> Distilled:
    source = describe_source(job.source, **job.source_options)
    graph = _core.import_graph(source, encode_path(job.output, "output"))
    for note in graph.notes():
        job.show(decode_message(note))
    original = load(graph.serialize())
    clips = Clips(job.data, job.held_out, graph, original, job.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = Network(graph, device)

    work = _work_in_step(network)
    sample_steps = int(np.clip(_SAMPLE_WORK / work, _LEAST_SAMPLE, _MOST_SAMPLE))
    held_out = _shortened(clips.held_out, 2 * sample_steps)
    targets = [run_original(original, clip) for clip in held_out]
    sample = _draw_sample(clips, sample_steps)
    loss = job.loss or _default_loss(job, original, sample)
    judge = Judge(held_out, targets, loss, job.metric, device)
    before = judge.score(original)

    count, steps = _batch_shape(network, original, work, clips.usual_length)
    _check_agreement(network, held_out[0][:steps], targets[0][:steps])
    batches = Batches(clips, count, steps, job.seed)
    height, _, width = job.block.partition("x")
    block = (int(height), int(width)) if width else None
    student = Student(network, batches, loss, block)

    # A rehearsal finds bad options now, and how much time to leave for the end.
    calibration = np.resize(np.concatenate(sample), (sample_steps, original.input_size))
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.smm")
        convert(graph, path, dtype=job.dtype, calibrate=calibration, quiet=True)
        dense = load(path)
    judge.score(dense)
    deadline = job.deadline - (time.monotonic() - began)

    where = "CPU" if device.type == "cpu" else "GPU"
    job.show(f"Training on the {where}, on {count} runs of {steps} steps at a time.")
    course = Course(student, judge, job.sparsity, job.learning_rate, job.show)

    def write(best: Checkpoint) -> None:
        # Asked for 2:4, `convert` would prune again. It finds that pattern unasked.
        shape = None if block is None else job.block
        convert(
            best.graph,
            job.output,
            dtype=job.dtype,
            block=shape,
            calibrate=calibration,
            quiet=True,
        )

    with deferred_interrupt() as interrupt:
        try:
            with torch.enable_grad():
                best = course.run(deadline, interrupt)
        except Exception as error:
            if course.best is not None and student.updates > 0:
                write(course.best)
                error.add_note(
                    f"The best model so far, {course.best.sparsity:.1%} sparse, was "
                    f"written to {os.fspath(job.output)}."
                )
            raise
        interrupted = interrupt.is_set()
        write(best)
        written = load(job.output)
        after = judge.score(written)
        result = Distilled(
            best.sparsity,
            after.snr,
            after.loss,
            after.metric,
            before.metric,
            interrupted,
        )
        if not job.quiet:
            report(result, job.output, held_out, written, dense)
    if (
        after.loss - before.loss
        > _RUINED * (judge.loss_of_a_constant() - before.loss)
        > 0
    ):
        warn(
            "the model is ruined: on the held-out data it does little better than a "
            "constant. Give it more data and minutes, or a lower sparsity",
            AccuracyWarning,
        )
    if student.updates < _FEW_UPDATES and not interrupted:
        warn(
            f"there was time for only {student.updates} updates. Give it more minutes",
            AccuracyWarning,
        )
    return result


def _work_in_step(network: Network) -> int:
    """In multiplications. Moving a number counts as several."""
    products = sum(m.size * m.weight.shape[1] for m in network.matrices)
    return int(products + 16 * sum(network.wiring.sizes))


def _shortened(clips: list[Floats], steps: int) -> list[Floats]:
    """About `steps` in all: the starts of some clips from all over the list."""
    total = sum(map(len, clips))
    if total <= steps:
        return clips
    count = min(len(clips), max(len(clips) * steps // total, 8))
    places = np.linspace(0, len(clips) - 1, count).astype(int)
    return [clips[i][: max(steps // count, 1)] for i in places]


def _draw_sample(clips: Clips, steps: int) -> list[Floats]:
    random = np.random.default_rng(0)
    sample: list[Floats] = []
    left = steps
    while left > 0:
        sample.append(clips.draw(random, steps // 16)[: steps // 16])
        left -= len(sample[-1])
    return sample


def _default_loss(job: Job, original: Model, sample: list[Floats]) -> Loss:
    loss = DefaultLoss(original, sample, [run_original(original, x) for x in sample])
    for note in loss.notes:
        job.show(note)
    return loss


def _batch_shape(
    network: Network, model: Model, work: int, clip_steps: int
) -> tuple[int, int]:
    """How many clips to play at once, and through how many steps gradients flow."""
    depths = [history.shape[1] for history in network.wiring.histories.values()]
    takes_samples = model.input_size <= 8 and model.output_size <= 2
    steps = 2 if not depths else 128 if takes_samples else 50
    steps = max(steps, min(sum(depth for depth in depths if depth > 1), 4096))
    steps = min(steps, clip_steps)
    columns = np.clip(_BATCH_WORK / work, _LEAST_COLUMNS, _MOST_COLUMNS)
    if network.device.type != "cpu":
        columns *= _GPU_BATCHES
    return int(np.clip(columns // steps, 4, 256)), steps


def _check_agreement(network: Network, inputs: Floats, targets: Floats) -> None:
    with torch.no_grad():
        x = torch.tensor(inputs[None], device=network.device)
        outputs = network(x, network.initial_state(1))[0][0].cpu().numpy()
    if np.abs(outputs - targets).max() < 1e-5:
        return
    if not (db := snr_db(targets, outputs)) >= _LEAST_AGREEMENT_DB:
        raise ValueError(
            f"the model cannot be trained: PyTorch matches it to only {db:.1f} dB, "
            "so its results hang on the last bits of its arithmetic"
        )
