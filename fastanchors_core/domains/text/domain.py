"""Texts, behind the `Domain` protocol."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fastanchors_core.domains.masked import Encoding, MaskedDomain, MaskNeighbourhood
from fastanchors_core.domains.protocol import LearnsFromSamples, Observations, listed_conditions
from fastanchors_core.domains.text.fills import Replacer
from fastanchors_core.domains.text.prior import WordPrior, fit_word_prior
from fastanchors_core.domains.text.words import Pattern, Text, WordCondition, on_words, phrases
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.search.guided.tuning import Tuning
from fastanchors_core.types import Arrays, Conditions, Json, Label

_WORDS_AT_ONCE = 10_000
_MOST_WORDS_FITTED = 250_000  # each takes 3 kB while the word weights are fitted
_USUAL_WORDS = 25  # a slow model gets fewer texts per call once they are longer
_CALL_IF_FILLED = 128


class Encoder(Protocol):
    """Embeds texts and their words, each as a vector of length 1."""

    @property
    def name(self) -> str:
        """What banks record."""

    def encode(
        self, texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]]
    ) -> list[Encoding]:
        """For each text: its vector, and one per span of characters."""


@dataclass(frozen=True, eq=False)
class TextDomain(MaskedDomain, LearnsFromSamples):
    """One way to hide words, and one encoder. See `Domain` for each method."""

    replacer: Replacer
    encoder: Encoder
    special: Pattern  # tokens that are never hidden
    seen_span: Callable[[str], tuple[int, int]] | None  # the characters that the model reads
    tuning: Tuning
    prior: WordPrior | None = None

    name = "text"

    @property
    def neighbourhood_name(self) -> str:
        return self.replacer.name

    @property
    def encoder_name(self) -> str:
        return self.encoder.name

    def parts(self, item: Text) -> Sequence[WordCondition]:
        return item.words

    def read(self, x: Any) -> Text:
        return Text.read(x, self.special)

    def read_many(self, xs: Any) -> list[Text]:
        if isinstance(xs, str | bytes | Mapping | pd.DataFrame) or not isinstance(xs, Iterable):
            raise FastAnchorsError(f"Expected a list or a Series of texts, but got {brief(xs)}.")
        return self._read_each(xs, lambda number, _: f"Text number {number}")

    def read_conditions(self, conditions: Any) -> Conditions:
        return tuple(dict.fromkeys(on_words(listed_conditions(conditions))))

    def batches(self, items: Sequence[Text]) -> Iterator[tuple[list[int], Any]]:
        yield list(range(len(items))), [item.text for item in items]

    def call_size(self, item: Text, asked: int | None) -> int | None:
        size = asked or (_CALL_IF_FILLED if self.replacer.is_random else None)
        return size and max(1, size * _USUAL_WORDS // max(len(item.words), _USUAL_WORDS))

    def blank(self, item: Text) -> Text | None:
        if self.replacer.is_random:
            return None
        nothing_kept = np.zeros((1, len(item.words)), dtype=bool)
        return Text(self.replacer(item, nothing_kept, np.zeros(1, dtype=np.uint64))[0])

    def identity(self, item: Text) -> str:
        return item.text

    def to_record(self, item: Text) -> str:
        return item.text

    def from_records(self, records: Sequence[Any], signature: Json) -> list[Text]:
        self._check_encoder(signature)
        return [Text(record, self.special) for record in records]

    def notes(self, item: Text, needs_nothing: bool) -> list[str]:
        start, end = self.seen_span(item.text) if self.seen_span else (0, len(item.text))
        unseen = [word for word in item.words if word.start < start or word.end > end]
        if not unseen:
            return []
        if start:
            side, edge = (
                "first",
                f"up to {phrases(unseen[-1:])[0]} at character {unseen[-1].start:,}",
            )
        else:
            side, edge = (
                "last",
                f"from {phrases(unseen[:1])[0]} at character {unseen[0].start:,} on",
            )
        return [
            f"The text is longer than the model's window: it never saw the {side} {len(unseen):,} "
            f"of {len(item.words):,} words, {edge}."
        ]

    def neighbourhood(
        self, item: Text, label: Label, fine: bool, borrowed: Conditions
    ) -> MaskNeighbourhood:
        guess = None
        if fine and self.prior:
            guess = self.prior.guess(item, self._encoding(item)[1], str(label))
        render = partial(self.replacer, item)
        return MaskNeighbourhood(item.words, render, guess, self.replacer.is_random)

    def _encodings(self, items: Sequence[Text]) -> Iterator[Encoding]:
        words_so_far = np.cumsum([len(item.words) for item in items])
        for _, numbers in groupby(range(len(items)), lambda n: words_so_far[n] // _WORDS_AT_ONCE):
            part = [items[number] for number in numbers]
            spans = [[(word.start, word.end) for word in item.words] for item in part]
            yield from self.encoder.encode([item.text for item in part], spans)

    def fit_prior(self, observed: Sequence[Observations], heartbeat: Callable[[], None]) -> Arrays:
        ends = np.cumsum([len(seen.item.words) for seen in observed])
        fitted = int(np.searchsorted(ends, _MOST_WORDS_FITTED, side="right"))
        needed = [one for n, one in enumerate(observed) if n < fitted or one.conditions]
        rule_words, embedded = [], None
        encodings = self._encodings([seen.item for seen in needed])
        for number, (seen, (_, words)) in enumerate(zip(needed, encodings, strict=True)):
            heartbeat()
            rule_words.append(self._of_rule(seen.item, seen.conditions, words))
            if embedded is None:
                embedded = np.ones((ends[fitted - 1], words.shape[1] + 1), dtype=np.float32)
            if number < fitted:
                embedded[ends[number] - len(words) : ends[number], :-1] = words
        assert embedded is not None
        prior = fit_word_prior(observed[:fitted], embedded)
        return {**prior.to_arrays(), "rule_words": np.concatenate(rule_words)}

    def with_prior(
        self, arrays: Arrays, items: Sequence[Text], rules: Sequence[Conditions]
    ) -> "TextDomain":
        vectors = self._by_part(arrays["rule_words"], items, rules)
        return replace(self, prior=WordPrior.from_arrays(arrays), rule_vectors=vectors)

    def phrases(self, conditions: Conditions) -> list[str]:
        return [
            ("the text keeps " if not n else "") + word
            for n, word in enumerate(phrases(conditions))
        ]

    def _not_a_part(self, condition: WordCondition, item: Text) -> FastAnchorsError:
        start, end = condition.start, condition.end
        return FastAnchorsError(
            f"The text has no word {condition.word!r} from character {start} to {end}; it has "
            f"{item.text[start:end]!r} there. explainer.words(text) lists its words."
        )
