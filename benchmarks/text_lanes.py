"""Each way to explain a test sentence, timed from outside, and HT against random words."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from typing import Any

import numpy as np
import spacy
from alibi.explainers import AnchorText

from fastanchors_core import Borrowed, RuleBank
from fastanchors_core.demo import ReviewsDemo
from fastanchors_core.settings import Settings
from fastanchors_core.types import Condition, Json, Method

Lane = Callable[[int], Json]  # a test sentence's number, which is also the seed


class TextLanes:
    """All lanes, on the same model wrapper, τ and δ."""

    def __init__(self, demo: ReviewsDemo, bank: RuleBank, truth_samples: int) -> None:
        self._demo, self._bank, self._truth_samples = demo, bank, truth_samples
        self._sent: list[int] = []
        logging.getLogger("alibi").setLevel(logging.ERROR)
        self._alibi = AnchorText(self._count, sampling_strategy="unknown", nlp=spacy.blank("en"))
        self._precision = cache(self._measure)
        self.lanes: dict[str, Lane] = {
            "alibi": self._theirs,
            "vanilla": partial(self._ours, "vanilla", None),
            "paper": partial(self._ours, "paper", bank),
            "fast, no bank": partial(self._ours, "fast", None),
            "fast, bank": partial(self._ours, "fast", bank),
        }

    def _count(self, texts: list[str]) -> Any:
        self._sent.append(len(texts))
        return self._demo.model.predict_proba([str(text) for text in texts])

    def _theirs(self, number: int) -> Json:
        np.random.seed(abs(number))  # alibi draws from the global generator
        self._sent.clear()
        started = time.perf_counter()
        found = self._alibi.explain(
            self._demo.test.texts[number], threshold=Settings.precision, delta=Settings.delta
        )
        seconds = time.perf_counter() - started
        return _costs(seconds, sum(self._sent), len(self._sent), len(found.anchor))

    def _ours(self, method: Method, bank: RuleBank | None, number: int) -> Json:
        text, started = self._demo.test.texts[number], time.perf_counter()
        result = self._demo.explainer.explain(text, bank, method=method, seed=abs(number))
        seconds = time.perf_counter() - started
        costs = _costs(seconds, result.samples, result.model_calls, len(result.conditions))
        truth = self._precision(number, frozenset(result.conditions), self._truth_samples)
        return costs | {"status": result.status, "true_precision": truth}

    def _measure(self, number: int, rule: frozenset[Condition], samples: int) -> float:
        text = self._demo.test.texts[number]
        return self._demo.explainer.measure(text, rule, samples=samples, seed=abs(number)).precision

    def ht_against_random(self, number: int, samples: int) -> Json:
        """The precision of `fast`'s borrowed rule, and of as many words picked at random."""
        explainer, text = self._demo.explainer, self._demo.test.texts[number]
        with closing(explainer.stream(text, self._bank)) as events:
            borrowed = next(event for event in events if isinstance(event, Borrowed))
        rule = frozenset(match.target for match in borrowed.matches if match.target)
        if not rule:
            return {}
        words = explainer.words(text)
        places = np.random.default_rng(number).choice(len(words), len(rule), replace=False)
        rules: dict[str, frozenset[Condition]] = {
            "borrowed": rule,
            "random": frozenset(words[place] for place in places),
        }
        return {name: self._precision(number, words, samples) for name, words in rules.items()}


def _costs(seconds: float, evaluations: int, calls: int, words: int) -> Json:
    return {
        "seconds": seconds,
        "evaluations": evaluations,
        "calls": calls,
        "words": words,
        "coverage": 0.5**words,
    }
