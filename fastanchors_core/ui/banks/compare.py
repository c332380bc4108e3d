"""The bank against another bank."""

import streamlit as st

from fastanchors_core.plots.bank.words import comparison_figures, differing_facts
from fastanchors_core.plots.markup import table
from fastanchors_core.plots.sections import figure_cards
from fastanchors_core.ui.banks.shelf import Shelved, choose_shelved
from fastanchors_core.ui.banks.tables import offer_json, show_table
from fastanchors_core.ui.runtime.memory import remembered


def show_comparison(shelved: Shelved) -> None:
    """How a second bank differs. It needs no model."""
    st.caption("Which prototypes and rules differ in another bank, such as a repaired one?")
    other = choose_shelved(st.container(), "Second bank", f"second-{shelved.domain}", shelved)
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
