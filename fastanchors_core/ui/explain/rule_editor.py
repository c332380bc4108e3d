"""The visitor changes the rule and sees it measured again."""

import math
from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.plots import sections
from fastanchors_core.plots.markup import join, note, quiet, tag
from fastanchors_core.plots.views.base import View
from fastanchors_core.plots.words import counted, share
from fastanchors_core.results import Explanation, Measurement
from fastanchors_core.types import REAL_ROWS, Conditions
from fastanchors_core.ui.explain.protocol import DomainPage, Request
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.runtime.tasks import awaited
from fastanchors_core.ui.text import literal


def measured(
    request: Request, conditions: Conditions, kind: str, is_real: bool
) -> Measurement | None:
    """A rule measured on the request's input, unless the visitor stops it."""
    workspace, case, seed = request.workspace, request.case, request.options["seed"]
    return awaited(
        kind,
        (workspace.key, case.key, frozenset(conditions), seed, is_real),
        f"Measuring the rule on {request.check_samples:,} samples",
        lambda report: workspace.explainer.measure(
            case.x,
            conditions,
            neighbourhood="real" if is_real else "auto",
            samples=request.check_samples,
            seed=seed,
            progress=report,
        ),
    )


def show_own_rule(
    page: DomainPage, request: Request, result: Explanation, check: Measurement | None
) -> None:
    """The domain's controls beside the figures of their rule. `check` measures the answer's."""
    answer = result.lead.conditions
    # Each fresh start of the controls: for which answer, and from which rung, if any.
    starts: list[tuple[int, Conditions | None]] = st.session_state.setdefault("own-rule-starts", [])
    about = hash((request.case.key, answer))
    if isinstance(explainer := request.workspace.explainer, TabularExplainer):
        _show_ladder(explainer, request, lambda rung: starts.append((about, rung)))
    rung = starts[-1][1] if starts and starts[-1][0] == about else None
    controls, outcome = st.columns(2, gap="large")
    with controls:
        conditions = page.edit_rule(request.case, rung or answer, f"own-{about}-{len(starts)}")
        changed = set(conditions) != set(answer)
        back = ((about, None),)
        st.button("Back to the answer", disabled=not changed, on_click=starts.append, args=back)
    verdict = outcome.empty()  # a fixed place, so that the last verdict does not linger
    try:
        with outcome:
            if changed:
                is_real = rung is not None or result.lead.is_on_real_rows
                check = measured(request, conditions, "own-rule", is_real)
    except FastAnchorsError as error:
        verdict.warning(literal(str(error)))
        return
    if check:
        verdict.html(_verdict(request.case.view, conditions, check, result.target, changed))
    elif not changed:
        verdict.caption("The answer's rule has not been measured. Change it to measure your own.")


def _show_ladder(
    explainer: TabularExplainer, request: Request, choose: Callable[[Conditions], None]
) -> None:
    case, options = request.case, request.options
    goal = {"precision": options["precision"], "delta": options["delta"]}
    key = request.workspace.key, case.key, *goal.values()
    rungs = remembered("ladder", key, lambda: explainer.short_rules(case.x, **goal))
    if rungs:
        st.caption(
            "Short rules on real rows, each surer than the one before. Their bounds hold together, "
            f"with {100 - options['delta'] * 100:g}% confidence. Take one as your own."
        )
    for rung in rungs:
        phrases = case.view.phrases(rung.conditions)
        figures = (
            f"{counted(rung.rows, 'real row')}; the model agrees on {share(rung.rows_agree)}, "
            f"and on at least {math.floor(100 * rung.precision_lower)}% of new ones"
        )
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            label = f"Take {counted(len(phrases), 'column')}"
            st.button(label, on_click=choose, args=(rung.conditions,), width=150)
            st.html(tag("div", "fa-rung", tag("div", "", " AND ".join(phrases)), quiet(figures)))


def _verdict(
    view: View, conditions: Conditions, check: Measurement, target: float, changed: bool
) -> Markup:
    if check.precision_lower >= target:
        word, tone = "✓ Above the target", "fa-certified"
    elif check.precision_upper < target:
        word, tone = "✕ Below the target", ""
    else:
        word, tone = ("≈ Too close to call", "") if changed else ("The answer's rule", "fa-plain")
    interval = (
        f"Precision lies between {share(check.precision_lower)} and "
        f"{share(check.precision_upper)}; the target is {target * 100:g}%."
    )
    basis = "real rows" if check.neighbourhood == REAL_ROWS else "fresh samples"
    parts = [
        sections.rule_sentence(view.phrases(conditions), check.label, view.lead)
        if conditions
        else tag("div", "fa-rule", f"No condition: all {view.population} meet this rule."),
        tag("div", f"fa-status {tone}", tag("b", "", word), interval),
        sections.figures(view, check),
        quiet(f"Measured on {check.samples - 1:,} {basis}. This is no certificate."),
    ]
    if not check.covers_input:
        parts.append(note(f"This {view.noun} does not meet your rule.", warning=True))
    return tag("div", "fa-own-rule", join(parts))
