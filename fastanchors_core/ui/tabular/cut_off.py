"""The sidebar's control for a classifier's cut-off."""

from functools import partial
from typing import Any

import streamlit as st

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.thresholded import gives_probabilities
from fastanchors_core.ui.own.state import keep_changed
from fastanchors_core.ui.runtime.desk import desk_of
from fastanchors_core.ui.runtime.memory import remembered, remembered_last
from fastanchors_core.ui.text import in_page_words, literal
from fastanchors_core.workspace.deciding import (
    CutOffChoice,
    cut_off_in,
    shown_classes,
    sides_text,
    with_cut_off,
)
from fastanchors_core.workspace.workspace import Workspace

_SHOWN_FOR = "cut-off-shown-for"


def choose_cut_off(workspace: Workspace) -> Workspace:
    """The workspace as it decides with the cut-off. For own data, every page then follows it."""
    if not gives_probabilities(workspace.model):
        return workspace
    present, classes = cut_off_in(workspace), list(shown_classes(workspace))
    key = "cut_off" if workspace.is_demo else f"cut-off-{workspace.family}"
    linked: dict[str, Any] = (
        {"bind": "query-params"} if workspace.is_demo else {"persist_state": "session"}
    )
    state, desk = st.session_state, desk_of(workspace)
    if present and key not in state:
        state[key] = present.threshold
    if workspace.is_demo:  # their one control shows each model's own cut-off
        if state.setdefault(_SHOWN_FOR, workspace.key) != workspace.key:
            state[key] = desk.cut_off.threshold if desk.cut_off else None
            if desk.cut_off:
                state[f"{key}_class"] = desk.cut_off.label
        state[_SHOWN_FOR] = workspace.key
    with st.sidebar:
        # No widget limits: a bad value gets the library's own message.
        threshold = st.number_input(
            "Cut-off",
            value=None,  # any other would come back when the field is cleared
            step=0.05,
            format="%g",
            placeholder="The highest score wins",
            help="The score above which the model's decision is one class, such as 0.35.",
            key=key,
            **linked,
        )
        choice = None
        if threshold is not None:
            opening = classes.index(present.label) if present else len(classes) - 1
            label = st.selectbox("For the class", classes, opening, key=f"{key}_class", **linked)
            choice = CutOffChoice(threshold, label)
        try:
            workspace = _changed(workspace, choice)
            desk.cut_off = choice
        except FastAnchorsError as error:
            last = f"{desk.cut_off.threshold:g}" if desk.cut_off else "no cut-off"
            st.error(literal(f"{in_page_words(str(error))} The page goes on with {last}."))
            workspace = _changed(workspace, desk.cut_off)
        st.caption(literal(remembered("sides", workspace.key, partial(sides_text, workspace))))
    return workspace


def _changed(workspace: Workspace, choice: CutOffChoice | None) -> Workspace:
    if choice == cut_off_in(workspace):
        return workspace
    changed = remembered_last(
        "cut-off", (workspace.family, choice), lambda: with_cut_off(workspace, choice)
    )
    if not workspace.is_demo:
        keep_changed(changed)
    return changed
