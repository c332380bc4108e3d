"""The Tabular page's share of the skeleton."""

import streamlit as st
from markupsafe import Markup

from fastanchors_core.domains.tabular.queries import pandas_query, sql_where
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.plots.rows import MOST_COLUMNS_SHOWN
from fastanchors_core.plots.words import share
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions
from fastanchors_core.ui.domain_page import Case, Request, Shipped, Workbench
from fastanchors_core.ui.own.state import choose_data
from fastanchors_core.ui.parts.choosing import choose_model
from fastanchors_core.ui.tabular.demo import loaded_demo, shipped
from fastanchors_core.ui.tabular.details import show_details
from fastanchors_core.ui.tabular.inputs import RowPicker
from fastanchors_core.ui.tabular.report import show_report
from fastanchors_core.ui.tabular.rows import Rows, own_rows
from fastanchors_core.ui.tabular.rule_editor import edit_rule


def _open_demo() -> tuple[Rows, Shipped]:
    st.caption(
        "Adult census data: a model predicts whether a person earns over \\$50K a year, and "
        "a rule says what that prediction rests on."
    )
    kind = choose_model(MODEL_TITLES, "model")
    demo, rows = loaded_demo(kind)
    st.sidebar.caption(
        f"Right on {share((rows.labels == demo.test.outcomes).mean())} of the test rows."
    )
    return rows, shipped(demo)


class TabularPage:
    """The Adult demo, or the visitor's table. See `DomainPage` for each method."""

    def __init__(self) -> None:
        st.title("Why did the model decide this?", anchor=False)
        own = choose_data("tabular")
        rows, origin = (own_rows(own), own) if own else _open_demo()
        self._rows, self._picker = rows, RowPicker(rows)
        is_quick = len(rows.table.names) <= MOST_COLUMNS_SHOWN  # vanilla takes minutes on more
        self.bench = Workbench(
            rows.key,
            rows.explainer,
            origin,
            check_samples=5000,
            is_quick=is_quick,
            offers_reuse=True,
        )

    def pick_input(self) -> Case | None:
        return self._picker.pick()

    def show_details(self, case: Case, result: Explanation) -> list[tuple[str, Markup]]:
        return show_details(self._rows, case, result)

    def edit_rule(self, case: Case, conditions: Conditions, key: str) -> Conditions:
        return edit_rule(self._rows.table, case.x, conditions, key)

    def rule_exports(self, conditions: Conditions) -> list[tuple[str, str, str]]:
        try:
            sql = f"SELECT * FROM data\nWHERE {sql_where(conditions)};"
        except FastAnchorsError as error:
            sql = "\n".join(f"-- {line}" for line in str(error).splitlines())
        return [
            ("pandas", "python", f"data.query({pandas_query(conditions)!r})"),
            ("SQL", "sql", sql),
        ]

    def show_more_exports(self, request: Request) -> None:
        show_report(self._picker.in_view, request)
