"""The reports' tables, which a visitor can sort, and the reports as files."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from fastanchors_core.support.text_columns import TEXT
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
_RULE_LINE, _LINE_PIXELS = 62, 20  # characters in a line, and its height
_TALL = 680
_LINES = 3.4, 6.4  # in lower rows Streamlit does not wrap; a double click shows a longer cell whole


def show_table(table: pd.DataFrame, columns: Sequence[str], **options: Any) -> None:
    """Those of the columns that hold anything. Cells are shown literally."""
    shown = table[[name for name in columns if name in table and table[name].notna().any()]]
    shown = shown.astype({name: TEXT for name in shown.columns if shown[name].dtype == object})
    config = {name: _column(name, shown[name]) for name in shown.columns}
    percents = {n: 100 * shown[n].astype(float) for n in shown.columns if _is_share(n, shown[n])}
    rules = [shown[name] for name in shown.columns if name.endswith("rule")]
    longest = max((len(text) for rule in rules for text in rule.dropna()), default=0)
    lines = np.clip(math.ceil(longest / _RULE_LINE) + 0.4, *_LINES)
    wraps = "picture" in shown or longest > _RULE_LINE
    if wraps and len(shown) * lines * _LINE_PIXELS > _TALL:
        options.setdefault("height", _TALL)
    st.dataframe(
        shown.assign(**percents),
        column_config=config,
        hide_index=True,
        placeholder="–",
        row_height=round(_LINE_PIXELS * lines) if wraps else None,
        **options,
    )


def show_prototype_table(table: pd.DataFrame, columns: Sequence[str], key: str) -> None:
    """A table in which ticking a row opens its prototype on the map."""

    def choose() -> None:
        for place in st.session_state[key].selection.rows:
            st.session_state.update(view="Map", prototype=int(table["prototype"].iloc[place]))

    st.caption("Tick a row to see its prototype on the map.")
    show_table(table, columns, key=key, on_select=choose, selection_mode="single-row")


def _is_share(name: str, values: "pd.Series[Any]") -> bool:
    return name in _SHARES or (name in ("survived", "covered") and values.dtype == float)


def _column(name: str, values: "pd.Series[Any]") -> Any:
    title = _TITLES.get(name, name.replace("_", " ").capitalize())
    if name == "link":
        return st.column_config.LinkColumn("", display_text="Explain")
    if name == "picture":
        return st.column_config.ImageColumn(title)
    if form := "%.1f%%" if _is_share(name, values) else _FORMATS.get(name):
        return st.column_config.NumberColumn(title, format=form)
    return st.column_config.Column(title, width=520 if name.endswith("rule") else None)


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
