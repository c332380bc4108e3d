"""Texts, behind the `Domain` protocol."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fastanchors_core.domains.masking import MaskNeighbourhood
from fastanchors_core.domains.protocol import Arrays, Lesson, Reach
from fastanchors_core.domains.rules import listed_conditions
from fastanchors_core.domains.text.lexicon import Lexicon, fit_lexicon
from fastanchors_core.domains.text.replacing import Replacer
from fastanchors_core.domains.text.words import Text, WordCondition, on_words, phrases
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.search.effort import Effort
from fastanchors_core.types import BoolArray, Condition, Conditions, FloatArray, Json, Label

_ENCODED_AT_ONCE = 512
_USUAL_WORDS = 25  # a slow model gets fewer texts per call once they are longer
_CALL_IF_FILLED = 128


class Encoder(Protocol):
    """Embeds texts and their words, each as a vector of length 1."""

    @property
    def name(self) -> str:
        """What banks record."""

    def encode(
        self, texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]]
    ) -> list[tuple[FloatArray, FloatArray]]:
        """For each text: its vector, and one per span of characters."""


@dataclass(frozen=True, eq=False)
class TextDomain:
    """One way to hide words, and one encoder. See `Domain` for each method."""

    replacer: Replacer
    encoder: Encoder
    window_end: Callable[[str], int | None] | None  # where the model stops reading a text
    effort: Effort
    lexicon: Lexicon | None = None
    rule_words: Mapping[tuple[Text, Condition], FloatArray] = field(default_factory=dict)

    name = "text"
    fingerprint = answers_digest = ""  # there is no reference data
    reuses_rules = False

    @property
    def neighbourhood_name(self) -> str:
        return self.replacer.name

    @property
    def signature(self) -> Json:
        return {"encoder": self.encoder.name}

    def read(self, x: Any) -> Text:
        return Text.read(x)

    def read_many(self, xs: Any) -> list[Text]:
        if isinstance(xs, str | bytes | Mapping | pd.DataFrame) or not isinstance(xs, Iterable):
            raise FastAnchorsError(f"Expected a list or a Series of texts, but got {brief(xs)}.")
        items = []
        for number, x in enumerate(xs):
            try:
                items.append(Text.read(x))
            except FastAnchorsError as error:
                raise FastAnchorsError(f"Text number {number}: {error}") from None
        return items

    def read_conditions(self, conditions: Any) -> Conditions:
        return tuple(dict.fromkeys(on_words(listed_conditions(conditions))))

    def batches(self, items: Sequence[Text]) -> Iterator[tuple[list[int], Any]]:
        yield list(range(len(items))), [item.text for item in items]

    def call_size(self, item: Text, asked: int | None) -> int | None:
        size = asked or (_CALL_IF_FILLED if self.replacer.is_random else None)
        return size and max(2, size * _USUAL_WORDS // max(len(item.words), _USUAL_WORDS))

    def blank(self, item: Text) -> Text | None:
        if self.replacer.is_random:
            return None
        nothing_kept = np.zeros((1, len(item.words)), dtype=bool)
        return Text(self.replacer(item, nothing_kept, np.zeros(1, dtype=np.uint64))[0])

    def to_record(self, item: Text) -> str:
        return item.text

    def from_records(self, records: Sequence[Any], signature: Json) -> list[Text]:
        if signature["encoder"] != self.encoder.name:
            raise FastAnchorsError(
                f"This bank was built with the encoder {brief(signature['encoder'])}, but the "
                f"explainer has {brief(self.encoder.name)}. Give the explainer the bank's encoder, "
                "or build a new bank."
            )
        return [Text(record) for record in records]

    def notes(self, item: Text) -> list[str]:
        end = self.window_end(item.text) if self.window_end else None
        unseen = [] if end is None else [word for word in item.words if word.end > end]
        if not unseen:
            return []
        return [
            f"The text is longer than the model's window: it never saw the last {len(unseen):,} "
            f"of {len(item.words):,} words, from {phrases(unseen[:1])[0]} at character "
            f"{unseen[0].start:,} on."
        ]

    def around(
        self, item: Text, label: Label, fine: bool, borrowed: Conditions
    ) -> MaskNeighbourhood:
        guess = None
        if fine and self.lexicon:
            guess = self.lexicon.guess(item, self._encoding(item)[1], str(label))
        render = partial(self.replacer, item)
        return MaskNeighbourhood(item.words, render, guess, self.replacer.is_random)

    def embed(self, items: Sequence[Text]) -> FloatArray:
        if len(items) == 1:
            return self._encoding(items[0])[0][None]
        # Half precision halves a bank's size, and is plenty for finding the nearest.
        return np.array([whole for whole, _ in self._encodings(items)], dtype=np.float16)

    def _encoding(self, item: Text) -> tuple[FloatArray, FloatArray]:
        """Kept on the item, so that one explanation encodes once and the next starts cold."""
        if item.encoding.get("by") != self.encoder.name:
            item.encoding.update(by=self.encoder.name, vectors=next(self._encodings([item])))
        vectors: tuple[FloatArray, FloatArray] = item.encoding["vectors"]
        return vectors

    def _encodings(self, items: Sequence[Text]) -> Iterator[tuple[FloatArray, FloatArray]]:
        for start in range(0, len(items), _ENCODED_AT_ONCE):
            part = items[start : start + _ENCODED_AT_ONCE]
            spans = [[(word.start, word.end) for word in item.words] for item in part]
            yield from self.encoder.encode([item.text for item in part], spans)

    def study(self, lessons: Sequence[Lesson]) -> Arrays:
        vectors = [words for _, words in self._encodings([lesson.item for lesson in lessons])]
        rule_words = [
            words[[lesson.item.words.index(condition) for condition in lesson.conditions]]
            for lesson, words in zip(lessons, vectors, strict=True)
        ]
        return {
            **fit_lexicon(lessons, vectors).to_arrays(),
            "rule_words": np.concatenate(rule_words).astype(np.float16),
        }

    def informed_by(
        self, arrays: Arrays, items: Sequence[Text], rules: Sequence[Conditions]
    ) -> "TextDomain":
        keys = [(item, word) for item, rule in zip(items, rules, strict=True) for word in rule]
        rule_words = dict(zip(keys, arrays["rule_words"].astype(np.float32), strict=True))
        return replace(self, lexicon=Lexicon.from_arrays(arrays), rule_words=rule_words)

    def nearest_condition(
        self, source: Condition, prototype: Text, item: Text, offered: Sequence[Condition]
    ) -> tuple[int, float] | None:
        if prototype == item:
            return (offered.index(source), 0.0) if source in offered else None
        offsets = self._encoding(item)[1] - self.rule_words[prototype, source]
        distances = np.linalg.norm(offsets, axis=1)
        return int(distances.argmin()), float(distances.min())

    def holds(self, conditions: Sequence[Condition], item: Text) -> BoolArray:
        return np.array([condition in item.words for condition in conditions], dtype=bool)

    def is_portable(self, conditions: Conditions) -> bool:
        return False

    def base_rate(self, label: Label) -> None:
        return None

    def reach(self, conditions: Conditions, label: Label) -> Reach:
        return Reach(0.5 ** len(conditions))

    def sample(
        self, item: Text, conditions: Conditions, count: int, rng: np.random.Generator
    ) -> Any:
        around = self.around(item, "", False, ())
        rule = tuple(_place_of(word, item) for word in on_words(conditions))
        return around.inputs(around.draw(rule, count, rng).codes)

    def pick(self, batch: Any, positions: Sequence[int]) -> Any:
        return [batch[position] for position in positions]

    def phrases(self, conditions: Conditions) -> list[str]:
        return ["the text keeps " * (not n) + word for n, word in enumerate(phrases(conditions))]

    def count_features(self, conditions: Conditions) -> int:
        return len(conditions)


def _place_of(word: WordCondition, item: Text) -> int:
    if word not in item.words:
        raise FastAnchorsError(
            f"The text has no word {word.word!r} from character {word.start} to {word.end}; it has "
            f"{item.text[word.start : word.end]!r} there. explainer.words(text) lists its words."
        )
    return item.words.index(word)
