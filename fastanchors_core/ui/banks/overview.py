"""What a bank holds."""

import streamlit as st

from fastanchors_core.domains.stored import STORED_FORMS
from fastanchors_core.plots.bank import sections as bank_sections
from fastanchors_core.plots.bank.charts import spread_chart
from fastanchors_core.plots.bank.words import overview_facts, overview_figures
from fastanchors_core.plots.sections import figure_cards
from fastanchors_core.ui.banks.shelf import Shelved
from fastanchors_core.ui.banks.tables import offer_json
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
