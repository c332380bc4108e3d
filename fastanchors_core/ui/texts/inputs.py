"""Part 1 for texts: the paper's example, a test sentence, a typed text or an upload."""

from dataclasses import replace
from typing import Any

import streamlit as st

from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.demo import ReviewsDemo
from fastanchors_core.demo.reviews import TEXT_MODEL_TITLES
from fastanchors_core.domains.text.words import MAX_WORDS, words_of
from fastanchors_core.plots.texts import TextView
from fastanchors_core.readers.texts import read_lines
from fastanchors_core.types import Label
from fastanchors_core.ui.domain_page import Case
from fastanchors_core.ui.parts.choosing import choose_number, kept_upload, passes_filters
from fastanchors_core.ui.parts.waiting import awaited
from fastanchors_core.ui.tasks import remembered

PAPER_PROTOTYPE = "This is the best movie that I've ever seen."
PAPER_INPUT = "He was really nice today and helped me a lot."
OPENING_SENTENCE = 0
_MANY_WORDS = 60
_MOST_TRIED = 200  # sentences per press of "Next match", since a slow model is asked about each


class TextPicker:
    """The demo's test sentences. It holds nothing of any visitor's."""

    def __init__(self, demo: ReviewsDemo, mask: str | None) -> None:
        self._demo, self._mask = demo, mask
        self._labels: dict[int, Label] = {}
        self._small_bank: RuleBank | None = None

    def pick(self) -> Case | None:
        """Draw the controls and return the text that they point at."""
        bar = st.container(horizontal=True, vertical_alignment="bottom")
        source = bar.segmented_control(
            "Text",
            ["Paper's example", "Choose", "Type", "Upload"],
            default="Paper's example",
            required=True,
            key="input",
            bind="query-params",
        )
        if source == "Choose":
            return self._choose(bar)
        if source == "Type":
            text = st.text_area(
                f"Your text, up to {MAX_WORDS:,} words. It is not kept in the link.",
                "The plot is thin, but the acting is wonderful.",
                key="typed",
                persist_state="page",
            )
            return self._case(text, "a typed text")
        if source == "Upload":
            return self._upload()
        return replace(self._case(PAPER_INPUT, "the paper's example"), own_bank=self._paper_bank)

    def _paper_bank(self) -> tuple[RuleBank | None, str]:
        st.caption(
            "Here a bank of just the paper's own prototype stands in for the pretrained one."
            + " The forest misreads this example; DistilBERT shows it as the paper does."
            * (self._demo.kind == "rf")
        )
        explainer = self._demo.explainer
        self._small_bank = self._small_bank or awaited(
            "paper-bank",
            id(self),
            "Finding the prototype's rule",
            lambda report: explainer.pretrain([PAPER_PROTOTYPE], progress=report),
        )
        code = f"explainer.pretrain([{PAPER_PROTOTYPE!r}])"
        return self._small_bank, code if self._small_bank else "None"

    def _choose(self, bar: Any) -> Case:
        test = self._demo.test
        number = choose_number(
            bar,
            "Test sentence",
            "sentence",
            count=len(test.texts),
            opening=OPENING_SENTENCE,
            class_names=self._demo.class_names,
            advance=self._advance,
        )
        case = self._case(test.texts[number], f"test sentence {number}")
        return replace(case, truth=test.outcomes[number])

    def _advance(self, step: int) -> None:
        """Go to the first sentence that matches the filters, at least `step` after this one."""
        test, state = self._demo.test, st.session_state
        for ahead in range(step, _MOST_TRIED):
            number = (state["sentence"] + ahead) % len(test.texts)
            if number not in self._labels:
                (self._labels[number],) = self._demo.explainer.predict([test.texts[number]])
            if passes_filters(self._labels[number], test.outcomes[number]):
                state["sentence"] = number
                return

    def _upload(self) -> Case | None:
        upload = kept_upload("A plain text file", "text-file")
        if upload is None:
            return None
        lines = remembered(
            "lines", upload.file_id, lambda: read_lines(upload.getvalue(), upload.name)
        )
        if len(lines) == 1 or st.toggle("The whole file is one text"):
            return self._case("\n".join(lines), upload.name)
        label = f"Text of the file, one per line: 0 to {len(lines) - 1}"
        number = st.number_input(label, 0, len(lines) - 1, key=upload.file_id, width=300)
        return self._case(lines[number], f"text {number} of {upload.name}")

    def _case(self, text: str, name: str) -> Case:
        demo = self._demo

        def predict() -> tuple[Label, float]:
            demo.explainer.words(text)  # refuses an empty or overlong text
            scores = demo.model.predict_proba([text])[0]
            return demo.class_names[scores.argmax()], float(scores.max())

        label, score = remembered("prediction", (demo.kind, text), predict)
        title = f"{TEXT_MODEL_TITLES[demo.kind]} on film reviews: {name}"
        view, is_large = TextView(text, self._mask), len(words_of(text)) > _MANY_WORDS
        return Case(text, title, text, view, repr(text), label, score, None, is_large)
