"""A model on two columns from above: its decision regions, and boxes and points on them."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from fastanchors_core.domains.tabular.conditions import on_columns
from fastanchors_core.plots.colours import BLUE, GREY, RED
from fastanchors_core.plots.frames import framed
from fastanchors_core.types import Conditions

_REGION_TINTS = [[0, "rgba(138, 143, 152, 0.06)"], [1, "rgba(18, 160, 107, 0.2)"]]
_REGION_NAMES = (("deny", 0.12, 0.93), ("deny", 0.84, 0.14), ("approve", 0.55, 0.05))  # at x, y
_CLICK_SPACING = 4
_HEIGHT = 480
# Above the map: on a narrow screen the map shrinks, and would leave one below it behind.
_LEGEND = {"yref": "paper", "y": 1.01, "yanchor": "bottom"}
_LEGEND |= {"entrywidthmode": "fraction", "entrywidth": 0.5}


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

    def neighbourhood(self, point: Sequence[float]) -> go.Figure:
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
