"""Anchors for the rows of a table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.bank.glance import glance
from fastanchors_core.bank.reports import Glance
from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.domains.tabular.conditions import ColumnName
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.domains.tabular.flips import Flip, single_flips
from fastanchors_core.domains.tabular.survey import Survey
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.models.predictor import ClassNames, Predictor
from fastanchors_core.settings import checked_count

_TRIAL_ROWS = 200


class TabularExplainer(Explainer):
    """Explains a classifier of table rows.

    `model` is a fitted estimator, or a function from a DataFrame to labels or class scores.
    `data` holds the model's input columns and no target; it is the reference for precision and
    coverage. `categorical` names columns of numbers that are really categories. `model_id` names
    a model that cannot be hashed, so that its saved banks stay certified.

    The model is asked once about every reference row, here.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        categorical: Iterable[ColumnName] | None = None,
        *,
        class_names: ClassNames | None = None,
        model_id: str | None = None,
    ) -> None:
        predict = Predictor(model, class_names)
        table = Table(data, categorical)
        trial_rows = np.resize(np.random.default_rng(0).permutation(len(table)), _TRIAL_ROWS)
        predict.check(lambda: table.decode(table.codes[trial_rows]))
        _check_gaps_are_alike(table, data, predict)
        self._domain = TabularDomain(Survey(table, predict))
        super().__init__(model, predict, self._domain, model_id)

    def matching_rows(self, conditions: Any) -> "pd.Series[Any]":
        """The model's label on each reference row that meets a rule, by position in `data`."""
        table, survey = self._domain.table, self._domain.survey
        matching = table.matching(self._domain.read_conditions(conditions))
        labels = np.array(survey.labels, dtype=object)[survey.answers[matching]]
        return pd.Series(labels, index=table.source_rows[matching], name="prediction")

    def glance(self, bank: RuleBank, rows: Any, *, max_rules: int = 5) -> Glance:
        """Per class, the few certified rules that cover most of it, counted on held-out `rows`."""
        if mismatch := self.bank_mismatch(bank):
            raise FastAnchorsError(
                f"The bank's rules are not certified here, because {mismatch}. Refresh it first."
            )
        most, items = checked_count("max_rules", max_rules, 1), self._read_all(rows)
        if not items:
            raise FastAnchorsError("There are no rows to count the rules on. Give at least one.")
        return glance(self._domain, bank.rules, items, self._subject.labels(items), most)

    def flips(self, x: Any) -> list[Flip]:
        """For each column where one exists, the smallest single change found to flip `x`."""
        return single_flips(self._domain.survey, self._domain.read(x), self._subject.labels)


def _check_gaps_are_alike(table: Table, data: Any, predict: Predictor) -> None:
    """Rules know one "missing", so the model must not tell None from NaN within a column."""
    for place, column in enumerate(table.columns):
        if column.dtype != object or not isinstance(data, pd.DataFrame):
            continue
        rows = np.flatnonzero(column.codes == column.missing_code)
        given = data.iloc[table.source_rows[rows]].copy()
        is_mixed = len(set(map(type, given.iloc[:, place]))) > 1
        if is_mixed and (predict(given) != predict(table.decode(table.codes[rows]))).any():
            raise FastAnchorsError(
                f"The column {column.name!r} marks missing values in several ways, such as None "
                "and NaN, and the model tells them apart. Use one way, for example with "
                "data.fillna(np.nan), and fit the model again."
            )
