"""What takes a hidden word's place: a mask token, or a masked language model's guess."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fastanchors_core.domains.text.words import Text
from fastanchors_core.types import BoolArray, IntArray


class Replacer(Protocol):
    """Turns "which words are kept" into texts."""

    @property
    def name(self) -> str:
        """The neighbourhood that it makes."""

    @property
    def is_random(self) -> bool:
        """Whether the seeds matter."""

    def __call__(self, item: Text, kept: BoolArray, seeds: IntArray) -> list[str]:
        """One text per row of `kept`."""

    def filled(self, pieces: Sequence[list[str]], seeds: IntArray) -> list[str]:
        """One text per list of the pieces around its blanks."""

    @property
    def wording(self) -> str:
        """What takes a blank's place."""


@dataclass(frozen=True)
class MaskToken:
    """Every hidden word becomes the same token."""

    token: str
    is_random = False

    @property
    def name(self) -> str:
        return f"mask-token:{self.token}"

    def __call__(self, item: Text, kept: BoolArray, seeds: IntArray) -> list[str]:
        words = np.array([word.word for word in item.words], dtype=object)
        masks = np.array([item.standing_for(p, self.token) for p in range(len(words))], object)
        return [item.with_words(row) for row in np.where(kept, words, masks).tolist()]

    def filled(self, pieces: Sequence[list[str]], seeds: IntArray) -> list[str]:
        return list(map(self.token.join, pieces))

    @property
    def wording(self) -> str:
        return mask_wording(self.token)


def mask_wording(mask: str | None) -> str:
    """None stands for a language model."""
    return "a language model's guess" if mask is None else f"“{mask}”"


# Per sample: the pieces of text around its blanks, and a seed. Gives a word for each blank.
Fill = Callable[[Sequence[list[str]], Sequence[int]], list[list[str]]]


@dataclass(frozen=True)
class LanguageModelFills:
    """Hidden words are masked together, and each is then sampled from the model's guesses."""

    model_name: str
    fill: Fill
    is_random = True

    @property
    def name(self) -> str:
        return f"language-model:{self.model_name}"

    def __call__(self, item: Text, kept: BoolArray, seeds: IntArray) -> list[str]:
        if not len(kept):
            return []
        hidden = [np.flatnonzero(~row).tolist() for row in kept]
        fills = self.fill([_pieces(item, places) for places in hidden], seeds.tolist())
        texts = []
        for places, guesses in zip(hidden, fills, strict=True):
            words: list[Any] = [word.word for word in item.words]
            for place, guess in zip(places, guesses, strict=True):
                words[place] = item.standing_for(place, guess)
            texts.append(item.with_words(words))
        return texts

    def filled(self, pieces: Sequence[list[str]], seeds: IntArray) -> list[str]:
        fills = self.fill(pieces, seeds.tolist()) if pieces else []
        return [
            "".join(map(str.__add__, around, [*guesses, ""]))
            for around, guesses in zip(pieces, fills, strict=True)
        ]

    @property
    def wording(self) -> str:
        return mask_wording(None)


def _pieces(item: Text, hidden: list[int]) -> list[str]:
    starts = [0, *(item.words[place].end for place in hidden)]
    ends = [*(item.words[place].start for place in hidden), len(item.text)]
    return [item.text[start:end] for start, end in zip(starts, ends, strict=True)]
