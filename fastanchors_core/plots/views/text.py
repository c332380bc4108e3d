"""Draws texts and their rules."""

from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from fastanchors_core.domains.text import words
from fastanchors_core.domains.text.words import WordCondition, on_words
from fastanchors_core.events import Borrowed
from fastanchors_core.plots.markup import badge, colour, join, table, tag
from fastanchors_core.plots.views.base import joined_pairs
from fastanchors_core.types import Conditions


class TextView:
    """One text. `mask` is None where a language model fills in. See `View` for each method."""

    noun = "text"
    feature = "word"
    lead = "the text keeps"
    population = "samples"

    def __init__(self, text: str, mask: str | None) -> None:
        self._text, self._mask = text, mask
        replacement = "a language model's guess" if mask is None else f"“{mask}”"
        self.sampling = (
            f"In a sample, each word outside the rule becomes {replacement} half the time."
        )

    def phrases(self, conditions: Conditions) -> list[str]:
        return words.phrases(conditions)

    def draw(self, conditions: Conditions) -> Markup:
        return _marked(self._text, enumerate(on_words(conditions)))

    def draw_borrowing(self, borrowed: Borrowed, fates: Mapping[int, str]) -> Markup:
        sources = on_words(match.source for match in borrowed.matches)
        targets = {n: on_words([m.target])[0] for n, m in enumerate(borrowed.matches) if m.target}
        drawings = (
            _marked(borrowed.prototype_input.text, enumerate(sources)),
            _marked(self._text, targets.items()),
        )
        ends = [
            (s.word, targets[n].word if n in targets else "no word") for n, s in enumerate(sources)
        ]
        return joined_pairs(self.noun, borrowed, drawings, ends, fates)

    def draw_samples(self, batch: Sequence[str], conditions: Conditions) -> Markup:
        return table(["Sample"], [[self._sample(text, conditions)] for text in batch])

    def _sample(self, text: str, conditions: Conditions) -> Markup:
        """The rule's words marked and the replaced ones faint, where words line up one to one."""
        # Special tokens count as words here, since the mask may be one.
        own, theirs = words.words_of(self._text, special=None), words.Text(text, special=None)
        if len(own) != len(theirs.words):
            return join([text])
        numbers = {word: number for number, word in enumerate(conditions)}
        parts: list[object] = []
        for gap, was, now in zip(theirs.gaps, own, theirs.words, strict=False):
            style = "fa-hidden" if now.word != was.word else ""
            style = f"fa-mark {colour(numbers[was])}" if was in numbers else style
            parts += [gap, tag("span", style, now.word)]
        return join([*parts, theirs.gaps[-1]])


def _marked(text: str, numbered: Iterable[tuple[int, WordCondition]]) -> Markup:
    numbers: dict[WordCondition, list[int]] = {}
    for number, word in numbered:
        numbers.setdefault(word, []).append(number)
    parts: list[object] = []
    end = 0
    for word in sorted(numbers, key=lambda word: word.start):
        style = f"fa-mark fa-nowrap {colour(numbers[word][0])}"
        parts += [text[end : word.start], tag("span", style, *map(badge, numbers[word]), word.word)]
        end = word.end
    return Markup(f'<div class="fa-text" dir="auto">{join([*parts, text[end:]])}</div>')
