"""Prunes a trained model while it learns to follow the dense original."""

import math
import operator
import time
from typing import Any

from .._convert import block_name, check_sparsity, to_number
from .._errors import explain_missing_torch
from .._text import StrPath
from ._types import Distilled, Loss, Metric

__all__ = ["Distilled", "distill"]

BLOCKS = ("8x4", "4x4", "16x1", "1x4", "1x1", "2:4")


def distill(
    source: Any,
    output: StrPath,
    data: Any,
    sparsity: float | None = None,
    block: str | tuple[int, int] = "8x4",
    minutes: float = 10,
    *,
    dtype: Any = None,
    held_out: Any = None,
    loss: Loss | None = None,
    metric: Metric | None = None,
    learning_rate: float = 1,
    seed: int = 0,
    quiet: bool = False,
    **source_options: Any,
) -> Distilled:
    """Writes a sparse model that has been trained to give a dense one's outputs.

    It needs PyTorch, and uses a GPU if that has one. Ctrl-C ends the training, and
    the best model so far is written. So it is before an error is raised from training.

    Blocks go over the first 60% of the time, ranked as by the optimal brain surgeon
    with each row weighted by the loss. In between, Adam trains on runs of 50 steps
    or more. So that longer memories do not drift, the hidden states of GRUs and LSTMs
    are drawn towards the original's.

    Args:
        source: Anything that `convert` reads.
        output: The model file to write.
        data: Inputs, with no labels. One clip is what `Stream.run` takes, or the
            path of a .npy or .npz file. Give one, a list of them, an array of
            [clips, steps, values], or a function that makes a new clip from a
            NumPy random generator each time it is called.
        sparsity: The share of the whole model's blocks to remove. By default it
            is 0.75, or 0.5 for "2:4".
        block: As for `convert`.
        minutes: For the whole call.
        dtype: As for `convert`. int8 is fitted to the data.
        held_out: Clips to judge by and report on. By default they are an eighth
            of `data`, or 16 further clips from its function.
        loss: `loss(outputs, targets, inputs)` returns the tensor to minimise.
            Each argument is a tensor of [clips, steps, values].
        metric: `metric(model)` scores a `Model`, and higher is better. It picks
            the model to write, in place of the held-out loss.
        learning_rate: Multiplies the length of each step, which is chosen to suit
            the loss.
        seed: For the order of the data. The result also depends on the clock.
        quiet: Prints nothing. Otherwise progress goes to sys.stderr, and the
            report to sys.stdout.
        **source_options: Those of `convert` that say how to read the source,
            such as `layers` and `shape`.

    Raises:
        OSError: A file could not be read or written.
        TypeError: An argument is of the wrong type.
        ValueError: The model, the data or the options cannot be used.

    Warns:
        AccuracyWarning: The model is ruined, or had almost no time to learn.
    """
    started = time.monotonic()
    block = block_name(block)
    if block not in BLOCKS:
        raise ValueError(f"block {block!r} is not one of {', '.join(BLOCKS)}")
    usual = 0.5 if block == "2:4" else 0.75
    sparsity = usual if sparsity is None else check_sparsity(sparsity)
    if block == "2:4" and sparsity != usual:
        raise ValueError("2:4 removes half of the weights, so leave out sparsity")
    for name, function in ("loss", loss), ("metric", metric):
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function, not {function!r}")
    deadline = started + 60 * _check_positive(minutes, "minutes")
    try:
        from ._distill import Job, run
    except ModuleNotFoundError as error:
        raise explain_missing_torch(error, "sparse_matmul.distill") from error
    job = Job(
        source=source,
        source_options=source_options,
        output=output,
        data=data,
        held_out=held_out,
        sparsity=sparsity,
        block=block,
        dtype=dtype,
        loss=loss,
        metric=metric,
        learning_rate=_check_positive(learning_rate, "learning_rate"),
        seed=operator.index(seed),
        quiet=bool(quiet),
        deadline=deadline,
    )
    return run(job)


def _check_positive(value: object, argument: str) -> float:
    number = to_number(value, argument)
    if not 0 < number < math.inf:
        raise ValueError(f"{argument}={value} is not a number above 0")
    return number
