"""What the Learn page's steps share: the class's choices, and the map."""

from dataclasses import dataclass

import plotly.graph_objects as go
import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.demo.toy import SIDE, Box, Point, margin
from fastanchors_core.domains.tabular.wording import phrases
from fastanchors_core.plots.markup import join, tag
from fastanchors_core.plots.sections import figure_cards, rule_sentence
from fastanchors_core.plots.toy import ToyMap
from fastanchors_core.plots.words import share
from fastanchors_core.ui.widgets import clickable_chart

KEPT_RESULTS = 32  # of each kind, for all visitors; they hold nothing of anyone's


@dataclass(frozen=True)
class Lesson:
    """What the class has chosen."""

    point: Point
    target: float
    prototypes: int


@dataclass(frozen=True)
class Stage:
    """Where a step draws, apart from its own column."""

    story: DeltaGenerator
    map: DeltaGenerator


def new_map() -> ToyMap:
    """The toy's decision regions."""
    return ToyMap(Point._fields, SIDE, margin)


def show_map(figure: go.Figure) -> None:
    """A click on it moves the applicant, and so does dragging the star."""
    state = st.session_state

    def move(x: float, y: float) -> None:
        state.update(Point(*(min(max(round(n), 1), SIDE - 1) for n in (x, y)))._asdict())

    def drag(*ends: list[float]) -> None:
        # A drag is reported as a rectangle, whose corner at the star is where it began.
        was = (state[name] for name in Point._fields)
        move(*(max(pair, key=lambda n: abs(n - old)) for pair, old in zip(ends, was, strict=True)))

    clickable_chart(figure, "toy-map", move, drag)


def box_figures(box: Box, lesson: Lesson, *more: tuple[str, str, str]) -> Markup:
    """The rule in words, with its exact precision and coverage and any further cards."""
    label, is_precise = lesson.point.label, box.precision >= lesson.target
    sentence = (
        rule_sentence(phrases(box.conditions), label)
        if box.conditions
        else tag("div", "fa-rule", "No condition: the box holds everyone.")
    )
    cards = [
        ("Precision", share(box.precision), "✓ reaches τ" if is_precise else "✕ below τ"),
        ("Coverage", share(box.coverage), "of all applicants"),
    ]
    return join([sentence, figure_cards([*cards, *more])])
