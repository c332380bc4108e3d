"""The report on several rows, for an auditor."""

import re

import pandas as pd
import streamlit as st

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.explainers.base import Options
from fastanchors_core.plots.rows_report import rows_report
from fastanchors_core.ui.domain_page import Request
from fastanchors_core.ui.own.steps import reporting
from fastanchors_core.ui.parts.waiting import awaited, is_asked_for
from fastanchors_core.ui.tabular.rows import Rows
from fastanchors_core.ui.text import literal, typed_numbers


def show_report(source: Rows, request: Request) -> None:
    """Choose rows and sensitive columns, and write the file on a click."""
    st.subheader("A report on several rows", anchor=False)
    st.caption(
        "One HTML file for an auditor: each row's rule, the real rows behind it, the single "
        "changes that flip it, and the settings and fingerprints."
    )
    left, right = st.columns(2, gap="large")
    by = "number" if source.ids is None else literal(str(source.ids.name))
    first = (
        ["0", "1", "2"][: len(source.rows)]
        if source.ids is None
        else source.ids.dropna()[:3].tolist()
    )
    typed = left.text_input(
        f"Rows, by {by}, with commas between", ", ".join(first), key=f"report-rows-{source.key}"
    )
    sensitive = right.multiselect(
        "Sensitive columns",
        source.table.names,
        help="The report says for how many rows changing only such a column changes the decision.",
        key=f"sensitive-{source.key}",
    )
    options: Options = {**request.options, "reuse": False}
    key = source.key, request.bank, tuple(request.options.items()), typed, tuple(sensitive)
    if not is_asked_for("report", key, "Write the report"):
        return
    with reporting(st.container()):
        page = awaited(
            "report",
            key,
            "Writing the report",
            lambda told: rows_report(
                source.explainer,
                _chosen(source, typed),
                request.bank,
                sensitive=sensitive,
                title=f"Decisions explained: {source.title}",
                notes=source.notes,
                progress=told,
                **options,
            ),
        )
        if page:
            icon = ":material/download:"
            st.download_button(
                "Download the report",
                page,
                "report.html",
                "text/html",
                icon=icon,
                on_click="ignore",
            )


def _chosen(source: Rows, typed: str) -> pd.DataFrame:
    rows = source.rows if source.ids is None else source.rows.set_axis(pd.Index(source.ids))
    ids = [part.strip() for part in re.split("[,;\n]", typed) if part.strip()]
    wanted = list(dict.fromkeys(typed_numbers(typed, "row") if source.ids is None else ids))
    if unknown := [one for one in wanted if one not in rows.index]:
        raise FastAnchorsError(f"There is no row {brief_list(unknown)}.")
    if not wanted:
        raise FastAnchorsError("Name at least one row.")
    return rows.loc[wanted]
