"""Notices when an estimator is fitted again under an explainer, which would void every answer."""

from typing import Any

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.fingerprint import fingerprint


class FitWatch:
    """Hashes the model once, and again only when one of its attributes has been replaced."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.fingerprint = fingerprint(model)
        self._seen = _attributes(model) if self.fingerprint else []

    def check(self) -> None:
        """Raise if the model has changed. One that cannot be hashed cannot be watched."""
        if self.fingerprint is None:
            return
        now = _attributes(self._model)
        if list(map(id, now)) == list(map(id, self._seen)):
            return
        if fingerprint(self._model) != self.fingerprint:
            raise FastAnchorsError(
                "The model was fitted again or changed after this explainer was made. "
                "Make a new explainer, and refresh any bank with it."
            )
        self._seen = now


def _attributes(model: Any) -> list[Any]:
    """The attributes of an estimator and of those that it wraps, but not of an ensemble's many."""
    own = getattr(getattr(model, "__self__", model), "__dict__", {})
    inner = [step for _, step in own["steps"]] if isinstance(own.get("steps"), list) else []
    inner += [value for value in own.values() if hasattr(type(value), "fit")]
    return [*own.values(), *(value for part in inner for value in _attributes(part))]
