"""Columns that only name rows, which no explanation should mention."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastanchors_core.domains.tabular.table import Table

Predict: TypeAlias = Callable[[Any], np.ndarray[Any, Any]]

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|nr\.?)$|nummer$|^id[\W_]|^index$|^__index_level|^unnamed)"
    r"|[a-z](I[dD]|Nr)$"
)
_MIN_ROWS = 20
_TRIAL_ROWS = 2000


def identifier_places(table: Table, predict: Predict) -> list[int]:
    """The columns in which no value repeats, and that hold text or whole numbers."""
    return [place for place in range(len(table.columns)) if _is_identifier(table, place, predict)]


def _is_identifier(table: Table, place: int, predict: Predict) -> bool:
    column = table.columns[place]
    if column.missing_code < _MIN_ROWS or column.counts[:-1].max() > 1:
        return False
    if column.kind == "category":
        return column.dtype.kind != "m"
    if column.kind == "date" or not all(float(v).is_integer() for v in column.values):
        return False
    if ID_NAME.search(str(column.name)):
        return True
    # Distinct whole numbers may be a real quantity, so the model is asked whether it cares.
    return is_ignored(table, place, predict)


def is_ignored(table: Table, place: int, predict: Predict) -> bool:
    """Whether giving some rows each other's values in this column changes no answer."""
    rows = table.codes[np.random.default_rng(0).permutation(len(table))[:_TRIAL_ROWS]]
    shuffled = rows.copy()
    shuffled[:, place] = np.roll(rows[:, place], 1)
    return bool((predict(table.decode(shuffled)) == predict(table.decode(rows))).all())
