"""The Adult census data with the paper's three models."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from fastanchors_core.demo.common import (
    cached_model,
    check_demo_model,
    current_bank,
    train_and_test,
)
from fastanchors_core.domains.tabular.dictionary import Dictionary
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.models.training import MODEL_TITLES, Trained, train
from fastanchors_core.support.files import ASSETS
from fastanchors_core.types import ProgressCallback

TARGET = "income"
_SCHOOLING = (
    *("Preschool", "1st-4th", "5th-6th", "7th-8th", "9th", "10th", "11th", "12th", "HS-grad"),
    *("Some-college", "Assoc-voc", "Assoc-acdm", "Bachelors", "Masters", "Prof-school"),
    "Doctorate",
)
# Nobody should be told to age, to marry, to emigrate, to lose money or to leave school sooner.
LIMITS: Dictionary = {
    "education": {"change": "up", "order": _SCHOOLING},
    "capital_loss": {"change": "down"},
    **{name: {"change": "never"} for name in ("age", "marital_status", "relationship", "country")},
    **{name: {"sensitive": True} for name in ("race", "sex")},
}


@dataclass(frozen=True)
class Split:
    """Rows, and the true outcome of each."""

    rows: pd.DataFrame
    outcomes: "pd.Series[Any]"


@dataclass(frozen=True)
class AdultDemo:
    """One trained model and its explainer, whose reference is the training rows."""

    kind: str
    model: Any
    class_names: list[str]
    columns: Dictionary | None
    explainer: TabularExplainer
    train: Split
    test: Split

    @property
    def shipped_bank_path(self) -> Path:
        """The bank that comes with the product."""
        return shipped_bank_path(self.kind)

    def bank(self, progress: bool | ProgressCallback = True) -> RuleBank:
        """The shipped bank, refreshed once if this machine trained a slightly different model."""
        return current_bank(self.explainer, self.shipped_bank_path, progress)


@cache
def adult_splits() -> tuple[Split, Split]:
    """The training and test rows."""
    parts = train_and_test(pd.read_csv(ASSETS / "adult" / "adult.csv.gz"))
    training, test = (Split(part.drop(columns=TARGET), part[TARGET]) for part in parts)
    return training, test


def shipped_bank_path(kind: str) -> Path:
    """The pretrained bank for one of the models."""
    return ASSETS / "adult" / f"{kind}.bank"


def adult_model(kind: str) -> Trained:
    """One of the models, trained on first use."""
    check_demo_model(kind, MODEL_TITLES, "model")
    training, _ = adult_splits()
    return cached_model(f"adult-{kind}", lambda: train(kind, training.rows, training.outcomes))


def load_adult(model: str = "rf", *, columns: Dictionary | None = LIMITS) -> AdultDemo:
    """The demo for "rf", "gbt" or "nn". The model trains on first use and is then cached.

    `columns` takes the place of its column dictionary.
    """
    (training, test), trained = adult_splits(), adult_model(model)
    explainer = TabularExplainer(
        trained.pipeline, training.rows, columns=columns, class_names=trained.labels
    )
    return AdultDemo(model, trained.pipeline, trained.labels, columns, explainer, training, test)
