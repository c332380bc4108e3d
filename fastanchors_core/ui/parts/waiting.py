"""Waiting for one slow result, with a progress bar and a Stop button."""

from collections.abc import Callable, Hashable
from typing import TypeVar

import streamlit as st

from fastanchors_core.types import Report
from fastanchors_core.ui.tasks import has_task, task

T = TypeVar("T")


def is_asked_for(kind: str, key: Hashable, label: str) -> bool:
    """Whether this work was started. Until it is, draw the button that starts it."""
    place = st.empty()
    is_asked = has_task(kind, key) or place.button(label, type="primary", key=f"start-{kind}")
    if is_asked:
        place.empty()
    return is_asked


def awaited(
    kind: str, key: Hashable, doing: str, work: Callable[[Report], T], again: str = "Start again"
) -> T | None:
    """What `work` gives, once per visitor and key, or None if the visitor stopped it."""
    running = task(kind, key, lambda own: own.post((work(own.report),)))
    bar, control, is_offered = st.empty(), st.empty(), False
    for updates in running.watch():
        shares = [update for update in updates if isinstance(update, float)]
        done = shares[-1] if shares else 0.0
        text = f"{doing}… {done:.0%}" if done else f"{doing}…"
        bar.progress(done, "Stopping…" if running.cancel.is_set() else text)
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
    control.button(again, key=f"again-{kind}", on_click=running.repeat)
    return None
