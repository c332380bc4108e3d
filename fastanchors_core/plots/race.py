"""The race as a replay, a table and a verdict."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from markupsafe import Markup

from fastanchors_core.bank.contents import Provenance
from fastanchors_core.explainers.race import FAST_ALONE, LANES, VANILLA, Finish, Lane
from fastanchors_core.plots.markup import join, quiet, table, tag
from fastanchors_core.plots.player import controls, frames, player
from fastanchors_core.plots.style import BLUE, GREY, ORANGE
from fastanchors_core.plots.views.base import View
from fastanchors_core.plots.words import counted, duration, share
from fastanchors_core.types import REAL_ROWS

METHOD_COLOURS = {"vanilla": GREY, "paper": ORANGE, "fast": BLUE}
_TICKS, _TICK_SECONDS = 60, 0.15
_LEAD_IN = 4  # the first tick comes so many times sooner than the first finish


def race_replay(view: View, lanes: Sequence[Lane], finishes: dict[Lane, Finish]) -> Markup:
    """The finished lanes side by side, on one clock.

    Lanes differ a hundredfold, so each tick is a fixed multiple of the one before.
    """
    ran = [finishes[lane] for lane in lanes if lane in finishes]
    ends = [finish.result.seconds for finish in ran]
    ticks = [0.0, *np.geomspace(min(ends) / _LEAD_IN, max(ends), _TICKS).tolist()]
    most = max(finish.result.samples for finish in ran)

    def draw(seconds: float) -> Markup:
        clock = tag(
            "p", "", tag("b", "fa-clock", duration(seconds)), quiet(" on every lane's clock")
        )
        return join([clock, *(_lane_at(view, finish, seconds, most) for finish in ran)])

    parts = controls(), frames(ticks, draw)
    return player("fa-replay", tuple(ends), len(ticks), *parts, pause=_TICK_SECONDS, starts=True)


def _lane_at(view: View, finish: Finish, seconds: float, most: int) -> Markup:
    result, moments = finish.result, finish.moments
    now = moments[bisect_right(moments, seconds, key=lambda moment: moment.seconds) - 1]
    is_over = now is moments[-1]
    bar = Markup('<i class="fa-level" style="width: {:.1%}; --c: {}"></i>').format(
        now.samples / most, METHOD_COLOURS[finish.lane.method]
    )
    verdict = f"{result.status} in {duration(result.seconds)}" if is_over else "searching…"
    return tag(
        "div",
        "fa-runner fa-finished" if is_over else "fa-runner",
        tag("b", "", finish.lane.title),
        tag("span", "fa-track", bar),
        tag("span", "", counted(now.samples, "evaluation")),
        quiet(verdict),
        tag("span", "fa-quiet fa-reached", " AND ".join(view.phrases(now.rule)) or "no condition"),
    )


def speed_up(finish: Finish, vanilla: Finish | None) -> str:
    """A lane's speed against vanilla's, as far as stopped lanes allow it to be known."""
    if finish.lane == VANILLA:
        return "baseline"
    if vanilla is None or finish.result.status == "stopped":
        return "–"
    ratio = vanilla.result.seconds / finish.result.seconds
    if vanilla.result.status == "stopped":
        return f"at least {math.floor(ratio * 10) / 10:.1f}×"
    return f"{ratio:.1f}×" if ratio >= 1 else f"{1 / ratio:.1f}× slower"


def race_table(view: View, lanes: Sequence[Lane], finishes: dict[Lane, Finish]) -> Markup:
    """Each finished lane's cost and rule."""
    rows = []
    for finish in (finishes[lane] for lane in lanes if lane in finishes):
        result = finish.result
        phrases = view.phrases(result.conditions)
        where = " on real rows" if result.neighbourhood == REAL_ROWS else ""
        rule = tag("span", "fa-rivals", " AND ".join(phrases) or "no condition")
        rows.append(
            [
                join([tag("b", "", finish.lane.title), quiet(f" · {result.status}{where}"), rule]),
                tag("span", "fa-nowrap", duration(result.seconds)),
                f"{result.samples:,}",
                tag("b", "fa-nowrap", speed_up(finish, finishes.get(VANILLA))),
                share(result.coverage),
                len(phrases),
                _remeasured(finish),
            ]
        )
    features = f"{view.feature.capitalize()}s"
    header = ["Method and rule", "Time", "Evaluations", "Speed-up", "Coverage", features]
    return table([*header, "Precision, re-measured"], rows, "fa-race")


def _remeasured(finish: Finish) -> Markup:
    if (check := finish.check) is None:
        return quiet("stopped")
    interval = f" {share(check.precision_lower)}–{share(check.precision_upper)}"
    below = "▼ below target: " if check.precision_upper < finish.result.target else ""
    return join([share(check.precision), tag("span", "fa-rivals fa-compact", below, interval)])


def break_even(bank: Provenance, finishes: dict[Lane, Finish]) -> str:
    """What the bank cost, and after how many inputs like this one it has paid for itself."""
    cost = (
        f"Building the bank took {bank.build_samples:,} model evaluations "
        f"({duration(bank.build_seconds)} where it was built)."
    )
    spent = {lane: f.result.samples for lane, f in finishes.items() if f.result.status != "stopped"}
    with_bank = [lane for lane in spent if lane.method == "fast" and lane.uses_bank]
    if not with_bank:
        return cost
    lane = max(with_bank, key=lambda lane: lane.reuse)
    verdicts = []
    for rival in (rival for rival in (VANILLA, FAST_ALONE) if rival in spent):
        saved = spent[rival] - spent[lane]
        verdict = "it saves nothing on this input"
        if saved > 0:
            inputs = counted(math.ceil(bank.build_samples / saved), "input")
            verdict = f"it pays for itself after {inputs} like this one"
        verdicts.append(f"Against “{rival.title}”, {verdict}.")
    return " ".join([cost, *verdicts])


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
