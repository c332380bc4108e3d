"""The Tabular page's share of the skeleton."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from fastanchors_core.domains.tabular.export import pandas_query, sql_where
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.tabular import table_of
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.plots.views.tabular import MOST_COLUMNS_SHOWN
from fastanchors_core.plots.words import share
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions
from fastanchors_core.ui.explain.page import show_domain_page
from fastanchors_core.ui.explain.protocol import Case, Request, Sections
from fastanchors_core.ui.own.state import choose_data
from fastanchors_core.ui.tabular.cut_off import choose_cut_off
from fastanchors_core.ui.tabular.details import show_real_rows, show_ways
from fastanchors_core.ui.tabular.inputs import RowPicker
from fastanchors_core.ui.tabular.report import show_report
from fastanchors_core.ui.tabular.rows import loaded_demo
from fastanchors_core.ui.tabular.rule_editor import edit_rule
from fastanchors_core.ui.widgets import choose_model
from fastanchors_core.workspace.workspace import Workspace

_ROWS_FILE = "rows.parquet"


def show_tabular_page() -> None:
    """Draw the page."""
    show_domain_page("Why did the model decide this?", TabularPage)


def _open_demo() -> Workspace:
    kind = choose_model(MODEL_TITLES, "model")
    demo = choose_cut_off(loaded_demo(kind))
    accuracy = share((demo.predictions == demo.outcomes).mean())
    st.sidebar.caption(
        "Adult census data: the model predicts whether a person earns over \\$50K a year. It is "
        f"right on {accuracy} of the test rows."
    )
    return demo


class TabularPage:
    """The Adult demo, or the visitor's table. See `DomainPage` for each method."""

    model_titles: Mapping[str, str] = MODEL_TITLES
    check_samples, bank_notice = 5000, ""

    def __init__(self) -> None:
        self.workspace = choose_data("tabular", choose_cut_off) or _open_demo()
        self._picker, self._table = RowPicker(self.workspace), table_of(self.workspace.tabular)
        self.is_quick = len(self._table.names) <= MOST_COLUMNS_SHOWN  # vanilla is slow on more

    def pick_input(self) -> Case | None:
        return self._picker.pick()

    def show_details(self, case: Case, result: Explanation, rule: Conditions) -> Sections:
        return show_real_rows(self.workspace, result, rule)

    def show_changes(self, case: Case, result: Explanation, rule: Conditions) -> Sections:
        return show_ways(self.workspace, case, result, self._picker.loader())

    def edit_rule(self, case: Case, conditions: Conditions, key: str) -> Conditions:
        return edit_rule(self._table, case.x, conditions, key)

    def rule_exports(self, name: str, conditions: Conditions) -> list[tuple[str, str, str]]:
        def query() -> str:
            reading = f'data = pd.read_parquet("{_ROWS_FILE}")'
            return f"import pandas as pd\n\n{reading}\ndata.query({pandas_query(conditions)!r})"

        def select() -> str:
            return f"SELECT * FROM data\nWHERE {sql_where(conditions)};"

        about = f"{name}, on the {len(self._table):,} rows of {_ROWS_FILE}"
        return [
            ("pandas", "python", f"# {about}\n{_or_why_not(query, '#')}"),
            ("SQL", "sql", f"-- {about}\n{_or_why_not(select, '--')}"),
        ]

    def more_files(self) -> list[tuple[str, Any, str]]:
        assert self.workspace.table is not None
        reference, rows = self.workspace.table.reference, self._table.source_rows
        label = f"The {len(rows):,} rows that the rule is counted on"
        return [(label, lambda: reference.iloc[rows].to_parquet(), _ROWS_FILE)]

    def show_more_exports(self, request: Request) -> None:
        show_report(self._picker.in_view, request)


def _or_why_not(code: Callable[[], str], comment: str) -> str:
    try:
        return code()
    except FastAnchorsError as error:
        return "\n".join(f"{comment} {line}" for line in str(error).splitlines())
