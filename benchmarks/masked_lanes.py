"""Each way to explain an input made of parts, timed from outside."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks.truth import Truth
from fastanchors_core import RuleBank
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.types import Json, Method

Lane = Callable[[int], Json]  # an input's number, which is also the seed
# Explains one input. It returns the sizes of its model calls, and its rule's length.
Peer = Callable[[Any], tuple[list[int], int]]


class MaskedLanes:
    """All lanes, on the same model wrapper, τ and δ."""

    def __init__(
        self,
        explainer: Explainer,
        bank: RuleBank | None,
        inputs: Sequence[Any],
        peer: Peer,
        truth_samples: int,
    ) -> None:
        self._explainer, self._bank, self._inputs = explainer, bank, inputs
        self._peer = peer
        self._truth = Truth(explainer, inputs, truth_samples)
        self.lanes: dict[str, Lane] = {
            "alibi": self._theirs,
            "vanilla": partial(self._ours, "vanilla", None),
            "paper": partial(self._ours, "paper", bank),
            "fast, no bank": partial(self._ours, "fast", None),
            "fast, borrowed rule": partial(self._ours, "fast", bank),
        }

    def warm_up(self) -> None:
        """Load the encoder and open the bank, which happens once per process."""
        self._explainer.explain(self._inputs[-1], self._bank, reuse=False, max_samples=64)

    def _theirs(self, number: int) -> Json:
        np.random.seed(number)  # alibi draws from the global generator
        x, started = self._inputs[number], time.perf_counter()
        calls, length = self._peer(x)
        return _costs(time.perf_counter() - started, sum(calls), len(calls), length)

    def _ours(self, method: Method, bank: RuleBank | None, number: int) -> Json:
        x, started = self._inputs[number], time.perf_counter()
        result = self._explainer.explain(x, bank, method=method, seed=number, reuse=False)
        seconds = time.perf_counter() - started
        costs = _costs(seconds, result.samples, result.model_calls, len(result.conditions))
        return costs | {"status": result.status, "true_precision": self._truth.of(number, result)}


def _costs(seconds: float, evaluations: int, calls: int, length: int) -> Json:
    return {
        "seconds": seconds,
        "evaluations": evaluations,
        "calls": calls,
        "length": length,
        "coverage": 0.5**length,
    }
