"""One row's moves: each gives one column another value, at a cost.

A *plan* is three moves, as their numbers in order. STAY fills the places that it does not need.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.conditions import Row, by_column
from fastanchors_core.domains.tabular.dictionary import Change
from fastanchors_core.domains.tabular.prior import Prior
from fastanchors_core.domains.tabular.real.covering import ClassRule
from fastanchors_core.domains.tabular.recourse.stops import Stops
from fastanchors_core.types import BoolArray, FloatArray, IntArray

STAY, MOST_MOVES = -1, 3
# Costs, in changed columns.
_PER_HEIGHT, _PER_SQUARE = 0.45, 0.15  # in standard deviations; a leap costs more than its steps
_JUMP, _PER_RARITY = 0.6, 0.15  # to a value that is no higher or lower, and for its log share
_PER_ODDNESS, _ODD = 0.8, 1.0
_TAIL, _PER_TAIL = 2.326, 2.0  # the height of the outer 1%, and the cost of going into it
_CONTRARY = 1.5  # against the column's trend
_BREAKING = 5.0  # a limit, when looking for the one that is in the way
_NUDGE = 0.15  # in standard deviations


class Targets:
    """Certified rules of the classes that a way may lead to, and the values that each allows."""

    def __init__(self, stops: Stops, rules: Sequence[ClassRule]) -> None:
        self.rules = list(rules)
        self.labels = np.array([rule.label for rule in rules], dtype=object)
        self._stops, self.allows = stops, np.ones((len(rules), len(stops.cells)), dtype=bool)
        self._numbers = {one.column.name: number for number, one in enumerate(stops.each)}
        for flags, rule in zip(self.allows, rules, strict=True):
            for name, group in by_column(rule.conditions).items():
                number = self._numbers[name]
                flags[stops.starts[number] : stops.starts[number + 1]] = [
                    all(one.holds(cell) for one in group) for cell in stops.each[number].cells
                ]

    def broken_by(self, row: Row) -> BoolArray:
        """By rule and column, whether the row's value is outside."""
        broken = np.zeros((len(self.rules), len(self._numbers)), dtype=bool)
        for flags, rule in zip(broken, self.rules, strict=True):
            for name, group in by_column(rule.conditions).items():
                cell = row[self._stops.table.position[name]]
                flags[self._numbers[name]] = not all(one.holds(cell) for one in group)
        return broken


class Moves:
    """A move's number is that of its value in `Stops`. Every array ends with STAY's entry."""

    def __init__(
        self,
        stops: Stops,
        row: Row,
        limits: Mapping[int, Change],
        targets: Targets,
        trends: IntArray,
    ) -> None:
        self.stops, self.row, self.targets = stops, row, targets
        self._own, self._natives = stops.encode(row)
        cells = [row[place] for place in stops.places]
        pairs = list(zip(stops.each, cells, strict=True))
        self._heights = np.array([one.height(cell) for one, cell in pairs], dtype=float)
        self._groups = stops.groups_of(row)
        self.columns: IntArray = np.append(stops.columns, STAY)
        self.directions: IntArray = np.concatenate([*(o.directions(c) for o, c in pairs), [0]])
        self.is_change: BoolArray = np.array(
            [*(value != cell for one, cell in pairs for value in one.cells), False]
        )
        limit = np.array([*(limits.get(place, "") for place in stops.places), ""])[self.columns]
        self.breaks: BoolArray = (
            (limit == "never")
            | ((limit == "up") & (self.directions < 1))
            | ((limit == "down") & (self.directions > -1))
        )
        rise = np.abs(stops.heights - self._heights[stops.columns])
        climb = _PER_HEIGHT * rise + _PER_SQUARE * rise**2
        # Round values can share a height. Then the nearer one must still be the cheaper.
        climb += 1e-6 * self.directions[:-1] * (np.arange(len(climb)) - stops.starts[stops.columns])
        jump = _JUMP - _PER_RARITY * np.log(stops.shares)
        self.costs: FloatArray = np.append(1 + np.where(np.isnan(climb), jump, climb), 0)
        # A row that is in that tail already may stay there. A gap's height is NaN.
        is_outward = ~(np.sign(stops.heights) * self._heights[stops.columns] > _TAIL)
        self.is_extreme: BoolArray = np.append(is_outward & (np.abs(stops.heights) > _TAIL), False)
        self.is_contrary: BoolArray = self.directions * np.append(trends, 0)[self.columns] < 0
        self.costs += _BREAKING * self.breaks + _PER_TAIL * self.is_extreme
        self.costs += _CONTRARY * self.is_contrary
        self._broken = targets.broken_by(row)
        mended = self._broken[:, stops.columns].astype(int) - ~targets.allows
        self._mends = np.column_stack([mended, np.zeros(len(mended), int)])
        is_measure = np.array([*(one.column.kind != "category" for one in stops.each), False])
        self._is_measure: BoolArray = is_measure[self.columns]

    def place_of(self, move: int) -> int:
        """Where a move's column stands in the table."""
        return int(self.stops.places[self.columns[move]])

    def in_places(self, places: Sequence[int]) -> BoolArray:
        """Which moves change one of these columns."""
        return np.append(np.isin(self.stops.places, places), False)[self.columns]

    def guessed_gains(self, prior: Prior | None) -> FloatArray:
        """How much each move raises the prior's log-odds."""
        if prior is None:
            return np.zeros(len(self.costs))
        own = [
            prior.weights_at(place, np.array([one.nearest_code(self.row[place])]))[0]
            for place, one in zip(self.stops.places.tolist(), self.stops.each, strict=True)
        ]
        return np.append(self.stops.weights(prior) - np.array(own)[self.stops.columns], 0)

    def codes(self, plans: IntArray) -> IntArray:
        """The changed rows."""
        codes = np.tile(self._own, (len(plans), 1))
        rows, turns = np.nonzero(plans != STAY)
        moves = plans[rows, turns]
        codes[rows, self.stops.places[self.columns[moves]]] = self.stops.codes[moves]
        return codes

    def batch(self, codes: IntArray) -> Any:
        """Rows for the model."""
        return self.stops.table.decode(codes, self._natives)

    def _oddness(self, plans: IntArray) -> FloatArray:
        """By plan, move and column: how much too rare the new value is beside that column's."""
        stops, groups = self.stops, np.tile(self._groups, (len(plans), 1))
        rows, turns = np.nonzero(plans != STAY)
        moves = plans[rows, turns]
        groups[rows, self.columns[moves]] = stops.groups[moves]
        oddness = np.zeros((*plans.shape, len(self._groups)))
        oddness[rows, turns] = stops.oddness[stops.groups[moves, None], groups[rows]]
        return oddness

    def cost(self, plans: IntArray) -> FloatArray:
        """Of the moves, and of each new value that real rows hardly have beside the others."""
        oddness = self._oddness(plans).max(axis=2, initial=0).sum(axis=1)
        return np.asarray(self.costs[plans].sum(axis=1) + _PER_ODDNESS * oddness)

    def odd_pairs(self, plan: Sequence[int]) -> list[tuple[int, int]]:
        """The places of a changed column and another, where hardly any row has both values."""
        pairs = [
            (self.place_of(move), int(self.stops.places[oddness.argmax()]))
            for move, oddness in zip(plan, self._oddness(np.array([plan]))[0], strict=True)
            if oddness.max() > _ODD
        ]
        return [pair for number, pair in enumerate(pairs) if pair[::-1] not in pairs[:number]]

    def rules_met(self, plans: IntArray, labels: Any) -> IntArray:
        """For each plan, the number of the first rule of its label that it lands in, or -1."""
        meets = self._mends[:, plans].sum(axis=2) == self._broken.sum(axis=1, keepdims=True)
        # A row that is in a rule already is one of its exceptions, so that rule promises nothing.
        meets &= (self.targets.labels[:, None] == labels) & self._broken.any(axis=1, keepdims=True)
        first = np.vstack([meets, np.ones(len(plans), bool)]).argmax(axis=0)
        return np.where(first < len(meets), first, -1)

    def into_rules(self, allowed: BoolArray) -> list[list[int]]:
        """For each rule within reach, the cheapest moves that lead into it."""
        plans = []
        for broken, allows in zip(self._broken, self.targets.allows, strict=True):
            costs = np.where(allows & allowed[:-1], self.costs[:-1], np.inf)
            spans = [slice(*self.stops.starts[n : n + 2]) for n in np.flatnonzero(broken)]
            if len(spans) <= MOST_MOVES and all(np.isfinite(costs[span]).any() for span in spans):
                plans.append([span.start + int(costs[span].argmin()) for span in spans])
        return plans

    def further(self, plans: IntArray, steps: int) -> IntArray:
        """The plans with each number or date going on by up to so many values."""
        starts, columns = self.stops.starts, self.columns[plans]
        moved = plans + steps * self.directions[plans]
        inside = moved.clip(starts[columns], starts[columns + 1] - 1)
        return np.where(self._is_measure[plans], inside, plans)

    def nudged(self, plan: IntArray, rule: int, count: int) -> IntArray:
        """Copies of the changed row with its numbers and dates a little off, inside the rule."""
        stops, rng = self.stops, np.random.default_rng(0)
        codes, heights = self.codes(np.tile(plan, (count, 1))), self._heights.copy()
        moves = plan[plan != STAY]
        heights[self.columns[moves]] = stops.heights[moves]
        for number, one in enumerate(stops.each):
            if one.column.kind != "category" and len(one.cells) and not np.isnan(heights[number]):
                aims = heights[number] + rng.normal(0, _NUDGE, count)
                nearest = np.abs(one.heights - aims[:, None]).argmin(axis=1)
                is_nearer = np.abs(one.heights[nearest] - aims) < np.abs(heights[number] - aims)
                taken = is_nearer & self.targets.allows[rule, stops.starts[number] + nearest]
                codes[taken, stops.places[number]] = one.codes[nearest[taken]]
        return codes
