"""Step 5: what a certificate promises."""

import pandas as pd
import streamlit as st

from fastanchors_core.demo.toy import Box, Point, box_just_below, repeated_tests, samples_in
from fastanchors_core.plots.markup import note
from fastanchors_core.plots.toy import tries_chart
from fastanchors_core.settings import Settings
from fastanchors_core.types import Conditions
from fastanchors_core.ui.learn.boxes import boxes_around
from fastanchors_core.ui.learn.lesson import (
    KEPT_RESULTS,
    Lesson,
    Stage,
    box_figures,
    new_map,
    show_map,
)
from fastanchors_core.ui.widgets import CHART_CONFIG

_TRIES = 50
_TITLES = {"vanilla": "Published test", "fast": "Certificate"}
_TOO_WIDE, _GOOD = "A box just below τ", "A box well above τ"
_JUST_BELOW = 0.05
_GOOD_MISSES = 0.4  # as a share of the misses that τ allows


@st.cache_resource(show_spinner="Testing the box…", max_entries=KEPT_RESULTS)
def _tries(point: Point, conditions: Conditions, target: float) -> dict[str, pd.DataFrame]:
    return repeated_tests(point, conditions, target, _TRIES)


@st.cache_resource(show_spinner=False, max_entries=KEPT_RESULTS)
def _just_below(point: Point, target: float) -> Box:
    return box_just_below(point, target)


def show_promise(lesson: Lesson, stage: Stage) -> None:
    """Draw the step."""
    stage.story.markdown(
        "With lucky samples, a box below τ looks good enough, and the published test accepts it. "
        "A **certificate** asks for evidence that luck can hardly give: the chance that a search "
        f"certifies a box below τ is at most **δ = {Settings.delta:.0%}**. It promises that the "
        f"model repeats itself, not that the model is right. Here one box takes each test {_TRIES} "
        "times."
    )
    kind = st.segmented_control(
        "Box to test",
        [_TOO_WIDE, _GOOD],
        default=_TOO_WIDE,
        required=True,
        key="tested",
        label_visibility="collapsed",
    )
    point, box, drawing = lesson.point, _box(lesson, kind), new_map()
    if box is None:
        st.html(note("The star is so near the boundary that no square is that precise. Move it."))
    else:
        by_method = _tries(point, box.conditions, lesson.target)
        rows = {_caption(method, tries): tries for method, tries in by_method.items()}
        st.plotly_chart(tries_chart(rows, lesson.target), config=CHART_CONFIG, key="tries")
        st.html(box_figures(box, lesson))
        drawing.samples(samples_in(point, box.conditions))
        drawing.box(box.conditions, "the tested box")
    with stage.map:
        show_map(drawing.around(point))


def _caption(method: str, tries: pd.DataFrame) -> str:
    accepted = f"accepts {tries['passed'].sum()} of {len(tries)}"
    return f"<b>{_TITLES[method]}</b><br>{accepted}<br>{tries['samples'].mean():,.0f} samples each"


def _box(lesson: Lesson, kind: str) -> Box | None:
    boxes, target = boxes_around(lesson.point), lesson.target
    if kind == _TOO_WIDE:
        box = _just_below(lesson.point, target)
        return box if target - box.precision <= _JUST_BELOW else None
    return next((box for box in boxes if 1 - box.precision <= _GOOD_MISSES * (1 - target)), None)
