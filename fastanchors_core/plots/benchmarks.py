"""The recorded benchmarks as charts and tables."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from fastanchors_core.plots.race import METHOD_COLOURS
from fastanchors_core.plots.style import PURPLE, RED, framed
from fastanchors_core.plots.words import duration
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json

_PEER_COLOUR, _BELOW_COLOUR = PURPLE, RED
_SYMBOLS = {
    "alibi": "diamond",
    "fast, overwritten rows": "cross-open",
    "fast, overwritten rows, bank": "cross",
    "vanilla": "square",
    "paper": "triangle-up",
    "fast, no bank": "circle-open",
}
_LOWEST_PRECISION = 0.85  # anything lower is drawn here, so that the ground around τ stays wide
Cells: TypeAlias = tuple[list[str], list[list[str]]]  # the header and the rows

_FORMS = {"acceleration": "{:.2f}×", "reduction": "{:z.0%}"}
_ROUNDS_TO_ALL = 0.99
_BESIDE = ["Acceleration", "Published", "Sampling reduction", "Published"]


def _colour(lane: str) -> str:
    return METHOD_COLOURS.get(lane.partition(",")[0], _PEER_COLOUR)


def cost_chart(run: Json) -> go.Figure:
    """Evaluations against coverage, a point per method."""
    figure = go.Figure()
    for name, lane in run["lanes"].items():
        marker = {"color": _colour(name), "symbol": _SYMBOLS.get(name, "circle"), "size": 15}
        figure.add_scatter(
            x=[lane["evaluations"]],
            y=[lane["coverage"]],
            name=name,
            mode="markers",
            marker=marker | {"line": {"width": 2, "color": _colour(name)}},
            hovertemplate="%{x:,.0f} evaluations, coverage %{y:.1%}",
        )
    widest = max(lane["coverage"] for lane in run["lanes"].values())
    title = "Model evaluations per rule (fewer is better; log scale)"
    figure.update_xaxes(title=title, type="log", dtick="D2", minorloglabels="complete")
    figure.update_yaxes(
        title="Coverage (wider is better)", tickformat=".0%", range=[0, 1.15 * widest]
    )
    return framed(figure, 320, top=10)


def precision_chart(lanes: Json) -> go.Figure:
    """A dot for the true precision of each accepted rule, and a row per method."""
    figure, target, rng = go.Figure(), Settings.precision, np.random.default_rng(0)
    labels = []
    for place, (name, lane) in enumerate(lanes.items()):
        values = np.array(lane["precisions"])
        below = values < target
        labels.append(f"<b>{name}</b><br>{below.sum()} of {len(values)} below τ")
        figure.add_scatter(
            x=np.maximum(values, _LOWEST_PRECISION),
            y=place + rng.uniform(-0.28, 0.28, len(values)),
            customdata=values,
            mode="markers",
            marker={
                "color": np.where(below, _BELOW_COLOUR, _colour(name)),
                "symbol": np.where(below, "x", "circle"),
                "opacity": 0.65,
                "size": 7,
            },
            hovertemplate="%{customdata:.1%}<extra></extra>",
        )
    figure.add_vline(target, line_dash="dash", line_color=METHOD_COLOURS["vanilla"])
    figure.add_annotation(x=target, y=1, yref="paper", yanchor="bottom", showarrow=False, text="τ")
    title = f"True precision (anything under {_LOWEST_PRECISION:.0%} is drawn there)"
    figure.update_xaxes(title=title, tickformat=".0%", range=[_LOWEST_PRECISION - 0.005, 1.005])
    ticks = {"tickvals": list(range(len(labels))), "ticktext": labels, "tickfont_size": 14}
    figure.update_yaxes(autorange="reversed", zeroline=False, showgrid=False, **ticks)
    return framed(figure.update_layout(showlegend=False), 90 + 64 * len(labels), top=24)


def sorted_times_chart(run: Json) -> go.Figure:
    """The paper's Figure 3: each input's time, in the order of `vanilla`'s."""
    figure, size = go.Figure(), int(list(run["lanes"])[-1])
    for method, seconds in run["seconds"].items():
        figure.add_scatter(
            x=np.arange(1, len(seconds) + 1),
            y=seconds,
            name=f"paper, N = {size:,}" if method == "paper" else method,
            mode="markers" if method == "paper" else "lines",
            marker={"color": _colour(method), "size": 6},
            hovertemplate="%{y:.3g} s",
        )
    figure.update_xaxes(title="Test inputs, from vanilla's quickest to its slowest")
    figure.update_yaxes(title="Seconds (log scale)", type="log", minorloglabels="complete")
    return framed(figure, 340, top=10)


def fidelity_chart(run: Json) -> go.Figure:
    """The paper's Figure 4: true precision and coverage against N, beside `vanilla`'s."""
    measures = {"precision": "True precision", "coverage": "Coverage"}
    figure = make_subplots(cols=2, subplot_titles=[*measures.values()], horizontal_spacing=0.14)
    vanilla, sizes = run["lanes"]["vanilla"], [n for n in run["lanes"] if n != "vanilla"]
    for column, measure in enumerate(measures, start=1):
        lines = {"vanilla": [vanilla] * len(sizes), "paper": [run["lanes"][n] for n in sizes]}
        for method, lanes in lines.items():
            figure.add_scatter(
                x=sizes,
                y=[lane[measure] for lane in lanes],
                name=method,
                mode="lines+markers",
                line={"color": _colour(method), "dash": "dash" if method == "vanilla" else None},
                showlegend=column == 1,
                hovertemplate="%{y:.1%}",
                row=1,
                col=column,
            )
    lowest = min(0.9, *(lane["precision"] - 0.01 for lane in run["lanes"].values()))
    widest = max(lane["coverage"] for lane in run["lanes"].values())
    figure.update_yaxes(tickformat=".0%", range=[lowest, 1.005], col=1)
    figure.update_yaxes(tickformat=".0%", range=[0, 1.2 * widest], col=2)
    figure.update_xaxes(title="Prototypes, N", type="category")
    return framed(figure, 340)


def peer_cells(run: Json) -> Cells:
    """Each method's cost and rules, beside alibi's."""
    rows = [
        [
            name,
            duration(lane["seconds"]) if "seconds" in lane else "–",
            "–" if name == "alibi" else ratios(lane, "faster"),
            f"{lane['evaluations']:,.0f}",
            "–" if name == "alibi" else ratios(lane, "fewer"),
            f"{lane['coverage']:.1%}",
            f"{lane['columns' if 'columns' in lane else 'length']:.1f}",
            _shown(lane, "below_target", "{:.1%}"),
        ]
        for name, lane in run["lanes"].items()
    ]
    costs = ["Time", "Faster than alibi", "Evaluations", "Fewer than alibi"]
    return ["Method", *costs, "Coverage", "Rule length", "Rules below τ"], rows


def ratios(lane: Json, word: str) -> str:
    """For "faster" or "fewer": the ratio of totals, the median one, and the share of losses."""
    if f"{word}_median" not in lane:
        return "–"
    total, median, lost = (lane[f"{word}_{end}"] for end in ("than_alibi", "median", "lost"))
    return f"{total:.1f}× / {median:.1f}× / {lost:.0%}"


def batch_cells(run: Json) -> Cells:
    """The cost of a row in one large batch, with all that it learns on the way."""
    rows = [
        [
            f"{lane['inputs']:,.0f} rows at once, {name}",
            f"{1000 * lane['seconds']:.1f} ms",
            f"{lane['faster_than_alibi']:,.0f}×",
            f"{lane['evaluations']:,.0f}",
            f"{lane['reused']:.0%}",
        ]
        for name, lane in run["batches"].items()
    ]
    return ["Batch", "Time per row", "Faster than alibi", "Evaluations", "Rules reused"], rows


def largest_bank_cells(runs: Sequence[Json]) -> Cells:
    """The last column of the paper's Table 2: each model with our largest bank and with theirs."""
    rows = []
    for run in runs:
        ours, theirs = list(run["lanes"])[-1], list(run["published"])[-1]
        size = f"{int(ours):,}" + (f" (published: {int(theirs):,})" if ours != theirs else "")
        rows.append([run["title"], size, *_beside(run["lanes"][ours], run["published"][theirs])])
    return ["Model", "N", *_BESIDE], rows


def table_2_cells(run: Json) -> Cells:
    """One model's row of the paper's Table 2, with a line per N."""
    rows = [
        [
            name if name == "vanilla" else f"N = {int(name):,}",
            *(["–"] * 4 if name == "vanilla" else _beside(lane, run["published"].get(name, {}))),
            f"{lane['precision']:.1%}",
            f"{lane['coverage']:.1%}",
        ]
        for name, lane in run["lanes"].items()
    ]
    return ["Bank", *_BESIDE, "True precision", "Coverage"], rows


def ideas_cells(run: Json) -> Cells:
    """What each lane saves against `vanilla`, and what its rules are like."""
    rows = [
        [
            name,
            f"{lane['evaluations']:,.0f}",
            "–" if name == "vanilla" else _with_interval(lane, "reduction"),
            f"{lane['coverage']:.1%}",
            f"{lane['conditions']:.1f}",
            f"{lane['accepted']:.0%}",
            _shown(lane, "below_target", "{:.1%}"),
        ]
        for name, lane in run["lanes"].items()
    ]
    rules = ["Coverage", "Conditions", "Rules accepted", "Of those, below τ"]
    return ["Method", "Evaluations", "Sampling reduction", *rules], rows


def _beside(lane: Json, published: Json) -> list[str]:
    return [
        cell
        for name, form in _FORMS.items()
        for cell in (_with_interval(lane, name), _shown(published, name, form))
    ]


def _with_interval(lane: Json, name: str) -> str:
    is_nearly_all = name == "reduction" and lane[f"{name}_high"] > _ROUNDS_TO_ALL
    form = "{:.1%}" if is_nearly_all else _FORMS[name]
    value, low, high = (form.format(lane[name + end]) for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})".replace("-", "−")


def _shown(figures: Json, name: str, form: str) -> str:
    return "–" if figures.get(name) is None else form.format(figures[name])
