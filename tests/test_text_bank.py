"""Banks of texts, in DistilBERT's space."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from planted import timeless

from fastanchors_core import FastAnchorsError, RuleBank, TextExplainer
from fastanchors_core.demo import load_reviews
from fastanchors_core.demo.reviews import HUB_NAMES
from fastanchors_core.models.text.encoder import HubEncoder
from fastanchors_core.support.files import ASSETS

GOOD = {"best", "nice", "great", "wonderful", "superb"}
TEXTS = [
    "This is the best movie that I've ever seen.",
    "The train leaves at noon from the second platform.",
    "What a great and moving story about two brothers.",
]


def praises(texts):
    return [bool(GOOD & {*text.replace(".", " ").split()}) for text in texts]


@pytest.fixture(scope="module")
def explainer():
    return TextExplainer(praises)


@pytest.fixture(scope="module")
def text_bank(explainer):
    return explainer.pretrain(TEXTS)


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_the_papers_example(explainer, method):
    bank = explainer.pretrain(TEXTS[:1])
    result = explainer.explain(
        "He was really nice today and helped me a lot.", bank, method=method, reuse=False
    )
    (match,) = result.borrowed.matches
    assert (match.source.word, match.target.word, match.fate) == ("best", "nice", "moved")
    assert result.conditions == (match.target,)
    assert not result.reused


def test_retrieval_goes_by_meaning(explainer, text_bank):
    result = explainer.explain("The bus departs at nine.", text_bank, method="paper")
    assert result.borrowed.prototype_input.text == TEXTS[1]


def test_a_word_past_the_encoders_window_can_be_matched(explainer, text_bank):
    text = "the table stands in the room and " * 90 + "it is wonderful"
    result = explainer.explain(text, text_bank, reuse=False)
    assert [match.target.word for match in result.borrowed.matches] == ["wonderful"]


def test_a_bank_survives_saving_and_refreshing(explainer, text_bank, tmp_path):
    text_bank.save(tmp_path / "t.bank")
    loaded, text = RuleBank.load(tmp_path / "t.bank"), "A superb cast in a long film."
    results = [timeless(explainer.explain(text, one, reuse=False)) for one in (loaded, text_bank)]
    assert results[0] == results[1]
    opposite = TextExplainer(lambda texts: [not label for label in praises(texts)])
    with pytest.warns(UserWarning, match="prototypes alone"):
        assert [p.label for p in opposite.refresh(loaded).prototypes] == [False, True, False]


def test_past_the_limit_on_words_prototypes_still_lend(explainer, monkeypatch):
    monkeypatch.setattr("fastanchors_core.domains.text.domain._MOST_WORDS_FITTED", 10)
    bank = explainer.pretrain(TEXTS)
    assert "great" not in bank.arrays["words"]
    (match,) = explainer.explain(
        "What a superb story about two sisters.", bank, reuse=False
    ).borrowed.matches
    assert (match.source.word, match.target.word) == ("great", "superb")


def test_an_array_that_does_not_fit_is_refused(text_bank, tmp_path):
    text_bank.save(tmp_path / "t.bank")
    np.save(wrong := io.BytesIO(), np.zeros((1, 3)))
    with (
        zipfile.ZipFile(tmp_path / "t.bank") as old,
        zipfile.ZipFile(f := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, wrong.getvalue() if name == "rule_words.npy" else old.read(name))
    with pytest.raises(FastAnchorsError, match=r"damaged.*rule_words"):
        RuleBank.load(f)


def test_another_encoder_is_refused(text_bank):
    with pytest.raises(FastAnchorsError, match="built with the encoder 'distilbert/"):
        TextExplainer(praises, encoder="another/one").explain("nice", text_bank)


def test_a_bank_learns_words_from_texts_that_are_no_prototypes():
    """The deciding word has no flavour of its own, so only its entry can find it."""
    explainer = TextExplainer(lambda texts: ["table" in text for text in texts])
    others = [f"{n} people left {thing} there" for n in range(8) for thing in ("table", "chair")]
    bank = explainer.pretrain(TEXTS * 50 + others, n=1)
    assert "table" not in bank.prototypes[0].record
    weights = dict(zip(bank.arrays["words"], np.ptp(bank.arrays["word_weights"], 1), strict=True))
    assert max(weights, key=weights.get) == "table"


def test_a_bank_of_format_1_still_opens(explainer):
    bank = RuleBank.load(Path(__file__).parent / "banks" / "format-1-text.bank")
    result = explainer.explain("He was really nice today.", bank, reuse=False)
    assert [prototype.record for prototype in bank.prototypes] == TEXTS
    assert [match.target.word for match in result.borrowed.matches] == ["nice"]


@pytest.mark.parametrize("kind", ["bert", "llama"])
def test_the_slow_models_ship_banks_of_their_own_answers(kind):
    bank = RuleBank.load(ASSETS / "reviews" / f"{kind}.bank")
    assert HUB_NAMES[kind] in bank.provenance.model_fingerprint
    assert {prototype.label for prototype in bank.prototypes} == {"negative", "positive"}


def test_fast_embeds_no_text_unless_it_is_told_to_borrow(monkeypatch):
    demo = load_reviews("rf")
    text, bank = demo.test.texts[1000], demo.bank()

    def slowly(answer):
        model = type("Slow", (), {"inputs_per_call": 64, "predict": lambda _, some: answer(some)})
        return TextExplainer(model(), class_names=demo.class_names, model_id="forest")

    explainers = [demo.explainer, TextExplainer(lambda some: demo.model.predict(some))]
    explainers += map(slowly, (demo.model.predict, demo.model.predict_proba))
    assert all(one.explain(text, bank, reuse=False).borrowed for one in explainers)
    monkeypatch.setattr(HubEncoder, "encode", lambda *_: pytest.fail("A text was embedded."))
    for one in explainers:
        assert one.explain(text, bank) == one.explain(text)


def test_the_shipped_forest_bank_lends_within_the_class():
    demo = load_reviews("rf")
    bank = demo.bank()
    assert len(bank) == 2000
    for result in demo.explainer.explain_many(demo.test.texts[:10], bank, reuse=False):
        assert (result.status, result.borrowed.prototype_label) == ("certified", result.label)


def test_a_slow_build_can_be_stopped_within_one_search():
    class Slow:
        inputs_per_call = 8
        predict = staticmethod(lambda texts: sent.extend(texts) or praises(texts))

    def stop(done, total):
        if len(sent) > 60:
            raise InterruptedError(done)

    sent = []
    with pytest.raises(InterruptedError, match="0"):
        TextExplainer(Slow()).pretrain(TEXTS[:1], progress=stop)


def test_extending_adds_a_prototype_that_lends_and_keeps_the_word_weights(
    explainer, text_bank, tmp_path
):
    explainer.extend(text_bank, [*TEXTS, "A superb goal won the match."]).save(tmp_path / "t.bank")
    grown = RuleBank.load(tmp_path / "t.bank")
    assert grown.prototypes[:3] == text_bank.prototypes and len(grown) == 4
    assert (grown.arrays["projection"] == text_bank.arrays["projection"]).all()
    lent = explainer.explain("A nice goal won the game.", grown, reuse=False).borrowed
    assert [(lent.prototype, m.source.word, m.target.word) for m in lent.matches] == [
        (3, "superb", "nice")
    ]
    assert len(explainer.extend(None, TEXTS)) == 1
    assert len(explainer.extend(text_bank, TEXTS)) == 3
    with pytest.raises(FastAnchorsError, match="cannot be extended here"):
        TextExplainer(praises).extend(text_bank, ["Another model."])
