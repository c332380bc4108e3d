"""The Model page: what a model does, where it is wrong, and how it differs from another."""

from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np
import streamlit as st

from fastanchors_core.inspection.reports import Differences, Errors, Glance
from fastanchors_core.plots.model import sections
from fastanchors_core.plots.words import counted
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.banks.shelf import open_demo, own_listings
from fastanchors_core.ui.banks.tables import offer_json
from fastanchors_core.ui.links import opening_link, warn_of_ignored
from fastanchors_core.ui.model.findings import show_findings
from fastanchors_core.ui.model.second import choose_second
from fastanchors_core.ui.own.steps import reporting
from fastanchors_core.ui.runtime.tasks import awaited, is_asked_for
from fastanchors_core.ui.text import literal
from fastanchors_core.workspace.demos import BANKED_DEMOS
from fastanchors_core.workspace.survey import Survey, unseen_positions
from fastanchors_core.workspace.workspace import Workspace

Report = TypeVar("Report", Errors, Differences, Glance)
_GLANCE, _ERRORS, _CHANGES = "At a glance", "Where it is wrong", "What changed"


def show_model_page() -> None:
    """Draw the page."""
    link = opening_link()
    st.title("What does this model do, and where is it wrong?", anchor=False)
    listed = {one.title: one for one in (*own_listings(), *BANKED_DEMOS) if one.domain != "image"}
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    title = bar.selectbox("Model", list(listed), key="subject", bind="query-params", width=320)
    view = bar.segmented_control(
        "View",
        [_GLANCE, _ERRORS, _CHANGES],
        default=_ERRORS,
        required=True,
        key="about",
        bind="query-params",
        label_visibility="collapsed",
    )
    link_place, first = st.container(), open_demo(listed[title])
    with reporting(st.container()):
        if view == _CHANGES:
            _show_changes(first, choose_second(first))
        else:
            (_show_glance if view == _GLANCE else _show_errors)(first)
    with link_place:
        warn_of_ignored(link, {})


def _surveys(*workspaces: Workspace) -> tuple[list[Survey], Hashable]:
    """Draw which inputs are used. Also returns a key for them and these models."""
    first, positions = workspaces[0], unseen_positions(*workspaces)
    noun, count = "row" if first.domain == "tabular" else "text", len(first.inputs)
    bar, is_trained_here = (
        st.container(horizontal=True, vertical_alignment="center"),
        len(positions) < count,
    )
    place = bar.empty()
    if is_trained_here and bar.toggle(f"Use its training {noun}s too", key="all-rows"):
        positions = np.arange(count)
    kind = (
        f"test {noun}" if first.is_demo else f"held-out {noun}" if len(positions) < count else noun
    )
    place.caption(literal(f"{first.heading}, on {counted(len(positions), kind)}."), width="content")
    key = *(one.key for one in workspaces), len(positions)
    return [Survey.of(one, positions) for one in workspaces], key


def _report(
    key: Hashable, work: Callable[[ProgressCallback], Report], *workspaces: Workspace
) -> Report | None:
    """A network takes minutes over all the texts, so it waits for a click."""
    is_slow = any(getattr(one.model, "inputs_per_call", None) for one in workspaces)
    if is_slow and not is_asked_for("survey", key, "Ask the model about all of them"):
        return None
    return awaited("survey", key, "Asking the model", work)


def _show_glance(workspace: Workspace) -> None:
    (survey,), key = _surveys(workspace)
    most = st.number_input("Most rules per class", 1, 20, 5, width=200)
    report = _report(
        (_GLANCE, key, most), lambda told: survey.glance(told, max_rules=most), workspace
    )
    if report is not None:
        st.html(sections.notes(report) + sections.glance_sections(report))
        st.caption(
            "Rules overlap where the model is surest, so together they can be less precise than "
            "each alone."
        )
        _offer(report, "glance")


def _show_errors(workspace: Workspace) -> None:
    (survey,), key = _surveys(workspace)
    if (report := _report((_ERRORS, key), survey.errors, workspace)) is not None:
        show_findings(report, survey, f"errors-{hash(key)}")
        _offer(report, "errors")


def _show_changes(first: Workspace, second: Workspace | None) -> None:
    if second is None:
        return
    (ours, theirs), key = _surveys(first, second)
    report = _report((_CHANGES, key), lambda told: ours.differences(theirs, told), first, second)
    if report is not None:
        show_findings(report, ours, f"changes-{hash(key)}")
        _offer(report, "differences")


def _offer(report: Errors | Differences | Glance, name: str) -> None:
    with st.container(horizontal=True):
        st.download_button(
            "This report as HTML",
            lambda: report.to_html().encode(errors="replace"),
            f"{name}.html",
            "text/html",
            icon=":material/download:",
            on_click="ignore",
        )
        offer_json(report.to_dict, name)
