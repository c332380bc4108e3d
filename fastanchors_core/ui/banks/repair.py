"""A new bank from the chosen one."""

import streamlit as st

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.inspection.reports import Evaluation
from fastanchors_core.plots.words import counted
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.banks.evaluate import routed
from fastanchors_core.ui.banks.jobs import spare_jobs
from fastanchors_core.ui.banks.shelf import Shelved, choose_subject, offer_new_bank, open_demo
from fastanchors_core.ui.runtime.tasks import awaited, is_asked_for
from fastanchors_core.ui.text import typed_numbers

_DROPPABLE = {
    "misleading": "whose rules misled",
    "imprecise": "with an imprecise rule",
    "empty": "with an empty rule",
    "duplicates": "that repeat another's rule",
    "unused": "that no test input used",
}


def show_repair(shelved: Shelved) -> None:
    """Choose what to drop and add, and certify the result on a click."""
    demo, bank = choose_subject(shelved), shelved.bank
    st.caption(
        "The result is a new bank for this model, with every rule tested again; the original "
        "stays as it is. With nothing chosen, it is a plain refresh. It can take minutes."
    )
    report = routed(shelved, demo)
    if report is None:
        return
    left, right = st.columns(2, gap="large")
    with left:
        drop = _choose_drops(report)
    if drop and max(drop) >= len(bank):
        raise FastAnchorsError(
            f"There is no prototype {max(drop)}. They are numbered 0 to {len(bank) - 1}."
        )
    right.subheader("Add prototypes", anchor=False)
    worst = report.badly_served
    count = right.number_input(
        f"For how many of the {len(worst):,} badly served test inputs, the furthest first",
        0,
        len(worst),
        key=f"add-{hash(bank)}-{len(worst)}",
        persist_state="page",
    )
    st.markdown(f"Drop {counted(len(drop), 'prototype')} of {len(bank):,}, and add {count:,}.")
    key = bank, demo, frozenset(drop), worst[:count]
    if not is_asked_for("repair", key, "Make the new bank"):
        return
    opened = open_demo(demo, bank)
    add = opened.at(opened.held_out[list(worst[:count])])

    def repair(told: ProgressCallback) -> RuleBank:
        with spare_jobs(demo) as jobs:
            return opened.explainer.repair(bank, drop=drop, add=add, n_jobs=jobs, progress=told)

    new = awaited("repair", key, "Certifying", repair)
    if new is not None:
        offer_new_bank(new, "repaired", demo)


def _choose_drops(report: Evaluation) -> set[int]:
    st.subheader("Drop prototypes", anchor=False)
    drop: set[int] = set()
    for finding in report.findings:
        if finding.kind in _DROPPABLE:
            label = f"The {len(finding.prototypes):,} {_DROPPABLE[finding.kind]}"
            if st.checkbox(label, key=f"drop-{finding.kind}", persist_state="page"):
                drop.update(finding.prototypes)
                st.text(finding.text)
    typed = st.text_input(
        "Others, by number", placeholder="3, 17, 42", key="drop", persist_state="page"
    )
    return drop | set(typed_numbers(typed, "prototype"))
