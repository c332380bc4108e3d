"""A loan model on two columns, in which a rule is a box and its true precision can be counted."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats.qmc import Halton

from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.domains.tabular.conditions import ColumnCondition, by_column
from fastanchors_core.explainers.tabular import TabularExplainer, domain_of
from fastanchors_core.types import BoolArray, Conditions, FloatArray

SIDE = 100  # both columns run from 0 to this
_ROWS = 1500
_SAMPLES_SHOWN = 200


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


def toy_bank(count: int) -> RuleBank:
    """Its prototypes spread evenly, and a larger bank holds those of every smaller one."""
    spots = SIDE * Halton(len(Point._fields), scramble=False).fast_forward(1).random(count)
    prototypes = pd.DataFrame(spots.round(), columns=list(Point._fields))
    return toy_explainer().pretrain(prototypes, count, progress=False)


def shrinking_boxes(point: Point) -> list[Box]:
    """Squares around the point, from the one that holds every row down to a tiny one."""
    widest = int(max(*point, *(SIDE - value for value in point)))
    return [box_of(point, _square(point, reach)) for reach in range(widest, 0, -1)]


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
