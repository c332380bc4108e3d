"""Precision and coverage against the evaluations spent."""

from collections.abc import Sequence

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from fastanchors_core.events import Step

_BLUE, _BAND, _GREEN, _GREY = "#2f7fe0", "rgba(47, 127, 224, 0.18)", "#12a06b", "#8a8f98"


def refining_chart(steps: Sequence[Step], target: float) -> go.Figure:
    """One numbered point per step. Only measured steps get a band."""
    figure = make_subplots(
        rows=2, shared_xaxes=True, row_heights=[0.62, 0.38], vertical_spacing=0.05
    )
    numbered = list(enumerate(steps, start=1))
    measured = [(n, step) for n, step in numbered if step.precision.measured]
    predicted = [(n, step) for n, step in numbered if not step.precision.measured]
    spent = [step.samples for _, step in measured]
    lower = [step.precision.lower or 0.0 for _, step in measured]
    upper = [step.precision.upper or 1.0 for _, step in measured]
    values = [step.precision.value for _, step in measured]
    figure.add_scatter(
        x=spent + spent[::-1],
        y=upper + lower[::-1],
        fill="toself",
        fillcolor=_BAND,
        mode="none",
        name="confidence band",
        hoverinfo="skip",
    )
    guesses = _points(predicted, [step.precision.value for _, step in predicted], "predicted")
    figure.add_trace(guesses.update(marker={"color": _GREY, "symbol": "diamond-open"}))
    bars = {
        "array": [high - value for high, value in zip(upper, values, strict=True)],
        "arrayminus": [value - low for low, value in zip(lower, values, strict=True)],
        "color": _BLUE,
    }
    line = _points(measured, values, "measured")
    figure.add_trace(line.update(mode="lines+markers+text", marker_color=_BLUE, error_y=bars))
    figure.add_hline(
        target,
        line={"dash": "dash", "color": _GREY, "width": 1.5},
        annotation={"text": f"target {target * 100:g}%"},
        annotation_position="bottom left",
        row=1,
        col=1,
    )
    coverage = _points(numbered, [step.coverage for step in steps], "coverage")
    coverage.update(mode="lines+markers+text", marker={"color": _GREEN, "symbol": "square"})
    figure.add_trace(coverage.update(showlegend=False), row=2, col=1)
    most = max((step.samples for step in steps), default=1)
    figure.update_xaxes(range=[0, 1.1 * most], tickformat=",d")
    figure.update_xaxes(title="Model evaluations spent", row=2)
    figure.update_yaxes(title="Precision", tickformat=".0%", row=1)
    figure.update_yaxes(title="Coverage", tickformat=".2~%", rangemode="tozero", row=2)
    return figure.update_layout(
        height=400,
        margin={"l": 0, "r": 10, "t": 10, "b": 0},
        legend={"orientation": "h", "y": 1.0, "yanchor": "bottom", "x": 0},
    )


def _points(steps: list[tuple[int, Step]], values: list[float], name: str) -> go.Scatter:
    return go.Scatter(
        x=[step.samples for _, step in steps],
        y=values,
        text=[f" {number}" for number, _ in steps],
        name=name,
        mode="markers+text",
        marker_size=9,
        textposition="middle right",
        cliponaxis=False,
        hovertemplate="Step%{text}: %{y:.1%} after %{x:,} evaluations<extra></extra>",
    )
