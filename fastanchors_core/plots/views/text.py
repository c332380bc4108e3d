"""Draws texts and their rules."""

import re
from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from fastanchors_core.domains.text import words
from fastanchors_core.domains.text.documents import SAMPLING, sampling_sentence
from fastanchors_core.domains.text.fills import mask_wording
from fastanchors_core.domains.text.words import Text, WordCondition, on_words, shorten
from fastanchors_core.events import Borrowed
from fastanchors_core.plots.markup import badge, colour, join, quiet, table, tag
from fastanchors_core.plots.player import frames
from fastanchors_core.plots.views.base import joined_pairs
from fastanchors_core.types import Conditions

_LONG = 700  # characters; of a longer text, the passages that matter are shown apart
_AROUND, _PASSAGES_PER_WORD, _MOST_MARKS = 90, 2, 300

Marks = dict[tuple[int, int], list[int]]  # for each span, the numbers of its conditions


class TextView:
    """One text. `mask` is None where a language model fills in. See `View` for each method."""

    noun = "text"
    lead = "the text keeps"
    population = "samples"

    def __init__(self, item: Text, mask: str | None) -> None:
        self._item, self._text, self._mask = item, item.text, mask
        self.feature = "sentence" if item.units == "sentences" else "word"

    @property
    def sampling(self) -> str:
        filler = mask_wording(self._mask)
        return (
            sampling_sentence(self._item, filler)
            if self._item.units == "words"
            # How many others depends on the model, and the answer's note has that.
            else f"{SAMPLING} {self.feature}s and some others. Each gap becomes {filler}."
        )

    def phrases(self, conditions: Conditions) -> list[str]:
        """A word that the text repeats is named by its turn, such as "bad" (2nd)."""
        return [words.phrases((word,))[0] + self._turn(word) for word in on_words(conditions)]

    def _turn(self, word: WordCondition) -> str:
        if self._item.units == "sentences":
            starts = [found.start() for found in re.finditer(re.escape(word.word), self._text)]
        else:
            single = self._item.words if self._item.units == "words" else ()
            starts = [one.start for one in single if one.word == word.word]
        if len(starts) < 2 or word.start not in starts:
            return ""
        turn = starts.index(word.start) + 1
        endings = {} if turn % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
        return f" ({turn}{endings.get(turn % 10, 'th')})"

    def draw(self, conditions: Conditions) -> Markup:
        numbered = list(enumerate(on_words(conditions)))
        marked = _marked(self._text, _marks(numbered, _MOST_MARKS), (0, len(self._text)))
        is_long = len(self._text) > _LONG and numbered
        return join([_passages(self._text, numbered) if is_long else "", _box(marked)])

    def draw_borrowing(
        self, borrowed: Borrowed, fates: Mapping[int, str], rules: Sequence[Conditions] = ()
    ) -> Markup:
        sources = on_words(match.source for match in borrowed.matches)
        targets = {n: on_words([m.target])[0] for n, m in enumerate(borrowed.matches) if m.target}
        drawings = (
            _passages(borrowed.prototype_input.text, list(enumerate(sources))),
            frames(rules, lambda rule: _passages(self._text, list(enumerate(on_words(rule)))))
            if rules
            else _passages(self._text, list(targets.items())),
        )
        ends = [
            (shorten(source.word), shorten(targets[n].word) if n in targets else "no word")
            for n, source in enumerate(sources)
        ]
        return joined_pairs(self.noun, borrowed, drawings, ends, fates)

    def draw_samples(self, batch: Sequence[str], conditions: Conditions) -> Markup:
        draw = self._sample if self._item.units == "words" else self._sparse_sample
        return table(["Sample"], [[draw(text, conditions)] for text in batch])

    def _sample(self, text: str, conditions: Conditions) -> Markup:
        """The rule's words marked and the replaced ones faint, where words line up one to one."""
        # Special tokens count as words here, since the mask may be one.
        own, theirs = words.words_of(self._text, special=None), Text(text, special=None)
        if len(own) != len(theirs.words):
            return join([text])
        numbers = {word: number for number, word in enumerate(conditions)}
        parts: list[object] = []
        for gap, was, now in zip(theirs.gaps, own, theirs.words, strict=False):
            style = "fa-hidden" if now.word != was.word else ""
            style = f"fa-mark {colour(numbers[was])}" if was in numbers else style
            parts += [gap, tag("span", style, now.word)]
        return join([*parts, theirs.gaps[-1]])

    def _sparse_sample(self, text: str, conditions: Conditions) -> Markup:
        """The same for a document's, whose words are known by their spelling."""
        sample = Text(text[:_LONG], special=None)
        numbers = {one.word.casefold(): n for n, one in enumerate(on_words(conditions))}
        parts: list[object] = []
        for gap, word in zip(sample.gaps, sample.words, strict=False):
            style = "fa-hidden" if word.word == self._mask else ""
            if (number := numbers.get(word.word.casefold())) is not None:
                style = f"fa-mark {colour(number)}"
            parts += [gap, tag("span", style, word.word)]
        return join([*parts, sample.gaps[-1], "…" if len(text) > _LONG else ""])


def _marks(numbered: Iterable[tuple[int, WordCondition]], most_each: int) -> Marks:
    marks: Marks = {}
    for number, word in numbered:
        for span in word.marked[:most_each]:
            marks.setdefault(span, []).append(number)
    return dict(sorted(marks.items()))


def _marked(text: str, marks: Marks, within: tuple[int, int]) -> Markup:
    parts: list[object] = []
    done, last = within
    for (start, end), numbers in marks.items():
        if done <= start and end <= last:
            is_word = end - start < _AROUND and not any(map(str.isspace, text[start:end]))
            style = f"fa-mark {colour(numbers[0])}{' fa-nowrap' if is_word else ''}"
            parts += [text[done:start], tag("span", style, *map(badge, numbers), text[start:end])]
            done = end
    return join([*parts, text[done:last]])


def _passages(text: str, numbered: list[tuple[int, WordCondition]]) -> Markup:
    """A short text whole. Of a long one, what surrounds the marked words, or else its start."""
    marks = _marks(numbered, _PASSAGES_PER_WORD)
    if len(text) <= _LONG:
        return _box(_marked(text, _marks(numbered, _MOST_MARKS), (0, len(text))))
    stretches: list[tuple[int, int]] = []
    for start, end in marks or [(0, _AROUND)]:
        # A passage starts and ends at a space, if the script has any.
        first = text.find(" ", start - _AROUND, start) + 1 if start > _AROUND else 0
        first = first or max(start - _AROUND, 0)
        space = text.rfind(" ", end, end + _AROUND) if end + _AROUND < len(text) else -1
        last = space if space >= 0 else min(end + _AROUND, len(text))
        if stretches and first <= stretches[-1][1]:
            first = stretches.pop()[0]
        stretches.append((first, last))
    passages = (
        tag(
            "p",
            "",
            quiet("… " if first else ""),
            _marked(text, marks, (first, last)),
            quiet(" …" if last < len(text) else ""),
        )
        for first, last in stretches
    )
    return _box(join(passages), " fa-passages")


def _box(content: Markup, classes: str = "") -> Markup:
    return Markup('<div class="fa-text{}" dir="auto">{}</div>').format(classes, content)
