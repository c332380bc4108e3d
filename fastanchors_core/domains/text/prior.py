"""How much each word sways the model, learnt from all the samples of a bank's build.

A class's score is a constant, plus a little per word of the text, plus each kept word's weight.
A word's weight is its own entry, if several of those texts had the word, plus a linear function of
its embedding, which carries over to other words. It only guides the search.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from fastanchors_core.domains.masked import Guess
from fastanchors_core.domains.protocol import Observations
from fastanchors_core.domains.text.documents import OTHERS_KEPT, parts_of
from fastanchors_core.domains.text.words import Text
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import FloatArray

_LEAST_TEXTS = 5  # a rarer word may be someone's name or number, so it gets no entry
_WEIGHT_PER_TEXT = 30.0  # one text's samples are alike, so together they count as at most this many
_RIDGE_ON_WORDS = 0.1
_RIDGE_ON_EMBEDDING = 0.3
_MAX_ITERATIONS = 300


@dataclass(frozen=True)
class WordPrior:
    """Each array has one column per class."""

    labels: list[str]
    entries: dict[str, int]
    word_weights: FloatArray
    projection: FloatArray  # from an embedding with a 1 appended
    constants: FloatArray  # the constant, and the score per word of the text

    def guess(self, item: Text, vectors: FloatArray, label: str) -> Guess | None:
        """Log-odds of this label against the mean of the others."""
        if label not in self.labels:
            return None
        contrast = np.full(len(self.labels), -1 / (len(self.labels) - 1))
        contrast[self.labels.index(label)] = 1
        weights = vectors @ self.projection[:-1] + self.projection[-1]
        for place, word in enumerate(parts_of(item)):
            if (entry := self.entries.get(word.word.casefold())) is not None:
                weights[place] += self.word_weights[entry]
        constant = self.constants[0] + _length(item) * self.constants[1]
        return weights @ contrast, float(constant @ contrast)

    def to_arrays(self) -> dict[str, Any]:
        """As plain arrays, for a bank."""
        return {
            "labels": np.array(self.labels),
            "words": np.array(list(self.entries), dtype=str),
            "least_texts": np.array(_LEAST_TEXTS),
            "word_weights": self.word_weights,
            "projection": self.projection,
            "constants": self.constants,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "WordPrior":
        """The inverse of `to_arrays`."""
        entries = {word: entry for entry, word in enumerate(arrays["words"].tolist())}
        numbers = (arrays[name] for name in ("word_weights", "projection", "constants"))
        return cls(arrays["labels"].tolist(), entries, *numbers)


def _length(item: Text) -> int:
    """About how many words and masks a sample has."""
    return len(item.words) if item.units == "words" else 2 * OTHERS_KEPT["document"]


def fit_word_prior(lessons: Sequence[Observations], embedded: FloatArray) -> WordPrior:
    """A ridge softmax regression. A sample says only whether it kept its text's label.

    `embedded` has a row per word of the lessons: its embedding, with a 1 appended.
    """
    labels = list(dict.fromkeys(str(lesson.label) for lesson in lessons))
    labels += [""] if len(labels) == 1 else []  # stands for every other answer
    texts = [[word.word.casefold() for word in parts_of(lesson.item)] for lesson in lessons]
    sharing = Counter(word for words in texts for word in set(words))
    # In the order of the texts, neighbouring entries would give those texts away.
    shared = sorted(word for word, count in sharing.items() if count >= _LEAST_TEXTS)
    entries = {word: entry for entry, word in enumerate(shared)}
    entry_of_word = [entries.get(word, len(entries)) for words in texts for word in words]
    is_entry = sparse.eye_array(len(entries) + 1, len(entries), format="csr")[entry_of_word]
    kept = sparse.block_diag(
        [sparse.csr_array(lesson.levels % 2) for lesson in lessons], "csr", float
    )
    counts = [len(lesson.agrees) for lesson in lessons]
    # Lengths are scaled down to the size of the other terms, which speeds the fit up.
    lengths = np.repeat([_length(lesson.item) for lesson in lessons], counts)
    fixed = np.stack([np.ones(len(lengths)), lengths / lengths.mean()], axis=1)
    own = np.repeat([labels.index(str(lesson.label)) for lesson in lessons], counts)
    agrees = np.concatenate([lesson.agrees for lesson in lessons])
    possible = (own[:, None] == np.arange(len(labels))) == agrees[:, None]
    importance = np.repeat(np.minimum(_WEIGHT_PER_TEXT / np.maximum(counts, 1), 1), counts)
    sizes = [len(entries), embedded.shape[1], 2]
    ridge = np.repeat([_RIDGE_ON_WORDS, _RIDGE_ON_EMBEDDING, 0.01], sizes)[:, None]

    def parts(flat: FloatArray) -> list[FloatArray]:
        return np.split(flat.reshape(-1, len(labels)), np.cumsum(sizes)[:-1])

    def loss_and_slope(flat: FloatArray) -> tuple[float, FloatArray]:
        by_word, projection, constants = parts(flat)
        weights = is_entry @ by_word + embedded @ projection.astype(np.float32)
        chances = special.softmax(kept @ weights + fixed @ constants, axis=1) + 1e-12
        likelihood = (chances * possible).sum(axis=1, keepdims=True)
        errors = importance[:, None] * (chances - chances * possible / likelihood)
        per_word = (kept.T @ errors).astype(np.float32)
        slope = np.concatenate([is_entry.T @ per_word, embedded.T @ per_word, fixed.T @ errors])
        pull = (ridge * flat.reshape(slope.shape)).ravel()
        return pull @ flat / 2 - importance @ np.log(likelihood[:, 0]), slope.ravel() + pull

    with one_thread():
        start, options = np.zeros(sum(sizes) * len(labels)), {"maxiter": _MAX_ITERATIONS}
        fit = optimize.minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options)
    by_word, projection, constants = parts(fit.x.astype(np.float32))
    constants[1] /= lengths.mean()
    return WordPrior(labels, entries, by_word, projection, constants)
