"""Kullback-Leibler confidence bounds for a share, as KL-LUCB uses them."""

import math

import numpy as np

from fastanchors_core.events import Precision
from fastanchors_core.types import FloatArray, IntArray

_HALVINGS = 16
_EDGE = 1e-9


def kl_bounds(hits: IntArray, draws: IntArray, level: float) -> tuple[FloatArray, FloatArray]:
    """The lowest and highest q with draws * KL(hits / draws, q) <= level."""
    seen = np.maximum(draws, _EDGE)
    mean = np.clip(hits / seen, _EDGE, 1 - _EDGE)
    floor = mean * np.log(mean) + (1 - mean) * np.log1p(-mean) - level / seen
    inner = np.stack([mean, mean])
    outer = np.stack([np.zeros_like(mean), np.ones_like(mean)])
    for _ in range(_HALVINGS):
        middle = (inner + outer) / 2
        inside = mean * np.log(middle) + (1 - mean) * np.log1p(-middle) >= floor
        inner = np.where(inside, middle, inner)
        outer = np.where(inside, outer, middle)
    return outer[0], outer[1]


def estimate(hits: int, draws: int, delta: float) -> Precision:
    """A measured precision. Each bound fails with chance at most `delta` at a fixed `draws`."""
    lower, upper = kl_bounds(np.array([hits]), np.array([draws]), math.log(1 / delta))
    return Precision(hits / max(draws, 1), float(lower[0]), float(upper[0]))
