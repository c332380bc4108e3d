"""Film reviews: sentences for a forest, a BERT and a Llama, and whole ones for a linear model."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from fastanchors_core.demo.common import cached_model, check_demo_model, train_and_test
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.text import TextExplainer
from fastanchors_core.models.text.classifier import HubClassifier
from fastanchors_core.models.text.encoder import DEFAULT_ENCODER
from fastanchors_core.models.text.prompted import PromptedClassifier
from fastanchors_core.models.training import train_linear, train_on_words
from fastanchors_core.support.files import ASSETS

TEXT_MODEL_TITLES = {
    "rf": "Random forest",
    "bert": "DistilBERT",
    "llama": "Llama (SmolLM2)",
    "full": "Linear, on full reviews",
}
HUB_NAMES = {"bert": DEFAULT_ENCODER, "llama": "HuggingFaceTB/SmolLM2-135M-Instruct"}
CLASS_NAMES = ["negative", "positive"]
_CALIBRATION_TEXTS = 200


@dataclass(frozen=True)
class Texts:
    """Texts, and the true outcome of each."""

    texts: list[str]
    outcomes: list[str]


@dataclass(frozen=True)
class ReviewsDemo:
    """One model and its explainer."""

    kind: str
    model: Any
    class_names: list[str]
    explainer: TextExplainer
    train: Texts
    test: Texts

    @property
    def shipped_bank_path(self) -> Path:
        """The bank that comes with the product."""
        return ASSETS / "reviews" / f"{self.kind}.bank"

    def bank(self) -> RuleBank:
        """The shipped bank. It only guides the search, so it never needs refreshing."""
        return RuleBank.load(self.shipped_bank_path)


@cache
def review_splits(in_full: bool = False) -> tuple[Texts, Texts]:
    """The training and test sentences, or whole reviews."""
    name = "full-reviews.csv.gz" if in_full else "rt-polarity.csv.gz"
    parts = train_and_test(pd.read_csv(ASSETS / "reviews" / name))
    training, test = (Texts(part["text"].tolist(), part["sentiment"].tolist()) for part in parts)
    return training, test


def review_model(kind: str) -> Any:
    """One of the models. It is trained, or downloaded and calibrated, on first use."""
    check_demo_model(kind, TEXT_MODEL_TITLES, "text model")
    training, _ = review_splits(kind == "full")
    if kind == "full":
        return cached_model("reviews-full", lambda: train_linear(training.texts, training.outcomes))
    if kind == "rf":
        outcomes = pd.Series(training.outcomes)
        return cached_model("reviews-rf", lambda: train_on_words(training.texts, outcomes)).pipeline
    if kind == "bert":
        return HubClassifier(HUB_NAMES[kind])
    llama = PromptedClassifier(HUB_NAMES[kind], labels=CLASS_NAMES)
    texts = training.texts[:_CALIBRATION_TEXTS]
    llama.offsets = cached_model(
        "reviews-llama-offsets", lambda: llama.calibrate(texts).offsets, llama.model_id
    )
    return llama


def load_reviews(model: str = "rf", **options: Any) -> ReviewsDemo:
    """The demo for "rf", "bert", "llama" or "full". `options` go to `TextExplainer`."""
    classifier = review_model(model)
    explainer = TextExplainer(classifier, class_names=CLASS_NAMES, **options)
    return ReviewsDemo(model, classifier, CLASS_NAMES, explainer, *review_splits(model == "full"))
