"""Each way to explain an Adult test row, timed from outside."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.tabular_peers import CodedModel, Peer, alibi_peer
from benchmarks.tabular_report import LANES
from benchmarks.truth import Truth
from fastanchors_core import Explanation, RuleBank
from fastanchors_core.demo import AdultDemo
from fastanchors_core.domains.tabular.real.rows import Count
from fastanchors_core.domains.tabular.table import meeting
from fastanchors_core.explainers.tabular import table_of
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json, Method, NeighbourhoodChoice

_TRUTH_SAMPLES = 2500
_TEST_RISK = 0.05

Lane = Callable[[int], Json]  # a test row's number, which is also the seed


def open_lanes(demo: AdultDemo, bank: RuleBank) -> dict[str, Lane]:
    """All lanes, on the same model, reference rows, τ and δ."""
    rows, explainer = demo.test.rows, demo.explainer
    coded = CodedModel(demo.model, demo.train.rows, pd.concat([demo.train.rows, rows]))
    coded_rows, truth = coded.encode(rows), Truth(explainer, rows.to_numpy(), _TRUTH_SAMPLES)
    labels = np.array(explainer.predict(rows))

    def theirs(peer: Peer, number: int) -> Json:
        started = time.perf_counter()
        answer = peer(coded_rows[number], number)
        seconds = time.perf_counter() - started
        return {"label": str(labels[number]), "seconds": seconds, **vars(answer)}

    def is_below(number: int, result: Explanation) -> bool:
        """Test rows are few, so they have to refute a rule on real rows."""
        if not result.is_on_real_rows:
            return truth.of(number, result) < result.target
        meets = meeting(table_of(explainer), result.conditions, rows)
        meets[number] = False
        count = Count(int(meets.sum()), int((labels[meets] == result.label).sum()))
        return count.upper_bound(_TEST_RISK) < result.target

    def ours(
        method: Method, neighbourhood: NeighbourhoodChoice, lent: RuleBank | None, number: int
    ) -> Json:
        row, started = rows.iloc[number], time.perf_counter()
        result = explainer.explain(
            row, lent, method=method, neighbourhood=neighbourhood, seed=number
        )
        seconds = time.perf_counter() - started
        return {
            "label": result.label,
            "seconds": seconds,
            "evaluations": result.samples,
            "calls": result.model_calls,
            "columns": len({condition.to_dict()["column"] for condition in result.conditions}),
            "coverage": result.coverage,
            "status": result.status,
            "rows": result.rows,
            "reused": result.reused,
            "is_below": is_below(number, result),
        }

    goal = Settings.precision, Settings.delta
    lanes = (
        partial(theirs, alibi_peer(coded, *goal)),
        partial(ours, "vanilla", "overwritten", None),
        partial(ours, "paper", "overwritten", bank),
        partial(ours, "fast", "overwritten", None),
        partial(ours, "fast", "overwritten", bank),
        partial(ours, "fast", "auto", None),
        partial(ours, "fast", "auto", bank),
    )
    return dict(zip(LANES, lanes, strict=True))
