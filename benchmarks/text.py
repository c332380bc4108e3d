"""RT-Polarity beside alibi: `python -m benchmarks.text`.

Every lane explains a sentence before any explains the next. Each sentence is saved as it ends, and
running the command again resumes.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from benchmarks.environment import environment
from benchmarks.records import cell, kept, rounded, table
from benchmarks.text_lanes import TextLanes
from fastanchors_core.demo import load_reviews
from fastanchors_core.demo.reviews import TEXT_MODEL_TITLES
from fastanchors_core.locations import cache_folder
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json

# Per model: sentences, samples for a rule's true precision, and samples for HT's.
_SIZES = {"rf": (100, 4000, 1000), "bert": (30, 1000, 100)}
_WARM_UP = -1
_COLUMNS = {
    "ms": cell("seconds", ",.0f", scale=1000),
    "Faster": cell("faster_than_alibi", ".1f", "×"),
    "Evaluations": cell("evaluations", ",.0f"),
    "Fewer": cell("fewer_than_alibi", ".1f", "×"),
    "Coverage": cell("coverage", ".3f"),
    "Wider": cell("coverage_over_alibi", ".2f", "×"),
    "Words": cell("words", ".2f"),
    "Certified": cell("certified", ".0%"),
    "Below τ": cell("below_target", ".1%"),
}


def main() -> None:
    """Run what is not yet done, and print the report."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=_SIZES, default=["rf"])
    parser.add_argument("--sentences", type=int, help="default: 100 for rf and 30 for bert")
    parser.add_argument("--folder", type=Path, default=cache_folder() / "benchmarks" / "text")
    parser.add_argument("--record", type=Path, help="also write the summary here, as JSON")
    arguments = parser.parse_args()
    models = {kind: _run_model(kind, arguments) for kind in arguments.models}
    if arguments.record:
        summary = {"environment": environment(), "models": models}
        arguments.record.write_text(json.dumps(summary, indent=1) + "\n")
    print("\n\n".join(_markdown(kind, model) for kind, model in models.items()))


def _run_model(kind: str, arguments: argparse.Namespace) -> Json:
    (sentences, truth_samples, ht_samples), demo = _SIZES[kind], load_reviews(kind)
    runner = TextLanes(demo, demo.bank(), truth_samples)
    names = list(runner.lanes)
    runner.lanes["fast, bank"](_WARM_UP)
    (folder := arguments.folder / kind).mkdir(parents=True, exist_ok=True)

    def run(number: int) -> Json:
        # The order turns, so that no lane always follows the same one.
        order = names[number % len(names) :] + names[: number % len(names)]
        runs = {name: runner.lanes[name](number) for name in order}
        return {"runs": runs, "ht": runner.ht_against_random(number, ht_samples)}

    numbers = tqdm(range(arguments.sentences or sentences), desc=kind, unit=" sentences")
    done = [kept(folder / f"{number}.json", partial(run, number)) for number in numbers]
    lanes = {name: pd.DataFrame([one["runs"][name] for one in done]) for name in names}
    borrowing = pd.DataFrame([one["ht"] for one in done if one["ht"]])
    return {
        "sentences": len(done),
        "lanes": {name: _figures(runs, lanes["alibi"]) for name, runs in lanes.items()},
        "ht": rounded(
            {"sentences": len(borrowing)} | {n: borrowing[n].mean() for n in borrowing.columns}
        ),
    }


def _figures(own: pd.DataFrame, alibi: pd.DataFrame) -> Json:
    figures = {name: own[name].mean() for name in alibi.columns} | {
        "faster_than_alibi": alibi["seconds"].sum() / own["seconds"].sum(),
        "fewer_than_alibi": alibi["evaluations"].sum() / own["evaluations"].sum(),
        "coverage_over_alibi": own["coverage"].sum() / alibi["coverage"].sum(),
    }
    if "status" in own:  # alibi's rules are not measured again
        accepted = own[own["status"].isin(["certified", "estimated"])]
        figures["certified"] = (own["status"] == "certified").mean()
        figures["below_target"] = (accepted["true_precision"] < Settings.precision).mean()
    return rounded(figures)


def _markdown(kind: str, model: Json) -> str:
    rows = [[n, *(form(lane) for form in _COLUMNS.values())] for n, lane in model["lanes"].items()]
    ht = model["ht"]
    return (
        f"### {TEXT_MODEL_TITLES[kind]}, {model['sentences']} sentences\n\n"
        f"{table(['Lane', *_COLUMNS], rows)}\n\n"
        f"On the {ht['sentences']:.0f} sentences that borrowed any word, HT's rule had a precision "
        f"of {ht['borrowed']:.1%}.\nAs many random words had {ht['random']:.1%}."
    )


if __name__ == "__main__":
    main()
