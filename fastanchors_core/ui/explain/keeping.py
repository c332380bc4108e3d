"""The sidebar's offer to let the bank learn from the rows that this visit has explained."""

import streamlit as st

from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.plots.words import counted
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.banks.shelf import take_new_bank
from fastanchors_core.ui.explain.protocol import Request
from fastanchors_core.ui.own.state import own_for
from fastanchors_core.ui.runtime.desk import desk_of
from fastanchors_core.ui.runtime.jobs import JobKey, job_for, show_job_state, start_job
from fastanchors_core.workspace.demos import BANKED_DEMOS, Listing
from fastanchors_core.workspace.workspace import Workspace

_FEWEST_ROWS = 2  # the row that a page opens on is no find of the visitor's


def offer_keeping(request: Request) -> None:
    """Note the row in view, and draw the offer. A bank for another model could learn nothing."""
    workspace, bank = request.workspace, request.bank
    if workspace.domain != "tabular":
        return
    rows, explainer = desk_of(workspace).explained, workspace.explainer
    rows[request.case.key] = request.case.x
    job = job_for(key := ("keep", workspace.key))
    if show_job_state(job):
        return
    if len(rows) < _FEWEST_ROWS:
        if job and job.outcome:
            st.caption(job.outcome)
        return
    if bank is not None and explainer._open(bank).mismatch:
        return
    about = (
        f"The bank learns from the {len(rows):,} rows that you have explained, so that rows like "
        "them need no search. You can then download it."
    )
    if st.button("Keep what this visit found", help=about, icon=":material/library_add:"):
        _start(request, key)
        st.rerun()


def _start(request: Request, key: JobKey) -> None:
    workspace, bank, explainer = request.workspace, request.bank, request.workspace.explainer
    rows, subject = desk_of(workspace).explained, _listing(workspace)
    taught = dict(rows)

    def extend(told: ProgressCallback) -> RuleBank:
        neighbourhood = request.options["neighbourhood"]
        return explainer.extend(
            bank, [*taught.values()], neighbourhood=neighbourhood, progress=told
        )

    def take(new: RuleBank) -> str:
        for row in taught:
            rows.pop(row, None)
        gained, staked = _rules(new) - _rules(bank), bank and bank.provenance.searches
        if gained or new.provenance.searches != staked:  # a search in vain has spent δ too
            take_new_bank("Extended", subject, new)
        if not gained:
            return "The bank had a rule for each of those rows already, or none could be kept."
        return f"The bank has gained {counted(gained, 'rule')}. Download it above to keep it."

    start_job(key, "Extending the bank", extend, take)


def _rules(bank: RuleBank | None) -> int:
    return 0 if bank is None else len(bank.rules) + len(bank.real_rules)


def _listing(workspace: Workspace) -> Listing:
    if not workspace.is_demo:
        return Listing.of(own_for(workspace.domain) or workspace)
    return next(demo for demo in BANKED_DEMOS if demo.bank_path == workspace.bank_path)
