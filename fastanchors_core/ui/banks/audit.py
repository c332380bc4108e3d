"""The bank against a model, and against another bank."""

import streamlit as st

from fastanchors_core.plots.bank_charts import audit_chart
from fastanchors_core.plots.bank_words import audit_verdict, comparison_figures, differing_facts
from fastanchors_core.plots.markup import table, tag
from fastanchors_core.plots.sections import figure_cards
from fastanchors_core.ui.banks.shelf import Shelved, choose_bank, choose_model, open_demo
from fastanchors_core.ui.banks.tables import offer_json, show_prototype_table, show_table
from fastanchors_core.ui.parts.charts import CHART_CONFIG
from fastanchors_core.ui.parts.waiting import awaited, is_asked_for
from fastanchors_core.ui.tasks import remembered

_AUDITED = (
    *("stale", "prototype", "label", "rule", "stored_precision", "precision", "rows_agree"),
    *("reason", "kind"),
)


def show_audit(shelved: Shelved) -> None:
    """Measure every rule again, on a click."""
    demo, bank = choose_model(shelved), shelved.bank
    st.caption(
        f"Is the bank still true for this model? All its {len(bank) + len(bank.rules):,} rules are "
        "measured again. Choose another model than its own to see what retraining does."
    )
    if not is_asked_for("audit", (bank, demo), "Audit"):
        return
    explainer = open_demo(demo, bank).explainer
    report = awaited(
        "audit", (bank, demo), "Auditing", lambda told: explainer.audit(bank, progress=told)
    )
    if report is None:
        return
    headline, advice = audit_verdict(report)
    st.html(tag("div", "fa-rule fa-verdict", tag("b", "", headline), tag("p", "", advice)))
    if report.summary["mismatch"] or report.rules["stale"].any():
        st.button(
            "Repair it for this model", on_click=st.session_state.update, args=({"view": "Repair"},)
        )
    st.plotly_chart(audit_chart(report.rules), config=CHART_CONFIG)
    show_prototype_table(report.rules, _AUDITED, "audited")
    offer_json(report.to_dict, "audit")


def show_comparison(shelved: Shelved) -> None:
    """How a second bank differs. It needs no model."""
    other = choose_bank(st.container(), "Second bank", f"second-{shelved.domain}", shelved.domain)
    if other is None:
        return
    report = remembered(
        "compare", (shelved.bank, other.bank), lambda: shelved.bank.compare(other.bank)
    )
    st.html(figure_cards(comparison_figures(report)))
    if facts := differing_facts(report):
        st.html(table(["What differs", f"First: {shelved.title}", f"Second: {other.title}"], facts))
    if len(report.changes):
        st.subheader("The prototypes that differ", anchor=False)
        show_table(report.changes, report.changes.columns.tolist())
    offer_json(report.to_dict, "comparison")
