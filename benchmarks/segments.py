"""Planted segments of errors, beside sliceline and a tree: `python -m benchmarks.segments`."""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from benchmarks.command import existing, new_parser, resumable
from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.records import cell, in_turn, kept, record_parts, rounded, table
from fastanchors_core import TabularExplainer
from fastanchors_core.demo.adult import TARGET
from fastanchors_core.models.training import train
from fastanchors_core.support.files import ASSETS
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import BoolArray, Json

_TRAINING_ROWS = 8000  # the others are searched
_SHARES = (0.01, 0.1)
_OUTSIDE, _INSIDE = (0.05, 0.15), (0.4, 0.8)  # the ranges of the planted error rates
_FEW_VALUES = 12  # a column of numbers with more is cut into bins for sliceline
# Its best of those tried on other segments of Adult: 4 to 20 bins, and an alpha of 0.8 to 1.
_SLICELINE_BINS, _SLICELINE_ALPHA = 10, 0.99
_LEAF_SHARES = (0.002, 0.005, 0.01)  # the tree is reported with the one that does best
_NULL_RUNS, _SIZES = 200, (10_000, 100_000, 1_000_000)
_COLUMNS = {
    "Overlap": cell("overlap", ".2f"),
    "At least 0.8": cell("close", ".0%"),
    "Seconds": cell("seconds", ".2f"),
}


@dataclass(frozen=True)
class Task:
    """A real model, and rows that it has not seen with their real outcomes, as 0 or 1."""

    model: Any
    explainer: TabularExplainer
    rows: pd.DataFrame
    outcomes: Any


def _task(path: Path, target: str) -> Task:
    rows = pd.read_csv(path).drop(columns="ID", errors="ignore").sample(frac=1, random_state=0)
    outcomes = pd.Series(pd.factorize(rows.pop(target), sort=True)[0])
    for name in rows.select_dtypes(exclude="number"):
        rows[name] = rows[name].fillna("?")  # the peers take no gaps
    training, searched = rows[:_TRAINING_ROWS], rows[_TRAINING_ROWS:].reset_index(drop=True)
    model = train("gbt", training, outcomes[:_TRAINING_ROWS]).pipeline
    explainer = TabularExplainer(model, training)
    return Task(model, explainer, searched, outcomes[_TRAINING_ROWS:].to_numpy())


def _condition(values: "pd.Series[Any]", rng: np.random.Generator) -> BoolArray:
    """A set of up to four levels, or a range that may be open at one end."""
    if values.dtype.kind not in "iuf":
        levels = values.value_counts().index[:_FEW_VALUES]
        size = rng.integers(1, min(4, len(levels) - 1) + 1)
        return values.isin(rng.choice(levels, size, replace=False)).to_numpy()
    low, high = values.quantile(np.sort(rng.uniform(-0.3, 1.3, 2)).clip(0, 1))
    return values.between(low, high).to_numpy()


def planted(rows: pd.DataFrame, rng: np.random.Generator) -> BoolArray:
    """A random segment on two or three columns, each of which leaves out a fifth or more."""
    count = rng.integers(2, 4)
    while True:
        names: list[str] = rng.choice(rows.columns, count, replace=False).tolist()
        parts = [_condition(rows[name], rng) for name in names]
        segment: BoolArray = np.logical_and.reduce(parts)
        rests = (np.logical_and.reduce(parts[:n] + parts[n + 1 :]) for n in range(count))
        if _SHARES[0] <= segment.mean() <= _SHARES[1] and all(
            segment.sum() <= 0.8 * rest.sum() for rest in rests
        ):
            return segment


def _ours(task: Task, outcomes: Any) -> BoolArray:
    meets = task.explainer.errors(task.rows, outcomes).meets
    return meets[0].to_numpy() if meets.shape[1] else np.zeros(len(meets), dtype=bool)


def _sliceline(task: Task, outcomes: Any) -> BoolArray:
    from sliceline.slicefinder import Slicefinder

    def coded(values: "pd.Series[Any]") -> Any:
        if values.dtype.kind not in "iuf" or values.nunique() <= _FEW_VALUES:
            return pd.factorize(values)[0]
        # A value such as 0 could fill every quantile, so it gets a bin of its own.
        shares = values.map(values.value_counts(normalize=True))
        rest = values.mask(shares > 1 / _SLICELINE_BINS)
        return pd.qcut(rest, _SLICELINE_BINS, False, duplicates="drop").fillna(-1).astype(int)

    errors = (task.model.predict(task.rows) != outcomes).astype(float)
    codes = np.column_stack([coded(values) for _, values in task.rows.items()])
    finder = Slicefinder(_SLICELINE_ALPHA, 1, 3, _SHARES[0], verbose=False).fit(codes, errors)
    meets = np.full(len(codes), len(finder.top_slices_) > 0)
    for column, level in enumerate(finder.top_slices_[0] if meets.any() else ()):
        meets &= level is None or codes[:, column] == level
    return meets


def _tree(leaf_share: float, task: Task, outcomes: Any) -> BoolArray:
    """Levels are ranked by their error rate, so that one split can take a set of them."""
    errors, rows = pd.Series(task.model.predict(task.rows) != outcomes), task.rows.copy()
    for name in rows.select_dtypes(exclude="number"):
        rows[name] = errors.groupby(rows[name]).transform("mean")
    tree = DecisionTreeClassifier(max_depth=3, min_samples_leaf=leaf_share, random_state=0)
    paths = tree.fit(rows, errors).decision_path(rows).toarray().astype(bool)
    sizes, rates = paths.sum(axis=0), errors.to_numpy(float) @ paths / paths.sum(axis=0)
    # Any node may be the finding, and the one that stands out most is.
    return np.asarray(paths[:, ((rates - errors.mean()) * np.sqrt(sizes)).argmax()])


_LANES: dict[str, Callable[[Task, Any], BoolArray]] = {
    "ours": _ours,
    "sliceline": _sliceline,
    **{f"tree, leaves of {share:.1%}": partial(_tree, share) for share in _LEAF_SHARES},
}


def _trial(task: Task, number: int, has_real_errors: bool, lanes: list[str]) -> Json:
    """Outside the segment, errors are at random, or are the model's real ones."""
    rng, said = np.random.default_rng([number, has_real_errors]), task.model.predict(task.rows)
    segment, chances = planted(task.rows, rng), rng.random(len(said))
    outside = said != task.outcomes if has_real_errors else chances < rng.uniform(*_OUTSIDE)
    outcomes, figures = said ^ np.where(segment, chances < rng.uniform(*_INSIDE), outside), {}
    for name in in_turn(lanes, number):
        started = time.perf_counter()
        found = _LANES[name](task, outcomes)
        overlap = (found & segment).sum() / (found | segment).sum()
        figures[name] = {"overlap": float(overlap), "seconds": time.perf_counter() - started}
    return figures


def _means(trials: list[Json]) -> Json:
    """Ours, and each peer with its best setting."""
    lanes = {name: pd.DataFrame([one[name] for one in trials]) for name in trials[0]}
    best = {
        name.partition(",")[0]: name
        for name in sorted(lanes, key=lambda n: lanes[n]["overlap"].mean())
    }
    return {
        name: rounded(
            {"trials": len(trials), "close": (lanes[name]["overlap"] >= 0.8).mean()}
            | {key: lanes[name][key].mean() for key in ("overlap", "seconds")}
        )
        for name in reversed(best.values())
    }


def _false_reports(task: Task) -> Json:
    said, rng = task.model.predict(task.rows), np.random.default_rng(0)
    flips = (rng.random(len(said)) < rng.uniform(0.02, 0.3) for _ in range(_NULL_RUNS))
    found = [_ours(task, said ^ wrong).any() for wrong in flips]
    return {"reports": _NULL_RUNS, "with_a_finding": float(np.mean(found))}


def _at_size(make: Callable[[], Task], count: int) -> Json:
    """Rows are drawn with replacement, and amounts are jittered so that they stay distinct."""
    task, rng = make(), np.random.default_rng(0)
    rows = task.rows.sample(count, replace=True, random_state=0, ignore_index=True)
    for name in (name for name in rows.select_dtypes("number") if task.rows[name].nunique() > 1000):
        rows[name] += rng.integers(100, size=count)
    segment, seconds = planted(task.rows, rng), []
    inside = pd.Series(segment).sample(count, replace=True, random_state=0).to_numpy()
    said = np.concatenate(
        [task.model.predict(rows[n : n + 50_000]) for n in range(0, count, 50_000)]
    )
    outcomes = said ^ (rng.random(count) < np.where(inside, 0.5, 0.1))

    def work() -> None:
        started = time.perf_counter()
        task.explainer.errors(rows, outcomes)
        seconds.append(time.perf_counter() - started)

    with one_thread():
        _, peak = megabytes(work)
    return rounded({"rows": count, "seconds": seconds[0], "megabytes": peak})


def run_task(make: Callable[[], Task], folder: Path, seeds: range) -> Json:
    """All figures for one table."""
    task, figures = make(), {}
    folder.mkdir(exist_ok=True)
    _sliceline(replace(task, rows=task.rows[:500]), task.outcomes[:500])  # it compiles once
    lanes = list(_LANES)
    for kind, is_real in (("random errors", False), ("real errors", True)):
        trials = [
            kept(folder / f"{kind}-{n}.json", partial(_trial, task, n, is_real, lanes))
            for n in seeds
        ]
        figures[kind] = _means(trials)
    sizes = [
        kept(folder / f"size-{n}.json", partial(in_new_process, _at_size, make, n)) for n in _SIZES
    ]
    return figures | {
        "no segment": kept(folder / "null.json", partial(_false_reports, task)),
        "sizes": sizes,
    }


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "segments")
    parser.add_argument("--cards", type=existing, help="Default of Credit Card Clients, as CSV")
    parser.add_argument("--trials", type=int, default=15, help="segments of each kind and table")
    arguments: argparse.Namespace = parser.parse_args()
    tasks = {"adult": partial(_task, ASSETS / "adult" / "adult.csv.gz", TARGET)}
    tasks |= {"cards": partial(_task, arguments.cards, "default")} if arguments.cards else {}
    with resumable(parser, arguments) as where, one_thread():
        seeds = range(arguments.trials)
        parts = {n: run_task(make, arguments.folder / n, seeds) for n, make in tasks.items()}
        if arguments.record:
            record_parts(arguments.record, parts, where)
        lines = (
            [f"{name}, {kind}: {lane}", *(form(figures) for form in _COLUMNS.values())]
            for name, part in parts.items()
            for kind in ("random errors", "real errors")
            for lane, figures in part[kind].items()
        )
        print(table(["Lane", *_COLUMNS], lines))
        for name, part in parts.items():
            print(f"\n{name}, with no segment: {part['no segment']}", *part["sizes"], sep="\n")


if __name__ == "__main__":
    main()
