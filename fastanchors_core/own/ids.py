"""Finding rows by their id, which more than one row may have."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief, brief_list


def rows_with_ids(rows: pd.DataFrame, ids: Sequence[str]) -> pd.DataFrame:
    """Every row whose index is one of these. Rows that share an id also get their number."""
    if unknown := [one for one in ids if one not in rows.index]:
        raise FastAnchorsError(f"No row has {brief_list(unknown)} in {rows.index.name!r}.")
    names: dict[int, str] = {}
    for one in ids:
        numbers = np.flatnonzero(rows.index == one).tolist()
        names |= {n: one if len(numbers) == 1 else f"{one} (row {n})" for n in numbers}
    return rows.iloc[list(names)].set_axis(pd.Index(list(names.values()), name=rows.index.name))


def shared_id(ids: "pd.Series[str] | pd.Index[str]", one: str) -> str:
    """A sentence that names the rows with this id, if there are several."""
    numbers = np.flatnonzero(ids == one).tolist()
    if len(numbers) < 2:
        return ""
    return f"{len(numbers):,} rows have {brief(one)} in {ids.name!r}: rows {brief_list(numbers)}."
