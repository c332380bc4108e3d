"""Which of a DataFrame's rows meet a rule."""

from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.domains.tabular.conditions import by_column
from fastanchors_core.domains.tabular.reading import read_cell
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.types import BoolArray, Conditions


def meeting(table: Table, conditions: Conditions, rows: pd.DataFrame) -> BoolArray:
    """Each distinct value is tested once, so a million rows take little time."""
    folded, meets = table.folding.fold_groups(rows), np.ones(len(rows), dtype=bool)
    for name, group in by_column(conditions).items():
        values: Any = folded[name]
        which, distinct = pd.factorize(values, use_na_sentinel=False)
        cells = [read_cell(table.columns[table.position[name]], v) for v in distinct.tolist()]
        meets &= np.array([all(c.holds(cell) for c in group) for cell in cells], dtype=bool)[which]
    return meets
