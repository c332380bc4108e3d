"""Which columns the model reads. On real rows, a column that merely goes with one looks as good."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fastanchors_core.domains.tabular.predictions import Predict, ReferencePredictions
from fastanchors_core.errors import JOB_ENDING_ERRORS, FastAnchorsError
from fastanchors_core.types import IntArray

_ROUNDS, _ROWS_PER_ROUND, _TRACED_PER_ROUND = 6, 1500, 100
_MOST_CELLS = 500_000


def used_places(
    reference: ReferencePredictions, rows: IntArray, places: Sequence[int], predict: Predict
) -> list[int]:
    """The columns in which a change alone was seen to change an answer, the oftenest first.

    Some of `rows` get another's values in all columns that are not yet known to matter. Where that
    changes an answer, bisection finds a column that did it. This goes on until nothing changes.
    """
    table, rng, found = reference.table, np.random.default_rng(0), Counter[int]()
    labels, answers = np.array(reference.labels, dtype=object), reference.answers[rows]
    chances = 1 / np.bincount(answers)[answers]  # a rare class counts as much as a common one
    count = min(_ROWS_PER_ROUND, 8 * len(rows), _MOST_CELLS // len(table.columns))
    for _ in range(_ROUNDS):
        if not len(unknown := np.array([place for place in places if place not in found], int)):
            break
        takers, givers = rng.choice(rows, (2, count), p=chances / chances.sum())
        own, given, label = (
            table.codes[takers],
            table.codes[givers],
            labels[reference.answers[takers]],
        )
        mixed = own.copy()
        mixed[:, unknown] = given[:, unknown]
        changed = np.flatnonzero(predict(table.decode(mixed)) != label)[:_TRACED_PER_ROUND]
        if not len(changed):
            break
        own, given, label = own[changed], given[changed], label[changed]
        turns = np.full(own.shape, len(unknown))  # when each column changes
        turns[:, unknown] = rng.permuted(np.tile(np.arange(len(unknown)), (len(own), 1)), axis=1)
        same, other = np.zeros(len(own), int), np.full(len(own), len(unknown))
        while (other - same > 1).any():
            middle = (same + other) // 2
            holds = predict(table.decode(np.where(turns < middle[:, None], given, own))) == label
            same, other = np.where(holds, middle, same), np.where(holds, other, middle)
        found.update((turns == same[:, None]).argmax(axis=1).tolist())
    return [place for place, _ in found.most_common()]


def may_be_used(
    reference: ReferencePredictions, rows: IntArray, place: int, predict: Predict
) -> bool:
    """For a model that refuses some made-up rows. To refuse a column's change is to read it."""
    try:
        return bool(used_places(reference, rows, [place], predict))
    except JOB_ENDING_ERRORS:
        raise
    except FastAnchorsError:
        return True
