"""What the model's answers on the reference rows say, worked out once per explainer."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastanchors_core.domains.tabular.column import Column, Span
from fastanchors_core.domains.tabular.cuts import (
    Cuts,
    fine_cuts,
    given_cuts,
    learnt_edges,
    quartile_cuts,
)
from fastanchors_core.domains.tabular.prior import Prior, fit_prior
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.support.memo import Memo
from fastanchors_core.types import BoolArray, Conditions, FloatArray, IntArray, Label

Predict: TypeAlias = Callable[[Any], np.ndarray[Any, Any]]

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|nr\.?)$|nummer$|^id[\W_]|^index$|^__index_level|^unnamed)"
    r"|[a-z](I[dD]|Nr)$"
)
_MIN_ROWS = 20
_TRIAL_ROWS = 2000
FINELY_CUT_COLUMNS = 32  # the rest of a wide table gets quartiles
COMMON_CATEGORIES = 24
SET_CATEGORIES = 120  # a set is made of so many of the commonest
_MOST_SEARCHED = 100
_BATCH_CELLS = 1_000_000
_ROW_SETS_KEPT = 2048
_MOST_IMPERSONAL_LEVELS = 50  # as many as there are states
_FEW_ROWS, _MANY_LEVELS = 5, 19


def identifier_places(table: Table, predict: Predict) -> list[int]:
    """The columns in which no value repeats, and that hold text or whole numbers."""
    return [place for place in range(len(table.columns)) if _is_identifier(table, place, predict)]


def _is_identifier(table: Table, place: int, predict: Predict) -> bool:
    column = table.columns[place]
    if column.missing_code < _MIN_ROWS or column.counts[:-1].max() > 1:
        return False
    if column.kind == "category":
        return column.dtype.kind != "m"
    if column.kind == "date" or not all(float(v).is_integer() for v in column.values):
        return False
    if ID_NAME.search(str(column.name)):
        return True
    # Distinct whole numbers may be a real quantity, so the model is asked whether it cares.
    return is_ignored(table, place, predict)


def is_ignored(table: Table, place: int, predict: Predict) -> bool:
    """Whether giving some rows each other's values in this column changes no answer."""
    rows = table.codes[np.random.default_rng(0).permutation(len(table))[:_TRIAL_ROWS]]
    shuffled = rows.copy()
    shuffled[:, place] = np.roll(rows[:, place], 1)
    return bool((predict(table.decode(shuffled)) == predict(table.decode(rows))).all())


class ReferencePredictions:
    """The model's answer on every reference row, and the cuts and priors that follow from them."""

    def __init__(self, table: Table, predict: Predict, labels: Any = None) -> None:
        """`labels` are those answers, if they are known already."""
        self.table = table
        if labels is None:
            size = max(1, _BATCH_CELLS // len(table.columns))
            parts = (table.codes[start : start + size] for start in range(0, len(table), size))
            labels = np.concatenate([predict(table.decode(part)) for part in parts])
        commonest = (
            pd.Series(labels).value_counts(sort=False).sort_values(ascending=False, kind="stable")
        )
        self.labels: list[Label] = commonest.index.tolist()
        self.answers: IntArray = commonest.index.get_indexer(pd.Index(labels))
        self._base_rates = dict(zip(self.labels, (commonest / len(table)).tolist(), strict=True))
        self.identifiers = identifier_places(table, predict)
        barred = [place for place, column in enumerate(table.columns) if column.spec.barred]
        self.left_out = {*self.identifiers, *barred}  # no rule speaks of these
        self.personal = [
            place
            for place, column in enumerate(table.columns)
            if place not in self.left_out
            if _is_personal(column)
            or (_has_many_levels(column) and is_ignored(table, place, predict))
        ]
        self.withheld = {*self.left_out, *self.personal}  # no bank stores a row's values in these
        self.coarse_cuts, self.fine_cuts, self.finely_cut = self._choose_cuts()
        self._priors: dict[Label, Prior | None] = {}
        self._agreement: dict[Label, tuple[BoolArray, IntArray]] = {}
        self._rates: dict[tuple[Label, int], FloatArray] = {}
        self._row_sets: Memo[IntArray] = Memo(_ROW_SETS_KEPT)
        self.all_rows = packed(np.ones(len(table), dtype=bool))
        self._leading: list[int] = list(range(len(table.columns)))  # what the priors weigh
        self._usual = np.array([column.counts.argmax() for column in table.columns])

    def prepare(self, used: list[int]) -> None:
        """Fit the first priors. `used` are the columns seen to matter, the oftenest first."""
        table = self.table
        unusual = sum(len(table) - column.counts.max() for column in table.columns) / len(table)
        if len(table.columns) > 2 * _MOST_SEARCHED and unusual <= _MOST_SEARCHED and used:
            self._leading = sorted(used[:_MOST_SEARCHED])
        for label in self.labels[:2]:
            self.prior(label)

    def searched(self, own: IntArray) -> list[int]:
        """The columns that `fast` may name for the row with these codes: as a rule, all.

        In a wide, sparse table they are those that matter most, and those that the row fills. Among
        thousands of zeros the search would see nothing, and end by naming them all.
        """
        filled = np.flatnonzero(own != self._usual).tolist()
        return sorted({*self._leading, *filled})

    def digest(self) -> str:
        """A hash of every answer."""
        answers = self.answers.astype("<i4").tobytes()
        return hashlib.sha256(json.dumps(self.labels).encode() + answers).hexdigest()

    def base_rate(self, label: Label) -> float:
        """The share of reference rows with this answer."""
        return float(self._base_rates.get(label, 0.0))

    def agreement(self, label: Label) -> tuple[BoolArray, IntArray]:
        """Which reference rows have this answer, and as packed bits, which do not."""
        if label not in self._agreement:
            agrees = self.answers == (self.labels.index(label) if label in self._base_rates else -1)
            self._agreement[label] = agrees, packed(~agrees)
        return self._agreement[label]

    def rows_among(self, place: int, span: Span) -> IntArray:
        """As packed bits, the rows whose code in a column is in the span."""
        key = place, span if isinstance(span, tuple) else span.tobytes()
        return self._row_sets.get(key, self._rows_among, place, span)

    def _rows_among(self, place: int, span: Span) -> IntArray:
        column = self.table.columns[place]
        if isinstance(span, tuple):
            return packed((column.codes >= span[0]) & (column.codes < span[1]))
        return packed(span.take(column.codes))

    def rows_meeting(self, conditions: Conditions) -> IntArray:
        """The same for a rule."""
        rows = self.all_rows
        for place, span in self.table.spans(conditions).items():
            rows = rows & self.rows_among(place, span)
        return rows

    def rates(self, label: Label, place: int) -> FloatArray:
        """For each of a column's codes, the share of its rows that have this answer."""
        if (label, place) not in self._rates:
            column = self.table.columns[place]
            hits = np.bincount(column.codes, self.agreement(label)[0], len(column.counts))
            self._rates[label, place] = hits / np.maximum(column.counts, 1)
        return self._rates[label, place]

    def prior(self, label: Label) -> Prior | None:
        """An additive guess at where the model answers so, unless it always or never does."""
        if label not in self._priors:
            informative = 0 < self.base_rate(label) < 1
            edges = [self._prior_edges(place) for place in range(len(self.table.columns))]
            self._priors[label] = (
                fit_prior(self.table, edges, self._leading, self.agreement(label)[0])
                if informative
                else None
            )
        return self._priors[label]

    def _prior_edges(self, place: int) -> IntArray:
        column = self.table.columns[place]
        if place in self.left_out:
            return np.array([0, column.missing_code + 1])
        weighed = min(column.missing_code, SET_CATEGORIES) if column.kind == "category" else 0
        inner = range(weighed + 1) if weighed else self.fine_cuts[place].values()
        return np.array(sorted({0, *inner, column.missing_code, column.missing_code + 1}))

    def _choose_cuts(self) -> tuple[list[Cuts], list[Cuts], set[int]]:
        ordered = {
            place: column
            for place, column in enumerate(self.table.columns)
            if column.kind != "category" and place not in self.left_out
        }
        learnt = {
            place: learnt_edges(column.codes, column.missing_code, self.answers)
            for place, column in ordered.items()
        }
        finely_cut = set(sorted(ordered, key=lambda place: -learnt[place][1])[:FINELY_CUT_COLUMNS])
        coarse: list[Cuts] = [{} for _ in self.table.columns]
        fine: list[Cuts] = [{} for _ in self.table.columns]
        for place, column in ordered.items():
            coarse[place] = given_cuts(column) or quartile_cuts(column)
            is_fine = place in finely_cut and not column.spec.cuts
            fine[place] = fine_cuts(column, learnt[place][0]) if is_fine else coarse[place]
        return coarse, fine, finely_cut


def _is_personal(column: Column) -> bool:
    """Whether a value points to a few rows only, as a name or an address does."""
    is_id = column.kind == "category" or ID_NAME.search(str(column.name)) is not None
    return is_id and column.missing_code > max(column.counts[:-1].sum() / _FEW_ROWS, _MANY_LEVELS)


def _has_many_levels(column: Column) -> bool:
    return column.kind == "category" and column.missing_code > _MOST_IMPERSONAL_LEVELS


def packed(flags: BoolArray) -> IntArray:
    """Flags as 64-bit words, so that sets of rows intersect and count quickly."""
    words = np.zeros(-(-len(flags) // 64), dtype=np.uint64)
    packed_bytes = np.packbits(flags)
    words.view(np.uint8)[: len(packed_bytes)] = packed_bytes
    return words


def unpacked(words: IntArray) -> BoolArray:
    """The flags again, and after them the few that fill the last word."""
    return np.unpackbits(words.view(np.uint8)).view(bool)
