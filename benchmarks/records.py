"""Keeping results between runs, and printing them."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pandas as pd

from fastanchors_core.plots.benchmarks import ratios
from fastanchors_core.types import Json

Cell = Callable[[Json], str]


def kept(path: Path, work: Callable[..., Json]) -> Json:
    """The work's result, from an earlier run if there was one."""
    if not path.exists():
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(work()))
        draft.replace(path)
    result: Json = json.loads(path.read_text())
    return result


def record_parts(path: Path, parts: Json, where: Json) -> None:
    """Update these parts of a JSON summary. Each says where it was measured, so others can stay."""
    earlier = json.loads(path.read_text()) if path.exists() else {}
    new = {name: {"environment": where, **figures} for name, figures in parts.items()}
    path.write_text(json.dumps(earlier | new, indent=1) + "\n")


def in_turn(lanes: Iterable[str], number: int) -> list[str]:
    """The lanes' order for one input. It turns, so that no lane is always the first."""
    names = list(lanes)
    return names[number % len(names) :] + names[: number % len(names)]


def rounded(figures: Json) -> Json:
    """Figures as plain JSON, to five digits."""
    return {name: None if pd.isna(v) else float(f"{v:.5g}") for name, v in figures.items()}


def against_alibi(own: pd.DataFrame, alibi: pd.DataFrame) -> Json:
    """The ratio of totals, which a few hard inputs can decide, the median ratio, and the losses."""
    figures = {}
    for cost, word in (("evaluations", "fewer"), ("seconds", "faster")):
        if cost in own:
            ratios = alibi[cost] / own[cost]
            figures[f"{word}_than_alibi"] = alibi[cost].sum() / own[cost].sum()
            figures |= {f"{word}_median": ratios.median(), f"{word}_lost": (ratios < 1).mean()}
    return figures


def ratio_cell(word: str) -> Cell:
    """One cost's three figures from `against_alibi`."""
    return partial(ratios, word=word)


def cell(key: str, form: str, suffix: str = "", scale: float = 1) -> Cell:
    """Formats one of a lane's figures, or a dash if it has none."""
    return lambda lane: "–" if lane.get(key) is None else format(lane[key] * scale, form) + suffix


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    """A Markdown table."""
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])
