"""From a file to an explanation, as the file grows: `python -m benchmarks.own_data`."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.command import new_parser, resumable
from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.records import cell, kept, record_parts, rounded, table
from fastanchors_core.demo.adult import TARGET, adult_splits
from fastanchors_core.readers.table.opening import open_table
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json
from fastanchors_core.workspace.plan import Choices, Plan
from fastanchors_core.workspace.tabular import own_table

_SHAPES = ((30_000, 16), (100_000, 16), (300_000, 16), (1_000_000, 16), (30_000, 1000))
_EXPLAINED = 50
_COLUMNS = {
    "File MB": cell("file_megabytes", ",.0f"),
    "Read, s": cell("read_seconds", ".1f"),
    "pandas, s": cell("pandas_seconds", ".2f"),
    "Train and set up, s": cell("prepare_seconds", ".1f"),
    "Memory, MB": cell("megabytes", ",.0f"),
    "One explanation, ms": cell("explain_seconds", ",.0f", scale=1000),
    "Evaluations": cell("evaluations", ",.0f"),
    "Median rule": cell("median_conditions", ".0f"),
    "Longest rule": cell("most_conditions", ",.0f"),
}


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "own-data")
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        runs = {
            f"{rows:,} × {columns:,}": kept(
                arguments.folder / f"{rows}-{columns}.json", partial(_run, rows, columns)
            )
            for rows, columns in _SHAPES
        }
        if arguments.record:
            record_parts(arguments.record, runs, where)
        lines = ([name, *(form(run) for form in _COLUMNS.values())] for name, run in runs.items())
        print(table(["Table", *_COLUMNS], lines))


def _spreadsheet(rows: int, columns: int) -> pd.DataFrame:
    """Adult's rows drawn again and again, with an id, a date and columns of noise."""
    (training, _), rng = adult_splits(), np.random.default_rng(0)
    adult = training.rows.assign(**{TARGET: training.outcomes})
    drawn = adult.sample(rows, replace=True, random_state=0, ignore_index=True)
    drawn["id"] = [f"C{number:07}" for number in range(rows)]
    drawn["joined"] = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 3000, rows), "D")
    noise = rng.gamma(2, 20, (rows, columns - drawn.shape[1])).round(2)
    return drawn.join(pd.DataFrame(noise).add_prefix("amount "))


def _run(rows: int, columns: int) -> Json:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        style: Json = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}
        _spreadsheet(rows, columns).to_csv(path, index=False, **style)
        started = time.perf_counter()
        pd.read_csv(path, parse_dates=["joined"], **style)
        peer = {"pandas_seconds": time.perf_counter() - started}
        return rounded(
            in_new_process(_measure, path) | peer | {"file_megabytes": path.stat().st_size / 1e6}
        )


def _measure(path: Path) -> Json:
    figures: Json = {}

    def work() -> None:
        started = time.perf_counter()
        plan = Plan(open_table(path.read_bytes(), path.name), Choices(TARGET, "gbt"))
        read = time.perf_counter()
        own = own_table(plan)
        figures.update(read_seconds=read - started, prepare_seconds=time.perf_counter() - read)
        with one_thread():
            results = [
                own.explainer.explain(own.at([n]), neighbourhood="overwritten", seed=n)
                for n in range(_EXPLAINED)
            ]
        figures["explain_seconds"] = np.mean([result.seconds for result in results])
        figures["evaluations"] = np.mean([result.samples for result in results])
        lengths = [len(result.conditions) for result in results]
        figures.update(median_conditions=np.median(lengths), most_conditions=max(lengths))

    before, peak = megabytes(work)
    return figures | {"megabytes": peak - before}


if __name__ == "__main__":
    main()
