"""Single parts of the real search, run on the toy and watched from outside."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fastanchors_core.bank.horizontal import carry_over
from fastanchors_core.demo.toy import Point, judged, toy_explainer
from fastanchors_core.events import Precision
from fastanchors_core.explainers.tabular import domain_of
from fastanchors_core.search.bounds import kl_bounds
from fastanchors_core.search.certificate import Certifier
from fastanchors_core.search.effort import ONLINE
from fastanchors_core.search.inquiry import Inquiry, Search
from fastanchors_core.search.lucb import best_arms, exploration_level
from fastanchors_core.search.published import first_arms, published_test
from fastanchors_core.settings import Settings
from fastanchors_core.types import Conditions

T = TypeVar("T")


@dataclass(frozen=True)
class Candidate:
    """What KL-LUCB knows of one first condition."""

    conditions: Conditions
    precision: Precision
    samples: int
    was_sampled: bool


@dataclass(frozen=True)
class Round:
    """The candidates after one round, and that round's samples."""

    candidates: list[Candidate]
    samples: pd.DataFrame

    @property
    def leader(self) -> Candidate:
        """The one that looks most precise."""
        return max(self.candidates, key=lambda one: one.precision.value)

    @property
    def doubt(self) -> float:
        """By how much another candidate might still beat the leader."""
        leader = self.leader
        others = (one.precision.upper or 0.0 for one in self.candidates if one is not leader)
        return max(0.0, max(others) - (leader.precision.lower or 0.0))


def lucb_rounds(point: Point) -> list[Round]:
    """How `vanilla` picks a rule's first condition. Round 0 gives each candidate one sample."""
    domain, rounds = domain_of(toy_explainer()), list[Round]()
    around = domain.neighbourhood(domain.read(point._asdict()), point.label, False, ())
    inquiry = Inquiry(around, np.random.default_rng(0), Settings.precision, Settings.delta)
    arms = first_arms(inquiry)

    def note(samples: pd.DataFrame) -> None:
        hits, draws = np.array([(arm.hits, len(arm.agrees)) for arm in arms]).T
        level = exploration_level(len(arms), len(rounds) + 1, inquiry.delta)
        before = [one.samples for one in rounds[-1].candidates] if rounds else draws.tolist()
        bounds = [side.tolist() for side in kl_bounds(hits, draws, level)]
        candidates = [
            Candidate(inquiry.conditions(arm.rule), Precision(arm.mean, low, high), n, n > was)
            for arm, low, high, n, was in zip(arms, *bounds, draws.tolist(), before, strict=True)
        ]
        rounds.append(Round(candidates, samples))

    _answered(best_arms(inquiry, arms, keep=1), inquiry, point, note)
    return rounds


def repeated_tests(
    point: Point, conditions: Conditions, target: float, count: int
) -> dict[str, pd.DataFrame]:
    """One rule under the test of `vanilla` and under that of `fast`, each so many times.

    A try has the `precision` that it measured, its `samples`, and whether it `passed`.
    """
    domain = domain_of(toy_explainer())
    item, lent = domain.read(point._asdict()), domain.read_conditions(conditions)
    around = domain.neighbourhood(item, point.label, True, lent)

    def attempt(method: str, seed: int) -> dict[str, Any]:
        inquiry = Inquiry(around, np.random.default_rng(seed), target, Settings.delta)
        rule, _ = carry_over(domain, inquiry, lent, item, item)
        if method == "vanilla":
            passed = _answered(published_test(inquiry, rule), inquiry, point)
        else:
            test = Certifier(inquiry, ONLINE.pace).test(rule, ONLINE.aim * (1 - target))
            passed = _answered(test, inquiry, point).passed
        hits, draws = inquiry.tallies[rule]
        return {"precision": hits / draws, "samples": draws, "passed": passed}

    return {
        method: pd.DataFrame([attempt(method, seed) for seed in range(count)])
        for method in ("vanilla", "fast")
    }


def _answered(
    search: Search[T],
    inquiry: Inquiry,
    point: Point,
    watch: Callable[[pd.DataFrame], None] = lambda _: None,
) -> T:
    """Run a search that takes no steps. `watch` gets each batch once the search has used it."""
    request: Any = next(search)
    while True:
        samples = judged(point, inquiry.around.inputs(request.codes))
        try:
            request = search.send(samples["keeps"].to_numpy())
        except StopIteration as finished:
            result: T = finished.value
            return result
        finally:
            watch(samples)
