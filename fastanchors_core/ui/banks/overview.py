"""The two summaries: of the bank, and of a table's model."""

import streamlit as st

from fastanchors_core.domains.stored import STORED_FORMS
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.plots.bank import sections as bank_sections
from fastanchors_core.plots.bank.charts import spread_chart
from fastanchors_core.plots.bank.words import overview_facts, overview_figures
from fastanchors_core.plots.sections import figure_cards
from fastanchors_core.ui.banks.shelf import Shelved, choose_subject, open_demo
from fastanchors_core.ui.banks.tables import offer_json
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.widgets import CHART_CONFIG


def show_overview(shelved: Shelved) -> None:
    """What the bank holds. It needs no model."""
    view = shelved.overview
    st.html(figure_cards(overview_figures(view)))
    left, right = st.columns(2, gap="large")
    left.subheader("Built for and with", anchor=False)
    left.html(bank_sections.facts_table(overview_facts(view)))
    right.subheader("Classes", anchor=False)
    right.html(bank_sections.classes_table(view.classes))
    st.subheader("The rules that the prototypes lend", anchor=False)
    if shelved.domain == "tabular":
        st.caption("Each lends its best certified rule or, if it has none, its looser general one.")
    st.plotly_chart(
        spread_chart(view.prototypes, STORED_FORMS[shelved.domain].feature), config=CHART_CONFIG
    )
    if view.findings:
        st.html(bank_sections.findings_list(view.findings))
    offer_json(view.to_dict, "overview")


def show_glance(shelved: Shelved) -> None:
    """Per class, the few certified rules that cover most of it."""
    if shelved.domain != "tabular":
        st.info(
            "This view is for tables. A rule on a text or a picture holds for that input alone."
        )
        return
    with st.container(horizontal=True):
        demo = choose_subject(shelved)
        most = st.number_input("Most rules per class", 1, 20, 5, width=200)
    opened, bank = open_demo(demo, shelved.bank), shelved.bank
    explainer = opened.explainer
    assert isinstance(explainer, TabularExplainer)
    if mismatch := explainer.bank_mismatch(bank):
        st.info(
            f"The bank's rules are not certified here, because {mismatch}. Choose its own model, "
            "or make a bank for this one under Repair."
        )
        return
    glance = remembered(
        "glance",
        (bank, demo, most),
        lambda: explainer.glance(bank, opened.at(opened.held_out), max_rules=most),
    )
    st.caption(
        "The rules are chosen on the training rows, and counted on test rows. They overlap where "
        "the model is surest, so together they can be less precise than each alone."
    )
    st.html(bank_sections.glance_sections(glance))
    offer_json(glance.to_dict, "glance")
