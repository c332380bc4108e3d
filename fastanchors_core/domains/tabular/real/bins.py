"""The choosing rows in bins, and the conditions that a choice of bins stands for."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.column import FEWEST_OF_A_LEVEL, Column
from fastanchors_core.domains.tabular.conditions import Cell, ColumnCondition
from fastanchors_core.domains.tabular.cuts import (
    given_cuts,
    learnt_edges,
    spread_edges,
    threshold_between,
)
from fastanchors_core.domains.tabular.predictions import SET_CATEGORIES
from fastanchors_core.types import BoolArray, FloatArray, IntArray

MISSING, RARE = 0, 1  # the bins of gaps, and of categories that no set may hold
FIRST = 2  # the values' own bins start here
_QUANTILES = np.array([0.01, *np.linspace(0, 1, 25)[1:-1], 0.99])
_CLOSE_TO_A_CUT = 4  # rows between
_EDGE_PRICE = 0.85  # a threshold takes in rows while they have the label this often
_ROUNDING_LOSS = 0.5  # in rows, that a rounder threshold may give up


class ColumnBins:
    """One column. `of_rows` is each choosing row's bin, and `of_code` each code's."""

    def __init__(self, column: Column, rows: IntArray, answers: IntArray) -> None:
        self.column, self.codes = column, column.codes[rows]
        counts = np.bincount(self.codes, minlength=column.missing_code + 1)[:-1]
        self.seen = np.flatnonzero(counts)
        self.is_ordered = column.kind != "category" or 0 < len(column.spec.order) <= SET_CATEGORIES
        self.of_code: IntArray = np.full(column.missing_code + 1, RARE)
        if column.kind == "category":
            self._levels = self._binned_levels(counts)
            self.of_code[self._levels] = FIRST + np.arange(len(self._levels))
            self.end = FIRST + len(self._levels)
        else:
            self._thresholds = sorted(given_cuts(column)) or self._cuts(counts, answers)
            cuts = np.array(self._thresholds, dtype=object)
            self.of_code[:-1] = FIRST + np.searchsorted(cuts, column.values.astype(object))
            self.end = FIRST + len(cuts) + 1
        self.of_code[-1] = MISSING
        self.of_rows = self.of_code[self.codes].astype(np.int16)
        self._rows_before = np.append(0, np.cumsum(counts)).astype(np.int32)  # by code
        self._bin_starts = np.append(
            0, np.bincount(self.of_rows, minlength=self.end)[FIRST:].cumsum()
        )

    def _binned_levels(self, counts: IntArray) -> list[int]:
        column = self.column
        if self.is_ordered:
            return [code for v in column.spec.order if (code := column.code(v)) is not None]
        common = [code for code in self.seen.tolist() if counts[code] >= FEWEST_OF_A_LEVEL]
        return sorted(common, key=lambda code: (-counts[code], str(column.cell(code))))[
            :SET_CATEGORIES
        ]

    def _cuts(self, counts: IntArray, answers: IntArray) -> list[Any]:
        seen = self.seen
        learnt, _ = learnt_edges(np.searchsorted(seen, self.codes), len(seen), answers)
        edges = sorted({int(edge) for edge in [*spread_edges(counts[seen], _QUANTILES), *learnt]})
        return [self._between(seen[edge - 1], seen[edge]) for edge in edges if 0 < edge < len(seen)]

    def _between(self, below: Any, above: Any) -> Any:
        cell = self.column.cell
        return threshold_between(self.column, cell(int(below)), cell(int(above)))

    def bin_of(self, cell: Cell, hits: BoolArray) -> int:
        """A value's bin. Cuts are inexact, so one close to a cut joins the side with more hits."""
        column = self.column
        if cell is None:
            return MISSING
        if column.kind == "category":
            return RARE if (code := column.code(cell)) is None else int(self.of_code[code])
        own = FIRST + bisect_left(self._thresholds, cell)
        if column.spec.cuts:
            return own
        below, through = (self._rows_before[code] for code in self._codes_around(cell))
        start, end = self._bin_starts[own - FIRST : own - FIRST + 2]
        near = [own - 1] * int(own > FIRST and through - start <= _CLOSE_TO_A_CUT)
        near += [own + 1] * int(own < self.end - 1 and end - below <= _CLOSE_TO_A_CUT)
        if not near or end - start <= 2 * _CLOSE_TO_A_CUT:
            return own
        return max([own, *near], key=lambda n: hits[self.of_rows == n].mean())

    def _codes_around(self, cell: Any) -> tuple[int, int]:
        """How many of the column's values are below this one, and how many are not above it."""
        values = self.column.values
        return int(np.searchsorted(values, cell)), int(np.searchsorted(values, cell, "right"))

    def _taking_in(self, bound: ColumnCondition, own: Any) -> ColumnCondition:
        """The bound, moved past a value that `bin_of` took across it."""
        if bound.holds(own):
            return bound
        column, (before, after) = self.column, np.searchsorted(self.seen, self._codes_around(own))
        if bound.op == ">":
            ends = column.cell(int(self.seen[before - 1])), own
        else:
            ends = own, column.cell(int(self.seen[after]))
        return column.condition(bound.op, threshold_between(column, *ends))

    def flags_of(self, conditions: Sequence[ColumnCondition], width: int) -> BoolArray:
        """The bins in which most rows meet the conditions."""
        meets = self.column.flags(self.column.span(conditions))[self.codes]
        return np.asarray(np.bincount(self.of_rows, meets - 0.5, width) > 0)

    def conditions(self, flags: BoolArray, own: Cell) -> list[ColumnCondition]:
        """What selects these bins, which hold `own`. They are a run if the column is ordered."""
        column, chosen = self.column, np.flatnonzero(flags).tolist()
        if flags[MISSING]:
            return [column.condition("missing")]
        if column.kind == "category":
            return [
                column.among([self._levels[n - FIRST] for n in chosen], np.diff(self._rows_before))
            ]
        low, high = chosen[0] - FIRST - 1, chosen[-1] - FIRST
        bounds = [column.condition(">", self._thresholds[low])] if low >= 0 else []
        if high < len(self._thresholds):
            bounds.append(column.condition("<=", self._thresholds[high]))
        return [self._taking_in(bound, own) for bound in bounds] or [column.condition("present")]

    def conditions_in(self, flags: BoolArray) -> int:
        """How many conditions that takes. Only an interval takes two."""
        is_run = self.column.kind != "category" and not flags[MISSING]
        return 1 + (is_run and not flags[FIRST] and not flags[self.end - 1])

    def sharpened(
        self,
        flags: BoolArray,
        others: BoolArray,
        hits: BoolArray,
        own: Cell,
        price: float = _EDGE_PRICE,
    ) -> list[ColumnCondition]:
        """`conditions`, with each threshold moved to where the label turns, and rounded.

        `others` are the rows that meet the rest of the rule. The value `own` stays inside.
        """
        column, bounds = self.column, self.conditions(flags, own)
        if column.kind == "category" or column.spec.cuts or bounds[0].value is None:
            return bounds
        chosen = np.flatnonzero(flags)
        for number, bound in enumerate(bounds):
            after = chosen[0] if bound.op == ">" else chosen[-1] + 1  # the first bin past the cut
            near = np.flatnonzero(others & ((self.of_rows == after - 1) | (self.of_rows == after)))
            if (
                threshold := self._turn(self.codes[near], hits[near] - price, own, bound.op)
            ) is not None:
                bounds[number] = column.condition(bound.op, threshold)
        span = column.span(bounds)
        is_one_value = len(bounds) == 2 and isinstance(span, tuple) and span[1] - span[0] == 1
        is_known = is_one_value and column.code(own) == span[0]
        return [column.condition("==", own)] if is_known else bounds

    def _turn(self, codes: IntArray, worths: FloatArray, own: Any, op: str) -> Any:
        """The roundest of the nearly best cuts among these rows, if the best lies within them."""
        values, which = np.unique(codes, return_inverse=True)
        before = np.append(0.0, np.cumsum(np.bincount(which, worths)))
        # Cut n lies between values n - 1 and n.
        gains = -before if op == ">" else before.copy()
        column, cell = self.column, self.column.cell
        if op == ">":
            gains[np.searchsorted(values, np.searchsorted(column.values, own)) + 1 :] = -np.inf
        else:
            gains[: np.searchsorted(values, np.searchsorted(column.values, own, "right"))] = -np.inf
        first = last = int(gains.argmax())
        if not 0 < first < len(values):
            return None
        enough = gains >= gains[first] - _ROUNDING_LOSS
        while first > 1 and enough[first - 1]:
            first -= 1
        while last < len(values) - 1 and enough[last + 1]:
            last += 1
        below: Any = cell(int(values[first - 1]))
        above: Any = cell(int(values[last]))
        below, above = (below, min(above, own)) if op == ">" else (max(below, own), above)
        return threshold_between(column, below, above)


class Bins:
    """The columns that rules may name. `cells` numbers each row's bins across all of them."""

    def __init__(self, columns: Sequence[Column], rows: IntArray, answers: IntArray) -> None:
        binned = [ColumnBins(column, rows, answers) for column in columns]
        self.columns = sorted(binned, key=lambda one: not one.is_ordered)
        self.ordered = sum(one.is_ordered for one in binned)  # these come first
        self.number_of = {one.column.name: number for number, one in enumerate(self.columns)}
        self.width = max((one.end for one in binned), default=FIRST)
        self.ends = np.array([one.end for one in self.columns], dtype=int)
        # How many levels `in` and `not in` have between them. Rare ones rule the latter out.
        self.levels = np.array(
            [np.inf if (one.of_rows == RARE).any() else len(one.seen) for one in self.columns]
        )
        narrowest = np.int16 if len(binned) * self.width < 2**15 else np.int32
        self.cells = np.empty((len(rows), len(binned)), dtype=narrowest)
        for number, one in enumerate(self.columns):
            self.cells[:, number] = one.of_rows.astype(narrowest) + number * self.width
