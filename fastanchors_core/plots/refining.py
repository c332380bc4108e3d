"""Precision and coverage against the evaluations spent."""

import math
from collections.abc import Sequence

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from fastanchors_core.events import Step
from fastanchors_core.plots.style import BLUE, GREEN, GREY, framed

_BAND = "rgba(47, 127, 224, 0.3)"
_MOST_TICKS = 7


def refining_chart(steps: Sequence[Step], target: float) -> go.Figure:
    """One point per step. Only measured steps get a band.

    Steps stand evenly, each labelled with the evaluations so far: planned steps cost none, and on
    a linear axis they would hide each other.
    """
    figure = make_subplots(
        rows=2, shared_xaxes=True, row_heights=[0.62, 0.38], vertical_spacing=0.05
    )
    numbered = list(enumerate(steps, start=1))
    measured = [(n, step) for n, step in numbered if step.precision.measured]
    predicted = [(n, step) for n, step in numbered if not step.precision.measured]
    lower = [step.precision.lower or 0.0 for _, step in measured]
    upper = [step.precision.upper or 0.0 for _, step in measured]
    figure.add_bar(
        x=[number for number, _ in measured],
        base=lower,
        y=[high - low for low, high in zip(lower, upper, strict=True)],
        width=0.4,
        marker_color=_BAND,
        name="confidence band",
        hoverinfo="skip",
    )
    path = _points(numbered, [step.precision.value for step in steps], "path")
    figure.add_trace(path.update(mode="lines", line={"color": GREY, "width": 1}, showlegend=False))
    guesses = _points(predicted, [step.precision.value for _, step in predicted], "predicted")
    figure.add_trace(guesses.update(marker={"color": GREY, "symbol": "diamond-open"}))
    found = _points(measured, [step.precision.value for _, step in measured], "measured")
    figure.add_trace(found.update(marker_color=BLUE))
    lowest = min(target, *lower, *(step.precision.value for step in steps))
    figure.add_hline(
        target,
        line={"dash": "dash", "color": GREY, "width": 1.5},
        annotation={"text": f"target {target * 100:g}%"},
        annotation_position="bottom right",
        row=1,
        col=1,
    )
    coverage = _points(numbered, [step.coverage for step in steps], "coverage")
    coverage.update(mode="lines+markers", marker={"color": GREEN, "symbol": "square"})
    figure.add_trace(coverage.update(showlegend=False), row=2, col=1)
    ticks = numbered[:: -math.ceil(len(steps) / _MOST_TICKS)]
    figure.update_xaxes(
        range=[0.6, len(steps) + 0.4],
        tickvals=[number for number, _ in ticks],
        ticktext=[f"<b>{number}</b><br>{step.samples:,}" for number, step in ticks],
        tickangle=0,
    )
    figure.update_xaxes(title="<b>Step</b> and model evaluations spent", row=2)
    figure.update_yaxes(title="Precision", tickformat=".1~%", range=[lowest - 0.02, 1.005], row=1)
    figure.update_yaxes(title="Coverage", tickformat=".2~%", rangemode="tozero", row=2)
    return framed(figure, 440, top=24)


def _points(steps: list[tuple[int, Step]], values: list[float], name: str) -> go.Scatter:
    return go.Scatter(
        x=[number for number, _ in steps],
        y=values,
        customdata=[step.samples for _, step in steps],
        name=name,
        mode="markers",
        marker_size=9,
        cliponaxis=False,
        hovertemplate="Step %{x}: %{y:.1%} after %{customdata:,} evaluations<extra></extra>",
    )
