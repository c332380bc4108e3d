"""Rows and conditions as a bank stores them."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from fastanchors_core.domains.tabular import wording
from fastanchors_core.domains.tabular.conditions import SET_OPERATORS, ColumnCondition, by_column
from fastanchors_core.errors import brief, brief_list
from fastanchors_core.types import Arrays, Conditions, FloatArray, Json

_CELL_TYPES = {"number": (int, float), "date": (str,), "category": (str, int, float)}


class StoredRows:
    """Checks a tabular bank's entries against its columns. See `StoredForm`."""

    noun: ClassVar[str] = "row"
    feature: ClassVar[str] = "column"

    def __init__(self, signature: Json) -> None:
        self._kinds = {column["name"]: column["kind"] for column in signature["columns"]}
        self._withheld = set(signature.get("withheld", ()))  # format 1 withheld nothing
        if not self._withheld <= self._kinds.keys():
            raise ValueError("it withholds a column that it does not have")
        for name, kind in self._kinds.items():
            if not isinstance(name, str | int) or kind not in _CELL_TYPES:
                raise ValueError(f"it has a column {brief(name)} of the kind {brief(kind)}")

    def conditions(self, record: Any, stored: Sequence[Any]) -> Conditions:
        if record is not None:  # a rule that was not found for a prototype has no row
            self._check_row(record)
        conditions = tuple(map(ColumnCondition.from_dict, stored))
        for condition in conditions:
            kind = self._kinds[condition.column]
            is_set = condition.op in SET_OPERATORS
            values = condition.value if is_set else [condition.value]
            fits = all(value is None or isinstance(value, _CELL_TYPES[kind]) for value in values)
            fits &= kind == "category" or not is_set
            if not fits or (kind == "category" and condition.op in ("<=", ">")):
                raise ValueError(f"{brief(condition.to_dict())} does not fit a {kind} column")
        return conditions

    def _check_row(self, record: Any) -> None:
        if not isinstance(record, list) or len(record) != len(self._kinds):
            raise ValueError(f"the row {brief(record)} does not fit its columns")
        for kind, cell in zip(self._kinds.values(), record, strict=True):
            if cell is not None and not isinstance(cell, _CELL_TYPES[kind]):
                raise ValueError(f"{brief(cell)} is no {kind}")

    def input_key(self, record: Any) -> Any:
        return record

    def rule_key(self, conditions: Conditions, embedding: FloatArray) -> Hashable:
        return frozenset(wording.phrases(conditions))

    def check_arrays(self, arrays: Arrays, rules: Sequence[Conditions], width: int) -> None:
        """A table's bank needs none."""

    def describe(self, record: Any) -> str:
        cells = zip(self._kinds, record, strict=True)
        stored = [(name, cell) for name, cell in cells if name not in self._withheld]
        return ", ".join(f"{name}: {wording.cell_text(cell)}" for name, cell in stored)

    def real_data(self, inputs: int, conditions: Conditions, arrays: Arrays) -> str:
        unnamed = self._withheld - by_column(conditions).keys()
        withheld = [name for name in self._kinds if name in unnamed]
        without = f", without the columns {brief_list(withheld)}" if withheld else ""
        return f"{inputs:,} of your rows{without}"

    def phrases(self, conditions: Conditions) -> list[str]:
        return wording.phrases(conditions)
