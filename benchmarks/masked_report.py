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
from benchmarks.records import cell, in_turn, kept, rounded, table
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json

FAST_LANES = ("alibi", "fast, no bank", "fast, bank")
ALL_LANES = ("alibi", "vanilla", "paper", "fast, no bank", "fast, bank")
_COLUMNS = {
    "ms": cell("seconds", ",.0f", scale=1000),
    "Faster": cell("faster_than_alibi", ".1f", "×"),
    "Evaluations": cell("evaluations", ",.0f"),
    "Fewer": cell("fewer_than_alibi", ".1f", "×"),
    "Coverage": cell("coverage", ".3f"),
    "Wider": cell("coverage_over_alibi", ".2f", "×"),
    "Length": cell("length", ".2f"),
    "Certified": cell("certified", ".0%"),
    "Below τ": cell("below_target", ".1%"),
}


@dataclass(frozen=True)
class Plan:
    """How much of the benchmark one model gets."""

    inputs: int
    lanes: Sequence[str]
    truth_samples: int  # for a rule's true precision
    ht_samples: int


def run_plan(runner: MaskedLanes, plan: Plan, folder: Path) -> Json:
    """Run what is not yet in the folder, and sum everything up."""
    names = list(plan.lanes)
    runner.warm_up()
    folder.mkdir(parents=True, exist_ok=True)

    def run(number: int) -> Json:
        runs = {name: runner.lanes[name](number) for name in in_turn(names, number)}
        return {"runs": runs, "ht": runner.ht_against_random(number, plan.ht_samples)}

    numbers = tqdm(range(plan.inputs), desc=folder.name, unit=" inputs")
    done = [kept(folder / f"{number}.json", partial(run, number)) for number in numbers]
    lanes = {name: pd.DataFrame([one["runs"][name] for one in done]) for name in names}
    borrowing = pd.DataFrame(
        [one["ht"] for one in done if one["ht"]], columns=["borrowed", "random"]
    )
    gains = borrowing["borrowed"] - borrowing["random"]
    means = {name: borrowing[name].mean() for name in borrowing.columns}
    return {
        "inputs": len(done),
        "truth_samples": plan.truth_samples,
        "lanes": {name: figures(runs, lanes["alibi"]) for name, runs in lanes.items()},
        "ht": rounded({"inputs": len(borrowing), **means, "standard_error": gains.sem()}),
    }


def figures(own: pd.DataFrame, alibi: pd.DataFrame) -> Json:
    """One lane's means, and its ratios to alibi's."""
    means: Json = {str(name): own[name].mean() for name in own.select_dtypes("number")}
    means["fewer_than_alibi"] = alibi["evaluations"].sum() / own["evaluations"].sum()
    means["coverage_over_alibi"] = own["coverage"].sum() / alibi["coverage"].sum()
    if "seconds" in own:
        means["faster_than_alibi"] = alibi["seconds"].sum() / own["seconds"].sum()
    if "status" in own:
        accepted = own[own["status"].isin(["certified", "estimated"])]
        means["certified"] = (own["status"] == "certified").mean()
        means["below_target"] = (accepted["true_precision"] < Settings.precision).mean()
    return rounded(means)


def markdown(title: str, summary: Json) -> str:
    """A summary as a table, and HT's figures below it."""
    lanes, ht = summary["lanes"], summary.get("ht")
    rows = [[name, *(form(lane) for form in _COLUMNS.values())] for name, lane in lanes.items()]
    text = f"### {title}, {summary['inputs']} inputs\n\n{table(['Lane', *_COLUMNS], rows)}"
    if ht and ht["inputs"] > 1:
        text += (
            f"\n\nOn the {ht['inputs']:.0f} inputs that borrowed anything, HT's rule had a "
            f"precision of {ht['borrowed']:.1%}, and a random rule\nof the same length "
            f"{ht['random']:.1%} (standard error of the difference: {ht['standard_error']:.1%})."
        )
    return text
