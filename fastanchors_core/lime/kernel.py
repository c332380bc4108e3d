"""Distances between a row and its samples, and the weight that each distance gets."""

import math
import sys
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import FloatArray, IntArray

METRICS = {"manhattan": 1.0, "euclidean": 2.0}
SHARE_OF_FARTHEST = 0.75
_SMALLEST_K = 0.1  # below it, n^(1/k) soon overflows


@dataclass(frozen=True)
class Kernel:
    """An exponential kernel on the L_k distance."""

    k: float
    width: float

    @classmethod
    def read(cls, metric: object, width: object, columns: int) -> "Kernel":
        """Check a user's choice. Without a width, it is the one that suits the metric."""
        k = _named(metric.lower()) if isinstance(metric, str) else _finite(metric)
        if k is None or k < _SMALLEST_K:
            raise FastAnchorsError(
                f"metric is {brief(metric)}, but must be 'manhattan', 'euclidean', or a number k "
                f"of at least {_SMALLEST_K} for the L_k distance."
            )
        checked = suited_width(k, columns) if width is None else _finite(width)
        if checked is None or checked <= 0:
            raise FastAnchorsError(
                f"kernel_width is {brief(width)}, but must be a number above 0. Leave it out for "
                f"the width that suits this distance, {suited_width(k, columns):.3g}."
            )
        return cls(k, checked)

    @property
    def metric(self) -> str:
        """The distance's name."""
        return next((name for name, k in METRICS.items() if k == self.k), f"L{self.k:g}")

    def distances(self, differing: IntArray) -> FloatArray:
        """From how many columns differ. Each differs by 1 or not at all."""
        return np.asarray(differing.astype(float) ** (1 / self.k))

    def weights(self, distances: FloatArray) -> FloatArray:
        """√exp(−d²/width²). The root is the lime package's; the paper's formula omits it."""
        with np.errstate(over="ignore", under="ignore"):
            return np.asarray(np.exp(-0.5 * (distances / self.width) ** 2))


def suited_width(k: float, columns: int) -> float:
    """0.75·n^(1/k): three quarters of the largest L_k distance that n columns allow."""
    return SHARE_OF_FARTHEST * math.pow(columns, 1 / k)


def lime_width(columns: int) -> float:
    """0.75·√n, which the lime package uses for every distance."""
    return suited_width(METRICS["euclidean"], columns)


def _named(metric: str) -> float | None:
    """The k of "manhattan", "euclidean", "l3" or "3"."""
    try:
        return METRICS.get(metric) or _finite(float(metric.removeprefix("l")))
    except ValueError:
        return None


def _finite(value: Any) -> float | None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return float(value) if is_number and abs(value) <= sys.float_info.max else None
