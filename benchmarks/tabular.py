"""Adult beside alibi: `python -m benchmarks.tabular`.

Every lane explains a row before any explains the next, so a drift in the machine's speed touches
all alike. Each row is saved as it ends, and running the command again resumes.
"""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from tqdm import tqdm

from benchmarks.command import new_parser, resumable
from benchmarks.records import in_turn, kept, record_parts, rounded
from benchmarks.tabular_lanes import Lane, open_lanes
from benchmarks.tabular_memory import extra_megabytes
from benchmarks.tabular_peers import CodedModel, alibi_peer
from benchmarks.tabular_report import LANES, markdown, summarise
from fastanchors_core import RuleBank, TabularExplainer
from fastanchors_core.demo import AdultDemo, load_adult
from fastanchors_core.settings import Settings
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json

_ROWS = {"rf": 200, "gbt": 100, "nn": 100, "hist": 100}
_WARM_UP_ROW, _BATCH_ROWS = 6000, 5000
_UNTUNED, _ITS_PROTOTYPES = "hist", 200


def main() -> None:
    """Run what is not yet done, and print the report."""
    parser = new_parser(__doc__, "tabular")
    parser.add_argument("--models", nargs="+", choices=_ROWS, default=list(_ROWS))
    parser.add_argument("--rows", type=int, help=f"test rows per model (default: {_ROWS})")
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        summary: Json = {}
        for kind in arguments.models:
            (folder := arguments.folder / kind).mkdir(parents=True, exist_ok=True)
            summary[kind] = _run_model(kind, arguments.rows or _ROWS[kind], folder)
        if arguments.record:
            record_parts(arguments.record, summary, where)
        print(markdown(summary))


def _untuned(folder: Path) -> tuple[AdultDemo, RuleBank]:
    """A model that no constant was tuned on, behind the XGBoost demo's encoder."""
    demo, path = load_adult("gbt", columns=None), folder / "own.bank"
    model = make_pipeline(clone(demo.model[0]), HistGradientBoostingClassifier(random_state=0))
    with one_thread():
        model.fit(demo.train.rows, (demo.train.outcomes == demo.class_names[1]).astype(int))
    explainer = TabularExplainer(model, demo.train.rows, class_names=demo.class_names)
    if not path.exists():
        explainer.pretrain(n=_ITS_PROTOTYPES, n_jobs=-1).save(path)
    return replace(demo, kind=_UNTUNED, model=model, explainer=explainer), RuleBank.load(path)


def _run_model(kind: str, count: int, folder: Path) -> Json:
    if kind == _UNTUNED:
        demo, bank = _untuned(folder)
    else:
        bank = (demo := load_adult(kind, columns=None)).bank()
    records: list[Json] = []
    with one_thread():
        lanes = open_lanes(demo, bank)
        for lane in lanes.values():
            lane(_WARM_UP_ROW)
        for number in tqdm(range(count), desc=kind, unit=" rows"):
            records += kept(folder / f"{number}.json", partial(_run_row, lanes, number))["runs"]
        runs = pd.DataFrame(records)
        batches = {
            name: kept(folder / f"{name}.json", partial(_batch, demo, one, runs, folder))
            for name, one in (("no bank", None), ("bank", bank))
        }
        first = kept(folder / "first.json", partial(_first_explanations, demo, runs))
    memory = (
        None if kind == _UNTUNED else kept(folder / "memory.json", lambda: extra_megabytes(kind))
    )
    built = {"prototypes": len(bank), "evaluations": bank.provenance.build_samples}
    one_off = {"first": first, "bank": built, "memory_mb": memory}
    return {"inputs": count, **one_off, "batches": batches, "classes": summarise(runs)}


def _run_row(lanes: dict[str, Lane], number: int) -> Json:
    order = in_turn(LANES, number)
    return {"runs": [{"row": number, "lane": name, **lanes[name](number)} for name in order]}


def _batch(demo: AdultDemo, bank: RuleBank | None, runs: pd.DataFrame, folder: Path) -> Json:
    """Into a file, with a new explainer that remembers nothing. Opening the bank is timed too."""
    explainer = TabularExplainer(demo.model, demo.train.rows, class_names=demo.class_names)
    out, started = folder / "batch.csv", time.perf_counter()
    explainer.explain_many(demo.test.rows[:_BATCH_ROWS], bank, out=out)
    seconds, results = (time.perf_counter() - started) / _BATCH_ROWS, pd.read_csv(out)
    # One class costs alibi far more, so its rows are weighted by the classes' shares in the batch.
    by_class = runs[runs["lane"] == "alibi"].groupby("label")["seconds"]
    shares = results["label"].value_counts(normalize=True)
    alibi = (shares * by_class.mean()).sum()
    return rounded(
        {
            "inputs": len(results),
            "seconds": seconds,
            "alibi_seconds": alibi,
            "alibi_standard_error": ((shares * by_class.sem()) ** 2).sum() ** 0.5,
            "faster_than_alibi": alibi / seconds,
            "evaluations": results["samples"].mean(),
            "reused": results["reused"].mean(),
            "certified": results["status"].eq("certified").mean(),
            "coverage": results["coverage"].mean(),
        }
    )


def _first_explanations(demo: AdultDemo, runs: pd.DataFrame) -> Json:
    """Setting up, with our pass over the reference rows, and then an average row without a bank."""
    sizes: list[int] = []

    def counted(rows: pd.DataFrame) -> Any:
        sizes.append(len(rows))
        return demo.model.predict(rows)

    def alibi() -> None:
        coded = CodedModel(SimpleNamespace(predict=counted), demo.train.rows, demo.train.rows)
        alibi_peer(coded, Settings.precision, Settings.delta)

    def ours() -> None:
        TabularExplainer(counted, demo.train.rows)

    first = {}
    for lane, set_up in (("fast, no bank", ours), ("alibi", alibi)):
        sizes.clear()
        own, started = runs[runs["lane"] == lane], time.perf_counter()
        set_up()
        seconds = time.perf_counter() - started + own["seconds"].mean()
        evaluations = sum(sizes) + own["evaluations"].mean()
        first[lane] = rounded({"seconds": seconds, "evaluations": evaluations})
    return first


if __name__ == "__main__":
    main()
