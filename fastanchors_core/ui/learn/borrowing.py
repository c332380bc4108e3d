"""Steps 3 and 4: a prototype's box, moved by HT and refined by VT."""

import math

import streamlit as st

from fastanchors_core.demo.toy import box_of, grid_explainer, samples_in, toy_bank
from fastanchors_core.domains.tabular.wording import phrases
from fastanchors_core.events import Match
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.plots.markup import join, note, quiet, table, tag
from fastanchors_core.plots.steps import step_reason, step_title
from fastanchors_core.plots.style import GREY, ORANGE
from fastanchors_core.plots.views.tabular import RowView
from fastanchors_core.plots.words import status_line
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions
from fastanchors_core.ui.learn.lesson import (
    KEPT_RESULTS,
    Lesson,
    Stage,
    box_figures,
    new_map,
    show_map,
)

_LITTLE_TO_SAVE = (
    "With two columns, borrowing saves little, and can cost more. A bank pays when a stored box "
    "holds the applicant already: then no search is needed. The Tabular page's race shows that."
)


@st.cache_resource(show_spinner="Building the bank…")
def _bank(prototypes: int) -> RuleBank:
    return toy_bank(prototypes)


@st.cache_resource(show_spinner=False, max_entries=KEPT_RESULTS)
def _search(lesson: Lesson, has_bank: bool = True) -> Explanation:
    bank = _bank(lesson.prototypes) if has_bank else None
    point = lesson.point._asdict()
    return grid_explainer().explain(
        point, bank, neighbourhood="overwritten", precision=lesson.target, reuse=False
    )


def _moved(result: Explanation) -> Conditions:
    return next((step.rule for step in result.steps if step.kind == "HT"), ())


def show_borrowing(lesson: Lesson, stage: Stage) -> None:
    """Draw step 3."""
    stage.story.markdown(
        "A **bank** holds boxes that were found ahead of time for N typical applicants, the "
        "**prototypes**. The star borrows the box of the nearest one that got the same answer. "
        "Any side that would leave the star outside moves just past it. That is the **horizontal "
        "transformation (HT)**, and it takes no samples. A larger N adds prototypes, and some "
        "are nearer."
    )
    bank, result = _bank(lesson.prototypes), _search(lesson)
    borrowed, moved = result.borrowed, _moved(result)
    assert borrowed is not None  # every target on offer is above the toy's base rates
    away = math.dist(lesson.point, borrowed.prototype_input)
    distance = ("Distance", f"{away:.0f}", f"to the nearest that got “{result.label}”")
    st.html(box_figures(box_of(lesson.point, moved), lesson, distance))
    if borrowed.matches:
        st.html(table(["The prototype's side", "What HT did"], map(_fate, borrowed.matches)))
    drawing = new_map()
    for name, symbol, may_lend in (
        ("prototypes", "diamond", True),
        ("other answer", "diamond-open", False),
    ):
        spots = [one.record for one in bank.prototypes if (one.label == result.label) == may_lend]
        drawing.points(spots, name, color=GREY, size=9, symbol=symbol)
    drawing.box(tuple(match.source for match in borrowed.matches), "lent box", ORANGE, "dash")
    drawing.points(
        [borrowed.prototype_input], "the lender", color=ORANGE, size=16, symbol="diamond"
    )
    with stage.map:
        show_map(drawing.box(moved, "after HT").around(lesson.point))


def _fate(match: Match) -> list[str]:
    (source,) = phrases([match.source])
    if match.fate == "moved" and match.target:
        return [source, f"moved to {phrases([match.target])[0]}"]
    return [source, match.fate]


def show_refining(lesson: Lesson, stage: Stage) -> None:
    """Draw step 4."""
    stage.story.markdown(
        "The borrowed box is only a start. The search first samples in and around it. Then it "
        "loosens the sides that cost more than they give, and adds sides that keep the wrong "
        "answer out. That is the **vertical transformation (VT)**. A higher τ usually takes a "
        "smaller box."
    )
    _bank(lesson.prototypes)  # here, where its spinner may show
    result, point = _search(lesson), lesson.point
    steps = result.steps
    number = len(steps)
    if len(steps) > 1:
        number = st.slider("Replay the search", 1, len(steps), len(steps), key=f"step-{lesson}")
    rule = steps[number - 1].rule if steps else result.conditions
    alone = _search(lesson, has_bank=False).samples
    spent = steps[number - 1].samples if number < len(steps) else result.samples
    cost = ("Evaluations", f"{spent:,}", f"so far; {alone:,} in all without a bank")
    parts: list[object] = [box_figures(box_of(point, rule), lesson, cost)]
    if steps:
        view = RowView(dict(zip(point._fields, point, strict=True)))
        title = tag("b", "", f"Step {number}: {step_title(view, steps, number)}. ")
        parts.insert(0, tag("p", "", title, step_reason(view, steps, number, lesson.target)))
    if number == len(steps):
        parts += [note(text) for text in (status_line(result), *result.notes)]
        parts.append(tag("p", "fa-after", quiet(_LITTLE_TO_SAVE)))
    st.html(join(parts))
    drawing = new_map().samples(samples_in(point, rule))
    drawing.box(_moved(result), "after HT", ORANGE, "dash").box(rule, "this step")
    with stage.map:
        show_map(drawing.around(point))
