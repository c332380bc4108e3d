"""Tune the constants of search/guided/tuning.py, or compare presets: `python -m benchmarks.tuning`.

A preset's loss is the log of its mean cost, less a multiple of the log of its mean coverage, plus
a price for each feature in a rule. Nothing is timed: a model call counts as so many evaluations.
No input here is among those that the other benchmarks report.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from benchmarks.command import existing
from benchmarks.image_tables import TruthTable
from fastanchors_core import TextExplainer
from fastanchors_core.demo import load_adult, load_reviews
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.models.training import train_linear
from fastanchors_core.search.driver import Driver, Meter
from fastanchors_core.search.guided import tuning
from fastanchors_core.search.guided.search import GuidedSearch
from fastanchors_core.search.scheduler import Work, together
from fastanchors_core.search.scored import ScoredSearch, Scouting
from fastanchors_core.search.state import SearchState
from fastanchors_core.settings import Settings
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import FloatArray

_COVERAGE_WEIGHT = 6.0  # 1% of the coverage is worth 6% of the cost
_FEATURE_PRICE = 0.3
_SPREAD, _RATE = 0.25, 0.6  # of a trial and of a step, in the logs of the constants
_RESAMPLES = 500
_SCHEDULE = ("schedule.patience", "schedule.patience_if_wide", "schedule.forecast_weight")
_TUNED = {
    Scouting: (
        *("first", "later", "most", "doubt", "aim", "aim_if_wide", "expected", "nearness"),
        *("linear", "furthest", "sharpness", "trust", "idle", "schedule.growth", *_SCHEDULE),
    ),
    tuning.Tuning: ("aim", "bold_aim", "caution", *_SCHEDULE),
}

Preset = Scouting | tuning.Tuning
Case = tuple[Explainer, Any]


def _sentences(tables: Path | None) -> list[Case]:
    demo = load_reviews("rf")
    linear = TextExplainer(train_linear(demo.train.texts, demo.train.outcomes))
    return [(one, text) for text in demo.test.texts[1000:] for one in (demo.explainer, linear)]


def _adult(tables: Path | None) -> list[Case]:
    demos = [load_adult(kind, columns=None) for kind in ("rf", "gbt")]
    return [(demo.explainer, row) for demo in demos for row in demo.test.rows[5000:].to_numpy()]


def _pictures(tables: Path | None) -> list[Case]:
    with np.load(tables or Path("tests/truth-tables.npz")) as packed:
        even = [TruthTable(packed[name]) for name in packed.files[::2]]
    return [(table.explainer, table.picture) for table in even]


_CASES: dict[str, Callable[[Path | None], list[Case]]] = {
    "sentences": cache(_sentences),
    "adult": cache(_adult),
    "pictures": cache(_pictures),
}


@dataclass(frozen=True)
class Task:
    """What a preset is tried on. Every preset gets the same inputs and seeds for one `turn`."""

    name: str
    tables: Path | None
    inputs: int
    call_cost: float

    def run(self, preset: Preset, turn: int) -> FloatArray:
        """For each input: the cost, the coverage and the length."""
        cases, rng = _CASES[self.name](self.tables), np.random.default_rng(turn)
        by_model: dict[Explainer, list[Any]] = {}
        for number in rng.integers(len(cases), size=self.inputs):
            by_model.setdefault(cases[number][0], []).append(cases[number][1])
        rows = []
        with one_thread():
            for explainer, inputs in by_model.items():
                subject = explainer._subject
                items = subject.domain.read_many(inputs)
                seeds = rng.integers(2**31, size=len(items))
                search = partial(self._search, explainer, preset)
                works = map(search, items, subject.labels(items), seeds)
                rows += together(works, subject.predict, subject.searches_at_once)
        return np.array(rows)

    def _search(
        self, explainer: Explainer, preset: Preset, item: Any, label: Any, seed: int
    ) -> Work[list[float]]:
        around = explainer._subject.domain.neighbourhood(item, label, True, ())
        state = SearchState(around, np.random.default_rng(seed), Settings.precision, Settings.delta)
        search = (
            ScoredSearch(state, preset)
            if isinstance(preset, Scouting)
            else GuidedSearch(state, preset)
        )
        outcome = yield from Driver(state, label, meter := Meter(), True).run(search.run(), [])
        cost = meter.samples + self.call_cost * meter.model_calls
        coverage = around.reach(outcome.rule)[0] * (outcome.status == "certified")
        return [cost, coverage, len(around.space.box(outcome.rule))]


def loss(rows: FloatArray) -> float:
    """Lower is better."""
    cost, coverage, length = rows.mean(axis=0)
    return float(np.log(cost) - _COVERAGE_WEIGHT * np.log(coverage) + _FEATURE_PRICE * length)


def with_values(preset: Any, names: Sequence[str], values: Sequence[float]) -> Any:
    """The preset with other constants. A test's patience stays short of the target itself."""
    given = dict(zip(names, values, strict=True))
    schedule = {n.partition(".")[2]: v for n, v in given.items() if "." in n}
    room = 0.9 - schedule.get("patience_if_wide", 0)
    schedule["patience"] = min(schedule["patience"], room)
    own = {name: value for name, value in given.items() if "." not in name}
    return replace(preset, **own, schedule=replace(preset.schedule, **schedule))


def tuned(task: Task, preset: Preset, turns: int, pairs: int, parallel: Parallel) -> Preset:
    """An evolution strategy: each turn tries mirrored changes, and steps towards the better."""
    names = _TUNED[type(preset)]
    logs = np.log([reduce(getattr, name.split("."), preset) or 0.01 for name in names])  # type: ignore[arg-type]
    rng, path = np.random.default_rng(0), []
    for turn in range(turns):
        changes = rng.normal(0, _SPREAD, (pairs, len(names)))
        trials = (
            with_values(preset, names, np.exp(one)) for one in (*logs + changes, *logs - changes)
        )
        runs = parallel(delayed(task.run)(trial, turn) for trial in trials)
        up, down = np.array(list(map(loss, runs))).reshape(2, pairs)
        logs = logs + _RATE * ((down - up) @ changes) / (pairs * _SPREAD) ** 0.5
        path.append(logs)
        cost, coverage, length = np.mean(runs, axis=(0, 1))
        print(f"Turn {turn + 1}: cost {cost:,.0f}, coverage {coverage:.3f}, length {length:.2f}")
    values = [float(f"{value:.2g}") for value in np.exp(np.mean(path[turns // 2 :], axis=0))]
    best: Preset = with_values(preset, names, values)
    return best


def compare(task: Task, presets: dict[str, Preset], parallel: Parallel) -> None:
    """Each against the first, on a turn that no tuning uses, with the standard error."""
    runs = parallel(delayed(task.run)(preset, 2**31) for preset in presets.values())
    resampled = np.random.default_rng(0).integers(task.inputs, size=(_RESAMPLES, task.inputs))
    for name, rows in zip(presets, runs, strict=True):
        error = np.std([loss(rows[some]) - loss(runs[0][some]) for some in resampled])
        cost, coverage, length = rows.mean(axis=0)
        print(
            f"{name}: cost {cost:,.0f}, coverage {coverage:.3f}, length {length:.2f}, "
            f"loss {loss(rows) - loss(runs[0]):+.3f} ± {error:.3f}"
        )


def main() -> None:
    """Tune the first preset if asked to, and compare all."""
    offered = {name: one for name, one in vars(tuning).items() if isinstance(one, Preset)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=_CASES)
    parser.add_argument("presets", nargs="+", choices=offered)
    parser.add_argument("--turns", type=int, default=0, help="of tuning the first preset")
    parser.add_argument("--pairs", type=int, default=6, help="of trials in a turn")
    parser.add_argument("--inputs", type=int, default=120, help="per trial; 8 times that compare")
    parser.add_argument("--call-cost", type=float, default=0, help="a call, in evaluations")
    parser.add_argument("--tables", type=existing, help="truth tables, as .npz")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    task = Task(given.task, given.tables, given.inputs, given.call_cost)
    presets = {name: offered[name] for name in given.presets}
    with Parallel(given.jobs) as parallel:
        if given.turns:
            presets["Tuned"] = tuned(
                task, offered[given.presets[0]], given.turns, given.pairs, parallel
            )
            print(presets["Tuned"])
        compare(replace(task, inputs=8 * task.inputs), presets, parallel)


if __name__ == "__main__":
    # Workers have to import this module by its name, to keep their inputs between trials.
    from benchmarks.tuning import main as imported_main

    imported_main()
