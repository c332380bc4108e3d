"""The methods race on this input."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from markupsafe import Markup

from fastanchors_core.explainers.race import (
    FAST_ALONE,
    FAST_OVERWRITING,
    LANES,
    Finish,
    Lane,
    run_race,
)
from fastanchors_core.plots.markup import join, quiet, tag
from fastanchors_core.plots.race import break_even, race_chart, race_table
from fastanchors_core.ui.explain.protocol import Request
from fastanchors_core.ui.runtime.memory import forget
from fastanchors_core.ui.runtime.tasks import Task, abandon_others, has_task, task
from fastanchors_core.ui.widgets import CHART_CONFIG

_SETTLING_SECONDS = 1.0  # a browser on the same machine is still drawing, which would slow a lane


class RacePart:
    """The race for one request. Creating it stops any race for an earlier one."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._lanes = [
            lane
            for lane in LANES
            if (request.bank is not None or not lane.uses_bank)
            and (request.workspace.domain == "tabular" or not lane.reuse)
        ]
        is_table = request.workspace.domain == "tabular"
        if is_table and request.options["neighbourhood"] != "overwritten":
            self._lanes.insert(self._lanes.index(FAST_ALONE), FAST_OVERWRITING)
        self._task: Task | None = None
        abandon_others("race", request.race_key)

    def show(self) -> None:
        """Run the race, or offer to, and follow it to its end."""
        request, key = self._request, self._request.race_key
        st.caption(
            "The lanes run here and now, one after another, and share no samples. Afterwards each "
            f"rule is measured again on {request.check_samples:,} fresh ones."
        )
        if FAST_OVERWRITING in self._lanes:
            st.caption(
                "A rule on real rows is counted on answers that are known already, and measured "
                f"again on those rows. “{FAST_OVERWRITING.title}” does the same work as vanilla."
            )
        is_quick = request.is_quick and not request.case.is_large
        chart, results = st.empty(), st.empty()
        row = st.container(horizontal=True, vertical_alignment="center")
        control, status = row.container(width="content").empty(), row.empty()
        ready = is_quick or has_task("race", key)
        if not ready and not control.button("Start the race", type="primary"):
            return
        running = self._task = task("race", key, self._race)
        drawn = -1
        for updates in running.watch():
            if drawn < 0:
                control.button("Stop the race", icon=":material/stop:", on_click=running.cancel.set)
            started = [update for update in updates if isinstance(update, Lane)]
            status.caption(f"Running “{started[-1].title}”…" if started else "Starting…")
            # Drawing competes with the lanes for the processor, so a quick race is drawn only
            # when just its slowest lane is left.
            finishes = _finishes(updates)
            is_due = not is_quick or len(finishes) in (0, len(self._lanes) - 1)
            if len(finishes) > drawn and (is_due or drawn < 0):
                drawn = len(finishes)
                results.html(race_table(request.case.view, self._lanes, finishes))
        finishes = _finishes(running.updates)
        missing = ", ".join(f"“{lane.title}”" for lane in self._lanes if lane not in finishes)
        status.caption(missing and f"The race was stopped before these lanes ran: {missing}.")
        if finishes:
            chart.plotly_chart(race_chart(self._lanes, finishes), config=CHART_CONFIG, key="race")
            results.html(self._results(running))
        else:
            results.empty()
        control.button("Race again", icon=":material/replay:", on_click=forget, args=("race", key))

    def report(self) -> list[tuple[str, Markup]]:
        """The race so far, as a section of the report."""
        return [("Race against vanilla Anchors", self._results(self._task))] if self._task else []

    def _race(self, running: Task) -> None:
        request = self._request
        running.cancel.wait(_SETTLING_SECONDS)
        for update in run_race(
            request.workspace.explainer,
            request.case.x,
            request.bank,
            self._lanes,
            request.options,
            request.check_samples,
            running.cancel,
            running.heartbeat,
        ):
            running.post(update)

    def _results(self, running: Task) -> Markup:
        request, finishes = self._request, _finishes(running.updates)
        cost = break_even(request.bank.provenance, finishes) if request.bank else ""
        table = race_table(request.case.view, self._lanes, finishes)
        return join([table, tag("p", "fa-after", quiet(cost))])


def _finishes(updates: Sequence[Any]) -> dict[Lane, Finish]:
    return {update.lane: update for update in updates if isinstance(update, Finish)}
