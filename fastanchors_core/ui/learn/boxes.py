"""Step 1: precision and coverage as the box shrinks."""

import streamlit as st

from fastanchors_core.demo.toy import Box, Point, samples_in, shrinking_boxes
from fastanchors_core.plots.toy import shrinking_chart
from fastanchors_core.ui.learn.lesson import (
    KEPT_RESULTS,
    Lesson,
    Stage,
    box_figures,
    new_map,
    show_map,
)
from fastanchors_core.ui.widgets import CHART_CONFIG

_OPENING_SHRINK = 60


@st.cache_resource(show_spinner=False, max_entries=KEPT_RESULTS)
def boxes_around(point: Point) -> list[Box]:
    """From the widest to the narrowest."""
    return shrinking_boxes(point)


def show_boxes(lesson: Lesson, stage: Stage) -> None:
    """Draw the step."""
    point, boxes = lesson.point, boxes_around(lesson.point)
    stage.story.markdown(
        f"The model says **{point.label}** to the starred applicant. A rule is a box around the "
        "star. Its **precision** is how often the model says the same inside the box, and its "
        "**coverage** is how many applicants are inside. An anchor is a box that reaches the "
        "target precision τ, and is as wide as can be. This one stays centred; the real search "
        "moves each side alone, and so finds wider ones."
    )
    shrink = st.slider(
        "Shrink the box",
        0,
        100,
        _OPENING_SHRINK,
        format="%d%%",
        key="shrink",
        persist_state="session",
    )
    shown = round(shrink / 100 * (len(boxes) - 1))
    box = boxes[shown]
    st.html(box_figures(box, lesson))
    precisions, coverages = zip(*((one.precision, one.coverage) for one in boxes), strict=True)
    chart = shrinking_chart(precisions, coverages, shown, lesson.target)
    st.plotly_chart(chart, config=CHART_CONFIG, key="shrinking")
    with stage.map:
        samples = samples_in(point, box.conditions)
        show_map(new_map().samples(samples).box(box.conditions, "the rule").around(point))
