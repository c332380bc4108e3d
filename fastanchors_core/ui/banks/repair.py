"""A new bank from the chosen one."""

from functools import partial

import streamlit as st

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.inspection.reports import Evaluation
from fastanchors_core.plots.words import counted
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.banks.evaluate import routed
from fastanchors_core.ui.banks.jobs import spare_jobs
from fastanchors_core.ui.banks.shelf import (
    Shelved,
    choose_subject,
    offer_new_bank,
    open_demo,
    take_new_bank,
)
from fastanchors_core.ui.runtime.jobs import job_for, show_job_state, start_job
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
        drop = _choose_drops(report, hash(bank))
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
        persist_state="session",
    )
    st.markdown(f"Drop {counted(len(drop), 'prototype')} of {len(bank):,}, and add {count:,}.")
    key = "repair", bank, demo, frozenset(drop), worst[:count]
    job = job_for(key)
    if job and job.outcome:
        offer_new_bank(job.outcome)
    elif not show_job_state(job) and st.button("Make the new bank", type="primary"):
        opened = open_demo(demo, bank)
        add = opened.at(opened.held_out[list(worst[:count])])

        def repair(told: ProgressCallback) -> RuleBank:
            with spare_jobs(demo) as jobs:
                return opened.explainer.repair(bank, drop=drop, add=add, n_jobs=jobs, progress=told)

        start_job(key, "Repairing the bank", repair, partial(take_new_bank, "Repaired", demo))
        st.rerun()


def _choose_drops(report: Evaluation, bank: int) -> set[int]:
    """The choices belong to one bank."""
    st.subheader("Drop prototypes", anchor=False)
    drop: set[int] = set()
    for finding in report.findings:
        if finding.kind in _DROPPABLE:
            label = f"The {len(finding.prototypes):,} {_DROPPABLE[finding.kind]}"
            if st.checkbox(label, key=f"drop-{finding.kind}-{bank}", persist_state="session"):
                drop.update(finding.prototypes)
                st.text(finding.text)
    typed = st.text_input(
        "Others, by number", placeholder="3, 17, 42", key=f"drop-{bank}", persist_state="session"
    )
    return drop | set(typed_numbers(typed, "prototype"))
