"""Table 2 and Figures 3 and 4: `paper` at each N against `vanilla`, timed."""

import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from benchmarks.paper.measures import against_vanilla, by_lane, outcome
from benchmarks.paper.tasks import Loaded, Task
from benchmarks.records import in_turn, kept
from benchmarks.truth import Truth
from fastanchors_core import RuleBank
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json


def run_table(task: Task, loaded: Loaded, banks: dict[int, RuleBank], folder: Path) -> Json:
    """Every lane explains an input before any explains the next. Lanes are named by their N."""
    lanes = {"vanilla": None} | {str(len(bank)): bank for bank in banks.values()}
    for bank in banks.values():  # opens each, and loads any encoder, off the clock
        loaded.explainer.explain(loaded.test[-1], bank, method="paper", max_samples=8)
    records: list[Json] = []
    with one_thread() if task.n_jobs != 1 else nullcontext():
        for number in tqdm(range(task.inputs), desc=task.title):
            work = partial(_explain, task, loaded, lanes, number)
            records += kept(folder / f"{number}.json", work)["runs"]
    runs = by_lane(pd.DataFrame(records))
    vanilla, largest = runs["vanilla"], runs[list(lanes)[-1]]
    order = vanilla["seconds"].sort_values().index
    return {
        "inputs": task.inputs,
        "lanes": {name: against_vanilla(runs[name], vanilla) for name in lanes},
        "published": {
            str(size): {"acceleration": faster, "reduction": fewer}
            for size, (faster, fewer) in task.published.items()
        },
        "seconds": {
            name: lane["seconds"][order].round(4).tolist()
            for name, lane in (("vanilla", vanilla), ("paper", largest))
        },
    }


def _explain(task: Task, loaded: Loaded, lanes: dict[str, RuleBank | None], number: int) -> Json:
    explainer, x, runs = loaded.explainer, loaded.test[number], []
    truth = Truth(explainer, loaded.test, task.truth_samples)
    for name in in_turn(lanes, number):
        bank, started = lanes[name], time.perf_counter()
        result = explainer.explain(x, bank, method="paper" if bank else "vanilla", seed=number)
        seconds = time.perf_counter() - started
        precision = truth.measured(number, frozenset(result.conditions), task.truth_samples)
        runs.append(outcome(number, result, precision) | {"lane": name, "seconds": seconds})
    return {"runs": runs}
