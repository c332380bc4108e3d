"""A model's own confidence, where it has one."""

from typing import Any

import numpy as np

from fastanchors_core.models.libraries import classes_of
from fastanchors_core.models.thresholded import Thresholded


def top_score(model: Any, batch: Any) -> float | None:
    """The probability of the predicted class, for a batch's only input."""
    if isinstance(model, Thresholded) or not hasattr(model, "predict_proba"):
        return None
    scores, classes = np.ravel(model.predict_proba(batch)), classes_of(model) or []
    # An estimator's `predict` can use another threshold than the highest score.
    if len(classes) == len(scores) and hasattr(model, "predict"):
        label = np.ravel(model.predict(batch))[0]
        if label in classes:
            return float(scores[classes.index(label)])
    return float(scores.max())
