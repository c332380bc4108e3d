"""One column's levels and conditions for one input."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import Cell, ColumnCondition
from fastanchors_core.domains.tabular.cuts import Cuts, cuts_around
from fastanchors_core.domains.tabular.predictions import ReferencePredictions, common_category_edges


@dataclass(frozen=True)
class Levels:
    """Level l holds the codes from `edges[l]` up to `edges[l + 1]`; the last is for missing values.

    A level is empty when it holds only a value of the input's that no reference row has.
    """

    edges: list[int]
    own: int
    offers: dict[tuple[int, int], ColumnCondition]  # first and last level allowed -> condition


def column_levels(
    reference: ReferencePredictions,
    place: int,
    cell: Cell,
    fine: bool,
    borrowed: list[ColumnCondition],
) -> Levels:
    """The conditions that the input meets on one column, leaving out any that every row meets."""
    column = reference.table.columns[place]
    if place in reference.left_out:
        return Levels([0, column.missing_code + 1], 0, {})
    if column.kind == "category":
        edges, own, offers = _category_levels(column, cell, fine)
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
    else:
        offers.setdefault((0, missing - 1), column.condition("present"))
    before, rows = column.rows_before[edges].tolist(), len(column.codes)
    useful = {run: c for run, c in offers.items() if before[run[1] + 1] - before[run[0]] < rows}
    return Levels(edges, own, useful)


_Parts = tuple[list[int], int, dict[tuple[int, int], ColumnCondition]]


def _category_levels(column: Column, cell: Cell, fine: bool) -> _Parts:
    end, code = column.missing_code, column.code(cell)
    inner = {0, end, *(common_category_edges(column) if fine else ())}
    if code is None or cell is None:
        edges = [*sorted(inner), end, end + 1]
        own = len(edges) - 3
    else:
        edges = [*sorted(inner | {code, code + 1}), end + 1]
        own = edges.index(code)
    return edges, own, {(own, own): column.condition("==", cell)}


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
