"""Conditions on columns, and the one evaluator that decides whether they hold."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from fastanchors_core.domains.rules import listed_conditions
from fastanchors_core.domains.tabular.meaning import PLAIN, Meaning
from fastanchors_core.domains.tabular.meaning import ColumnName as ColumnName
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import BoolArray, Condition, Json

Cell: TypeAlias = str | int | float | bool | None  # None is a missing value
Row: TypeAlias = tuple[Cell, ...]
Operator: TypeAlias = Literal["==", "<=", ">", "missing", "present"]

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
    meaning: Meaning = field(default=PLAIN, compare=False, repr=False)  # for wording and exports

    def holds(self, cell: Cell) -> bool:
        """Whether one value meets the condition."""
        return self.op == "missing" if cell is None else bool(self._on_present(cell))

    def holds_on(self, present: np.ndarray[Any, Any]) -> BoolArray:
        """Which of these values meet the condition, and last whether a missing one does."""
        meets = np.empty(len(present) + 1, dtype=bool)
        meets[:-1], meets[-1] = self._on_present(present), self.holds(None)
        return meets

    def _on_present(self, values: Any) -> Any:
        compare = _COMPARISONS.get(self.op)
        return compare(values, self.value) if compare else self.op == "present"

    def to_dict(self) -> Json:
        """The condition as plain JSON."""
        return {"column": self.column, "op": self.op, "value": self.value}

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
        return cls(data["column"], data["op"], data["value"] if op in _COMPARISONS else None)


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
