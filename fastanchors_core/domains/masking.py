"""The neighbourhood of an input made of parts: a coin hides each part outside the rule."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastanchors_core.search.neighbourhood import UNKNOWN, Samples
from fastanchors_core.search.space import Rule, Space
from fastanchors_core.types import BoolArray, Condition, FloatArray, IntArray

_SEED_BYTES = 8

# Which parts each sample keeps, and a seed per sample for what replaces the others.
Render = Callable[[BoolArray, IntArray], Any]
Guess = tuple[FloatArray, float]  # log-odds that the prediction holds: per kept part, and constant


class MaskNeighbourhood:
    """One condition per part: "it is kept". See `Neighbourhood` for each method.

    With `random_fills`, hidden parts are replaced at random, so a sample's codes end in a seed.
    """

    base_rate = None

    def __init__(
        self,
        conditions: Sequence[Condition],
        render: Render,
        guess: Guess | None = None,
        random_fills: bool = False,
    ) -> None:
        self.conditions = conditions
        self._render, self._guess = render, guess
        count = self._count = len(conditions)
        self._seed_bytes = _SEED_BYTES if random_fills else 0
        runs = [(2 * part + 1, 2 * part + 1) for part in range(count)]
        self.space = Space(np.arange(0, 2 * count + 1, 2), np.full(2 * count, 0.5), runs)
        self.own = np.repeat(np.array([1, 0], dtype=np.uint8), [count, self._seed_bytes])

    def draw(self, rule: Rule, count: int, rng: np.random.Generator) -> Samples:
        kept = rng.integers(2, size=(count, self._count), dtype=np.uint8)
        kept[:, list(rule)] = 1
        seeds = rng.integers(256, size=(count, self._seed_bytes), dtype=np.uint8)
        seeds[kept.all(axis=1)] = 0  # with nothing to fill, it is the input itself
        return _unanswered(np.hstack([kept, seeds]))

    def enumerate(self, rule: Rule, limit: int) -> tuple[Samples, FloatArray] | None:
        free = np.setdiff1d(np.arange(self._count), rule)
        if 2 ** len(free) > limit or (self._seed_bytes and len(free)):
            return None
        codes = np.tile(self.own, (2 ** len(free), 1))
        codes[:, free] = np.arange(len(codes))[:, None] >> np.arange(len(free)) & 1
        return _unanswered(codes), np.full(len(codes), 1 / len(codes))

    def levels(self, codes: IntArray) -> IntArray:
        return np.asarray(codes[:, : self._count] + self.space.starts[:-1], dtype=np.int32)

    def inputs(self, codes: IntArray) -> Any:
        seeds = codes[:, self._count :] @ (256 ** np.arange(self._seed_bytes, dtype=np.uint64))
        return self._render(codes[:, : self._count] == 1, seeds)

    def reach(self, rule: Rule) -> tuple[float, float]:
        return 0.5 ** len(rule), 0.0

    def reach_of_extensions(self, rule: Rule) -> tuple[FloatArray, FloatArray]:
        coverages = np.full(self._count + 1, 0.5 ** (len(rule) + 1))
        coverages[[*rule, -1]] *= 2
        return coverages, np.zeros(self._count + 1)

    def prior(self) -> tuple[FloatArray, float] | None:
        if self._guess is None:
            return None
        weights = np.zeros(2 * self._count)
        weights[1::2] = self._guess[0]
        return weights, self._guess[1]


def _unanswered(codes: IntArray) -> Samples:
    return Samples(codes, np.full(len(codes), UNKNOWN, dtype=np.int8))
