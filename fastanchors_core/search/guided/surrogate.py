"""A logistic regression from "which conditions held" to "the prediction was unchanged".

It only guides the search. Nothing that it says is ever certified or reported as measured.
"""

from typing import Any

import numpy as np

from fastanchors_core.search.neighbourhood import Neighbourhood
from fastanchors_core.search.state import Answered
from fastanchors_core.types import FloatArray, IntArray

MAX_TERMS = 96
MAX_SAMPLES = 4000
NEWTON_STEPS = 4
RIDGE_WITH_PRIOR = 1.0
RIDGE_WITHOUT_PRIOR = 0.1
RIDGE_ON_PRIOR_SCALE = 10.0
SPARSE_RIDGE_WITH_PRIOR = 0.6
SPARSE_RIDGE_WITHOUT_PRIOR = 0.3
SPARSE_REFITS = 2
FADE = 0.6  # older samples came from rules further away, so each round weighs them less


def sigmoid(logits: FloatArray) -> FloatArray:
    """Log-odds to chances."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 40))))


class Surrogate:
    """Log-odds that the prediction holds: `constant` plus one of `weights` per feature's level.

    It starts from the domain's prior, if there is one, and learns corrections to it.

    `is_sparse` expects a few features to decide nearly alone, as words and superpixels do. A ridge
    would shrink their weights, and the plan would make up for it with needless conditions.
    """

    def __init__(
        self, neighbourhood: Neighbourhood, use_prior: bool = True, is_sparse: bool = False
    ) -> None:
        self._space, self._is_sparse = neighbourhood.space, is_sparse
        prior = neighbourhood.prior() if use_prior else None
        self.has_prior = prior is not None
        self._prior: FloatArray = prior[0] if prior else np.zeros(len(self._space.shares))
        self._prior_constant = prior[1] if prior else 0.0
        self.weights, self.constant = self._prior, self._prior_constant
        self._levels: IntArray = np.zeros((0, self._space.feature_count), dtype=np.int32)
        self._agrees: np.ndarray[Any, Any] = np.zeros(0, dtype=np.float32)
        self._importance = np.zeros(0, dtype=np.float32)
        # The prior's scale, the constant, and then one coefficient per condition.
        self._coefficients = np.zeros(len(self._space) + 2)

    def learn(self, answers: list[Answered]) -> None:
        """Take in one round's samples and fit again."""
        levels = np.concatenate([self._levels, *(answer.levels for answer in answers)])
        agrees = np.concatenate([self._agrees, *(answer.agrees for answer in answers)])
        fresh = np.ones(len(agrees) - len(self._agrees), dtype=np.float32)
        importance = np.concatenate([self._importance * FADE, fresh])
        if len(agrees) > MAX_SAMPLES:
            kept = np.linspace(0, len(agrees) - 1, MAX_SAMPLES).astype(np.intp)
            levels, agrees, importance = levels[kept], agrees[kept], importance[kept]
        self._levels, self._agrees, self._importance = levels, agrees, importance
        if len(agrees):
            self._fit()

    def _fit(self) -> None:
        space = self._space
        terms = self._useful_terms()
        offset = (self._prior[self._levels].sum(axis=1) + self._prior_constant).astype(np.float32)
        design = np.ones((len(offset), len(terms) + 2), dtype=np.float32)
        design[:, 0] = offset
        design[:, 2:] = space.held(self._levels, terms)
        # Centring leaves the overall rate to the constant, which is barely penalised.
        centre = design[:, 2:].mean(axis=0)
        design[:, 2:] -= centre
        ridge = np.full(len(terms) + 2, RIDGE_WITH_PRIOR if self.has_prior else RIDGE_WITHOUT_PRIOR)
        ridge[:2] = RIDGE_ON_PRIOR_SCALE, 0.1
        slots = np.concatenate([[0, 1], terms + 2])
        if self._is_sparse:
            fitted = self._sparse_fit(design, offset, ridge)
        else:
            fitted = self._newton(design, offset, ridge, self._coefficients[slots])
        self._coefficients = np.zeros_like(self._coefficients)
        self._coefficients[slots] = fitted

        changes = np.zeros(len(space.shares) + 1)
        np.add.at(changes, space.low[terms], fitted[2:])
        np.subtract.at(changes, space.high[terms] + 1, fitted[2:])
        self.weights = (1 + fitted[0]) * self._prior + np.cumsum(changes)[:-1]
        self.constant = float(
            (1 + fitted[0]) * self._prior_constant + fitted[1] - centre @ fitted[2:]
        )

    def _sparse_fit(self, design: FloatArray, offset: FloatArray, ridge: FloatArray) -> FloatArray:
        """Under a Cauchy prior: each refit eases the ridge on the weights that came out large."""
        strength = SPARSE_RIDGE_WITH_PRIOR if self.has_prior else SPARSE_RIDGE_WITHOUT_PRIOR
        ridge[1], ridge[2:] = 0.02, strength / 3
        fitted = self._newton(design, offset, ridge, np.zeros(len(ridge)))
        for _ in range(SPARSE_REFITS):
            ridge[2:] = strength / (1 + fitted[2:] ** 2)
            fitted = self._newton(design, offset, ridge, fitted)
        return fitted

    def _useful_terms(self) -> IntArray:
        """The conditions that vary in the samples; of too many, those that explain most."""
        space = self._space

        def per_condition(values: FloatArray) -> FloatArray:
            repeated = np.repeat(values, space.feature_count)
            by_level = np.bincount(self._levels.ravel(), repeated, len(space.shares))
            running = np.concatenate([[0.0], np.cumsum(by_level)])
            return np.asarray(running[space.high + 1] - running[space.low])

        count = len(self._agrees)
        held = per_condition(np.ones(count))
        varying = np.flatnonzero((held > 0) & (held < count))
        if len(varying) <= MAX_TERMS:
            return varying
        surprise = self._agrees - sigmoid(self.weights[self._levels].sum(axis=1) + self.constant)
        spread = np.sqrt(held * (count - held) / count + 5)
        score = np.abs(per_condition(surprise - surprise.mean())) / spread
        score += np.abs(self._coefficients[2:])
        return varying[np.argsort(-score[varying], kind="stable")[:MAX_TERMS]]

    def _newton(
        self, design: FloatArray, offset: FloatArray, ridge: FloatArray, start: FloatArray
    ) -> FloatArray:
        def logits_and_loss(coefficients: FloatArray) -> tuple[FloatArray, float]:
            logits = offset + design @ coefficients.astype(np.float32)
            errors = np.logaddexp(0, logits) - self._agrees * logits
            return logits, float(self._importance @ errors + ridge @ coefficients**2 / 2)

        fitted = start
        logits, loss = logits_and_loss(fitted)
        for _ in range(NEWTON_STEPS if self.has_prior else 2 * NEWTON_STEPS):
            chance = sigmoid(logits)
            slope = (self._importance * (chance - self._agrees)) @ design + ridge * fitted
            scaled = design * np.sqrt(self._importance * chance * (1 - chance) + 1e-4)[:, None]
            step = np.linalg.solve(scaled.T @ scaled + np.diag(ridge), slope)
            for _ in range(8):
                logits, new_loss = logits_and_loss(fitted - step)
                if new_loss <= loss:
                    break
                step /= 3
            else:
                break
            fitted, gain, loss = fitted - step, loss - new_loss, new_loss
            if gain < 0.5:
                break
        return fitted
