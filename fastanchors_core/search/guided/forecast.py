"""Predicts, with no model call, how often a rule and each of its extensions would miss."""

from dataclasses import dataclass

import numpy as np

from fastanchors_core.search.guided.surrogate import sigmoid
from fastanchors_core.search.neighbourhood import Neighbourhood
from fastanchors_core.search.space import Box, Rule
from fastanchors_core.types import BoolArray, FloatArray, IntArray

_GRID = np.linspace(-12.0, 18.0, 41)  # log-odds are rounded to these
_GRID_STEP = float(_GRID[1] - _GRID[0])
_UNSEEN_SHARE = 1e-7  # keeps a level that only the input has drawable
_MAX_POOL_CELLS = 200_000


@dataclass(frozen=True)
class Outlook:
    """Forecasts for a rule plus each condition. The last entry of each is the rule alone."""

    miss: FloatArray
    real_miss: FloatArray
    coverage: FloatArray
    width: FloatArray  # log coverage, still telling rules apart where none covers a real input
    features: IntArray
    narrows: BoolArray  # whether the condition changes the rule at all


class Forecaster:
    """Applies the surrogate to a fixed pool of unanswered samples."""

    def __init__(
        self, neighbourhood: Neighbourhood, pool_size: int, rng: np.random.Generator
    ) -> None:
        self._neighbourhood = neighbourhood
        space = self._space = neighbourhood.space
        size = max(128, min(pool_size, _MAX_POOL_CELLS // space.feature_count))
        self._pool = np.ascontiguousarray(
            neighbourhood.levels(neighbourhood.draw([((), size)], rng).codes).T
        )
        self._cells = self._pool.astype(np.intp) * len(_GRID)
        self._luck = rng.random(self._pool.shape)
        self._shares = np.maximum(space.shares, _UNSEEN_SHARE)
        self._mass = _running(self._shares)
        # One extra "condition" per feature allows all its levels, and so forecasts the rule itself.
        self._feature = np.concatenate([space.feature, np.arange(space.feature_count)])
        self._low = np.concatenate([space.low, space.starts[:-1]])
        self._high = np.concatenate([space.high, space.starts[1:] - 1])
        # For each entry of an outlook: its feature's extra condition, and the feature that it adds.
        self._own = len(space) + np.append(space.feature, 0)
        self._new_feature = np.append(space.feature, space.feature_count)
        self._redrawn: dict[tuple[int, int], IntArray] = {}
        self._reach: dict[Rule, tuple[FloatArray, FloatArray]] = {}
        self._outlooks: dict[Rule, Outlook] = {}

    def use(self, weights: FloatArray, constant: float) -> None:
        """Forecast with these surrogate weights from now on."""
        space = self._space
        means = np.add.reduceat(weights * space.shares, space.starts[:-1])
        centred = weights - means[space.feature_of_level]
        self._steps = (centred / _GRID_STEP).astype(np.float32)
        self._constant = constant + float(means.sum())
        self._free_parts = self._steps[self._pool]
        self._miss = sigmoid(-(centred[:, None] + _GRID))
        self._running_miss = _running(self._shares[:, None] * self._miss)
        self._held_parts: dict[tuple[int, int], FloatArray] = {}
        self._outlooks = {}

    def outlook(self, rule: Rule) -> Outlook:
        """Forecasts for the rule and for each way to add one condition to it."""
        if rule not in self._outlooks:
            self._outlooks[rule] = self._look(rule)
        return self._outlooks[rule]

    def miss(self, rule: Rule) -> float:
        """The forecast for the rule alone, which is far cheaper than its outlook."""
        return float(self._mean_miss(self._parts(self._space.box(rule)).sum(axis=0)))

    def misses_without(self, rule: Rule) -> list[float]:
        """Roughly how often the rule would miss if each condition's feature were set free."""
        parts, features = self._parts(self._space.box(rule)), self._space.feature[list(rule)]
        totals = parts.sum(axis=0) - parts[features] + self._free_parts[features]
        misses: list[float] = self._mean_miss(totals).tolist()
        return misses

    def _parts(self, box: Box) -> FloatArray:
        """What each feature adds to each sample's log-odds, in steps of the grid."""
        parts = self._free_parts.copy()
        for feature, (low, high) in box.items():
            parts[feature] = self._parts_within(feature, low, high)
        return parts

    def _mean_miss(self, totals: FloatArray) -> FloatArray:
        misses = sigmoid(totals * -_GRID_STEP - self._constant)
        return np.asarray(misses.sum(axis=-1) / misses.shape[-1])

    def _look(self, rule: Rule) -> Outlook:
        """Most of a table's search is spent here, on small arrays, so each NumPy call counts."""
        space, count = self._space, len(self._space)
        box = space.box(rule)
        first, last = space.starts[:-1].copy(), space.starts[1:] - 1
        parts = self._parts(box)
        unused = np.ones(space.feature_count + 1, dtype=np.intp)
        unused[-1] = 0
        for feature, (low, high) in box.items():
            first[feature], last[feature], unused[feature] = low, high, 0
        lows = np.maximum(self._low, first[self._feature])
        ends = np.minimum(self._high, last[self._feature]) + 1
        mass, sizes = self._mass[ends] - self._mass[lows], ends - lows
        total = parts.sum(axis=0)
        rounded = self._rounded_misses(np.subtract(total, parts, out=parts), lows, ends, mass)
        # Rounding errs alike for a rule and its extensions, so only their ratio is used.
        miss = float(self._mean_miss(total))
        own, listed = self._own, slice(count + 1)
        misses = miss * rounded[listed] / rounded[own]
        misses[-1] = miss

        coverage, real_miss = self._reach_of(rule)
        if_independent = mass[count:].prod() * (mass[listed] / mass[own])
        return Outlook(
            miss=np.minimum(np.maximum(misses, 1e-9), 1 - 1e-9),
            real_miss=real_miss,
            coverage=coverage,
            width=np.log(coverage + 0.05 * if_independent + 1e-300),
            features=len(box) + unused[self._new_feature],
            narrows=sizes[listed] < sizes[own],
        )

    def _rounded_misses(
        self, rest: FloatArray, lows: IntArray, ends: IntArray, mass: FloatArray
    ) -> FloatArray:
        """Misses over the pool if a feature is held to each run of levels.

        `rest` is, per feature and sample, what the other features add. Samples are tallied by
        level and rounded rest; those inside a run stay, and the others are redrawn within it.
        """
        rest += np.float32((self._constant - _GRID[0]) / _GRID_STEP + 0.5)
        cells = rest.clip(0, len(_GRID) - 1, out=rest).astype(np.intp)
        cells += self._cells
        tally = np.bincount(cells.ravel(), minlength=self._miss.size).reshape(self._miss.shape)
        staying = _running(np.vecdot(tally.astype(float), self._miss))
        running = np.zeros((len(tally) + 1, len(_GRID)), dtype=np.intp)
        tally.cumsum(axis=0, out=running[1:])
        before = running.take(self._space.starts, axis=0)
        outside = (before[1:] - before[:-1]).take(self._feature, axis=0)
        outside -= running.take(ends, axis=0)
        outside += running.take(lows, axis=0)
        within = self._running_miss.take(ends, axis=0) - self._running_miss.take(lows, axis=0)
        redrawn = np.vecdot(outside.astype(float), within)
        return np.asarray(np.maximum(staying[ends] - staying[lows] + redrawn / mass, 1e-9))

    def _parts_within(self, feature: int, low: int, high: int) -> FloatArray:
        if (low, high) not in self._held_parts:
            self._held_parts[low, high] = self._steps[self._levels_within(feature, low, high)]
        return self._held_parts[low, high]

    def _levels_within(self, feature: int, low: int, high: int) -> IntArray:
        if (low, high) not in self._redrawn:
            levels, mass = self._pool[feature], self._mass
            spots = mass[low] + self._luck[feature] * (mass[high + 1] - mass[low])
            others = low + np.searchsorted(mass[low + 1 : high + 1], spots, side="right")
            self._redrawn[low, high] = np.where((levels >= low) & (levels <= high), levels, others)
        return self._redrawn[low, high]

    def _reach_of(self, rule: Rule) -> tuple[FloatArray, FloatArray]:
        if rule not in self._reach:
            self._reach[rule] = self._neighbourhood.reach_of_extensions(rule)
        return self._reach[rule]


def _running(values: FloatArray | IntArray) -> FloatArray:
    """Running totals down the first axis, from zero, so a run's sum is a difference of two."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    values.cumsum(axis=0, out=totals[1:])
    return totals
