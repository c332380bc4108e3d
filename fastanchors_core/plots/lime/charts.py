"""LIME's kernels, repeats and sweeps as charts."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from fastanchors_core.domains.tabular.conditions import ColumnName
from fastanchors_core.lime.comparing import SETTINGS, Compared, SweepPoint
from fastanchors_core.lime.kernel import Kernel
from fastanchors_core.plots.lime.sections import OWN_LANE, samples_text
from fastanchors_core.plots.style import GREY, SERIES, framed
from fastanchors_core.types import IntArray

# In the order of SETTINGS, and then the visitor's own kernel, as c0 to c3 in style.css.
_COLOURS = SERIES[:4]
_DASHES = ("dot", "dash", "solid", "solid")
_SYMBOLS = ("circle-open", "diamond", "square", "circle")
_COLUMN_COLOURS = (*SERIES, "#1aa3b8", GREY)
_MARKER_SYMBOLS = 7
_SWEPT = {
    "csi": "Stability (CSI)",
    "r2": "Fit (R²), where not collapsed",
    "effective_samples": "Effective samples",
}
_LONGEST_NAME = 28


def kernel_chart(compared: Sequence[Compared], differing: IntArray, columns: int) -> go.Figure:
    """Each kernel over the distances of the samples, which differ in so many columns each."""
    titles = [
        f"<b>{one.setting.title}</b><br>"
        f"{samples_text(one.explanation.effective_samples)} effective samples"
        for one in compared
    ]
    figure = make_subplots(cols=len(compared), shared_yaxes=True, subplot_titles=titles)
    steps, counts = np.unique(differing, return_counts=True)
    for lane, one in enumerate(compared):
        kernel, place = one.setting.kernel(columns), {"row": 1, "col": lane + 1}
        distances = kernel.distances(steps)
        figure.add_bar(
            x=distances,
            y=counts / counts.max(),
            width=0.85 * (kernel.distances(steps + 1) - distances),
            customdata=np.column_stack([counts, kernel.weights(distances)]),
            hovertemplate="%{customdata[0]:,} samples, each of weight %{customdata[1]:.2g}"
            "<extra></extra>",
            marker={"color": GREY, "opacity": 0.6},
            name="where the samples lie (tallest bar = 1)",
            showlegend=not lane,
            **place,
        )
        along = np.linspace(0, 1.05 * columns ** (1 / kernel.k), 120)
        line = {"color": _COLOURS[lane], "width": 3}
        curve = {"name": "the weight that a sample gets", "showlegend": not lane, "line": line}
        figure.add_scatter(x=along, y=kernel.weights(along), hoverinfo="skip", **curve, **place)
        title = f"{kernel.metric.capitalize()} distance from the row"
        figure.update_xaxes(title=title, range=[0, along[-1]], **place)
    figure.update_yaxes(title="Kernel weight", range=[0, 1.05], col=1)
    return framed(figure, 340, top=56)


def repeats_chart(compared: Sequence[Compared], names: Sequence[ColumnName]) -> go.Figure:
    """Each repeat's weight and interval for these columns, on each setting's own scale."""
    figure = _panels(compared)
    for lane, one in enumerate(compared):
        repeats = one.stability.explanations
        offsets = np.linspace(-0.32, 0.32, len(repeats))
        points = [
            (place + offset, result.weights[name], result.intervals[name][1] - result.weights[name])
            for place, name in enumerate(names)
            for offset, result in zip(offsets, repeats, strict=True)
        ]
        places, weights, margins = zip(*points, strict=True)
        figure.add_scatter(
            x=weights,
            y=places,
            error_x={"array": margins, "thickness": 1, "width": 0},
            mode="markers",
            marker={"color": _COLOURS[lane], "size": 4},
            hovertemplate="%{x:.3g}<extra></extra>",
            showlegend=False,
            row=1,
            col=lane + 1,
        )
    figure.update_xaxes(title="Weight", zeroline=True, exponentformat="e", nticks=5)
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(_label, names))}
    figure.update_yaxes(range=[len(names) - 0.5, -0.5], zeroline=False, showgrid=False, **ticks)
    return framed(figure, 110 + 44 * len(names))


def ranking_chart(compared: Sequence[Compared], names: Sequence[ColumnName]) -> go.Figure:
    """Where each of these columns ranks in each repeat."""
    figure = _panels(compared)
    for lane, one in enumerate(compared):
        rankings = [list(result.weights) for result in one.stability.explanations]
        for number, name in enumerate(names):
            figure.add_scatter(
                x=list(range(1, len(rankings) + 1)),
                y=[ranking.index(name) + 1 for ranking in rankings],
                mode="lines+markers",
                line={"color": _COLUMN_COLOURS[number % len(_COLUMN_COLOURS)], "width": 1.5},
                marker={"symbol": number % _MARKER_SYMBOLS, "size": 7},
                name=_label(name),
                legendgroup=str(number),
                hovertemplate="%{fullData.name}: rank %{y}<extra></extra>",
                showlegend=not lane,
                row=1,
                col=lane + 1,
            )
    columns = len(compared[0].explanation.weights)
    ticks = sorted({1, *np.linspace(1, columns, 6).round().astype(int).tolist()})
    figure.update_xaxes(title="Repeat", dtick=max(1, len(compared[0].stability.explanations) // 10))
    figure.update_yaxes(range=[columns + 0.5, 0.5], tickvals=ticks)
    return framed(figure.update_yaxes(title="Rank", col=1), 340 + 6 * len(names))


def width_chart(
    points: Sequence[SweepPoint], marked: Mapping[int, Kernel], own: Kernel
) -> go.Figure:
    """The sweep over widths. `marked` has a kernel for some of SETTINGS' numbers."""
    figure = _swept({"": (OWN_LANE, points)}, [point.kernel.width for point in points])
    lines = [
        (_width_name(lane), kernel.width, {"color": _COLOURS[lane], "dash": _DASHES[lane]})
        for lane, kernel in marked.items()
    ]
    for name, width, line in [
        *lines,
        ("your width", own.width, {"color": "rgba(138, 143, 152, 0.35)", "width": 12}),
    ]:
        for column in range(1, len(_SWEPT) + 1):
            named = {"name": f"{name}: {width:.3g}", "showlegend": column == 1}
            figure.add_vline(width, line=line, opacity=0.7, layer="below", col=column, **named)
    ticks = [float(f"{point.kernel.width:.2g}") for point in points[::3]]
    return figure.update_xaxes(title="Kernel width", type="log", tickvals=ticks)


def k_chart(curves: Mapping[int, Sequence[SweepPoint]]) -> go.Figure:
    """The sweep over k, with a curve for some of SETTINGS' numbers."""
    along = [point.kernel.k for point in next(iter(curves.values()))]
    figure = _swept({_width_name(lane): (lane, points) for lane, points in curves.items()}, along)
    return figure.update_xaxes(
        title="k (1 is Manhattan, 2 is Euclidean)", type="log", tickvals=[0.5, 1, 2, 4]
    )


def dimensions_chart(csi: Mapping[str, Sequence[float]]) -> go.Figure:
    """The paper's Figure 1, from each dimension's CSI per setting."""
    figure = go.Figure()
    for lane, setting in enumerate(SETTINGS):
        values = [per_setting[lane] for per_setting in csi.values()]
        figure.add_scatter(
            x=list(csi),
            y=values,
            text=[f"{value:.1f}" for value in values],
            textposition=("top center", "bottom left", "bottom right")[lane],
            textfont_color=_COLOURS[lane],
            name=setting.title,
            hovertemplate="%{y:.2f}",
            cliponaxis=False,
            **_style(lane) | {"mode": "lines+markers+text"},
        )
    figure.update_xaxes(title="Columns", type="category").update_yaxes(title="CSI", range=[-5, 110])
    return framed(figure, 380, top=10)


def _width_name(lane: int) -> str:
    return "LIME's default, 0.75·√n" if SETTINGS[lane].is_lime_width else "0.75·n<sup>1/k</sup>"


def _swept(curves: Mapping[str, tuple[int, Sequence[SweepPoint]]], along: list[float]) -> go.Figure:
    figure = make_subplots(cols=len(_SWEPT), subplot_titles=list(_SWEPT.values()))
    for name, (lane, points) in curves.items():
        for column, measure in enumerate(_SWEPT, start=1):
            figure.add_scatter(
                x=along,
                y=[getattr(point, measure) for point in points],
                name=name,
                showlegend=bool(name) and column == 1,
                hovertemplate="%{x:.3g}: %{y:,.2f}<extra></extra>",
                row=1,
                col=column,
                **_style(lane, [point.collapsed for point in points]),
            )
    most = max(point.effective_samples for _, points in curves.values() for point in points)
    figure.update_xaxes(range=[math.log10(min(along)) - 0.05, math.log10(max(along)) + 0.05])
    figure.update_yaxes(range=[-4, 104], col=1).update_yaxes(range=[-0.04, 1.04], col=2)
    figure.update_yaxes(type="log", dtick=1, range=[-0.2, math.log10(most) + 0.2], col=3)
    return framed(figure, 320)


def _style(lane: int, hollow: Sequence[bool] = ()) -> dict[str, Any]:
    symbols = [_SYMBOLS[lane] + ("-open" if is_hollow else "") for is_hollow in hollow] or _SYMBOLS[
        lane
    ]
    return {
        "mode": "lines+markers",
        "line": {"color": _COLOURS[lane], "dash": _DASHES[lane]},
        "marker": {"symbol": symbols, "size": 8 if lane else 15},
    }


def _panels(compared: Sequence[Compared]) -> go.Figure:
    titles = [f"<b>{one.setting.title}</b>" for one in compared]
    return make_subplots(
        cols=len(compared), shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.04
    )


def _label(name: ColumnName) -> str:
    lines = textwrap.wrap(str(name), _LONGEST_NAME)
    if len(lines) > 2:  # long names tend to differ at their ends
        lines = [lines[0], f"…{str(name)[1 - _LONGEST_NAME :]}"]
    return "<br>".join(html.escape(line, quote=False) for line in lines)
