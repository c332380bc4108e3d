"""Building a bank for one of the demos."""

import joblib
import streamlit as st

from fastanchors_core.bank.building import Report
from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.demo.catalogue import BANKED_DEMOS, Demo
from fastanchors_core.locations import cache_folder
from fastanchors_core.plots.words import duration
from fastanchors_core.ui.banks.shelf import Shelved, offer_new_bank, open_demo, shipped_bank
from fastanchors_core.ui.parts.waiting import awaited, is_asked_for
from fastanchors_core.workers.checkpoint import remove_checkpoint

_USUAL_SIZES = {"tabular": 200, "text": 10, "image": 4}
_PILOT_SIZE = 16
_MOST_JOBS = 4  # a wave of a table's build has four tasks


def jobs_for(demo: Demo) -> int:
    """A network stays in this process, where it is loaded already and stops at once."""
    return min(int(joblib.cpu_count()), _MOST_JOBS) if demo.domain == "tabular" else 1


def show_build(shelved: Shelved | None) -> None:
    """Choose a model and a size, and build on a click."""
    own = shelved.demo if shelved and shelved.demo in BANKED_DEMOS else None
    with st.container(horizontal=True):
        demo = st.selectbox(
            "Data and model",
            BANKED_DEMOS,
            BANKED_DEMOS.index(own) if own else 0,
            format_func=lambda one: one.title,
            key=f"build-for-{own}",
            persist_state="page",
            width=340,
        )
        usual, key = _USUAL_SIZES[demo.domain], f"build-n-{demo.domain}"
        count = st.number_input(
            "Prototypes (N)", 1, 10_000, usual, key=key, persist_state="page", width=200
        )
    st.markdown(_estimate(demo, count))
    st.caption("Leaving this view stops the build. Finished work is kept, so it can be resumed.")
    folder = cache_folder() / "builds" / f"{demo.domain}-{demo.kind}-{count}"
    if not is_asked_for("build", (demo, count), "Resume" if folder.is_dir() else "Build"):
        return
    opened = open_demo(demo)

    def build(told: Report) -> RuleBank:
        bank = opened.explainer.pretrain(
            opened.training(), count, n_jobs=jobs_for(demo), checkpoint=folder, progress=told
        )
        remove_checkpoint(folder)
        return bank

    bank = awaited("build", (demo, count), "Building", build, again="Resume")
    if bank is not None:
        offer_new_bank(bank, "built", demo)


def _estimate(demo: Demo, count: int) -> str:
    if demo.domain == "tabular":
        seconds = count * _pilot_seconds(demo.title) / _PILOT_SIZE / jobs_for(demo)
        basis = f"a trial build of {_PILOT_SIZE} prototypes on this machine"
    else:  # even one prototype can take a minute here
        shipped = shipped_bank(demo)
        seconds = (
            min(count, shipped.provenance.inputs) * shipped.provenance.build_seconds / len(shipped)
        )
        basis = "the shipped bank's build on a CPU"
    rough = float(f"{seconds:.1g}")
    return f"It will take **roughly {duration(rough)}**, going by {basis}."


@st.cache_resource(show_spinner="Timing a small trial build…")
def _pilot_seconds(title: str) -> float:
    explainer = open_demo(next(demo for demo in BANKED_DEMOS if demo.title == title)).explainer
    return explainer.pretrain(n=_PILOT_SIZE, progress=False).provenance.build_seconds
