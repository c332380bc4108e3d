"""A bank as charts: its rules' spread, its map, and its saving by size."""

import html
import textwrap
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from fastanchors_core.plots.style import GREY, RED, SERIES, framed

_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "star", "pentagon")
_CHOSEN = "#f012be"
_SCALE = ((0, "#f0b429"), (0.5, "#2aa198"), (1, "#6a6ff0"))  # each end shows on light and on dark
_MOST_INPUTS_DRAWN = 1500
COLOURINGS = {"Class": "label", "Precision": "precision", "Use": "inputs"}


def spread_chart(prototypes: pd.DataFrame, feature: str) -> go.Figure:
    """Histograms of the rules that the prototypes lend, stacked by class."""
    titles = {"length": f"Length, in {feature}s", "precision": "Precision", "coverage": "Coverage"}
    figure = make_subplots(cols=len(titles), subplot_titles=list(titles.values()))
    for column, name in enumerate(titles, start=1):
        values = prototypes[name].to_numpy(dtype=float)
        low, high = values.min(), values.max()
        edges = np.linspace(max(0, min(low, high - 0.01)), max(high, 0.01), 21)
        if name == "length":
            edges = np.arange(low, high + 2) - 0.5
        for number, (label, own) in enumerate(_by_class(prototypes)):
            figure.add_bar(
                x=(edges[1:] + edges[:-1]) / 2,
                y=np.histogram(own[name].to_numpy(dtype=float), edges)[0],
                name=label,
                legendgroup=label,
                showlegend=column == 1,
                marker={"color": _colour(number), "pattern": _pattern(number)},
                hovertemplate="%{y:,} prototypes",
                row=1,
                col=column,
            )
    figure.update_xaxes(tickformat=".1~%").update_xaxes(tickformat="d", col=1)
    figure.update_xaxes(dtick=max(1, int(prototypes["length"].max()) // 6), col=1)
    figure.update_yaxes(title="Prototypes", col=1).update_annotations(font_size=14)
    return _framed(figure, 300).update_layout(barmode="stack", bargap=0.08)


def map_chart(
    prototypes: pd.DataFrame, inputs: pd.DataFrame | None, colouring: str, chosen: int
) -> go.Figure:
    """Prototypes over the inputs. Each prototype's point carries its number as `customdata`."""
    figure = go.Figure()
    if inputs is not None:
        drawn = inputs[:: -(-len(inputs) // _MOST_INPUTS_DRAWN)]
        dots = {"color": GREY, "size": 4, "opacity": 0.45}
        figure.add_trace(_points(drawn, "test inputs", dots, hoverinfo="skip"))
    size = 7 if len(prototypes) > 300 else 12
    if colouring == "Class":
        for number, (label, own) in enumerate(_by_class(prototypes)):
            marker = {"color": _colour(number), "symbol": _SYMBOLS[number % 6], "size": size}
            figure.add_trace(_prototype_points(own, label, marker))
    else:
        values = prototypes[COLOURINGS[colouring]].to_numpy(dtype=float)
        is_use = colouring == "Use"
        bar = {"title": "Inputs" if is_use else colouring, "tickformat": "" if is_use else ".1~%"}
        if is_use:
            bar["dtick"] = str(max(1, int(values.max()) // 5))
        shaded: dict[str, Any] = {"color": values, "colorscale": _SCALE, "colorbar": bar}
        shaded["size"] = 4 + 16 * np.sqrt(values / max(values.max(), 1)) if is_use else size
        figure.add_trace(_prototype_points(prototypes, "prototypes", shaded))
    if inputs is not None:
        served = inputs[inputs["prototype"] == chosen]
        crosses = {"color": _CHOSEN, "symbol": "x", "size": 10}
        figure.add_trace(_points(served, "inputs that it serves", crosses, hoverinfo="skip"))
    ring = {"color": _CHOSEN, "symbol": "circle-open", "size": 24, "line_width": 3}
    own = prototypes[prototypes["prototype"] == chosen]
    figure.add_trace(_points(own, f"prototype {chosen}", ring, hoverinfo="skip"))
    hidden = {"showticklabels": False, "showgrid": False, "zeroline": False}
    figure.update_xaxes(**hidden).update_yaxes(**hidden)
    return _framed(figure, 520).update_layout(hovermode="closest", margin_t=0, dragmode="zoom")


def size_chart(sizes: pd.DataFrame) -> go.Figure:
    """Evaluations saved and coverage gained against the number of prototypes."""
    titles = {"saved": "Evaluations saved per input", "coverage_gain": "Coverage gained"}
    figure = make_subplots(cols=2, subplot_titles=list(titles.values()))
    for column, name in enumerate(titles, start=1):
        figure.add_scatter(
            x=sizes["n"],
            y=sizes[name],
            error_y={"array": sizes[f"{name}_error"].fillna(0), "thickness": 1},
            mode="lines+markers",
            line_color=SERIES[0],
            showlegend=False,
            hovertemplate="%{x:,} prototypes: %{y}<extra></extra>",
            row=1,
            col=column,
        )
    figure.update_xaxes(title="Prototypes (N)", type="log", tickvals=sizes["n"].tolist())
    figure.update_yaxes(rangemode="tozero").update_yaxes(tickformat="+.1~%", col=2)
    return _framed(figure, 300)


def growth_chart(costs: pd.DataFrame) -> go.Figure:
    """The cost of an explanation against the rows that the bank has learnt from."""
    titles = {
        "milliseconds": "Milliseconds per row",
        "evaluations": "Model evaluations per row",
        "reused": "Rows answered from the bank",
    }
    figure = make_subplots(cols=len(titles), subplot_titles=list(titles.values()))
    for column, name in enumerate(titles, start=1):
        figure.add_scatter(
            x=[f"{count:,}" for count in costs["learnt"]],
            y=costs[name],
            mode="lines+markers",
            line_color=SERIES[0],
            showlegend=False,
            hovertemplate="After %{x} rows: %{y}<extra></extra>",
            row=1,
            col=column,
        )
    figure.update_xaxes(title="Rows learnt from", type="category").update_annotations(font_size=14)
    figure.update_yaxes(rangemode="tozero", hoverformat=",.3~r")
    return _framed(figure.update_yaxes(tickformat=".0%", hoverformat=".0%", col=3), 300)


def audit_chart(rules: pd.DataFrame) -> go.Figure:
    """Each rule's precision now, against what the bank stored."""
    figure, measured = go.Figure(), rules.dropna(subset="precision")
    kinds = (
        (False, "not stale", {"color": SERIES[0], "size": 5, "opacity": 0.6}),
        (True, "stale", {"color": RED, "symbol": "x", "size": 7}),
    )
    for is_stale, name, marker in kinds:
        own = measured[measured["stale"] == is_stale]
        points = own.assign(x=own["stored_precision"], y=own["precision"])
        figure.add_trace(_points(points, name, marker, text=_hovers(own), hoverinfo="text"))
    ends = [rules["stored_precision"].min(), 1]
    line = {"color": GREY, "dash": "dash", "width": 1}
    figure.add_scatter(x=ends, y=ends, mode="lines", line=line, name="unchanged", hoverinfo="skip")
    figure.update_xaxes(title="Stored precision", tickformat=".1~%")
    return _framed(figure.update_yaxes(title="Precision now", tickformat=".1~%"), 380)


def _by_class(prototypes: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The commonest classes, and then all others as one."""
    labels = prototypes["label"].value_counts().index.tolist()
    named = labels[: len(SERIES)]
    groups = [(_escaped(label), prototypes[prototypes["label"] == label]) for label in named]
    others = prototypes[~prototypes["label"].isin(named)]
    return groups + (
        [(f"{len(labels) - len(named)} other classes", others)] if len(others) > 0 else []
    )


def _pattern(number: int) -> dict[str, Any]:
    return {"shape": ("", "/", ".")[number % 3], "fillmode": "overlay", "solidity": 0.15}


def _colour(number: int) -> str:
    return SERIES[number] if number < len(SERIES) else GREY


def _prototype_points(own: pd.DataFrame, name: str, marker: dict[str, Any]) -> go.Scatter:
    numbers = own["prototype"].tolist()
    return _points(own, name, marker, customdata=numbers, text=_hovers(own), hoverinfo="text")


def _hovers(rules: pd.DataFrame) -> list[str]:
    return [
        f"<b>Prototype {number}</b>: {_escaped(label)}<br>"
        + "<br>".join(map(_escaped, textwrap.wrap(rule, 60, max_lines=5)))
        for number, label, rule in rules[["prototype", "label", "rule"]].itertuples(index=False)
    ]


def _points(rows: pd.DataFrame, name: str, marker: dict[str, Any], **more: Any) -> go.Scatter:
    x, y = rows["x"].tolist(), rows["y"].tolist()
    return go.Scatter(x=x, y=y, mode="markers", name=name, marker=marker, **more)


def _escaped(text: object) -> str:
    return html.escape(str(text), quote=False)


def _framed(figure: go.Figure, height: int) -> go.Figure:
    return framed(figure, height).update_layout(showlegend=True)
