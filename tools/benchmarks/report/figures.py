"""How times and their ratios are computed and written."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .lab import Times


def number(value: float) -> str:
    """Three significant digits, or a whole number."""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(decimals, 0)}f}"


def fastest(times: Times) -> str:
    return number(times.min())


def decibels(found: NDArray[np.float32], expected: NDArray[np.float32]) -> float:
    """The signal-to-noise ratio, which is infinite if they are the same."""
    exact = expected.astype(np.float64)
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(np.sum(exact**2) / np.sum((found - exact) ** 2)))


@dataclass(frozen=True)
class Ratio:
    fastest: float  # Of the two contestants' fastest rounds.
    median: float  # Of the rounds' own ratios.

    def __str__(self) -> str:
        return f"{self.fastest:.2f} ({self.median:.2f})"


def ratio(above: Times, below: Times) -> Ratio:
    """Both are from one race."""
    return Ratio(above.min() / below.min(), float(np.median(above / below)))


def geometric_mean(ratios: Sequence[Ratio]) -> str:
    mean = statistics.geometric_mean
    both = Ratio(mean(r.fastest for r in ratios), mean(r.median for r in ratios))
    return f"**{both}**"
