"""A certificate belongs to one fitted model."""

import functools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fastanchors_core import FastAnchorsError, RuleBank, TabularExplainer
from fastanchors_core.models.fingerprint import fingerprint

TABLE = pd.DataFrame(np.random.default_rng(0).random((300, 2)), columns=["a", "b"])


@pytest.mark.parametrize("model_id", [None, "named"])
@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: make_pipeline(StandardScaler(), m)])
def test_fitting_again_under_an_explainer_is_refused(wrap, model_id):
    model = wrap(DecisionTreeClassifier(random_state=0)).fit(TABLE, TABLE["a"] > 0.5)
    explainer = TabularExplainer(model, TABLE, model_id=model_id)
    before = explainer.explain([0.9, 0.1])
    model.fit(TABLE, TABLE["a"] > 0.5)
    assert explainer.explain([0.9, 0.1]) == before
    model.fit(TABLE, TABLE["b"] > 0.5)
    with pytest.raises(FastAnchorsError, match="fitted again"):
        explainer.explain([0.9, 0.1])


def test_a_wrapper_that_borrows_a_librarys_name_is_not_vouched_for():
    model = DecisionTreeClassifier().fit(TABLE, TABLE["a"] > 0.5)
    assert fingerprint(model.predict) is not None
    assert fingerprint(functools.wraps(model.predict)(lambda rows: rows["b"] > 0.5)) is None


def test_a_users_mapping_is_hashed_whole():
    assert fingerprint({"verbose": 1}) != fingerprint({"verbose": 2})


def test_predicting_does_not_change_a_fingerprint():
    model = KNeighborsClassifier(algorithm="kd_tree").fit(TABLE, TABLE["a"] > 0.5)
    before = fingerprint(model)
    model.predict(TABLE)
    assert fingerprint(model) == before is not None


@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(), OneVsRestClassifier(LogisticRegression())]
)
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_model_of_several_targets_is_refused(model, wrapped):
    model.fit(TABLE, (TABLE > 0.5).astype(int))
    with pytest.raises(FastAnchorsError, match="one output at a time"):
        TabularExplainer((lambda rows: model.predict(rows)) if wrapped else model, TABLE)


def test_class_names_may_not_merge_classes():
    with pytest.raises(FastAnchorsError, match="repeats a name"):
        TabularExplainer(lambda rows: (rows["a"] > 0.5) * 1, TABLE, class_names=["x", "x"])


def test_refresh_leaves_out_prototypes_that_the_new_model_refuses():
    def explainer_for(levels):
        table = pd.DataFrame({"kind": levels * 30})
        model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier())
        return TabularExplainer(model.fit(table, table["kind"] == "a"), table)

    bank = explainer_for(["a", "b", "c"]).pretrain(n=3)
    explainer = explainer_for(["a", "b"])
    with pytest.warns(UserWarning, match="fails on 1 of the bank's 3 prototypes"):
        refreshed = explainer.refresh(bank)
    assert len(refreshed) == 2
    assert explainer.explain(["a"], refreshed).reused


def test_wrong_types_are_named(explainer, bank, data):
    for call, message in [
        (lambda: RuleBank.load(b"PK"), "path or an open binary file"),
        (lambda: bank.save(None), "saved to a path"),
        (lambda: explainer.stream(data.iloc[0], cancel=True), "threading.Event"),
        (lambda: explainer.explain(data.iloc[0], reuse="no"), "True or False"),
    ]:
        with pytest.raises(FastAnchorsError, match=message):
            call()
