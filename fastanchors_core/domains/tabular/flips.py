"""Single changes that flip a prediction: why a column outside the rule may still matter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import Cell, ColumnName, Row
from fastanchors_core.domains.tabular.predictions import Predict, ReferencePredictions
from fastanchors_core.domains.tabular.wording import change
from fastanchors_core.results import Reversal
from fastanchors_core.types import BoolArray, IntArray, Label

VALUES_TRIED = 128
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Flip:
    """Setting `column` to `value`, and nothing else, makes the model answer `label`."""

    column: ColumnName
    value: Cell
    label: Label


def single_flips(
    reference: ReferencePredictions, row: Row, predict: Callable[[Sequence[Row]], list[Label]]
) -> list[Flip]:
    """Per column, the nearest reference value that flips, or the commonest category that does."""
    changes = [
        (place, cell)
        for place, column in enumerate(reference.table.columns)
        if place not in reference.identifiers
        for cell in _alternatives(column, row[place])
    ]
    changed = [(*row[:place], cell, *row[place + 1 :]) for place, cell in changes]
    own, *labels = predict([row, *changed])
    flips: dict[int, Flip] = {}
    for (place, cell), label in zip(changes, labels, strict=True):
        if label != own:
            flips.setdefault(place, Flip(reference.table.names[place], cell, label))
    return list(flips.values())


def changed_decisions(
    reference: ReferencePredictions, place: int, rows: Sequence[Row], predict: Predict
) -> BoolArray:
    """For each row, whether some other value in this column alone changes the model's answer."""
    table, column = reference.table, reference.table.columns[place]
    others, changes = _other_codes(column), []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        codes, natives = table.encode(rows[start : start + _ROWS_AT_ONCE])
        own, differs = predict(table.decode(codes, natives)), np.zeros(len(codes), dtype=bool)
        for code in others:
            codes[:, place] = code
            differs |= predict(table.decode(codes, natives)) != own
        changes.append(differs)
    return np.concatenate(changes)


def _tried_codes(column: Column) -> IntArray:
    """The commonest categories, or values spread over an ordered column."""
    count = min(column.missing_code, VALUES_TRIED)
    if column.kind == "category":
        return np.arange(count)
    return np.unique(np.linspace(0, column.missing_code - 1, count).astype(int))


def _other_codes(column: Column) -> list[int]:
    return [*_tried_codes(column), *([column.missing_code] if column.has_missing else [])]


def _alternatives(column: Column, own: Cell) -> list[Cell]:
    codes = _tried_codes(column)
    if column.kind != "category" and own is not None:
        by_value = column.kind == "number"
        spots = column.values[codes].astype(float) if by_value else codes
        here: Any = own if by_value else np.searchsorted(column.values, own)
        codes = codes[np.argsort(np.abs(spots - here), kind="stable")]
    cells = [column.cell(code) for code in codes.tolist()] + ([None] if column.has_missing else [])
    return [cell for cell in cells if cell != own]


class SensitiveValues:
    """The values that each sensitive column is tried with, for every row that is explained."""

    def __init__(self, reference: ReferencePredictions) -> None:
        self._table = reference.table
        pairs = [
            (place, code)
            for place, column in enumerate(self._table.columns)
            if column.spec.sensitive
            for code in _other_codes(column)
        ]
        self._places, self._codes = np.array(pairs, dtype=int).reshape(-1, 2).T

    def __len__(self) -> int:
        return len(self._codes)

    def varied(self, codes: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """Each row with each value but its own, the rows' numbers, and the values'."""
        rows, values = np.nonzero(codes[:, self._places] != self._codes)
        changed = codes[rows]
        changed[np.arange(len(rows)), self._places[values]] = self._codes[values]
        return changed, rows, values

    def reversals(self, row: Row, values: IntArray, labels: Any) -> tuple[Reversal, ...]:
        """From the values that changed the row's answer to these labels: each column's nearest."""
        found = []
        for place in np.unique(self._places[values]).tolist():
            column, here = self._table.columns[place], self._places[values] == place
            label_of = {
                column.cell(code): label
                for code, label in zip(
                    self._codes[values[here]], labels[here].tolist(), strict=True
                )
            }
            cell = next(cell for cell in _alternatives(column, row[place]) if cell in label_of)
            text = (
                f"A sensitive column decides: changing only {change(column, row[place], cell)} "
                f"makes the model predict {label_of[cell]}."
            )
            found.append(Reversal(column=column.name, value=cell, label=label_of[cell], text=text))
        return tuple(found)
