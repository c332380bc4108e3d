"""The LIME page's table, row and class."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.demo import tables
from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.domains.tabular.wording import cell_text
from fastanchors_core.types import Label
from fastanchors_core.ui.own.state import YOURS, own_for
from fastanchors_core.ui.own.table import show_table_steps
from fastanchors_core.ui.text import literal
from fastanchors_core.workspace.demos import table_workspace
from fastanchors_core.workspace.workspace import Workspace

_CANCER, _ADULT, _SYNTHETIC = "Breast cancer", "Adult", "Synthetic"
_MOST_SYNTHETIC_COLUMNS = 100


@dataclass(frozen=True)
class Choice:
    """The row on the page."""

    workspace: Workspace
    number: int

    @property
    def frame(self) -> pd.DataFrame:
        """The row as its table holds it."""
        return self.workspace.rows.iloc[[self.number]]

    @property
    def row(self) -> Row:
        """The row as LIME takes it."""
        return self.workspace.sampler.table.reader.row(self.frame)


@st.cache_resource(show_spinner="Training the model…", max_entries=12)
def _demo(name: str, columns: int) -> Workspace:
    if name == _SYNTHETIC:
        return table_workspace(f"{name}, {columns} columns", tables.synthetic_table(columns))
    return table_workspace(name, tables.adult_table() if name == _ADULT else tables.cancer_table())


def choose_row() -> Choice | None:
    """Draw the controls and return the row that they point at."""
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    name = bar.segmented_control(
        "Table",
        [_CANCER, _ADULT, _SYNTHETIC, YOURS],
        default=YOURS if own_for("tabular") else _CANCER,
        required=True,
        key="table",
        bind="query-params",
    )
    columns = 0
    if name == _SYNTHETIC:
        columns = bar.slider(
            "Columns (n)",
            tables.FEWEST_SYNTHETIC_COLUMNS,
            _MOST_SYNTHETIC_COLUMNS,
            tables.SYNTHETIC_COLUMNS,
            key="columns",
            bind="query-params",
            persist_state="page",
            width=260,
        )
    workspace = _own() if name == YOURS else _demo(name, columns)
    if workspace is None:
        return None
    last = len(workspace.rows) - 1
    if st.session_state.get("lime_row", 0) > last:  # it was chosen in a longer table
        st.session_state["lime_row"] = 0
    title = "Row" if name == YOURS else "Test row"
    number = bar.number_input(title, 0, last, key="lime_row", bind="query-params", width=130)
    choice = Choice(workspace, number)
    with bar.popover("See the row", icon=":material/table_rows:"):
        cells = {
            "Column": map(str, workspace.sampler.table.names),
            "Value": map(cell_text, choice.row),
        }
        st.dataframe({name: list(texts) for name, texts in cells.items()}, width=420)
    return choice


def choose_class(place: DeltaGenerator, classes: Sequence[Label], predicted: Label) -> Label:
    """The class to explain. That of a visitor's own table is never put in a link."""
    is_demo = st.session_state["table"] != YOURS
    key = "class" if is_demo else "own-class"
    if st.session_state.get(key) not in (None, *classes):  # it was chosen in another table
        st.session_state[key] = None
    chosen = place.selectbox(
        "Class to explain",
        classes,
        None,
        placeholder="The predicted one",
        key=key,
        bind="query-params" if is_demo else None,
    )
    return predicted if chosen is None else chosen


def _own() -> Workspace | None:
    """The visitor's table or, until there is one, the steps that load it."""
    own = own_for("tabular")
    if own is None:
        if show_table_steps():
            st.rerun()
        return None
    st.caption(literal(own.about))
    return own
