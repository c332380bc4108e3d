"""A beam search for short rules under which the choosing rows nearly all have some flag.

Given the rest of a rule, one tally of its rows by bin shows every column's best condition. A bin is
taken in if its own rows have the flag more often than a *price*. So no condition reaches over an
exception merely because the rule as a whole could afford it. Each price gives another candidate.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from scipy import special

from fastanchors_core.domains.tabular.real.bins import FIRST, MISSING, RARE
from fastanchors_core.domains.tabular.real.tallies import BinRule, Tallies, flags_in
from fastanchors_core.search.guided.tuning import REAL_ROWS_FEATURE_COST
from fastanchors_core.types import BoolArray, FloatArray, IntArray

MOST_COLUMNS = 5
_SURE = 2.5  # a margin at which a rule nearly always passes its test
_MARGINS = (3.0, 1.2, 0.0)  # one candidate aims at each
_BEAM = 2  # rules kept for each of two scores
_TYPICAL = 0.7  # a bin's share of flags must be at least this part of the rule's
_TYPICAL_AT_A_CUT = 0.25  # where the true threshold may lie within the bin
_OPTIMISM = 0.5  # in misses per column, since a rule looks its best on the rows that chose it
_LOOSE, _LOOSE_COST = 0.85, 1.0  # below this precision, width makes up for less
_WIDTH_BONUS = 0.05  # in precision, for each factor of e in a short rule's rows

Score: TypeAlias = Callable[[Any, Any, Any], Any]  # from rows, hits and columns


def dropping(rule: BinRule, column: int) -> BinRule:
    """The rule without one column."""
    return tuple(part for part in rule if part[0] != column)


@dataclass(frozen=True)
class Outlook:
    """A rule's own counts, and its extensions by price and column."""

    rule: BinRule
    own: tuple[int, int]
    flags: BoolArray
    rows: FloatArray
    hits: FloatArray
    is_allowed: BoolArray
    is_firm: BoolArray  # allowed, and not stretched

    def scores(self, score: Score) -> FloatArray:
        """The score of each extension that is not stretched."""
        return np.where(self.is_firm, score(self.rows, self.hits, len(self.rule) + 1), -np.inf)

    def extended(self, price: Any, column: Any) -> BinRule:
        """One extension."""
        return tuple(sorted([*self.rule, (int(column), self.flags[price, column].tobytes())]))


@dataclass(frozen=True)
class Goal:
    """The test that rules will face, on `ratio` times as many rows as chose them."""

    target: float
    risk: float
    ratio: float
    base_rate: float
    max_conditions: int | None = None

    @cached_property
    def _doubt(self) -> float:
        """How far above the target a single testing row would have to lie."""
        return float(-special.ndtri(self.risk)) * math.sqrt(self.target * (1 - self.target))

    def margin(self, rows: Any, hits: Any, columns: Any) -> Any:
        """By how many standard errors a rule is expected to pass."""
        tested, target = rows * self.ratio + 1e-9, self.target
        miss = np.minimum((rows - hits + 0.5 + _OPTIMISM * columns) / (rows + 2), 0.999)
        error = (miss * (1 - miss) * (1 / (rows + 1) + 1 / tested)) ** 0.5
        return (1 - target - self._doubt / tested**0.5 - miss) / error

    def is_sure(self, rows: int, hits: int, columns: int) -> bool:
        """Whether a rule should pass even at a far smaller risk."""
        is_flawless = hits == rows and self.target ** (rows * self.ratio) < self.risk**2
        return is_flawless or bool(self.margin(rows, hits, columns) >= _SURE)

    def worth_if_passed(self, rows: Any, hits: Any, columns: Any) -> Any:
        """Log coverage less a cost for each column."""
        # Where nearly all rows have the flag, a condition says nothing unless it halves the misses.
        is_idle = (rows - hits > rows * (1 - self.base_rate) / 2) & (columns > 0)
        return np.log(rows + 1e-9) - REAL_ROWS_FEATURE_COST * columns - 8 * is_idle

    def worth(self, margin: float, rows: Any, hits: Any, columns: Any) -> Any:
        """The same, and less for falling short of a margin."""
        shortfall = np.maximum(margin - self.margin(rows, hits, columns), 0)
        return self.worth_if_passed(rows, hits, columns) - 4 * shortfall


def strength(rows: Any, hits: Any, columns: Any) -> Any:
    """How good a rule is that need not reach a target: a lower bound, and a little for width."""
    count = rows + 4
    share = np.maximum(hits + 2 - _OPTIMISM * columns, 0) / count
    lower = share - 2 * np.sqrt(share * (1 - share) / count)
    return lower - _LOOSE_COST * np.maximum(_LOOSE - share, 0) + _WIDTH_BONUS * np.log(count)


class Beam:
    """One search. Every rule holds the bins `own`, which are an input's."""

    def __init__(
        self, tallies: Tallies, own: IntArray, goal: Goal, banned: Collection[int] = ()
    ) -> None:
        bins = self._bins = tallies.bins
        self._tallies, self._own, self._goal = tallies, own, goal
        self._outlooks: dict[BinRule, Outlook] = {}
        self._usable = own != RARE
        self._usable[list(banned)] = False
        places, at, ordered = np.arange(bins.width), own[:, None], bins.ordered
        self._own_bins, self._may_grow = places == at, at != MISSING
        self._own_cells = np.flatnonzero(self._own_bins)
        # Added to a tally, these leave only the runs that hold the input.
        self._no_start = np.where((places >= FIRST) & (places <= at), 0, np.inf)[:ordered]
        self._no_end = np.where((places >= at) & (places < bins.ends[:, None]), 0, np.inf)[:ordered]
        self._from = places >= places[:, None]
        self._up_to = np.ascontiguousarray(self._from.T)
        is_cut = (np.arange(len(own)) < ordered) & (own != MISSING)
        self._least = np.where(is_cut, _TYPICAL_AT_A_CUT, _TYPICAL)

    def outlook(self, rule: BinRule) -> Outlook:
        """Every column's best conditions, given the rule."""
        if rule not in self._outlooks:
            self._outlooks[rule] = self._look(rule)
        return self._outlooks[rule]

    def _look(self, rule: BinRule) -> Outlook:
        """Most of a search is spent here, on small arrays, so each NumPy call counts."""
        tally, bins = self._tallies.under(rule), self._bins
        low = (tally.before + self._no_start).argmin(axis=2)
        high = (tally.through - self._no_end).argmax(axis=2)
        runs = self._from.take(low, axis=0) & self._up_to.take(high, axis=0)
        flags = np.concatenate([runs, tally.joins], axis=1)
        flags &= self._may_grow
        flags |= self._own_bins
        rows, hits = np.vecdot(flags.astype(float), tally.counts[:, None])
        own_rows, own_hits = tally.counts.reshape(2, -1).take(self._own_cells, axis=1)
        precision = hits / np.maximum(rows, 1e-9)
        is_allowed = (own_hits + precision) / (own_rows + 1) >= self._least * precision
        is_allowed &= self._usable & (rows < tally.own[0] - 0.5)
        for column, _ in rule:
            is_allowed[:, column] = False
        if (most := self._goal.max_conditions) is not None:
            conditions = np.ones(rows.shape, dtype=int)
            conditions[:, : bins.ordered] += (low > FIRST) & (high < bins.ends[: bins.ordered] - 1)
            is_allowed &= conditions <= most - sum(
                bins.columns[n].conditions_in(flags_in(chosen)) for n, chosen in rule
            )
        is_firm = is_allowed & (tally.prices >= _TYPICAL * np.minimum(precision, self._goal.target))
        return Outlook(rule, tally.own, flags, rows, hits, is_allowed, is_firm)

    def _information(self, rows: Any, hits: Any, columns: Any) -> Any:
        """What a rule tells about the flag. It favours wide rules that can still be narrowed."""
        base = self._tallies.base_rate
        return hits * np.log((hits + base) / (rows + 1) / base)

    def score_of(self, rule: BinRule, score: Score) -> float:
        """A rule's own score."""
        meets = self._tallies.meeting(rule)
        rows, hits = np.count_nonzero(meets), np.count_nonzero(meets & self._tallies.flags)
        return float(score(rows, hits, len(rule)))

    def polished(self, rule: BinRule, score: Score, may_shorten: bool) -> BinRule:
        """Choose each condition anew, given the others. One that is stretched never stays."""
        for column in [column for column, _ in rule]:
            if column not in dict(rule):
                continue
            outlook = self.outlook(rest := dropping(rule, column))
            scores = outlook.scores(score)
            best = divmod(int(scores.argmax()), scores.shape[1])
            bar = score(*outlook.own, len(rest)) if may_shorten else -np.inf
            rule = outlook.extended(*best) if scores[best] > bar else rest
        return rule

    def _deepen(self, start: BinRule) -> Iterator[BinRule]:
        """For each number of columns in turn, the strongest rule found."""
        beam: list[BinRule] = [()]
        for depth in range(1, MOST_COLUMNS + 1):
            outlooks = _Stack([self.outlook(rule) for rule in dict.fromkeys(beam)])
            strongest = outlooks.best(strength, _BEAM)
            if not strongest:
                return
            rung = self.polished(strongest[0], strength, may_shorten=False)
            yield rung
            beam = [rung, *strongest[1:], *outlooks.best(self._information, _BEAM)]
            beam += [start] if len(start) == depth else []

    def ladder(self) -> list[BinRule]:
        """The strongest rule of each length."""
        return [rule for rule in dict.fromkeys(self._deepen(())) if rule] if len(self._own) else []

    def candidates(self, start: BinRule = ()) -> list[BinRule]:
        """The worthiest rule for each margin, from the safest to the boldest."""
        if not len(self._own):
            return [()]
        safely, best, seen = partial(self._goal.worth, _SURE), -np.inf, 0
        widest = math.log(np.count_nonzero(self._tallies.flags) / self._goal.target + 1e-9)
        for depth, _ in enumerate(self._deepen(start), start=1):
            if new := list(self._outlooks.values())[seen:]:
                best, seen = max(best, _Stack(new).best_firm(safely)), len(self._outlooks)
            if best >= widest - REAL_ROWS_FEATURE_COST * (depth + 1):
                break  # no longer rule can be worthier
        found = []
        for margin in _MARGINS:
            score = partial(self._goal.worth, margin)
            starts = _Stack(list(self._outlooks.values())).best(score, 1)
            starts += [start] if start else []
            rules = [(), *(self.polished(rule, score, may_shorten=True) for rule in starts)]
            found.append(max(rules, key=lambda rule: self.score_of(rule, score)))
        return list(dict.fromkeys(found))


class _Stack:
    """Several outlooks, to be scored in one array operation."""

    def __init__(self, outlooks: list[Outlook]) -> None:
        self._outlooks = outlooks
        self._counts = (
            np.array([one.rows for one in outlooks]),
            np.array([one.hits for one in outlooks]),
            np.array([len(one.rule) + 1.0 for one in outlooks])[:, None, None],
        )

    def best_firm(self, score: Score) -> float:
        """The highest score of an extension that is not stretched."""
        is_firm = np.array([one.is_firm for one in self._outlooks])
        return float(score(*self._counts).max(where=is_firm, initial=-np.inf))

    def best(self, score: Score, count: int) -> list[BinRule]:
        """The best extensions of any of them, each on other columns."""
        is_allowed = np.array([one.is_allowed for one in self._outlooks])
        is_allowed &= self._counts[2] <= MOST_COLUMNS
        scores = np.where(is_allowed, score(*self._counts), -np.inf)
        best, found = scores.max(axis=1), dict[frozenset[int], BinRule]()
        for place in (-best).argsort(axis=None, stable=True)[: 4 * count].tolist():
            number, column = divmod(place, best.shape[1])
            if len(found) == count or best[number, column] == -np.inf:
                break
            rule = self._outlooks[number].extended(scores[number, :, column].argmax(), column)
            found.setdefault(frozenset(dict(rule)), rule)
        return list(found.values())
