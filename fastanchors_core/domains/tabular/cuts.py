"""Where an ordered column may be cut.

An *edge* e splits the codes below e from the rest. Its *threshold* is the roundest value that
does the same, so that a printed rule selects exactly the rows of the real one.
"""

import datetime
import math
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.types import IntArray

Cuts: TypeAlias = dict[Any, int]  # threshold -> edge

_QUANTILES = np.array([0.02, *np.linspace(0.1, 0.9, 9), 0.98])
_SPIKE_SHARE = 0.2
_FEW_VALUES = 16
_LEARNT_CUTS = 8
_MIN_GAIN = 4.0  # in rows of Gini impurity; chance alone gives about 2 at the best edge
_LABELS_HEEDED = 8
_EXACT = Context(prec=400)


def threshold_between(column: Column, below: Any, above: Any) -> Any:
    """The roundest finite t with below <= t < above."""
    if column.kind == "date":
        return _date_between(below, above)
    if below == -math.inf:
        return math.floor(above) - 1 if math.isfinite(above) else 0
    if above == math.inf or (isinstance(below, int) and above == below + 1):
        return below
    exact = Decimal(repr(below))
    # pandas compares a float32 column in float32, so the threshold must survive that too.
    narrow = column.spec.storage.rounded
    coarsest = Decimal(repr(max(abs(below), abs(above)))).adjusted() + 1
    for power in range(coarsest, coarsest - 18, -1):
        rounded = exact.quantize(Decimal(1).scaleb(power), ROUND_CEILING, _EXACT)
        is_whole = 0 <= power <= coarsest < 19
        candidate = int(rounded) if is_whole else float(rounded) + 0.0  # adding turns -0 into 0
        if below <= candidate < above and narrow(candidate) < above:
            return candidate
    return below


def _date_between(below: str, above: str) -> str:
    """The end of a year, a month or a day, if one lies between them."""
    moment = pd.Timestamp(below)
    if moment.tzinfo is not None or moment.year == datetime.MAXYEAR:
        return below
    day = moment.ceil("D")
    ends = (day + pd.offsets.YearEnd(0), day + pd.offsets.MonthEnd(0), day)
    return next((text for end in ends if below <= (text := str(end.date())) < above), below)


def given_cuts(column: Column) -> Cuts:
    """Those of the user's cuts that part the reference rows in a way that no lower one does."""
    cuts: Cuts = {}
    for threshold in column.spec.cuts:
        edge = int(np.searchsorted(column.values, threshold, side="right"))
        if 0 < edge < column.missing_code and edge not in cuts.values():
            cuts[threshold] = edge
    if column.spec.cuts and not cuts:
        raise FastAnchorsError(
            f"No cut point of {column.name!r} ({brief_list(column.spec.cuts)}) has rows on both "
            "sides. Choose some within the column's range."
        )
    return cuts


def cuts_at(column: Column, edges: Any) -> Cuts:
    """The cuts for those edges that have values on both sides."""
    return {
        threshold_between(column, column.cell(edge - 1), column.cell(edge)): edge
        for edge in sorted({int(edge) for edge in edges})
        if 0 < edge < column.missing_code
    }


def quartile_cuts(column: Column) -> Cuts:
    """The cuts of Anchors as published."""
    return cuts_at(column, _quantile_edges(column.counts[:-1], np.array([0.25, 0.5, 0.75])))


def fine_cuts(column: Column, learnt: list[int]) -> Cuts:
    """Deciles and tails, both sides of each spike, the same again without spikes, and `learnt`."""
    return cuts_at(column, [*spread_edges(column.counts[:-1], _QUANTILES), *learnt])


def spread_edges(counts: IntArray, quantiles: Any) -> list[int]:
    """Both sides of each spike, and these quantiles of the rest. Among few values, every edge."""
    if len(counts) <= _FEW_VALUES:
        return list(range(len(counts)))
    spikes = np.flatnonzero(counts > _SPIKE_SHARE * counts.sum())
    rest = counts.copy()
    rest[spikes] = 0
    return [*spikes, *(spikes + 1), *_quantile_edges(rest, quantiles)]


def cuts_around(column: Column, cell: Any, coarser: Cuts, gradual: bool) -> Cuts:
    """Cuts that single out the input's value, and if `gradual`, some that close in on it."""
    first = int(np.searchsorted(column.values, cell, side="left"))
    end = int(np.searchsorted(column.values, cell, side="right"))
    cuts: Cuts = {}
    if first > 0:
        cuts[threshold_between(column, column.cell(first - 1), cell)] = first
    if end < column.missing_code:
        cuts[threshold_between(column, cell, column.cell(end))] = end
    if gradual:
        below = first - max((edge for edge in coarser.values() if edge <= first), default=0)
        above = min((e for e in coarser.values() if e >= end), default=column.missing_code) - end
        parts = (2, 6, 24)
        closing = [first - below // part for part in parts if below >= part]
        closing += [end + above // part for part in parts if above >= part]
        cuts |= cuts_at(column, closing)
    return cuts


def learnt_edges(codes: IntArray, count: int, answers: IntArray) -> tuple[list[int], float]:
    """The edges that best separate the model's answers, as a tree on this one column would choose.

    Also the impurity that they remove, which ranks the columns. Each of the `count` codes has rows,
    and the next one is for gaps.
    """
    cells = codes * _LABELS_HEEDED + np.minimum(answers, _LABELS_HEEDED - 1)
    tally = np.bincount(cells, minlength=(count + 1) * _LABELS_HEEDED)
    tally = tally.reshape(-1, _LABELS_HEEDED)[:-1, : int(answers.max()) + 1]
    running = np.vstack([np.zeros((1, tally.shape[1])), np.cumsum(tally, axis=0)])

    def best_split(first: int, end: int) -> tuple[float, int, int, int]:
        if end - first < 2:
            return 0.0, first, first, end
        left, whole = running[first + 1 : end] - running[first], running[end] - running[first]
        gains = _purity(left) + _purity(whole - left) - _purity(whole)
        return float(gains.max()), first + 1 + int(gains.argmax()), first, end

    splits = [best_split(0, count)]
    edges: list[int] = []
    removed = 0.0
    while len(edges) < _LEARNT_CUTS and (best := max(splits))[0] > (_MIN_GAIN if edges else 0):
        gain, edge, first, end = best
        splits.remove(best)
        splits += [best_split(first, edge), best_split(edge, end)]
        edges.append(edge)
        removed += gain
    return edges, removed


def _purity(tally: Any) -> Any:
    return (tally**2).sum(axis=-1) / tally.sum(axis=-1)


def _quantile_edges(counts: IntArray, quantiles: Any) -> IntArray:
    return np.asarray(np.searchsorted(np.cumsum(counts), quantiles * counts.sum()) + 1)
