"""The Tabular page's share of the skeleton."""

from collections.abc import Callable, Mapping

import streamlit as st
from markupsafe import Markup

from fastanchors_core.domains.tabular.export import pandas_query, sql_where
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.tabular import table_of
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.plots.views.tabular import MOST_COLUMNS_SHOWN
from fastanchors_core.plots.words import share
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions
from fastanchors_core.ui.explain.protocol import Case, Request
from fastanchors_core.ui.own.state import choose_data
from fastanchors_core.ui.tabular.cut_off import choose_cut_off
from fastanchors_core.ui.tabular.details import show_details
from fastanchors_core.ui.tabular.inputs import RowPicker
from fastanchors_core.ui.tabular.report import show_report
from fastanchors_core.ui.tabular.rows import loaded_demo
from fastanchors_core.ui.tabular.rule_editor import edit_rule
from fastanchors_core.ui.widgets import choose_model
from fastanchors_core.workspace.workspace import Workspace

_ROWS_FILE = "rows.parquet"


def _open_demo() -> Workspace:
    st.caption(
        "Adult census data: a model predicts whether a person earns over \\$50K a year, and "
        "a rule says what that prediction rests on."
    )
    kind = choose_model(MODEL_TITLES, "model")
    demo = choose_cut_off(loaded_demo(kind))
    accuracy = share((demo.predictions == demo.outcomes).mean())
    st.sidebar.caption(f"Right on {accuracy} of the test rows.")
    return demo


class TabularPage:
    """The Adult demo, or the visitor's table. See `DomainPage` for each method."""

    model_titles: Mapping[str, str] = MODEL_TITLES
    check_samples, bank_notice = 5000, ""

    def __init__(self) -> None:
        st.title("Why did the model decide this?", anchor=False)
        self.workspace = choose_data("tabular", choose_cut_off) or _open_demo()
        self._picker, self._table = RowPicker(self.workspace), table_of(self.workspace.tabular)
        self.is_quick = len(self._table.names) <= MOST_COLUMNS_SHOWN  # vanilla is slow on more

    def pick_input(self) -> Case | None:
        return self._picker.pick()

    def show_details(self, case: Case, result: Explanation) -> list[tuple[str, Markup]]:
        return show_details(self.workspace, case, result, self._picker.load)

    def edit_rule(self, case: Case, conditions: Conditions, key: str) -> Conditions:
        return edit_rule(self._table, case.x, conditions, key)

    def rule_exports(self, conditions: Conditions) -> list[tuple[str, str, str]]:
        def query() -> str:
            return (
                f'data = pd.read_parquet("{_ROWS_FILE}")\ndata.query({pandas_query(conditions)!r})'
            )

        def select() -> str:
            return f"SELECT * FROM data\nWHERE {sql_where(conditions)};"

        return [
            ("pandas", "python", _or_why_not(query, "#")),
            ("SQL", "sql", _or_why_not(select, "--")),
        ]

    def show_more_exports(self, request: Request) -> None:
        table = self.workspace.table
        assert table is not None
        st.download_button(
            f"The {len(self._table):,} rows that the rule is counted on",
            lambda: table.reference.iloc[self._table.source_rows].to_parquet(),
            _ROWS_FILE,
            help="The queries run on these rows, with their names and values as they were read.",
            icon=":material/download:",
            on_click="ignore",
        )
        show_report(self._picker.in_view, request)


def _or_why_not(code: Callable[[], str], comment: str) -> str:
    try:
        return code()
    except FastAnchorsError as error:
        return "\n".join(f"{comment} {line}" for line in str(error).splitlines())
