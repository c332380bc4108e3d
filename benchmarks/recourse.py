"""Ways to another decision, beside DiCE under the same limits: `python -m benchmarks.recourse`."""

import argparse
import io
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from tqdm import tqdm

from benchmarks.command import existing, new_parser, resumable
from benchmarks.records import cell, kept, record_parts, rounded, table
from fastanchors_core import TabularExplainer, Thresholded
from fastanchors_core.demo.adult import LIMITS, adult_splits
from fastanchors_core.demo.common import train_and_test
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json

_CARDS_CUT_OFF = 0.35
_GRID = 9  # values of a column of numbers, in the exhaustive trial
_COLUMNS = {
    "Found": cell("found", ".1%"),
    "Sound": cell("sound", ".1%"),
    "Ways": cell("ways", ".1f"),
    "Columns, first": cell("first_columns", ".2f"),
    "Columns, all": cell("columns", ".2f"),
    "Distance": cell("distance", ".2f"),
    "ms a row": cell("seconds", ",.0f", scale=1000),
    "Median ms": cell("median_seconds", ",.0f", scale=1000),
    "Survive": cell("survive", ".0%"),
    "In a rule": cell("in_rule", ".0%"),
    "Of those, survive": cell("survive_in_rule", ".0%"),
}


@dataclass(frozen=True)
class Task:
    """`model` and `retrained` differ in their seed alone, and call a refusal 1."""

    model: Any
    retrained: Any
    reference: pd.DataFrame
    refused: pd.DataFrame
    limits: Any

    def allowed(self, name: str, own: Any) -> list[Any]:
        """The reference's values in a column that the limits allow, from low to high."""
        entry = self.limits.get(name, {})
        values = list(entry.get("order") or np.unique(self.reference[name]).tolist())
        if entry.get("sensitive") or entry.get("change") == "never":
            return []
        rank = values.index if "order" in entry else lambda value: value
        sign = {"up": 1, "down": -1}.get(entry.get("change"))
        return [
            v for v in values if (v != own if sign is None else sign * (rank(v) - rank(own)) > 0)
        ]


def _classifier(kind: str, seed: int) -> Any:
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    sampled: Json = {"subsample": 0.8, "colsample_bytree": 0.8, "random_state": seed, "n_jobs": 1}
    if kind == "xgboost":
        return XGBClassifier(n_estimators=100, max_depth=5, learning_rate=0.15, **sampled)
    if kind == "lightgbm":
        return LGBMClassifier(subsample_freq=1, verbose=-1, **sampled)
    return RandomForestClassifier(50, min_samples_leaf=3, random_state=seed)


def _task(kind: str, parts: tuple[Any, Any, Any], cut_off: float, limits: Any, count: int) -> Task:
    training, refusals, test = parts

    def fitted(seed: int) -> Thresholded:
        model = _classifier(kind, seed)
        if texts := training.select_dtypes(exclude="number").columns.tolist():
            one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
            encoder = make_column_transformer((one_hot, texts), remainder="passthrough")
            model = make_pipeline(encoder, model)
        return Thresholded(model.fit(training, refusals.astype(int)), cut_off)

    model = fitted(0)
    return Task(model, fitted(1), training, test[model.predict(test) == 1][:count], limits)


def _adult(kind: str, count: int) -> Task:
    """DiCE takes no gaps, so they are a level of their own for both tools."""
    training, test = adult_splits()
    parts = training.rows.fillna("?"), training.outcomes == "<=50K", test.rows.fillna("?")
    return _task(kind, parts, 0.5, LIMITS, count)


def _cards(path: Path, kind: str, count: int) -> Task:
    training, test = train_and_test(pd.read_csv(path).drop(columns="ID"))
    limits: Json = {name: {"change": "never"} for name in ("AGE", "EDUCATION")}
    limits |= {name: {"sensitive": True} for name in ("SEX", "MARRIAGE")}
    limits |= {n: {"change": "down"} for n in training.filter(regex="^(PAY_[0-9]|BILL)").columns}
    limits |= {name: {"change": "up"} for name in training.filter(like="PAY_AMT").columns}
    refusals, _ = training.pop("default"), test.pop("default")
    return _task(kind, (training, refusals, test), _CARDS_CUT_OFF, limits, count)


def _ours(task: Task, at_once: bool) -> tuple[list[list[Json]], list[float]]:
    """The time includes the rules that ways aim at. Making either tool's explainer is left out."""
    explainer = TabularExplainer(task.model, task.reference, columns=task.limits)
    rows, found, seconds = task.refused, [], []
    for some in [rows] if at_once else [rows.iloc[[n]] for n in range(len(rows))]:
        started = time.perf_counter()
        found += explainer.recourse_many(some)
        seconds.append(time.perf_counter() - started)
    ways = [[{"changes": w.changes, "in_rule": bool(w.rule)} for w in one] for one in found]
    return ways, seconds


class _Centred:
    """The model with its odds scaled so that its cut-off lies at one half, where DiCE has it."""

    def __init__(self, model: Thresholded, dtypes: Any) -> None:
        assert model.cut_off is not None
        self._model, self._dtypes, self._cut = model, dtypes, model.cut_off.threshold

    def predict_proba(self, rows: pd.DataFrame) -> Any:
        scaled = self._model.predict_proba(rows.astype(self._dtypes)) * [self._cut, 1 - self._cut]
        return scaled / scaled.sum(axis=1, keepdims=True)

    def predict(self, rows: pd.DataFrame) -> Any:
        return self.predict_proba(rows).argmax(axis=1)


def _dice(task: Task) -> Callable[[int], Json]:
    """Its default method, with the quicker of its searches for smaller changes.

    A limit's direction makes the allowed range differ from row to row.
    """
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    numbers = task.reference.select_dtypes("number").columns.tolist()
    objects = {name: object for name in task.reference if name not in numbers}
    frame = task.reference.astype(objects).assign(y=task.model.predict(task.reference).astype(int))
    peer = dice_ml.Dice(
        dice_ml.Data(dataframe=frame, continuous_features=numbers, outcome_name="y"),
        dice_ml.Model(_Centred(task.model, task.reference.dtypes[numbers]), backend="sklearn"),
    )

    def explain(number: int) -> Json:
        row = task.refused.iloc[[number]].astype(objects)
        own = row.iloc[0].to_dict()
        ranges = {
            name: [min(values), max(values)] if name in numbers else values
            for name, value in own.items()
            if len(values := [value, *task.allowed(str(name), value)]) > 1
        }
        started, found = time.perf_counter(), []
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            try:
                (answer,) = peer.generate_counterfactuals(
                    row,
                    3,
                    0,
                    None,
                    ranges,
                    list(ranges),
                    posthoc_sparsity_algorithm="binary",
                    random_seed=number,
                ).cf_examples_list
                found = answer.final_cfs_df_sparse[list(own)].to_dict("records")
            except UserConfigValidationException:  # it found none
                pass
        seconds = time.perf_counter() - started
        ways = [{"changes": {n: v for n, v in new.items() if v != own[n]}} for new in found]
        return {"ways": sorted(ways, key=lambda way: len(way["changes"])), "seconds": seconds}

    return explain


def _grid(task: Task, own: Json) -> Iterator[pd.DataFrame]:
    """Every change to three columns: to any level, or to a grid of numbers with both its ends."""
    choices = {}
    for name, value in own.items():
        if values := task.allowed(name, value):
            places = np.linspace(0, len(values) - 1, _GRID).round().astype(int)
            thinned = values if isinstance(value, str) else [values[n] for n in np.unique(places)]
            choices[name] = [value, *thinned]
    for names in combinations(choices, min(3, len(choices))):
        changed = pd.MultiIndex.from_product([choices[n] for n in names], names=names).to_frame(
            False
        )
        yield pd.DataFrame(own | dict(changed.items()))


def _has_way(task: Task, number: int) -> bool:
    own: Any = task.refused.iloc[[number]].to_dict("records")[0]
    rows = pd.concat(_grid(task, own))
    return bool((task.model.predict(rows) == 0).any())


def _judged(task: Task, found: list[list[Json]]) -> pd.DataFrame:
    """A line per way, checked apart from either tool."""
    rows: list[Any] = task.refused.to_dict("records")
    lines, changed = [], []
    spreads = task.reference.select_dtypes("number").std()
    for number, (own, ways) in enumerate(zip(rows, found, strict=True)):
        for way in ways:
            changes = way["changes"]
            changed.append(own | changes)
            steps = [
                abs(v - own[n]) / spreads[n] if n in spreads else 1 for n, v in changes.items()
            ]
            keeps = all(_keeps(task, name, own[name], value) for name, value in changes.items())
            figures = {"columns": len(changes), "distance": sum(steps), "keeps": keeps}
            lines.append({"row": number, "in_rule": way.get("in_rule", np.nan), **figures})
    frame = pd.DataFrame(changed).astype(task.reference.dtypes)
    judged = pd.DataFrame(lines).assign(survive=task.retrained.predict(frame) == 0)
    return judged.assign(sound=judged["keeps"] & (task.model.predict(frame) == 0))


def _keeps(task: Task, name: str, old: Any, new: Any) -> bool:
    allowed = task.allowed(name, old)
    if isinstance(new, str) or not allowed:
        return new in allowed
    return bool(min(old, *allowed) <= new <= max(old, *allowed) and new == int(new))


def run_task(make: Callable[[], Task]) -> Json:
    """Each lane's figures. A row is solvable if any lane or the exhaustive trial finds a way."""
    task = make()
    count, explain = len(task.refused), _dice(task)
    dice = [explain(number) for number in tqdm(range(count), desc="DiCE", disable=None)]
    lanes = {
        "ours, all rows at once": _ours(task, at_once=True),
        "ours, row by row": _ours(task, at_once=False),
        "DiCE": ([one["ways"] for one in dice], [one["seconds"] for one in dice]),
    }
    judged = {name: _judged(task, found) for name, (found, _) in lanes.items()}
    solved = {name: set(ways["row"][ways["sound"]]) for name, ways in judged.items()}
    solvable, by_all = set.union(*solved.values()), set.intersection(*solved.values())
    solvable |= {n for n in range(count) if n not in solvable and _has_way(task, n)}
    figures = {}
    for name, ways in judged.items():
        shared = ways[ways["sound"] & ways["row"].isin(by_all)]
        firsts, in_rule = shared.drop_duplicates("row"), ways["in_rule"].astype(float)
        figures[name] = rounded(
            {"inputs": count, "solvable": len(solvable), "found": len(solved[name]) / len(solvable)}
            | {"sound": ways["sound"].mean(), "ways": len(ways) / ways["row"].nunique()}
            | {"first_columns": firsts["columns"].mean(), "columns": shared["columns"].mean()}
            | {"distance": shared["distance"].median(), "seconds": sum(lanes[name][1]) / count}
            | {"median_seconds": np.median(lanes[name][1]) if len(lanes[name][1]) > 1 else None}
            | {"survive": ways["survive"][ways["sound"]].mean(), "in_rule": in_rule.mean()}
            | {"survive_in_rule": ways["survive"][in_rule == 1].mean()}
        )
    return figures


def _tasks(arguments: argparse.Namespace) -> dict[str, Callable[[], Task]]:
    count, path = arguments.rows, arguments.cards
    tasks = {f"adult-{kind}": partial(_adult, kind, count) for kind in ("xgboost", "forest")}
    kinds = ("lightgbm", "forest") if path else ()
    return {**tasks, **{f"cards-{kind}": partial(_cards, path, kind, count) for kind in kinds}}


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "recourse")
    parser.add_argument("--cards", type=existing, help="Default of Credit Card Clients, as CSV")
    parser.add_argument("--parts", nargs="+", help="tables with their models (default: all)")
    parser.add_argument("--rows", type=int, default=200, help="refused rows of each")
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where, one_thread():
        tasks, folder = _tasks(arguments), arguments.folder
        parts = {
            name: kept(folder / f"{name}.json", partial(run_task, tasks[name]))
            for name in arguments.parts or tasks
        }
        if arguments.record:
            record_parts(arguments.record, parts, where)
        lines = (
            [f"{name}, {lane}", *(form(figures) for form in _COLUMNS.values())]
            for name, lanes in parts.items()
            for lane, figures in lanes.items()
        )
        print(table(["Lane", *_COLUMNS], lines))


if __name__ == "__main__":
    main()
