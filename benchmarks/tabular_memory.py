"""Peak memory beyond the model and data, each library in a process of its own."""

import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
import psutil

from benchmarks.tabular_peers import CodedModel, alibi_peer
from fastanchors_core import RuleBank, TabularExplainer
from fastanchors_core.demo.adult import adult_model, adult_splits, shipped_bank_path
from fastanchors_core.settings import METHODS, Settings
from fastanchors_core.types import Json

_ROWS = 10
_POLL_SECONDS = 0.001


def extra_megabytes(kind: str) -> Json:
    """For alibi, and for one explainer with its bank running every method."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        return {name: pool.submit(_measure, kind, name).result() for name in ("alibi", "ours")}


def _measure(kind: str, library: str) -> float:
    (training, test), trained = adult_splits(), adult_model(kind)
    rows = test.rows.head(_ROWS)

    def ours() -> None:
        explainer = TabularExplainer(trained.pipeline, training.rows, class_names=trained.labels)
        bank = RuleBank.load(shipped_bank_path(kind))
        for method in METHODS:
            explainer.explain_many(rows, bank, method=method, reuse=False)

    def alibi() -> None:
        coded = CodedModel(trained.pipeline, training.rows, pd.concat([training.rows, rows]))
        peer = alibi_peer(coded, Settings.precision, Settings.delta)
        for seed, row in enumerate(coded.encode(rows)):
            peer(row, seed)

    return _peak_growth(ours if library == "ours" else alibi) / 1e6


def _peak_growth(work: Callable[[], None]) -> int:
    process, done = psutil.Process(), threading.Event()
    sizes: list[int] = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    work()
    done.set()
    return max(sizes) - sizes[0]
