"""Races on several inputs, added up."""

from collections.abc import Sequence
from statistics import fmean

from markupsafe import Markup

from fastanchors_core.explainers.race import LANES, VANILLA, Finish
from fastanchors_core.plots.markup import table, tag
from fastanchors_core.plots.words import duration, share


def totals_table(races: Sequence[Sequence[Finish]]) -> Markup:
    """Each lane's means over races in which every lane finished."""
    by_lane = {lane: [f for race in races for f in race if f.lane == lane] for lane in LANES}
    baseline, rows = fmean(finish.result.seconds for finish in by_lane[VANILLA]), []
    for lane, finishes in by_lane.items():
        seconds = fmean(finish.result.seconds for finish in finishes)
        checks = [(finish.check, finish.result.target) for finish in finishes if finish.check]
        below = sum(check.precision_upper < target for check, target in checks)
        rows.append(
            [
                tag("b", "", lane.title),
                duration(seconds),
                "baseline" if lane == VANILLA else f"{baseline / seconds:.1f}×",
                f"{fmean(finish.result.samples for finish in finishes):,.0f}",
                share(fmean(finish.result.coverage for finish in finishes)),
                f"{below} of {len(checks)}",
            ]
        )
    header = ["Method", "Time", "Speed-up", "Evaluations", "Coverage", "Rules clearly below τ"]
    return table(header, rows, "fa-totals")
