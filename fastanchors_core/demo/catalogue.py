"""Every demo model and shipped bank, in one form for all three domains."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fastanchors_core.demo.adult import adult_splits, load_adult
from fastanchors_core.demo.cache import cached_model
from fastanchors_core.demo.pictures import IMAGE_MODEL_TITLES, load_pictures
from fastanchors_core.demo.reviews import TEXT_MODEL_TITLES, load_reviews
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.locations import ASSETS
from fastanchors_core.models.training import MODEL_TITLES, train
from fastanchors_core.positions import at

_RETRAINED = "rf-half"
_HELD_OUT_TEXTS = 400  # each has to be embedded
_DATA = {"tabular": "adult", "text": "reviews", "image": "pictures"}


@dataclass(frozen=True)
class OpenDemo:
    """A loaded model, the inputs to build a bank from, and inputs that no bank has seen."""

    explainer: Explainer
    training: Callable[[], Any]
    held_out: pd.DataFrame | list[Any]

    def some_held_out(self, numbers: list[int]) -> pd.DataFrame | list[Any]:
        """The held-out inputs at these positions."""
        return at(self.held_out, numbers)


@dataclass(frozen=True)
class Demo:
    """One model on one domain's demo data."""

    domain: str
    kind: str
    model_title: str

    @property
    def title(self) -> str:
        """Such as "Adult: XGBoost"."""
        return f"{_DATA[self.domain].capitalize()}: {self.model_title}"

    @property
    def key(self) -> str:
        """Differs from any other model's."""
        return f"{self.domain}-{self.kind}"

    @property
    def bank_path(self) -> Path:
        """Its shipped bank, which not every demo has."""
        return ASSETS / _DATA[self.domain] / f"{self.kind}.bank"

    def open(self) -> OpenDemo:
        """Load the model."""
        if self.domain == "text":
            texts = load_reviews(self.kind)
            held_out = texts.test.texts[:_HELD_OUT_TEXTS]
            return OpenDemo(texts.explainer, lambda: texts.train.texts, held_out)
        if self.domain == "image":
            shown = load_pictures(self.kind)
            return OpenDemo(shown.explainer, shown.training_pictures, [*shown.gallery.values()])
        explainer = _retrained() if self.kind == _RETRAINED else load_adult(self.kind).explainer
        return OpenDemo(explainer, lambda: None, adult_splits()[1].rows)


DEMOS = (
    *(Demo("tabular", *model) for model in MODEL_TITLES.items()),
    Demo("tabular", _RETRAINED, "Random forest, retrained on half the rows"),
    *(Demo("text", *model) for model in TEXT_MODEL_TITLES.items()),
    *(Demo("image", *model) for model in IMAGE_MODEL_TITLES.items()),
)
BANKED_DEMOS = tuple(demo for demo in DEMOS if demo.bank_path.exists())


def _retrained() -> TabularExplainer:
    """Something for an audit to find."""
    training, _ = adult_splits()
    rows, outcomes = training.rows, training.outcomes
    trained = cached_model(f"adult-{_RETRAINED}", lambda: train("rf", rows[::2], outcomes[::2]))
    return TabularExplainer(trained.pipeline, rows, class_names=trained.labels)
