"""Models that break other explainers."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, approve, loans
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastanchors_core import FastAnchorsError, TabularExplainer
from fastanchors_core.models.identity import fingerprint
from fastanchors_core.models.predictor import Predictor
from fastanchors_core.models.training import train


def rich(rows):
    return (rows["income"] > 60).to_numpy()


@pytest.mark.parametrize(
    ("model", "class_names", "label"),
    [
        (approve, None, "approve"),
        (rich, None, True),
        (lambda rows: np.array([2, 5, 9])[rows["income"] // 34], None, 9),
        (lambda rows: rich(rows) * 1.0, None, 1.0),
        (lambda rows: [1 if flag else "no" for flag in rich(rows)], None, 1),
        (lambda rows: pd.Categorical(approve(rows)), None, "approve"),
        (lambda rows: rich(rows)[:, None], None, True),
        (lambda rows: np.eye(2)[rich(rows) * 1] * 0.8, None, 1),
        (lambda rows: np.eye(2)[rich(rows) * 1] * 0.8, ["low", "high"], "high"),
        (lambda rows: pd.DataFrame({"low": ~rich(rows), "high": rich(rows)}) * 1.0, None, "high"),
        (rich, {True: "high", False: "low"}, "high"),
    ],
)
def test_labels_are_shown_unchanged(data, model, class_names, label):
    result = TabularExplainer(model, data, class_names=class_names).explain(APPROVED)
    assert (result.label, type(result.label), result.status) == (label, type(label), "certified")


def test_scores_take_their_labels_from_the_estimator(data):
    numbers = data[["income", "debt"]]
    model = LogisticRegression().fit(numbers, np.where(rich(data), 9, 5))
    assert TabularExplainer(model.predict_proba, numbers).predict([[90, 1], [1, 1]]) == [9, 5]
    named = TabularExplainer(model, numbers, class_names=["five", "nine"])
    assert named.predict([[90, 1]]) == ["nine"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearRegression(), "regressor.*threshold or a band"),
        (make_pipeline(LinearRegression()).predict, "regressor.*threshold or a band"),
        (lambda rows: rows["income"] / 101, "probability.*threshold or a band"),
        (lambda rows: rows[["income"]] / 101, "probability.*threshold or a band"),
        (lambda rows: rows["age"], "raised KeyError .* 'age'"),
        (LogisticRegression(), "NotFittedError"),
        (lambda rows: [1, 0], r"shape \(2,\) for 3000 inputs"),
        (lambda rows: None, "returned None"),
        (lambda rows: np.full(len(rows), np.nan), "NaN"),
        (lambda rows: np.random.default_rng().integers(2, size=len(rows)), "at random"),
        ("forest", "must be a fitted estimator"),
    ],
)
def test_a_bad_model_is_found_at_once(data, model, message):
    with pytest.raises(FastAnchorsError, match=message):
        TabularExplainer(model, data)


def test_class_names_must_fit(data):
    with pytest.raises(FastAnchorsError, match="class_names does not name"):
        TabularExplainer(approve, data, class_names=["no", "yes"])


@pytest.mark.parametrize("method", ["fast", "paper", "vanilla"])
def test_a_near_constant_model_needs_no_condition(data, bank, method):
    for model, rate in (
        (lambda rows: rows["income"] < 99, (data["income"] < 99).mean()),
        (lambda rows: [True] * len(rows), 1.0),
    ):
        result = TabularExplainer(model, data).explain(APPROVED, bank, method=method)
        assert (result.conditions, result.base_rate, result.coverage) == ((), rate, 1)
        assert result.text.startswith(
            f"No condition needed: the model predicts True for {rate:.1%}"
        )


def test_a_model_that_changes_its_argument_harms_nothing(explainer):
    def vandal(rows):
        labels = approve(rows)
        rows.loc[:, "income"] = 0
        del rows["region"]
        return labels

    data = loans()
    exposed = TabularExplainer(vandal, data)
    assert exposed.explain(APPROVED) == explainer.explain(APPROVED)
    assert (exposed.measure(APPROVED, []).agreeing["income"] > 60).all()
    pd.testing.assert_frame_equal(data, loans())


def trained(kind, rows=300):
    data = loans(rows)
    return train(kind, data, pd.Series(approve(data))).pipeline


def test_fingerprints_survive_pickling_and_other_processes():
    models = [trained(kind) for kind in ("rf", "gbt", "nn")]
    hashes = [fingerprint(model) for model in models]
    assert len(set(hashes) - {None}) == 3
    models[1].predict(loans(5))
    assert [fingerprint(pickle.loads(pickle.dumps(model))) for model in models] == hashes
    code = (
        "from test_models import *; print(*(fingerprint(trained(k)) for k in ('rf', 'gbt', 'nn')))"
    )
    other = subprocess.check_output(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, text=True
    )
    assert other.split() == hashes


@pytest.mark.parametrize("kind", ["rf", "gbt", "nn"])
def test_fingerprints_tell_fitted_models_apart(kind):
    assert fingerprint(trained(kind)) != fingerprint(trained(kind, rows=301))


def test_users_code_is_never_vouched_for():
    assert fingerprint(approve) is None
    assert fingerprint(make_pipeline(FunctionTransformer(rich), LogisticRegression())) is None
    logged, rooted = (make_pipeline(FunctionTransformer(f)) for f in (np.log1p, np.sqrt))
    assert None is not fingerprint(logged) != fingerprint(rooted)


def test_pairs_of_a_class_and_its_confidence_are_not_taken_for_scores():
    for pairs in ([[1, 0.9], [0, 0.9]], [[0.6, 2], [1.0, 0]], [[1, 0.9], [0, 0.1]] * 20):
        with pytest.raises(FastAnchorsError, match="a class and its confidence"):
            Predictor(lambda rows: rows)(pairs)
    for scores in ([[0, 0.7]], [[1, 0.2], [0, 0.9]], [[1, 1e-9], [0, 1]] * 20, [[0, 2.5]] * 40):
        assert Predictor(lambda rows: rows)(scores).tolist() == np.argmax(scores, 1).tolist()
    seen_before = Predictor(lambda rows: rows)
    seen_before([[0.4, 0.9]])
    assert seen_before([[1, 0.9], [0, 0.9]]).tolist() == [0, 1]
