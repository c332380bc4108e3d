"""Banks at scale, on Adult: `python -m benchmarks.banks`."""

import json
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.command import new_parser, resumable
from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.records import kept, record_parts, rounded
from fastanchors_core import RuleBank, TabularExplainer
from fastanchors_core.demo import load_adult
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json

_PARTS = ("builds", "batches", "growth", "lookup", "memory")
_SMALL_BANK, _SERVED_ROWS, _AT_ONCE = 180, 2000, 1000
_BATCHES = (10_000, 30_000)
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
    if part == "builds":
        return kept(folder / "builds.json", _builds)
    if part == "batches":
        return kept(folder / "batches.json", partial(in_new_process, _batch_memory, folder))
    if part == "growth":
        return {str(n): kept(folder / f"build-{n}.json", partial(_build, n)) for n in _SIZES}
    if part == "lookup":
        return kept(folder / "lookup.json", partial(_lookup, folder))
    return kept(folder / "memory.json", partial(in_new_process, _memory))


def _builds() -> Json:
    """A small bank for the forest, as it grows, beside the shipped one."""
    demo, stages = load_adult("rf", columns=None), list[tuple[float, RuleBank]]()
    started = time.perf_counter()

    def note(bank: RuleBank) -> None:
        stages.append((time.perf_counter() - started, bank))

    def figures(seconds: float | None, bank: RuleBank) -> Json:
        # In parts that are too small for the batch to learn anything itself.
        parts = (demo.test.rows[n : n + _AT_ONCE] for n in range(0, _SERVED_ROWS, _AT_ONCE))
        results = (
            one for part in parts for one in demo.explainer.explain_many(part, bank, n_jobs=-1)
        )
        served = np.mean([one.reused for one in results])
        cost = {"seconds": seconds, "evaluations": bank.provenance.build_samples}
        return rounded({"prototypes": len(bank), **cost, "served": served})

    note(demo.explainer.pretrain(n=_SMALL_BANK, n_jobs=-1, interim=note))
    banks = {"first": stages[0], "whole": stages[-1], "shipped": (None, demo.bank())}
    return {name: figures(*one) for name, one in banks.items()}


def _batch_memory(folder: Path) -> Json:
    """The process's peak over batches of more and more rows, with no bank beforehand."""
    demo, peaks = load_adult(_QUICK_MODEL, columns=None), {}
    for count in _BATCHES:
        rows = islice(cycle(demo.test.rows.to_numpy()), count)
        work = partial(demo.explainer.explain_many, rows, out=folder / f"{count}.csv")
        peaks[str(count)] = megabytes(work)[1]
    return rounded(peaks)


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
