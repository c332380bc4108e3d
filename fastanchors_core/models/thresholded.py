"""Deciding by a threshold: on a regressor's number, or on a classifier's score for one class."""

import math
from collections.abc import Sequence
from copy import copy
from numbers import Real
from typing import Any

import numpy as np

from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.models.adapting import Adapted
from fastanchors_core.models.identity import model_name
from fastanchors_core.models.libraries import classes_of, owner_of, prediction_call, unadapted
from fastanchors_core.types import FloatArray, Label

_LEAST_SCORE = 1e-6  # keeps the logarithm of a forest's 0 finite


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

    def depths(self, numbers: FloatArray) -> FloatArray:
        """How far each number is inside the second class. Outside it, that is negative."""
        above = numbers - self._low
        return above if self._high is None else np.minimum(above, self._high - numbers)


def _finite(name: str, value: object) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise FastAnchorsError(f"The {name} has {brief(value)}, which is no finite number.")
    return float(value)


def log_scores(scores: FloatArray) -> FloatArray:
    """Probabilities on the scale on which columns' effects mostly add up."""
    return np.log(np.maximum(scores, _LEAST_SCORE))


class CutOff:
    """A class is chosen where its probability is above the threshold, and else the best other."""

    def __init__(self, threshold: object, label: object, classes: list[Any]) -> None:
        if not isinstance(threshold, Real) or not 0 < float(threshold) < 1:
            raise FastAnchorsError(
                f"The cut-off is {brief(threshold)}, but a classifier's must be a probability "
                "above 0 and below 1, such as 0.35."
            )
        if label is None and len(classes) != 2:
            raise FastAnchorsError(
                f"The model has the classes {brief_list(classes)}. Say which of them the cut-off "
                "is for, with label= (--threshold-class)."
            )
        places = [n for n, own in enumerate(classes) if str(own) == str(label) or own == label]
        if label is not None and not places:
            raise FastAnchorsError(
                f"The cut-off is for the class {brief(label)}, but the model's classes are "
                f"{brief_list(classes)}."
            )
        self.threshold, self.place = float(threshold), 1 if label is None else places[0]

    def places(self, scores: FloatArray) -> Any:
        """The column of each row's class."""
        is_above = scores[:, self.place] > self.threshold
        return np.where(is_above, self.place, self._others(scores).argmax(axis=1))

    def leanings(self, scores: FloatArray) -> FloatArray:
        """Log scores, with the class's own moved so that it is the highest above the threshold."""
        own, leanings = scores[:, self.place], log_scores(scores)
        odds = log_scores(own * (1 - self.threshold)) - log_scores((1 - own) * self.threshold)
        margin = np.where(own > self.threshold, np.maximum(odds, 1e-9), np.minimum(odds, -1e-9))
        leanings[:, self.place] = self._others(leanings).max(axis=1) + margin
        return leanings

    def _others(self, scores: FloatArray) -> FloatArray:
        return np.where(np.arange(scores.shape[1]) == self.place, -np.inf, scores)


class Thresholded:
    """Decides by whether a model's number is above `threshold`, or within `band`, ends included.

    For a regressor, or a function that gives one number per input, the classes are those two sides.
    A classifier keeps its classes. It then predicts `label`, by default the second of two, wherever
    that class's probability is above `threshold`.
    """

    cut_off: CutOff | None = None

    def __init__(
        self,
        model: Any,
        threshold: float | None = None,
        *,
        band: Sequence[float] | None = None,
        label: Label | None = None,
    ) -> None:
        if not callable(getattr(model, "predict", model)):
            raise FastAnchorsError(f"A threshold needs a model, but got {brief(model, 50)}.")
        classes = classes_of(model)
        if classes is None:
            if label is not None:
                raise FastAnchorsError(
                    f"A class for the threshold is for a fitted classifier, but the model is "
                    f"{brief(model, 50)}. A function should return that class's score alone."
                )
            self.wrapped_model, self._bands = model, Bands(threshold, band)
            self.classes_ = np.array(self._bands.names, dtype=object)
            return
        if band is not None:
            raise FastAnchorsError("A band is for a regressor. A classifier takes a threshold.")
        model = without_cut_off(owner_of(model))
        self.wrapped_model, self.cut_off = model, CutOff(threshold, label, classes)
        self.classes_ = np.array(classes, dtype=object)
        if not gives_probabilities(model):
            raise FastAnchorsError(
                f"A cut-off needs class probabilities, but {model_name(model, None)} gives none. "
                "Fit it so that it has `predict_proba`, for example in CalibratedClassifierCV."
            )

    @property
    def inputs_per_call(self) -> Any:
        """The model's own wish for small calls."""
        return getattr(owner_of(self.wrapped_model), "inputs_per_call", None)

    def predict(self, batch: Any) -> Any:
        """One of `classes_` per input."""
        if self.cut_off:
            return self.classes_[self.cut_off.places(self.predict_proba(batch))]
        return self._bands(self._numbers(batch))

    def predict_proba(self, batch: Any) -> FloatArray:
        """A classifier's own scores. A regressor's side has 1, which lets LIME explain it."""
        if not self.cut_off:
            return np.asarray(self.predict(batch)[:, None] == self.classes_, dtype=float)
        return probabilities(self.wrapped_model, batch, len(self.classes_))

    def leanings(self, batch: Any) -> FloatArray:
        """A number per class that moves smoothly, and is highest for the predicted one."""
        if self.cut_off:
            return self.cut_off.leanings(self.predict_proba(batch))
        depths = self._bands.depths(self._numbers(batch))
        return np.column_stack([np.zeros_like(depths), depths])

    def _numbers(self, batch: Any) -> FloatArray:
        output = np.asarray(prediction_call(self.wrapped_model)(batch))
        if output.dtype.kind not in "iuf" or output.size != len(batch):
            raise FastAnchorsError(
                f"A threshold or a band needs one number per input, but for {len(batch)} inputs "
                f"the model gave {brief(output)}."
            )
        return output.ravel().astype(float)


def cut_off_of(model: Any) -> tuple[Any, float] | None:
    """The class and the threshold, if the model is a classifier behind a cut-off."""
    model = unadapted(model)
    if not isinstance(model, Thresholded) or model.cut_off is None:
        return None
    return model.classes_[model.cut_off.place], model.cut_off.threshold


def without_cut_off(model: Any) -> Any:
    """The classifier behind a cut-off, or else the model itself."""
    if isinstance(model, Adapted) and cut_off_of(model):
        model = copy(model)
        model.wrapped_model = without_cut_off(model.wrapped_model)
    return model.wrapped_model if isinstance(model, Thresholded) and model.cut_off else model


def gives_probabilities(model: Any) -> bool:
    """Whether it is a classifier that can take a cut-off. A Booster's `predict` gives scores."""
    inner = unadapted(model)
    if isinstance(inner, Thresholded):
        return inner.cut_off is not None
    has_scores = hasattr(inner, "predict_proba") or not hasattr(inner, "classes_")
    return has_scores and classes_of(inner) is not None


def probabilities(model: Any, batch: Any, classes: int) -> FloatArray:
    """A classifier's scores, checked."""
    output = np.asarray(prediction_call(getattr(model, "predict_proba", model))(batch))
    is_table = output.dtype.kind in "iuf" and output.shape == (len(batch), classes)
    if not is_table or not ((output >= 0) & (output <= 1 + 1e-6)).all():
        raise FastAnchorsError(
            f"A cut-off needs a probability for each of the {classes} classes, but for "
            f"{len(batch)} inputs the model gave {brief(output)}."
        )
    return output.astype(float)
