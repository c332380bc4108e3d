"""Step 6: the same question, answered from real rows."""

import streamlit as st
from markupsafe import Markup

from fastanchors_core.demo.toy import judged, toy_explainer, toy_rows
from fastanchors_core.explainers.tabular import domain_of
from fastanchors_core.plots.markup import note
from fastanchors_core.plots.sections import answer
from fastanchors_core.plots.views.tabular import RowView
from fastanchors_core.ui.learn.lesson import Lesson, Stage, new_map, show_map


def show_real_rows(lesson: Lesson, stage: Stage) -> None:
    """Draw the step."""
    stage.story.markdown(
        "So far, samples were made up by overwriting columns. In a real table columns go together, "
        "so such samples can be people who cannot exist. By default FastAnchors uses **real rows** "
        "instead, whose answers it knows already. Some of them choose the box, and the others, "
        "shown here, only test it. Where a box holds too few to certify, the answer is a **short "
        "rule** with a lower bound of its own."
    )
    explainer, point = toy_explainer(), lesson.point
    result = explainer.explain(point._asdict(), neighbourhood="real", precision=lesson.target)
    nothing: Markup = note("No box around the star holds on real rows. Move it.")
    st.html(answer(RowView({}), result) if result.precision is not None else nothing)
    inside = explainer.matching_rows(result.conditions).index
    testing = inside.intersection(domain_of(explainer).real.split.testing.tolist())
    drawing = new_map().samples(judged(point, toy_rows().loc[testing]))
    with stage.map:
        show_map(drawing.box(result.conditions, "the rule").around(point))
