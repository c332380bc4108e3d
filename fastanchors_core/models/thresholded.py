"""A regressor as a classifier of its predictions."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.models.libraries import classes_of, prediction_call
from fastanchors_core.types import FloatArray


class Bands:
    """Two classes of numbers: above a threshold or not, or within a band or not."""

    def __init__(self, threshold: float | None, band: Sequence[float] | None) -> None:
        if (threshold is None) == (band is None):
            raise FastAnchorsError("Give either a threshold or a band.")
        if band is None:
            self._low, self._high = _finite("threshold", threshold), None
            self.names = [f"at most {self._low:.15g}", f"above {self._low:.15g}"]
            return
        ends = [_finite("band", end) for end in band] if np.iterable(band) else []
        if len(ends) != 2 or ends[0] > ends[1]:
            raise FastAnchorsError(f"The band is {brief(band)}, but must be a low and a high end.")
        self._low, self._high = ends
        self.names = [f"{side} {ends[0]:.15g} to {ends[1]:.15g}" for side in ("outside", "within")]

    def __call__(self, numbers: FloatArray) -> Any:
        """Each number's class, or None where it is missing."""
        low, high = self._low, self._high
        is_in = numbers > low if high is None else (numbers >= low) & (numbers <= high)
        return np.array([*self.names, None])[np.where(np.isnan(numbers), 2, is_in)]


def _finite(name: str, value: object) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise FastAnchorsError(f"The {name} has {brief(value)}, which is no finite number.")
    return float(value)


class Thresholded:
    """Says whether a model's number is above `threshold`, or within `band`, ends included.

    `model` is a fitted regressor, or a function that gives one number per input.
    """

    def __init__(
        self, model: Any, threshold: float | None = None, *, band: Sequence[float] | None = None
    ) -> None:
        is_classifier = hasattr(model, "classes_") and classes_of(model) is not None
        if is_classifier or not callable(getattr(model, "predict", model)):
            raise FastAnchorsError(
                f"A threshold or a band is for a regressor, but the model is {brief(model, 50)}."
            )
        self.wrapped_model, self._bands = model, Bands(threshold, band)
        self.classes_ = np.array(self._bands.names, dtype=object)

    def predict(self, batch: Any) -> Any:
        """One of `classes_` per input."""
        output = np.asarray(prediction_call(self.wrapped_model)(batch))
        if output.dtype.kind not in "iuf" or output.size != len(batch):
            raise FastAnchorsError(
                f"A threshold or a band needs one number per input, but for {len(batch)} inputs "
                f"the model gave {brief(output)}."
            )
        return self._bands(output.ravel().astype(float))

    def predict_proba(self, batch: Any) -> FloatArray:
        """1 for the predicted class and 0 for the other, which lets LIME explain it."""
        return np.asarray(self.predict(batch)[:, None] == self.classes_, dtype=float)
