"""KL-LUCB (Kaufmann and Kalyanakrishnan, 2013): pick the most precise of several rules."""

import math
from dataclasses import dataclass

import numpy as np

from fastanchors_core.search.bounds import kl_bounds
from fastanchors_core.search.inquiry import Inquiry, Search
from fastanchors_core.search.space import Rule
from fastanchors_core.types import BoolArray, IntArray

TOLERANCE = 0.15
BATCH = 100
# The exploration rate's constants, from the paper's Theorem 1.
_RATE_SCALE = 405.5
_RATE_POWER = 1.1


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


def pull(inquiry: Inquiry, arms: list[Arm], count: int) -> Search[None]:
    """Give each arm `count` more samples, in one request."""
    answers = yield from inquiry.ask([(arm.rule, count) for arm in arms])
    for arm, answer in zip(arms, answers, strict=True):
        arm.levels = np.concatenate([arm.levels, answer.levels])
        arm.agrees = np.concatenate([arm.agrees, answer.agrees])


def exploration_level(arm_count: int, turn: int, delta: float) -> float:
    """The level for `kl_bounds` at which all arms' bounds hold in all turns, from 1."""
    rate = math.log(_RATE_SCALE * arm_count * turn**_RATE_POWER / delta)
    return rate + math.log(rate)


def best_arms(inquiry: Inquiry, arms: list[Arm], keep: int) -> Search[list[Arm]]:
    """The `keep` most precise arms, to within the tolerance, best first."""
    if unseen := [arm for arm in arms if not len(arm.agrees)]:
        yield from pull(inquiry, unseen, 1)
    turn = 1
    while True:
        hits = np.array([arm.hits for arm in arms])
        draws = np.array([len(arm.agrees) for arm in arms])
        ranking = np.argsort(-hits / np.maximum(draws, 1), kind="stable")
        leaders, others = ranking[:keep], ranking[keep:]
        if not len(others):
            break
        lower, upper = kl_bounds(hits, draws, exploration_level(len(arms), turn, inquiry.delta))
        weakest, challenger = leaders[lower[leaders].argmin()], others[upper[others].argmax()]
        if upper[challenger] - lower[weakest] <= TOLERANCE:
            break
        yield from pull(inquiry, [arms[weakest], arms[challenger]], BATCH)
        turn += 1
    return [arms[number] for number in leaders]
