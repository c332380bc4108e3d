"""Results in a notebook: as HTML, and as Plotly figures."""

import html

import plotly.graph_objects as go

from fastanchors_core.domains.tabular.wording import phrases
from fastanchors_core.lime.results import LimeExplanation
from fastanchors_core.plots import sections
from fastanchors_core.plots.markup import join, note, stylesheet, table, tag
from fastanchors_core.plots.refining import refining_chart
from fastanchors_core.plots.style import BLUE, GREY, ORANGE
from fastanchors_core.plots.views.choosing import view_of_item
from fastanchors_core.plots.words import share
from fastanchors_core.results import Explanation

_MOST_WEIGHTS = 15
# Jupyter reads dollar signs as mathematics, except inside these.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


def anchor_html(result: Explanation) -> str:
    """The answer, and the input with the rule marked on it."""
    if result._item is None and result.rows is None:  # from JSON, without its text or picture
        return str(tag("div", _NO_MATH, stylesheet(), tag("div", "fa-rule", f"{result}.")))
    view = view_of_item(result._item)
    drawing = view.draw(result.conditions) if result.rows is None else ""
    return str(tag("div", _NO_MATH, stylesheet(), sections.answer(view, result), drawing))


def anchor_figures(result: Explanation) -> dict[str, go.Figure]:
    """The precision beside the base rate, and the steps of the search."""
    known = {
        "Without the rule": result.base_rate,
        "Under the rule": result.precision,
        "Its lower bound": result.precision_lower,
        "On real rows": result.rows_agree,
    }
    shares = {name: value for name, value in known.items() if value is not None}
    values = list(shares.values())
    bars = go.Bar(x=list(shares), y=values, text=list(map(share, values)), marker_color=BLUE)
    precision = go.Figure(bars).add_hline(result.target, line={"dash": "dash", "color": GREY})
    precision.update_yaxes(title="How often the prediction holds", tickformat=".0%", range=[0, 1])
    steps = {"refining": refining_chart(result.steps, result.target)} if result.steps else {}
    return {"precision": precision, **steps}


def _weights(result: LimeExplanation) -> list[tuple[str, float, float]]:
    """The first columns' phrases, weights and margins."""
    return [
        (phrases(result.conditions[name])[0], weight, result.intervals[name][1] - weight)
        for name, weight in list(result.weights.items())[:_MOST_WEIGHTS]
    ]


def lime_html(result: LimeExplanation) -> str:
    """The largest weights as a table."""
    title = tag("p", "", "What moves the score of ", tag("span", "fa-label", result.label))
    rows = [
        [phrase, f"{weight:+.3g} ± {margin:.2g}"] for phrase, weight, margin in _weights(result)
    ]
    notes = join(note(text, warning=True) for text in result.notes)
    return str(
        tag("div", _NO_MATH, stylesheet(), title, table(["Condition", "Weight"], rows), notes)
    )


def lime_figures(result: LimeExplanation) -> dict[str, go.Figure]:
    """The largest weights as bars."""
    names, weights, margins = zip(*reversed(_weights(result)), strict=True)
    bars = go.Bar(
        x=weights,
        y=[html.escape(name, quote=False) for name in names],
        error_x={"array": margins},
        orientation="h",
        marker_color=[BLUE if weight > 0 else ORANGE for weight in weights],
    )
    return {"weights": go.Figure(bars).update_xaxes(title="Weight")}
