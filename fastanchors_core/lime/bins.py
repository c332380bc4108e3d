"""One column as LIME sees it: quartiles or categories, and a bin for missing values."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import Cell, ColumnCondition
from fastanchors_core.domains.tabular.cuts import cuts_at, given_cuts
from fastanchors_core.types import BoolArray, FloatArray, IntArray

_QUARTILES = (0.25, 0.5, 0.75)
_LARGEST_EXACT = 2.0**53
_MISSING = -1


class Bins:
    """The bins of one column of the reference rows."""

    def __init__(self, column: Column) -> None:
        self._column, present = column, np.sort(column.codes)[: column.rows_before[-2]]
        self._thresholds: list[Any] = []
        self._of_code = np.append(np.arange(column.missing_code), _MISSING)
        self._shapes: FloatArray | None = None
        if column.kind == "category" or not len(present):
            return
        edges = np.quantile(present, _QUARTILES, method="lower") + 1
        # A quartile at the largest value would cut nothing off, so that value gets its own bin.
        cuts = given_cuts(column) or cuts_at(column, np.minimum(edges, column.missing_code - 1))
        self._thresholds = list(cuts)
        self._of_code[:-1] = np.searchsorted(list(cuts.values()), self._of_code[:-1], side="right")
        if column.values.dtype.kind in "iuf" and abs(column.values).max() < _LARGEST_EXACT:
            values = column.values[present].astype(float)
            groups = pd.Series(values).groupby(self._of_code[present])
            self._shapes = np.array([groups.min(), groups.max(), groups.mean(), groups.std(ddof=0)])
            self._is_whole = bool((values == values.round()).all())

    @property
    def is_constant(self) -> bool:
        """Whether all reference rows share one bin."""
        return len(set(self._of_code[self._column.counts > 0].tolist())) == 1

    def is_beyond(self, cell: Cell) -> bool:
        """Whether a number or date lies outside the range of the reference rows."""
        values = self._column.values
        is_ordered = self._column.kind != "category" and cell is not None and len(values) > 0
        return is_ordered and not values[0] <= cell <= values[-1]

    def _bin(self, cell: Cell) -> int | None:
        if cell is None:
            return _MISSING
        if self._column.kind == "category":
            return self._column.code(cell)
        return sum(cell > threshold for threshold in self._thresholds)

    def differs(self, codes: IntArray, cell: Cell) -> BoolArray:
        """Which of these reference values lie outside the cell's bin."""
        return np.asarray(self._of_code[codes] != self._bin(cell))

    def conditions(self, cell: Cell) -> list[ColumnCondition]:
        """The cell's bin."""
        test = self._column.condition
        if cell is None:
            return [test("missing")]
        if self._column.kind == "category":
            return [test("==", cell)]
        below = [test(">", t) for t in self._thresholds if cell > t]
        above = [test("<=", t) for t in self._thresholds if cell <= t]
        return below[-1:] + above[:1] or [test("present")]

    def spread(self, codes: IntArray, rng: np.random.Generator) -> FloatArray | None:
        """For each code, a number from its bin's truncated normal. None keeps the real values."""
        if self._shapes is None:
            return None
        low, high, mean, deviation = self._shapes
        scale = np.where(deviation > 0, deviation, 1)
        first, last = ndtr((low - mean) / scale), ndtr((high - mean) / scale)
        bins = self._of_code[codes]
        shares = first[bins] + rng.random(len(codes)) * (last - first)[bins]
        values = np.clip(mean[bins] + scale[bins] * ndtri(shares), low[bins], high[bins])
        return np.where(bins == _MISSING, np.nan, values.round() if self._is_whole else values)
