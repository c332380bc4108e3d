"""Models trained on the spot: the paper's three for tables, and a forest for texts."""

import warnings
from collections.abc import Collection, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.models.adapting import days
from fastanchors_core.support.threads import one_thread

MODEL_TITLES = {"rf": "Random forest", "gbt": "XGBoost", "nn": "Neural network"}
_MAX_CATEGORIES = 64
_MAX_CLASSES = 200
_ROWS_TO_STOP_EARLY = 5000


@dataclass(frozen=True)
class Trained:
    """A pipeline that answers 0 to K - 1, as XGBoost requires, and the label of each number."""

    pipeline: Pipeline
    labels: list[Any]


def train(
    kind: str, rows: pd.DataFrame, outcomes: "pd.Series[Any]", categorical: Collection[str] = ()
) -> Trained:
    """Fit "rf", "gbt" or "nn". The same data and library versions give the same model."""
    return _fit(
        make_pipeline(_encoder(rows, categorical, kind == "nn"), _classifier(kind, outcomes)),
        rows,
        outcomes,
    )


def train_on_words(texts: list[str], outcomes: "pd.Series[Any]") -> Trained:
    """Fit a random forest on word counts."""
    if not any(map(CountVectorizer().build_analyzer(), texts)):
        raise FastAnchorsError("The texts have no word of two letters or more to train on.")
    return _fit(make_pipeline(CountVectorizer(), _classifier("rf", outcomes)), texts, outcomes)


def train_linear(texts: list[str], outcomes: list[str]) -> Pipeline:
    """Fit a logistic regression on TF-IDF."""
    pipeline = make_pipeline(TfidfVectorizer(min_df=2, sublinear_tf=True), LogisticRegression(C=10))
    with one_thread():
        return pipeline.fit(texts, outcomes)


def check_target(outcomes: "pd.Series[Any]") -> None:
    """Refuse outcomes that are not a few classes."""
    known, name = outcomes.dropna(), outcomes.name
    count = known.nunique()
    if count < 2:
        held = f"only one class, {brief(known.tolist()[0])}" if count else "no values"
        raise FastAnchorsError(
            f"The target {name!r} has {held}, but a classifier needs at least two. Choose another "
            "column."
        )
    has_fractions = known.dtype.kind == "f" and count > 20 and (known % 1 != 0).any()
    if has_fractions or count > min(max(20, len(known) // 5), _MAX_CLASSES):
        advice = ", or give a threshold or a band" if known.dtype.kind in "iuf" else ""
        raise FastAnchorsError(
            f"The target {name!r} has {count:,} distinct values in {len(known):,} rows, so it is "
            f"no set of classes. Choose another column{advice}."
        )


def _fit(pipeline: Pipeline, rows: Sized, outcomes: "pd.Series[Any]") -> Trained:
    numbers, labels = pd.factorize(outcomes, sort=True)
    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            pipeline.fit(rows, numbers)
        except ValueError as error:
            reason = str(error).partition("\n")[0]
            raise FastAnchorsError(f"No model can be trained on this data: {reason}") from error
    return Trained(pipeline, labels.tolist())


def _encoder(rows: pd.DataFrame, categorical: Collection[str], scale: bool) -> ColumnTransformer:
    numeric = [name for name in rows.select_dtypes("number").columns if name not in categorical]
    dates = rows.select_dtypes("datetime").columns.tolist()
    categories = [name for name in rows.columns if name not in numeric + dates]
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=_MAX_CATEGORIES
    )
    numbers: Any = "passthrough"  # the trees route missing values themselves
    if scale:
        numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    parts = [
        ("categories", one_hot, categories),
        ("numbers", _bounded(numbers, rows[numeric]), numeric),
    ]
    as_days = make_pipeline(FunctionTransformer(days), clone(numbers) if scale else numbers)
    return ColumnTransformer(parts + ([("dates", as_days, dates)] if dates else []))


def _bounded(step: Any, numbers: pd.DataFrame) -> Any:
    """These libraries refuse an infinity, so it is moved to just beyond its column's range."""
    is_infinite = numbers.isin([np.inf, -np.inf])
    if not is_infinite.any(axis=None):
        return step
    finite = numbers.mask(is_infinite).astype(float)
    low, high = finite.min().fillna(0), finite.max().fillna(0)
    room = (high - low).where(high > low, 1)
    ends = {"lower": (low - room).tolist(), "upper": (high + room).tolist(), "axis": 1}
    return make_pipeline(FunctionTransformer(pd.DataFrame.clip, kw_args=ends), step)


def _classifier(kind: str, outcomes: "pd.Series[Any]") -> Any:
    if kind == "rf":
        return RandomForestClassifier(n_estimators=50, random_state=0)
    if kind == "nn":
        # Stopping early sets a tenth of each class aside, which a small table cannot spare.
        stops = len(outcomes) >= _ROWS_TO_STOP_EARLY and outcomes.value_counts().min() > 1
        return MLPClassifier(
            hidden_layer_sizes=(50, 50), early_stopping=bool(stops), random_state=0
        )
    from xgboost import XGBClassifier  # slow to import, and needs OpenMP on macOS

    return XGBClassifier(n_estimators=100, max_depth=5, learning_rate=0.15, n_jobs=1)
