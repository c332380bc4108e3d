"""The tabular benchmark's runs as figures, and the figures as Markdown."""

import pandas as pd

from benchmarks.records import Cell, against_alibi, cell, ratio_cell, rounded, table
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.pipeline.notes import FEW_ROWS
from fastanchors_core.types import Json

LANES = (
    *("alibi", "vanilla", "paper", "fast, overwritten rows", "fast, overwritten rows, bank"),
    *("fast, no bank", "fast, bank"),
)
TITLES = MODEL_TITLES | {"hist": "Histogram boosting"}


def summarise(runs: pd.DataFrame) -> Json:
    """Each lane's figures, for all rows and for each predicted class."""
    groups = {"all": runs} | {str(label): part for label, part in runs.groupby("label")}
    return {name: _lanes(part) for name, part in groups.items()}


def _lanes(runs: pd.DataFrame) -> Json:
    lanes = {name: runs[runs["lane"] == name].set_index("row") for name in LANES}
    return {name: _figures(own, lanes["alibi"]) for name, own in lanes.items()}


def _figures(own: pd.DataFrame, alibi: pd.DataFrame) -> Json:
    means = {n: own[n].mean() for n in ("seconds", "evaluations", "calls", "columns", "coverage")}
    figures = {"inputs": len(own), **means, **against_alibi(own, alibi)}
    if own["status"].notna().all():  # alibi's rules are not measured again
        accepted = own[own["status"].isin(["certified", "estimated"])]
        figures |= {
            "certified": (own["status"] == "certified").mean(),
            "below_target": accepted["is_below"].mean(),
            "few_rows": (own["rows"] < FEW_ROWS).mean(),
            "reused": own["reused"].mean(),
        }
    return rounded(figures)


_COLUMNS: dict[str, Cell] = {
    "ms": cell("seconds", ",.0f", scale=1000),
    "Faster": ratio_cell("faster"),
    "Evaluations": cell("evaluations", ",.0f"),
    "Fewer": ratio_cell("fewer"),
    "Coverage": cell("coverage", ".3f"),
    "Columns": cell("columns", ".1f"),
    "Below τ": cell("below_target", ".1%"),
}
_BATCH_COLUMNS: dict[str, Cell] = {
    "ms a row": cell("seconds", ".1f", scale=1000),
    "Faster": cell("faster_than_alibi", ",.0f", "×"),
    "Evaluations": cell("evaluations", ",.0f"),
    "Reused": cell("reused", ".0%"),
    "Certified": cell("certified", ".1%"),
    "Coverage": cell("coverage", ".3f"),
}


def markdown(summary: Json) -> str:
    """The tables of docs/benchmarks.md."""
    rows, batches, costs = [], [], []
    for kind, model in summary.items():
        rows.append([f"**{TITLES[kind]}, {model['inputs']} rows**"] + [""] * len(_COLUMNS))
        for name, lane in model["classes"]["all"].items():
            rows.append([name, *(form(lane) for form in _COLUMNS.values())])
        for name, lane in model["batches"].items():
            batches.append([f"{TITLES[kind]}, {name}", *(f(lane) for f in _BATCH_COLUMNS.values())])
        costs.append([TITLES[kind], *_costs(model)])
    header = ["Model", "First explanation", "alibi's", "Bank", "Its evaluations", "MB", "alibi's"]
    return "\n\n".join(
        [
            table(["Lane", *_COLUMNS], rows),
            table(["Model", *_BATCH_COLUMNS], batches),
            table(header, costs),
        ]
    )


def _costs(model: Json) -> list[str]:
    bank, memory = model["bank"], model["memory_mb"]
    return [
        *(f"{one['seconds']:.2f} s, {one['evaluations']:,.0f}" for one in model["first"].values()),
        f"{bank['prototypes']:,} prototypes",
        f"{bank['evaluations'] / 1e6:.1f} million",
        *(f"{memory[name]:.0f}" if memory else "–" for name in ("ours", "alibi")),
    ]
