"""Texts, their conditions and their arrays as a bank stores them."""

from collections.abc import Sequence
from typing import Any

from fastanchors_core.domains.text.words import WordCondition, phrases
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import Arrays, Conditions, Json


class StoredTexts:
    """Checks a text bank's entries. See `StoredForm`."""

    def __init__(self, signature: Json) -> None:
        if not isinstance(signature["encoder"], str):
            raise ValueError(f"its encoder is {brief(signature['encoder'])}")
        self._text = ""

    def check_record(self, record: Any) -> None:
        if not isinstance(record, str):
            raise ValueError(f"{brief(record)} is no text")
        self._text = record

    def condition(self, data: Any) -> WordCondition:
        try:
            word = WordCondition.from_dict(data)
        except FastAnchorsError as error:
            raise ValueError(f"{brief(data)} is no condition") from error
        if self._text[word.start : word.end] != word.word:
            raise ValueError(f"{brief(data)} is no word of its text")
        return word

    def check_arrays(self, arrays: Arrays, rules: Sequence[Conditions], width: int) -> None:
        classes, words = len(arrays["labels"]), len(arrays["words"])
        expected = {
            "labels": ("U", (max(classes, 2),)),
            "words": ("U", (words,)),
            "word_weights": ("f", (words, classes)),
            "projection": ("f", (width + 1, classes)),
            "constants": ("f", (2, classes)),
            "rule_words": ("f", (sum(map(len, rules)), width)),
        }
        for name, form in expected.items():
            if (arrays[name].dtype.kind, arrays[name].shape) != form:
                raise ValueError(f"its array {name} does not fit its prototypes")

    def describe(self, record: Any) -> str:
        return " ".join(record.split())

    def real_data(self, inputs: int, conditions: Conditions, arrays: Arrays) -> str:
        texts, words = f"{inputs:,} of your texts", len(arrays["words"])
        if "least_texts" not in arrays:
            return f"{texts}, and {words:,} words from others, even those that only one text has"
        return f"{texts}, and {words:,} words that at least {arrays['least_texts']} texts share"

    def phrases(self, conditions: Conditions) -> list[str]:
        return phrases(conditions)
