"""The values that a way may give each column, and how usual they are. Worked out once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from fastanchors_core.domains.tabular.column import FEWEST_OF_A_LEVEL, Column
from fastanchors_core.domains.tabular.conditions import Cell, Row
from fastanchors_core.domains.tabular.cuts import threshold_between
from fastanchors_core.domains.tabular.prior import Prior
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.types import FloatArray, IntArray

_OWN_VALUES = 128  # a column with more gets round values between its own
_QUANTILES, _EVEN_STEPS = 100, 24
_MOST_LEVELS = 250
_GROUPS = 12  # of a column's values, in the tally of what goes with what
_LEAST_TREND, _CLEAR_TREND = 0.3, 0.3  # in log-odds, and as the share of variance on a line
_ROWS_TALLIED = 20_000
_USUAL_SHORTFALL = 3  # a pair of values may be so many times rarer than by chance


class ColumnStops:
    """One column's values, from low to high if it has an order."""

    def __init__(self, column: Column) -> None:
        self.column, counts = column, column.counts[:-1]
        self.is_ordered = column.kind != "category" or column.ranks is not None
        order = np.arange(len(counts))
        if column.kind == "category":
            order = np.argsort(self._ranks(), stable=True) if column.ranks else order
            common = counts[order] >= min(FEWEST_OF_A_LEVEL, counts.max(initial=0))
            self.cells = [column.cell(code) for code in order[common & (order < _MOST_LEVELS)]]
        else:
            self.cells = _spread(column)
        # Each code's height is the normal score of its middle rank, so a tail's values lie apart.
        middles = np.zeros(len(counts))
        middles[order] = (np.cumsum(counts[order]) - counts[order] / 2) / max(counts.sum(), 1)
        self._heights = special.ndtri(middles)
        groups = middles * (_GROUPS - 1) if self.is_ordered else order.clip(max=_GROUPS - 2)
        self.groups: IntArray = np.append(groups.astype(int), _GROUPS - 1)  # by code
        self._cell_ranks = [column.rank_of(cell) for cell in self.cells] if column.ranks else []
        self.nearest = np.array([self.nearest_code(cell) for cell in self.cells], dtype=int)
        self.heights = np.array([self.height(cell) for cell in self.cells], dtype=float)
        self.unseen = [cell for cell in self.cells if column.code(cell) is None]
        added = {cell: column.missing_code + 1 + n for n, cell in enumerate(self.unseen)}
        self.codes = np.array([added.get(c) or column.code(c) for c in self.cells], dtype=int)
        self.native = column.native(self.unseen)

    def _ranks(self) -> list[int]:
        return [(self.column.ranks or {})[cell] for cell in self.column.values.tolist()]

    def nearest_code(self, cell: Cell) -> int:
        """The code of the value, or of one close to it. A new category is taken for a gap."""
        column = self.column
        if column.kind == "category" or cell is None or not column.missing_code:
            return column.missing_code if (code := column.code(cell)) is None else code
        return min(int(np.searchsorted(column.values, cell)), column.missing_code - 1)

    def height(self, cell: Cell) -> float:
        """Where a value stands among the column's, or NaN if it has no place in an order."""
        code = self.nearest_code(cell)
        is_placed = self.is_ordered and code < self.column.missing_code
        return float(self._heights[code]) if is_placed else np.nan

    def directions(self, own: Any) -> IntArray:
        """For each value, 1 if it is above this one, -1 if below, and else 0."""
        column = self.column
        values: list[Any] = self.cells
        here = own
        if column.kind == "category":
            here, values = column.rank_of(own), self._cell_ranks
        if here is None or not values:
            return np.zeros(len(self.cells), dtype=int)
        return np.array([(value > here) - (value < here) for value in values], dtype=int)


def _spread(column: Column) -> list[Cell]:
    """All values of a column that has few. Else quantiles and even steps, each made round."""
    count, counts = column.missing_code, column.counts[:-1]
    cells: list[Any] = [column.cell(code) for code in range(min(count, _OWN_VALUES))]
    if count > _OWN_VALUES:
        shares = np.linspace(0, 1, _QUANTILES, endpoint=False)
        codes = [np.searchsorted(np.cumsum(counts), shares * counts.sum()), [1, count - 2]]
        if column.kind == "number":
            values = column.values.astype(float)
            steps = np.linspace(values[1], values[-2], _EVEN_STEPS)
            codes.append(np.searchsorted(values, steps))
        ends = [column.cell(code) for code in np.unique(np.concatenate([*codes, [count - 1]]))]
        spikes = map(column.cell, np.flatnonzero(counts > counts.sum() / _QUANTILES).tolist())
        between = (threshold_between(column, *pair) for pair in pairwise(ends))
        cells = [ends[0], *spikes, *map(column.read, between), ends[-1]]
    return sorted({c for c in cells if c not in (np.inf, -np.inf, *column.spec.missing)})


class Stops:
    """All columns' values in one row of arrays. `columns` gives each value's column, by number."""

    def __init__(self, table: Table, places: Sequence[int]) -> None:
        self.table, self.places = table, np.array(places, dtype=int)
        self.each = each = [ColumnStops(table.columns[place]) for place in places]
        self.cells = [cell for one in each for cell in one.cells]
        self.columns = np.repeat(np.arange(len(each)), [len(one.cells) for one in each])
        self.starts = np.searchsorted(self.columns, np.arange(len(each) + 1))
        self.codes = _joined([one.codes for one in each], int)
        self.heights = _joined([one.heights for one in each], float)
        self.shares = _joined([one.column.counts[one.nearest] for one in each], int) / len(table)
        self.groups = _joined([one.groups[one.nearest] for one in each], int)
        self.groups += _GROUPS * self.columns
        self.oddness = self._oddness()

    def _oddness(self) -> FloatArray:
        """For each two groups of values, the log of how much too rare they are in one row."""
        rows = np.arange(0, len(self.table), -(-len(self.table) // _ROWS_TALLIED))
        flags = np.zeros((len(rows), _GROUPS * len(self.each)), dtype=np.float32)
        for number, one in enumerate(self.each):
            flags[np.arange(len(rows)), _GROUPS * number + one.groups[one.column.codes[rows]]] = 1
        together = flags.T @ flags
        by_chance = np.outer(together.diagonal(), together.diagonal()) / len(rows)
        return np.asarray(np.log((by_chance + 2) / (together + 2) / _USUAL_SHORTFALL).clip(0))

    def weights(self, prior: Prior | None) -> FloatArray:
        """Each value's log-odds by the prior."""
        if prior is None:
            return np.zeros(len(self.cells))
        pairs = zip(self.places.tolist(), self.each, strict=True)
        return np.asarray(_joined([prior.weights_at(p, one.nearest) for p, one in pairs], float))

    def trends(self, gains: FloatArray) -> IntArray:
        """For each column, 1 if gains clearly grow with its values, -1 if they fall, and else 0."""
        trends = np.zeros(len(self.each), dtype=int)
        for number, one in enumerate(self.each):
            own = gains[self.starts[number] : self.starts[number + 1]]
            if one.column.kind != "category" and len(own) > 1 and np.ptp(own) > _LEAST_TREND:
                weights = np.diff(np.append(0, one.column.rows_before[one.nearest + 1])) + 1e-9
                (a, both), (_, b) = np.cov(one.heights, own, aweights=weights, ddof=0)
                trends[number] = np.sign(both) * (both**2 > _CLEAR_TREND * a * b)
        return trends

    def groups_of(self, row: Row) -> IntArray:
        """The group of each of a row's values."""
        own = [
            one.groups[one.nearest_code(row[p])]
            for p, one in zip(self.places, self.each, strict=True)
        ]
        return np.asarray(own + _GROUPS * np.arange(len(own)), dtype=int)

    def encode(self, row: Row) -> tuple[IntArray, list[Any]]:
        """`Table.encode` for one row, with natives that also hold every value here."""
        (codes,), natives = self.table.encode([row])
        for place, one in zip(self.places.tolist(), self.each, strict=True):
            if one.unseen and codes[place] > one.column.missing_code:
                codes[place] += len(one.unseen)
                natives[place] = one.column.native([*one.unseen, row[place]])
            elif one.unseen:
                natives[place] = one.native
        return codes, natives


def _joined(parts: list[Any], dtype: type) -> Any:
    return np.concatenate([np.zeros(0, dtype), *parts])
