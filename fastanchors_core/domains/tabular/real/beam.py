"""A beam search for short rules under which the choosing rows nearly all have some flag.

Given the rest of a rule, one tally of its rows by bin shows every column's best condition. A bin is
taken in if its own rows have the flag more often than a *price*. So no condition reaches over an
exception merely because the rule as a whole could afford it. Each price gives another candidate.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import special

from fastanchors_core.domains.tabular.levels import MOST_LISTED
from fastanchors_core.domains.tabular.real.bins import FIRST, MISSING, RARE, Bins
from fastanchors_core.search.guided.tuning import REAL_ROWS_FEATURE_COST
from fastanchors_core.types import BoolArray, FloatArray, IntArray

MOST_COLUMNS = 5
_SURE = 2.5  # a margin at which a rule nearly always passes its test
_MARGINS = (3.0, 1.2, 0.0)  # one candidate aims at each
_BEAM = 2  # rules kept for each of two scores
_MOST_TALLIED = 1500  # rows with the flag, and rows without; more are only sampled
# What it is worth that an interval needs no second threshold: rows, and a share of the rule's hits.
_OPEN_END, _OPEN_END_SHARE = 1.5, 0.004
_FEWEST_ROWS = 3  # of a level in a set, within the rest of the rule
_PRIOR_ROWS, _SOLID_ROWS = 4, 20  # the weight of a level's standing; rows that make it common
_TYPICAL = 0.7  # a bin's share of flags must be at least this part of the rule's
_TYPICAL_AT_A_CUT = 0.25  # where the true threshold may lie within the bin
_GAP_HITS, _GAP_DEPTH = 6, 0.9
_OPTIMISM = 0.5  # in misses per column, since a rule looks its best on the rows that chose it
_LOOSE, _LOOSE_COST = 0.85, 1.0  # below this precision, width makes up for less
_WIDTH_BONUS = 0.05  # in precision, for each factor of e in a short rule's rows

# For each of its columns, by number, the bytes of a flag per bin.
BinRule: TypeAlias = tuple[tuple[int, bytes], ...]
Score: TypeAlias = Callable[[Any, Any, Any], Any]  # from rows, hits and columns


def flags_in(chosen: bytes) -> BoolArray:
    """One column's bins in a rule."""
    return np.frombuffer(chosen, dtype=bool)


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

    def scores(self, score: Score, firm: bool = True) -> FloatArray:
        """Each extension's score."""
        scores = score(self.rows, self.hits, len(self.rule) + 1)
        return np.where(self.is_firm if firm else self.is_allowed, scores, -np.inf)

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

    def margin(self, rows: Any, hits: Any, columns: Any) -> Any:
        """By how many standard errors a rule is expected to pass."""
        tested, target = rows * self.ratio + 1e-9, self.target
        miss = np.minimum((rows - hits + 0.5 + _OPTIMISM * columns) / (rows + 2), 0.999)
        doubt = -special.ndtri(self.risk) * np.sqrt(target * (1 - target) / tested)
        error = np.sqrt(miss * (1 - miss) * (1 / (rows + 1) + 1 / tested))
        return (1 - target - doubt - miss) / error

    def is_sure(self, rows: int, hits: int, columns: int) -> bool:
        """Whether a rule should pass even at a far smaller risk."""
        is_flawless = hits == rows and self.target ** (rows * self.ratio) < self.risk**2
        return is_flawless or bool(self.margin(rows, hits, columns) >= _SURE)

    def worth(self, margin: float, rows: Any, hits: Any, columns: Any) -> Any:
        """Log coverage less a cost for each column, and less for falling short of a margin."""
        shortfall = np.maximum(margin - self.margin(rows, hits, columns), 0)
        # Where nearly all rows have the flag, a condition says nothing unless it halves the misses.
        is_idle = (rows - hits > rows * (1 - self.base_rate) / 2) & (columns > 0)
        return (
            np.log(rows + 1e-9) - REAL_ROWS_FEATURE_COST * columns - 4 * (shortfall + 2 * is_idle)
        )


def strength(rows: Any, hits: Any, columns: Any) -> Any:
    """How good a rule is that need not reach a target: a lower bound, and a little for width."""
    count = rows + 4
    share = np.maximum(hits + 2 - _OPTIMISM * columns, 0) / count
    lower = share - 2 * np.sqrt(share * (1 - share) / count)
    return lower - _LOOSE_COST * np.maximum(_LOOSE - share, 0) + _WIDTH_BONUS * np.log(count)


class Beam:
    """One search. Every rule holds the bins `own`, which are an input's."""

    def __init__(
        self, bins: Bins, flags: BoolArray, own: IntArray, goal: Goal, banned: Collection[int] = ()
    ) -> None:
        self._bins, self._flags, self._own, self._goal = bins, flags, own, goal
        self._usable = (own != RARE) & ~np.isin(np.arange(len(own)), list(banned))
        self._base = min(max(float(flags.mean()), 1e-9), 1 - 1e-9)
        self._meeting: dict[tuple[int, bytes], BoolArray] = {}
        self._outlooks: dict[BinRule, Outlook] = {}
        # Each level's share of flags in all rows, beside that of the best common level.
        (hits, _), (misses, _) = self._tally(flags), self._tally(~flags)
        shares = ((hits + self._base) / (hits + misses + 1))[bins.ordered :]
        best = (hits / (hits + misses + _SOLID_ROWS))[bins.ordered :].max(axis=1, keepdims=True)
        self._standing = shares / (best + 1e-9)

    def meeting(self, rule: BinRule) -> BoolArray:
        """Which choosing rows meet the rule."""
        meets = np.ones(len(self._flags), dtype=bool)
        for part in rule:
            if part not in self._meeting:
                self._meeting[part] = flags_in(part[1]).take(self._bins.columns[part[0]].of_rows)
            meets &= self._meeting[part]
        return meets

    def outlook(self, rule: BinRule) -> Outlook:
        """Every column's best conditions, given the rule."""
        if rule not in self._outlooks:
            self._outlooks[rule] = self._look(rule)
        return self._outlooks[rule]

    def _tally(self, which: BoolArray) -> tuple[FloatArray, int]:
        bins, rows = self._bins, np.flatnonzero(which)
        cells = bins.cells.take(rows[:_MOST_TALLIED], axis=0)
        tally = np.bincount(cells.ravel(), minlength=len(self._own) * bins.width)
        return tally.reshape(-1, bins.width) * (len(rows) / max(len(cells), 1)), len(rows)

    def _look(self, rule: BinRule) -> Outlook:
        meets, own, target = self.meeting(rule), self._own, self._goal.target
        (hits, all_hits), (misses, all_misses) = map(
            self._tally, (meets & self._flags, meets & ~self._flags)
        )
        rows, all_rows, columns = hits + misses, all_hits + all_misses, np.arange(len(own))
        now = all_hits / max(all_rows, 1)
        prices = np.array([now, (1 + now) / 2, 0.74 * target, 0.9 * target, target]).clip(
            0.02, 0.99
        )
        flags, conditions = self._best_bins(
            hits - prices[:, None, None] * rows, rows, prices, all_hits
        )
        their_rows, their_hits = np.vecdot(flags, rows), np.vecdot(flags, hits)
        precision = their_hits / np.maximum(their_rows, 1e-9)
        least = np.where(
            (columns < self._bins.ordered) & (own != MISSING), _TYPICAL_AT_A_CUT, _TYPICAL
        )
        own_share = (hits[columns, own] + precision) / (rows[columns, own] + 1)
        is_allowed = self._usable & (their_rows < all_rows - 0.5) & (own_share >= least * precision)
        is_allowed[:, [column for column, _ in rule]] = False
        if (most := self._goal.max_conditions) is not None:
            is_allowed &= conditions <= most - sum(
                self._bins.columns[n].conditions_in(flags_in(chosen)) for n, chosen in rule
            )
        is_firm = is_allowed & (prices[:, None] >= _TYPICAL * np.minimum(precision, target))
        return Outlook(
            rule, (all_rows, all_hits), flags, their_rows, their_hits, is_allowed, is_firm
        )

    def _best_bins(
        self, gains: FloatArray, rows: FloatArray, prices: FloatArray, hits: int
    ) -> tuple[BoolArray, IntArray]:
        """By price and column: the bins with most gain, and how many conditions select them."""
        bins, own, ordered = self._bins, self._own, self._bins.ordered
        places, ends = np.arange(bins.width), bins.ends[:ordered, None]
        flags, conditions = np.zeros(gains.shape, dtype=bool), np.ones(gains.shape[:2], dtype=int)

        # A run of bins. The small addition takes in empty ones.
        # None crosses a bin that has hardly any of the hits that its price asks for.
        asked = prices[:, None, None] * rows[:ordered]
        is_gap = (asked >= _GAP_HITS) & (gains[:, :ordered] < -_GAP_DEPTH * asked)
        steps = np.where(is_gap, -float(len(self._flags)), gains[:, :ordered] + 1e-6)
        through = np.cumsum(steps, axis=2)
        open_end = _OPEN_END + _OPEN_END_SHARE * hits
        before = through - steps - open_end * (places == FIRST)
        through += open_end * (places == ends - 1)
        at = own[:ordered, None]
        low = np.where((places >= FIRST) & (places <= at), before, np.inf).argmin(axis=2)
        high = np.where((places >= at) & (places < ends), through, -np.inf).argmax(axis=2)
        flags[:, :ordered] = (places >= low[..., None]) & (places <= high[..., None])
        conditions[:, :ordered] += (low > FIRST) & (high < ends[:, 0] - 1)

        # A set of levels, each with evidence of its own. One that seldom has the flag needs more.
        gains, rows = gains[:, ordered:], rows[ordered:]
        noise = 0.5 * np.sqrt((prices * (1 - prices))[:, None, None] * rows)
        gains = gains + _PRIOR_ROWS * np.minimum(self._standing - prices[:, None, None], 0)
        joins = (gains > noise) & (rows >= _FEWEST_ROWS) & (places >= FIRST)
        if bins.width - FIRST > MOST_LISTED and joins.size:
            cutoff = np.partition(gains, -MOST_LISTED, axis=2)[..., [-MOST_LISTED]]
            others = bins.levels[ordered:, None] - joins.sum(axis=2, keepdims=True)
            is_long = (others > MOST_LISTED) & (joins.sum(axis=2, keepdims=True) >= MOST_LISTED)
            joins &= ~is_long | (gains > cutoff)
        flags[:, ordered:] = joins

        flags[:, own == MISSING] = False
        flags[:, np.arange(len(own)), own] = True
        return flags, conditions

    def _information(self, rows: Any, hits: Any, columns: Any) -> Any:
        """What a rule tells about the flag. It favours wide rules that can still be narrowed."""
        share = (hits + self._base) / (rows + 1)
        return hits * np.log(share / self._base)

    def score_of(self, rule: BinRule, score: Score) -> float:
        """A rule's own score."""
        meets = self.meeting(rule)
        rows, hits = np.count_nonzero(meets), np.count_nonzero(meets & self._flags)
        return float(score(rows, hits, len(rule)))

    def polished(self, rule: BinRule, score: Score, may_shorten: bool) -> BinRule:
        """Choose each condition anew, given the others. One that is stretched never stays."""
        for column in [column for column, _ in rule]:
            if column not in dict(rule):
                continue
            outlook = self.outlook(rest := dropping(rule, column))
            scores = outlook.scores(score)
            best = np.unravel_index(scores.argmax(), scores.shape)
            bar = score(*outlook.own, len(rest)) if may_shorten else -np.inf
            rule = outlook.extended(*best) if scores[best] > bar else rest
        return rule

    def _deepen(self, start: BinRule) -> Iterator[BinRule]:
        """For each number of columns in turn, the strongest rule found."""
        beam: list[BinRule] = [()]
        for depth in range(1, MOST_COLUMNS + 1):
            outlooks = [self.outlook(rule) for rule in dict.fromkeys(beam)]
            strongest = _best(outlooks, strength, _BEAM)
            if not strongest:
                return
            rung = self.polished(strongest[0], strength, may_shorten=False)
            yield rung
            beam = [rung, *strongest[1:], *_best(outlooks, self._information, _BEAM)]
            beam += [start] if len(start) == depth else []

    def ladder(self) -> list[BinRule]:
        """The strongest rule of each length."""
        return [rule for rule in dict.fromkeys(self._deepen(())) if rule] if len(self._own) else []

    def candidates(self, start: BinRule = ()) -> list[BinRule]:
        """The worthiest rule for each margin, from the safest to the boldest."""
        if not len(self._own):
            return [()]
        safely, best = partial(self._goal.worth, _SURE), -np.inf
        widest = math.log(np.count_nonzero(self._flags) / self._goal.target + 1e-9)
        for depth, _ in enumerate(self._deepen(start), start=1):
            best = max(best, *(one.scores(safely).max() for one in self._outlooks.values()))
            if best >= widest - REAL_ROWS_FEATURE_COST * (
                depth + 1
            ):  # no longer rule can be worthier
                break
        found = []
        for margin in _MARGINS:
            score = partial(self._goal.worth, margin)
            starts = [*_best(list(self._outlooks.values()), score, 1), *([start] if start else [])]
            rules = [(), *(self.polished(rule, score, may_shorten=True) for rule in starts)]
            found.append(max(rules, key=lambda rule: self.score_of(rule, score)))
        return list(dict.fromkeys(found))


def _best(outlooks: list[Outlook], score: Score, count: int) -> list[BinRule]:
    """The best extensions of any of these, each on other columns."""
    rows, hits = np.array([one.rows for one in outlooks]), np.array([one.hits for one in outlooks])
    lengths = np.array([len(one.rule) + 1 for one in outlooks])[:, None, None]
    is_allowed = np.array([one.is_allowed for one in outlooks]) & (lengths <= MOST_COLUMNS)
    scores = np.where(is_allowed, score(rows, hits, lengths), -np.inf)
    best, found = scores.max(axis=1), dict[frozenset[int], BinRule]()
    for place in np.argsort(-best, axis=None, stable=True)[: 4 * count].tolist():
        number, column = divmod(place, best.shape[1])
        if best[number, column] > -np.inf and len(found) < count:
            rule = outlooks[number].extended(scores[number, :, column].argmax(), column)
            found.setdefault(frozenset(dict(rule)), rule)
    return list(found.values())
