"""The methods race on this input."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from fastanchors_core.explainers.race import (
    FAST_ALONE,
    FAST_OVERWRITING,
    LANES,
    Finish,
    Lane,
    Refusal,
    run_race,
)
from fastanchors_core.plots.markup import join, note, quiet, tag
from fastanchors_core.plots.race import break_even, race_replay, race_table
from fastanchors_core.ui.explain.current import Rules
from fastanchors_core.ui.explain.protocol import DomainPage, Request
from fastanchors_core.ui.runtime.memory import forget
from fastanchors_core.ui.runtime.tasks import Task, abandon_others, has_task, task

_SETTLING_SECONDS = 1.0  # a browser on the same machine is still drawing, which would slow a lane


def stop_other_races(request: Request) -> None:
    """A race for an earlier input would slow this one's search."""
    abandon_others("race", request.race_key)


def show_race(page: DomainPage, rules: Rules) -> None:
    """Run the race, or offer to, follow it to its end, and replay it."""
    request, lanes = rules.request, _lanes(rules.request)
    key, view = request.race_key, request.case.view
    replay = st.empty()
    row = st.container(horizontal=True, vertical_alignment="center")
    control, status = row.container(width="content").empty(), row.empty()
    results = st.empty()
    st.caption(_method(request, lanes))
    is_quick = request.is_quick and not request.case.is_large
    if not (is_quick or has_task("race", key) or control.button("Start the race", type="primary")):
        return
    running, drawn = task("race", key, partial(_race, request, lanes)), -1
    for updates in running.watch():
        if drawn < 0:
            control.button("Stop the race", icon=":material/stop:", on_click=running.cancel.set)
        started = [update for update in updates if isinstance(update, Lane)]
        status.caption(f"Timing “{started[-1].title}”…" if started else "Starting…")
        # Drawing competes with the lanes for the processor, so a quick race is drawn at its end.
        if len(finishes := _finishes(updates)) > drawn:
            drawn = len(finishes)
            if finishes and not is_quick:
                results.html(race_table(view, lanes, finishes))
    finishes = _finishes(running.updates)
    refusals = [update for update in running.updates if isinstance(update, Refusal)]
    ended = {*finishes, *(refusal.lane for refusal in refusals)}
    missing = ", ".join(f"“{lane.title}”" for lane in lanes if lane not in ended)
    status.caption(missing and f"The race was stopped before these lanes ran: {missing}.")
    control.button("Race again", icon=":material/replay:", on_click=forget, args=("race", key))
    shown = [note(f"“{one.lane.title}” cannot run. {one.reason}", warning=True) for one in refusals]
    if finishes:
        replay.html(race_replay(view, lanes, finishes))
        shown.append(_results(request, lanes, finishes))
        rules.opened()["Race against vanilla Anchors"] = join(shown)
    if shown:
        results.html(join(shown))


def _lanes(request: Request) -> list[Lane]:
    is_table = request.workspace.domain == "tabular"
    lanes = [
        lane
        for lane in LANES
        if (request.bank is not None or not lane.uses_bank) and (is_table or not lane.reuse)
    ]
    if is_table and request.options["neighbourhood"] != "overwritten":
        lanes.insert(lanes.index(FAST_ALONE), FAST_OVERWRITING)
    return lanes


def _method(request: Request, lanes: list[Lane]) -> str:
    method = (
        "The lanes are timed here and now, one after another, and share no samples. They are then "
        "replayed on one clock, which speeds up as it goes. Each lane finds a rule of its own, "
        f"which is measured again on {request.check_samples:,} fresh samples."
    )
    on_real_rows = (
        " A rule on real rows is counted on answers that are known already, and measured again on "
        f"those rows. “{FAST_OVERWRITING.title}” does the same work as vanilla."
    )
    return method + on_real_rows * (FAST_OVERWRITING in lanes)


def _race(request: Request, lanes: list[Lane], running: Task) -> None:
    running.cancel.wait(_SETTLING_SECONDS)
    for update in run_race(
        request.workspace.explainer,
        request.case.x,
        request.bank,
        lanes,
        request.options,
        request.check_samples,
        running.cancel,
        running.heartbeat,
    ):
        running.post(update)


def _results(request: Request, lanes: list[Lane], finishes: dict[Lane, Finish]) -> Markup:
    cost = break_even(request.bank.provenance, finishes) if request.bank else ""
    table = race_table(request.case.view, lanes, finishes)
    return join([table, tag("p", "fa-after", quiet(cost))])


def _finishes(updates: Sequence[Any]) -> dict[Lane, Finish]:
    return {update.lane: update for update in updates if isinstance(update, Finish)}
