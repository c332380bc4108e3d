"""Choosing segments on some of the inputs, and testing them on the others.

A rule's score is the log-likelihood ratio of its flags against what the earlier rules lead one to
expect, less the cost of its conditions. So the widest segment comes first, and then those that
stand out beside it or within it. docs/model.md gives the argument for the test.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from fastanchors_core.domains.tabular.real.rows import Count
from fastanchors_core.domains.tabular.real.search import with_odds
from fastanchors_core.inspection.segments.population import Binned, Extensions, Parts, Population
from fastanchors_core.types import BoolArray, Conditions, FloatArray, IntArray

_BEAM = 6
_BY_LENGTH = (1.0, 0.9, 0.8, 0.6)  # what is left of a score, with one to four columns
_WORTH_A_TEST = -2.0
_FEWEST_ROWS = 5
_CLEARLY = 1.5  # times the odds that were expected
_MOST_SHARED_ROWS, _MOST_SHARED_FLAGS = 0.25, 0.5  # of a segment's, that worse ones may hold
_SPARE_SEARCHES = 4
_USUAL_CHOOSING, _ENOUGH_FLAGS, _MOST_CELLS = 50_000, 2000, 20_000_000


@dataclass(frozen=True, eq=False)
class Halves:
    """The inputs that choose rules, by position, and a flag for each of those that test them."""

    choosing: IntArray
    is_testing: BoolArray

    @classmethod
    def of(cls, population: Population, rate: float) -> "Halves":
        """Of very many inputs, fewer than half choose, unless the flag is rare."""
        enough = max(_USUAL_CHOOSING, _ENOUGH_FLAGS / max(rate, 1e-9))
        count = int(min(len(population) // 2, enough, _MOST_CELLS / population.width))
        # Its stream is frozen. Seed 0 would repeat the split into training and held-out rows.
        choosing = np.random.RandomState(1).permutation(len(population))[:count]
        is_testing = np.ones(len(population), dtype=bool)
        is_testing[choosing] = False
        return cls(choosing, is_testing)


@dataclass(frozen=True, eq=False)
class Segment:
    """A rule that passed. `lower` fails with chance `risk`, and rests on `tested` alone."""

    conditions: Conditions
    meets: BoolArray
    tested: Count
    lower: float
    risk: float


def find_segments(
    population: Population, flags: BoolArray, halves: Halves, most: int, delta: float
) -> list[Segment]:
    """The worst first. With chance 1 − `delta`, all bounds hold, and none is due to chance."""
    own = flags[halves.choosing]
    if not own.any() or own.all():
        return []
    proposed, found = list(_proposals(population, halves, flags, most)), []
    risk, rate = delta / max(len(proposed), 1), float(flags.mean())
    for conditions, meets, expected in proposed:
        tested = count_of(flags, meets & halves.is_testing)
        lower = min(tested.lower_bound(risk), float(flags[meets].mean()))
        by_chance = stats.binom.sf(tested.hits - 1, tested.rows, expected)
        if by_chance <= risk and lower > rate and _stands_out(tested, expected, rate):
            found.append(Segment(conditions, meets, tested, lower, risk))
    kept, covered = [], np.zeros(len(flags), dtype=bool)
    for segment in sorted(found, key=lambda segment: -segment.lower):
        rows, hits = covered[segment.meets], covered[segment.meets & flags]
        if rows.mean() <= _MOST_SHARED_ROWS and hits.mean() <= _MOST_SHARED_FLAGS:
            kept.append(segment)
            covered |= segment.meets
    return kept


def _stands_out(count: Count, expected: float, overall: float) -> bool:
    return count.hits >= with_odds(max(expected, overall), _CLEARLY) * count.rows


def count_of(flags: BoolArray, among: BoolArray) -> Count:
    """Some inputs, and those of them that have the flag."""
    return Count(int(np.count_nonzero(among)), int(np.count_nonzero(flags & among)))


def _proposals(
    population: Population, halves: Halves, flags: BoolArray, most: int
) -> Iterator[tuple[Conditions, BoolArray, float]]:
    """Rules, their inputs, and the rate that the earlier rules lead their test to expect.

    No testing input has a part in which rules these are.
    """
    choosing, testing = halves.choosing, halves.is_testing
    own, strata, given = flags[choosing], np.zeros(len(flags), dtype=int), 0
    binned = population.binned(choosing, own)
    for _ in range(most + _SPARE_SEARCHES):
        expected = _rates(strata[choosing], own)
        if given == most or not (conditions := _Beam(binned, own, expected).best()):
            return
        meets = population.meeting(conditions)
        inside = meets[choosing]
        if (meets & testing).any() and _stands_out(
            count_of(own, inside), expected[inside].mean(), own.mean()
        ):
            given += 1
            yield conditions, meets, _rates(strata[testing], flags[testing])[meets[testing]].mean()
        strata = pd.factorize(2 * strata + meets)[0]


def _rates(strata: IntArray, flags: BoolArray) -> FloatArray:
    """For each input, the share of flags among those that meet the same rules."""
    return np.asarray(np.bincount(strata, flags)[strata] / np.bincount(strata)[strata])


def _evidence(rows: Any, hits: Any, rate: Any) -> Any:
    """The log-likelihood ratio of these counts' own share against a rate."""
    return special.rel_entr(hits, rows * rate) + special.rel_entr(rows - hits, rows * (1 - rate))


class _Beam:
    """One search, on the choosing inputs."""

    def __init__(self, binned: Binned, flags: BoolArray, expected: FloatArray) -> None:
        self._binned, self._flags, self._expected = binned, flags, expected
        self._extensions: dict[Parts, Extensions] = {}
        self._costs: dict[Parts, float] = {(): 0.0}

    def best(self) -> Conditions:
        """The rule with the highest score, if that is worth a test."""
        beam: list[Parts] = [()]
        scores: dict[Parts, float] = {(): _WORTH_A_TEST}
        for _ in _BY_LENGTH:
            longer = dict(pair for rule in beam for pair in self._longer(rule))
            ranked = sorted(longer, key=longer.__getitem__, reverse=True)
            by_columns = {frozenset(dict(rule)): rule for rule in reversed(ranked)}
            beam = [rule for rule in ranked if rule in by_columns.values()][:_BEAM]
            scores |= longer
        return self._conditions(self._polished(max(scores, key=scores.__getitem__)))

    def _meeting(self, rule: Parts) -> BoolArray:
        meets = np.ones(len(self._flags), dtype=bool)
        for part in rule:
            meets &= self._binned.meeting(part)
        return meets

    def _count(self, rule: Parts) -> Count:
        return count_of(self._flags, self._meeting(rule))

    def _extend(self, rule: Parts) -> Extensions:
        if rule not in self._extensions:
            members = np.flatnonzero(self._meeting(rule))
            self._extensions[rule] = self._binned.extensions(members, self._flags, self._expected)
        return self._extensions[rule]

    def _scored(self, rule: Parts) -> tuple[IntArray, FloatArray]:
        """The extensions that have more flags than expected, and the evidence for each."""
        all_of = self._extend(rule)
        fit = np.flatnonzero((all_of.hits > all_of.expected + 1e-6) & (all_of.rows >= _FEWEST_ROWS))
        fit = fit[~np.isin(all_of.columns[fit], list(dict(rule)))]
        rates = (all_of.expected[fit] / all_of.rows[fit]).clip(1e-9)
        return fit, _evidence(all_of.rows[fit], all_of.hits[fit], rates)

    def _longer(self, rule: Parts) -> Iterator[tuple[Parts, float]]:
        """The best extensions, each on another column."""
        all_of, (fit, evidence) = self._extend(rule), self._scored(rule)
        costs, columns = self._costs[rule] + all_of.costs[fit], all_of.columns[fit]
        scores = evidence * _BY_LENGTH[len(rule)] - costs
        for _ in range(_BEAM if len(fit) else 0):
            if scores[best := scores.argmax()] == -np.inf:
                return
            longer = tuple(sorted([*rule, all_of.part(int(fit[best]))]))
            self._costs[longer] = costs[best]
            yield longer, float(scores[best])
            scores[columns == columns[best]] = -np.inf

    def _polished(self, rule: Parts) -> Parts:
        """Choose each condition anew, given the others. It may move to another column."""
        for _ in range(2):
            for part in rule:
                rest = tuple(other for other in rule if other != part)
                all_of, (fit, evidence) = self._extend(rest), self._scored(rest)
                if len(fit) and len(rest) < len(rule):
                    best = fit[(evidence - all_of.costs[fit]).argmax()]
                    rule = tuple(sorted([*rest, all_of.part(int(best))]))
        return rule

    def _conditions(self, rule: Parts) -> Conditions:
        """The condition that does most comes first."""
        own, weighed = self._count(rule), []
        for part in rule:
            among = self._meeting(tuple(other for other in rule if other != part))
            around = count_of(self._flags, among)
            inside = (own.hits + 0.5) / (own.rows + 1)
            outside = (around.hits - own.hits + 0.5) / (around.rows - own.rows + 1)
            conditions = self._binned.conditions(part, among, self._flags, _price(inside, outside))
            weighed.append((_parting(own.rows, own.hits, around), conditions))
        return tuple(c for _, group in sorted(weighed, key=lambda one: -one[0]) for c in group)


def _parting(rows: Any, hits: Any, around: Count) -> FloatArray:
    """The evidence that these rows have another rate than the rest of those around them."""
    rate = around.hits / around.rows
    outside = _evidence(around.rows - rows, around.hits - hits, rate)
    return np.asarray(_evidence(rows, hits, rate) + outside)


def _price(inside: float, outside: float) -> float:
    """The share of flags at which some rows are as likely to have the one rate as the other."""
    if inside <= outside:
        return inside
    return float(
        np.log((1 - outside) / (1 - inside)) / (special.logit(inside) - special.logit(outside))
    )
