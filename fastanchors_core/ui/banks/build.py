"""The Build view: choose a model and a size, and see how long it will take."""

import streamlit as st

from fastanchors_core.plots.words import duration
from fastanchors_core.ui.banks.jobs import USUAL_SIZES, jobs_for, offer_build
from fastanchors_core.ui.banks.shelf import (
    Shelved,
    offer_new_bank,
    open_demo,
    own_listings,
    shipped_bank,
)
from fastanchors_core.ui.own.state import all_own
from fastanchors_core.workspace.demos import BANKED_DEMOS, Listing

_PILOT_SIZE = 16


def show_build(shelved: Shelved | None) -> None:
    """Build on a click."""
    offered: list[Listing] = [*own_listings(), *BANKED_DEMOS]
    subjects = {one.title: one for one in offered}
    own = shelved.demo.title if shelved and shelved.demo and not all_own() else None
    with st.container(horizontal=True):
        title = st.selectbox(
            "Data and model",
            list(subjects),
            list(subjects).index(own) if own in subjects else 0,
            key=f"build-for-{own}",
            persist_state="session",
            width=340,
        )
        subject = subjects[title]
        usual = _at_most(subject, USUAL_SIZES[subject.domain])
        key = f"build-n-{subject.domain}-{usual}"
        count = st.number_input(
            "Prototypes (N)", 1, 10_000, usual, key=key, persist_state="session", width=200
        )
    st.markdown(_estimate(subject, count))
    st.caption("It runs while this tab is open. Finished work is kept, so it can be resumed.")
    if new := offer_build(subject, count, "Build"):
        offer_new_bank(new)


def _at_most(subject: Listing, count: int) -> int:
    return count if subject.is_demo else min(count, len(subject.open().inputs))


def _estimate(subject: Listing, count: int) -> str:
    count = _at_most(subject, count)
    if subject.domain == "tabular":
        seconds = count * _pilot_seconds(subject.key, subject) / _PILOT_SIZE / jobs_for(subject)
        basis = f"a trial build of {_PILOT_SIZE} prototypes on this machine"
    else:  # even one prototype can take a minute here
        alike = [demo for demo in BANKED_DEMOS if demo.domain == subject.domain]
        like = next((d for d in alike if d.model_title == subject.model_title), alike[-1])
        shipped = shipped_bank(like)
        seconds = (
            min(count, shipped.provenance.inputs) * shipped.provenance.build_seconds / len(shipped)
        )
        basis = f"the build of the shipped bank for {like.model_title}, on a CPU"
    rough = float(f"{seconds:.1g}")
    return f"It will take **roughly {duration(rough)}**, going by {basis}."


@st.cache_resource(show_spinner="Timing a small trial build…", max_entries=100)
def _pilot_seconds(key: str, _subject: Listing) -> float:
    explainer = open_demo(_subject).explainer
    return explainer.pretrain(n=_PILOT_SIZE, progress=False).provenance.build_seconds
