"""The local model: a weighted ridge regression of a class score on which columns stayed alike."""

from dataclasses import dataclass

import numpy as np

from fastanchors_core.types import BoolArray, FloatArray, IntArray

PENALTY = 1.0
_SELECTING_PENALTY = 0.01
_NORMAL_95 = 1.96


@dataclass(frozen=True)
class Fit:
    """A coefficient, and half the width of its 95% interval, for each column at `places`."""

    places: IntArray
    coefficients: FloatArray
    margins: FloatArray
    intercept: float
    r2: float | None  # None where it would mean nothing
    effective_samples: float
    collapsed: bool


class _Centred:
    """Weighted sums of squares around the weighted means.

    All is measured from the row, sample 0, so that nothing cancels when the row holds most weight.
    """

    def __init__(self, differs: BoolArray, scores: FloatArray, weights: FloatArray) -> None:
        self.x, self.y, self._weights = differs.astype(float), scores - scores[0], weights
        self.total = float(weights.sum())
        self.x_mean, self.y_mean = weights @ self.x / self.total, weights @ self.y / self.total
        scaled = self.x * np.sqrt(weights)[:, None]
        self.gram = scaled.T @ scaled - self.total * np.outer(self.x_mean, self.x_mean)
        self.moment = (weights * (self.y - self.y_mean)) @ self.x

    def slopes(self, penalty: float) -> FloatArray:
        if not penalty:  # columns can be constant or repeat each other
            return np.asarray(np.linalg.lstsq(self.gram, self.moment)[0])
        return np.linalg.solve(self.gram + penalty * np.eye(len(self.gram)), self.moment)

    def squared_error(self, slopes: FloatArray) -> float:
        residuals = self.y - self.y_mean - (self.x @ slopes - self.x_mean @ slopes)
        return float(self._weights @ residuals**2)


def fit_ridge(differs: BoolArray, scores: FloatArray, weights: FloatArray, most: int | None) -> Fit:
    """Fit all columns, or the `most` that weigh most. Sample 0 is the row itself."""
    sums, places = _Centred(differs, scores, weights), np.arange(differs.shape[1])
    weight_elsewhere = weights @ differs.any(axis=1)
    if most is not None and most < len(places):
        places = np.sort(np.argsort(-abs(sums.slopes(_SELECTING_PENALTY)), stable=True)[:most])
        sums = _Centred(differs[:, places], scores, weights)
    slopes, count = sums.slopes(PENALTY), len(places)
    effective = sums.total**2 / float(weights @ weights)
    # Too few samples count to set the coefficients, or too little weight to outdo the penalty.
    collapsed = bool(effective < count + 1 or weight_elsewhere < PENALTY)
    spread = sums.squared_error(np.zeros(count))
    return Fit(
        places=places,
        coefficients=0.0 - slopes,  # of staying alike, as LIME reports them
        margins=_NORMAL_95 * _standard_errors(sums),
        intercept=float(scores[0] + sums.y_mean + (1 - sums.x_mean) @ slopes),
        r2=None if collapsed or not spread else 1 - sums.squared_error(slopes) / spread,
        effective_samples=effective,
        collapsed=collapsed,
    )


def _standard_errors(sums: _Centred) -> FloatArray:
    """As lime-stability has them, with the noise taken from a fit without a penalty."""
    samples, count = sums.x.shape
    noise = sums.squared_error(sums.slopes(0)) / (samples - count)
    alike = 1 - sums.x_mean
    uncentred = sums.gram + sums.total * np.outer(alike, alike)
    inverse = np.linalg.inv(uncentred + PENALTY * np.eye(count))
    return np.asarray(np.sqrt(noise * np.maximum(((inverse @ uncentred) * inverse).sum(axis=1), 0)))
