"""The distribution around one row, as the search sees it."""

import math
from collections.abc import Collection
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd

from fastanchors_core.domains.tabular.column import Span, span_of
from fastanchors_core.domains.tabular.conditions import (
    SET_OPERATORS,
    ColumnCondition,
    ColumnName,
    Row,
    by_column,
)
from fastanchors_core.domains.tabular.levels import column_levels
from fastanchors_core.domains.tabular.predictions import ReferencePredictions
from fastanchors_core.domains.tabular.table import Spans
from fastanchors_core.search.neighbourhood import UNKNOWN, Orders, Samples
from fastanchors_core.search.space import Rule, Space
from fastanchors_core.types import Conditions, FloatArray, IntArray, Label

_MOST_OWN_MISSES = 1 / 3


class RowNeighbourhood:
    """Reference rows, overwritten where they break the rule. See `Table.draw`."""

    def __init__(
        self,
        reference: ReferencePredictions,
        row: Row,
        label: Label,
        fine: bool,
        borrowed: Conditions,
        only_pinned: Collection[ColumnName] = (),
    ) -> None:
        self._reference, self._label = reference, label
        table = self._table = reference.table
        own_codes, self._natives = table.encode([row])
        self.own = own_codes[0]
        self.base_rate = reference.base_rate(label)
        agrees, self._disagreeing = reference.agreement(label)
        self._known = np.append(agrees, UNKNOWN).astype(np.int8)  # row -1 is "no reference row"

        lent = by_column(borrowed)
        searched = reference.searched(self.own) if fine else range(len(table.columns))
        self._places = sorted({*searched, *map(table.position.__getitem__, lent)})  # by feature
        self._levels = {
            place: column_levels(
                reference, place, row[place], label, fine, lent.get(table.names[place], [])
            )
            for place in self._places
        }
        self._spans: dict[tuple[int, int, int], Span] = {}
        self._reaches: dict[Rule, tuple[float, float]] = {}
        self._lay_out_levels()
        self._lay_out_conditions(only_pinned)

    def _lay_out_levels(self) -> None:
        """All columns' levels on one line, so that one array operation serves them all."""
        self._starts = [0, *accumulate(len(one.edges) - 1 for one in self._levels.values())]
        self._first_rows = np.concatenate([one.rows_before[:-1] for one in self._levels.values()])
        self._end_rows = np.concatenate([one.rows_before[1:] for one in self._levels.values()])
        level_of_code = []
        for levels, (start, end) in zip(self._levels.values(), pairwise(self._starts), strict=True):
            # Each column gets one more code than it has, for a value that only the input has.
            of_code = np.full(len(levels.codes) + 1, start + levels.own, dtype=np.int32)
            of_code[levels.codes] = np.arange(start, end).repeat(np.diff(levels.edges))
            level_of_code.append(of_code)
        self._code_offsets = np.cumsum([0, *map(len, level_of_code[:-1])])
        self._level_of_code = np.concatenate(level_of_code)

    def _lay_out_conditions(self, only_pinned: Collection[ColumnName]) -> None:
        self.conditions: list[ColumnCondition] = []
        self._own_level: dict[int, int] = {}  # from a set, to "== the input's level"
        runs: list[tuple[int, int]] = []
        row_sets = []
        for (place, levels), start in zip(self._levels.items(), self._starts, strict=False):
            offers, first = levels.offers, len(runs)
            if self._table.names[place] in only_pinned:
                offers = {
                    run: c for run, c in offers.items() if c.op in ("==", "missing")
                } or offers
            for (low, high), condition in offers.items():
                if condition.op in SET_OPERATORS:
                    self._own_level[len(runs)] = first + [*offers].index((levels.own, levels.own))
                self.conditions.append(condition)
                runs.append((start + low, start + high))
                row_sets.append(self._reference.rows_among(place, self._span(place, low, high)))
        shares = (self._end_rows - self._first_rows) / len(self._table)
        self.space = Space(np.array(self._starts), shares, runs)
        self._row_sets = np.array([*row_sets, self._reference.all_rows], dtype=np.uint64)
        self._sets, self._their_own = np.array([*self._own_level.items()], np.intp).reshape(-1, 2).T

    def _span(self, place: int, low: int, high: int) -> Span:
        """The codes in a run of one column's levels."""
        levels, column = self._levels[place], self._table.columns[place]
        first, end = levels.edges[low], levels.edges[high + 1]
        if column.kind != "category" or first == end:
            return first, end
        if (place, low, high) not in self._spans:
            flags = np.zeros(column.missing_code + 1, dtype=bool)
            flags[levels.codes[first:end]] = True
            self._spans[place, low, high] = span_of(flags)
        return self._spans[place, low, high]

    def draw(self, orders: Orders, rng: np.random.Generator) -> Samples:
        """Independent samples. One that is still a reference row has a known answer."""
        space, table = self.space, self._table
        order_of = np.arange(len(orders)).repeat([count for _, count in orders])
        rows = rng.integers(len(table), size=len(order_of))
        codes = table.codes[rows]
        if any(rule for rule, _ in orders):
            ends = np.stack([space.starts[:-1], space.starts[1:] - 1], axis=1).astype(np.int32)
            allowed = np.tile(ends, (len(orders), 1, 1))
            for number, (rule, _) in enumerate(orders):
                if box := space.box(rule):
                    allowed[number, list(box)] = list(box.values())
            levels, (low, high) = self.levels(codes), allowed.transpose(2, 0, 1)[:, order_of]
            features, broken = ((levels < low) | (levels > high)).T.nonzero()
            places = np.array(self._places)[features]
            values = self._redrawn(places, low[broken, features], high[broken, features], rng)
            codes[broken, places], rows[broken] = values, -1
        return Samples(codes, self._known[rows])

    def _redrawn(
        self, places: IntArray, low: IntArray, high: IntArray, rng: np.random.Generator
    ) -> IntArray:
        """A random reference value within each run of levels, or else the input's own."""
        table, first, end = self._table, self._first_rows[low], self._end_rows[high]
        ranks = rng.integers(first, np.maximum(end, first + 1)).clip(max=len(table) - 1)
        values = table.sorted_codes[places, ranks]
        for place, levels in self._levels.items():
            if levels.is_lined_up:
                own = slice(*places.searchsorted([place, place + 1]))
                through = table.columns[place].counts[levels.codes].cumsum()
                values[own] = levels.codes[through.searchsorted(ranks[own], side="right")]
        return np.asarray(np.where(end > first, values, self.own[places]))

    def enumerate(self, rule: Rule, limit: int) -> tuple[Samples, FloatArray] | None:
        """Every possible sample, for a small table or one with few distinct free values."""
        table, spans = self._table, self._code_spans(rule)
        sizes = [
            _size(spans[place]) or 1 if place in spans else column.missing_code + column.has_missing
            for place, column in enumerate(table.columns)
        ]
        redraws = math.prod(sizes[place] for place in spans)
        if min(math.prod(sizes), len(table) * redraws) > limit:
            return None
        # A span of one value or none leaves nothing to chance, however many such there are.
        fixed = {
            place: self._pool(place, spans[place])[0][0] for place in spans if sizes[place] == 1
        }
        open_spans = {place: span for place, span in spans.items() if place not in fixed}
        codes, chances = self._alike_rows(open_spans, fixed)
        for place, span in open_spans.items():
            codes, chances = _merged(*self._redraw_every_way(codes, chances, place, span))
        return Samples(codes, np.full(len(codes), UNKNOWN, dtype=np.int8)), chances

    def _alike_rows(self, spans: Spans, fixed: dict[int, int]) -> tuple[IntArray, FloatArray]:
        """One row for all that differ only in values that break the rule, and their chance."""
        table, keys, room = self._table, np.zeros(len(self._table), dtype=np.int64), 1
        for place, column in ((p, c) for p, c in enumerate(table.columns) if p not in fixed):
            allowed = column.flags(spans.get(place, (0, len(column.counts))))
            digits, base = np.cumsum(allowed) * allowed, int(allowed.sum()) + 1
            if room * base >= 2**63:
                keys, room = pd.factorize(keys)[0], len(table)
            keys, room = keys * base + digits[column.codes], room * base
        groups, distinct = pd.factorize(keys)
        example = np.empty(len(distinct), dtype=np.intp)
        example[groups] = np.arange(len(table))
        codes = table.codes[example]
        codes[:, list(fixed)] = list(fixed.values())
        return _merged(codes, np.bincount(groups) / len(table))

    def _pool(self, place: int, span: Span) -> tuple[IntArray, FloatArray]:
        """The codes that a value outside the span is redrawn from, and their chances."""
        column = self._table.columns[place]
        if not column.rows_in(span):
            return self.own[place : place + 1], np.ones(1)
        pool = np.flatnonzero(column.counts * column.flags(span))
        return pool, column.counts[pool] / column.rows_in(span)

    def _redraw_every_way(
        self, codes: IntArray, chances: FloatArray, place: int, span: Span
    ) -> tuple[IntArray, FloatArray]:
        pool, odds = self._pool(place, span)
        inside = self._table.columns[place].flags(span)[codes[:, place]]
        redrawn = np.repeat(codes[~inside], len(pool), axis=0)
        redrawn[:, place] = np.tile(pool, np.count_nonzero(~inside))
        return (
            np.concatenate([codes[inside], redrawn]),
            np.concatenate([chances[inside], np.outer(chances[~inside], odds).ravel()]),
        )

    def levels(self, codes: IntArray) -> IntArray:
        """The level of each searched column in each sample."""
        searched = codes if len(self._places) == len(self.own) else codes[:, self._places]
        return np.asarray(self._level_of_code[searched + self._code_offsets])

    def inputs(self, codes: IntArray) -> object:
        """The samples as a batch for the model."""
        return self._table.coded(codes, self._natives)

    def reach(self, rule: Rule) -> tuple[float, float]:
        """The share of reference rows that match, and of those, the share that disagree."""
        if rule not in self._reaches:
            coverage, miss = self._count(rule, self._row_sets[-1:])
            self._reaches[rule] = float(coverage[0]), float(miss[0])
        return self._reaches[rule]

    def reach_of_extensions(self, rule: Rule) -> tuple[FloatArray, FloatArray]:
        """`reach` for the rule plus each condition in turn, and last for the rule alone."""
        return self._count(rule, self._row_sets)

    def _count(self, rule: Rule, row_sets: IntArray) -> tuple[FloatArray, FloatArray]:
        """Within each set of rows. A narrow rule leaves few words of bits to look at."""
        matching = np.bitwise_and.reduce(self._row_sets[[*rule, -1]])
        (words,) = matching.nonzero()
        matching, row_sets = matching[words], row_sets.take(words, axis=1)
        disagreeing = self._disagreeing[words]
        rows, miss = _rows_and_miss(row_sets, matching, disagreeing)
        if len(row_sets) > 1:
            miss[self._sets] = _with_exception(miss[self._sets], miss[self._their_own])
        for own in (self._own_level[one] for one in rule if one in self._own_level):
            alike = matching & self._row_sets[own, words]
            if (alike & disagreeing).any():
                miss = _with_exception(miss, _rows_and_miss(row_sets, alike, disagreeing)[1])
        return rows / len(self._table), miss

    def prior(self) -> tuple[FloatArray, float] | None:
        """The additive fit to the reference rows, on this input's levels."""
        prior = self._reference.prior(self._label)
        if prior is None:
            return None
        weights = []
        for place, levels in self._levels.items():
            column, edges = self._table.columns[place], np.array(levels.edges)
            # An empty level past the highest value takes that value's weight, not "missing"'s.
            codes = np.minimum(edges[:-1], max(column.missing_code - 1, 0))
            codes[-1] = edges[-2]
            weights.append(prior.weights_at(place, levels.codes[codes]))
        return np.concatenate(weights), prior.constant

    def _code_spans(self, rule: Rule) -> Spans:
        starts, places = self._starts, self._places
        return {
            places[n]: self._span(places[n], low - starts[n], high - starts[n])
            for n, (low, high) in self.space.box(rule).items()
        }


def _rows_and_miss(
    row_sets: IntArray, among: IntArray, disagreeing: IntArray
) -> tuple[IntArray, FloatArray]:
    rows = np.bitwise_count(row_sets & among).sum(axis=1, dtype=np.uint32)
    (words,) = (missing := among & disagreeing).nonzero()
    misses = np.bitwise_count(row_sets.take(words, axis=1) & missing[words]).sum(axis=1)
    return rows, misses / np.maximum(rows, 1)


def _size(span: Span) -> int:
    return span[1] - span[0] if isinstance(span, tuple) else int(span.sum())


def _with_exception(miss: FloatArray, own_miss: FloatArray) -> FloatArray:
    """A set that fails on the rows with the input's own level is as bad as it is there."""
    return np.where(own_miss > _MOST_OWN_MISSES, np.maximum(miss, own_miss), miss)


def _merged(codes: IntArray, chances: FloatArray) -> tuple[IntArray, FloatArray]:
    """The distinct samples, each with the sum of its chances."""
    whole_rows = np.ascontiguousarray(codes).view(f"V{codes.itemsize * codes.shape[1]}").ravel()
    _, first, which = np.unique(whole_rows, return_index=True, return_inverse=True)
    return codes[first], np.bincount(which, chances).astype(float)
