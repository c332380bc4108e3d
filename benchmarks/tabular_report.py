"""The tabular benchmark's runs as figures, and the figures as Markdown."""

import pandas as pd

from benchmarks.records import Cell, cell, rounded, table
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.pipeline.notes import FEW_ROWS
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json

LANES = ("alibi", "anchor-exp", "vanilla", "paper", "fast, no bank", "fast, bank")


def summarise(runs: pd.DataFrame) -> Json:
    """Each lane's figures, for all rows and for each predicted class."""
    groups = {"all": runs} | {str(label): part for label, part in runs.groupby("label")}
    return {name: _lanes(part) for name, part in groups.items()}


def _lanes(runs: pd.DataFrame) -> Json:
    lanes = {name: runs[runs["lane"] == name].set_index("row") for name in LANES}
    return {name: _figures(own, lanes["alibi"], lanes["vanilla"]) for name, own in lanes.items()}


def _figures(own: pd.DataFrame, alibi: pd.DataFrame, vanilla: pd.DataFrame) -> Json:
    figures = {
        "inputs": len(own),
        **{n: own[n].mean() for n in ("seconds", "evaluations", "calls", "columns", "coverage")},
        "faster_than_alibi": alibi["seconds"].sum() / own["seconds"].sum(),
        "fewer_than_alibi": alibi["evaluations"].sum() / own["evaluations"].sum(),
    }
    if own["status"].notna().all():  # the peers' rules are not measured again
        vanilla_is_true = vanilla["true_precision"] >= Settings.precision
        accepted = own[own["status"].isin(["certified", "estimated"])]
        few = own["rows"] < FEW_ROWS
        figures |= {
            "coverage_over_vanilla": own["coverage"].sum() / vanilla["coverage"].sum(),
            "extra_columns": (own["columns"] - vanilla["columns"])[vanilla_is_true].mean(),
            "vanilla_true_inputs": vanilla_is_true.sum(),
            "certified": (own["status"] == "certified").mean(),
            "below_target": (accepted["true_precision"] < Settings.precision).mean(),
            "true_precision": own["true_precision"].mean(),
            "few_rows": few.sum(),
            "certified_with_many_rows": ((own["status"] == "certified") & ~few).mean(),
            "pinned": own["pinned"].sum(),
            "reused": own["reused"].mean(),
        }
    return rounded(figures)


_COLUMNS: dict[str, Cell] = {
    "ms": cell("seconds", ",.0f", scale=1000),
    "Faster": cell("faster_than_alibi", ".1f", "×"),
    "Evaluations": cell("evaluations", ",.0f"),
    "Fewer": cell("fewer_than_alibi", ".1f", "×"),
    "Coverage": cell("coverage", ".4f"),
    "Wider": cell("coverage_over_vanilla", ".2f", "×"),
    "Columns": cell("columns", ".1f"),
    "Extra": cell("extra_columns", "+.2f"),
    "Certified": cell("certified", ".0%"),
    "Below τ": cell("below_target", ".1%"),
    "Few rows": cell("few_rows", ".0f"),
    "Pinned": cell("pinned", ".0f"),
}


def markdown(summary: Json) -> str:
    """The tables of docs/benchmarks.md."""
    parts, costs = [], []
    for kind, model in summary.items():
        rows = []
        for label, lanes in model["classes"].items():
            heading = f"**{label.replace('all', 'All')}, {lanes['alibi']['inputs']:.0f} rows**"
            rows.append([heading] + [""] * len(_COLUMNS))
            rows += [[name, *(form(lanes[name]) for form in _COLUMNS.values())] for name in LANES]
        parts += [f"### {MODEL_TITLES[kind]}", table(["Lane", *_COLUMNS], rows)]
        costs.append([MODEL_TITLES[kind], *_costs(model)])
    header = ["Model", "Set-up", "Bank rules", "Bank evaluations", "Bank time", "Rows reused"]
    parts += ["### One-off costs and memory", table([*header, "Memory", "alibi's"], costs)]
    return "\n\n".join(parts)


def _costs(model: Json) -> list[str]:
    bank, memory = model["bank"], model["memory_mb"]
    return [
        f"{model['set_up']['seconds']:.1f} s",
        f"{bank['rules']:,}",
        f"{bank['evaluations'] / 1e6:.1f} million",
        f"{bank['seconds'] / 60:.1f} min",
        f"{model['classes']['all']['fast, bank']['reused']:.0%}",
        f"{memory['ours']:.0f} MB",
        f"{memory['alibi']:.0f} MB",
    ]
