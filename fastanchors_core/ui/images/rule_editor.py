"""Editing a picture's rule: a click on a superpixel, or on its number, switches it."""

import streamlit as st

from fastanchors_core.domains.image.picture import SegmentCondition, on_segments
from fastanchors_core.plots.views.image import PictureView
from fastanchors_core.types import Conditions
from fastanchors_core.ui.widgets import clickable_chart


def edit_superpixels(view: PictureView, conditions: Conditions, key: str) -> Conditions:
    """Draw the controls, starting at this rule, and return the rule that they now make."""
    state = st.session_state
    state.setdefault(key, [condition.segment for condition in on_segments(conditions)])

    def switch(x: float, y: float) -> None:
        clicked, kept = view.segment_at(int(y), int(x)), state[key]
        state[key] = [s for s in kept if s != clicked] if clicked in kept else [*kept, clicked]

    st.caption("Click a superpixel, or its number below, to keep it or to let it go.")
    rule = tuple(map(SegmentCondition, state[key]))
    clickable_chart(view.clickable(rule), key, switch)
    st.pills(
        "Superpixels kept",
        view.segments,
        selection_mode="multi",
        format_func=lambda segment: f"\\#{segment}",
        key=key,
        wrap=True,
        label_visibility="collapsed",
    )
    return rule
