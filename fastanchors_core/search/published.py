"""Anchors as published: a beam search in which KL-LUCB picks each condition."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastanchors_core.events import Precision, Rival, Step
from fastanchors_core.search.bounds import estimate, kl_bounds
from fastanchors_core.search.space import Rule
from fastanchors_core.search.state import Outcome, Search, SearchState
from fastanchors_core.types import BoolArray, IntArray

TOLERANCE = 0.15
BATCH = 100
# The exploration rate's constants, from the paper's Theorem 1.
_RATE_SCALE = 405.5
_RATE_POWER = 1.1
SLACK = 0.05  # a rule passes once its lower bound is within this of the target
RIVALS_SHOWN = 3


@dataclass(eq=False)
class Arm:
    """A candidate rule and every sample that counts for it, its own or inherited."""

    rule: Rule
    added: int | None
    coverage: float
    levels: IntArray
    agrees: BoolArray
    parent: "Arm | None" = None

    @property
    def hits(self) -> int:
        """On how many samples the prediction held."""
        return int(np.count_nonzero(self.agrees))

    @property
    def lineage(self) -> "list[Arm]":
        """The arms that this one grew through, ending with itself."""
        return [*self.parent.lineage, self] if self.parent else [self]

    @property
    def mean(self) -> float:
        """The estimated precision."""
        return self.hits / max(len(self.agrees), 1)


def pull(state: SearchState, arms: list[Arm], count: int) -> Search[None]:
    """Give each arm `count` more samples, in one request."""
    answers = yield from state.ask([(arm.rule, count) for arm in arms])
    for arm, answer in zip(arms, answers, strict=True):
        arm.levels = np.concatenate([arm.levels, answer.levels])
        arm.agrees = np.concatenate([arm.agrees, answer.agrees])


def exploration_level(arm_count: int, turn: int, delta: float) -> float:
    """The level for `kl_bounds` at which all arms' bounds hold in all turns, from 1."""
    rate = math.log(_RATE_SCALE * arm_count * turn**_RATE_POWER / delta)
    return rate + math.log(rate)


def best_arms(state: SearchState, arms: list[Arm], keep: int) -> Search[list[Arm]]:
    """The `keep` most precise arms, to within the tolerance, best first."""
    if unseen := [arm for arm in arms if not len(arm.agrees)]:
        yield from pull(state, unseen, 1)
    turn = 1
    while True:
        hits = np.array([arm.hits for arm in arms])
        draws = np.array([len(arm.agrees) for arm in arms])
        ranking = np.argsort(-hits / np.maximum(draws, 1), kind="stable")
        leaders, others = ranking[:keep], ranking[keep:]
        if not len(others):
            break
        lower, upper = kl_bounds(hits, draws, exploration_level(len(arms), turn, state.delta))
        weakest, challenger = leaders[lower[leaders].argmin()], others[upper[others].argmax()]
        if upper[challenger] - lower[weakest] <= TOLERANCE:
            break
        yield from pull(state, [arms[weakest], arms[challenger]], BATCH)
        turn += 1
    return [arms[number] for number in leaders]


def published_search(
    state: SearchState, borrowed: Rule | None = None, beam_width: int = 1
) -> Search[Outcome]:
    """Grow a rule one condition at a time, from nothing (`vanilla`) or `borrowed` (`paper`)."""
    start = _fresh_arm(state, ())
    if state.neighbourhood.base_rate is None:
        yield from pull(state, [start], BATCH)
        while start.mean > state.target and _lower(state, start) < state.target - TOLERANCE:
            yield from pull(state, [start], BATCH)
    empty = state.measured(())
    if empty and (empty.lower or 0.0) >= state.target:
        return Outcome("estimated", (), empty)

    if borrowed:
        start = _fresh_arm(state, borrowed)
    if not len(start.agrees):
        yield from pull(state, [start], BATCH)
    if borrowed:
        precision = yield from _settle(state, start, state.delta)
        yield state.step("HT", None, borrowed, precision)
        if _passes(state, precision):
            return Outcome("estimated", borrowed, precision)
    return (yield from _grow(state, start, beam_width, widest_of_all=borrowed is not None))


def first_arms(state: SearchState) -> list[Arm]:
    """The candidates for a rule's first condition, without samples."""
    return _extensions(state, [_fresh_arm(state, ())], wider_than=-1.0)


def published_test(state: SearchState, rule: Rule) -> Search[bool]:
    """Whether the search would accept this rule, on fresh samples."""
    arm = _fresh_arm(state, rule)
    yield from pull(state, [arm], BATCH)
    return _passes(state, (yield from _settle(state, arm, state.delta)))


def _grow(state: SearchState, start: Arm, beam_width: int, widest_of_all: bool) -> Search[Outcome]:
    delta = state.delta / (1 + (beam_width - 1) * len(state.neighbourhood.space))
    beam, tried = [start], [start]
    anchor: Arm | None = None
    while arms := _extensions(state, beam, wider_than=anchor.coverage if anchor else -1.0):
        beam = yield from best_arms(state, arms, beam_width)
        for arm in beam:
            yield from _settle(state, arm, delta)
        tried += beam
        passing = [
            arm
            for arm in (arms if widest_of_all else beam)
            if arm.mean >= state.target and _passes(state, _precision(arm, delta))
        ]
        if passing:
            anchor = max(passing, key=lambda arm: arm.coverage)
        if passing or anchor is None:
            leader = anchor or beam[0]
            rivals = _rivals(state, [arm for arm in arms if arm is not leader])
            yield state.step("add", leader.added, leader.rule, _precision(leader, delta), rivals)
    if anchor:
        return Outcome("estimated", anchor.rule, _precision(anchor, delta))
    best = max(tried, key=lambda arm: _lower(state, arm))
    yield from _steps_between(state, beam[0], best, delta)
    return Outcome("unreached", best.rule, _precision(best, delta), state.unreached_reason())


def _steps_between(state: SearchState, shown: Arm, goal: Arm, delta: float) -> Iterator[Step]:
    """Back from the last rule shown to the one returned, so that the steps end at the result."""
    for arm in reversed(shown.lineage):
        if arm.parent and arm not in goal.lineage:
            yield state.step("drop", arm.added, arm.parent.rule, _precision(arm.parent, delta))
    for arm in goal.lineage:
        if arm not in shown.lineage:
            yield state.step("add", arm.added, arm.rule, _precision(arm, delta))


def _fresh_arm(state: SearchState, rule: Rule) -> Arm:
    no_levels = np.zeros((0, state.neighbourhood.space.feature_count), dtype=np.int32)
    return Arm(rule, None, state.neighbourhood.reach(rule)[0], no_levels, np.zeros(0, dtype=bool))


def _extensions(state: SearchState, beam: list[Arm], wider_than: float) -> list[Arm]:
    """Each beam rule plus each condition. A child inherits the parent's samples that meet it."""
    space = state.neighbourhood.space
    arms: dict[Rule, Arm] = {}
    for parent in beam:
        coverages, _ = state.neighbourhood.reach_of_extensions(parent.rule)
        held = space.held(parent.levels, np.arange(len(space)))
        for condition, coverage in enumerate(coverages[:-1].tolist()):
            rule = space.adding(parent.rule, condition)
            is_new = rule != parent.rule and rule not in arms
            if is_new and coverage > wider_than and state.allows(rule):
                meets = held[:, condition]
                arms[rule] = Arm(
                    rule, condition, coverage, parent.levels[meets], parent.agrees[meets], parent
                )
    return list(arms.values())


def _settle(state: SearchState, arm: Arm, delta: float) -> Search[Precision]:
    """Sample until the arm is on one side of the target, give or take the slack."""
    while True:
        precision = _precision(arm, delta)
        may_pass = arm.mean >= state.target or (precision.upper or 0.0) >= state.target + SLACK
        if _passes(state, precision) or not may_pass:
            return precision
        yield from pull(state, [arm], BATCH)


def _passes(state: SearchState, precision: Precision) -> bool:
    return precision.value >= state.target and (precision.lower or 0.0) > state.target - SLACK


def _precision(arm: Arm, delta: float) -> Precision:
    return estimate(arm.hits, len(arm.agrees), delta)


def _lower(state: SearchState, arm: Arm) -> float:
    return _precision(arm, state.delta).lower or 0.0


def _rivals(state: SearchState, arms: list[Arm]) -> tuple[Rival, ...]:
    return tuple(
        Rival(state.neighbourhood.conditions[arm.added], arm.mean, arm.coverage)
        for arm in sorted(arms, key=lambda arm: -arm.mean)[:RIVALS_SHOWN]
        if arm.added is not None
    )
