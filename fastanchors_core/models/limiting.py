"""A time limit for a model's calls, which leaves the user's own object as it is."""

from copy import copy
from typing import Any

from fastanchors_core.models.adapting import Adapted
from fastanchors_core.models.libraries import adapter_for, owner_of
from fastanchors_core.models.libraries.adapter import own_code
from fastanchors_core.models.remote.model import HttpModel
from fastanchors_core.models.thresholded import Thresholded


class _Limited:
    """A user's own code. Workers import that anew, so the limit has to travel beside it."""

    only_feeds = True

    def __init__(self, model: Any, seconds: float) -> None:
        self.wrapped_model, self._seconds = model, seconds

    def predict(self, batch: Any) -> Any:
        model = self.wrapped_model
        return own_code(getattr(model, "predict", model), self._seconds, batch)

    __call__ = predict

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "wrapped_model":  # pickle asks before it is filled
            raise AttributeError(name)
        own = getattr(owner_of(self.wrapped_model), name)
        gives_scores = name in ("predict_proba", "decision_function", "leanings")
        return _Limited(own, self._seconds) if gives_scores else own


def limited(model: Any, seconds: float) -> Any:
    """The model with that limit, or None if its calls have none, like a library's estimator."""
    owner = owner_of(model)
    other: Any
    if isinstance(owner, HttpModel):
        other = owner._with_timeout(seconds)
    elif isinstance(owner, Adapted | Thresholded):
        other = copy(owner)
        other.wrapped_model = limited(owner.wrapped_model, seconds)
        if other.wrapped_model is None:
            return None
    else:
        is_own = callable(getattr(model, "predict", model)) and not isinstance(model, type)
        return _Limited(model, seconds) if is_own and adapter_for(model).runs_own_code() else None
    return other if owner is model else getattr(other, model.__name__)
