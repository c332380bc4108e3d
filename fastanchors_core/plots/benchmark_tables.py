"""Benchmark runs as table cells, for the page and for the benchmarks' own Markdown."""

from collections.abc import Sequence
from typing import TypeAlias

from fastanchors_core.plots.words import duration
from fastanchors_core.types import Json

Cells: TypeAlias = tuple[list[str], list[list[str]]]  # the header and the rows

_FORMS = {"acceleration": "{:.2f}×", "reduction": "{:z.0%}"}
_ROUNDS_TO_ALL = 0.99
_BESIDE = ["Acceleration", "Published", "Sampling reduction", "Published"]


def peer_cells(run: Json) -> Cells:
    """Each method's cost and rules, beside alibi's."""
    rows = [
        [
            name,
            duration(lane["seconds"]) if "seconds" in lane else "–",
            _shown(lane, "faster_than_alibi", "{:.1f}×"),
            f"{lane['evaluations']:,.0f}",
            f"{lane['fewer_than_alibi']:.1f}×",
            f"{lane['coverage']:.1%}",
            f"{lane['columns' if 'columns' in lane else 'length']:.1f}",
            _shown(lane, "below_target", "{:.1%}"),
        ]
        for name, lane in run["lanes"].items()
    ]
    costs = ["Time", "Faster than alibi", "Evaluations", "Fewer than alibi"]
    return ["Method", *costs, "Coverage", "Rule length", "Rules below τ"], rows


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
