"""The Grow view: a bank learns from test rows, and explanations get cheaper."""

from functools import partial

import streamlit as st

from fastanchors_core.explainers.growth import Growth, grow
from fastanchors_core.plots.bank.charts import growth_chart
from fastanchors_core.ui.banks.shelf import (
    Shelved,
    choose_subject,
    offer_new_bank,
    open_demo,
    shelved_as,
    take_new_bank,
)
from fastanchors_core.ui.runtime.jobs import job_for, show_job_state, start_job
from fastanchors_core.ui.widgets import CHART_CONFIG

_STARTS = _NOTHING, _THIS_BANK = "No bank", "This bank"
_USUAL_ROWS = 400


def show_growth(shelved: Shelved) -> None:
    """Extend a bank on a click, and plot what an explanation costs on the way."""
    if shelved.domain != "tabular":
        st.info(
            "Only a table's rules serve other inputs, so only its bank gets quicker as it grows. "
            "“Evaluate” shows what this one saves at each size."
        )
        return
    with st.container(horizontal=True):
        demo = choose_subject(shelved)
        start = st.radio(
            "Start from", _STARTS, horizontal=True, key="grow-from", persist_state="session"
        )
        most = st.number_input(
            "Most rows to learn from",
            1,
            10_000,
            _USUAL_ROWS,
            key="grow-rows",
            width=200,
            persist_state="session",
        )
    st.caption(
        "The bank learns from test rows in three stages. Other test rows are explained before the "
        "first stage and after each. The original bank stays as it is."
    )
    bank = shelved.bank if start == _THIS_BANK else None
    job = job_for(key := ("grow", bank, demo, most))
    if job and job.outcome:
        growth: Growth = job.outcome
        st.plotly_chart(growth_chart(growth.costs), config=CHART_CONFIG)
        st.caption(f"Means over {growth.measured:,} rows in one batch, timed on this machine.")
        if new := shelved_as(growth.bank):
            offer_new_bank(new)
        elif st.button("Use the grown bank"):
            take_new_bank("Grown", demo, growth.bank)
            st.rerun()
    elif not show_job_state(job) and st.button("Grow it", type="primary"):
        opened = open_demo(demo, bank)
        work = partial(grow, opened.tabular, bank, opened.rows.iloc[opened.held_out], most)
        start_job(key, "Growing a bank", work, lambda growth: growth)
        st.rerun()
