"""A rule's true precision, from samples that no search saw."""

from functools import cache
from typing import Any

from fastanchors_core import Explanation
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.types import Condition

_CLOSE_CALL = 0.015  # a rule measured this close to τ is measured again, on more samples
_SECOND_LOOK = 4


class Truth:
    """Measures each rule of each input once. An input's number is also the seed."""

    def __init__(self, explainer: Explainer, inputs: Any, samples: int) -> None:
        self._explainer, self._inputs, self._samples = explainer, inputs, samples
        self.measured = cache(self._measure)

    def of(self, number: int, result: Explanation) -> float:
        """The precision of a result's rule, surely enough to tell which side of τ it is on."""
        rule = frozenset(result.conditions)
        truth = self.measured(number, rule, self._samples)
        is_close = abs(truth - result.target) < _CLOSE_CALL
        return self.measured(number, rule, _SECOND_LOOK * self._samples) if is_close else truth

    def _measure(self, number: int, rule: frozenset[Condition], samples: int) -> float:
        # The samples depend on the conditions' order, and a set's differs from process to process.
        x, ordered = self._inputs[number], sorted(rule, key=repr)
        return self._explainer.measure(x, ordered, samples=samples, seed=number).precision
