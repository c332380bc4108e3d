"""A text as words with character spans, and conditions on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import regex

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import Condition, Json

MAX_WORDS = 20_000
MAX_CHARACTERS = 400_000
MOST_SINGLE_WORDS = 1000  # in a text whose words are hidden one by one
DOCUMENT_WORDS = 64  # with more, a text is a document
Units: TypeAlias = Literal["auto", "words", "document", "sentences"]
UNITS: tuple[Units, ...] = get_args(Units)
_QUOTED = 600  # characters of a part in a phrase, which holds a long sentence whole

# In scripts without spaces, no rule finds words, so each visible character is a unit.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTERS = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}\u200c]--{_UNSPACED}]*"
_WORD = regex.compile(
    rf"(?V1)(?={_UNSPACED}|\p{{Extended_Pictographic}}|\p{{Regional_Indicator}})\X"
    rf"|{_LETTERS}(?:(?:['’]|_+|(?<=\d)[.,](?=\d)){_LETTERS})*"
)
# The separators and control tokens of the usual models. Others in brackets, such as [URGENT] or
# <b>, are part of what a text says.
_SPECIAL = (
    r"(?:<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>)(?:system|user|assistant|model)\b"
    r"|<[|｜][^\s<>|｜]{1,40}[|｜]>|<</?SYS>>"
    r"|\[(?:SEP|CLS|PAD|MASK|UNK|BOS|EOS|/?INST|unused\d+)\]"
    r"|<(?:/?s|extra_id_\d+|(?:start|end)_of_turn|(?i:sep|cls|pad|mask|unk|bos|eos))>"
)
_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}]")  # would act on a terminal or a line
Pattern = regex.Pattern[str]


def special_pattern(own: Iterable[str] = ()) -> Pattern:
    """Finds the usual special tokens and a model's own."""
    longest_first = sorted(own, key=lambda token: (-len(token), token))
    return regex.compile("|".join([_SPECIAL, *map(regex.escape, longest_first)]))


USUAL_SPECIAL = special_pattern()


@dataclass(frozen=True)
class WordCondition:
    """The word at `text[start:end]` is kept. In a document, so are all its `spans`."""

    word: str
    start: int
    end: int
    spans: tuple[tuple[int, int], ...] = ()

    @property
    def marked(self) -> tuple[tuple[int, int], ...]:
        """All that it keeps."""
        return self.spans or ((self.start, self.end),)

    def to_dict(self) -> Json:
        """The condition as plain JSON."""
        spans = {"spans": [list(span) for span in self.spans]} if self.spans else {}
        return {"word": self.word, "start": self.start, "end": self.end, **spans}

    @staticmethod
    def from_dict(data: Any) -> "WordCondition":
        """The inverse of `to_dict`."""
        key = "sentence" if isinstance(data, dict) and "sentence" in data else "word"
        kinds = {key: str, "start": int, "end": int}
        is_sound = isinstance(data, dict) and all(type(data.get(k)) is t for k, t in kinds.items())
        try:
            spans = tuple((int(start), int(end)) for start, end in data.get("spans", ()))
        except (AttributeError, TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise FastAnchorsError(
                f"The condition {brief(data)} should look like "
                "{'word': 'good', 'start': 6, 'end': 10}."
            )
        kind = SentenceCondition if key == "sentence" else WordCondition
        return kind(data[key], data["start"], data["end"], spans)


@dataclass(frozen=True)
class SentenceCondition(WordCondition):
    """The sentence at `text[start:end]` is kept. `word` is all of it."""

    def to_dict(self) -> Json:
        """The condition as plain JSON."""
        return {"sentence": self.word, "start": self.start, "end": self.end}


def words_of(text: str, special: Pattern | None = USUAL_SPECIAL) -> tuple[WordCondition, ...]:
    """The units that can be masked. Punctuation, spaces and special tokens always stay."""
    tokens = special.finditer(text) if special else ()
    edges = [0, *(edge for token in tokens for edge in token.span()), len(text)]
    return tuple(
        WordCondition(match.group(), match.start(), match.end())
        for start, end in zip(edges[::2], edges[1::2], strict=True)
        for match in _WORD.finditer(text, start, end)
    )


def vocabulary_of(text: str, special: Pattern) -> set[str]:
    """Its distinct words, with case ignored."""
    return {word.casefold() for word in _WORD.findall(special.sub(" ", text))}


@dataclass(frozen=True)
class Text:
    """One checked input. `window` spans the characters that the model reads, if not all.

    `density` is the share of a document's parts that a sample keeps, if not the usual few.
    """

    text: str
    special: Pattern | None = field(default=USUAL_SPECIAL, compare=False, repr=False)
    units: Units = "words"
    window: tuple[int, int] | None = field(default=None, compare=False, repr=False)
    encoding: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    density: float | None = field(default=None, compare=False, repr=False)

    @classmethod
    def read(cls, x: Any, special: Pattern = USUAL_SPECIAL, units: Units = "auto") -> "Text":
        """Check a user's text."""
        x = x.text if isinstance(x, Text) else x
        if not isinstance(x, str):
            raise FastAnchorsError(
                f"A text is a str, not {brief(x)}. Decode bytes, and use explain_many for several."
            )
        if len(x) > MAX_CHARACTERS:
            raise FastAnchorsError(
                f"The text has {len(x):,} characters, but the limit is {MAX_CHARACTERS:,}. "
                "Explain a part of it."
            )
        item = cls(str(x), special)
        if not item.words:
            what = f"{brief(x)} has no words" if x.strip() else "is empty"
            raise FastAnchorsError(f"The text {what}. Give at least one word.")
        if (count := len(item.words)) > MAX_WORDS:
            raise FastAnchorsError(
                f"The text has {count:,} words, but the limit is {MAX_WORDS:,}. "
                "Explain a part of it."
            )
        if units == "words" and count > MOST_SINGLE_WORDS:
            raise FastAnchorsError(
                f"The text has {count:,} words, but at most {MOST_SINGLE_WORDS:,} can be hidden "
                'one by one. Choose "document" or "sentences" as the units.'
            )
        usual: Units = "document" if count > DOCUMENT_WORDS else "words"
        return item.read_as(usual if units == "auto" else units, None)

    def read_as(self, units: Units, window: tuple[int, int] | None) -> "Text":
        """The same text, whose words need not be found again."""
        item = Text(self.text, self.special, units, window)
        vars(item)["words"] = self.words
        return item

    @cached_property
    def words(self) -> tuple[WordCondition, ...]:
        """Its words, in order."""
        return words_of(self.text, self.special)

    @cached_property
    def gaps(self) -> list[str]:
        """What stands before each word, and after the last."""
        starts = [*(word.start for word in self.words), len(self.text)]
        ends = [0, *(word.end for word in self.words)]
        return [self.text[end:start] for end, start in zip(ends, starts, strict=True)]

    def standing_for(self, place: int, replacement: str) -> str:
        """A replacement for one word, spaced so that it cannot fuse with a word that it touches."""
        before = " " if place > 0 and not self.gaps[place] else ""
        after = " " if place + 1 < len(self.words) and not self.gaps[place + 1] else ""
        return before + replacement + after

    def with_words(self, words: Sequence[str]) -> str:
        """The text with these in place of its words, and all else unchanged."""
        return "".join(map(str.__add__, self.gaps, words)) + self.gaps[-1]


def on_words(conditions: Iterable[Any]) -> list[WordCondition]:
    """A text rule's conditions, given as such or as dicts."""
    return [c if isinstance(c, WordCondition) else WordCondition.from_dict(c) for c in conditions]


def phrases(conditions: Iterable[Condition]) -> list[str]:
    """Each word in quotes, with its count, or its place where the rule has the same word twice."""
    words = on_words(conditions)
    spelt = [shorten(word.word) for word in words]
    return [
        f'"{said}"'
        + (f" ({len(word.spans):,} times)" if len(word.spans) > 1 else "")
        + (f" (at character {word.start})" if spelt.count(said) > 1 else "")
        for word, said in zip(words, spelt, strict=True)
    ]


def shorten(part: str) -> str:
    """A word or a sentence on one line, and not endless."""
    line = _CONTROL.sub("\ufffd", " ".join(part.split()))
    return line if len(line) <= _QUOTED else f"{line[:_QUOTED]}…"
