"""One column's levels and conditions for one input."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import Cell, ColumnCondition
from fastanchors_core.domains.tabular.cuts import Cuts, cuts_around
from fastanchors_core.domains.tabular.predictions import (
    COMMON_CATEGORIES,
    SET_CATEGORIES,
    ReferencePredictions,
)
from fastanchors_core.types import IntArray, Label

MOST_LISTED = 30  # levels in one condition
_WEAKEST_PEER = 1.5  # in log-odds, below the input's own level
_LOWEST_RATE = 2 / 3  # of the rate at which the input's own level gets its label
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Levels:
    """Level l holds the codes from `edges[l]` up to `edges[l + 1]`; the last is for missing values.

    A level is empty when it holds only a value of the input's that no reference row has.
    """

    edges: list[int]
    own: int
    offers: dict[tuple[int, int], ColumnCondition]  # first and last level allowed -> condition
    # Categories are lined up for each input, so that its sets are runs. `edges` then count in this.
    codes: IntArray
    is_lined_up: bool
    rows_before: IntArray  # each edge


def column_levels(
    reference: ReferencePredictions,
    place: int,
    cell: Cell,
    label: Label,
    fine: bool,
    borrowed: list[ColumnCondition],
) -> Levels:
    """The conditions that the input meets on one column, leaving out any that every row meets."""
    column = reference.table.columns[place]
    codes: IntArray = np.arange(column.missing_code + 1)
    if place in reference.left_out:
        return Levels([0, len(codes)], 0, {}, codes, False, np.array([0, len(column.codes)]))
    line: list[int] = []
    if column.kind == "category":
        edges, own, offers = _category_levels(column, cell, fine)
        code = None if cell is None else column.code(cell)
        if (
            fine
            and code is not None
            and (line := _lined_up(reference, place, code, label, borrowed))
        ):
            codes, (edges, own, offers) = _set_levels(column, line, code)
    else:
        cuts = reference.fine_cuts[place] if fine else reference.coarse_cuts[place]
        is_free = fine and not column.spec.cuts
        if is_free and cell is not None:
            cuts = cuts | cuts_around(column, cell, cuts, gradual=place in reference.finely_cut)
            cuts |= _borrowed_cuts(column, borrowed)
        edges, own, offers = _ordered_levels(column, cell, cuts, can_pin=is_free)
    missing = len(edges) - 2
    if cell is None:
        own, offers = missing, {(missing, missing): column.condition("missing")}
    elif fine or not offers:  # the published search has no such condition, and pays for each
        offers.setdefault((0, missing - 1), column.condition("present"))
    rows_before = (np.append(0, column.counts[codes].cumsum()) if line else column.rows_before)[
        edges
    ]
    before, rows = rows_before.tolist(), len(column.codes)
    useful = {run: c for run, c in offers.items() if before[run[1] + 1] - before[run[0]] < rows}
    return Levels(edges, own, useful, codes, bool(line), rows_before)


_Parts = tuple[list[int], int, dict[tuple[int, int], ColumnCondition]]


def _category_levels(column: Column, cell: Cell, fine: bool) -> _Parts:
    end, code = column.missing_code, column.code(cell)
    inner = {0, end, *range(min(end, COMMON_CATEGORIES) if fine else 0)}
    if code is None or cell is None:
        edges = [*sorted(inner), end, end + 1]
        own = len(edges) - 3
    else:
        edges = [*sorted(inner | {code, code + 1}), end + 1]
        own = edges.index(code)
    return edges, own, {(own, own): column.condition("==", cell)}


def _lined_up(
    reference: ReferencePredictions, place: int, own: int, label: Label, lent: list[ColumnCondition]
) -> list[int]:
    """The categories that a set may hold, in the order in which they join it. Empty if none."""
    column = reference.table.columns[place]
    if not column.missing_code > 2 or own >= SET_CATEGORIES:
        return []
    if order := column.spec.order:
        known = [code for level in order if (code := column.code(level)) is not None]
        return known if len(known) <= COMMON_CATEGORIES else []
    if (prior := reference.prior(label)) is None:
        return []
    codes = np.arange(min(column.missing_code, SET_CATEGORIES))
    weights, rates = prior.weights_at(place, codes), reference.rates(label, place)[codes]
    # Each level has rows of its own to show that it is about as good as the input's, or better.
    joins = (weights >= weights[own] - _WEAKEST_PEER) & (rates >= _LOWEST_RATE * rates[own])
    joins &= column.counts[codes] >= _FEWEST_ROWS
    is_lent = np.zeros(len(codes), dtype=bool)
    if lent and (allowed := column.flags(column.span(lent)))[own]:
        is_lent = allowed[codes]
    peers = [
        code for code in np.lexsort((-weights, ~is_lent)).tolist() if joins[code] and code != own
    ]
    return [own, *peers] if peers else []


def _set_levels(column: Column, line: list[int], own: int) -> tuple[IntArray, _Parts]:
    end, start = column.missing_code, line.index(own)
    codes = np.concatenate([line, np.setdiff1d(np.arange(end + 1), line)])
    edges = [*sorted({*range(min(end, max(len(line), COMMON_CATEGORIES)) + 1), end}), end + 1]
    runs = [(low, high) for low in range(start + 1) for high in range(start, len(line))]
    sizes = {run: min(size := run[1] + 1 - run[0], end - size) for run in runs}
    sets = {
        (low, high): column.among(line[low : high + 1], column.counts)
        for (low, high), size in sizes.items()
        if size <= MOST_LISTED
    }
    offers = {
        run: one for run, one in sets.items() if one.op != "in" or len(one.value) <= MOST_LISTED
    }
    return codes, (edges, start, offers)


def _ordered_levels(column: Column, cell: Any, cuts: Cuts, can_pin: bool) -> _Parts:
    thresholds = sorted(cuts)
    edges = [0, *(cuts[t] for t in thresholds), column.missing_code, column.missing_code + 1]
    if cell is None:
        return edges, 0, {}
    own, top = bisect_left(thresholds, cell), len(thresholds)
    offers = {}
    for level, threshold in enumerate(thresholds):
        if level < own:
            offers[level + 1, top] = column.condition(">", threshold)
        else:
            offers[0, level] = column.condition("<=", threshold)
    if can_pin and cell not in (math.inf, -math.inf):
        offers[own, own] = column.condition("==", cell)
    return edges, own, offers


def _borrowed_cuts(column: Column, borrowed: list[ColumnCondition]) -> Cuts:
    """The prototype's own thresholds, so that a condition that the input meets stays as it is."""
    return {
        condition.value: int(np.searchsorted(column.values, condition.value, side="right"))
        for condition in borrowed
        if condition.op in ("<=", ">")
    }
