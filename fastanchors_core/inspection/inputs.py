"""The rows or texts that a model is inspected on, and asking models about them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fastanchors_core.domains.subject import Subject
from fastanchors_core.domains.tabular.column import kind_of
from fastanchors_core.domains.tabular.conditions import ColumnName
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.domains.tabular.predictions import ID_NAME
from fastanchors_core.domains.tabular.table import checked_frame
from fastanchors_core.domains.text.words import Pattern
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.inspection.segments.columns import Rows
from fastanchors_core.inspection.segments.population import Population
from fastanchors_core.inspection.segments.words import Texts
from fastanchors_core.models.libraries import stages_of
from fastanchors_core.models.matching import matched_to
from fastanchors_core.models.predictor import Labels, Predictor
from fastanchors_core.support.spelling import matched_names
from fastanchors_core.types import ProgressCallback

_CELLS_AT_ONCE, _TEXTS_AT_ONCE = 1_000_000, 2000
_MOSTLY = 0.5


@dataclass(frozen=True)
class Answers:
    """A model's label for each input, and the classes that it says it has."""

    labels: Labels
    declared: list[Any]


class Inputs(Protocol):
    """A user's inputs, checked against one explainer."""

    noun: str
    index: "pd.Index[Any]"

    def labels(self, report: ProgressCallback) -> Labels:
        """The answers of the explainer's model."""

    def answers_of(self, model: Any, report: ProgressCallback) -> Answers:
        """Those of another."""

    def population(self, revealing: Iterable[Labels] = ()) -> tuple[Population, list[str]]:
        """What to search, and notes on it. No further column may merely repeat these labels."""


def _in_parts(
    ask: Callable[[slice], Any], count: int, size: int, report: ProgressCallback
) -> Labels:
    parts = []
    for start in range(0, count, size):
        report(start, count)
        parts.append(np.asarray(ask(slice(start, start + size)), dtype=object))
    report(count, count)
    return np.concatenate(parts)


class TableInputs:
    """Rows with the model's columns, and any further ones. See `Inputs` for each method."""

    noun = "row"

    def __init__(self, subject: Subject, domain: TabularDomain, rows: Any) -> None:
        self._subject, self._domain, table = subject, domain, domain.table
        if not isinstance(rows, pd.DataFrame | np.ndarray):
            items = table.reader.rows(rows)
            rows = table.one_hot_map.unfold(table.frame(*table.encode(items)))
        if not len(rows):
            raise FastAnchorsError("There are no rows to count the rules on. Give at least one.")
        given = table.one_hot_map.given_names
        if isinstance(rows, np.ndarray) and rows.shape[1:] == (len(given),):
            rows = pd.DataFrame(rows, columns=given)
        frame = checked_frame(rows, "rows")
        self.index, frame = frame.index, frame.reset_index(drop=True)
        folded = table.one_hot_map.fold_groups(frame)
        if any(name not in folded for name in table.names):
            lacking = [name for name in given if name not in frame]
            raise FastAnchorsError(f"The rows lack the columns {brief_list(lacking)}.")
        self.features = table.conformed(folded)
        self._further = folded.drop(columns=table.names)
        self._size = max(1, _CELLS_AT_ONCE // frame.shape[1])

    def labels(self, report: ProgressCallback) -> Labels:
        table, subject = self._domain.table, self._subject
        is_widened = any(c.dtype != self.features[c.name].dtype for c in table.columns)

        def ask(part: slice) -> Any:
            rows = self.features[part].reset_index(drop=True)
            # A row with a gap must not turn the other rows' whole numbers into floats.
            if is_widened:
                return subject.labels(table.reader.rows(rows))
            return subject.predict(table.as_batch(rows))

        return _in_parts(ask, len(self.index), self._size, report)

    def answers_of(self, model: Any, report: ProgressCallback) -> Answers:
        table = self._domain.table
        needed = matched_names(stages_of(model)[0].columns() or [], self._further.columns.tolist())

        def batch(part: slice) -> Any:
            own = table.as_batch(self.features[part].reset_index(drop=True))
            further = self._further[list(needed.values())][part].reset_index(drop=True)
            return (
                pd.concat([own, further], axis=1)
                if needed and isinstance(own, pd.DataFrame)
                else own
            )

        predict = Predictor(matched_to(model, batch(slice(self._size))))
        labels = _in_parts(lambda part: predict(batch(part)), len(self.index), self._size, report)
        return Answers(labels, predict.classes or [])

    def population(self, revealing: Iterable[Labels] = ()) -> tuple[Population, list[str]]:
        table, known = self._domain.table, [pd.factorize(labels)[0] for labels in revealing]
        left_out: dict[ColumnName, str] = {}
        for name in self._further.columns.tolist():
            if why := _why_left_out(name, self._further[name], known):
                left_out[name] = why
        own = self.features.drop(columns=[table.names[n] for n in self._domain.reference.left_out])
        features = pd.concat([own, self._further.drop(columns=list(left_out))], axis=1)
        notes = [
            f"Rules leave out {brief_list([n for n in left_out if left_out[n] == why])}: {why}."
            for why in dict.fromkeys(left_out.values())
        ]
        return Rows(features, table), notes

    def are_reference_rows(self) -> bool:
        """Whether they are mostly those reference rows that the model may have been fitted on."""
        table, split = self._domain.table, self._domain.real.split
        return are_mostly_among(self.features, table.frame(table.codes[split.may_be_fitted]))


def _why_left_out(name: ColumnName, values: "pd.Series[Any]", known: list[Labels]) -> str | None:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        return "the cells hold lists or the like"
    is_whole = values.dtype.kind in "iu" and ID_NAME.search(str(name)) is not None
    if len(distinct) == len(values) > 1 and (is_whole or kind_of(values) == "category"):
        return "the values only name rows"
    if len(distinct) > 1 and any(np.array_equal(codes, labels) for labels in known):
        return "the values repeat the outcomes, the predictions or whether those agree"
    return None


def are_mostly_among(rows: pd.DataFrame, known: pd.DataFrame) -> bool:
    """Whether two tables share most rows of the smaller, and not because few rows can differ."""
    ours, theirs = (pd.util.hash_pandas_object(one, index=False) for one in (rows, known))
    is_telling = theirs.nunique() > _MOSTLY * len(theirs)
    shared = ours.drop_duplicates().isin(theirs).sum()
    return bool(is_telling and shared > _MOSTLY * min(ours.nunique(), theirs.nunique()))


class TextInputs:
    """Texts of any length. See `Inputs` for each method."""

    noun = "text"

    def __init__(self, subject: Subject, special: Pattern, texts: Any) -> None:
        if isinstance(texts, str | bytes | Mapping | pd.DataFrame) or not np.iterable(texts):
            raise FastAnchorsError(f"Expected a list or a Series of texts, but got {brief(texts)}.")
        self._subject, self._special, self._texts = subject, special, list(texts)
        self.index = (
            texts.index if isinstance(texts, pd.Series) else pd.RangeIndex(len(self._texts))
        )
        if not self._texts:
            raise FastAnchorsError("There are no texts to count the rules on. Give at least one.")
        for number, text in enumerate(self._texts):
            if not isinstance(text, str):
                raise FastAnchorsError(f"Text number {number} is {brief(text)}, but must be a str.")

    def _asked(self, predict: Predictor, report: ProgressCallback) -> Labels:
        size = predict.batch_size or _TEXTS_AT_ONCE
        return _in_parts(lambda part: predict(self._texts[part]), len(self._texts), size, report)

    def labels(self, report: ProgressCallback) -> Labels:
        return self._asked(self._subject.predict, report)

    def answers_of(self, model: Any, report: ProgressCallback) -> Answers:
        predict = Predictor(model)
        return Answers(self._asked(predict, report), predict.classes or [])

    def population(self, revealing: Iterable[Labels] = ()) -> tuple[Population, list[str]]:
        return Texts(self._texts, self._special), []
