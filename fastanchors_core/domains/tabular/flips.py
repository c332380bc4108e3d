"""Single changes that flip a prediction: why a column outside the rule may still matter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import Cell, ColumnName, Row
from fastanchors_core.domains.tabular.survey import Survey
from fastanchors_core.types import Label

_VALUES_TRIED = 128


@dataclass(frozen=True)
class Flip:
    """Setting `column` to `value`, and nothing else, makes the model answer `label`."""

    column: ColumnName
    value: Cell
    label: Label


def single_flips(
    survey: Survey, row: Row, predict: Callable[[Sequence[Row]], list[Label]]
) -> list[Flip]:
    """Per column, the nearest reference value that flips, or the commonest category that does."""
    changes = [
        (place, cell)
        for place, column in enumerate(survey.table.columns)
        if place not in survey.identifiers
        for cell in _alternatives(column, row[place])
    ]
    changed = [(*row[:place], cell, *row[place + 1 :]) for place, cell in changes]
    own, *labels = predict([row, *changed])
    flips: dict[int, Flip] = {}
    for (place, cell), label in zip(changes, labels, strict=True):
        if label != own:
            flips.setdefault(place, Flip(survey.table.names[place], cell, label))
    return list(flips.values())


def _alternatives(column: Column, own: Cell) -> list[Cell]:
    count = column.missing_code
    if column.kind == "category":
        codes = np.arange(min(count, _VALUES_TRIED))
    else:
        codes = np.unique(np.linspace(0, count - 1, min(count, _VALUES_TRIED)).astype(int))
        if own is not None:
            by_value = column.kind == "number"
            spots = column.values[codes].astype(float) if by_value else codes
            here: Any = own if by_value else np.searchsorted(column.values, own)
            codes = codes[np.argsort(np.abs(spots - here), kind="stable")]
    cells = [column.cell(code) for code in codes.tolist()] + [None] * column.has_missing
    return [cell for cell in cells if cell != own]
