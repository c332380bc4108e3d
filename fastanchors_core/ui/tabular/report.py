"""The report on several rows, for an auditor."""

import pandas as pd
import streamlit as st

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.explainers.base import Options
from fastanchors_core.explainers.tabular import table_of
from fastanchors_core.plots.rows_report import rows_report
from fastanchors_core.ui.explain.protocol import Request
from fastanchors_core.ui.own.steps import reporting
from fastanchors_core.ui.runtime.desk import lasting
from fastanchors_core.ui.runtime.tasks import awaited, is_asked_for
from fastanchors_core.ui.text import literal, typed_numbers
from fastanchors_core.workspace.columns import rows_with_ids
from fastanchors_core.workspace.workspace import Workspace

_IDS_OFFERED = 2000  # any other can be typed


def show_report(source: Workspace, request: Request) -> None:
    """Choose rows and sensitive columns, and write the file on a click."""
    st.subheader("A report on several rows", anchor=False)
    st.caption(
        "One HTML file for an auditor: each row's own answer and reasons, the real rows behind it, "
        "what would change it, and the settings and fingerprints."
    )
    left, right = st.columns(2, gap="large")
    with left:
        typed = _choose_rows(source)
    sensitive = right.multiselect(
        "Sensitive columns",
        table_of(source.tabular).names,
        help="The report says for how many rows changing only such a column changes the decision. "
        "Those that the column dictionary marks are always included.",
        **lasting(source, "sensitive"),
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
                source.tabular,
                _chosen(source, typed),
                request.bank,
                sensitive=sensitive,
                title=f"Decisions explained: {source.heading}",
                notes=source.report_notes,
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


def _choose_rows(source: Workspace) -> str | tuple[str, ...]:
    """Ids, or a typed list of numbers."""
    kept = lasting(source, f"report-rows-{source.key}")
    if source.ids is None:
        return str(st.text_input("Rows, by number", ", ".join("012"[: len(source.rows)]), **kept))
    offered = source.ids[:_IDS_OFFERED].dropna().unique().tolist()
    label = literal(f"Rows, by {source.ids.name}")
    return tuple(st.multiselect(label, offered, offered[:3], accept_new_options=True, **kept))


def _chosen(source: Workspace, typed: str | tuple[str, ...]) -> pd.DataFrame:
    rows = source.rows if source.ids is None else source.rows.set_axis(pd.Index(source.ids))
    wanted = list(dict.fromkeys(typed_numbers(typed, "row") if isinstance(typed, str) else typed))
    if unknown := [one for one in wanted if one not in rows.index]:
        raise FastAnchorsError(f"There is no row {brief_list(unknown)}.")
    if not wanted:
        raise FastAnchorsError("Name at least one row.")
    return rows.loc[wanted] if isinstance(typed, str) else rows_with_ids(rows, typed)
