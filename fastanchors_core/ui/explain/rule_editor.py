"""The visitor changes the rule and sees it measured again."""

import streamlit as st
from markupsafe import Markup

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.plots import sections
from fastanchors_core.plots.markup import join, note, quiet, tag
from fastanchors_core.plots.views.base import View
from fastanchors_core.plots.words import share
from fastanchors_core.results import Explanation, Measurement
from fastanchors_core.types import Conditions
from fastanchors_core.ui.explain.protocol import DomainPage, Request
from fastanchors_core.ui.runtime.tasks import awaited
from fastanchors_core.ui.text import literal


def measured(request: Request, conditions: Conditions, kind: str) -> Measurement | None:
    """A rule measured on the request's input, unless the visitor stops it."""
    workspace, case, seed = request.workspace, request.case, request.options["seed"]
    return awaited(
        kind,
        (workspace.key, case.key, frozenset(conditions), seed),
        f"Measuring the rule on {request.check_samples:,} samples",
        lambda report: workspace.explainer.measure(
            case.x, conditions, samples=request.check_samples, seed=seed, progress=report
        ),
    )


def show_own_rule(
    page: DomainPage, request: Request, result: Explanation, check: Measurement | None
) -> None:
    """The domain's controls beside the figures of their rule. `check` measures the answer's."""
    controls, outcome = st.columns(2, gap="large")
    resets = st.session_state.setdefault("own-rule-resets", [])
    with controls:
        key = f"own-{hash((request.case.key, result.conditions))}-{len(resets)}"
        conditions = page.edit_rule(request.case, result.conditions, key)
        changed = set(conditions) != set(result.conditions)
        st.button("Back to the answer", disabled=not changed, on_click=resets.append, args=(key,))
    verdict = outcome.empty()  # a fixed place, so that the last verdict does not linger
    try:
        with outcome:
            check = measured(request, conditions, "own-rule") if changed else check
    except FastAnchorsError as error:
        verdict.warning(literal(str(error)))
        return
    if check:
        verdict.html(_verdict(request.case.view, conditions, check, result.target, changed))
    elif not changed:
        verdict.caption("The answer's rule has not been measured. Change it to measure your own.")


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
    parts = [
        sections.rule_sentence(view.phrases(conditions), check.label, view.lead)
        if conditions
        else tag("div", "fa-rule", f"No condition: all {view.population} meet this rule."),
        tag("div", f"fa-status {tone}", tag("b", "", word), interval),
        sections.figures(view, check),
        quiet(f"Measured on {check.samples - 1:,} fresh samples. This is no certificate."),
    ]
    if not check.covers_input:
        parts.append(note(f"This {view.noun} does not meet your rule.", warning=True))
    return tag("div", "fa-own-rule", join(parts))
