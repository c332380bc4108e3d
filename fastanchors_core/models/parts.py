"""What a fitted model is made of, and what it says about the columns that it takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastanchors_core.errors import FastAnchorsError


def parts_of(model: Any) -> Iterator[tuple[Any, Any]]:
    """Each object inside the model, with the object whose attribute holds it."""
    seen: set[tuple[int, int]] = set()
    waiting: list[tuple[Any, Any]] = [(model, None)]
    while waiting:
        value, owner = waiting.pop()
        if isinstance(value, str | int | float | type) or (id(value), id(owner)) in seen:
            continue
        seen.add((id(value), id(owner)))
        if isinstance(value, dict):
            waiting += [(inner, owner) for inner in value.values()]
        elif isinstance(value, list | tuple):
            waiting += [(inner, owner) for inner in value]
        elif isinstance(value, np.ndarray):
            waiting += [(inner, owner) for inner in value.flat] if value.dtype == object else []
        elif not callable(value) or hasattr(value, "predict"):
            yield value, owner
            waiting += [(inner, value) for inner in getattr(value, "__dict__", {}).values()]


def column_names(model: Any) -> list[str] | None:
    """The columns that it was fitted on, in their order, if it knows them."""
    for attribute in ("feature_names_in_", "feature_names_"):
        if (names := getattr(model, attribute, None)) is not None:
            return [str(name) for name in names]
    return None


def known_categories(model: Any) -> list[tuple[str | None, list[Any]]]:
    """Each column that the model encodes: its name there, if any, and the values it has seen."""
    known: list[tuple[str | None, list[Any]]] = [*booster_categories(model).items()]
    for part, owner in parts_of(model):
        if not isinstance(lists := getattr(part, "__dict__", {}).get("categories_"), list):
            continue
        # In a pipeline, an imputer's array reaches the encoder without names.
        first = owner.steps[0][1] if hasattr(owner, "steps") else part
        names = list(getattr(part, "feature_names_in_", getattr(first, "feature_names_in_", ())))
        names = names if len(names) == len(lists) else [None] * len(lists)
        known += [(name, values.tolist()) for name, values in zip(names, lists, strict=True)]
    return known


def booster_categories(model: Any) -> dict[str, list[Any]]:
    """The columns that an XGBoost model wants in the category dtype, with their values."""
    booster = model.get_booster() if hasattr(model, "get_booster") else None
    if booster is None or "c" not in (booster.feature_types or ()):
        return {}
    stored = booster.get_categories(export_to_arrow=True)
    if stored.empty():
        raise FastAnchorsError(
            "This XGBoost model has categorical columns, but does not say which number stands for "
            "which value. Train and save it with XGBoost 3.1 or newer."
        )
    return {name: values.to_pylist() for name, values in stored.to_arrow() if values is not None}
