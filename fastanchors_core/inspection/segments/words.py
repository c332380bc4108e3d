"""Texts as a `Population`, which see for each method. A column is "contains this word"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from fastanchors_core.domains.text.words import Pattern, vocabulary_of
from fastanchors_core.inspection.segments.population import Extensions, Part
from fastanchors_core.types import BoolArray, Conditions, FloatArray, IntArray, Json

_FEWEST_TEXTS = 5  # of those that choose; a rarer word may be someone's name or number
_LACKING_COST = 3.0  # a word's absence says less than its presence
_CONTAINS, _LACKS = b"\0\1", b"\1\0"


@dataclass(frozen=True)
class HasWord:
    """The text contains this word, in any case, or it lacks it."""

    word: str
    is_present: bool

    def to_dict(self) -> Json:
        """The condition as plain JSON."""
        return {"word": self.word, "op": "contains" if self.is_present else "lacks"}


class Texts:
    """Texts of any length."""

    noun = "text"

    def __init__(self, texts: Sequence[str], special: Pattern) -> None:
        # The empty word is in every text, so that texts without any leave a vocabulary.
        counter = CountVectorizer(
            analyzer=lambda text: ["", *vocabulary_of(text, special)], dtype=np.float32
        )
        self._presence = counter.fit_transform(texts)
        self._words, self._numbers = counter.get_feature_names_out(), counter.vocabulary_
        self._hashes: IntArray = pd.util.hash_array(np.array(texts, dtype=object))
        self.width = self._presence.nnz // len(texts)

    def __len__(self) -> int:
        return int(self._presence.shape[0])

    def hashes(self) -> IntArray:
        return self._hashes

    def binned(self, choosing: IntArray, flags: BoolArray) -> "BinnedTexts":
        presence = self._presence[choosing]
        is_common = (presence.getnnz(axis=0) >= _FEWEST_TEXTS) & (self._words != "")
        return BinnedTexts(presence[:, is_common], self._words[is_common].tolist())

    def meeting(self, conditions: Conditions) -> BoolArray:
        meets = np.ones(len(self), dtype=bool)
        for one in _on_words(conditions):
            meets &= _has(self._presence, self._numbers[one.word]) == one.is_present
        return meets

    def phrases(self, conditions: Conditions) -> list[str]:
        return [f'the text {one.to_dict()["op"]} "{one.word}"' for one in _on_words(conditions)]


def _on_words(conditions: Conditions) -> list[HasWord]:
    return [one for one in conditions if isinstance(one, HasWord)]


def _has(presence: Any, word: int) -> BoolArray:
    return np.asarray(presence[:, [word]].toarray()[:, 0] > 0)


class BinnedTexts:
    """`presence` has a row per text, and a column for each of the `words`."""

    def __init__(self, presence: Any, words: list[str]) -> None:
        self._by_text, self._by_word, self._words = presence, presence.tocsc(), words
        self._columns = np.tile(np.arange(len(words)), 2)
        self._costs = np.log(len(words) + 1) + np.repeat([0, _LACKING_COST], len(words))

    def extensions(self, members: IntArray, flags: BoolArray, expected: FloatArray) -> Extensions:
        weights = np.column_stack([np.ones(len(members)), flags[members], expected[members]])
        containing, count = self._by_text[members].T @ weights, len(self._words)
        rows, hits, due = np.concatenate([containing, weights.sum(axis=0) - containing]).T

        def part(number: int) -> Part:
            return number % count, _CONTAINS if number < count else _LACKS

        return Extensions(self._columns, rows, hits, due, self._costs, part)

    def meeting(self, part: Part) -> BoolArray:
        return np.asarray(_has(self._by_word, part[0]) == (part[1] == _CONTAINS))

    def conditions(
        self, part: Part, among: BoolArray, flags: BoolArray, price: float
    ) -> Conditions:
        return (HasWord(self._words[part[0]], part[1] == _CONTAINS),)
