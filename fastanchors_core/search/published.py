"""Anchors as published (Ribeiro, Singh and Guestrin, 2018): the search of `vanilla` and `paper`."""

from collections.abc import Iterator

import numpy as np

from fastanchors_core.events import Precision, Rival, Step
from fastanchors_core.search.bounds import estimate
from fastanchors_core.search.inquiry import Inquiry, Outcome, Search
from fastanchors_core.search.lucb import BATCH, TOLERANCE, Arm, best_arms, pull
from fastanchors_core.search.space import Rule

SLACK = 0.05  # a rule passes once its lower bound is within this of the target
RIVALS_SHOWN = 3


def published_search(
    inquiry: Inquiry, borrowed: Rule | None = None, beam_width: int = 1
) -> Search[Outcome]:
    """Grow a rule one condition at a time, from nothing (`vanilla`) or `borrowed` (`paper`)."""
    start = _fresh_arm(inquiry, ())
    if inquiry.around.base_rate is None:
        yield from pull(inquiry, [start], BATCH)
        while start.mean > inquiry.target and _lower(inquiry, start) < inquiry.target - TOLERANCE:
            yield from pull(inquiry, [start], BATCH)
    empty = inquiry.measured(())
    if empty and (empty.lower or 0.0) >= inquiry.target:
        return Outcome("estimated", (), empty)

    if borrowed:
        start = _fresh_arm(inquiry, borrowed)
    if not len(start.agrees):
        yield from pull(inquiry, [start], BATCH)
    if borrowed:
        precision = yield from _settle(inquiry, start, inquiry.delta)
        yield inquiry.step("HT", None, borrowed, precision)
        if _passes(inquiry, precision):
            return Outcome("estimated", borrowed, precision)
    return (yield from _grow(inquiry, start, beam_width, widest_of_all=borrowed is not None))


def first_arms(inquiry: Inquiry) -> list[Arm]:
    """The candidates for a rule's first condition, without samples."""
    return _extensions(inquiry, [_fresh_arm(inquiry, ())], wider_than=-1.0)


def published_test(inquiry: Inquiry, rule: Rule) -> Search[bool]:
    """Whether the search would accept this rule, on fresh samples."""
    arm = _fresh_arm(inquiry, rule)
    yield from pull(inquiry, [arm], BATCH)
    return _passes(inquiry, (yield from _settle(inquiry, arm, inquiry.delta)))


def _grow(inquiry: Inquiry, start: Arm, beam_width: int, widest_of_all: bool) -> Search[Outcome]:
    delta = inquiry.delta / (1 + (beam_width - 1) * len(inquiry.around.space))
    beam, tried = [start], [start]
    anchor: Arm | None = None
    while arms := _extensions(inquiry, beam, wider_than=anchor.coverage if anchor else -1.0):
        beam = yield from best_arms(inquiry, arms, beam_width)
        for arm in beam:
            yield from _settle(inquiry, arm, delta)
        tried += beam
        passing = [
            arm
            for arm in (arms if widest_of_all else beam)
            if arm.mean >= inquiry.target and _passes(inquiry, _precision(arm, delta))
        ]
        if passing:
            anchor = max(passing, key=lambda arm: arm.coverage)
        if passing or anchor is None:
            leader = anchor or beam[0]
            rivals = _rivals(inquiry, [arm for arm in arms if arm is not leader])
            yield inquiry.step("add", leader.added, leader.rule, _precision(leader, delta), rivals)
    if anchor:
        return Outcome("estimated", anchor.rule, _precision(anchor, delta))
    best = max(tried, key=lambda arm: _lower(inquiry, arm))
    yield from _steps_between(inquiry, beam[0], best, delta)
    return Outcome("unreached", best.rule, _precision(best, delta), inquiry.unreached_reason())


def _steps_between(inquiry: Inquiry, shown: Arm, goal: Arm, delta: float) -> Iterator[Step]:
    """Back from the last rule shown to the one returned, so that the steps end at the result."""
    for arm in reversed(shown.lineage):
        if arm.parent and arm not in goal.lineage:
            yield inquiry.step("drop", arm.added, arm.parent.rule, _precision(arm.parent, delta))
    for arm in goal.lineage:
        if arm not in shown.lineage:
            yield inquiry.step("add", arm.added, arm.rule, _precision(arm, delta))


def _fresh_arm(inquiry: Inquiry, rule: Rule) -> Arm:
    no_levels = np.zeros((0, inquiry.around.space.feature_count), dtype=np.int32)
    return Arm(rule, None, inquiry.around.reach(rule)[0], no_levels, np.zeros(0, dtype=bool))


def _extensions(inquiry: Inquiry, beam: list[Arm], wider_than: float) -> list[Arm]:
    """Each beam rule plus each condition. A child inherits the parent's samples that meet it."""
    space = inquiry.around.space
    arms: dict[Rule, Arm] = {}
    for parent in beam:
        coverages, _ = inquiry.around.reach_of_extensions(parent.rule)
        held = space.held(parent.levels, np.arange(len(space)))
        for condition, coverage in enumerate(coverages[:-1].tolist()):
            rule = space.adding(parent.rule, condition)
            is_new = rule != parent.rule and rule not in arms
            if is_new and coverage > wider_than and inquiry.allows(rule):
                meets = held[:, condition]
                arms[rule] = Arm(
                    rule, condition, coverage, parent.levels[meets], parent.agrees[meets], parent
                )
    return list(arms.values())


def _settle(inquiry: Inquiry, arm: Arm, delta: float) -> Search[Precision]:
    """Sample until the arm is on one side of the target, give or take the slack."""
    while True:
        precision = _precision(arm, delta)
        may_pass = arm.mean >= inquiry.target or (precision.upper or 0.0) >= inquiry.target + SLACK
        if _passes(inquiry, precision) or not may_pass:
            return precision
        yield from pull(inquiry, [arm], BATCH)


def _passes(inquiry: Inquiry, precision: Precision) -> bool:
    return precision.value >= inquiry.target and (precision.lower or 0.0) > inquiry.target - SLACK


def _precision(arm: Arm, delta: float) -> Precision:
    return estimate(arm.hits, len(arm.agrees), delta)


def _lower(inquiry: Inquiry, arm: Arm) -> float:
    return _precision(arm, inquiry.delta).lower or 0.0


def _rivals(inquiry: Inquiry, arms: list[Arm]) -> tuple[Rival, ...]:
    return tuple(
        Rival(inquiry.around.conditions[arm.added], arm.mean, arm.coverage)
        for arm in sorted(arms, key=lambda arm: -arm.mean)[:RIVALS_SHOWN]
        if arm.added is not None
    )
