"""The bank against a model."""

import streamlit as st

from fastanchors_core.plots.bank.charts import audit_chart
from fastanchors_core.plots.bank.words import audit_verdict
from fastanchors_core.plots.markup import tag
from fastanchors_core.plots.model import sections
from fastanchors_core.ui.banks.shelf import Shelved, choose_subject, open_demo
from fastanchors_core.ui.banks.tables import offer_json, show_prototype_table
from fastanchors_core.ui.runtime.tasks import awaited, is_asked_for
from fastanchors_core.ui.widgets import CHART_CONFIG
from fastanchors_core.workspace.demos import Listing
from fastanchors_core.workspace.survey import Survey

_AUDITED = (
    *("stale", "prototype", "label", "rule", "stored_precision", "precision", "rows_agree"),
    *("reason", "kind", "neighbourhood"),
)


def show_audit(shelved: Shelved) -> None:
    """Measure every rule again, on a click."""
    demo, bank = choose_subject(shelved), shelved.bank
    st.caption(
        f"Is the bank still true for this model? Its prototypes' {len(bank):,} general rules"
        + (
            f" and its {others:,} others"
            if (others := len(bank.rules) + len(bank.real_rules))
            else ""
        )
        + " are measured again. Choose another model than its own to see what retraining does."
    )
    if not is_asked_for("audit", (bank, demo), "Audit"):
        return
    explainer = open_demo(demo, bank).explainer
    report = awaited(
        "audit", (bank, demo), "Auditing", lambda told: explainer.audit(bank, progress=told)
    )
    if report is None:
        return
    if shelved.demo not in (None, demo):
        _show_changes(shelved, demo)
    headline, advice = audit_verdict(report)
    st.html(tag("div", "fa-rule fa-verdict", tag("b", "", headline), tag("p", "", advice)))
    if report.summary["mismatch"] or report.rules["stale"].any():
        st.button(
            "Repair it for this model", on_click=st.session_state.update, args=({"view": "Repair"},)
        )
    st.plotly_chart(audit_chart(report.rules), config=CHART_CONFIG)
    show_prototype_table(report.rules, _AUDITED, "audited")
    offer_json(report.to_dict, "audit")


def _show_changes(shelved: Shelved, chosen: Listing) -> None:
    """Where the bank's own model and the chosen one differ, if they share their inputs."""
    assert shelved.demo is not None
    old, new = open_demo(shelved.demo), open_demo(chosen)
    if old.domain == "image" or not (
        old.family == new.family or (old.is_demo and shelved.demo.inputs == chosen.inputs)
    ):
        return
    first, second = (Survey.of(one, old.held_out) for one in (old, new))
    report = awaited(
        "audit-changes",
        (old.key, new.key),
        "Comparing",
        lambda told: first.differences(second, told),
    )
    if report is not None:
        st.html(sections.notes(report) + sections.opening(report) + sections.findings(report))
