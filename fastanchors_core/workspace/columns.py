"""What a table's columns are for: ids, free text and one-hot groups."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from fastanchors_core.domains.tabular.dictionary import SEPARATORS
from fastanchors_core.domains.tabular.predictions import ID_NAME
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.readers.table.cells import ColumnReading
from fastanchors_core.support.text_columns import TEXT, is_text

ID, FREE_TEXT, EMPTY = "an id", "free text", "empty"
_FEWEST_ROWS = 20
_ROWS_STUDIED = 50_000
_EXPECTED_CLASHES = 10  # if so many rows would have two flags on by chance, none is no accident
_FEWEST_DRAWN = 100  # rows, to tell how numbers are spread
_BY_CHANCE = 0.001
_QUANTITY_NAME = re.compile(
    r"(?i)price|income|salary|wage|amount|value|cost|revenue|sales|balance|population|weight|time"
    r"|preis|einkommen|gehalt|betrag|umsatz|kosten|prix|revenu|precio|ingreso"
)


def why_unfit(name: str, values: "pd.Series[Any]") -> str | None:
    """Why no rule should speak of this column, if so."""
    known = values.dropna()
    if known.empty:
        return EMPTY
    is_named = bool(ID_NAME.search(name))
    if known.dtype.kind in "iuf":
        if (known % 1 != 0).any():
            return None
        is_counter = (
            len(known) >= _FEWEST_ROWS and known.is_unique and (np.diff(known) == 1).mean() > 0.9
        )
        return ID if is_counter or (is_named and known.nunique() > len(known) / 2) else None
    if not is_text(known) or (len(known) < _FEWEST_ROWS and not is_named):
        return None
    distinct, some = known.nunique(), known[:_ROWS_STUDIED]
    is_wordy = some.str.count(" ").mean() >= 2 or some.str.len().mean() > 40
    if distinct > len(known) / 2 or (is_wordy and distinct > 1000):
        return FREE_TEXT if is_wordy and not is_named else ID
    return None


def is_drawn_id(name: str, column: ColumnReading, target: ColumnReading | None) -> bool:
    """Whether whole numbers were handed out as ids are, with no sign of being a quantity."""
    known = column.values.dropna()[:_ROWS_STUDIED]
    if column.kind != "number" or column.unit or _QUANTITY_NAME.search(name):
        return False
    if len(known) < _FEWEST_DRAWN or known.min() < 0 or (known % 1 != 0).any():
        return False
    repeats = len(known) - known.nunique()
    if repeats > len(known) / 50 or (known % 10 == 0).mean() > 1 / 2:  # nobody rounds an id
        return False
    low, span = float(known.min()), float(known.max() - known.min())
    avoids_repeats = stats.poisson.cdf(repeats, len(known) ** 2 / (2 * span)) < _BY_CHANCE
    is_flat = stats.kstest((known.to_numpy(float) - low) / span, "uniform").pvalue > _BY_CHANCE
    has_fixed_length = low >= 1e7 and len(f"{low:.0f}") == len(f"{low + span:.0f}")
    if not (is_flat and (avoids_repeats or low + span >= 1e5)) and not has_fixed_length:
        return False
    return target is None or not _goes_with(known, target.values[known.index])


def _goes_with(numbers: "pd.Series[Any]", outcomes: "pd.Series[Any]") -> bool:
    """Whether the outcomes differ between the numbers' halves or tenths by more than chance."""
    if outcomes.dtype.kind in "iuf" and outcomes.nunique() > 10:
        outcomes = pd.qcut(outcomes.rank(), 4, labels=False, duplicates="drop")
    classes = pd.factorize(outcomes)[0].clip(max=100)
    for parts in (2, 10):
        counts = stats.contingency.crosstab(pd.qcut(numbers.rank(), parts, labels=False), classes)
        if stats.chi2_contingency(counts.count).pvalue < _BY_CHANCE:
            return True
    return False


def one_hot_groups(rows: pd.DataFrame, taken: Collection[str]) -> dict[str, list[str]]:
    """Columns of 0 and 1 that start alike, and of which no row has two on."""
    flags = [
        str(name)
        for name, values in rows.items()
        if values.dtype.kind in "bi" and values.isin([0, 1]).all()
    ]
    by_prefix = defaultdict(list)
    for name in flags:
        for separator in re.finditer(f"(?<=[^{SEPARATORS}])[{SEPARATORS}](?=.)", name):
            by_prefix[name[: separator.start()]].append(name)
    groups: dict[str, list[str]] = {}
    grouped: set[str] = set()
    # The largest sets first, and for the same set the longest name.
    for prefix in sorted(by_prefix, key=lambda p: (-len(by_prefix[p]), -len(p))):
        members = [name for name in by_prefix[prefix] if name not in grouped]
        if len(members) > 1 and prefix not in taken and _exclude_each_other(rows[members]):
            groups[prefix] = members
            grouped.update(members)
    return groups


def _exclude_each_other(flags: pd.DataFrame) -> bool:
    on, shares = flags.sum(axis=1), flags.mean()
    clashes = len(flags) * (shares.sum() ** 2 - (shares**2).sum()) / 2
    return bool(on.max() == 1 and (on.min() == 1 or clashes >= _EXPECTED_CLASHES))


def rows_with_ids(rows: pd.DataFrame, ids: Sequence[str]) -> pd.DataFrame:
    """Every row whose index is one of these. Rows that share an id also get their number."""
    typed = _as_typed(rows.index)
    if unknown := [one for one in ids if not (typed == one.strip()).any()]:
        raise FastAnchorsError(f"No row has {brief_list(unknown)} in {rows.index.name!r}.")
    names: dict[int, str] = {}
    for one in ids:
        numbers = np.flatnonzero(typed == one.strip()).tolist()
        names |= {n: one if len(numbers) == 1 else f"{one} (row {n})" for n in numbers}
    return rows.iloc[list(names)].set_axis(pd.Index(list(names.values()), name=rows.index.name))


def _as_typed(ids: "pd.Series[Any] | pd.Index[Any]") -> "pd.Series[str]":
    return pd.Series(ids).astype(TEXT).str.strip()


def shared_id(ids: "pd.Series[str] | pd.Index[str]", one: str) -> str:
    """A sentence that names the rows with this id, if there are several."""
    numbers = np.flatnonzero(_as_typed(ids) == str(one).strip()).tolist()
    if len(numbers) < 2:
        return ""
    return f"{len(numbers):,} rows have {brief(one)} in {ids.name!r}: rows {brief_list(numbers)}."
