"""The reports' tables, which a visitor can sort, and the reports as files."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from fastanchors_core.types import Json

_TITLES = {
    "label": "Class",
    "inputs": "Inputs served",
    "added": "Added by refining",
    "saved": "Evaluations saved",
    "rows_agree": "Agreement on real rows",
    "first_label": "First class",
    "second_label": "Second class",
}
_SHARES = ("precision", "stored_precision", "coverage", "coverage_gain", "rows_agree")
_FORMATS = {"added": "%.1f", "saved": "%.0f", "distance": "%.2f"}


def show_table(table: pd.DataFrame, columns: Sequence[str], **options: Any) -> None:
    """Those of the columns that hold anything. Cells are shown literally."""
    shown = table[[name for name in columns if name in table and table[name].notna().any()]]
    config = {name: _column(name, shown[name]) for name in shown.columns}
    mixed = {name: "str" for name in shown.columns if shown[name].dtype == object}
    st.dataframe(
        shown.astype(mixed), column_config=config, hide_index=True, placeholder="–", **options
    )


def _column(name: str, values: "pd.Series[Any]") -> Any:
    title = _TITLES.get(name, name.replace("_", " ").capitalize())
    if name == "link":
        return st.column_config.LinkColumn("", display_text="Explain")
    if name in _SHARES or (name in ("survived", "covered") and values.dtype == float):
        return st.column_config.NumberColumn(title, format="percent", step=0.001)
    if name in _FORMATS:
        return st.column_config.NumberColumn(title, format=_FORMATS[name])
    return st.column_config.Column(title, width="large" if name.endswith("rule") else None)


def offer_json(to_dict: Callable[[], Json], name: str) -> None:
    """A button that downloads a report."""
    st.download_button(
        "This report as JSON",
        lambda: json.dumps(to_dict(), indent=1),
        f"{name}.json",
        "application/json",
        icon=":material/download:",
        on_click="ignore",
    )
