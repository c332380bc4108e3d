"""The model being explained, with its domain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fastanchors_core.domains.protocol import Domain
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.predictor import Predictor
from fastanchors_core.search.driver import LARGEST_BATCH
from fastanchors_core.search.retrying import Retrier
from fastanchors_core.types import Label

UNHASHED = "unhashed:"  # starts a fingerprint that only one explainer knows


@dataclass(frozen=True)
class Subject:
    """All that a search needs besides its input. It is what parallel workers are sent."""

    domain: Domain
    predict: Predictor
    model_fingerprint: str
    model_name: str

    @property
    def is_recognisable(self) -> bool:
        """Whether another process can tell that it has the same model."""
        return not self.model_fingerprint.startswith(UNHASHED)

    def call_size(self, item: Any) -> int | None:
        """The most samples of this item per model call, if calls are slow."""
        return self.domain.call_size(item, self.predict.batch_size)

    def labels(self, items: Sequence[Any]) -> list[Label]:
        """The model's answer for each item."""
        labels: dict[int, Label] = {}
        for start in range(0, len(items), LARGEST_BATCH):
            for positions, batch in self.domain.batches(items[start : start + LARGEST_BATCH]):
                answers = self.predict(batch).tolist()
                labels.update(zip((start + p for p in positions), answers, strict=True))
        return [labels[position] for position in range(len(items))]

    def retrier(self) -> Retrier:
        """For one job's failed calls. The model has answered every reference row of a table."""
        return Retrier(self._ask_reference_row if self.domain.reuses_rules else None)

    def _ask_reference_row(self) -> None:
        self.labels([self._reference_row])

    @cached_property
    def _reference_row(self) -> Any:
        return self.domain.read_many(None)[0]

    def labels_where_accepted(self, items: Sequence[Any]) -> list[Label | None]:
        """The same, with None for each item on which the model keeps failing."""
        labels = self.retrier().each(self.labels, items)
        return [None if isinstance(label, FastAnchorsError) else label for label in labels]
