"""The distribution around one row, as the search sees it."""

import math
from collections.abc import Collection
from dataclasses import replace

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
from fastanchors_core.domains.tabular.levels import Levels, column_levels
from fastanchors_core.domains.tabular.predictions import ReferencePredictions
from fastanchors_core.domains.tabular.table import Spans
from fastanchors_core.search.neighbourhood import UNKNOWN, Samples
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
        self.conditions: list[ColumnCondition] = []
        self._levels: dict[int, Levels] = {}
        self._spans: dict[tuple[int, int, int], Span] = {}
        runs: list[tuple[int, int]] = []
        shares, row_sets, starts, level_of_code = [], [], [0], []
        self._own_level: dict[int, int] = {}  # from a set, to "== the input's level"
        for place in self._places:
            column = table.columns[place]
            own = lent.get(column.name, [])
            levels = column_levels(reference, place, row[place], label, fine, own)
            if column.name in only_pinned:
                pins = {run: c for run, c in levels.offers.items() if c.op in ("==", "missing")}
                levels = replace(levels, offers=pins or levels.offers)
            edges, start, first = levels.edges, starts[-1], len(runs)
            self._levels[place] = levels
            for (low, high), condition in levels.offers.items():
                if condition.op in SET_OPERATORS:
                    self._own_level[len(runs)] = first + [*levels.offers].index(
                        (levels.own, levels.own)
                    )
                self.conditions.append(condition)
                runs.append((start + low, start + high))
                row_sets.append(reference.rows_among(place, self._span(place, low, high)))
            shares.append(
                np.diff(np.append(0, np.cumsum(column.counts[levels.codes]))[edges]) / len(table)
            )
            starts.append(start + len(edges) - 1)
            # Each column gets one more code than it has, for a value that only the input has.
            of_code = np.full(column.missing_code + 2, start + levels.own, dtype=np.int32)
            of_code[levels.codes] = np.repeat(np.arange(start, starts[-1]), np.diff(edges))
            level_of_code.append(of_code)
        self.space = Space(np.array(starts), np.concatenate(shares), runs)
        self._all_rows = reference.all_rows
        self._row_sets = np.array([*row_sets, self._all_rows], dtype=np.uint64)
        self._sets, self._their_own = np.array([*self._own_level.items()], np.intp).reshape(-1, 2).T
        # All columns' codes on one line, so that one look-up finds every level of a batch.
        self._code_offsets = np.cumsum([0, *map(len, level_of_code[:-1])])
        self._level_of_code = np.concatenate(level_of_code)
        self._reaches: dict[Rule, tuple[float, float]] = {}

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

    def draw(self, rule: Rule, count: int, rng: np.random.Generator) -> Samples:
        """Independent samples. One that is still a reference row has a known answer."""
        codes, rows = self._table.draw(self._code_spans(rule), self.own, count, rng)
        return Samples(codes, self._known[rows])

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
        return self._table.decode(codes, self._natives)

    def reach(self, rule: Rule) -> tuple[float, float]:
        """The share of reference rows that match, and of those, the share that disagree."""
        if rule not in self._reaches:
            coverage, miss = self._count(rule, self._all_rows[None])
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
        starts, places = self.space.starts.tolist(), self._places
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
