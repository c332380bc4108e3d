"""The search, watched on the stage while it runs, and there to replay once it has ended."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.events import Borrowed, Progress, Step
from fastanchors_core.explainers.base import Options
from fastanchors_core.plots.markup import join, note, quiet, tag
from fastanchors_core.plots.stage import (
    STEP_SECONDS,
    Beat,
    closing_beats,
    scene,
    search_beats,
    stage,
)
from fastanchors_core.plots.words import counted, score_words
from fastanchors_core.results import Explanation
from fastanchors_core.types import REAL_ROWS
from fastanchors_core.ui.explain.current import Rules
from fastanchors_core.ui.explain.protocol import Case, DomainPage, Request
from fastanchors_core.ui.runtime.memory import forget
from fastanchors_core.ui.runtime.tasks import Task, task

_UNSEEN_SECONDS = 0.3  # drawing a search that is over by then would only delay its answer


def searched(
    request: Request,
    slow_motion: bool,
    control: DeltaGenerator,
    place: DeltaGenerator,
    is_staged: bool,
) -> Explanation:
    """The request's result. Until there is one, `place` shows the search and `control` stops it."""

    def search(running: Task) -> None:
        options: Options = {**request.options, "reuse": False}
        for event in request.workspace.explainer.stream(
            request.case.x, request.bank, cancel=running.cancel, **options
        ):
            running.post(event)
            if slow_motion and isinstance(event, Borrowed | Step):
                running.cancel.wait(STEP_SECONDS)

    running, drawn = task("search", request.key, search), -1
    running.wait(_UNSEEN_SECONDS)
    for events in running.watch():
        if drawn < 0:
            with control.container(horizontal=True, vertical_alignment="center", width="content"):
                counter = st.empty()
                st.button("Stop", icon=":material/stop:", on_click=running.cancel.set)
        spent = max((event.samples for event in events if isinstance(event, Progress)), default=0)
        counter.caption(f"{counted(spent, 'model evaluation')} so far", width="content")
        news = [event for event in events if isinstance(event, Borrowed | Step)]
        if len(news) > drawn:
            drawn = len(news)
            place.html(_stage(request, news, None) if is_staged else note("Searching…"))
    result: Explanation = running.updates[-1]
    if result.status == "stopped":
        control.button("Search again", on_click=forget, args=("search", request.key))
    else:
        control.empty()
    return result


def show_stage(page: DomainPage, rules: Rules) -> None:
    """The ended search, which closes on the current rule."""
    result = rules.result
    st.html(_stage(rules.request, [*filter(None, [result.borrowed]), *result.steps], rules))


def _stage(request: Request, events: Sequence[Any], rules: Rules | None) -> Markup:
    view, target = request.case.view, request.options["precision"]
    borrowed = next((event for event in events if isinstance(event, Borrowed)), None)
    beats = search_beats(view, [event for event in events if isinstance(event, Step)], target)
    answer, remark = note("Searching…"), ""
    if rules:
        answer, beats = rules.drawn(), beats + closing_beats(view, rules.result)
        rule = rules.current
        if rule.conditions != beats[-1].rule and (check := rule.found or rules.measured()):
            reason = "You chose it, so every figure and export follows it."
            beats.append(Beat(rule.name, reason, rule.conditions, check.precision, check.coverage))
        remark = "" if borrowed else why_nothing_is_borrowed(request, rules.result)
    shown = join([prediction_line(request.case), scene(view, borrowed, beats), quiet(remark)])
    return stage(request.key, view, beats, target, shown=shown, answer=answer, is_live=not rules)


def why_nothing_is_borrowed(request: Request, result: Explanation) -> str:
    """For a result without a prototype."""
    if request.options["method"] == "vanilla":
        return "Nothing is borrowed: vanilla Anchors always starts from the empty rule."
    if request.bank is None:
        return "There is no bank, so nothing is borrowed: refining starts from the empty rule."
    if result.neighbourhood == REAL_ROWS:
        return (
            "Nothing is borrowed: the bank has no rule on real rows that was chosen on these rows."
        )
    return "Nothing is borrowed, because no condition is needed."


def prediction_line(case: Case) -> Markup:
    """The model's answer, with its score and the truth where they are known."""
    facts = [] if case.score is None else [score_words(case.score)]
    if case.truth is not None:
        facts.append("✓ right" if case.truth == case.label else f"✕ wrong: it was {case.truth}")
    label = tag("span", "fa-label", case.label)
    shown = [join([tag("span", "fa-nowrap", f"· {fact}"), " "]) for fact in facts]
    return tag("p", "", "The model predicts ", label, " ", quiet(*shown))
