"""The search for plans that change the model's answer, in a handful of calls.

It tries single moves, adds up their gains to propose pairs and triples, climbs on from the most
promising if those fail, shrinks what works, and last has the model itself confirm each.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.leaning import Leaning
from fastanchors_core.domains.tabular.recourse.moves import MOST_MOVES, STAY, Moves
from fastanchors_core.search.scheduler import Work
from fastanchors_core.types import BoolArray, FloatArray, IntArray, Label

MOST_WAYS = 3
_FIRST_TRIED, _SMALLER_TRIED = 8, 20  # values of a column in one direction
_COLUMNS_COMBINED, _MOVES_COMBINED = 10, 4
_SETS_TRIED = 40  # pairs of columns, and triples
_CLIMBS, _CLIMBERS = 3, 6
_SHRINKS, _LEADERS = 4, 5
_RANDOM_PLANS = 4000
_TIE_BREAK = 0.02  # the weight of the prior beside real scores, which can be flat
_OPTIONS = np.array([0, 1, 2, 4, 8, 16])  # of a set of columns, by cost
_OVERSHOOTS, _NUDGES, _STEADY = 3, 24, 0.95
# In changed columns: for landing in a rule, failing on overshoot, and sharing a column.
_RULE_BONUS, _BRITTLE_COST, _OVERLAP_COST = 1.0, 1.5, 0.5


@dataclass(frozen=True)
class Found:
    """A plan that the model has confirmed."""

    moves: tuple[int, ...]
    label: Label
    rule: int | None  # among the targets


class Search:
    """For one row with this `label`. `wanted` is the class to reach, or None for any other."""

    def __init__(
        self,
        moves: Moves,
        allowed: BoolArray,
        leaning: Leaning,
        guesses: FloatArray,
        goal: tuple[Label, Label | None],
    ) -> None:
        self._moves, self._allowed, self._leaning, self._guesses = moves, allowed, leaning, guesses
        self._label, self._wanted = goal
        self._number_of: dict[tuple[int, ...], int] = {}
        self._plans: IntArray = np.zeros((0, MOST_MOVES), dtype=int)
        self._labels: Any = np.zeros(0, dtype=object)
        self._leads: FloatArray = np.zeros(0)  # above 0 about where the answer changes

    def run(self) -> Work[list[Found]]:
        """The best few, no two of them alike."""
        if not self._allowed.any():
            return []
        coarse = [move for side in self._sides() for move in _thinned(side, _FIRST_TRIED)]
        yield from self._try([[], *([move] for move in coarse)])
        yield from self._try(
            [*self._combined(), *self._moves.into_rules(self._allowed), *self._smaller()]
        )
        for _ in range(_CLIMBS):
            if not self._works().any():
                yield from self._try(self._climbed(coarse))
        if not self._works().any():
            yield from self._try(
                [*([move] for move in np.flatnonzero(self._allowed).tolist()), *self._at_random()]
            )
        for _ in range(_SHRINKS):
            yield from self._try(self._smaller())
        return (yield from self._confirmed())

    def _try(self, proposed: Iterable[Sequence[int]]) -> Work[None]:
        padded = (
            tuple(sorted([*moves, *[STAY] * (MOST_MOVES - len(moves))])) for moves in proposed
        )
        if not (new := [plan for plan in dict.fromkeys(padded) if plan not in self._number_of]):
            return
        self._number_of |= {plan: len(self._plans) + n for n, plan in enumerate(new)}
        plans, moves, wanted = np.array(new), self._moves, self._wanted
        aim = self._label if wanted is None else wanted
        labels, leads = yield from self._leaning.leads(moves.batch(moves.codes(plans)), aim)
        guesses = self._guesses[plans].sum(axis=1)
        if leads is None:
            leads = guesses - self._guesses.max() / 2
        else:
            leads = (-leads if wanted is None else leads) + _TIE_BREAK * guesses
        self._plans, self._leads = np.vstack([self._plans, plans]), np.append(self._leads, leads)
        self._labels = np.append(self._labels, labels)

    def _is_goal(self, labels: Any) -> BoolArray:
        return np.asarray(labels != self._label if self._wanted is None else labels == self._wanted)

    def _works(self) -> BoolArray:
        return np.asarray(self._is_goal(self._labels) & (self._plans[:, -1] != STAY))

    # Proposing

    def _sides(self) -> Iterator[IntArray]:
        """The allowed moves in one column and direction, the cheapest first. Levels come singly."""
        moves, allowed = self._moves, np.flatnonzero(self._allowed)
        sides = 3 * moves.columns[allowed] + moves.directions[allowed]
        for side in np.unique(sides):
            members = allowed[sides == side]
            members = members[np.argsort(moves.costs[members], stable=True)]
            is_level = moves.stops.each[moves.columns[members[0]]].column.kind == "category"
            yield from members[:, None] if is_level else [members]

    def _helpful(self) -> tuple[IntArray, FloatArray]:
        """Of the columns that help most, a few moves each that no cheaper one beats, with gains."""
        tried = np.flatnonzero(~self._works() & (self._leads > self._leads[0]))
        tried = tried[np.argsort(self._moves.costs[self._plans[tried, -1]], stable=True)]
        columns, fronts = self._moves.columns[self._plans[tried, -1]], []
        for column in np.unique(columns):
            own = tried[columns == column]
            _, records = np.unique(np.maximum.accumulate(self._leads[own]), return_index=True)
            fronts.append(_thinned(own[records], _MOVES_COMBINED))
        fronts.sort(key=lambda front: -self._leads[front[-1]])
        chosen = np.concatenate([np.zeros(0, int), *fronts[:_COLUMNS_COMBINED]])
        return self._plans[chosen, -1], self._leads[chosen] - self._leads[0]

    def _combined(self) -> Iterator[list[int]]:
        """Per set of columns: the cheapest moves that should suffice, and the strongest."""
        moves, gains = self._helpful()
        for size in range(2, min(MOST_MOVES, len(moves)) + 1):
            picks = np.indices([len(moves)] * size).reshape(size, -1).T
            columns = self._moves.columns[moves][picks]
            picks = picks[is_rising := (np.diff(columns) > 0).all(axis=1)]
            sets = columns[is_rising] @ len(self._moves.costs) ** np.arange(size)
            leads = self._leads[0] + gains[picks].sum(axis=1)
            costs = self._moves.costs[moves][picks].sum(axis=1)
            for bar in (0, -self._leads[0] / 4, np.inf):
                order = np.lexsort((np.where(leads > bar, costs, -leads), leads <= bar))
                firsts = np.sort(np.unique(sets[order], return_index=True)[1])
                yield from moves[picks[order[firsts[:_SETS_TRIED]]]].tolist()

    def _climbed(self, coarse: list[int]) -> Iterator[list[int]]:
        """The plans that came closest, with each move added or put in the place of another."""
        columns, starts = self._moves.columns, dict[tuple[int, ...], None]()
        _, firsts = np.unique(
            columns[self._plans[order := np.argsort(-self._leads, stable=True)]],
            axis=0,
            return_index=True,
        )
        for plan in self._plans[order[np.sort(firsts)[:_CLIMBERS]]].tolist():
            starts |= dict.fromkeys(combinations(plan, MOST_MOVES - 1))
        for start in list(starts)[: 2 * _CLIMBERS]:
            taken = columns[list(start)].tolist()
            yield from ([*start, move] for move in coarse if columns[move] not in taken)

    def _at_random(self) -> list[list[int]]:
        """For a model whose scores lead nowhere. Each column is as likely as any other."""
        allowed, rng = np.flatnonzero(self._allowed), np.random.default_rng(0)
        _, starts, counts = np.unique(self._moves.columns[allowed], True, return_counts=True)
        columns = rng.random((_RANDOM_PLANS, len(starts))).argsort(axis=1)[:, :MOST_MOVES]
        plans: list[list[int]] = allowed[starts[columns] + rng.integers(counts[columns])].tolist()
        return plans

    def _smaller(self) -> Iterator[list[int]]:
        """The leaders, with one move left out or made smaller."""
        moves = self._moves
        for options in self._leaders():
            plan = [move for move in self._plans[options[0]].tolist() if move != STAY]
            for move in plan:
                rest = [other for other in plan if other != move]
                is_alike = (moves.columns == moves.columns[move]) & self._allowed
                is_alike &= moves.directions == moves.directions[move]
                cheaper = np.flatnonzero(is_alike & (moves.costs < moves.costs[move]))
                cheaper = cheaper[np.argsort(moves.costs[cheaper], stable=True)]
                tried = {*_thinned(cheaper, _SMALLER_TRIED), *cheaper[-_SMALLER_TRIED // 2 :]}
                yield from (rest, *([*rest, other] for other in sorted(tried)))

    # Choosing

    def _leaders(self) -> list[IntArray]:
        """For each of the best sets of columns, the plans that work, the cheapest first."""
        working = np.flatnonzero(works := self._works())
        working = working[[not self._has_spare_move(n, works) for n in working.tolist()]]
        plans = self._plans[working]
        costs = self._moves.cost(plans)
        in_rule = self._moves.rules_met(plans, self._labels[working]) >= 0
        sets = [frozenset(columns) - {STAY} for columns in self._moves.columns[plans].tolist()]
        order = np.argsort(costs, stable=True).tolist()
        return [
            working[[n for n in order if sets[n] == sets[best]]]
            for best in _different(sets, costs - _RULE_BONUS * in_rule, _LEADERS)
        ]

    def _has_spare_move(self, number: int, works: BoolArray) -> bool:
        rests = _rests(self._plans[number])
        return any(works[self._number_of[rest]] for rest in rests if rest in self._number_of)

    def _finalists(self) -> Work[IntArray]:
        """A few plans of each leader. None has a move that it would work without."""
        while True:
            chosen = []
            for options in self._leaders():
                rules = self._moves.rules_met(self._plans[options], self._labels[options])
                for some, places in ((options, _OPTIONS), (options[rules >= 0], _OPTIONS[:-1])):
                    chosen += some[places[places < len(some)]].tolist()
            known = len(self._plans)
            yield from self._try(rest for number in chosen for rest in _rests(self._plans[number]))
            if not self._works()[known:].any():
                return np.unique(np.array(chosen, dtype=int))

    def _confirmed(self) -> Work[list[Found]]:
        """One call of the model's own `predict`: on the finalists, past them, and around them."""
        if not len(numbers := (yield from self._finalists())):
            return []
        moves, plans, expected = self._moves, self._plans[numbers], self._labels[numbers]
        rules = moves.rules_met(plans, expected)
        inside = np.flatnonzero(rules >= 0)
        parts = [moves.codes(moves.further(plans, steps)) for steps in range(1 + _OVERSHOOTS)]
        parts += [moves.nudged(plans[n], rules[n], _NUDGES) for n in inside]
        labels = yield from self._leaning.labels(moves.batch(np.concatenate(parts)))
        onward, nudged = np.split(labels, [(1 + _OVERSHOOTS) * len(plans)])
        holds = onward.reshape(-1, len(plans)) == expected
        steadiness = (nudged.reshape(-1, _NUDGES) == expected[inside, None]).mean(axis=1)
        rules[inside[steadiness < _STEADY]] = -1
        costs = moves.cost(plans) - _RULE_BONUS * (rules >= 0)
        costs = np.where(holds[0], costs + _BRITTLE_COST * (~holds[1:]).mean(axis=0), np.inf)
        sets = [frozenset(columns) - {STAY} for columns in moves.columns[plans].tolist()]
        return [
            Found(
                tuple(move for move in plans[n].tolist() if move != STAY),
                expected[n],
                int(rules[n]) if rules[n] >= 0 else None,
            )
            for n in _different(sets, costs, MOST_WAYS)
        ]


def _thinned(members: IntArray, count: int) -> Any:
    """So many, evenly spaced, with the first and the last."""
    if len(members) <= count:
        return members
    return members[np.linspace(0, len(members) - 1, count).round().astype(int)]


def _rests(plan: IntArray) -> list[tuple[int, ...]]:
    """The plans that have some of its moves, but not all."""
    moves = [move for move in plan.tolist() if move != STAY]
    return [
        (*[STAY] * (MOST_MOVES - size), *some)
        for size in range(1, len(moves))
        for some in combinations(moves, size)
    ]


def _different(sets: list[frozenset[int]], costs: FloatArray, count: int) -> list[int]:
    """The cheapest in turn. One that has all the columns of an earlier one is no other way."""
    chosen, costs = list[int](), costs.copy()
    while len(chosen) < count and np.isfinite(costs).any():
        chosen.append(best := int(costs.argmin()))
        costs += [
            np.inf if sets[best] <= columns else _OVERLAP_COST * len(sets[best] & columns)
            for columns in sets
        ]
    return chosen
