"""Scores guide the search among words and superpixels, where they can be trusted to."""

import numpy as np
import pytest
from scipy import special
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

from fastanchors_core import TextExplainer, Thresholded
from fastanchors_core.models.predictor import Predictor

TEXT = "the plot of this long film is good and its cast is fine too"


def odds(texts):
    return np.array(
        [4.0 * ("good" in t) + 4 * ("fine" in t) + 0.3 * t.count("is") - 6 for t in texts]
    )


def two_classes(texts):
    return special.softmax(np.column_stack([0 * odds(texts), odds(texts)]), axis=1)


def many_classes(texts):
    """The label wins with a score of a few per cent."""
    return special.softmax(np.column_stack([np.zeros((len(texts), 200)), odds(texts)]), axis=1)


def words_of(result):
    return [condition.word for condition in result.conditions]


@pytest.mark.parametrize("model", [two_classes, many_classes])
def test_scores_find_the_rule_that_labels_find_from_fewer_evaluations(model):
    by_scores, by_labels = (
        [TextExplainer(one).explain(TEXT, seed=seed) for seed in range(6)]
        for one in (model, lambda texts: model(texts).argmax(axis=1))
    )
    assert all(words_of(one) == ["good", "fine"] for one in by_scores + by_labels)
    assert sum(one.samples for one in by_scores) < 0.8 * sum(one.samples for one in by_labels)
    assert np.mean([one.base_rate for one in by_scores]) == pytest.approx(0.25, abs=0.1)
    assert [step.kind for step in by_scores[0].steps] == ["add", "add"]


@pytest.mark.parametrize("has_scores", [True, False])
def test_a_rule_just_above_the_target_is_given_up_for_a_longer_one(has_scores):
    """The empty rule holds for 492 of 512 patterns, and certifying 96% takes about 3,000."""
    words = [f"w{letter}" for letter in "abcdefghijklmnopqrstuv"]

    def model(texts):
        kept = np.array([[word in text for word in words[:9]] for text in texts])
        lead = (kept @ (1 << np.arange(9)) - 19.5) / 100
        return special.expit(np.column_stack([-lead, lead])) if has_scores else lead > 0

    explainer = TextExplainer(model)
    results = [explainer.explain(" ".join(words), seed=seed) for seed in range(30)]
    assert all(one.status == "certified" for one in results)
    assert np.mean([one.samples for one in results]) < 1400
    assert np.mean([bool(one.conditions) for one in results]) > 0.7


@pytest.mark.parametrize("column", [0, 1])
def test_a_tie_counts_for_the_class_that_wins_it(column):
    """Without "good" the scores tie, so the first class always holds and the second does not."""

    def model(texts):
        own = np.array([0.9 if "good" in text else 0.5 for text in texts])
        return np.column_stack([1 - own, own] if column else [own, 1 - own])

    result = TextExplainer(model).explain(TEXT)
    assert words_of(result) == (["good"] if column else [])
    assert result.base_rate == pytest.approx(0.5 if column else 1, abs=0.2)


def test_samples_overrule_a_fit_that_widely_spread_scores_mislead():
    """With "good" the label always holds, but narrowly unless an even number of words stay."""
    text = f"{TEXT} although nobody who saw it would say so"

    def model(texts):
        is_even = np.array([one.count("UNK") % 2 == 0 for one in texts])
        lead = np.where(["good" in one for one in texts], 0.05 + 3 * is_even, -1)
        return special.expit(np.column_stack([-lead, lead]))

    results = [TextExplainer(model).explain(text, seed=seed) for seed in range(8)]
    assert all(words_of(one) == ["good"] for one in results)


@pytest.mark.parametrize("budget", [1, 2, 3, 20, 70, 90, 120])
def test_a_budget_stops_the_search_wherever_it_runs_out(budget):
    result = TextExplainer(two_classes).explain(TEXT, max_samples=budget)
    assert result.status == "stopped" and result.samples <= budget


def test_a_limit_on_conditions_is_kept():
    result = TextExplainer(two_classes).explain(TEXT, max_conditions=1)
    assert (result.status, len(result.conditions)) == ("unreached", 1)


def test_a_parity_defeats_the_fit_but_not_the_search():
    def parity(texts):
        is_odd = np.array([("good" in text) != ("fine" in text) for text in texts])
        return np.where(is_odd[:, None], [0.9, 0.1], [0.1, 0.9])

    results = [TextExplainer(parity).explain(TEXT, seed=seed) for seed in range(6)]
    assert all({"good", "fine"} <= {*words_of(one)} for one in results)
    assert np.median([len(one.conditions) for one in results]) == 2


def test_scores_are_followed_only_if_the_highest_is_the_label():
    texts, labels = ["good film", "bad film"] * 5, [1, 0] * 5

    def fitted(classifier):
        return make_pipeline(CountVectorizer(), classifier).fit(texts, labels)

    plain = fitted(LogisticRegression())
    moved = fitted(FixedThresholdClassifier(LogisticRegression(), threshold=0.2))

    class Own:
        classes_, predict_proba, predict = plain.classes_, plain.predict_proba, moved.predict

    models = plain, Thresholded(plain, 0.2), moved, Own(), two_classes
    assert [Predictor(model).has_scores for model in models] == [True, True, False, False, None]
