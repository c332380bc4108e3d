"""The Learn page: the ideas one at a time, on a model that can be seen whole."""

import streamlit as st

from fastanchors_core.demo.toy import SIDE, Point
from fastanchors_core.settings import Settings
from fastanchors_core.ui.learn.borrowing import show_borrowing, show_refining
from fastanchors_core.ui.learn.boxes import show_boxes
from fastanchors_core.ui.learn.lesson import Lesson, Stage
from fastanchors_core.ui.learn.promise import show_promise
from fastanchors_core.ui.learn.real_rows import show_real_rows
from fastanchors_core.ui.learn.sampling import show_sampling
from fastanchors_core.ui.links import opening_link, warn_of_ignored
from fastanchors_core.ui.shell import page_named

OPENING = Lesson(Point(50, 68), Settings.precision, 8)  # here both HT and VT do visible work
_STEPS = {
    "A rule is a box": show_boxes,
    "Why so many samples": show_sampling,
    "Borrow (HT)": show_borrowing,
    "Refine (VT)": show_refining,
    "The certificate": show_promise,
    "Real rows": show_real_rows,
}
_BANK_SIZES = (2, 4, 8, 16, 32)
_LOWEST_TARGET, _HIGHEST_TARGET = 0.7, 0.99


def show_learn_page() -> None:
    """Draw the page."""
    link, titles = opening_link(), list(_STEPS)
    st.title("Anchors in six steps", anchor=False)
    lesson = _choose_lesson()
    bar = st.container(horizontal=True, vertical_alignment="center")
    step = bar.segmented_control(
        "Step",
        titles,
        default=titles[0],
        required=True,
        key="step",
        bind="query-params",
        label_visibility="collapsed",
    )
    if following := titles[titles.index(step) + 1 :]:
        change = ({"step": following[0]},)
        bar.button("Next step", type="primary", on_click=st.session_state.update, args=change)
    elif bar.button("Try a real model", type="primary"):
        st.switch_page(page_named("tabular"))
    warn_of_ignored(link, {})
    story = st.container()
    map_place, controls = st.columns([5, 6], gap="medium")
    with controls:
        _STEPS[step](lesson, Stage(story, map_place))


def _choose_lesson() -> Lesson:
    with st.sidebar:
        st.caption(
            "A toy model approves or denies loans from two numbers. The explainer is the real one. "
            "Move the applicant here, drag the star, or click on the map."
        )
        income, debt = (
            st.slider(name.capitalize(), 1, SIDE - 1, value, key=name, bind="query-params")
            for name, value in OPENING.point._asdict().items()
        )
        target = st.slider(
            "Target precision (τ)",
            _LOWEST_TARGET,
            _HIGHEST_TARGET,
            OPENING.target,
            key="target",
            bind="query-params",
        )
        prototypes = st.select_slider(
            "Prototypes in the bank (N)",
            _BANK_SIZES,
            OPENING.prototypes,
            key="prototypes",
            bind="query-params",
        )
    return Lesson(Point(income, debt), target, prototypes)
