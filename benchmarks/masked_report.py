"""Running the lanes of benchmarks/masked_lanes.py on many inputs, and summing them up.

Every lane explains an input before any explains the next. Each input is saved as it ends, and
running the command again resumes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from benchmarks.masked_lanes import MaskedLanes
from benchmarks.records import against_alibi, cell, in_turn, kept, ratio_cell, rounded, table
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json

FAST_LANES = ("alibi", "fast, no bank", "fast, borrowed rule")
ALL_LANES = ("alibi", "vanilla", "paper", "fast, no bank", "fast, borrowed rule")
_COLUMNS = {
    "ms": cell("seconds", ",.0f", scale=1000),
    "Faster": ratio_cell("faster"),
    "Evaluations": cell("evaluations", ",.0f"),
    "Fewer": ratio_cell("fewer"),
    "Wider": cell("coverage_over_alibi", ".2f", "×"),
    "Length": cell("length", ".2f"),
    "Below τ": cell("below_target", ".1%"),
}


@dataclass(frozen=True)
class Plan:
    """How much of the benchmark one model gets."""

    inputs: int
    lanes: Sequence[str]
    truth_samples: int  # for a rule's true precision


def run_plan(runner: MaskedLanes, plan: Plan, folder: Path) -> Json:
    """Run what is not yet in the folder, and sum everything up."""
    names = list(plan.lanes)
    runner.warm_up()
    folder.mkdir(parents=True, exist_ok=True)

    def run(number: int) -> Json:
        return {name: runner.lanes[name](number) for name in in_turn(names, number)}

    numbers = tqdm(range(plan.inputs), desc=folder.name, unit=" inputs")
    done = [kept(folder / f"{number}.json", partial(run, number)) for number in numbers]
    lanes = {name: pd.DataFrame([one[name] for one in done]) for name in names}
    return {
        "inputs": len(done),
        "truth_samples": plan.truth_samples,
        "lanes": {name: figures(runs, lanes["alibi"]) for name, runs in lanes.items()},
    }


def figures(own: pd.DataFrame, alibi: pd.DataFrame) -> Json:
    """One lane's means, and its ratios to alibi's."""
    means: Json = {str(name): own[name].mean() for name in own.select_dtypes("number")}
    means |= against_alibi(own, alibi)
    means["coverage_over_alibi"] = own["coverage"].sum() / alibi["coverage"].sum()
    if "status" in own:
        accepted = own[own["status"].isin(["certified", "estimated"])]
        means["certified"] = (own["status"] == "certified").mean()
        means["below_target"] = (accepted["true_precision"] < Settings.precision).mean()
    return rounded(means)


def markdown(title: str, summary: Json) -> str:
    """A summary as a table."""
    lanes = summary["lanes"]
    rows = [[name, *(form(lane) for form in _COLUMNS.values())] for name, lane in lanes.items()]
    heading = [f"**{title}, {summary['inputs']} inputs**", *[""] * len(_COLUMNS)]
    return table(["Lane", *_COLUMNS], [heading, *rows])
