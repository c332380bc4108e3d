"""LimeExplainer, on models whose weights are known."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, Recorder, approve
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import SVC

from fastanchors_core import FastAnchorsError, LimeExplainer
from fastanchors_core.demo.lime_paper import over_test_rows
from fastanchors_core.demo.tables import cancer_table


def two(score):
    return np.column_stack([1 - np.asarray(score, dtype=float), score])


def additive(rows):
    return two(0.2 + 0.5 * (rows["region"] == "north") - 0.1 * rows["member"])


def first_column(rows):
    return two(0.1 + 0.8 * rows.iloc[:, 0].eq(rows.iloc[:, 0].dtype.type(5)))


@pytest.fixture(scope="module")
def lime(data):
    return LimeExplainer(additive, data, class_names=["deny", "approve"])


@pytest.fixture(scope="module")
def cancer():
    return cancer_table()


def test_an_additive_model_gets_its_own_coefficients(lime):
    result = lime.explain(APPROVED)
    assert (result.label, result.score) == ("approve", pytest.approx(0.6))
    assert list(result.weights)[:2] == ["region", "member"]
    expected = {"region": 0.5, "member": -0.1, "income": 0, "debt": 0}
    assert result.weights == pytest.approx(expected, abs=0.002)
    assert (result.intercept, result.r2) == pytest.approx((0.2, 1), abs=0.002)
    assert lime.explain(APPROVED, label="deny").weights["region"] == pytest.approx(-0.5, abs=0.002)
    assert list(lime.explain(APPROVED, max_features=2).weights) == ["region", "member"]
    assert all(c.holds(APPROVED[c.column]) for cs in result.conditions.values() for c in cs)
    exported = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert exported["columns"][0]["conditions"] == [
        {"column": "region", "op": "==", "value": "north"}
    ]


@pytest.mark.parametrize(
    ("metric", "width"), [("manhattan", 3), ("Euclidean", 1.5), (0.5, 12), ("L0.5", 12)]
)
def test_the_default_width_suits_the_metric(lime, metric, width):
    assert lime.explain(APPROVED, metric).kernel_width == pytest.approx(width)


def test_the_predicted_class_is_explained_and_named():
    iris = load_iris()
    model = LogisticRegression(max_iter=500).fit(iris.data, iris.target)
    result = LimeExplainer(model, iris.data, class_names=iris.target_names).explain(iris.data[105])
    assert (result.label, next(iter(result.weights))) == ("virginica", "x2")
    assert result.weights["x2"] > 0.3
    strict = FixedThresholdClassifier(model, threshold=0.001).fit(iris.data, iris.target == 2)
    result = LimeExplainer(strict, iris.data).explain(iris.data[51])
    assert result.label is True
    assert result.score < 0.5


def test_samples_are_drawn_once_per_repeat_whatever_the_kernel(data):
    model = Recorder(additive)
    lime = LimeExplainer(model, data)
    model.batches.clear()
    stability = lime.stability(APPROVED, repeats=3, samples=500)
    lime.stability(APPROVED, "euclidean", 0.9, repeats=3, samples=500)
    assert lime.explain(APPROVED, samples=500) == stability.explanations[0]
    assert [len(batch) for batch in model.batches] == [1, 500, 500, 500]
    assert not model.batches[1].equals(model.batches[2])
    assert lime.explain(APPROVED, samples=500, seed=1) not in stability.explanations
    assert LimeExplainer(additive, data).stability(APPROVED, repeats=3, samples=500) == stability


def test_samples_keep_spikes_gaps_and_dtypes():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "spike": np.where(rng.random(500) < 0.6, 5, 5 + rng.exponential(size=500)),
            "gaps": pd.array(
                np.where(rng.random(500) < 0.3, None, rng.integers(9, size=500)), "Int64"
            ),
            "narrow": rng.normal(size=500).astype("float32"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(99, size=500), "D"),
            "kind": pd.Categorical(rng.choice(["a", "b", None], 500)),
            "endless": np.append(rng.normal(size=499), np.inf),
            "customer": [f"c{number}" for number in range(500)],
        }
    )
    model = Recorder(first_column)
    row = data[data["gaps"].isna() & data["spike"].eq(5)].iloc[[0]]
    result = LimeExplainer(model, data).explain(row)
    samples = model.batches[-1]
    assert samples.dtypes.equals(data.dtypes)
    assert samples.iloc[[0]].equals(row.reset_index(drop=True))
    assert (samples["spike"].min(), samples["customer"].nunique()) == (5, 1)
    assert samples["spike"].eq(5).mean() == pytest.approx(data["spike"].eq(5).mean(), abs=0.03)
    assert samples["gaps"].isna().mean() == pytest.approx(data["gaps"].isna().mean(), abs=0.03)
    assert samples["narrow"].nunique() > 4000
    assert result.weights["spike"] == pytest.approx(0.8, abs=0.01)
    assert result.conditions["gaps"][0].op == "missing"
    assert "customer" not in result.weights


def test_a_flag_that_is_nearly_always_set_still_gets_its_weight():
    data = pd.DataFrame({"flag": [5] * 90 + [0] * 10})
    result = LimeExplainer(first_column, data).explain({"flag": 5})
    assert result.weights == {"flag": pytest.approx(0.8, abs=0.01)}
    assert "one column" in result.notes[0]


@pytest.mark.parametrize("width", [0.2, 1e-3, 1e-300])
def test_a_tiny_width_is_flagged_and_shows_no_fit(lime, width):
    stability = lime.stability(APPROVED, kernel_width=width, repeats=2)
    result = stability.explanations[0]
    assert (stability.collapsed, result.collapsed, result.r2) == (True, True, None)
    assert "Widen the kernel to 3" in result.notes[0]
    assert stability.csi < 60
    json.dumps(stability.to_dict(), allow_nan=False)


def test_what_lime_cannot_see_is_said(data):
    flat = LimeExplainer(lambda rows: two(np.full(len(rows), 0.7)), data.assign(debt=5))
    stability = flat.stability(APPROVED | {"region": "west"}, repeats=2)
    result = stability.explanations[0]
    assert (set(result.weights.values()), result.r2, stability.csi) == ({0}, None, 100)
    for note, words in zip(result.notes, ["'debt'", "'region'", "same score"], strict=True):
        assert words in note


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"kernel_width": w}, "above 0") for w in (0, -1, np.nan, np.inf, 10**400, "1", True)),
        *(({"metric": m}, "L_k") for m in ("cosine", 0, None, np.inf)),
        ({"label": 1}, "classes are 'deny', 'approve'"),
        ({"samples": 5}, "at least 6"),
        ({"samples": 10**10}, "memory"),
        ({"repeats": 1}, "at least 2"),
        ({"max_features": 0}, "at least 1"),
        ({"seed": -1}, "at least 0"),
    ],
)
def test_bad_options_are_named(lime, options, message):
    with pytest.raises(FastAnchorsError, match=message):
        lime.stability(APPROVED, **options)


def test_bad_models_and_tables_are_named(data):
    numbers, rng = data[["income", "debt"]][:99], np.random.default_rng(0)
    for model, table, message in [
        (approve, data, "no class scores"),
        (SVC().fit(numbers, numbers["income"] > 50), numbers, "no class scores"),
        (LinearRegression().fit(numbers, numbers["income"]), numbers, "regressor"),
        (lambda rows: two(rng.random(len(rows))), data, "at random"),
        (lambda rows: two(np.full(len(rows), np.nan)), data, "NaN"),
        (first_column, pd.DataFrame({"a": [5] * 9, "b": ["x"] * 9}), "constant"),
    ]:
        with pytest.raises(FastAnchorsError, match=message):
            LimeExplainer(model, table)


def test_the_papers_finding_holds_on_breast_cancer(cancer):
    euclidean, narrow, suited = over_test_rows(cancer, 0, 4, lambda: None)
    assert min(euclidean["csi"], suited["csi"]) >= 98.5
    assert narrow["csi"] < 20
    assert suited["rank_mean"] < 0.5 < 6 < narrow["rank_mean"]


def test_no_matrix_of_samples_by_samples_is_built(lime):
    tracemalloc.start()
    lime.stability(APPROVED, repeats=2, samples=20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 10


def test_an_exact_fit_is_stable(lime):
    assert lime.stability(APPROVED, repeats=3).csi == 100


def test_distinct_whole_numbers_that_move_only_the_score_are_no_ids():
    data = pd.DataFrame({"income": np.arange(300), "ticket": np.arange(300)[::-1]})
    result = LimeExplainer(lambda rows: two(rows["income"] / 1000), data).explain([400, 7])
    assert list(result.weights) == ["income"]
    assert "beyond all reference rows in 'income'" in result.notes[1]


def test_named_score_columns_may_change_their_order(data):
    def best_first(rows):
        scores = pd.DataFrame(additive(rows), columns=["deny", "approve"])
        return scores[scores.iloc[0].sort_values(ascending=False).index]

    for row, label, score in [
        (APPROVED, "approve", 0.6),
        (APPROVED | {"region": "east"}, "deny", 0.9),
    ]:
        result = LimeExplainer(best_first, data).explain(row)
        assert (result.label, result.score) == (label, pytest.approx(score))
