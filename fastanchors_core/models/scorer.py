"""Any classifier as "batch -> class scores", with its answers checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.libraries import classes_of, gives_numbers, unadapted
from fastanchors_core.models.predictor import ClassNames, Predictor, labelled_scores
from fastanchors_core.models.thresholded import Thresholded, cut_off_of
from fastanchors_core.types import FloatArray, Label

_SCORES = (
    "Pass a classifier of two or more classes with `predict_proba`, or a function that returns a "
    "column per class, such as `np.column_stack([1 - p, p])`."
)
_BORDERLINE_ODDS = 65 / 35
_LARGEST_SCORE = 1e100  # its square is still a number


class Scorer:
    """Wraps an estimator with `predict_proba`, or a callable that returns a score per class.

    `make_batch` gives real inputs to try it on.
    """

    def __init__(
        self, model: Any, class_names: ClassNames | None, make_batch: Callable[[], Any]
    ) -> None:
        if gives_numbers(model):
            raise FastAnchorsError(
                f"The model is a regressor, or gives one probability, but LIME explains a class. "
                f"{_SCORES}"
            )
        self._scoring = Predictor(getattr(model, "predict_proba", model), class_names)
        # An estimator's `predict` can use another threshold than the highest score.
        decides = hasattr(model, "predict") and hasattr(model, "classes_")
        self._deciding = Predictor(model, class_names) if decides else self._scoring
        count, output = len(make_batch()), self._output(make_batch())
        scores = _checked(output, count)
        self._columns = output.columns if isinstance(output, pd.DataFrame) else None
        self.classes = self._scoring.score_labels(output, scores.shape[1])
        if not np.allclose(scores, self(make_batch()), rtol=1e-4, atol=1e-6):
            raise FastAnchorsError(
                "The model scores at random: asked twice about the same inputs, it changed its "
                "answers. Fix its seed, or switch off dropout and sampling."
            )

    def __call__(self, batch: Any) -> FloatArray:
        """A row of scores per input, in the order of `classes`."""
        size = self._scoring.batch_size or len(batch)
        parts = (batch[start : start + size] for start in range(0, len(batch), size))
        return np.concatenate(list(map(self._scores, parts)))

    def _output(self, batch: Any) -> Any:
        output = self._scoring.raw(batch)
        if (scored := labelled_scores(output)) is None:
            return output
        if len(scored[0]) < 2 or any(scores.keys() != scored[0].keys() for scores in scored):
            raise FastAnchorsError(
                "The model scores only its best labels, but LIME needs a score for every class. "
                "Call a transformers pipeline with top_k=None."
            )
        return pd.DataFrame(scored, columns=sorted(scored[0], key=str))

    def _scores(self, batch: Any) -> FloatArray:
        count, output = len(batch), self._output(batch)
        width = _checked(output, count).shape[1]
        if width != len(self.classes):
            raise FastAnchorsError(
                f"The model scored {len(self.classes)} classes at first, and then {width}. It must "
                "score every class each time."
            )
        if self._columns is not None and isinstance(output, pd.DataFrame):
            output = output.reindex(columns=self._columns)  # their order may follow the scores
        return _checked(output, count)

    def label(self, batch: Any) -> Label:
        """The predicted class of a batch's only input."""
        label: Label = self._deciding(batch).tolist()[0]
        return label


def _checked(output: Any, count: int) -> FloatArray:
    try:
        scores = np.array(output, dtype=float)
    except (ValueError, TypeError):
        scores = np.empty(0)
    if scores.ndim != 2 or scores.shape[1] < 2:
        raise FastAnchorsError(f"The model gives no class scores, which LIME needs. {_SCORES}")
    if len(scores) != count:
        raise FastAnchorsError(
            f"The model returned {len(scores)} rows of scores for {count} inputs, but must return "
            "one each."
        )
    if not (abs(scores) < _LARGEST_SCORE).all():
        raise FastAnchorsError(
            "The model returned NaN or infinite scores for some inputs. Check how it treats "
            "missing values."
        )
    return scores


@dataclass(frozen=True)
class Score:
    """The probability of the predicted class or, behind a cut-off, of the class that it is for."""

    value: float
    cut_off: float | None = None
    label: Label | None = None  # the cut-off's

    @property
    def is_borderline(self) -> bool:
        """Whether the odds are so close to those that decide that small changes will flip it."""
        if self.cut_off is None:
            return self.value < _BORDERLINE_ODDS / (1 + _BORDERLINE_ODDS)
        sides = self.value * (1 - self.cut_off), (1 - self.value) * self.cut_off
        return max(sides) < _BORDERLINE_ODDS * min(sides)


def top_score(model: Any, batch: Any, label: object, names: Mapping[Any, str]) -> Score | None:
    """For a batch's only input, which has this label. `names` are those of the model's classes."""
    is_regressor = isinstance(unadapted(model), Thresholded) and not cut_off_of(model)
    if is_regressor or not hasattr(model, "predict_proba"):
        return None
    scores, classes = np.ravel(model.predict_proba(batch)), classes_of(model) or []
    if cut_off := cut_off_of(model):
        own, threshold = cut_off
        return Score(float(scores[classes.index(own)]), threshold, names.get(own, own))
    # An estimator's `predict` can use another threshold than the highest score.
    shown = [names.get(one, one) for one in classes]
    if len(shown) == len(scores) and label in shown:
        return Score(float(scores[shown.index(label)]))
    return Score(float(scores.max()))
