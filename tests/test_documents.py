"""Long texts: words with all their occurrences, sentences, and models with a window."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from planted import timeless

from fastanchors_core import FastAnchorsError, RuleBank, TextExplainer, Thresholded
from fastanchors_core.demo import load_reviews


def filler(count, start=0):
    """Sentences of ten distinct words."""
    return " ".join(f"w{n}{'.' if n % 10 == 9 else ''}" for n in range(start, start + count))


def needs(*words):
    return lambda texts: [all(word in text.lower() for word in words) for text in texts]


def kept(result):
    return [condition.word for condition in result.conditions]


class Windowed:
    """A slow model that reads the first 3,000 characters, and has scores."""

    inputs_per_call, classes_ = 64, np.array(["fine", "bad"])

    def __init__(self):
        self.seen = []

    def predict_proba(self, texts):
        self.seen += texts
        bad = np.array([0.2 + 0.7 * ("awful" in t[:3000] or "dire" in t[:3000]) for t in texts])
        bad += [len(text) % 7 / 1000 for text in texts]
        return np.column_stack([1 - bad, bad])

    def predict(self, texts):
        return self.classes_[self.predict_proba(texts).argmax(axis=1)]

    def seen_span(self, text):
        return 0, min(3000, len(text))


@pytest.mark.parametrize("length", [500, 5000])
def test_planted_words_are_found_with_all_their_spans_at_a_level_cost(length):
    text = f"<p>Awful</p> {filler(length)} an <b>awful</b> mess"
    result = TextExplainer(needs("awful", "mess")).explain(text)
    awful, _ = json.loads(json.dumps(result.to_dict()))["conditions"]
    assert (result.status, kept(result)) == ("certified", ["Awful", "mess"])
    assert [text[start:end] for start, end in awful["spans"]] == ["Awful", "awful"]
    assert [awful["start"], awful["end"]] == awful["spans"][0]
    assert result.neighbourhood == "document:mask-token:UNK" and "about 8 of" in result.notes[0]
    assert result.samples < 1200 and result.steps[-1].rule == result.conditions


def test_a_sample_keeps_the_rule_the_separators_and_about_eight_other_words():
    text, explainer = f"$5 {filler(300)} [SEP] never! {filler(99, 300)}", TextExplainer(needs("$5"))
    seen, start = [], text.index("never")
    watched = TextExplainer(lambda texts: seen.extend(texts) or needs("never")(texts))
    check = watched.measure(
        text, [{"word": "never", "start": start, "end": start + 5}], samples=300
    )
    assert all("[SEP] never" in sample for sample in seen[2:])
    assert np.mean([sample.count("w") for sample in seen[2:]]) == pytest.approx(8, abs=0.6)
    assert check.coverage == pytest.approx(8 / 404) and check.covers_input
    assert explainer.measure(text, explainer.words(text), samples=2).agreeing == [text]
    assert [word.word for word in explainer.flips(text)] == ["$", "5"]


@pytest.mark.parametrize(
    ("text", "word", "count"),
    [("spam " * 3000, "spam", 3000), ("电影很" * 40 + "好", "好", 1)],
    ids=["repeated", "unspaced"],
)
def test_odd_documents_get_the_right_spans(text, word, count):
    (condition,) = TextExplainer(needs(word)).explain(text).conditions
    assert [text[start:end] for start, end in condition.spans] == [word] * count


def test_the_units_can_be_chosen():
    text = f"{filler(100)} Mr. Li was awful, truly. {filler(100, 100)}"
    explainer = TextExplainer(needs("awful"), units="sentences")
    result = explainer.explain(text)
    (condition,) = result.to_dict()["conditions"]
    assert condition["sentence"] == "Mr. Li was awful, truly."
    assert explainer.measure(text, [condition], samples=20).precision == 1
    assert TextExplainer(needs("awful"), units="words").explain(text).coverage == 0.5
    short = TextExplainer(needs("so"), units="document").explain("so bad, so dull")
    assert short.conditions[0].spans == ((0, 2), (8, 10))
    with pytest.raises(FastAnchorsError, match=r'at most 1,000 .* Choose "document"'):
        TextExplainer(needs("a"), units="words").explain(filler(1001))


def test_a_slow_model_is_searched_by_sentences_and_within_its_window():
    model = Windowed()
    result = TextExplainer(model).explain(f"{filler(200)} awful {filler(900, 200)} dire")
    assert (result.status, kept(result)) == ("certified", ["awful"])
    assert result.samples == len(model.seen) < 500
    assert not any("dire" in text[:3000] for text in model.seen)
    assert "never saw the last" in result.notes[0]


def test_limits_hold_and_many_get_the_answers_of_one():
    explainer, text = TextExplainer(needs("w77", "w199")), filler(200)
    assert explainer.explain(text, max_conditions=1).status == "unreached"
    assert explainer.explain(text, max_samples=300).samples == 300
    texts = [text, "a short w199", filler(150)]
    assert list(map(timeless, explainer.explain_many(texts))) == [
        timeless(explainer.explain(one)) for one in texts
    ]


def test_the_promise_holds_where_one_word_lies_just_below_the_target():
    def model(texts):  # "key" alone holds unless "veto" is drawn, which is 8 in 141 times
        return ["key" in text and ("veto" not in text or "pardon" in text) for text in texts]

    text = f"key veto pardon {filler(137)}"
    results = [TextExplainer(model).explain(text, seed=seed) for seed in range(40)]
    assert sum(r.status == "certified" and "pardon" not in kept(r) for r in results) <= 2
    assert sum(kept(result) == ["key", "pardon"] for result in results) >= 30


def test_full_reviews_get_a_few_words_that_speak_for_their_label():
    demo = load_reviews("full")
    weights = dict(zip(demo.model[0].get_feature_names_out(), demo.model[1].coef_[0], strict=True))
    results = demo.explainer.explain_many(demo.test.texts[200:210])
    for result in results:
        sign = 1 if result.label == "positive" else -1
        assert 1 <= len(result.conditions) <= 5
        assert all(sign * weights[word] > 0 for word in kept(result))
    assert np.mean([result.samples for result in results]) < 1300


def test_a_bank_of_documents_is_saved_lends_and_is_audited(tmp_path):
    explainer = TextExplainer(lambda texts: ["superb" in t or "wonderful" in t for t in texts])
    dull = "the table stands in the room and a chair is near it. " * 7
    explainer.pretrain([f"{dull} It is superb, just superb."]).save(tmp_path / "d.bank")
    bank = RuleBank.load(tmp_path / "d.bank")
    result = explainer.explain(f"It is wonderful. {dull}", bank, reuse=False)
    (match,) = result.borrowed.matches
    assert (len(match.source.spans), kept(result)) == (2, [match.target.word])
    assert not explainer.audit(bank).rules["stale"].any()


def test_signs_decide_in_their_own_name():
    for text in (f"{filler(150)} $$$ {filler(150, 150)}", f"{filler(150)} win$$$ now"):
        assert kept(TextExplainer(needs("$$$")).explain(text)) == ["$$$"]


def test_sentences_end_where_a_reader_would_end_them():
    sentences = [
        "Dr. Li met Mr. Ng at the U.S. Army camp.<br /><br />",
        '"It was awful!"',
        "No. It cost $3.50, he said",
        "(A list follows.)",
        filler(60).replace(".", ""),
        "The end",
    ]
    text = "{}{} {}\n{} {} {}".format(*sentences)
    parts = TextExplainer(needs("awful"), units="sentences").words(text)
    assert [part.word for part in parts] == sentences


def test_a_rule_shows_its_whole_sentence_its_counts_and_no_control_characters():
    long = f"{filler(55).replace('.', 'ly')} \x1b[2J awful."
    result = TextExplainer(needs("awful"), units="sentences").explain(f"{long} {filler(90, 60)}")
    assert '\ufffd[2J awful."' in result.text
    text, explainer = f"Awful {filler(99)} awful awful", TextExplainer(needs("awful"))
    assert '"Awful" (3 times)' in explainer.explain(text).text
    each = [w for w in TextExplainer(len, units="words").words(text) if "wful" in w.word]
    assert explainer.measure(text, each, samples=2).coverage == pytest.approx(8 / 101)


def test_samples_grow_denser_where_a_few_words_leave_the_model_at_its_default():
    explainer = TextExplainer(lambda texts: ["zebra" in t and "stop" not in t for t in texts])
    text = f"zebra {filler(300)} stop"
    results = [explainer.explain(text, seed=seed) for seed in range(8)]
    assert [kept(result) for result in results] == [["stop"]] * 8
    check = explainer.measure(text, [])
    assert check.neighbourhood == results[0].neighbourhood != "document:mask-token:UNK"
    assert check.precision < 0.9 and "falls back on this class" in results[0].notes[0]


def test_an_answer_without_conditions_names_the_words_that_count_most():
    def scores(texts):
        bad = np.array([0.7 + 0.2 * ("dire" in t) + 0.1 * ("dull" in t) for t in texts]) - 0.01
        return np.column_stack([1 - bad, bad])

    result = TextExplainer(scores).explain(f"dull {filler(200)} dire")
    assert (result.status, result.conditions) == ("certified", ())
    assert 'What moves the model most towards 1: "dire", "dull".' in result.notes
    stopped = TextExplainer(Windowed()).explain(f"{filler(200)} awful", max_samples=1)
    assert stopped.text == "No rule found for the prediction bad"


def _unimplemented(texts):
    raise NotImplementedError


@pytest.mark.parametrize("classes", [None, ["bad", "good"]])
@pytest.mark.parametrize(
    "predict_proba",
    [
        _unimplemented,
        lambda texts: np.full((len(texts), 1), 0.9),
        lambda texts: [{"bad": 0.9, "good": 0.1}] * len(texts),
        lambda texts: np.array([[0.2, 0.8] if "w7 " in t else [0.4, 0.6] for t in texts]),
    ],
    ids=["raises", "one column", "dicts", "overruled"],
)
def test_scores_that_are_of_no_use_are_passed_over(predict_proba, classes):
    model = SimpleNamespace(
        predict=lambda texts: ["bad" if "awful" in text else "good" for text in texts],
        predict_proba=predict_proba,
        **({"classes_": np.array(classes)} if classes else {}),
    )
    explainer = TextExplainer(model, class_names={"bad": "B", "good": "G"})
    assert kept(explainer.explain(f"{filler(200)} awful")) == ["awful"]


def test_a_thresholded_function_is_searched_by_its_numbers():
    demo = load_reviews("full")
    text = demo.test.texts[200]
    function = Thresholded(lambda texts: demo.model.decision_function(texts), 0)
    assert kept(TextExplainer(function).explain(text)) == kept(demo.explainer.explain(text))


def test_what_cannot_be_done_on_a_document_names_the_cause():
    text, model = f"{filler(1200)} awful", needs("awful")
    with pytest.raises(FastAnchorsError, match="vanilla chooses among at most 1,000"):
        TextExplainer(model).explain(text, method="vanilla")
    rule = TextExplainer(model).explain(text).conditions
    with pytest.raises(FastAnchorsError, match="not one of its units, which are 'sentences'"):
        TextExplainer(model, units="sentences").measure(text, rule)
    with pytest.raises(FastAnchorsError, match="beyond the model's window"):
        TextExplainer(Windowed()).measure(text, rule)


def test_a_bank_takes_documents_of_one_word_and_counts_copies_once():
    asked = []
    explainer = TextExplainer(lambda texts: asked.extend(texts) or [1] * len(texts))
    bank = explainer.pretrain(["spam " * 100] * 200 + [filler(70), filler(70, 70)], 3)
    assert (len(bank), bank.provenance.build_samples) == (3, len(asked))
