"""Under a rule, what each bin of each column is worth. None of it depends on the input.

A bin *gains* if its own rows have the flag more often than a *price*. The searches for many inputs
pass through the same rules, so they share these tallies.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fastanchors_core.domains.tabular.levels import MOST_LISTED
from fastanchors_core.domains.tabular.real.bins import FIRST, Bins
from fastanchors_core.support.memo import Memo
from fastanchors_core.types import BoolArray, FloatArray

_MOST_TALLIED = 1500  # rows with the flag, and rows without; more are only sampled
# What it is worth that an interval needs no second threshold: rows, and a share of the rule's hits.
_OPEN_END, _OPEN_END_SHARE = 1.5, 0.004
_FEWEST_ROWS = 3  # of a level in a set, within the rest of the rule
_PRIOR_ROWS, _SOLID_ROWS = 4, 20  # the weight of a level's standing; rows that make it common
_GAP_HITS, _GAP_DEPTH = 6, 0.9
_BINS_KEPT, _ROWS_KEPT = 60_000, 1_000_000  # over all the tallies, and all the parts, remembered

# For each of its columns, by number, the bytes of a flag per bin.
BinRule: TypeAlias = tuple[tuple[int, bytes], ...]


def flags_in(chosen: bytes) -> BoolArray:
    """One column's bins in a rule."""
    return np.frombuffer(chosen, dtype=bool)


@dataclass(frozen=True)
class Tally:
    """A rule's rows. The last three arrays go by price, column and bin."""

    own: tuple[int, int]  # its rows, and those of them that have the flag
    counts: FloatArray  # the same two, by column and bin
    prices: FloatArray
    # In the ordered columns, a run gains its last bin's `through` less its first's `before`.
    before: FloatArray
    through: FloatArray
    joins: BoolArray  # in the others, the levels that a set takes in


class Tallies:
    """For one flag per choosing row, and one target."""

    def __init__(self, bins: Bins, flags: BoolArray, target: float) -> None:
        self.bins, self.flags, self._target = bins, flags, target
        self.base_rate = min(max(float(flags.mean()), 1e-9), 1 - 1e-9)
        self._others, self._places = ~flags, np.arange(bins.width)
        self._parts: Memo[BoolArray] = Memo(_ROWS_KEPT // len(flags) + 1)
        self._tallies: Memo[Tally] = Memo(_BINS_KEPT // (len(bins.columns) * bins.width + 1) + 1)
        # Each level's share of flags in all rows, beside that of the best common level.
        (hits, _), (misses, _) = self._counted(flags), self._counted(self._others)
        shares = ((hits + self.base_rate) / (hits + misses + 1))[bins.ordered :]
        best = (hits / (hits + misses + _SOLID_ROWS))[bins.ordered :].max(axis=1, keepdims=True)
        self._standing = shares / (best + 1e-9)

    def meeting(self, rule: BinRule) -> BoolArray:
        """Which choosing rows meet the rule."""
        meets = np.ones(len(self.flags), dtype=bool)
        for part in rule:
            meets &= self._parts.get(part, self._meeting_part, *part)
        return meets

    def _meeting_part(self, column: int, chosen: bytes) -> BoolArray:
        return flags_in(chosen).take(self.bins.columns[column].of_rows)

    def under(self, rule: BinRule) -> Tally:
        """The tally of the rows that meet the rule."""
        return self._tallies.get(rule, self._tally, rule)

    def _counted(self, which: BoolArray) -> tuple[FloatArray, int]:
        bins, (rows,) = self.bins, which.nonzero()
        cells = bins.cells.take(rows[:_MOST_TALLIED], axis=0)
        tally = np.bincount(cells.ravel(), minlength=len(bins.columns) * bins.width)
        return tally.reshape(-1, bins.width) * (len(rows) / max(len(cells), 1)), len(rows)

    def _tally(self, rule: BinRule) -> Tally:
        meets, target, ordered = self.meeting(rule), self._target, self.bins.ordered
        hits, all_hits = self._counted(meets & self.flags)
        misses, all_misses = self._counted(meets & self._others)
        rows, all_rows = hits + misses, all_hits + all_misses
        now = all_hits / max(all_rows, 1)
        shares = now, (1 + now) / 2, 0.74 * target, 0.9 * target, target
        prices = np.array([min(max(share, 0.02), 0.99) for share in shares])[:, None, None]
        runs = self._runs(hits[:ordered], rows[:ordered], prices, all_hits)
        joins = self._joins(hits[ordered:], rows[ordered:], prices)
        return Tally((all_rows, all_hits), np.array([rows, hits]), prices[:, 0], *runs, joins)

    def _runs(
        self, hits: FloatArray, rows: FloatArray, prices: FloatArray, all_hits: int
    ) -> tuple[FloatArray, FloatArray]:
        """No run crosses a bin that has hardly any of the hits that its price asks for."""
        asked = prices * rows
        gains = hits - asked
        is_gap = (asked >= _GAP_HITS) & (gains < -_GAP_DEPTH * asked)
        gains += 1e-6  # so that a run takes in empty bins
        gains[is_gap] = -len(self.flags)
        through = gains.cumsum(axis=2)
        before, open_end = through - gains, _OPEN_END + _OPEN_END_SHARE * all_hits
        before[:, :, FIRST : FIRST + 1] -= open_end
        through += open_end * (self._places == self.bins.ends[: len(hits), None] - 1)
        return before, through

    def _joins(self, hits: FloatArray, rows: FloatArray, prices: FloatArray) -> BoolArray:
        """Each level has evidence of its own. One that seldom has the flag needs more."""
        bins = self.bins
        gains = hits - prices * rows + _PRIOR_ROWS * np.minimum(self._standing - prices, 0)
        joins: BoolArray = gains > 0.5 * np.sqrt(prices * (1 - prices) * rows)
        joins &= (rows >= _FEWEST_ROWS) & (self._places >= FIRST)
        sizes = joins.sum(axis=2, keepdims=True)
        if sizes.max(initial=0) >= MOST_LISTED < bins.width - FIRST:
            cutoff = np.partition(gains, -MOST_LISTED, axis=2)[..., [-MOST_LISTED]]
            is_long = (
                np.minimum(bins.levels[bins.ordered :, None] - sizes - 1, sizes) >= MOST_LISTED
            )
            joins &= ~is_long | (gains > cutoff)
        return joins
