"""Conditions on columns, and the one evaluator that decides whether they hold."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from fastanchors_core.domains.protocol import listed_conditions
from fastanchors_core.domains.tabular.dictionary import PLAIN, ColumnSpec
from fastanchors_core.domains.tabular.dictionary import ColumnName as ColumnName
from fastanchors_core.domains.tabular.storage import Storage, StorageType
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import BoolArray, Condition, Json

Cell: TypeAlias = str | int | float | bool | None  # None is a missing value
Row: TypeAlias = tuple[Cell, ...]
Operator: TypeAlias = Literal["==", "<=", ">", "in", "not in", "missing", "present"]
SET_OPERATORS = ("in", "not in")  # their value is a tuple of levels

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "<=": operator.le,
    ">": operator.gt,
}


@dataclass(frozen=True)
class ColumnCondition:
    """A test on one column. A missing value fails every test but "missing"."""

    column: ColumnName
    op: Operator
    value: Any = None
    spec: ColumnSpec = field(default=PLAIN, compare=False, repr=False)  # for wording and exports

    def holds(self, cell: Cell) -> bool:
        """Whether one value meets the condition."""
        return self.op == "missing" if cell is None else bool(self._on_present(cell))

    def holds_on(self, present: np.ndarray[Any, Any]) -> BoolArray:
        """Which of these values meet the condition, and last whether a missing one does."""
        meets = np.empty(len(present) + 1, dtype=bool)
        meets[:-1], meets[-1] = self._on_present(present), self.holds(None)
        return meets

    def _on_present(self, values: Any) -> Any:
        if self.op in SET_OPERATORS:
            listed = set(self.value)
            if isinstance(values, np.ndarray):
                return [(value in listed) == (self.op == "in") for value in values.tolist()]
            return (values in listed) == (self.op == "in")
        compare = _COMPARISONS.get(self.op)
        return compare(values, self.value) if compare else self.op == "present"

    def to_dict(self) -> Json:
        """The condition as plain JSON."""
        value = list(self.value) if self.op in SET_OPERATORS else self.value
        data = {"column": self.column, "op": self.op, "value": value}
        return data | {"source": source} if (source := self._source()) else data

    def _source(self) -> Json:
        """What an export must know of the original table, if that differs from the rule's terms."""
        spec, levels = self.spec, dict(self.spec.one_hot)
        source = {
            "one_hot": {self.value: levels[self.value]} if self.value in levels else levels,
            "missing": [c if isinstance(c, str | int | float) else str(c) for c in spec.missing],
            "type": spec.storage.type,
            "offsets": list(spec.storage.offsets),
        }
        return {key: value for key, value in source.items() if value}

    @classmethod
    def from_dict(cls, data: Any) -> "ColumnCondition":
        """The inverse of `to_dict`."""
        if not isinstance(data, dict) or not isinstance(data.get("column"), str | int):
            raise FastAnchorsError(
                f"The condition {brief(data)} should look like "
                "{'column': 'age', 'op': '>', 'value': 30}."
            )
        op = data.get("op")
        if op not in get_args(Operator):
            raise FastAnchorsError(
                f"The operator {brief(op)} is not one of {', '.join(get_args(Operator))}."
            )
        if op in _COMPARISONS and data.get("value") is None:
            raise FastAnchorsError(
                f"The condition {brief(data)} needs a value. To ask for none, use 'missing'."
            )
        value = data["value"] if op in _COMPARISONS else None
        if op in SET_OPERATORS:
            value = _listed_levels(data)
        return cls(data["column"], data["op"], value, _read_source(data.get("source")))


def _listed_levels(data: Json) -> tuple[Any, ...]:
    given = data.get("value")
    levels = list(given) if isinstance(given, list | tuple | set | frozenset | np.ndarray) else []
    if not levels or any(np.ndim(one) or isinstance(one, dict) or pd.isna(one) for one in levels):
        raise FastAnchorsError(
            f"The condition {brief(data)} needs a list of categories as its value, with no gap."
        )
    return tuple(
        dict.fromkeys(one.item() if isinstance(one, np.generic) else one for one in levels)
    )


def _read_source(source: Any) -> ColumnSpec:
    if source is None:
        return PLAIN
    try:
        kind, offsets = source.get("type"), tuple(map(int, source.get("offsets", ())))
        if kind is not None and kind not in get_args(StorageType):
            raise ValueError(kind)
        missing, levels = tuple(source.get("missing", ())), tuple(source.get("one_hot", {}).items())
    except (AttributeError, TypeError, ValueError) as error:
        raise FastAnchorsError(f"A condition's source is {brief(source)}. Leave it out.") from error
    return ColumnSpec(missing=missing, one_hot=levels, storage=Storage(kind, offsets))


def read_rule(given: Any) -> list[ColumnCondition]:
    """A user's rule: a result's conditions, or the same as dicts."""
    return [
        c if isinstance(c, ColumnCondition) else ColumnCondition.from_dict(c)
        for c in listed_conditions(given)
    ]


def on_columns(conditions: Iterable[Condition]) -> list[ColumnCondition]:
    """The conditions of a tabular rule, under their own type."""
    narrowed = []
    for condition in conditions:
        if not isinstance(condition, ColumnCondition):
            raise FastAnchorsError(f"{brief(condition)} is not a condition on a column.")
        narrowed.append(condition)
    return narrowed


def by_column(conditions: Iterable[Condition]) -> dict[ColumnName, list[ColumnCondition]]:
    """A rule's conditions, grouped by column."""
    groups: dict[ColumnName, list[ColumnCondition]] = {}
    for condition in on_columns(conditions):
        groups.setdefault(condition.column, []).append(condition)
    return groups
