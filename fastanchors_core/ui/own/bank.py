"""A bank for the visitor's own data, in one click."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.plots.words import counted
from fastanchors_core.ui.banks.jobs import USUAL_SIZES, built
from fastanchors_core.ui.banks.shelf import offer_download
from fastanchors_core.ui.own.state import bank_of, keep_bank
from fastanchors_core.ui.runtime.tasks import has_task
from fastanchors_core.workspace.demos import Listing
from fastanchors_core.workspace.workspace import Workspace

OWN_BANK_FILE = "own.bank"


def own_bank(own: Workspace, controls: DeltaGenerator, progress: DeltaGenerator) -> RuleBank | None:
    """Its bank or, until there is one for this very model, the button that builds it."""
    count, bank = USUAL_SIZES[own.domain], bank_of(own)
    if bank is None or (own.origin and own.explainer.bank_mismatch(bank)):
        offer = controls.empty()
        about = f"Up to {count} prototypes. It can take minutes, and can be stopped and resumed."
        if has_task("build", (own.key, count)) or offer.button("Build a bank", help=about):
            offer.empty()
            with progress:
                bank = built(Listing.of(own), count) or bank
    if bank is not None:
        keep_bank(own, bank)
        with controls:
            st.caption(f"It has {counted(len(bank), 'prototype')}.")
            offer_download(bank, OWN_BANK_FILE)
    return bank
