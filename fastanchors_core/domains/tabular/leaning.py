"""How far the model leans to each class. It guides searches, and never stands in for a decision."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.predictions import ReferencePredictions
from fastanchors_core.errors import FastAnchorsError, ModelDownError
from fastanchors_core.models.adapting import Adapted
from fastanchors_core.models.batches import batch_kind, joined
from fastanchors_core.models.libraries import unadapted
from fastanchors_core.models.predictor import Labels, Predictor
from fastanchors_core.models.scorer import Scorer
from fastanchors_core.models.thresholded import Thresholded
from fastanchors_core.search.driver import Meter, Question
from fastanchors_core.search.scheduler import Work
from fastanchors_core.types import FloatArray, Label

_TRIAL_ROWS = 500


class _ThresholdScores:
    """A `Thresholded` model's leanings, in the place of its probabilities."""

    def __init__(self, model: Any) -> None:
        self._model, self.classes_ = model, unadapted(model).classes_
        self.inputs_per_call = model.inputs_per_call

    def predict_proba(self, batch: Any) -> Any:
        model = self._model
        while isinstance(model, Adapted):
            batch, model = model.batch(batch), model.wrapped_model
        return model.leanings(batch)


class _Scores:
    """A model's scores, and what a trial on reference rows showed of them."""

    def __init__(self, model: Any, predict: Predictor, reference: ReferencePredictions) -> None:
        table, is_cut = reference.table, isinstance(unadapted(model), Thresholded)
        rows = np.random.default_rng(0).permutation(len(table))[:_TRIAL_ROWS]
        scored = _ThresholdScores(model) if is_cut else model
        self.scorer = Scorer(
            scored, predict.class_names, lambda: table.decode(table.codes[rows[:2]])
        )
        self.classes = np.array(self.scorer.classes, dtype=object)
        scores = self.scorer(table.decode(table.codes[rows]))
        answers = np.array(reference.labels, dtype=object)[reference.answers[rows]]
        self.decide = bool((self.classes[scores.argmax(axis=1)] == answers).all())
        are_shares = not is_cut and scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, 1e-3)
        # Added before the logarithm, so that a forest's 0 is one step below its smallest vote.
        self.floor = float(scores[scores > 0].min()) / 2 if are_shares else None


@dataclass(frozen=True)
class _Asked:
    """A batch, for the model's scores or for its own `predict`."""

    batch: Any
    wants_scores: bool

    def __len__(self) -> int:
        return len(self.batch)

    def __getitem__(self, rows: slice) -> "_Asked":
        return _Asked(self.batch[rows], self.wants_scores)

    def __copy__(self) -> "_Asked":
        return _Asked(self.batch.copy(), self.wants_scores)


class Leaning:
    """For one model. Works ask through `labels` and `leads`, and it is their scheduler's model."""

    def __init__(self, model: Any, predict: Predictor, reference: ReferencePredictions) -> None:
        self._model, self._predict, self._reference = model, predict, reference

    @cached_property
    def _scores(self) -> _Scores | None:
        try:
            scores = _Scores(self._model, self._predict, self._reference)
        except ModelDownError:
            raise
        except FastAnchorsError:
            return None
        return scores if set(self._reference.labels) <= set(scores.scorer.classes) else None

    @property
    def has_scores(self) -> bool:
        """Whether the model gives more than a label."""
        return self._scores is not None

    def labels(self, batch: Any) -> Work[Labels]:
        """The model's own decisions."""
        labels: Labels = yield self._question(batch, wants_scores=False)
        return labels.astype(object)

    def leads(self, batch: Any, label: Label) -> Work[tuple[Labels, FloatArray | None]]:
        """The likely decisions and, with scores, how far the class is ahead of the best other."""
        known = self._scores
        if known is None or label not in known.scorer.classes:
            return (yield from self.labels(batch)), None
        labels = None if known.decide else (yield from self.labels(batch.copy()))
        scores = yield self._question(batch, wants_scores=True)
        labels = known.classes[scores.argmax(axis=1)] if labels is None else labels
        scores = scores if known.floor is None else np.log(np.maximum(scores, 0) + known.floor)
        place = known.scorer.classes.index(label)
        return labels, scores[:, place] - np.delete(scores, place, axis=1).max(axis=1)

    def _question(self, batch: Any, wants_scores: bool) -> Question:
        return Question(_Asked(batch, wants_scores), Meter())

    def __call__(self, batch: _Asked) -> Any:
        """Answer a question."""
        known = self._scores if batch.wants_scores else None
        return (known.scorer if known else self._predict)(batch.batch)

    def batch_kind(self, batch: _Asked) -> Hashable:
        """Equal for questions that can share a call."""
        return batch.wants_scores, batch_kind(batch.batch)

    def joined(self, batches: Sequence[_Asked]) -> _Asked:
        """Such questions as one."""
        return _Asked(joined([one.batch for one in batches]), batches[0].wants_scores)
