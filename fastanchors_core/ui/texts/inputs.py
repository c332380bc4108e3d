"""The text to explain: the paper's example, a test sentence, a typed text or an upload."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.domains.text.words import MAX_WORDS
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.base import class_names_of
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.text import DEFAULT_MASK, TextExplainer, item_of
from fastanchors_core.models.scorer import Score, top_score
from fastanchors_core.plots.views.text import TextView
from fastanchors_core.readers.files import read_lines
from fastanchors_core.support.shell import quoted
from fastanchors_core.types import Label
from fastanchors_core.ui.explain.protocol import Case
from fastanchors_core.ui.runtime.memory import remembered, remembered_last
from fastanchors_core.ui.runtime.tasks import awaited
from fastanchors_core.ui.widgets import (
    choose_number,
    choose_way,
    in_chosen_encoding,
    kept_upload,
    passes_filters,
    upload_place,
)
from fastanchors_core.workspace.workspace import Workspace

PAPER_PROTOTYPE = "This is the best movie that I've ever seen."
PAPER_INPUT = "He was really nice today and helped me a lot."
_OPENING_REVIEW = 7  # "terrific" is lent to "excellent", which stays in the rule
_MANY_WORDS = 60
_COMPARED = 8  # matches, of which a filter lands on the clearest
_MOST_TRIED = 200  # sentences per press of "Next match", since a slow model is asked about each


class TextPicker:
    """The demo's test sentences, or own texts. It holds nothing of any visitor's choices."""

    def __init__(self, source: Workspace) -> None:
        assert isinstance(source.explainer, TextExplainer)
        assert isinstance(source.inputs, list)
        self.explainer, self._source, self._texts = source.explainer, source, source.inputs
        self._is_demo, options = source.is_demo, source.options
        self._has_sentences = self._is_demo and source.demo_kind != "full"
        self._mask = None if options.get("language_model") else options.get("mask", DEFAULT_MASK)
        known = [None] * len(self._texts) if source.outcomes is None else source.outcomes
        self._truths: list[Any] = [None if pd.isna(truth) else truth for truth in known]
        self._classes = sorted({*self._truths} - {None}, key=str)
        self._key = "sentence" if self._is_demo else "own_text"
        self._labels: dict[int, Label] = {}
        self._small_bank: RuleBank | None = None

    @property
    def _opening(self) -> int:
        return _OPENING_REVIEW if self._is_demo and not self._has_sentences else 0

    def pick(self) -> Case | None:
        """Draw the controls and return the text that they point at."""
        ways = [*(["Paper's example"] if self._has_sentences else []), "Choose", "Type", "Upload"]
        bar, source = choose_way(
            ways, key="input" if self._is_demo else "own_input", bind="query-params"
        )
        if source == "Choose":
            return self._choose(bar)
        if source == "Type":
            text = bar.text_area(
                f"Your text, up to {MAX_WORDS:,} words. It is not kept in the link.",
                "The plot is thin, but the acting is wonderful.",
                key="typed",
                persist_state="session",
                height=68,
            )
            return self._case(text, "a typed text")
        if source == "Upload":
            return self._upload(bar)
        return replace(self._case(PAPER_INPUT, "the paper's example"), own_bank=self._paper_bank)

    def _paper_bank(self) -> tuple[RuleBank | None, str]:
        st.caption(
            "Here a bank of just the paper's own prototype stands in for the pretrained one."
            + (
                " The forest misreads this example; DistilBERT shows it as the paper does."
                if self._source.demo_kind == "rf"
                else ""
            )
        )
        explainer = self.explainer
        with st.container():  # there even when empty, so that the next run moves nothing below
            self._small_bank = self._small_bank or awaited(
                "paper-bank",
                id(self),
                "Finding the prototype's rule",
                lambda report: explainer.pretrain([PAPER_PROTOTYPE], progress=report),
            )
        code = f"explainer.pretrain([{PAPER_PROTOTYPE!r}])"
        return self._small_bank, code if self._small_bank else "None"

    def _choose(self, bar: Any) -> Case:
        noun = "test sentence" if self._has_sentences else "review" if self._is_demo else "text"
        number = choose_number(
            bar,
            self._source,
            noun.capitalize(),
            self._key,
            opening=self._opening,
            class_names=self._classes,
            advance=self._advance,
        )
        case = replace(
            self._case(self._texts[number], f"{noun} {number}"), truth=self._truths[number]
        )
        if self._has_sentences:
            return case
        return replace(
            case, code=f"demo.test.texts[{number}]" if self._is_demo else f"--row {number}"
        )

    def _advance(self, step: int) -> None:
        """Go to the next text that matches the filters. With no step, to a clear one if near."""
        state = st.session_state
        matches = self._matches(state.get(self._key, self._opening) + step)
        if near := list(islice(matches, 1 if step else _COMPARED)):
            state[self._key] = max(near, key=self._clearness)

    def _matches(self, first: int) -> Iterator[int]:
        for ahead in range(min(_MOST_TRIED, len(self._texts))):
            number = (first + ahead) % len(self._texts)
            with suppress(FastAnchorsError):  # an empty or overlong text matches nothing
                if number not in self._labels:
                    (self._labels[number],) = self.explainer.predict([self._texts[number]])
                if passes_filters(self._source, self._labels[number], self._truths[number]):
                    yield number

    def _score(self, text: str, label: Label) -> Score | None:
        return top_score(self._source.model, [text], label, class_names_of(self.explainer))

    def _clearness(self, number: int) -> tuple[bool, float]:
        score = self._score(self._texts[number], self._labels[number])
        return self._labels[number] == self._truths[number], score.value if score else 0.0

    def _upload(self, bar: DeltaGenerator) -> Case | None:
        with upload_place(bar, "text-file"):
            upload = kept_upload("A plain text file", "text-file")
        if upload is None:
            return None

        def read(encoding: str | None) -> list[str]:
            key, content = (upload.file_id, encoding), upload.getvalue()
            return remembered_last("lines", key, lambda: read_lines(content, upload.name, encoding))

        lines = in_chosen_encoding(upload, read, st.container())
        if len(lines) == 1 or bar.toggle(
            "The whole file is one text", key=f"whole-{upload.file_id}", persist_state="session"
        ):
            return self._case("\n".join(lines), upload.name)
        label = f"Text of the file, one per line: 0 to {len(lines) - 1}"
        number = bar.number_input(
            label, 0, len(lines) - 1, key=upload.file_id, persist_state="session", width=300
        )
        return self._case(lines[number], f"text {number} of {upload.name}")

    def _case(self, text: str, name: str) -> Case:
        def predict() -> tuple[Label, Score | None]:
            (label,) = self.explainer.predict([text])
            return label, self._score(text, label)

        item = remembered("text", (self._source.key, text), lambda: item_of(self.explainer, text))
        label, score = remembered("prediction", (self._source.key, text), predict)
        view, is_large = TextView(item, self._mask), len(item.words) > _MANY_WORDS
        code = repr(text) if self._is_demo else quoted(f"--text={text}")
        return Case(
            (text, item.units),
            f"{self._source.heading}: {name}",
            name,
            text,
            view,
            code,
            label,
            score,
            None,
            is_large,
        )
