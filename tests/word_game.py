"""A neighbourhood that is no table: each "word" is kept or masked by a fair coin."""

import itertools
from dataclasses import dataclass

import numpy as np

from fastanchors_core.models.predictor import Predictor
from fastanchors_core.search.driver import Driver, Meter
from fastanchors_core.search.neighbourhood import UNKNOWN, Samples
from fastanchors_core.search.scheduler import together
from fastanchors_core.search.space import Space
from fastanchors_core.search.state import SearchState


@dataclass(frozen=True)
class Kept:
    word: int

    def to_dict(self):
        return {"word": self.word}


class Words:
    base_rate = None

    def __init__(self, count):
        self.count = count
        self.own = np.ones(count, dtype=np.int8)
        runs = [(2 * word + 1, 2 * word + 1) for word in range(count)]
        self.space = Space(np.arange(0, 2 * count + 1, 2), np.full(2 * count, 0.5), runs)
        self.conditions = [Kept(word) for word in range(count)]

    def _samples(self, codes):
        return Samples(codes, np.full(len(codes), UNKNOWN, dtype=np.int8))

    def draw(self, orders, rng):
        parts = [rng.integers(2, size=(count, self.count), dtype=np.int8) for _, count in orders]
        for (rule, _), codes in zip(orders, parts, strict=True):
            codes[:, list(rule)] = 1
        return self._samples(np.concatenate(parts))

    def enumerate(self, rule, limit):
        free = [word for word in range(self.count) if word not in rule]
        if 2 ** len(free) > limit:
            return None
        codes = np.ones((2 ** len(free), self.count), dtype=np.int8)
        codes[:, free] = list(itertools.product([0, 1], repeat=len(free)))
        return self._samples(codes), np.full(len(codes), 1 / len(codes))

    def levels(self, codes):
        return codes + 2 * np.arange(self.count)

    def inputs(self, codes):
        return codes

    def reach(self, rule):
        return 0.5 ** len(rule), 0.0

    def reach_of_extensions(self, rule):
        coverage = [0.5 ** len({*rule, word}) for word in range(self.count)]
        return np.array([*coverage, 0.5 ** len(rule)]), np.zeros(self.count + 1)

    def prior(self):
        return None


def play(make_search, model, words, seed=0, target=0.95, delta=0.05, remember=True):
    """Run a search; return its outcome and the evaluations that it took."""
    state = SearchState(Words(words), np.random.default_rng(seed), target, delta)
    meter = Meter()
    work = Driver(state, True, meter, remember).run(make_search(state), [])
    (outcome,) = together([work], Predictor(model), 1)
    return outcome, meter.samples
