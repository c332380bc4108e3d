"""The parts that say more about the current rule: details, what would change it, and examples."""

import streamlit as st

from fastanchors_core.explainers.base import Options
from fastanchors_core.plots import sections
from fastanchors_core.plots.markup import join, note, quiet, tag
from fastanchors_core.plots.refining import refining_chart
from fastanchors_core.plots.steps import steps_table
from fastanchors_core.plots.words import counted, share, stress_line
from fastanchors_core.results import Explanation
from fastanchors_core.types import REAL_ROWS
from fastanchors_core.ui.explain.current import Rules
from fastanchors_core.ui.explain.protocol import DomainPage, Request
from fastanchors_core.ui.explain.stage import prediction_line, why_nothing_is_borrowed
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.widgets import CHART_CONFIG


def show_details(page: DomainPage, rules: Rules) -> None:
    """The rule at full size, and then HT and VT with all their figures."""
    request, result, rule = rules.request, rules.result, rules.current
    case = request.case
    left, right = st.columns([2, 3], gap="large")
    left.subheader("Input", anchor=False)
    left.html(join([prediction_line(case), case.view.draw(rule.conditions)]))
    with right:
        st.subheader(rule.name, anchor=False)
        st.html(rules.drawn())
        _show_cost(request, result)
        if rule.is_real and rule.conditions:
            is_on = st.toggle("Stress test: the same rule on overwritten rows", key="stress-test")
            if is_on and (check := rules.stress_tested()):
                st.html(note(stress_line(check)))
    st.html(sections.how_to_read(case.view, result))
    rules.opened().update(page.show_details(case, result, rule.conditions))
    _show_search(request, result)


def _show_cost(request: Request, result: Explanation) -> None:
    parts = []
    if stored := remembered("stored", request.race_key, lambda: _stored_rule(request)):
        phrases = " AND ".join(request.case.view.phrases(stored.conditions))
        figures = f" Certified as it is; covers {share(stored.coverage)}; needs no sampling."
        parts.append(note(tag("b", "", "Ready in the bank: "), f"{phrases}.", quiet(figures)))
    # No time here: drawing the steps live slows the search, so only the race times it.
    cost = counted(result.samples, "model evaluation")
    st.html(join([*parts, tag("p", "", quiet(f"The {result.method} method spent {cost}."))]))


def _stored_rule(request: Request) -> Explanation | None:
    if request.bank is None or request.workspace.domain != "tabular":
        return None
    # A budget of one evaluation, the input's own, allows a look-up and nothing more.
    options: Options = {**request.options, "method": "fast", "max_samples": 1, "reasons": False}
    result = request.workspace.explainer.explain(request.case.x, request.bank, **options)
    return result if result.reused else None


def _show_search(request: Request, result: Explanation) -> None:
    view = request.case.view
    st.header("Borrowed rule (HT)", anchor="borrowed-rule", divider="gray")
    st.caption(
        f"If the bank has a similar {view.noun}, that prototype lends its rule. Each "
        f"condition moves to one that this {view.noun} meets, and that is like it."
    )
    st.html(
        sections.borrowing(view, result.borrowed, result.steps)
        if result.borrowed
        else note(why_nothing_is_borrowed(request, result))
    )
    st.header("Refining (VT)", anchor="refining", divider="gray")
    st.caption(
        "The rule changes one condition at a time until it is precise enough. A predicted "
        "precision is the search's own guess; one with a range was measured on the model."
    )
    if not result.steps:
        st.html(note("No step was taken."))
        return
    steps, chart = st.columns([3, 2], gap="large")
    aside = "These steps lead to the longer rule, on overwritten rows."
    steps.html(join([note(aside) if result.leads_with_short else "", steps_table(view, result)]))
    chart.plotly_chart(refining_chart(result.steps, result.target), config=CHART_CONFIG)


def show_changes(page: DomainPage, rules: Rules) -> None:
    """What would give the input another label."""
    shown = page.show_changes(rules.request.case, rules.result, rules.current.conditions)
    rules.opened().update(shown)


def show_examples(page: DomainPage, rules: Rules) -> None:
    """Samples under the current rule."""
    view, rule = rules.request.case.view, rules.current
    rules.show_name()
    st.caption(sections.sampling_words(view, REAL_ROWS if rule.is_real else ""))
    if check := rules.measured():
        rules.opened()["Examples"] = content = sections.examples(view, rule.conditions, check)
        st.html(content)
    else:
        st.html(rules.unmeasured())
