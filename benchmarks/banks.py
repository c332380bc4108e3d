"""Banks at scale, on Adult: `python -m benchmarks.banks`."""

import json
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks.command import new_parser, resumable
from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.records import kept, record_parts, rounded
from fastanchors_core import RuleBank, TabularExplainer
from fastanchors_core.demo import load_adult
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.settings import Settings
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json

_PARTS = ("many", "growth", "lookup", "memory")
_MANY_ROWS, _PEER_EVERY = 5000, 50
_QUICK_MODEL = "gbt"  # its call is the hardest for a look-up to beat
_SIZES = (200, 2000)
_LARGE_BANK, _LOOKUPS = 10_000, 500
_LARGE_TABLE, _LARGE_TABLE_PROTOTYPES = 1_000_000, 50


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "banks")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        summary = {part: _run(part, arguments.folder) for part in arguments.parts}
        if arguments.record:
            record_parts(arguments.record, summary, where)
        print(json.dumps(summary, indent=1))


def _run(part: str, folder: Path) -> Json:
    if part == "many":
        return {k: kept(folder / f"many-{k}.json", partial(_many, k, folder)) for k in MODEL_TITLES}
    if part == "growth":
        return {str(n): kept(folder / f"build-{n}.json", partial(_build, n)) for n in _SIZES}
    if part == "lookup":
        return kept(folder / "lookup.json", partial(_lookup, folder))
    return kept(folder / "memory.json", partial(in_new_process, _memory))


def _many(kind: str, folder: Path) -> Json:
    """All rows on one thread, then alibi on every fiftieth of them."""
    from benchmarks.tabular_peers import CodedModel, alibi_peer  # kept out of `_memory`'s process

    demo = load_adult(kind, columns=None)
    bank, rows, out = demo.bank(), demo.test.rows[:_MANY_ROWS], folder / f"{kind}.csv"
    coded = CodedModel(demo.model, demo.train.rows, pd.concat([demo.train.rows, rows]))
    peer, peer_seconds = alibi_peer(coded, Settings.precision, Settings.delta), []
    with one_thread():
        started = time.perf_counter()
        demo.explainer.explain_many(rows, bank, out=out, neighbourhood="overwritten", progress=True)
        seconds = (time.perf_counter() - started) / len(rows)
        for number, row in enumerate(tqdm(coded.encode(rows[::_PEER_EVERY]), desc="alibi")):
            started = time.perf_counter()
            peer(row, number)
            peer_seconds.append(time.perf_counter() - started)
    results, alibi = pd.read_csv(out), pd.Series(peer_seconds)
    return rounded(
        {
            "seconds_per_row": seconds,
            "alibi_seconds_per_row": alibi.mean(),
            "alibi_standard_error": alibi.sem(),
            "faster_than_alibi": alibi.mean() / seconds,
            "reused": results["reused"].mean(),
            "certified": results["status"].eq("certified").mean(),
        }
    )


def _build(count: int) -> Json:
    bank = load_adult(_QUICK_MODEL, columns=None).explainer.pretrain(n=count, n_jobs=-1)
    made = bank.provenance
    return rounded({"seconds": made.build_seconds, "evaluations": made.build_samples})


def _lookup(folder: Path) -> Json:
    """A whole reused answer less its model call, beside that call on a ready DataFrame."""
    demo, path = load_adult(_QUICK_MODEL, columns=None), folder / "large.bank"
    if not path.exists():
        checkpoint = folder / "large.partial"
        demo.explainer.pretrain(n=_LARGE_BANK, n_jobs=-1, checkpoint=checkpoint).save(path)
    bank, timings = RuleBank.load(path), []
    demo.explainer.bank_mismatch(bank)  # opens it, once
    with one_thread():
        for number in range(_LOOKUPS):
            row, started = demo.test.rows.iloc[[number]], time.perf_counter()
            demo.model.predict(row)
            called = time.perf_counter()
            if demo.explainer.explain(row, bank, neighbourhood="overwritten", max_samples=1).reused:
                timings.append((called - started, time.perf_counter() - called))
    call, answer = np.mean(timings, axis=0)
    sizes = {"prototypes": len(bank), "rules": len(bank.rules), "reused": len(timings) / _LOOKUPS}
    return rounded(sizes | {"call_seconds": call, "rest_seconds": answer - call})


def _memory() -> Json:
    """Adult's rows drawn again and again, with noise in three columns so that most differ."""
    demo, rng = load_adult(_QUICK_MODEL, columns=None), np.random.default_rng(0)
    rows = demo.train.rows.sample(_LARGE_TABLE, replace=True, random_state=0, ignore_index=True)
    for name in ("age", "hours_per_week", "capital_gain"):
        rows[name] += rng.integers(0, 10, len(rows))

    def build() -> None:
        explainer = TabularExplainer(demo.model, rows, class_names=demo.class_names)
        explainer.pretrain(rows, n=_LARGE_TABLE_PROTOTYPES)

    before, peak = megabytes(build)
    return rounded({"rows": len(rows), "megabytes_before": before, "megabytes": peak})


if __name__ == "__main__":
    main()
