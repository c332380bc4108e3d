"""Distances between rows, for retrieval, and between conditions on one column, for HT."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import SET_OPERATORS, Cell, ColumnCondition, Row
from fastanchors_core.domains.tabular.predictions import COMMON_CATEGORIES, ReferencePredictions
from fastanchors_core.types import FloatArray

_FURTHEST = 4.0  # standard deviations; an outlier must not outweigh every other column


class Ruler:
    """Measures one ordered column in standard deviations. Dates are measured by rank."""

    def __init__(self, column: Column) -> None:
        self._column = column
        spots = self._spots(column.values)
        finite = np.isfinite(spots)
        counts = column.counts[:-1][finite]
        self._mean, self._spread = 0.0, 1.0
        if counts.any():
            size = float(np.abs(spots[finite]).max()) or 1.0  # huge values would overflow squared
            mean = np.average(spots[finite] / size, weights=counts)
            variance = np.average((spots[finite] / size - mean) ** 2, weights=counts)
            self._mean, self._spread = float(mean) * size, float(np.sqrt(variance)) * size or 1.0

    def _spots(self, cells: Any) -> FloatArray:
        if self._column.kind == "date":
            cells = np.searchsorted(self._column.values, np.array(cells, dtype=object))
        return np.asarray(cells, dtype=float)

    def scores(self, cells: Sequence[Cell]) -> FloatArray:
        """How far each present value is from the column's mean."""
        return (self._spots(cells) - self._mean) / self._spread


class Similarity:
    """Numbers are standardised and categories one-hot, so that any two categories are 1 apart."""

    def __init__(self, reference: ReferencePredictions) -> None:
        self._table = reference.table
        self._used = [p for p in range(len(self._table.columns)) if p not in reference.withheld]
        self._rulers = {
            column.name: Ruler(column)
            for column in self._table.columns
            if column.kind != "category"
        }

    def embed(self, rows: Sequence[Row]) -> FloatArray:
        """One vector per row."""
        parts: list[FloatArray] = [np.zeros((len(rows), 0 if self._used else 1))]
        for place in self._used:
            column, cells = self._table.columns[place], [row[place] for row in rows]
            embed = self._embed_categories if column.kind == "category" else self._embed_ordered
            parts.append(embed(column, cells))
        return np.hstack(parts, dtype=np.float32)

    def _embed_ordered(self, column: Column, cells: list[Cell]) -> FloatArray:
        missing = np.array([cell is None for cell in cells])
        vectors = np.zeros((len(cells), 1 + column.has_missing))
        scores = self._rulers[column.name].scores([cell for cell in cells if cell is not None])
        vectors[~missing, 0] = np.clip(scores, -_FURTHEST, _FURTHEST)
        vectors[:, 1:] = missing[:, None]
        return vectors

    def _embed_categories(self, column: Column, cells: list[Cell]) -> FloatArray:
        # The common categories, then one slot for all the rarer ones and one for missing.
        other = min(column.missing_code, COMMON_CATEGORIES)
        codes = [other if (code := column.code(cell)) is None else code for cell in cells]
        slots = np.where([cell is None for cell in cells], other + 1, np.minimum(codes, other))
        return np.asarray(np.eye(other + 2)[slots] * np.sqrt(0.5))

    def gap(self, source: ColumnCondition, target: ColumnCondition) -> float:
        """How far a condition moved: in standard deviations, or the share of levels changed."""
        if source == target:
            return 0.0
        ruler = self._rulers.get(source.column)
        if ruler is None and source.value is not None and target.value is not None:
            column = self._table.columns[self._table.position[source.column]]
            one, other = (column.flags(column.span([c])) for c in (source, target))
            return 1 - float((one & other).sum() / max((one | other).sum(), 1))
        if ruler is None or source.value is None or target.value is None:
            return 1.0
        first, second = ruler.scores([source.value, target.value])
        return float(abs(first - second))

    def nearest(
        self, source: ColumnCondition, offered: Sequence[ColumnCondition]
    ) -> tuple[int, float] | None:
        """The offered condition on the same column that is most like `source`.

        It keeps the operator if the input allows, and else takes the nearest threshold.
        """
        same_column = [n for n, other in enumerate(offered) if other.column == source.column]
        is_set = source.op in SET_OPERATORS
        same_op = [] if is_set else [n for n in same_column if offered[n].op == source.op]
        specific = [n for n in same_column if offered[n].op != "present"]
        gaps = {n: self.gap(source, offered[n]) for n in same_op or specific or same_column}
        return min(gaps.items(), key=lambda pair: pair[1], default=None)
