"""Waiting for one slow result, with a progress bar and a Stop button."""

from collections.abc import Callable, Hashable
from typing import TypeVar

import streamlit as st

from fastanchors_core.bank.building import Report
from fastanchors_core.ui.tasks import forget, task

T = TypeVar("T")


def awaited(kind: str, key: Hashable, doing: str, work: Callable[[Report], T]) -> T | None:
    """What `work` gives, once per visitor and key, or None if the visitor stopped it."""
    running = task(kind, key, lambda own: own.post((work(own.report),)))
    bar, control, is_offered = st.empty(), st.empty(), False
    for updates in running.watch():
        shares = [update for update in updates if isinstance(update, float)]
        bar.progress(
            shares[-1] if shares else 0.0, "Stopping…" if running.cancel.is_set() else f"{doing}…"
        )
        if shares and not is_offered:
            is_offered = True
            control.button(
                "Stop", key=f"stop-{kind}", icon=":material/stop:", on_click=running.cancel.set
            )
    if running.updates and isinstance(running.updates[-1], tuple):
        bar.empty()
        control.empty()
        result: T = running.updates[-1][0]
        return result
    bar.caption(f"{doing}: stopped.")
    control.button("Start again", key=f"again-{kind}", on_click=forget, args=(kind, key))
    return None
