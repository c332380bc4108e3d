"""Rules as their reader meets them, on held-out rows: `python -m benchmarks.real_rows`."""

import argparse
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

from benchmarks.command import existing, new_parser, resumable
from benchmarks.other_tables import with_forest
from benchmarks.records import cell, kept, record_parts, rounded, table
from benchmarks.tabular_peers import CodedModel, alibi_rules
from fastanchors_core import TabularExplainer
from fastanchors_core.demo import load_adult
from fastanchors_core.demo.adult import AdultDemo
from fastanchors_core.demo.common import train_and_test
from fastanchors_core.models.training import train
from fastanchors_core.settings import Settings
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import REAL_ROWS, BoolArray, Json

_FLAGGED = 0.05
_TREE_DEPTH = 4
_COLUMNS = {
    "Rows": cell("inputs", ",.0f"),
    "Columns": cell("columns", ".1f"),
    "Most in a class": cell("most_columns", ".1f"),
    "Matched": cell("matched", ",.0f"),
    "Agreement": cell("agreement", ".1%"),
    "Stated": cell("stated", ".1%"),
    "On real rows": cell("real", ".0%"),
    "Certified": cell("certified", ".0%"),
}


@dataclass(frozen=True)
class Task:
    """A model, the rows that it was fitted on, and rows that neither it nor any lane has seen."""

    model: Any
    reference: pd.DataFrame
    held_out: pd.DataFrame


class _Flagging:
    """Flags the highest scores."""

    def __init__(self, model: Any, rows: pd.DataFrame) -> None:
        self._model = model
        self._cut = np.quantile(model.predict_proba(rows)[:, 1], 1 - _FLAGGED)

    def predict(self, rows: pd.DataFrame) -> Any:
        return (self._model.predict_proba(rows)[:, 1] > self._cut).astype(int)


def _cards(path: Path) -> Task:
    cards = pd.read_csv(path).drop(columns="ID")
    bills, paid = (cards.filter(like=name) for name in ("BILL_AMT", "PAY_AMT"))
    delays = cards.filter(regex="^PAY_[0-9]")
    cards = cards.assign(
        use=(cards["BILL_AMT1"] / cards["LIMIT_BAL"]).round(3),
        mean_use=(bills.mean(axis=1) / cards["LIMIT_BAL"]).round(3),
        mean_bill=bills.mean(axis=1).round(),
        mean_payment=paid.mean(axis=1).round(),
        worst_delay=delays.max(axis=1),
        months_late=(delays > 0).sum(axis=1),
    )
    training, test = train_and_test(cards)
    outcomes, _ = training.pop("default"), test.pop("default")
    return Task(_Flagging(train("gbt", training, outcomes).pipeline, training), training, test)


def _of_demo(demo: AdultDemo) -> Task:
    return Task(demo.model, demo.train.rows, demo.test.rows)


def _unseen_reference() -> Task:
    """The forest with half of its test rows as the reference, in place of its training rows."""
    demo = load_adult("rf", columns=None)
    return Task(demo.model, demo.test.rows[::2], demo.test.rows[1::2])


def tasks(cards: Path | None) -> dict[str, Callable[[], Task]]:
    """By name. Nothing is trained before it is called."""
    made = {
        f"adult-{kind}": partial(load_adult, kind, columns=None) for kind in ("gbt", "rf", "nn")
    }
    made |= {name: partial(with_forest, name) for name in ("cancer", "digits", "letters")}
    listed: dict[str, Callable[[], Task]] = {
        name: partial(lambda make: _of_demo(make()), make) for name, make in made.items()
    }
    listed["adult-rf-unseen"] = _unseen_reference
    return {**listed, **({"cards": partial(_cards, cards)} if cards else {})}


# From a held-out row's number to its rule's columns, the held-out rows that meet it, and the rest.
Lane = Callable[[int], tuple[int, BoolArray, Json]]


def _ours(task: Task, neighbourhood: Any) -> Lane:
    explainer = TabularExplainer(task.model, task.reference)

    def explain(number: int) -> tuple[int, BoolArray, Json]:
        result = explainer.explain(task.held_out.iloc[[number]], neighbourhood=neighbourhood)
        lead = result.lead
        meets = np.ones(len(task.held_out), dtype=bool)
        for condition in lead.conditions:
            meets &= _meets(task.held_out, condition.to_dict())
        return (
            len({condition.to_dict()["column"] for condition in lead.conditions}),
            meets,
            {
                "certified": result.status == "certified",
                "real": result.neighbourhood == REAL_ROWS,
                "stated": lead.precision,
                "rule": str(result),
            },
        )

    return explain


def _meets(rows: pd.DataFrame, condition: Json) -> BoolArray:
    values, op, value = rows[condition["column"]], condition["op"], condition["value"]
    if op in ("missing", "present"):
        return np.asarray(values.isna() == (op == "missing"))
    if op in ("in", "not in"):
        return np.asarray(values.notna() & (values.isin(value) == (op == "in")))
    return np.asarray({"==": values.eq, "<=": values.le, ">": values.gt}[op](value))


def _tree(task: Task) -> Lane:
    """The row's leaf in a surrogate tree of the model's answers."""
    both = pd.get_dummies(pd.concat([task.reference, task.held_out]), prefix_sep="\0")
    sources = [name.partition("\0")[0] for name in both.columns]
    coded, held_out = np.split(both.to_numpy(float), [len(task.reference)])
    tree = DecisionTreeClassifier(max_depth=_TREE_DEPTH, random_state=0)
    leaves = tree.fit(coded, task.model.predict(task.reference)).apply(held_out)

    def explain(number: int) -> tuple[int, BoolArray, Json]:
        path = tree.decision_path(held_out[[number]]).indices[:-1]
        return len({sources[n] for n in tree.tree_.feature[path]}), leaves == leaves[number], {}

    return explain


def _alibi(task: Task) -> Lane:
    coded = CodedModel(task.model, task.reference, pd.concat([task.reference, task.held_out]))
    rule_for, held_out = (
        alibi_rules(coded, Settings.precision, Settings.delta),
        coded.encode(task.held_out),
    )

    def explain(number: int) -> tuple[int, BoolArray, Json]:
        ranges = rule_for(held_out[number], number)
        meets = np.ones(len(held_out), dtype=bool)
        for column, (low, high) in ranges.items():
            meets &= (held_out[:, column] > low) & (held_out[:, column] <= high)
        return len(ranges), meets, {}

    return explain


def _run(lane: Lane, number: int, labels: Any) -> Json:
    columns, meets, more = lane(number)
    meets = meets & (np.arange(len(meets)) != number)  # the row itself is no evidence
    agreeing = int((labels[meets] == labels[number]).sum())
    return {
        "label": int(labels[number]),
        "columns": columns,
        "matched": int(meets.sum()),
        "agreeing": agreeing,
    } | more


def _chosen(labels: Any, count: int) -> list[int]:
    """The first so many rows of each of two classes, or as many in all from more classes."""
    classes = pd.Series(labels).groupby(labels)
    in_turn = classes.cumcount().sort_values(kind="stable")
    return in_turn.index[: 2 * count].tolist()


def run_task(task: Task, counts: dict[str, int], keep: Callable[..., Json]) -> Json:
    """Each lane's figures, for each of two classes or for all of more."""
    labels, figures = np.asarray(task.model.predict(task.held_out)), dict[str, Json]()
    makers: dict[str, Callable[[Task], Lane]] = {
        "auto": partial(_ours, neighbourhood="auto"),
        "overwritten": partial(_ours, neighbourhood="overwritten"),
        "tree": _tree,
        "alibi": _alibi,
    }
    for name, count in counts.items():
        lane = makers[name](task)
        numbers = tqdm(_chosen(labels, count), desc=name, disable=None)
        runs = pd.DataFrame(keep(f"{name}-{n}", partial(_run, lane, n, labels)) for n in numbers)
        parts = runs.groupby("label") if len(set(labels)) == 2 else [("all", runs)]
        figures |= {f"class {label}, {name}": _figures(part) for label, part in parts}
    return dict(sorted(figures.items(), key=lambda pair: pair[0].partition(",")[0]))


def _figures(runs: pd.DataFrame) -> Json:
    means = runs.filter(["columns", "real", "certified", "stated"]).astype(float).mean()
    return rounded(
        {str(name): value for name, value in means.items()}
        | {"inputs": len(runs), "matched": runs["matched"].median()}
        | {"most_columns": runs.groupby("label")["columns"].mean().max()}
        | (
            {"agreement": (runs["agreeing"] / runs["matched"]).mean()}
            if runs["matched"].any()
            else {}
        )
    )


def _population(count: int, columns: int, seed: int) -> pd.DataFrame:
    """Correlated numbers, and a category of 50 levels."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(count, columns - 1)) + rng.normal(size=(count, 1))
    states = np.char.add("S", rng.integers(10, 60, count).astype(str))
    return pd.DataFrame(numbers.round(2)).add_prefix("x").assign(state=states)


def _smooth(rows: pd.DataFrame) -> Any:
    """Every column has a say, and the first few have most."""
    numbers = rows.drop(columns="state").to_numpy()
    return numbers @ (1 / np.arange(1, numbers.shape[1] + 1)) + 2 * (rows["state"] < "S30") > 3


def promise(trials: int) -> Json:
    """How often a lead rule is below its stated bound, with a new reference in each trial."""
    truth, below, bad, certified = _population(400_000, 6, 0), 0, 0, 0
    answers = _smooth(truth).to_numpy()
    for seed in tqdm(range(1, trials + 1), desc="promise", disable=None):
        rows = _population(3001, 6, seed)
        result = TabularExplainer(_smooth, rows[1:]).explain(rows[:1], neighbourhood="real")
        meets = np.all([_meets(truth, c.to_dict()) for c in result.conditions], axis=0)
        precision = (answers[meets] == result.label).mean() if result.conditions else 0
        below += precision < (result.precision_lower or 0)
        certified += result.status == "certified"
        bad += result.status == "certified" and precision < result.target
    return rounded(
        {
            "inputs": trials,
            "certified": certified / trials,
            "below_bound": below / trials,
            "below_target": bad / trials,
        }
    )


def states() -> Json:
    """The share of the possible coverage, for "state in 20 of 50 and amount above 500"."""
    rng = np.random.default_rng(0)
    rows = _population(10_000, 4, 0).assign(amount=rng.integers(1000, size=10_000))
    chosen = rng.choice(rows["state"].unique(), 20, replace=False)

    def model(some: pd.DataFrame) -> Any:
        return some["state"].isin(chosen) & (some["amount"] > 500)

    explainer, flagged = TabularExplainer(model, rows), rows[model(rows)]
    shares = {}
    for name in ("real", "overwritten"):
        results = explainer.explain_many(flagged[:30], neighbourhood=name)
        shares[name] = np.mean([one.coverage for one in results]) * len(rows) / len(flagged)
    return rounded(shares)


def _costs() -> Iterator[tuple[str, Json]]:
    """The search alone, in turns with a call of the Adult forest on one row."""
    forest = load_adult("rf", columns=None)
    for count, columns in ((5000, 30), (50_000, 30), (50_000, 300)):
        rows = _population(count + 60, columns, 1)
        tracemalloc.start()
        explainer = TabularExplainer(_smooth, rows[60:])
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.reset_peak()
        explainer.explain_many(rows[:5], neighbourhood="real")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        searches, calls = [], []
        for number in range(60):
            searches.append(
                explainer.explain(rows[number : number + 1], neighbourhood="real").seconds
            )
            started = time.perf_counter()
            forest.model.predict(forest.test.rows[number : number + 1])
            calls.append(time.perf_counter() - started)
        figures = {"seconds": np.mean(searches), "forest_calls": np.sum(searches) / np.sum(calls)}
        yield (
            f"{count:,} × {columns}",
            rounded(figures | {"held_mb": held / 1e6, "peak_mb": peak / 1e6}),
        )


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "real-rows")
    parser.add_argument("--cards", type=existing, help="Default of Credit Card Clients, as CSV")
    parser.add_argument("--parts", nargs="+", help="tables, promise, states or cost (default: all)")
    parser.add_argument("--rows", type=int, default=100, help="of each of two classes")
    parser.add_argument("--peer-rows", type=int, default=2, help="of those, for alibi")
    parser.add_argument("--trials", type=int, default=300, help="of the promise")
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where, one_thread():
        work = {
            name: partial(_table_part, name, make, arguments)
            for name, make in tasks(arguments.cards).items()
        }
        others: dict[str, Callable[[], Json]] = {
            "promise": partial(promise, arguments.trials),
            "states": states,
            "cost": lambda: dict(_costs()),
        }
        every: dict[str, Callable[[], Json]] = {**work, **others}
        parts = {
            name: kept(arguments.folder / f"{name}.json", every[name])
            for name in arguments.parts or every
        }
        if arguments.record:
            record_parts(arguments.record, parts, where)
        lines = (
            [f"{name}, {lane}", *(form(figures) for form in _COLUMNS.values())]
            for name in work
            for lane, figures in parts.get(name, {}).items()
        )
        print(table(["Lane", *_COLUMNS], lines))
        print("\n".join(f"{name}: {parts[name]}" for name in others if name in parts))


def _table_part(name: str, make: Callable[[], Task], arguments: argparse.Namespace) -> Json:
    counts = {
        "auto": arguments.rows,
        "overwritten": arguments.rows // 4 or 1,
        "tree": arguments.rows,
    }
    counts |= {"alibi": arguments.peer_rows} if arguments.peer_rows else {}
    return run_task(
        make(), counts, lambda key, work: kept(arguments.folder / f"{name}-{key}.json", work)
    )


if __name__ == "__main__":
    main()
