"""Models that take audio."""

import operator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import FLOAT32, Floats, to_floats, to_numpy
from ._errors import NotFiniteError


@dataclass(frozen=True, kw_only=True)
class AudioOptions:
    """Those of `convert`, as the extension takes them."""

    sample_rate: float | None
    frame: int | None
    hop: int | None
    delay: int | None
    fft: int | None
    window: str | None
    features: str | None
    synthesis: str | None
    mel_range: tuple[float, float] | None


def to_count(value: int | None, argument: str, least: int = 1) -> int | None:
    if value is None:
        return None
    if not least <= operator.index(value) < 2**31:
        raise ValueError(f"{argument}: {value} is not a number of samples")
    return operator.index(value)


def to_samples(audio: ArrayLike, argument: str) -> Floats:
    """Integers are refused, since only their source knows their full scale."""
    array = to_numpy(audio, argument)
    if array.dtype.kind in "biu":
        raise TypeError(
            f"{argument} has dtype {array.dtype}, but samples must be floats with a "
            "full scale of 1. Divide 16-bit ones by 32768"
        )
    return to_floats(array, argument)


def process(
    model: _core.Model, audio: ArrayLike, sample_rate: float | None, threads: int
) -> Floats:
    """As `Model.process`."""
    samples = to_samples(audio, "audio")
    if samples.ndim not in (1, 2) or (
        samples.ndim == 2 and 0 < len(samples) < samples.shape[1]
    ):
        raise ValueError(
            f"audio has the shape {samples.shape}, but must be [samples] or "
            "[samples, channels]"
        )
    if not np.isfinite(samples).all():
        raise ValueError("audio holds NaN or infinity")
    channels = samples.shape[1:] or (1,)
    # A model that states no rate is not resampled for, so any will do.
    rate = (model.sample_rate or 1.0) if sample_rate is None else float(sample_rate)
    result = _core.process(model, samples, channels[0], rate, operator.index(threads))
    values = np.frombuffer(result, FLOAT32)
    if _core.gives_audio(model):
        return values.reshape(samples.shape)
    width = sum(size for _, size, _ in model.outputs)
    return values.reshape(
        *samples.shape[1:], len(values) // width // channels[0], width
    )


class BlockAdapter:
    """A stream that takes blocks of any size, from `Model.adapter`."""

    def __init__(self, model: _core.Model, threads: int) -> None:
        self._core = _core.new_adapter(model, operator.index(threads))
        self._gives_audio = _core.gives_audio(model)

    @property
    def latency(self) -> int:
        """The samples by which the output trails the input."""
        return self._core.latency()

    @property
    def last_step(self) -> Floats:
        """All the outputs of the latest step, such as a detector's verdict."""
        return np.frombuffer(self._core.last_step(), FLOAT32)

    def process(self, block: ArrayLike) -> Floats:
        """Takes [samples]. Returns as many, or none if the model gives no audio.

        Raises:
            NotFiniteError: An input, output or state held NaN or infinity.
        """
        samples = to_samples(block, "block")
        if samples.ndim != 1:
            raise ValueError(
                f"block has the shape {samples.shape}, but must be [samples]"
            )
        output = np.empty(len(samples) if self._gives_audio else 0, FLOAT32)
        if not self._core.process(samples, output):
            raise NotFiniteError("NaN or infinity in a step. Call reset()", output)
        return output

    def reset(self) -> None:
        """Returns to the state before the first block."""
        self._core.reset()
