"""The Tabular page's share of the skeleton."""

import streamlit as st

from fastanchors_core.demo import AdultDemo, load_adult
from fastanchors_core.domains.tabular.wording import pandas_query, sql_where
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.plots.markup import Html
from fastanchors_core.plots.words import share
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions
from fastanchors_core.ui.domain_page import Case, Workbench
from fastanchors_core.ui.tabular.details import show_details
from fastanchors_core.ui.tabular.inputs import RowPicker
from fastanchors_core.ui.tabular.rule_editor import edit_rule


@st.cache_resource(show_spinner="Loading the model. The first time, it is trained on the spot…")
def _loaded(kind: str) -> tuple[AdultDemo, RowPicker]:
    demo = load_adult(kind)
    return demo, RowPicker(demo)


class TabularPage:
    """The Adult demo. See `DomainPage` for each method."""

    def __init__(self) -> None:
        st.title("Why did the model decide this?", anchor=False)
        st.caption(
            "Adult census data: a model predicts whether a person earns over \\$50K a year, and "
            "a rule says what that prediction rests on."
        )
        kind = st.sidebar.selectbox(
            "Model",
            list(MODEL_TITLES),
            format_func=MODEL_TITLES.__getitem__,
            key="model",
            bind="query-params",
        )
        self._demo, self._picker = _loaded(kind)
        st.sidebar.caption(f"Right on {share(self._picker.accuracy)} of the test rows.")
        self.bench = Workbench(
            key=f"adult-{kind}",
            model_titles=MODEL_TITLES,
            explainer=self._demo.explainer,
            shipped_bank=self._demo.shipped_bank_path,
            current_bank=self._demo.bank,
            setup_code="from fastanchors_core.demo import load_adult\n\n"
            f"demo = load_adult({kind!r})\nexplainer = demo.explainer",
            bank_code="demo.bank()",
            check_samples=5000,
            is_quick=True,
            offers_reuse=True,
        )

    def pick_input(self) -> Case | None:
        return self._picker.pick()

    def show_details(self, case: Case, result: Explanation) -> list[tuple[str, Html]]:
        return show_details(self._demo, case, result)

    def edit_rule(self, case: Case, conditions: Conditions, key: str) -> Conditions:
        return edit_rule(self._demo.train.rows, case.x, conditions, key)

    def rule_exports(self, conditions: Conditions) -> list[tuple[str, str, str]]:
        return [
            ("pandas", "python", f"data.query({pandas_query(conditions)!r})"),
            ("SQL", "sql", f"SELECT * FROM data\nWHERE {sql_where(conditions)};"),
        ]
