"""A run's summary as Markdown tables, and as a file of figures."""

from pathlib import Path

from markupsafe import Markup

from benchmarks.records import table
from fastanchors_core.plots.benchmarks import (
    fidelity_chart,
    ideas_cells,
    sorted_times_chart,
    table_2_cells,
)
from fastanchors_core.plots.sections import html_page
from fastanchors_core.types import Json

_PARTS = {"table": ("Table 2", table_2_cells), "ideas": ("What each idea contributes", ideas_cells)}


def markdown(summary: Json) -> str:
    """A table per part and task."""
    return "\n\n".join(
        f"### {heading}: {task['title']}, {task['inputs']} inputs\n\n{table(*cells(task))}"
        for part, (heading, cells) in _PARTS.items()
        for task in summary[part].values()
    )


def write_figures(summary: Json, folder: Path) -> Path:
    """Figures 3 and 4 for every task, in one page that needs no network."""
    charts = [
        (f"Figure {number}: {task['title']}", chart(task))
        for task in summary["table"].values()
        for number, chart in ((3, sorted_times_chart), (4, fidelity_chart))
    ]
    parts = [
        (title, Markup(chart.to_html(full_html=False, include_plotlyjs=not place)))
        for place, (title, chart) in enumerate(charts)
    ]
    path = folder / "figures.html"
    path.write_text(html_page("The paper's figures, with our code", [], parts), "utf-8")
    return path
