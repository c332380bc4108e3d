"""A certificate belongs to one fitted model."""

import functools

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, Recorder, approve
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fastanchors_core import (
    FastAnchorsError,
    ImageExplainer,
    RuleBank,
    TabularExplainer,
    TextExplainer,
)
from fastanchors_core.models.identity import fingerprint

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


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: lambda x: model.predict(x)])
def test_two_models_that_agree_on_their_training_rows_do_not_share_certificates(wrap):
    outcomes = (TABLE["a"] > 0.5) ^ (np.random.default_rng(0).random(len(TABLE)) < 0.1)
    tree, extra = (
        TabularExplainer(wrap(kind(random_state=0).fit(TABLE, outcomes)), TABLE, model_id="one")
        for kind in (DecisionTreeClassifier, ExtraTreesClassifier)
    )
    assert tree.predict(TABLE) == extra.predict(TABLE)
    bank = tree.pretrain(n=3)
    assert tree.bank_mismatch(bank) is None
    assert "model" in extra.bank_mismatch(bank)


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: lambda x: model.predict(x)])
def test_a_model_that_is_edited_behind_an_explainer_is_refused(wrap):
    model = LogisticRegression(C=100).fit(TABLE, TABLE["a"] > 0.5)
    explainer = TabularExplainer(wrap(model), TABLE)
    bank = explainer.pretrain(n=3)
    model.intercept_ -= 5
    for work in (explainer.explain_many, lambda rows, bank: explainer.refresh(bank)):
        with pytest.raises(FastAnchorsError, match="changed"):
            work(TABLE[:10], bank)


def test_a_users_ufunc_is_not_vouched_for():
    assert fingerprint(np.frompyfunc(lambda x: x > 0, 1, 1)) is None
    assert fingerprint(np.log) != fingerprint(np.exp)


@pytest.mark.parametrize("seed", range(10))
def test_a_coin_is_never_certified(seed):
    coin = np.random.default_rng(seed)
    picture = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    for make, x in [(ImageExplainer, picture), (TextExplainer, "a b")]:
        with pytest.raises(FastAnchorsError, match="at random"):
            make(lambda batch: coin.integers(2, size=len(batch))).explain(x)


@pytest.mark.parametrize("noise", [0.01, 0.03])
def test_a_little_noise_is_found_during_the_work(data, noise):
    draw, level = np.random.default_rng(0), [0.0]

    def noisy(answers):
        return np.asarray(answers) ^ (draw.random(len(answers)) < level[0])

    rows = TabularExplainer(lambda rows: noisy(approve(rows) == "deny"), data)
    texts = TextExplainer(lambda texts: noisy(["good" in text for text in texts]))
    level[0] = noise
    for explainer, inputs in [(rows, data[:20]), (texts, ["a good film on the whole"] * 20)]:
        with pytest.raises(FastAnchorsError, match="at random"):
            explainer.explain_many(inputs)


def test_probes_add_no_model_call(data, monkeypatch):
    picture = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    cases = [
        (lambda model: TabularExplainer(model, data), approve, APPROVED),
        (TextExplainer, lambda texts: ["good" in text for text in texts], "a good film, I say"),
        (ImageExplainer, lambda some: (some[:, 0, 0] == picture[0, 0]).all(axis=1), picture),
    ]

    def work():
        done = []
        for make, answer, x in cases:
            explainer = make(model := Recorder(answer))
            model.batches.clear()
            result = explainer.explain(x)
            done.append((len(model.batches), result.conditions, result.samples))
        return done

    probed = work()
    monkeypatch.setattr("fastanchors_core.domains.subject._PAIRS", 0)
    monkeypatch.setattr("fastanchors_core.domains.subject.Subject._copies", lambda *_: 0)
    monkeypatch.setattr("fastanchors_core.search.driver.Driver._to_repeat", lambda *_: [])
    for (calls, rule, samples), (bare_calls, bare_rule, fewer) in zip(probed, work(), strict=True):
        assert (calls, rule) == (bare_calls, bare_rule)
        assert samples > fewer


def test_a_change_far_from_the_old_boundary_is_noticed():
    changed = []

    def model(rows):
        return (rows["a"] > 0.5) & ~(bool(changed) & (rows["a"] > 0.8) & (rows["b"] > 0.5))

    explainer = TabularExplainer(model, TABLE)
    bank = explainer.pretrain(n=3)
    changed.append(True)
    with pytest.raises(FastAnchorsError, match="has changed"):
        explainer.explain_many(TABLE[:20], bank)


def test_a_gap_among_whole_numbers_does_not_pass_for_a_change(data):
    explainer = TabularExplainer(lambda rows: rows["debt"].astype(str).str.len() > 1, data)
    explainer.explain(APPROVED | {"debt": None}, max_samples=100)
    assert explainer.explain(APPROVED).status == "certified"
