"""Notices when an estimator is fitted again under an explainer, which would void every answer."""

import zlib
from typing import Any

import numpy as np

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.fingerprint import fingerprint

_MOST_WEIGHTS = 50_000  # a larger array would take longer to check than a look-up in a bank


class FitWatch:
    """Hashes the model once, and again only when one of its attributes has been replaced or edited."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.fingerprint = fingerprint(model)
        self._seen = _attributes(model) if self.fingerprint else []  # held, so their ids stay taken
        self._marks = list(map(_mark, self._seen))

    def check(self) -> None:
        """Raise if the model has changed. One that cannot be hashed cannot be watched."""
        if self.fingerprint is None:
            return
        now = _attributes(self._model)
        marks = list(map(_mark, now))
        if marks == self._marks:
            return
        if fingerprint(self._model) != self.fingerprint:
            raise FastAnchorsError(
                "The model was fitted again or changed after this explainer was made. "
                "Make a new explainer, and refresh any bank with it."
            )
        self._seen, self._marks = now, marks


def _mark(value: Any) -> Any:
    """Changes when the value is replaced or, for weights, edited in place."""
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return list(map(_mark, value))
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size <= _MOST_WEIGHTS:
        return zlib.crc32(value.tobytes())
    return id(value)


def _attributes(model: Any) -> list[Any]:
    """The attributes of an estimator and of those that it wraps, but not of an ensemble's many."""
    own = getattr(getattr(model, "__self__", model), "__dict__", {})
    inner = [step for _, step in own["steps"]] if isinstance(own.get("steps"), list) else []
    inner += [value for value in own.values() if hasattr(type(value), "fit")]
    return [*own.values(), *(value for part in inner for value in _attributes(part))]
