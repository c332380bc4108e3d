"""How alike several explanations of one row are."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastanchors_core.domains.tabular.conditions import ColumnName
from fastanchors_core.lime.ridge import Fit

_LEAST_MARGIN = 0.005  # of the largest weight


class RankDifference(NamedTuple):
    """How many places a column moves between two rankings, over all columns."""

    max: float
    mean: float
    min: float


def coefficient_stability(fits: Sequence[Fit], columns: int) -> float:
    """CSI: per column, the percentage of pairs of fits whose intervals overlap; then the mean."""
    centres, margins = np.full((2, len(fits), columns), np.nan)
    for number, fit in enumerate(fits):
        centres[number, fit.places], margins[number, fit.places] = fit.coefficients, fit.margins
    is_collapsed = any(fit.collapsed for fit in fits)
    if not is_collapsed:  # an exact fit has no noise, and its repeats differ only by the penalty
        margins = np.maximum(margins, _LEAST_MARGIN * np.nanmax(abs(centres)))
    first, second = np.triu_indices(len(fits), 1)
    gaps = abs(centres[first] - centres[second]) - margins[first] - margins[second]
    # Equal points agree if the model is flat, but not if they only come from having no samples.
    overlaps = gaps < 0 if is_collapsed else gaps <= 0
    pairs = np.count_nonzero(~np.isnan(gaps), axis=0)
    shares = overlaps.sum(axis=0)[pairs > 0] / pairs[pairs > 0]
    return float(100 * shares.mean()) if len(shares) else 0.0


def variable_stability(fits: Sequence[Fit]) -> float:
    """VSI: the mean percentage of selected columns that two fits have in common."""
    selected = [set(fit.places.tolist()) for fit in fits]
    return float(100 * np.mean([len(a & b) / len(a) for a, b in combinations(selected, 2)]))


def rank_difference(
    ours: Mapping[ColumnName, float], theirs: Mapping[ColumnName, float]
) -> RankDifference:
    """Both are in order of importance. A column that one lacks ranks after its last."""
    ranks = [{name: rank for rank, name in enumerate(side)} for side in (ours, theirs)]
    moves = [
        abs(ranks[0].get(name, len(ours)) - ranks[1].get(name, len(theirs)))
        for name in {*ours, *theirs}
    ]
    return RankDifference(float(max(moves)), float(np.mean(moves)), float(min(moves)))
