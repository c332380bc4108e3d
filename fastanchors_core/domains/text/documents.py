"""A long text in larger parts, and samples that keep only a few of them.

Hiding half of 400 words changes no classifier's mind. So a part is a word with all its
occurrences, or a sentence, and each hidden stretch shrinks to one blank.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

import numpy as np
import regex

from fastanchors_core.domains.text.words import SentenceCondition, Text, WordCondition
from fastanchors_core.types import BoolArray, IntArray

OTHERS_KEPT = {"document": 8, "sentences": 2}  # in a sample, beside the rule's parts
DENSITIES = (0.15, 0.3, 0.5)  # tried in turn where so few parts leave the model at its default
SAMPLING = "A sample keeps the rule's"
_ABBREVIATION = r"(?<!\b(?i:\p{L}|mr|mrs|ms|dr|prof|st|vs))"
# An end takes in the spaces and the tags after it, which would otherwise open the next sentence.
_SENTENCE_END = regex.compile(
    rf"(?:(?:{_ABBREVIATION}\.|[!?])[^\w\s.!?<]*+(?=[\s<])|[\n。！？]|(?i:<br ?/?>|</p>))"
    r"(?:\s|</?\p{L}[^<>]{0,200}+>)*+"
)
_FEWEST_WORDS, _MOST_WORDS = 3, 60  # in a sentence; a list has no end
_SIGNS = regex.compile(r"\S+")


class Document:
    """Only the words within the model's window count, so that no sample shows it any other.

    A run of signs, such as "$" or "!!!", is a part like a word: it too can decide a class.
    """

    def __init__(self, item: Text) -> None:
        self._text, (first, last) = item.text, item.window or (0, len(item.text))
        words = [w for w in item.words if first <= w.start and w.end <= last] or [item.words[0]]
        special = (
            [t.span() for t in item.special.finditer(item.text, first, last)]
            if item.special
            else []
        )
        openings = _sentence_openings(item.text, words)
        edges = sorted(
            [first, last, *openings * 2, *chain(*special, *((w.start, w.end) for w in words))]
        )
        signs = [
            WordCondition(run.group(), *run.span())
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            for run in _SIGNS.finditer(item.text, start, end)
        ]
        tokens = sorted([*words, *signs], key=attrgetter("start"))
        sentence_of = np.searchsorted(openings, [t.start for t in tokens], side="right").tolist()
        numbers: dict[object, int] = {}
        keys = sentence_of if item.units == "sentences" else [t.word.casefold() for t in tokens]
        part_of = [numbers.setdefault(key, len(numbers)) for key in keys]
        # Special tokens are kept in every sample. They belong to a part after the last.
        spans = [(t.start, t.end, part) for t, part in zip(tokens, part_of, strict=True)]
        spans = sorted([*spans, *((*span, len(numbers)) for span in special)])
        self._starts, self._ends, self._part_of = np.array(spans).T
        self._starts[0], self._ends[-1] = min(first, spans[0][0]), max(last, spans[-1][1])
        self.parts = self._parts(tokens, part_of, item.units == "sentences")
        self.sentences = [np.unique(part) for part in _grouped(part_of, sentence_of)]

    def _parts(
        self, tokens: list[WordCondition], part_of: list[int], are_sentences: bool
    ) -> tuple[WordCondition, ...]:
        members: list[list[WordCondition]] = [[] for _ in range(max(part_of) + 1)]
        for token, part in zip(tokens, part_of, strict=True):
            members[part].append(token)
        if are_sentences:
            spans = ((own[0].start, own[-1].end) for own in members)
            return tuple(SentenceCondition(self._text[a:b], a, b) for a, b in spans)
        return tuple(
            WordCondition(
                own[0].word, own[0].start, own[0].end, tuple((w.start, w.end) for w in own)
            )
            for own in members
        )

    def pieces(self, kept: BoolArray) -> list[str]:
        """What stands around one sample's blanks. With every part kept, that is the text."""
        shown = np.concatenate([[0], np.append(kept, True)[self._part_of], [0]])
        firsts, ends = np.flatnonzero(np.diff(shown)).reshape(-1, 2).T
        spans = zip(self._starts[firsts].tolist(), self._ends[ends - 1].tolist(), strict=True)
        pieces = [f" {self._text[start:end]} " for start, end in spans]
        if not pieces:
            return ["", ""]
        pieces[:1] = [pieces[0][1:]] if shown[1] else ["", pieces[0]]
        pieces[-1:] = [pieces[-1][:-1]] if shown[-2] else [pieces[-1], ""]
        return pieces


def document_of(item: Text) -> Document:
    """Worked out once per text."""
    if "document" not in item.encoding:
        item.encoding["document"] = Document(item)
    document: Document = item.encoding["document"]
    return document


def parts_of(item: Text) -> tuple[WordCondition, ...]:
    """What a rule on this text can keep."""
    return item.words if item.units == "words" else document_of(item).parts


def chance_of(item: Text) -> float:
    """That a sample keeps a part outside the rule."""
    if item.units == "words":
        return 0.5
    return item.density or min(0.5, OTHERS_KEPT[item.units] / len(parts_of(item)))


def _sentence_openings(text: str, words: Sequence[WordCondition]) -> list[int]:
    """The character at which each sentence but the first begins."""
    starts = [word.start for word in words]
    ends = [end.end() for end in _SENTENCE_END.finditer(text, starts[0], starts[-1] + 1)]
    openings, first = [], 0
    for end in [*ends, len(text)]:
        following = bisect_left(starts, end)
        while following - first > _MOST_WORDS:
            first += _MOST_WORDS
            openings.append(starts[first])
        if following - first >= _FEWEST_WORDS and following < len(starts):
            first = following
            openings.append(end)
    return openings


def _grouped(values: list[int], runs: list[int]) -> list[IntArray]:
    return np.split(np.array(values), np.flatnonzero(np.diff(runs)) + 1)


def sampling_sentence(item: Text, filler: str) -> str:
    """What the samples of this text are, given what takes a hidden word's place."""
    if item.units == "words":
        return f"In a sample, each word outside the rule becomes {filler} half the time."
    count = len(parts_of(item))
    kept = "sentences" if item.units == "sentences" else "words wherever they occur"
    among = "sentences" if item.units == "sentences" else "different words and signs"
    chance = chance_of(item)
    others = (
        f"about {round(chance * count):,} of the text's {count:,} {among} at random"
        if chance < 0.5
        else f"each of the text's other {among} half the time"
    )
    why = " With fewer, the model falls back on this class." if item.density else ""
    return f"{SAMPLING} {kept}, and {others}.{why} Each stretch between them becomes {filler}."
