"""The race as a chart, a table and a verdict."""

import math
from collections.abc import Sequence
from statistics import fmean

import plotly.graph_objects as go
from markupsafe import Markup
from plotly.subplots import make_subplots

from fastanchors_core.bank.contents import Provenance
from fastanchors_core.explainers.race import FAST_ALONE, LANES, VANILLA, Finish, Lane
from fastanchors_core.plots.markup import join, quiet, table, tag
from fastanchors_core.plots.style import BLUE, GREY, ORANGE
from fastanchors_core.plots.views.base import View
from fastanchors_core.plots.words import counted, duration, share
from fastanchors_core.types import REAL_ROWS

METHOD_COLOURS = {"vanilla": GREY, "paper": ORANGE, "fast": BLUE}


def race_chart(lanes: Sequence[Lane], finishes: dict[Lane, Finish]) -> go.Figure:
    """Time and model evaluations per lane. A lane that has not finished has no bar."""
    titles = ["Time", "Model evaluations"]
    figure = make_subplots(
        cols=2, shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.04
    )
    results = [finishes[lane].result if lane in finishes else None for lane in lanes]
    measures: list[list[tuple[float, str]]] = [
        [(r.seconds, duration(r.seconds)) if r else (0, "") for r in results],
        [(r.samples, f"{r.samples:,}") if r else (0, "") for r in results],
    ]
    marks = [" (stopped)" if r and r.status == "stopped" else "" for r in results]
    for column, bars in enumerate(measures, start=1):
        figure.add_bar(
            y=[lane.title for lane in lanes],
            x=[value for value, _ in bars],
            text=[text + mark for (_, text), mark in zip(bars, marks, strict=True)],
            marker_color=[METHOD_COLOURS[lane.method] for lane in lanes],
            orientation="h",
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
            row=1,
            col=column,
        )
        longest = max(value for value, _ in bars) or 1
        figure.update_xaxes(range=[0, 1.3 * longest], visible=False, row=1, col=column)
    figure.update_yaxes(autorange="reversed", tickfont_size=14)
    margin = {"l": 0, "r": 0, "t": 30, "b": 0}
    return figure.update_layout(
        height=50 + 38 * len(lanes), margin=margin, showlegend=False, font_size=14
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
