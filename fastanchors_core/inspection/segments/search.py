"""Choosing segments on some of the inputs, and testing them on the others.

A rule's score is the log-likelihood ratio of its flags against what the earlier rules lead one to
expect, less the cost of its conditions. So the widest segment comes first, and then those that
stand out beside it or within it. docs/model.md gives the argument for the test.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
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
_CLEARLY, _CLEARLY_IF_WIDE = 1.5, 2.5  # times the expected odds, and those of all other rows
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
        picks = np.random.RandomState(1).permutation(len(population))[:count]
        choosing = np.argsort(population.hashes(), stable=True)[picks]  # whatever the order
        is_testing = np.ones(len(population), dtype=bool)
        is_testing[choosing] = False
        return cls(choosing, is_testing)


@dataclass(frozen=True, eq=False)
class Segment:
    """A rule that passed. `lower` rests on `tested` alone."""

    conditions: Conditions
    meets: BoolArray
    tested: Count
    lower: float


@dataclass(frozen=True, eq=False)
class _Proposal:
    """`strata` number the groups that the earlier rules part the inputs into."""

    conditions: Conditions
    meets: BoolArray
    strata: IntArray

    def expected(self, flags: BoolArray, among: BoolArray | IntArray) -> float:
        """Its rate among some inputs, if it were no different from the rest of its strata."""
        rates = _rates(self.strata[among], flags[among])[self.meets[among]]
        return float(rates.mean()) if len(rates) else 1.0

    def stands_out(self, flags: BoolArray, among: BoolArray | IntArray) -> bool:
        """A wide segment sets the overall rate itself, so it is compared with the other inputs."""
        meets, own = self.meets[among], flags[among]
        inside, outside = count_of(own, meets), count_of(own, ~meets)
        bar = with_odds(max(self.expected(flags, among), own.mean()), _CLEARLY)
        if inside.rows > outside.rows > 0:
            bar = min(bar, with_odds(outside.hits / outside.rows, _CLEARLY_IF_WIDE))
        return inside.hits > bar * inside.rows


def find_segments(
    population: Population, flags: BoolArray, halves: Halves, most: int, delta: float
) -> list[Segment]:
    """With chance 1 − `delta`, all their bounds hold, and none is due to chance."""
    own, testing = flags[halves.choosing], halves.is_testing
    if not own.any() or own.all():
        return []
    proposed, found = _proposals(population, halves.choosing, flags, most), []
    risk = delta / max(len(proposed), 1)
    for one in proposed:
        tested = count_of(flags, one.meets & testing)
        lower = min(tested.lower_bound(risk), float(flags[one.meets].mean()))
        by_chance = stats.binom.sf(tested.hits - 1, tested.rows, one.expected(flags, testing))
        if by_chance <= risk and lower > flags.mean() and one.stands_out(flags, testing):
            found.append(Segment(one.conditions, one.meets, tested, lower))
    return found


def worst_apart(segments: list[Segment], flags: BoolArray, most: int) -> list[Segment]:
    """The worst first, without those that overlap much with worse ones."""
    ranked = sorted(segments, key=lambda segment: -segment.lower)
    return list(compress(ranked, _are_apart([one.meets for one in ranked], flags)))[:most]


def _are_apart(ranked: list[BoolArray], flags: BoolArray) -> list[bool]:
    apart, covered = [], np.zeros(len(flags), dtype=bool)
    for meets in ranked:
        rows, hits = covered[meets].mean(), covered[meets & flags].mean()
        apart.append(bool(rows <= _MOST_SHARED_ROWS and hits <= _MOST_SHARED_FLAGS))
        covered |= meets & apart[-1]
    return apart


def count_of(flags: BoolArray, among: BoolArray) -> Count:
    """Some inputs, and those of them that have the flag."""
    return Count(int(np.count_nonzero(among)), int(np.count_nonzero(flags & among)))


def _proposals(
    population: Population, choosing: IntArray, flags: BoolArray, most: int
) -> list[_Proposal]:
    """No testing input has a part in which rules these are."""
    own, strata, found = flags[choosing], np.zeros(len(flags), dtype=int), list[_Proposal]()
    binned, earlier = population.binned(choosing, own), list[Parts]()
    for _ in range(most + _SPARE_SEARCHES):
        beam = _Beam(binned, own, _rates(strata[choosing], own))
        if len(found) == most or not (rule := beam.best(earlier)):
            break
        earlier.append(rule)
        one = _Proposal(conditions := beam.conditions(rule), population.meeting(conditions), strata)
        found += [one] if one.stands_out(flags, choosing) else []
        strata = pd.factorize(2 * strata + one.meets)[0]
    # A wide rule gives way to a worse one inside it. Its other rows then need a rule of their own.
    ranked = sorted(found, key=lambda one: -own[one.meets[choosing]].mean())
    apart = _are_apart([one.meets[choosing] for one in ranked], own)
    if not all(apart):
        covered = np.any([one.meets for one in compress(ranked, apart)], axis=0)
        left = own & ~covered[choosing]
        beam = _Beam(binned, left, np.full(len(own), left.mean()))
        if conditions := beam.conditions(beam.best(earlier)):
            rest = _Proposal(conditions, population.meeting(conditions), covered.astype(int))
            found += [rest] if rest.stands_out(flags, choosing) else []
    return found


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
        self._total = int(flags.sum())  # as many as are expected
        self._extensions: dict[Parts, Extensions] = {}
        self._costs: dict[Parts, float] = {(): 0.0}

    def best(self, earlier: list[Parts]) -> Parts:
        """The best rule, if that is worth a test. It may extend an earlier one."""
        beam: list[Parts] = [()]
        scores: dict[Parts, float] = {(): _WORTH_A_TEST}
        self._costs |= dict.fromkeys(earlier, 0.0)
        for length in range(len(_BY_LENGTH)):
            beam += [rule for rule in earlier if len(rule) == length]
            longer = dict(pair for rule in beam for pair in self._longer(rule))
            ranked = sorted(longer, key=longer.__getitem__, reverse=True)
            by_columns = {frozenset(dict(rule)): rule for rule in reversed(ranked)}
            beam = [rule for rule in ranked if rule in by_columns.values()][:_BEAM]
            scores |= longer
        return self._polished(max(scores, key=scores.__getitem__))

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
        rows, hits, due = all_of.rows[fit], all_of.hits[fit], all_of.expected[fit]
        others, total = len(self._flags) - rows, self._total
        inside = _evidence(rows, hits, (due / rows).clip(1e-9))
        rates = ((total - due) / others.clip(1)).clip(1e-9, 1 - 1e-9)
        # A wide rule has much to do with what is expected, so it shows most in the other rows.
        return fit, inside + rows / len(self._flags) * _evidence(others, total - hits, rates)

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

    def conditions(self, rule: Parts) -> Conditions:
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
