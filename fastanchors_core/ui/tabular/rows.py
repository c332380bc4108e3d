"""The rows that the Tabular page offers: a demo's test rows, or the visitor's table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from fastanchors_core.demo import AdultDemo
from fastanchors_core.demo.adult import TARGET
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.explainers.tabular import TabularExplainer, table_of
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.own.loaded import MoreRows, Own
from fastanchors_core.own.tables import rows_like


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows:
    """Every Series is by position. `labels` are the model's, for a large table on a sample."""

    key: str
    title: str
    is_demo: bool
    model: Any
    explainer: TabularExplainer
    reference: pd.DataFrame
    reference_truths: "pd.Series[Any] | None"
    rows: pd.DataFrame
    truths: "pd.Series[Any] | None"
    labels: "pd.Series[Any]"
    read_more: Callable[[bytes, str, str | None], MoreRows]  # content, name and encoding
    ids: "pd.Series[str] | None" = None
    notes: tuple[str, ...] = ()

    @property
    def table(self) -> Table:
        """The reference, in the features that rules speak of."""
        return table_of(self.explainer)

    def listing(self, rows: pd.DataFrame, **first: Any) -> pd.DataFrame:
        """Some rows for display, behind columns of ours that cannot clash with theirs."""
        ours = {f"({name})": values for name, values in first.items() if values is not None}
        folded = self.table.folding.fold(rows)
        return pd.concat([pd.DataFrame(ours, index=rows.index), folded], axis=1)


def demo_rows(demo: AdultDemo) -> Rows:
    """Its test rows."""
    return Rows(
        key=f"adult-{demo.kind}",
        title=f"{MODEL_TITLES[demo.kind]} on Adult",
        is_demo=True,
        model=demo.model,
        explainer=demo.explainer,
        reference=demo.train.rows,
        reference_truths=demo.train.outcomes,
        rows=demo.test.rows,
        truths=demo.test.outcomes,
        labels=pd.Series(demo.explainer.predict(demo.test.rows)),
        read_more=partial(rows_like, demo.train.rows, TARGET),
    )


def own_rows(own: Own) -> Rows:
    """All its rows, which are the reference too."""
    assert isinstance(own.explainer, TabularExplainer)
    assert isinstance(own.inputs, pd.DataFrame)
    assert own.read_rows is not None
    return Rows(
        key=own.key,
        title=own.title + f", predicting {own.target}" * bool(own.target),
        is_demo=False,
        model=own.model,
        explainer=own.explainer,
        reference=own.inputs,
        reference_truths=own.outcomes,
        rows=own.inputs,
        truths=own.outcomes,
        labels=own.explainer.matching_rows(()),
        read_more=own.read_rows,
        ids=own.ids,
        notes=tuple(filter(None, [own.about, *own.notes])),
    )
