"""The map and the charts of the Learn page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from fastanchors_core.domains.tabular.conditions import on_columns
from fastanchors_core.events import Precision
from fastanchors_core.plots.style import BLUE, GREY, ORANGE, RED, framed
from fastanchors_core.types import Conditions

_REGION_TINTS = [[0, "rgba(138, 143, 152, 0.06)"], [1, "rgba(18, 160, 107, 0.2)"]]
_REGION_NAMES = (("deny", 0.12, 0.93), ("deny", 0.84, 0.14), ("approve", 0.55, 0.05))  # at x, y
_CLICK_SPACING = 4
_HEIGHT = 480
# Above the map: on a narrow screen the map shrinks, and would leave one below it behind.
_LEGEND = {"yref": "paper", "y": 1.01, "yanchor": "bottom"}
_LEGEND |= {"entrywidthmode": "fraction", "entrywidth": 0.5}
_INTERVAL = ["line-ns", "diamond", "line-ns"]


class ToyMap:
    """Starts with the regions. Each method adds a layer over the earlier ones."""

    def __init__(
        self, columns: Sequence[str], side: int, margin: Callable[[Any, Any], Any]
    ) -> None:
        self._columns, self._side = columns, side
        axis = np.linspace(0, side, 51)
        regions = go.Contour(
            x=axis,
            y=axis,
            z=margin(axis[None, :], axis[:, None]).round(1),
            contours={"start": 0, "end": 0, "size": 1},
            colorscale=_REGION_TINTS,
            line={"color": GREY, "width": 1.5},
            showscale=False,
            hoverinfo="skip",
        )
        self._figure = go.Figure(regions)
        for name, x, y in _REGION_NAMES:
            self._figure.add_annotation(
                x=x * side, y=y * side, text=f"<b>{name}</b>", showarrow=False
            )

    def box(
        self, conditions: Conditions, name: str, colour: str = BLUE, dash: str = "solid"
    ) -> Self:
        """A rule."""
        bounds = {column: [0, self._side] for column in self._columns}
        for condition in on_columns(conditions):
            for end in {">": [0], "<=": [1], "==": [0, 1]}.get(condition.op, []):
                bounds[str(condition.column)][end] = condition.value
        (left, right), (bottom, top) = bounds.values()
        line = {"color": colour, "width": 3, "dash": dash}
        xs, ys = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
        return self._add(xs, ys, name, mode="lines", line=line)

    def samples(self, samples: pd.DataFrame) -> Self:
        """Perturbed inputs, by their column `keeps`."""
        for keeps, name, marker in (
            (True, "keeps the answer", {"color": BLUE, "size": 5, "opacity": 0.6}),
            (False, "flips it", {"color": RED, "size": 8, "symbol": "x"}),
        ):
            xs, ys = (samples[column][samples["keeps"] == keeps] for column in self._columns)
            self._add(xs, ys, name, mode="markers", marker=marker)
        return self

    def points(self, points: Sequence[Sequence[float]], name: str, **marker: Any) -> Self:
        """Other inputs."""
        xs, ys = np.reshape(points, (-1, 2)).T
        return self._add(xs, ys, name, mode="markers", marker=marker)

    def around(self, point: Sequence[float]) -> go.Figure:
        """The finished map, with the explained point on top. A click reports its place."""
        outline = {"color": "#222", "width": 1.5}
        self.points([point], "the applicant", symbol="star", size=20, color="#ffd21f", line=outline)
        spots = np.arange(_CLICK_SPACING // 2, self._side, _CLICK_SPACING)
        xs, ys = (grid.ravel().tolist() for grid in np.meshgrid(spots, spots))
        unseen = {"size": 18, "color": "rgba(0,0,0,0)"}
        self._figure.add_scatter(
            x=xs, y=ys, mode="markers", marker=unseen, showlegend=False, hoverinfo="none"
        )
        fixed = {"range": [-1, self._side + 1], "showgrid": False, "zeroline": False}
        fixed |= {"fixedrange": True, "constrain": "domain", "title_standoff": 4}
        self._figure.update_xaxes(title=self._columns[0], **fixed)
        self._figure.update_yaxes(
            title=self._columns[1], scaleanchor="x", constraintoward="top", **fixed
        )
        return framed(self._figure, _HEIGHT, top=4).update_layout(legend=_LEGEND)

    def _add(self, xs: Any, ys: Any, name: str, **style: Any) -> Self:
        self._figure.add_scatter(x=list(xs), y=list(ys), name=name, hoverinfo="skip", **style)
        return self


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
