"""Peak memory beyond the model and data, each library in a process of its own."""

import pandas as pd

from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.tabular_peers import CodedModel, alibi_peer
from fastanchors_core import RuleBank, TabularExplainer
from fastanchors_core.demo.adult import adult_model, adult_splits, shipped_bank_path
from fastanchors_core.settings import METHODS, Settings
from fastanchors_core.types import Json

_ROWS = 10


def extra_megabytes(kind: str) -> Json:
    """For alibi, and for one explainer with its bank running every method."""
    return {name: in_new_process(_measure, kind, name) for name in ("alibi", "ours")}


def _measure(kind: str, library: str) -> float:
    (training, test), trained = adult_splits(), adult_model(kind)
    rows = test.rows.head(_ROWS)

    def ours() -> None:
        explainer = TabularExplainer(trained.pipeline, training.rows, class_names=trained.labels)
        bank = RuleBank.load(shipped_bank_path(kind))
        for method in METHODS:
            explainer.explain_many(
                rows, bank, method=method, neighbourhood="overwritten", reuse=False
            )

    def alibi() -> None:
        coded = CodedModel(trained.pipeline, training.rows, pd.concat([training.rows, rows]))
        peer = alibi_peer(coded, Settings.precision, Settings.delta)
        for seed, row in enumerate(coded.encode(rows)):
            peer(row, seed)

    before, peak = megabytes(ours if library == "ours" else alibi)
    return peak - before
