"""A loan model on two columns, in which a rule is a box and its true precision can be counted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.stats.qmc import Halton

from fastanchors_core.bank.retrieval import carry_over
from fastanchors_core.domains.tabular.conditions import ColumnCondition, by_column
from fastanchors_core.events import Precision
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import TabularExplainer, domain_of
from fastanchors_core.models.batches import decoded
from fastanchors_core.search.bounds import kl_bounds
from fastanchors_core.search.certificate import Certifier
from fastanchors_core.search.guided.tuning import TABLE
from fastanchors_core.search.published import (
    best_arms,
    exploration_level,
    first_arms,
    published_test,
)
from fastanchors_core.search.state import Search, SearchState
from fastanchors_core.settings import Settings
from fastanchors_core.types import BoolArray, Conditions, FloatArray

SIDE = 100  # both columns run from 0 to this
_ROWS, _GRID = 1500, 2
_SAMPLES_SHOWN = 200
T = TypeVar("T")


class Point(NamedTuple):
    """One applicant."""

    income: float
    debt: float

    @property
    def label(self) -> str:
        """The model's answer."""
        return "approve" if margin(*self) > 0 else "deny"


@dataclass(frozen=True)
class Box:
    """A rule, with its exact precision and coverage."""

    conditions: Conditions
    precision: float
    coverage: float


def margin(income: Any, debt: Any) -> Any:
    """Positive where the model approves: under an S-shaped curve, except in one small pocket."""
    allowed_debt = 4 + 84 / (1 + np.exp((45 - income) / 13))
    to_pocket = np.sqrt((income - 84) ** 2 + (debt - 14) ** 2)  # np.hypot is slow on a grid
    return np.minimum(allowed_debt - debt, to_pocket - 7)


def toy_model(rows: pd.DataFrame) -> Any:
    """The label of each row."""
    approved = margin(rows["income"].to_numpy(), rows["debt"].to_numpy()) > 0
    return np.where(approved, "approve", "deny")


@cache
def toy_rows() -> pd.DataFrame:
    """Applicants spread evenly, so that a box's coverage is about its area."""
    values = np.random.default_rng(0).uniform(0, SIDE, (_ROWS, len(Point._fields)))
    return pd.DataFrame(values.round(2), columns=list(Point._fields))


@cache
def toy_explainer() -> TabularExplainer:
    """The real explainer, on the toy."""
    return TabularExplainer(toy_model, toy_rows(), model_id="toy")


@cache
def grid_explainer() -> TabularExplainer:
    """For HT and VT. On a grid of thresholds, even a box in the pocket has a width."""
    grid: Any = {name: {"cuts": list(range(_GRID, SIDE, _GRID))} for name in Point._fields}
    return TabularExplainer(toy_model, toy_rows(), columns=grid, model_id="toy")


def toy_bank(count: int) -> RuleBank:
    """Its prototypes spread evenly, and a larger bank holds those of every smaller one."""
    spots = SIDE * Halton(len(Point._fields), scramble=False).fast_forward(1).random(count)
    prototypes = pd.DataFrame(spots.round(), columns=list(Point._fields))
    return grid_explainer().pretrain(prototypes, count, progress=False)


def shrinking_boxes(point: Point) -> list[Box]:
    """Squares around the point, from the one that holds every row down to a tiny one."""
    widest = int(max(*point, *(SIDE - value for value in point)))
    return [box_of(point, _square(point, reach)) for reach in range(widest, 0, -1)]


def box_just_below(point: Point, target: float) -> Box:
    """Of the squares that hold the point, at their centre or a corner, the best that misses τ."""
    boxes = (
        box_of(
            point,
            _square(
                Point(point.income + right * (reach - 1), point.debt + up * (reach - 1)), reach
            ),
        )
        for right, up in ((0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))
        for reach in range(2, SIDE // 2)
    )
    return max((box for box in boxes if box.precision < target), key=lambda box: box.precision)


def _square(point: Point, reach: int) -> Conditions:
    sides = (
        side
        for name, value in point._asdict().items()
        for side in (
            ColumnCondition(name, ">", value - reach),
            ColumnCondition(name, "<=", value + reach),
        )
    )
    return tuple(side for side in sides if 0 < side.value < SIDE)


def box_of(point: Point, conditions: Conditions) -> Box:
    """Counts every sample that the explainer could draw under the rule, each by its chance.

    A sample is a row whose income, or debt, is replaced by another row's if it breaks the rule.
    """
    rows, groups = toy_rows(), by_column(conditions)
    (incomes, own_income), (debts, own_debt) = (
        _allowed(rows[name].to_numpy(), groups.get(name, []), value)
        for name, value in point._asdict().items()
    )
    keeps = (margin(incomes[:, None], debts[None, :]) > 0) == (point.label == "approve")
    chances = np.full(len(rows), keeps.mean())
    if own_income.any():
        chances[own_income] = keeps.mean(axis=1)
    if own_debt.any():
        chances[own_debt] = keeps.mean(axis=0)
    inside = own_income & own_debt
    chances[inside] = toy_model(rows[inside]) == point.label
    return Box(conditions, float(chances.mean()), float(inside.mean()))


def _allowed(
    values: FloatArray, conditions: list[ColumnCondition], own: float
) -> tuple[FloatArray, BoolArray]:
    """The values that a sample may take in one column, and which rows have one of them."""
    meets = np.ones(len(values), dtype=bool)
    for condition in conditions:
        meets &= condition.holds_on(values)[:-1]
    return values[meets] if meets.any() else np.array([own]), meets


def samples_in(point: Point, conditions: Conditions) -> pd.DataFrame:
    """Samples as the explainer draws them. See `judged`."""
    domain = domain_of(toy_explainer())
    item, rule = domain.read(point._asdict()), domain.read_conditions(conditions)
    drawn = domain.sample(item, rule, _SAMPLES_SHOWN, np.random.default_rng(0))
    return judged(point, drawn.pick(range(_SAMPLES_SHOWN)))


def judged(point: Point, samples: pd.DataFrame) -> pd.DataFrame:
    """The samples with a column `keeps`: whether the model answers as it does for the point."""
    return samples.assign(keeps=toy_model(samples) == point.label)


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
    neighbourhood = domain.neighbourhood(domain.read(point._asdict()), point.label, False, ())
    state = SearchState(neighbourhood, np.random.default_rng(0), Settings.precision, Settings.delta)
    arms = first_arms(state)

    def note(samples: pd.DataFrame) -> None:
        hits, draws = np.array([(arm.hits, len(arm.agrees)) for arm in arms]).T
        level = exploration_level(len(arms), len(rounds) + 1, state.delta)
        before = [one.samples for one in rounds[-1].candidates] if rounds else draws.tolist()
        bounds = [side.tolist() for side in kl_bounds(hits, draws, level)]
        candidates = [
            Candidate(state.conditions(arm.rule), Precision(arm.mean, low, high), n, n > was)
            for arm, low, high, n, was in zip(arms, *bounds, draws.tolist(), before, strict=True)
        ]
        rounds.append(Round(candidates, samples))

    _answered(best_arms(state, arms, keep=1), state, point, note)
    return rounds


def repeated_tests(
    point: Point, conditions: Conditions, target: float, count: int
) -> dict[str, pd.DataFrame]:
    """One rule under the test of `vanilla` and under that of `fast`, each so many times.

    A try has the `precision` that it measured, its `samples`, and whether it `passed`.
    """
    domain = domain_of(toy_explainer())
    item, lent = domain.read(point._asdict()), domain.read_conditions(conditions)
    neighbourhood = domain.neighbourhood(item, point.label, True, lent)

    def attempt(method: str, seed: int) -> dict[str, Any]:
        state = SearchState(neighbourhood, np.random.default_rng(seed), target, Settings.delta)
        rule, _ = carry_over(domain, state, lent, (item, item))
        if method == "vanilla":
            passed = _answered(published_test(state, rule), state, point)
        else:
            test = Certifier(state, TABLE.schedule).test(rule, TABLE.aim * (1 - target))
            passed = _answered(test, state, point).passed
        hits, draws = state.tallies[rule]
        return {"precision": hits / draws, "samples": draws, "passed": passed}

    return {
        method: pd.DataFrame([attempt(method, seed) for seed in range(count)])
        for method in ("vanilla", "fast")
    }


def _answered(
    search: Search[T],
    state: SearchState,
    point: Point,
    watch: Callable[[pd.DataFrame], None] = lambda _: None,
) -> T:
    """Run a search that takes no steps. `watch` gets each batch once the search has used it."""
    request: Any = next(search)
    while True:
        samples = judged(point, decoded(state.neighbourhood.inputs(request.codes)))
        try:
            request = search.send(samples["keeps"].to_numpy())
        except StopIteration as finished:
            result: T = finished.value
            return result
        finally:
            watch(samples)
