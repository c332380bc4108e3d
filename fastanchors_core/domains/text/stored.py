"""Texts, their conditions and their arrays as a bank stores them."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from pydantic import StrictStr, TypeAdapter

from fastanchors_core.domains.text.words import Units, WordCondition, phrases
from fastanchors_core.errors import brief
from fastanchors_core.types import Arrays, Conditions, FloatArray, Json

_TEXT = TypeAdapter(StrictStr)


class StoredTexts:
    """Checks a text bank's entries. See `StoredForm`."""

    noun: ClassVar[str] = "text"
    feature: ClassVar[str] = "word"

    def __init__(self, signature: Json) -> None:
        _TEXT.validate_python(signature["encoder"])
        TypeAdapter(Units).validate_python(signature.get("units", "words"))

    def conditions(self, record: Any, stored: Sequence[Any]) -> Conditions:
        text, words = _TEXT.validate_python(record), tuple(map(WordCondition.from_dict, stored))
        if strays := [word for word in words if text[word.start : word.end] != word.word]:
            raise ValueError(f"{brief(strays[0].to_dict())} is no word of its text")
        return words

    def input_key(self, record: Any) -> Any:
        return record

    def rule_key(self, conditions: Conditions, embedding: FloatArray) -> Hashable:
        return frozenset(phrases(conditions))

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
