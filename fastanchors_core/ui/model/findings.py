"""A report's matrix, whose cells filter its findings, and the inputs behind each."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from fastanchors_core.inspection.reports import Differences, Errors
from fastanchors_core.plots.model import sections, words
from fastanchors_core.plots.views.tabular import shown
from fastanchors_core.plots.words import counted
from fastanchors_core.support.text_columns import TEXT
from fastanchors_core.types import BoolArray
from fastanchors_core.ui.shell import page_named
from fastanchors_core.ui.tabular.inputs import MOST_CELLS_LISTED
from fastanchors_core.ui.tabular.rows import listing
from fastanchors_core.ui.text import literal
from fastanchors_core.workspace.survey import Survey
from fastanchors_core.workspace.workspace import Workspace

_LEAST_PART = 0.25  # of a finding's errors or differences, for it to belong to their cell
_MOST_LISTED = 1000
_MOST_BESIDE = 4  # classes in a matrix that stands beside the findings


def show_findings(report: Errors | Differences, survey: Survey, key: str) -> None:
    """`key` differs from one report to the next."""
    st.html(sections.notes(report) + sections.opening(report))
    matrix, noun = sections.matrix_of(report), report.summary["inputs"]
    is_small = len(matrix) <= _MOST_BESIDE
    left, right = (
        st.columns([1 + len(matrix), 8], gap="large")
        if is_small
        else (st.container(), st.container())
    )
    with left, st.container(key="matrix", gap="xsmall"):
        cell = _choose_cell(report, matrix, f"{key}-cell")
    down, across = (report.labels[name].to_numpy() for name in sections.axes_of(report))
    flagged = np.asarray(down != across)
    chosen = flagged if cell is None else np.asarray((down == cell[0]) & (across == cell[1]))
    with right:
        shown_count = 0
        for number in range(len(report.rules)):
            meets = report.meets[number].to_numpy()
            if (meets & chosen & flagged).sum() >= _LEAST_PART * (meets & flagged).sum():
                shown_count += 1
                st.html(sections.finding(report, number))
                with st.expander(f"Its {counted(int(meets.sum()), noun)}"):
                    _show_inputs(report, survey, meets, chosen, f"{key}-{number}-{cell}")
        if shown_count < len(report.rules):
            hidden = counted(len(report.rules) - shown_count, "finding")
            st.caption(f"Hidden, since this cell has little part in them: {hidden}.")
        if shown_count:
            st.caption(words.basis(report))
        if chosen.any():
            which = (
                "in this cell"
                if cell
                else "on which it is wrong"
                if isinstance(report, Errors)
                else "on which they differ"
            )
            title = f"All {counted(int(chosen.sum()), noun)} {which}"
            with st.expander(title, expanded=not shown_count):
                _show_inputs(report, survey, chosen, chosen, f"{key}-all-{cell}")


def _choose_cell(report: Errors | Differences, matrix: pd.DataFrame, key: str) -> Any:
    """Draw the matrix as buttons. Returns the labels of the one that is pressed, if any."""
    state, (down, across) = st.session_state, sections.axes_of(report).values()
    st.caption(f"{down} goes down, and {across.lower()} across. Click a cell to filter.")
    widths = [1] * (1 + len(matrix))
    for place, name in zip(
        st.columns(widths, gap="xsmall", wrap=False)[1:], matrix.columns, strict=True
    ):
        place.markdown(f"**{literal(str(name))}**", text_alignment="center")
    for row, (label, counts) in enumerate(matrix.iterrows()):
        head, *places = st.columns(widths, gap="xsmall", vertical_alignment="center", wrap=False)
        head.markdown(f"**{literal(str(label))}**")
        for column, (place, count) in enumerate(zip(places, counts, strict=True)):
            is_on = state.get(key) == (row, column)
            place.button(
                f"{count:,}" if row == column or is_on or not count else f":orange[**{count:,}**]",
                key=f"{key}-{row}-{column}",
                help=literal(f"{down}: {label}. {across}: {matrix.columns[column]}."),
                type="primary" if is_on else "secondary",
                disabled=not count,
                on_click=state.update,
                args=({key: None if is_on else (row, column)},),
                width="stretch",
            )
    if report.confusion["rows"].sum() > matrix.to_numpy().sum():
        st.caption(f"These are the {len(matrix)} commonest classes.")
    return None if state.get(key) is None else tuple(matrix.index[list(state[key])])


def _show_inputs(
    report: Errors | Differences, survey: Survey, which: BoolArray, first: BoolArray, key: str
) -> None:
    """Some inputs, with those that are `first` on top, and a link to the one that is ticked."""
    source, noun = survey.workspace, report.summary["inputs"]
    most = min(_MOST_LISTED, MOST_CELLS_LISTED // max(survey.inputs.shape[1:], default=1))
    places = np.concatenate([np.flatnonzero(which & first), np.flatnonzero(which & ~first)])[:most]
    labels = report.labels.iloc[places].astype(TEXT)
    inputs, ours = survey.inputs.loc[labels.index], dict(labels.items())
    if isinstance(inputs, pd.DataFrame):
        ids = None if source.ids is None else source.ids[labels.index]
        frame = listing(source, inputs, id=ids, **{str(name): v for name, v in ours.items()})
    else:
        frame = labels.assign(text=inputs.astype(TEXT))
    ticked = st.dataframe(
        frame,
        key=key,
        on_select="rerun",
        selection_mode="single-row",
        placeholder=shown(None),
        height=280,
    ).selection.rows
    number = int(labels.index[ticked[0] if ticked else 0])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.page_link(
            page_named(source.domain),
            label=f"Explain {noun} {number}",
            query_params=_query(source, number),
        )
        cut = f" The first {len(places):,} are listed." if len(places) < which.sum() else ""
        st.caption(f"Tick another to explain that one.{cut}")


def _query(source: Workspace, number: int) -> dict[str, str]:
    """What opens an input on its domain's page."""
    is_table, at = source.domain == "tabular", str(number)
    if not source.is_demo:
        return {"data": "Yours", "own_row": at} if is_table else {"data": "Yours", "own_text": at}
    if is_table:
        return {"data": "Demo", "model": source.model_title, "row": at}
    return {"data": "Demo", "text_model": source.model_title, "input": "Choose", "sentence": at}
