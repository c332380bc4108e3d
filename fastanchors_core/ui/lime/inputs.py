"""The LIME page's table and row."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import streamlit as st

from fastanchors_core.demo import tables
from fastanchors_core.demo.tables import ModelledTable
from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.domains.tabular.wording import cell_text
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.lime.sampling import Sampler
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.readers.tables import read_table
from fastanchors_core.ui.parts.choosing import kept_upload
from fastanchors_core.ui.tasks import remembered

_CANCER, _ADULT, _SYNTHETIC, _UPLOAD = "Breast cancer", "Adult", "Synthetic", "Upload"
_MOST_SYNTHETIC_COLUMNS = 100


class Bench:
    """A table and its model, ready for LIME and for Anchors."""

    def __init__(self, name: str, key: Hashable, table: ModelledTable) -> None:
        self.name, self.key, self.table = name, key, table
        self.sampler = Sampler(table.model, table.reference, class_names=table.class_names)

    @cached_property
    def anchors(self) -> TabularExplainer:
        """Made on first use, since it asks the model about every reference row."""
        table = self.table
        return TabularExplainer(table.model, table.reference, class_names=table.class_names)


@dataclass(frozen=True)
class Choice:
    """The row on the page."""

    bench: Bench
    number: int

    @property
    def frame(self) -> pd.DataFrame:
        """The row as its table holds it."""
        return self.bench.table.rows.iloc[[self.number]]

    @property
    def row(self) -> Row:
        """The row as LIME takes it."""
        return self.bench.sampler.table.read_row(self.frame)


@st.cache_resource(show_spinner="Training the model…", max_entries=12)
def _demo(name: str, columns: int) -> Bench:
    if name == _SYNTHETIC:
        return Bench(f"{name}, {columns} columns", (name, columns), tables.synthetic_table(columns))
    return Bench(name, name, tables.adult_table() if name == _ADULT else tables.cancer_table())


def choose_row() -> Choice | None:
    """Draw the controls and return the row that they point at."""
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    name = bar.segmented_control(
        "Table",
        [_CANCER, _ADULT, _SYNTHETIC, _UPLOAD],
        default=_CANCER,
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
    bench = _upload() if name == _UPLOAD else _demo(name, columns)
    if bench is None:
        return None
    last = len(bench.table.rows) - 1
    if st.session_state.get("lime_row", 0) > last:  # it was chosen in a longer table
        st.session_state["lime_row"] = 0
    title = "Row" if name == _UPLOAD else "Test row"
    number = bar.number_input(title, 0, last, key="lime_row", bind="query-params", width=130)
    choice = Choice(bench, number)
    with bar.popover("See the row", icon=":material/table_rows:"):
        cells = {"Column": map(str, bench.sampler.table.names), "Value": map(cell_text, choice.row)}
        st.dataframe({name: list(texts) for name, texts in cells.items()}, width=420)
    return choice


def _upload() -> Bench | None:
    upload = kept_upload("A CSV file, with a column of outcomes to train a model on", "lime-file")
    if upload is None:
        return None
    table = remembered("table", upload.file_id, lambda: read_table(upload.getvalue(), upload.name))
    with st.container(horizontal=True):
        target = st.selectbox(
            "Column to predict",
            table.columns.tolist(),
            index=None,
            key=f"target-{upload.file_id}",
            persist_state="page",
            width=260,
        )
        kind = st.selectbox(
            "Model to train", list(MODEL_TITLES), format_func=MODEL_TITLES.__getitem__, width=200
        )
    if target is None:
        st.info("Choose the column that the model should predict.")
        return None
    key = upload.file_id, target, kind
    with st.spinner("Training the model…"):
        return remembered(
            "bench", key, lambda: Bench(upload.name, key, tables.trained_table(table, target, kind))
        )
