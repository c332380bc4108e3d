"""Each way to explain an Adult test row, timed from outside."""

import time
from collections.abc import Callable
from functools import cache, partial

import pandas as pd

from benchmarks.tabular_peers import CodedModel, Peer, alibi_peer, anchor_exp_peer
from benchmarks.tabular_report import LANES
from fastanchors_core import RuleBank
from fastanchors_core.demo import AdultDemo
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json, Method

TRUTH_SAMPLES = 10_000

Lane = Callable[[int], Json]  # a test row's number, which is also the seed


def open_lanes(demo: AdultDemo, bank: RuleBank) -> dict[str, Lane]:
    """All lanes, on the same model, reference rows, τ and δ."""
    rows, explainer = demo.test.rows, demo.explainer
    coded = CodedModel(demo.model, demo.train.rows, pd.concat([demo.train.rows, rows]))
    coded_rows = coded.encode(rows)

    @cache
    def label_of(number: int) -> str:
        return str(explainer.predict(rows.iloc[[number]])[0])

    def theirs(peer: Peer, number: int) -> Json:
        started = time.perf_counter()
        answer = peer(coded_rows[number], abs(number))
        seconds = time.perf_counter() - started
        return {"label": label_of(number), "seconds": seconds, **vars(answer)}

    def ours(method: Method, lent: RuleBank | None, number: int) -> Json:
        row, seed = rows.iloc[number], abs(number)
        started = time.perf_counter()
        result = explainer.explain(row, lent, method=method, neighbourhood="overwritten", seed=seed)
        seconds = time.perf_counter() - started
        truth = explainer.measure(row, result.conditions, samples=TRUTH_SAMPLES, seed=seed)
        return {
            "label": result.label,
            "seconds": seconds,
            "evaluations": result.samples,
            "calls": result.model_calls,
            "columns": len({condition.to_dict()["column"] for condition in result.conditions}),
            "coverage": result.coverage,
            "status": result.status,
            "rows": result.rows,
            "pinned": result.pinned,
            "reused": result.reused,
            "true_precision": truth.precision,
        }

    goal = Settings.precision, Settings.delta
    lanes = (
        partial(theirs, alibi_peer(coded, *goal)),
        partial(theirs, anchor_exp_peer(coded, *goal)),
        partial(ours, "vanilla", None),
        partial(ours, "paper", bank),
        partial(ours, "fast", None),
        partial(ours, "fast", bank),
    )
    return dict(zip(LANES, lanes, strict=True))
