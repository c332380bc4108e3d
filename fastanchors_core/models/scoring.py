"""A model's own confidence, where it has one."""

from typing import Any

import numpy as np

from fastanchors_core.models.thresholded import Thresholded


def top_score(model: Any, batch: Any) -> float | None:
    """The highest class probability for a batch's only input."""
    if isinstance(model, Thresholded) or not hasattr(model, "predict_proba"):
        return None
    return float(np.max(np.asarray(model.predict_proba(batch))))
