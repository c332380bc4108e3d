"""The charts beside the toy's map."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from fastanchors_core.events import Precision
from fastanchors_core.plots.colours import BLUE, GREY, ORANGE, RED
from fastanchors_core.plots.frames import framed

_INTERVAL = ["line-ns", "diamond", "line-ns"]


def shrinking_chart(
    precisions: Sequence[float], coverages: Sequence[float], shown: int, target: float
) -> go.Figure:
    """Both measures of every box from the widest on, with the shown box marked."""
    figure = go.Figure()
    for name, values, line in (
        ("precision", precisions, {"color": BLUE}),
        ("coverage", coverages, {"color": ORANGE, "dash": "dot"}),
    ):
        figure.add_scatter(y=list(values), name=name, mode="lines", line=line, hoverinfo="skip")
        marker = {"color": line["color"], "size": 12}
        figure.add_scatter(
            x=[shown], y=[values[shown]], marker=marker, showlegend=False, hoverinfo="skip"
        )
    figure.add_hline(
        target,
        line={"dash": "dash", "color": GREY},
        annotation={"text": "target τ"},
        annotation_position="top",
    )
    figure.update_xaxes(title="The box shrinks →", showticklabels=False, zeroline=False)
    figure.update_yaxes(tickformat=".0%", range=[-0.04, 1.15])
    return framed(figure, 230, top=4)


def bounds_chart(precisions: Mapping[str, Precision], colours: Sequence[str]) -> go.Figure:
    """An interval for each labelled candidate."""
    figure = go.Figure()
    for (label, precision), colour in zip(precisions.items(), colours, strict=True):
        stroke = {"color": colour, "width": 2.5}
        figure.add_scatter(
            x=[precision.lower, precision.value, precision.upper],
            y=[label] * 3,
            mode="lines+markers",
            line=stroke,
            marker={"color": colour, "size": 11, "symbol": _INTERVAL, "line": stroke, "opacity": 1},
            hovertemplate="%{x:.1%}<extra></extra>",
        )
    figure.update_xaxes(title="Where its precision may lie", tickformat=".0%", range=[-0.02, 1.02])
    figure.update_yaxes(autorange="reversed", tickfont_size=13, showgrid=False)
    return framed(figure.update_layout(showlegend=False), 310, top=4)


def tries_chart(tries: Mapping[str, pd.DataFrame], target: float) -> go.Figure:
    """A row per label, with a mark for each try: its `precision`, and whether it `passed`."""
    figure, rng = go.Figure(), np.random.default_rng(0)
    for place, frame in enumerate(tries.values()):
        for passed, name, marker in (
            (True, "accepted", {"color": BLUE}),
            (False, "refused", {"color": RED, "symbol": "x"}),
        ):
            measured = frame["precision"][frame["passed"] == passed].tolist()
            figure.add_scatter(
                x=measured or [None],  # so that the legend always has both
                y=place + rng.uniform(-0.3, 0.3, max(len(measured), 1)),
                name=name,
                mode="markers",
                marker=marker | {"size": 8, "opacity": 0.7},
                showlegend=place == 0,
                hovertemplate="%{x:.1%}<extra></extra>",
            )
    figure.add_vline(
        target,
        line={"dash": "dash", "color": GREY},
        annotation={"text": "τ"},
        annotation_position="top",
    )
    figure.update_xaxes(title="Precision that each try measured", tickformat=".0%")
    ticks = {"tickvals": list(range(len(tries))), "ticktext": list(tries), "tickfont_size": 14}
    figure.update_yaxes(range=[len(tries) - 0.5, -0.5], zeroline=False, showgrid=False, **ticks)
    return framed(figure, 260, top=22)
