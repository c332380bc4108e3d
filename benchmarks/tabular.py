"""Adult beside alibi and anchor-exp: `python -m benchmarks.tabular`.

Every lane explains a row before any explains the next, so a drift in the machine's speed touches
all alike. Each row is saved as it ends, and running the command again resumes.
"""

import time
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from benchmarks.command import new_parser, resumable
from benchmarks.records import in_turn, kept, record_parts
from benchmarks.tabular_lanes import Lane, open_lanes
from benchmarks.tabular_memory import extra_megabytes
from benchmarks.tabular_report import LANES, markdown, summarise
from fastanchors_core import TabularExplainer
from fastanchors_core.demo import AdultDemo, load_adult
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json

_WARM_UP_ROW = -1


def main() -> None:
    """Run what is not yet done, and print the report."""
    parser = new_parser(__doc__, "tabular")
    parser.add_argument("--models", nargs="+", choices=MODEL_TITLES, default=list(MODEL_TITLES))
    parser.add_argument("--rows", type=int, default=200, help="test rows per model")
    parser.add_argument("--first-row", type=int, default=0)
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        numbers = range(arguments.first_row, arguments.first_row + arguments.rows)
        summary: Json = {}
        for kind in arguments.models:
            folder = arguments.folder / kind
            folder.mkdir(parents=True, exist_ok=True)
            figures = _run_model(load_adult(kind, columns=None), numbers, folder)
            summary[kind] = {"first_row": numbers[0], "inputs": len(numbers), **figures}
        if arguments.record:
            record_parts(arguments.record, summary, where)
        print(markdown(summary))


def _run_model(demo: AdultDemo, numbers: range, folder: Path) -> Json:
    bank = demo.bank()
    records: list[Json] = []
    with one_thread():
        lanes = open_lanes(demo, bank)
        for lane in lanes.values():
            lane(_WARM_UP_ROW)
        for number in tqdm(numbers, desc=demo.kind, unit=" rows"):
            records += kept(folder / f"{number}.json", lambda n=number: _run_row(lanes, n))["runs"]
        set_up = kept(folder / "set-up.json", lambda: _set_up_cost(demo))
    memory = kept(folder / "memory.json", lambda: extra_megabytes(demo.kind))
    built = {
        "prototypes": len(bank),
        "rules": len(bank.rules),
        "evaluations": bank.provenance.build_samples,
        "seconds": bank.provenance.build_seconds,
    }
    lanes_summary = summarise(pd.DataFrame(records))
    return {"set_up": set_up, "bank": built, "memory_mb": memory, "classes": lanes_summary}


def _run_row(lanes: dict[str, Lane], number: int) -> Json:
    order = in_turn(LANES, number)
    return {"runs": [{"row": number, "lane": name, **lanes[name](number)} for name in order]}


def _set_up_cost(demo: AdultDemo) -> Json:
    started = time.perf_counter()
    TabularExplainer(demo.model, demo.train.rows, class_names=demo.class_names)
    return {"seconds": time.perf_counter() - started, "reference_rows": len(demo.train.rows)}


if __name__ == "__main__":
    main()
