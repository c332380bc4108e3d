"""What an explanation costs as a table's bank learns from more and more rows."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.pipeline.batch import BatchRequest
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json, ProgressCallback

_MOST_MEASURED, _FEWEST_ROWS = 200, 4
_STAGES = (1 / 16, 1 / 4, 1)  # of the rows to learn from


@dataclass(frozen=True)
class Growth:
    """`costs` has a line per stage, measured on `measured` rows that the bank never learns from."""

    costs: pd.DataFrame
    measured: int
    bank: RuleBank


def grow(
    explainer: TabularExplainer,
    bank: RuleBank | None,
    rows: pd.DataFrame,
    most: int,
    report: ProgressCallback,
) -> Growth:
    """Extend the bank in stages by at `most` so many of the rows, and explain others at each."""
    if len(rows) < _FEWEST_ROWS:
        raise FastAnchorsError(f"Growing a bank takes at least {_FEWEST_ROWS} test rows.")
    order, measured = np.random.default_rng(0).permutation(len(rows)), len(rows) // 2
    measured = min(measured, _MOST_MEASURED)
    aside, taught = explainer._read_all(rows.iloc[order[:measured]]), order[measured:][:most]
    made = bank.provenance if bank else None
    settings = Settings(precision=made.target, delta=made.delta) if made else Settings()
    ends = sorted({max(1, round(share * len(taught))) for share in _STAGES})
    costs: list[Json] = []

    def heartbeat(*_: int) -> None:
        report(len(costs), len(ends) + 1)

    for start, end in zip([0, 0, *ends], [0, *ends], strict=False):
        if end:
            bank = explainer.extend(bank, rows.iloc[taught[start:end]], progress=heartbeat)
        # Not `explain_many`, which would learn from these rows as well.
        request = BatchRequest(None if bank is None else explainer._open(bank), settings)
        started = time.perf_counter()
        results = request.explain(explainer._subject, aside, heartbeat)
        costs.append(
            {
                "learnt": end,
                "milliseconds": 1000 * (time.perf_counter() - started) / measured,
                "evaluations": np.mean([result.samples for result in results]),
                "reused": np.mean([result.reused for result in results]),
            }
        )
    assert bank is not None
    return Growth(pd.DataFrame(costs), measured, bank)
