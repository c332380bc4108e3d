"""The Text page, driven by Streamlit's AppTest."""

from functools import partial

import pytest
import streamlit as st
import visiting
from visiting import errors_of, open_part, python_lines, text_of

from fastanchors_core import FastAnchorsError

visit = partial(visiting.visit, "text", text_model="Random forest")


def test_it_opens_on_the_papers_example():
    app = visiting.visit("text")
    assert errors_of(app) == []
    names = {}
    exec(python_lines(app), names)
    matches = names["result"].borrowed.matches
    assert ("best", "nice") in [(match.source.word, match.target.word) for match in matches]
    assert "1best" in text_of(app, "fa-pairs")
    assert names["result"].label == "positive"
    assert "Start the race" in [button.label for button in open_part(app, "Race").button]


def test_a_test_sentence_borrows_from_the_pretrained_bank_and_words_switch():
    app = visit(input="Choose")
    assert "demo.bank()" in python_lines(app)
    assert "Prototype" in text_of(app, "fa-pairs")
    assert text_of(open_part(app, "Race"), "fa-race").count("×") == 3
    open_part(app, "Own rule").pills[0].set_value([0, 1, 2]).run()
    assert errors_of(app) == []
    assert "Coverage12.5%" in text_of(app, "fa-own-rule")


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "is empty"), ("a " * 20_001, "limit is 20,000")],
    ids=["empty", "long"],
)
def test_a_bad_text_gets_a_plain_message(text, message):
    (error,) = errors_of(visit(input="Type", bank="None").text_area[0].set_value(text).run())
    assert message in error


def test_a_full_review_shows_its_passages_and_takes_an_own_rule():
    app = visit(text_model="Linear, on full reviews", part="Details")
    assert errors_of(app) == []
    assert "wherever they occur" in text_of(app, "fa-rule")
    assert len(text_of(app, "fa-lending")) < 2500 < len(text_of(app, "The model predicts"))
    open_part(app, "Own rule").multiselect[0].set_value([0]).run()
    assert errors_of(app) == [] and "fresh samples" in text_of(app, "fa-own-rule")


def test_a_text_with_too_many_words_for_vanilla_still_has_a_race():
    app = visit(text_model="Linear, on full reviews", input="Type", bank="None", part="Race")
    app.text_area[0].set_value(" ".join(["worst", *(f"w{n}" for n in range(1100))])).run()
    next(button for button in app.button if button.label == "Start the race").click().run()
    assert errors_of(app) == []
    assert "“vanilla” cannot run" in text_of(app) and "fast, no bank" in text_of(app, "fa-replay")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_upload_in_any_usual_encoding(encoding):
    app = visit(input="Upload", bank="None")
    app.main.file_uploader[0].upload("t.txt", "a naïve bore\r\n\r\nfun\r\n".encode(encoding)).run()
    if encoding == "cp1252":
        assert "not in UTF" in errors_of(app)[0]
        app.main.pills[0].set_value("Windows-1252").run()
    assert errors_of(app) == []
    assert "x = 'a naïve bore'" in python_lines(app)
    for source in ("Type", "Upload"):
        app.segmented_control("input").set_value(source).run()
    assert "x = 'a naïve bore'" in python_lines(app)


def test_without_the_extra_it_shows_the_command(monkeypatch):
    monkeypatch.setattr("fastanchors_core.support.extras._is_there", lambda module: False)
    assert visit().code[0].value == "pip install torch transformers"


def test_without_the_encoder_the_forest_is_still_explained(monkeypatch):
    def offline(*arguments):
        raise FastAnchorsError("Check your network.")

    monkeypatch.setattr("fastanchors_core.models.text.encoder.load_hub_model", offline)
    st.cache_resource.clear()
    app = visit()
    (error,) = errors_of(app)
    assert "goes on without a bank" in error
    assert "bank = None" in python_lines(app)
