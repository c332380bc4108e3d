"""The model being explained, with its domain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastanchors_core.domains.protocol import Domain
from fastanchors_core.models.predictor import Predictor
from fastanchors_core.search.driver import LARGEST_BATCH, Driver, Meter
from fastanchors_core.search.inquiry import Inquiry
from fastanchors_core.types import Label


@dataclass(frozen=True)
class Subject:
    """All that a search needs besides its input. It is what parallel workers are sent."""

    domain: Domain
    predict: Predictor
    model_fingerprint: str

    def labels(self, items: Sequence[Any]) -> list[Label]:
        """The model's answer for each item."""
        return [
            label
            for start in range(0, len(items), LARGEST_BATCH)
            for label in self.predict(
                self.domain.batch(items[start : start + LARGEST_BATCH])
            ).tolist()
        ]

    def driver(self, inquiry: Inquiry, label: Label, meter: Meter, remember: bool) -> Driver:
        """A driver that asks this model whether its answer is still `label`."""
        return Driver(inquiry, lambda batch: self.predict(batch) == label, meter, remember)
