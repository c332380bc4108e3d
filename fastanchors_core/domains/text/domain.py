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
from fastanchors_core.domains.text.documents import (
    DENSITIES,
    chance_of,
    document_of,
    parts_of,
    sampling_sentence,
)
from fastanchors_core.domains.text.fills import Replacer
from fastanchors_core.domains.text.prior import WordPrior, fit_word_prior
from fastanchors_core.domains.text.words import (
    DOCUMENT_WORDS,
    Pattern,
    Text,
    Units,
    WordCondition,
    on_words,
    phrases,
)
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.search.guided.tuning import (
    DOCUMENT,
    QUICK_LABELS,
    SLOW_DOCUMENT,
    SLOW_LABELS,
    Tuning,
)
from fastanchors_core.search.screening import ScreenedSearch
from fastanchors_core.search.state import SearchState
from fastanchors_core.types import (
    Arrays,
    BoolArray,
    Condition,
    Conditions,
    EffortLevel,
    IntArray,
    Json,
    Label,
)

_WORDS_AT_ONCE = 10_000
_MOST_WORDS_FITTED = 250_000  # each takes 3 kB while the word weights are fitted
_USUAL_WORDS = 25  # a slow model gets fewer texts per call once they are longer
_DOCUMENTS_PER_PROTOTYPE = 4  # embedding one takes about a second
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
    is_slow: bool
    units: Units
    prior: WordPrior | None = None

    name = "text"
    role_weight = 2.0

    @property
    def tuning(self) -> Tuning:
        return SLOW_LABELS if self.is_slow else QUICK_LABELS

    @property
    def signature(self) -> Json:
        return {"encoder": self.encoder_name, "units": self.units}

    def neighbourhood_of(self, item: Text) -> str:
        if item.units == "words":
            return self.replacer.name
        density = f"-{item.density:.0%}" if item.density else ""
        return f"{item.units}{density}:{self.replacer.name}"

    def chance(self, item: Text) -> float:
        return chance_of(item)

    def kept_denser(self, item: Text) -> list[Text]:
        least = 1 if item.density else 1.5 * chance_of(item)
        return [replace(item, density=density) for density in DENSITIES if density > least]

    def screened_search(
        self, item: Text, state: SearchState, effort: EffortLevel
    ) -> ScreenedSearch | None:
        if item.units == "words":
            return None
        # For a slow model, a few dozen sentences are far cheaper to screen than hundreds of words.
        goes_by_sentences = self.is_slow and item.units == "document"
        tuning = (SLOW_DOCUMENT if self.is_slow else DOCUMENT).at(effort)
        sentences = document_of(item).sentences if goes_by_sentences else ()
        counts = np.array([len(part.marked) for part in parts_of(item)])
        return ScreenedSearch(state, tuning, counts, sentences)

    def affordable(self, items: Sequence[Text], prototypes: int, seed: int) -> Sequence[Text]:
        documents = list(dict.fromkeys(item for item in items if item.units != "words"))
        shuffled = np.random.default_rng(seed).permutation(len(documents)).tolist()
        left_out = {documents[n] for n in shuffled[_DOCUMENTS_PER_PROTOTYPE * prototypes :]}
        return [item for item in items if item not in left_out]

    def own_part(self, condition: Condition, item: Text) -> Condition:
        """In a document, any occurrence of a word stands for all of them."""
        (word,) = on_words([condition])
        if item.units != "document" or item.text[word.start : word.end] != word.word:
            return condition
        span = word.start, word.end
        return next((part for part in parts_of(item) if span in part.spans), condition)

    @property
    def neighbourhood_name(self) -> str:
        return self.replacer.name

    @property
    def encoder_name(self) -> str:
        return self.encoder.name

    def parts(self, item: Text) -> Sequence[WordCondition]:
        return parts_of(item)

    def read(self, x: Any) -> Text:
        return self._read(x, self.units)

    def _read(self, x: Any, units: Units) -> Text:
        item = Text.read(x, self.special, units)
        if item.units == "words" or self.seen_span is None:
            return item
        return item.read_as(item.units, self.seen_span(item.text))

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
        length = len(item.words) if item.units == "words" else DOCUMENT_WORDS
        return size and max(1, size * _USUAL_WORDS // max(length, _USUAL_WORDS))

    def blank(self, item: Text) -> Text | None:
        if self.replacer.is_random:
            return None
        nothing_kept = np.zeros((1, len(parts_of(item))), dtype=bool)
        return Text(self._render(item, nothing_kept, np.zeros(1, dtype=np.uint64))[0])

    def _render(self, item: Text, kept: BoolArray, seeds: IntArray) -> list[str]:
        if item.units == "words":
            return self.replacer(item, kept, seeds)
        return self.replacer.filled(list(map(document_of(item).pieces, kept)), seeds)

    def identity(self, item: Text) -> str:
        return item.text

    def to_record(self, item: Text) -> str:
        return item.text

    def from_records(self, records: Sequence[Any], signature: Json) -> list[Text]:
        self._check_encoder(signature)
        units = signature.get("units", "words")
        if units == "words":
            return [Text(record, self.special) for record in records]
        return [self._read(record, units) for record in records]

    def notes(self, item: Text, needs_nothing: bool) -> list[str]:
        sampling = [] if item.units == "words" else [sampling_sentence(item, self.replacer.wording)]
        return self._window_notes(item) + sampling

    def _window_notes(self, item: Text) -> list[str]:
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
        render, is_random = partial(self._render, item), self.replacer.is_random
        return MaskNeighbourhood(parts_of(item), render, guess, is_random, self.chance(item))

    def _encodings(self, items: Sequence[Text]) -> Iterator[Encoding]:
        words_so_far = np.cumsum([len(item.words) for item in items])
        for _, numbers in groupby(range(len(items)), lambda n: words_so_far[n] // _WORDS_AT_ONCE):
            part = [items[number] for number in numbers]
            spans = [[(word.start, word.end) for word in parts_of(item)] for item in part]
            yield from self.encoder.encode([item.text for item in part], spans)

    def fit_prior(self, observed: Sequence[Observations], heartbeat: Callable[[], None]) -> Arrays:
        ends = np.cumsum([len(parts_of(seen.item)) for seen in observed])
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
        if item.text[start:end] == condition.word:
            first, last = item.window or (0, len(item.text))
            why = (
                f"is not one of its units, which are {item.units!r}"
                if first <= start and end <= last
                else "lies beyond the model's window"
            )
            return FastAnchorsError(
                f"The condition on {brief(condition.word)} is in the text, but {why}. "
                "explainer.words(text) lists what a rule can keep."
            )
        return FastAnchorsError(
            f"The text has no word {condition.word!r} from character {start} to {end}; it has "
            f"{item.text[start:end]!r} there. explainer.words(text) lists its words."
        )
