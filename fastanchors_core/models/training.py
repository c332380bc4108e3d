"""Models trained on the spot: the paper's three for tables, and a forest for texts."""

import warnings
from collections.abc import Sized
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.threads import one_thread

MODEL_TITLES = {"rf": "Random forest", "gbt": "XGBoost", "nn": "Neural network"}
_MAX_CATEGORIES = 64


@dataclass(frozen=True)
class Trained:
    """A pipeline that answers 0 to K - 1, as XGBoost requires, and the label of each number."""

    pipeline: Pipeline
    labels: list[Any]


def train(kind: str, rows: pd.DataFrame, outcomes: "pd.Series[Any]") -> Trained:
    """Fit "rf", "gbt" or "nn". The same data and library versions give the same model."""
    return _fit(make_pipeline(_encoder(rows, kind == "nn"), _classifier(kind)), rows, outcomes)


def train_on_words(texts: list[str], outcomes: "pd.Series[Any]") -> Trained:
    """Fit a random forest on word counts."""
    if not any(map(CountVectorizer().build_analyzer(), texts)):
        raise FastAnchorsError("The texts have no word of two letters or more to train on.")
    return _fit(make_pipeline(CountVectorizer(), _classifier("rf")), texts, outcomes)


def _fit(pipeline: Pipeline, rows: Sized, outcomes: "pd.Series[Any]") -> Trained:
    numbers, labels = pd.factorize(outcomes, sort=True)
    if len(labels) < 2:
        raise FastAnchorsError(
            f"The target {outcomes.name!r} has {len(labels)} distinct values, but a classifier "
            "needs at least two. Choose another column."
        )
    if len(labels) > max(20, len(rows) // 5):
        raise FastAnchorsError(
            f"The target {outcomes.name!r} has {len(labels)} distinct values in {len(rows)} rows, "
            "so it is no set of classes. Choose another column, or cut this one into bands."
        )
    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        pipeline.fit(rows, numbers)
    return Trained(pipeline, labels.tolist())


def _encoder(rows: pd.DataFrame, scale: bool) -> ColumnTransformer:
    numeric = rows.select_dtypes("number").columns.tolist()
    categories = [name for name in rows.columns if name not in numeric]
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=_MAX_CATEGORIES
    )
    numbers: Any = "passthrough"  # the trees route missing values themselves
    if scale:
        numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    return ColumnTransformer([("categories", one_hot, categories), ("numbers", numbers, numeric)])


def _classifier(kind: str) -> Any:
    if kind == "rf":
        return RandomForestClassifier(n_estimators=50, random_state=0)
    if kind == "nn":
        return MLPClassifier(hidden_layer_sizes=(50, 50), early_stopping=True, random_state=0)
    from xgboost import XGBClassifier  # slow to import, and needs OpenMP on macOS

    return XGBClassifier(n_estimators=100, max_depth=5, learning_rate=0.15, n_jobs=1)
