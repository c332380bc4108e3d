"""Texts that break other explainers, on models whose right rules are known."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fastanchors_core import FastAnchorsError, TextExplainer
from fastanchors_core.domains.text.words import words_of


def contains(phrase):
    return lambda texts: [phrase in text for text in texts]


def recording(model, seen):
    return lambda texts: seen.extend(texts) or model(texts)


def spans(result):
    return [tuple(condition.values()) for condition in result.to_dict()["conditions"]]


@pytest.mark.parametrize("method", ["fast", "vanilla"])
def test_the_right_occurrence_is_marked(method):
    result = TextExplainer(contains("not good")).explain(
        "It isn't good, not good at all", method=method
    )
    assert spans(result) == [("not", 15, 18), ("good", 19, 23)]
    assert result.text == 'IF the text keeps "not" AND "good" THEN the model predicts True'
    assert (result.coverage, result.rows) == (0.25, None)
    assert json.loads(json.dumps(result.to_dict()))["masked_label"] is False


def test_all_but_the_masked_words_is_unchanged():
    seen = []
    explainer = TextExplainer(recording(contains("b"), seen), mask="_")
    seen.clear()
    result = explainer.explain("  a,\tb\n(c)!")
    assert {*seen} == {f"  {a},\t{b}\n({c})!" for a in "a_" for b in "b_" for c in "c_"}
    assert len(seen) == result.samples


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("café nai\u0308ve l’été", ["café", "nai\u0308ve", "l’été"]),
        ("good😀 👨‍👩‍👧🇫🇷", ["good", "😀", "👨‍👩‍👧", "🇫🇷"]),
        ("电影很好。", ["电", "影", "很", "好"]),
        ("यह अच्छा है", ["यह", "अच्छा", "है"]),
        ("3.5 stars, well-made", ["3.5", "stars", "well", "made"]),
    ],
)
def test_units_and_spans(text, words):
    assert [text[word.start : word.end] for word in words_of(text)] == words


def test_a_mask_never_fuses_with_a_neighbour():
    explainer = TextExplainer(lambda texts: ["good" in t.replace("😀", " ").split() for t in texts])
    assert spans(explainer.explain("so good😀")) == [("good", 3, 7)]


def test_one_word_gets_an_exact_rule():
    result = TextExplainer(contains("fine")).explain("fine")
    assert (result.status, spans(result), result.precision_lower) == (
        "certified",
        [("fine", 0, 4)],
        1,
    )
    assert not result.pinned


@pytest.mark.parametrize("length", [200, 600])
def test_a_long_review_needs_one_word_or_none(length):
    explainer = TextExplainer(lambda texts: ["bad" if "awful" in t else "good" for t in texts])
    words = [f"w{number}" for number in range(length)]
    plain = explainer.explain(" ".join(words))
    assert (plain.status, plain.conditions, plain.masked_label) == ("certified", (), "good")
    assert "With everything masked, the model predicts good." in plain.notes
    words[137] = "awful"
    result = explainer.explain(" ".join(words))
    assert (result.status, [word for word, *_ in spans(result)]) == ("certified", ["awful"])


def test_an_estimator_and_a_series():
    texts = pd.Series(["a good film", "a bad film", "good acting", "bad acting"] * 5)
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    explainer = TextExplainer(model.fit(texts, texts.str.contains("good")))
    results = explainer.explain_many(texts[:2])
    assert [result.label for result in results] == [True, False]
    assert {word for result in results for word, _, _ in spans(result)} in ({"good"}, {"bad"})


def test_measure_and_flips():
    text, explainer = (
        "not so good",
        TextExplainer(lambda ts: ["not" in t and "good" in t for t in ts]),
    )
    first, _, last = explainer.words(text)
    assert explainer.measure(text, [first.to_dict()]).precision == pytest.approx(0.5, abs=0.04)
    assert explainer.measure(text, [first, last]).precision == 1
    assert explainer.flips(text) == [first, last]
    with pytest.raises(FastAnchorsError, match="no word 'so' from character 0 to 2"):
        explainer.measure(text, [{"word": "so", "start": 0, "end": 2}])


def test_no_example_is_shown_twice():
    check = TextExplainer(contains("good")).measure("good film", [])
    assert sorted(check.agreeing) == ["good UNK", "good film"]
    assert sorted(check.disagreeing) == ["UNK UNK", "UNK film"]


def test_the_promise_holds_where_rules_lie_just_below_the_target():
    def model(texts):  # with "key" kept, 243 of 256 patterns hold, which is 0.949
        kept = [[word != "UNK" for word in text.split()] for text in texts]
        return [k[0] and sum(bit << n for n, bit in enumerate(k[1:9])) >= 13 for k in kept]

    text = " ".join(["key", *(f"w{number}" for number in range(15))])
    results = [TextExplainer(model).explain(text, seed=seed) for seed in range(100)]
    assert all(result.status == "certified" for result in results)
    helpful = {f"w{number}" for number in range(8)}
    wrong = [r for r in results if not helpful & {word for word, _, _ in spans(r)}]
    assert len(wrong) <= 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (" \n", "is empty"),
        ("?!", "has no words"),
        (b"good", "A text is a str"),
        (None, "A text is a str"),
        pytest.param("a " * 20_001, "20,001 words, but the limit is 20,000", id="words"),
        pytest.param("a" * 400_001, "the limit is 400,000", id="characters"),
    ],
)
def test_a_bad_text_is_refused_with_its_cause(text, message):
    with pytest.raises(FastAnchorsError, match=message):
        TextExplainer(contains("a")).explain(text)


def test_a_tables_bank_is_refused(bank):
    with pytest.raises(FastAnchorsError, match="holds tabular inputs"):
        TextExplainer(contains("a")).explain("a b", bank)


def test_explaining_without_a_bank_needs_no_torch():
    code = (
        "import sys; from fastanchors_core import TextExplainer;"
        "TextExplainer(lambda ts: ['a' in t for t in ts]).explain('a b');"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


class SlowModel:
    inputs_per_call = 20

    def __init__(self):
        self.calls = []

    def predict(self, texts):
        self.calls.append(len(texts))
        return ["good" in text for text in texts]


@pytest.mark.parametrize(("words", "most"), [(10, 20), (100, 5)])
def test_a_slow_model_gets_small_calls_and_smaller_ones_for_long_texts(words, most):
    explainer, text = (
        TextExplainer(model := SlowModel(), units="words"),
        "good" + " word" * (words - 1),
    )
    model.calls.clear()
    assert [word.word for word in explainer.explain(text).conditions] == ["good"]
    assert [word.word for word in explainer.flips(text)] == ["good"]
    assert model.calls[0] <= SlowModel.inputs_per_call  # with the copies that rule out chance
    assert max(model.calls[1:]) == most


def test_a_models_limit_on_inputs_holds_outside_searches_too():
    model = SlowModel()
    model.inputs_per_call = 3
    assert TextExplainer(model).predict(["good", "bad"] * 4) == [True, False] * 4
    assert max(model.calls) == 3


def test_measuring_a_slow_model_reports_its_progress():
    told, quick = [], TextExplainer(SlowModel().predict.__call__)
    slow = TextExplainer(SlowModel()).measure(
        "a good film", [], samples=50, progress=lambda *done: told.append(done)
    )
    assert told == [(20, 50), (40, 50)]
    assert slow == quick.measure("a good film", [], samples=50)


def test_a_long_text_in_which_every_word_counts_a_little_gets_no_endless_rule():
    weights = np.random.default_rng(0).laplace(size=300)
    words = np.array([f"w{n}" for n in range(300)])
    weights *= np.sign(weights.sum())

    def adds_up(texts):
        kept = np.array([np.isin(words, text.split()) for text in texts])
        return kept @ weights > weights.sum() / 2

    result = TextExplainer(adds_up, units="words").explain(" ".join(words))
    assert result.status == "certified"
    assert len(result.conditions) < 30


def test_a_stopped_search_keeps_the_best_rule_that_it_has_sampled():
    explainer = TextExplainer(SlowModel())
    whole = explainer.explain(text := "a good film with a long and winding plot")
    result = explainer.explain(text, max_samples=whole.samples - 25)
    assert (result.status, result.conditions) == ("stopped", whole.conditions)


def test_underscores_count_only_inside_a_word():
    words = TextExplainer(SlowModel()).words("__init__ of snake_case")
    assert [word.word for word in words] == ["init", "of", "snake_case"]
