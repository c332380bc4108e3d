"""A table's rows as a `Population`, which see for each method."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import DatetimeArray
from scipy import special

from fastanchors_core.domains.tabular.column import Column, kind_of
from fastanchors_core.domains.tabular.conditions import ColumnName, by_column
from fastanchors_core.domains.tabular.dictionary import PLAIN, ColumnSpec
from fastanchors_core.domains.tabular.levels import MOST_LISTED
from fastanchors_core.domains.tabular.real.bins import FIRST, MISSING, Bins
from fastanchors_core.domains.tabular.real.tallies import flags_in
from fastanchors_core.domains.tabular.storage import storage_of
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.domains.tabular.wording import phrases
from fastanchors_core.inspection.segments.population import Extensions, Part
from fastanchors_core.types import BoolArray, Conditions, FloatArray, IntArray

_PER_CUT = 0.7  # of the logarithm of their number, since neighbouring cuts select much the same
_SECOND_CUT = 1.0  # an interval is harder to read
_PRIOR_HITS = 0.5  # a level with few rows is ranked nearer to the rule as a whole


class Rows:
    """`features` are the columns that rules may name. Those of `table` keep its settings."""

    noun = "row"

    def __init__(self, features: pd.DataFrame, table: Table) -> None:
        self._features, self.width = features, max(features.shape[1], 1)
        own = {column.name: column for column in table.columns}
        self._specs: Mapping[ColumnName, ColumnSpec] = table.specs
        self._is_category: dict[ColumnName, bool] = {
            name: (own[name].kind if name in own else kind_of(values)) == "category"
            for name, values in zip(features.columns.tolist(), _series(features), strict=True)
        }

    def __len__(self) -> int:
        return len(self._features)

    def hashes(self) -> IntArray:
        return hashes_of(self._features)

    def _column(self, name: ColumnName, values: "pd.Series[Any]") -> Column:
        spec = self._specs.get(name) or replace(PLAIN, storage=storage_of(values))
        # An order for recourse need not know every level of these rows.
        return Column(
            name, values, self._is_category[name], replace(spec, change=None, low_to_high=())
        )

    def binned(self, choosing: IntArray, flags: BoolArray) -> "BinnedRows":
        series = zip(self._is_category, _series(self._features.iloc[choosing]), strict=True)
        columns = [self._column(name, values) for name, values in series if values.notna().any()]
        usable = list(filter(_can_be_cut, columns))
        return BinnedRows(Bins(usable, np.arange(len(choosing)), flags.astype(int)))

    def meeting(self, conditions: Conditions) -> BoolArray:
        meets = np.ones(len(self), dtype=bool)
        for name, group in by_column(conditions).items():
            values: Any = self._features[name]
            if values.isna().all():
                meets &= all(condition.holds(None) for condition in group)
            else:
                column = self._column(name, values)
                meets &= column.flags(column.span(group))[column.codes]
        return meets

    def phrases(self, conditions: Conditions) -> list[str]:
        return phrases(conditions)


def hashes_of(rows: pd.DataFrame) -> IntArray:
    """A number for each row that depends on its values alone."""
    if not rows.shape[1]:
        return np.zeros(len(rows), dtype=int)
    # A date is hashed by its count of units, and pandas 2 reads dates in another unit than 3.
    alike = [v.dt.as_unit("us") if isinstance(v.array, DatetimeArray) else v for v in _series(rows)]
    rows = pd.DataFrame(dict(enumerate(alike)), copy=False)
    return np.asarray(pd.util.hash_pandas_object(rows, index=False))


def _series(frame: pd.DataFrame) -> list["pd.Series[Any]"]:
    return [values for _, values in frame.items()]


def _can_be_cut(column: Column) -> bool:
    cuts, values = column.spec.cuts, column.values
    return not cuts or any(values[0] <= cut < values[-1] for cut in cuts)


class BinnedRows:
    """A condition is a run of an ordered column's bins, a set of levels, or a column's gaps."""

    def __init__(self, bins: Bins) -> None:
        self._bins, self._meeting = bins, dict[Part, BoolArray]()
        self._column_cost = np.log(len(bins.columns) + 1)
        runs = [(number, MISSING, MISSING + 1, 0.0) for number in range(len(bins.columns))]
        for number, end in enumerate(bins.ends.tolist()):
            ends = range(FIRST, end + 1) if number < bins.ordered else sorted({FIRST, end})
            cut = _PER_CUT * np.log(len(ends))
            runs += [
                (number, low, high, cut + (cut + _SECOND_CUT) * (low > FIRST and high < end))
                for low in ends
                for high in ends
                if low < high and (number < bins.ordered or np.isfinite(bins.levels[number]))
            ]
        *places, self._run_costs = np.array(runs).reshape(-1, 4).T
        self._run_columns, self._lows, self._highs = np.array(places, dtype=int)

    def extensions(self, members: IntArray, flags: BoolArray, expected: FloatArray) -> Extensions:
        bins, columns, lows, highs = self._bins, self._run_columns, self._lows, self._highs
        cells = bins.cells.take(members, axis=0).astype(np.intp)
        size, chances = len(bins.columns) * bins.width, expected[members].repeat(cells.shape[1])
        parts = (cells, None), (cells[flags[members]], None), (cells, chances)
        counts = [np.bincount(some.ravel(), weights, size) for some, weights in parts]
        tallies = np.array(counts, dtype=float).reshape(len(parts), -1, bins.width)
        before = np.pad(tallies.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
        in_runs = before[:, columns, highs] - before[:, columns, lows]
        order, set_columns, sizes, in_sets, set_costs = self._sets(tallies)

        def part(number: int) -> Part:
            chosen = np.zeros(self._bins.width, dtype=bool)
            if number < len(columns):
                chosen[lows[number] : highs[number]] = True
                return int(columns[number]), chosen.tobytes()
            column, size = set_columns[number - len(columns)], sizes[number - len(columns)]
            chosen[order[column, :size]] = True
            return int(column), chosen.tobytes()

        rows, hits, due = np.concatenate([in_runs, in_sets], axis=1)
        costs = self._column_cost + np.concatenate([self._run_costs, set_costs])
        return Extensions(np.concatenate([columns, set_columns]), rows, hits, due, costs, part)

    def _sets(self, tallies: FloatArray) -> tuple[Any, ...]:
        """Each column's levels by their excess of flags, and the sets of the first so many."""
        bins, sizes, (rows, hits, due) = self._bins, np.arange(1, self._bins.width + 1), tallies
        excess = hits.sum(axis=1, keepdims=True) / (due.sum(axis=1, keepdims=True) + 1e-9)
        is_level = (rows > 0) & (sizes > FIRST) & (np.arange(len(rows)) >= bins.ordered)[:, None]
        ranks = np.where(is_level, (hits + _PRIOR_HITS * excess) / (due + _PRIOR_HITS), -1)
        order, levels = np.argsort(-ranks, axis=1, stable=True), is_level.sum(axis=1)
        listed = np.minimum(sizes, bins.levels[:, None] - sizes)
        columns, last = np.nonzero((sizes <= levels[:, None]) & (listed <= MOST_LISTED))
        counts = np.take_along_axis(tallies, order[None], axis=2).cumsum(axis=2)
        costs = np.log(special.comb(levels[columns], last + 1))
        return order, columns, last + 1, counts[:, columns, last], costs

    def meeting(self, part: Part) -> BoolArray:
        if part not in self._meeting:
            self._meeting[part] = flags_in(part[1]).take(self._bins.columns[part[0]].of_rows)
        return self._meeting[part]

    def conditions(
        self, part: Part, among: BoolArray, flags: BoolArray, price: float
    ) -> Conditions:
        binned = self._bins.columns[part[0]]
        codes = np.sort(binned.codes[among & self.meeting(part)])
        middle = binned.column.cell(int(codes[len(codes) // 2]))
        return tuple(binned.sharpened(flags_in(part[1]), among, flags, middle, price))
