"""A result from its JSON, of this release or an earlier one."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from fastanchors_core.domains.image.picture import SegmentCondition
from fastanchors_core.domains.tabular.conditions import ColumnCondition
from fastanchors_core.domains.text.words import WordCondition
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.events import Borrowed, Match, Precision, Rival, Step
from fastanchors_core.results import (
    RESULT_FORMAT,
    Driver,
    Explanation,
    Reason,
    Recourse,
    Reversal,
    ShortRule,
    Way,
)
from fastanchors_core.types import Condition, Conditions, Json

T = TypeVar("T")


def explanation_from(data: Any) -> Explanation:
    """See `Explanation.from_dict`."""
    if isinstance(data, dict) and data.get("status") == "error":
        raise FastAnchorsError(f"This input failed, so it was not explained. {data.get('reason')}")
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise FastAnchorsError(f"{brief(data)} is no result's to_dict(), which has a 'format'.")
    if data["format"] > RESULT_FORMAT:
        raise FastAnchorsError(f"This result has format {data['format']}. Update FastAnchors.")
    try:
        return _made(
            Explanation,
            data,
            conditions=_conditions,
            short=lambda one: _made(ShortRule, one, conditions=_conditions),
            sensitive=_each(lambda one: _made(Reversal, one)),
            reasons=_each(lambda one: _made(Reason, one, conditions=_conditions)),
            drivers=_each(lambda one: _made(Driver, one)),
            recourse=_recourse,
            notes=tuple,
            borrowed=_borrowed,
            steps=_each(_step),
            segmentation=np.array,
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise FastAnchorsError(
            f"This result is damaged ({type(error).__name__}: {error})."
        ) from error


def _made(kind: type[T], data: Json, **readers: Callable[[Any], Any]) -> T:
    """Keys that it has no field for, such as a line's `id`, are passed over."""
    names = [one.name for one in fields(kind) if one.name in data and one.name[0] != "_"]  # type: ignore[arg-type]
    return kind(
        **{
            name: readers[name](data[name])
            if name in readers and data[name] is not None
            else data[name]
            for name in names
        }
    )


def _each(read: Callable[[Any], T]) -> Callable[[Any], tuple[T, ...]]:
    return lambda many: tuple(map(read, many))


def _condition(data: Json) -> Condition:
    if "segment" in data:
        return SegmentCondition.from_dict(data)
    return ColumnCondition.from_dict(data) if "column" in data else WordCondition.from_dict(data)


def _conditions(data: list[Json]) -> Conditions:
    return tuple(map(_condition, data))


def _recourse(data: Json) -> Recourse:
    ways = (_made(Way, one, rule=_conditions, cautions=tuple) for one in data["ways"])
    return Recourse(ways, data["reason"], data["blocked_by"])


def _borrowed(data: Json) -> Borrowed:
    return _made(
        Borrowed,
        data | {"prototype_input": None, "prototype_label": data["label"]},
        matches=_each(lambda one: _made(Match, one, source=_condition, target=_condition)),
    )


def _step(data: Json) -> Step:
    return _made(
        Step,
        data,
        condition=_condition,
        rule=_conditions,
        precision=lambda value: Precision(value, data["precision_lower"], data["precision_upper"]),
        rivals=_each(lambda one: _made(Rival, one, condition=_condition)),
    )
