"""A small comparison on this machine: the race, on a few random rows."""

import random
from collections.abc import Sequence
from functools import partial

import streamlit as st

from fastanchors_core.demo.adult import adult_splits
from fastanchors_core.explainers.race import LANES, Finish, run_race
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.plots.race import totals_table
from fastanchors_core.plots.words import counted
from fastanchors_core.ui.explain.bank_choice import pretrained
from fastanchors_core.ui.runtime.tasks import Task, task
from fastanchors_core.ui.tabular.rows import loaded_demo
from fastanchors_core.workspace.workspace import Workspace

_RUN = "benchmark-run"  # the model and the rows that the visitor asked for
_CHECK_SAMPLES = 4000
_ROW_COUNTS = (1, 5, 10, 20, 30)


def show_live() -> None:
    """Offer the comparison, and follow it once it is asked for."""
    st.caption(
        "Our methods race on random Adult test rows, here and now. The peers are not installed "
        "with FastAnchors, so vanilla stands for them. Every lane samples overwritten rows. "
        "Means over so few rows are noisy."
    )
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    kind = bar.selectbox("Model", MODEL_TITLES, format_func=MODEL_TITLES.__getitem__, width=200)
    count = bar.selectbox("Rows", _ROW_COUNTS, index=_ROW_COUNTS.index(5), width=130)
    if bar.button("Run the comparison", type="primary"):
        rows = random.Random().sample(range(len(adult_splits()[1].rows)), count)
        st.session_state[_RUN] = kind, tuple(rows)
    if _RUN in st.session_state:
        _follow(*st.session_state[_RUN])


def _follow(kind: str, rows: tuple[int, ...]) -> None:
    demo = loaded_demo(kind)
    bank, _ = pretrained(demo)
    running = task("benchmark", (kind, rows), partial(_race, demo, bank, rows))
    progress, control = st.empty(), st.empty()
    if not running.finished:
        control.button("Stop", icon=":material/stop:", on_click=running.cancel.set)
    for races in running.watch():
        progress.progress(len(races) / len(rows), f"{len(races)} of {counted(len(rows), 'row')}…")
    control.empty()
    if not running.updates:
        progress.caption("The comparison was stopped before its first row ended.")
        return
    done = rows[: len(running.updates)]
    with progress.container():
        st.html(totals_table(running.updates))
        st.caption(
            f"Run here with the {MODEL_TITLES[kind]} model: means over "
            f"{counted(len(done), 'test row')} ({', '.join(map(str, done))}). Each rule was "
            f"measured again on {_CHECK_SAMPLES:,} fresh samples."
        )


def _race(demo: Workspace, bank: RuleBank, rows: Sequence[int], running: Task) -> None:
    """Posts each row's finishes. A stopped row is left out, as its lanes did unequal work."""
    demo.explainer.bank_mismatch(bank)  # opens the bank, off the clock
    for row in rows:
        x = demo.rows.iloc[row]
        updates = run_race(
            demo.explainer,
            x,
            bank,
            list(LANES),
            {"neighbourhood": "overwritten"},
            _CHECK_SAMPLES,
            running.cancel,
            running.heartbeat,
        )
        finishes = [update for update in updates if isinstance(update, Finish)]
        if running.cancel.is_set():
            return
        running.post(finishes)
