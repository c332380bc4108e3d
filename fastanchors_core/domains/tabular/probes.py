"""Rows whose answers are remembered, so that a change in the model shows.

The most telling rows lie close to where the model changes its mind. They are found by walking from
a reference row of one class to one of another, and keeping the two steps where the answer turns.
Random reference rows go with them, to show a change far from any old boundary.
"""

import hashlib
import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastanchors_core.domains.protocol import FirstAnswer
from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.domains.tabular.flips import SensitiveValues
from fastanchors_core.domains.tabular.predictions import Predict, ReferencePredictions
from fastanchors_core.errors import FastAnchorsError, ModelDownError, UnreliableModelError
from fastanchors_core.types import IntArray

# More steps would end so near the boundary that a network's rounding could decide the answer.
_WALKS, _STEPS = 64, 16
_ROWS_KEPT = 320
_ROWS_REPEATED = 640  # noise in 1% of the answers escapes so many with a chance of 1 in 400,000


class RowProbes:
    """Pairs of rows, and the model's answers on them. Making them tries the model for noise."""

    def __init__(self, reference: ReferencePredictions, predict: Predict) -> None:
        table = self._table = reference.table
        self._predict, self._sensitive = predict, SensitiveValues(reference)
        self._takes_made_up_rows = True
        rng = np.random.default_rng(0)
        real = np.resize(rng.permutation(len(table)), _ROWS_REPEATED)
        codes, labels = (
            table.codes[real],
            np.array(reference.labels, object)[reference.answers[real]],
        )
        walks = _walks(reference, rng)
        try:
            answers = predict(table.decode(walks)).astype(object)
        except ModelDownError:
            raise
        except FastAnchorsError:  # it takes real rows only
            walks, answers, self._takes_made_up_rows = codes, labels, False
        turns = np.flatnonzero(answers[1:] != answers[:-1])
        within = turns[turns % _STEPS != _STEPS - 1]
        firsts = within if len(within) else np.arange(0, len(walks), _STEPS)
        pairs = firsts[:, None] + np.arange(2)
        self._turns = len(pairs)  # these come first, and then the pairs of reference rows
        self._codes = np.concatenate(
            [walks[pairs], codes[:_ROWS_KEPT].reshape(-1, 2, codes.shape[1])]
        )
        self._labels = np.concatenate([answers[pairs], labels[:_ROWS_KEPT].reshape(-1, 2)])
        # Two models that fit the same training rows agree on those, and differ between them.
        self.digest = hashlib.sha256(json.dumps(answers.tolist()).encode()).hexdigest()

        again = predict(table.decode(np.concatenate([codes, walks[pairs.ravel()]])))
        before = np.concatenate([labels, answers[pairs].ravel()])
        if changed := int(np.count_nonzero(again != before)):
            raise UnreliableModelError(
                f"The model answers at random: asked twice about the same {len(before)} inputs, "
                f"it changed {changed} answers. Fix its seed, or switch off dropout and sampling."
            )

    def first_answers(
        self, rows: Sequence[Row], pairs: int, budget: int | None
    ) -> list[FirstAnswer]:
        """The same call tries the rows' sensitive columns, if the model and the budget allow it."""
        table, sensitive, first = self._table, self._sensitive, dict[int, FirstAnswer]()
        fits = self._takes_made_up_rows and 2 * pairs + len(sensitive) < (budget or np.inf)
        for positions in table.alike(rows):
            own = [rows[position] for position in positions]
            codes, natives = table.encode(own)
            # A row that turns whole numbers into floats would change the probes beside it too.
            probes, expected = self._for_rows(own, 0 if table.widened(own[0]) else pairs)
            varied, owners, values = sensitive.varied(codes if fits else codes[:0])
            answers = self._predict(table.decode(np.concatenate([codes, probes, varied]), natives))
            labels, again, others = np.split(answers, np.cumsum([len(codes), len(probes)]))
            _compare(again, expected)
            counts = 1 + len(probes) // len(own) + np.bincount(owners, minlength=len(own))
            turned = np.flatnonzero(others != labels[owners])
            found = {
                number: sensitive.reversals(own[number], values[some], others[some])
                for number in np.unique(owners[turned]).tolist()
                for some in [turned[owners[turned] == number]]
            }
            for number, (label, count) in enumerate(
                zip(labels.tolist(), counts.tolist(), strict=True)
            ):
                reversals = found.get(number, ()) if fits or not len(sensitive) else None
                first[positions[number]] = FirstAnswer(label, None, count, reversals)
        return [first[position] for position in range(len(rows))]

    def _for_rows(self, rows: Sequence[Row], pairs: int) -> tuple[IntArray, Any]:
        """Probes and their labels. A row always gets the same, and different rows get others."""
        starts, turns = [zlib.crc32(ascii(row).encode()) for row in rows], np.arange(pairs)
        steps = np.array(starts)[:, None] + turns
        real = self._turns + steps % (len(self._codes) - self._turns)
        chosen = np.where(turns % 2, real, steps % self._turns)
        return self._codes[chosen].reshape(-1, self._codes.shape[2]), self._labels[chosen].ravel()

    def check(self) -> None:
        """Ask every probe again."""
        codes = self._codes.reshape(-1, len(self._table.columns))
        _compare(self._predict(self._table.decode(codes)), self._labels.ravel())

    def control(self) -> Any:
        """A batch of one row that the model is known to accept."""
        return self._table.decode(self._codes[0, :1])


def _compare(answers: Any, expected: Any) -> None:
    if changed := int((answers != expected).sum()):
        raise UnreliableModelError(
            f"The model has changed since this explainer was made, or it answers at random: of "
            f"{len(expected)} rows that it was asked about again, {changed} got another answer. "
            "Make a new explainer, and refresh any bank with it."
        )


def _walks(reference: ReferencePredictions, rng: np.random.Generator) -> IntArray:
    """Numbers and dates move evenly, and any other value switches at a random step."""
    table, answers = reference.table, reference.answers
    by_class = np.argsort(answers, kind="stable")
    sizes = np.bincount(answers)
    ends = np.arange(_WALKS) % len(sizes)
    classes = np.stack([ends, (ends + rng.integers(1, max(len(sizes), 2), _WALKS)) % len(sizes)])
    rows = by_class[np.cumsum(sizes)[classes] - 1 - rng.integers(sizes[classes])]
    first, last = table.codes[rows][:, :, None]
    share = np.linspace(0, 1, _STEPS)[:, None]
    gaps = np.array([column.missing_code for column in table.columns])
    is_ordered = np.array([column.kind != "category" for column in table.columns])
    steps = np.where(
        is_ordered & (first != gaps) & (last != gaps),
        np.rint(first + share * (last - first)),
        np.where(share > rng.random(first.shape), last, first),
    )
    return np.asarray(steps, np.int32).reshape(-1, len(table.columns))
