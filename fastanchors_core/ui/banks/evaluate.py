"""The bank on held-out inputs."""

import streamlit as st

from fastanchors_core.inspection.evaluation import QUICK_SEARCHES, SLOW_SEARCHES
from fastanchors_core.inspection.reports import Evaluation
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.plots.bank.charts import size_chart
from fastanchors_core.plots.bank.sections import findings_list
from fastanchors_core.plots.bank.words import evaluation_basis, evaluation_figures
from fastanchors_core.plots.sections import figure_cards
from fastanchors_core.ui.banks.shelf import Shelved, choose_subject, open_demo
from fastanchors_core.ui.banks.tables import offer_json, show_prototype_table
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.runtime.tasks import awaited, is_asked_for
from fastanchors_core.ui.widgets import CHART_CONFIG
from fastanchors_core.workspace.demos import Listing

_PER_PROTOTYPE = (
    *("prototype", "label", "rule", "inputs", "covered", "searched", "survived", "added", "saved"),
    *("coverage_gain", "misled"),
)


def show_evaluation(shelved: Shelved) -> None:
    """Run it on a click, and show where the bank helps and where it fails."""
    with st.container(horizontal=True):
        demo = choose_subject(shelved)
        usual = (
            QUICK_SEARCHES
            if demo.domain == "tabular" or demo.model_title == MODEL_TITLES["rf"]
            else SLOW_SEARCHES
        )
        key = f"searches-{demo.title}"
        searches = st.number_input(
            "Inputs to explain", 1, 2000, usual, key=key, persist_state="session", width=200
        )
    st.caption(
        "Every test input goes to its prototype. Some are then explained without the bank, with "
        "it, and with smaller parts of it. That can take minutes."
    )
    if not is_asked_for("evaluate", (shelved.bank, demo, searches), "Evaluate"):
        return
    report = _evaluated("evaluate", shelved, demo, searches)
    if report is None:
        return
    _latest(shelved, demo)[:] = [report]
    st.html(figure_cards(evaluation_figures(report, shelved.domain)))
    st.caption(evaluation_basis(report))
    st.subheader("Findings, worst first", anchor=False)
    st.html(findings_list(report.findings))
    st.subheader("How large should it be?", anchor=False)
    st.caption(
        "Choose an N where the curves level off. The smaller banks are not built, but estimated "
        "from random parts of this one."
        + (
            " They keep all that it learnt about which parts matter, which flatters them."
            if shelved.domain != "tabular"
            else ""
        )
    )
    st.plotly_chart(size_chart(report.sizes), config=CHART_CONFIG)
    st.subheader("Each prototype", anchor=False)
    by_use = report.prototypes.sort_values("inputs", ascending=False)
    show_prototype_table(by_use, _PER_PROTOTYPE, "evaluated")
    offer_json(report.to_dict, "evaluation")


def routed(shelved: Shelved, demo: Listing) -> Evaluation | None:
    """The visitor's last evaluation, or a quick one that explains no input."""
    latest = _latest(shelved, demo)
    return latest[0] if latest else _evaluated("route", shelved, demo, 0)


def _latest(shelved: Shelved, demo: Listing) -> list[Evaluation]:
    return remembered("last-evaluation", (shelved.bank, demo), list)


def _evaluated(kind: str, shelved: Shelved, demo: Listing, searches: int) -> Evaluation | None:
    bank, opened = shelved.bank, open_demo(demo, shelved.bank)
    return awaited(
        kind,
        (bank, demo, searches),
        "Evaluating" if searches else "Placing the test inputs",
        lambda told: opened.explainer.evaluate(
            bank, opened.at(opened.held_out), searches=searches, progress=told
        ),
    )
