"""What is drawn while the search runs: the input, the answer, HT and VT."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from markupsafe import Markup

from fastanchors_core.events import Borrowed, Progress, Step
from fastanchors_core.explainers.base import Options
from fastanchors_core.plots import sections
from fastanchors_core.plots.markup import join, note, quiet, tag
from fastanchors_core.plots.refining import refining_chart
from fastanchors_core.plots.words import counted, score_words, share
from fastanchors_core.results import Explanation
from fastanchors_core.types import REAL_ROWS
from fastanchors_core.ui.explain.protocol import Case, Request
from fastanchors_core.ui.runtime.memory import forget, remembered
from fastanchors_core.ui.runtime.tasks import Task, task
from fastanchors_core.ui.widgets import CHART_CONFIG

_SLOW_MOTION_SECONDS = 1.2


class AnswerPlaces:
    """The places that a search fills."""

    def __init__(self, request: Request) -> None:
        view = request.case.view
        left, right = st.columns([2, 3], gap="large")
        left.subheader("Input", anchor=False)
        self.input = left.empty()
        right.subheader("Answer", anchor=False)
        self.answer = right.empty()
        self.control = right.empty()
        self.reading = st.empty()
        self.details = st.container()
        st.header("Borrowed rule (HT)", anchor="borrowed-rule", divider="gray")
        st.caption(
            f"If the bank has a similar {view.noun}, that prototype lends its rule. Each "
            f"condition moves to one that this {view.noun} meets, and that is like it."
        )
        self.borrowing = st.empty()
        self.prototype_link = st.empty()
        st.header("Refining (VT)", anchor="refining", divider="gray")
        st.caption(
            "The rule changes one condition at a time until it is precise enough. A predicted "
            "precision is the search's own guess; one with a range was measured on the model."
        )
        self.steps_control = st.empty()
        steps, chart = st.columns([3, 2], gap="large")
        self.steps, self.chart = steps.empty(), chart.empty()
        self.replay = st.container()


def explain_live(places: AnswerPlaces, request: Request, slow_motion: bool) -> Explanation:
    """Show the search as it goes, and return its result."""
    case = request.case

    def search(running: Task) -> None:
        options: Options = {**request.options, "reuse": False}
        for event in request.workspace.explainer.stream(
            case.x, request.bank, cancel=running.cancel, **options
        ):
            running.post(event)
            if slow_motion and isinstance(event, Borrowed | Step):
                running.cancel.wait(_SLOW_MOTION_SECONDS)

    running = task("search", request.key, search)
    drawn = -1
    for events in running.watch():
        if drawn < 0:
            for place, label in ((places.control, "Stop"), (places.steps_control, "Stop refining")):
                place.button(label, icon=":material/stop:", on_click=running.cancel.set)
        spent = max((event.samples for event in events if isinstance(event, Progress)), default=0)
        places.answer.html(note(f"Searching… {counted(spent, 'model evaluation')} so far."))
        news = [event for event in events if isinstance(event, Borrowed | Step)]
        if len(news) > drawn:
            drawn = len(news)
            _show_search(places, request, news, None)
    result: Explanation = running.updates[-1]
    _show_answer(places, request, result)
    for place, label, is_offered in (
        (places.control, "Search again", result.status == "stopped"),
        (places.steps_control, "Watch again", slow_motion),
    ):
        if is_offered:
            place.button(label, on_click=forget, args=("search", request.key))
        else:
            place.empty()
    _show_search(places, request, running.updates, result)
    with places.replay:
        _show_replay(request, result)
    return result


def _show_search(
    places: AnswerPlaces, request: Request, events: Sequence[Any], result: Explanation | None
) -> None:
    case = request.case
    steps = [event for event in events if isinstance(event, Step)]
    borrowed = next((event for event in events if isinstance(event, Borrowed)), None)
    rule = result.lead.conditions if result else steps[-1].rule if steps else ()
    places.input.html(join([prediction_line(case), case.view.draw(rule)]))
    if borrowed:
        places.borrowing.html(sections.borrowing(case.view, borrowed, steps))
    elif result:
        places.borrowing.html(note(_why_nothing_is_borrowed(request, result)))
    if steps:
        aside = "These steps lead to the longer rule, on overwritten rows."
        lead = note(aside) if result and result.leads_with_short else ""
        places.steps.html(join([lead, sections.steps_table(case.view, steps, result)]))
        places.chart.plotly_chart(
            refining_chart(steps, request.options["precision"]),
            config=CHART_CONFIG,
            key="refining" if result else f"refining-{len(events)}",
        )
    elif result:
        stopped = result.status == "stopped"
        places.steps.html(
            note(
                "The search was stopped before its first step." if stopped else "No step was taken."
            )
        )


def _why_nothing_is_borrowed(request: Request, result: Explanation) -> str:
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


def _show_answer(places: AnswerPlaces, request: Request, result: Explanation) -> None:
    case = request.case
    parts = [sections.answer(case.view, result)]
    if case.score is not None and case.score.is_borderline:
        borderline = (
            f"The model decides narrowly ({score_words(case.score)}). Small changes flip it, so "
            "expect a narrow rule."
        )
        parts.append(note(tag("b", "", "Borderline prediction. "), borderline, warning=True))
    if stored := remembered("stored", request.race_key, lambda: _stored_rule(request)):
        phrases = " AND ".join(case.view.phrases(stored.conditions))
        figures = f" Certified as it is; covers {share(stored.coverage)}; needs no sampling."
        parts.append(note(tag("b", "", "Ready in the bank: "), f"{phrases}.", quiet(figures)))
    # No time here: drawing the steps live slows the search, so only the race times it.
    cost = counted(result.samples, "model evaluation")
    parts.append(tag("p", "", quiet(f"The {result.method} method spent {cost}.")))
    places.answer.html(join(parts))
    places.reading.html(sections.how_to_read(case.view, result))


def _stored_rule(request: Request) -> Explanation | None:
    if request.bank is None or request.workspace.domain != "tabular":
        return None
    # A budget of one evaluation, the input's own, allows a look-up and nothing more.
    options: Options = {**request.options, "method": "fast", "max_samples": 1, "reasons": False}
    result = request.workspace.explainer.explain(request.case.x, request.bank, **options)
    return result if result.reused else None


def _show_replay(request: Request, result: Explanation) -> None:
    steps, view = result.steps, request.case.view
    if len(steps) < 2:
        return
    controls, drawing = st.columns([3, 2], gap="large")
    number = controls.slider(
        "Replay the steps",
        1,
        len(steps),
        len(steps),
        key=f"replay-{hash(request.key)}-{len(steps)}",
    )
    step = steps[number - 1]
    basis = "measured" if step.precision.measured else "predicted"
    figures = f"Precision {share(step.precision.value)} ({basis}), coverage {share(step.coverage)}."
    controls.html(
        join(
            [
                tag(
                    "p",
                    "",
                    tag("b", "", f"Step {number}: "),
                    sections.step_title(view, steps, number),
                ),
                sections.rule_sentence(view.phrases(step.rule), result.label, view.lead),
                tag("p", "", quiet(figures)),
            ]
        )
    )
    drawing.html(view.draw(step.rule))
