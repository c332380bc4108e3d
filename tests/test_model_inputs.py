"""A function for texts or pictures gets its inputs as the user wrote them, or is refused."""

import re

import numpy as np
import pytest
from PIL import Image

from fastanchors_core import FastAnchorsError, ImageExplainer, TextExplainer
from fastanchors_core.domains.text.words import Text
from fastanchors_core.plots.views.text import TextView
from fastanchors_core.support.pixels import read_pixels
from fastanchors_core.workspace.text import own_texts

COLOURS = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    "picture",
    [
        COLOURS / 255,
        COLOURS * np.uint16(257),
        COLOURS.astype(int),
        COLOURS[..., 0],
        COLOURS[..., :1] / 255,
        np.insert(COLOURS, 3, 255, axis=2),
    ],
    ids=["fractions", "uint16", "int64", "grey", "one channel", "alpha"],
)
def test_an_array_of_another_form_is_refused_with_a_remedy_that_works(picture):
    seen = []
    explainer = ImageExplainer(lambda batch: seen.append(batch) or [0] * len(batch))
    for call in (
        lambda: explainer.explain(picture),
        lambda: explainer.explain_many(picture[None]),
        lambda: explainer.pretrain([picture]),
        lambda: explainer.measure(picture, []),
        lambda: explainer.flips(picture),
        lambda: explainer.predict([picture]),
    ):
        with pytest.raises(FastAnchorsError, match="gets uint8 arrays") as refusal:
            call()
    assert not seen
    remedy = re.search(r"picture with (.*)\. If .* gives it (.*)\.$", str(refusal.value))
    names = {"np": np, "picture": picture}
    for code in remedy[1].split(" and then "):
        names["picture"] = eval(code, names)
    explainer.predict([names["picture"]])
    names["batch"] = seen[0]
    for code in remedy[2].split(" and then "):
        names["batch"] = eval(code, names)
    assert names["batch"] == pytest.approx(picture[None])


def test_mode_i_is_read_as_pillow_converts_it():
    image = Image.fromarray(COLOURS[..., 0]).convert("I")
    assert (read_pixels(image) == np.array(image.convert("RGB"))).all()
    assert (read_pixels(image.point(lambda grey: grey * 257)) == read_pixels(image)).all()
    with pytest.raises(FastAnchorsError, match="int32 values from -"):
        read_pixels(image.point(lambda grey: grey - 300))


@pytest.mark.parametrize(
    "separator", [" [SEP] ", "</s></s>", "<|im_end|>\n<|im_start|>user\n", " [/INST]", "\t"]
)
def test_a_pair_keeps_its_separator(separator):
    explainer = TextExplainer(lambda texts: ["not" in t.split(separator)[1] for t in texts])
    text = f"a dog runs{separator}it does not run"
    assert " ".join(w.word for w in explainer.words(text)) == "a dog runs it does not run"
    assert [word.word for word in explainer.explain(text).conditions] == ["not"]


def test_other_brackets_hold_words():
    words = TextExplainer(len).words("[URGENT] a <b>sep</b>")
    assert [word.word for word in words] == ["URGENT", "a", "b", "sep", "b"]


def test_a_special_token_can_be_the_mask():
    explainer = TextExplainer(lambda texts: ["good" in t for t in texts], mask="[MASK]")
    result = explainer.explain("good film")
    assert ([word.word for word in result.conditions], result.masked_label) == (["good"], False)
    view = TextView(Text.read("good film"), "[MASK]")
    drawn = view.draw_samples(["good [MASK]"], result.conditions)
    assert 'fa-hidden">MASK' in drawn


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda texts: texts["age"], "raised TypeError"),
        (lambda texts: "good", "one label, or one row of class scores"),
        (lambda texts: [0.3] * len(texts), "a regression or a probability"),
    ],
)
def test_a_wrong_model_is_refused_on_the_users_own_text(model, message):
    explainer = TextExplainer(model)
    with pytest.raises(FastAnchorsError, match=message):
        explainer.explain("a good film")
    with pytest.raises(FastAnchorsError, match=message):
        own_texts("reviews.txt", ["a good film", "a bad film"], None, model)


def test_one_odd_text_does_not_keep_a_file_from_loading():
    texts = ["no tab", "a dog\tno dog"]
    own = own_texts("pairs.txt", texts, None, lambda ts: [t.split("\t")[1] for t in ts])
    assert own.explainer.predict(texts[1:]) == ["no dog"]
