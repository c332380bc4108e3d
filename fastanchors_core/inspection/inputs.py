"""The rows or texts that a model is inspected on, and asking models about them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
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
from fastanchors_core.inspection.segments.columns import Rows, hashes_of
from fastanchors_core.inspection.segments.population import Population
from fastanchors_core.inspection.segments.words import Texts
from fastanchors_core.models.libraries import stages_of
from fastanchors_core.models.matching import matched_to
from fastanchors_core.models.predictor import Labels, Predictor
from fastanchors_core.support.frames import as_pandas
from fastanchors_core.support.spelling import matched_names
from fastanchors_core.support.text_columns import is_text
from fastanchors_core.types import BoolArray, IntArray, ProgressCallback

_CELLS_AT_ONCE, _TEXTS_AT_ONCE = 1_000_000, 2000
_STRAY_COPIES = 0.05
_DAY = r"\d{4}-\d\d-\d\d([ T][0-9:.]+)?"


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


def _parts(count: int, size: int, report: ProgressCallback) -> Iterator[slice]:
    for start in range(0, count, size):
        report(start, count)
        yield slice(start, start + size)
    report(count, count)


class TableInputs:
    """Rows with the model's columns, and any further ones. See `Inputs` for each method."""

    noun = "row"

    def __init__(self, subject: Subject, domain: TabularDomain, rows: Any) -> None:
        self._subject, self._domain, table = subject, domain, domain.table
        if not isinstance(rows := as_pandas(rows), pd.DataFrame | np.ndarray):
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
        self._given = folded[table.names]
        self._further = folded.drop(columns=table.names)
        self._size = max(1, _CELLS_AT_ONCE // frame.shape[1])

    def _batches(self, part: slice) -> Iterator[tuple[IntArray, Any]]:
        """Some rows for a model, with their positions."""
        table, rows = self._domain.table, self.features[part]
        places = rows.index.to_numpy()
        if all(column.dtype == rows[column.name].dtype for column in table.columns):
            yield places, table.as_batch(rows.reset_index(drop=True))
            return
        # A row with a gap must not turn the other rows' whole numbers into floats.
        for positions, batch in self._domain.batches(table.reader.rows(self._given[part])):
            yield places[positions], batch

    def _asked(self, ask: Callable[[IntArray, Any], Labels], report: ProgressCallback) -> Labels:
        labels = np.empty(len(self.index), dtype=object)
        for part in _parts(len(labels), self._size, report):
            for places, batch in self._batches(part):
                labels[places] = ask(places, batch)
        return labels

    def labels(self, report: ProgressCallback) -> Labels:
        return self._asked(lambda _, batch: self._subject.predict(batch), report)

    def answers_of(self, model: Any, report: ProgressCallback) -> Answers:
        needed = matched_names(stages_of(model)[0].columns() or [], self._further.columns.tolist())
        further = self._further[list(needed.values())]

        def ask(places: IntArray, batch: Any) -> Labels:
            if needed and isinstance(batch, pd.DataFrame):
                batch = pd.concat([batch, further.iloc[places].reset_index(drop=True)], axis=1)
            return Predictor(matched_to(model, batch, self._domain.table.form))(batch)

        return Answers(self._asked(ask, report), Predictor(model).classes or [])

    def population(self, revealing: Iterable[Labels] = ()) -> tuple[Population, list[str]]:
        table, known = self._domain.table, [pd.factorize(labels)[0] for labels in revealing]
        left_out: dict[ColumnName, str] = {}
        for name in self._further.columns.tolist():
            if why := _why_left_out(name, self._further[name], known):
                left_out[name] = why
        own = self.features.drop(columns=[table.names[n] for n in self._domain.reference.left_out])
        further = self._further.drop(columns=list(left_out)).apply(_with_dates)
        features = pd.concat([own, further], axis=1)
        notes = [
            f"Rules leave out {brief_list([n for n in left_out if left_out[n] == why])}: {why}."
            for why in dict.fromkeys(left_out.values())
        ]
        return Rows(features, table), notes

    def among_reference(self, rows: IntArray) -> BoolArray:
        """`copies_of`, for some of the reference rows."""
        table = self._domain.table
        return copies_of(self.features, table.frame(table.codes[rows]))


def _why_left_out(name: ColumnName, values: "pd.Series[Any]", known: list[Labels]) -> str | None:
    try:
        codes, distinct = pd.factorize(
            values, sort=values.dtype == object and kind_of(values) == "date"
        )
    except TypeError:
        return "the values cannot be compared with each other"
    if values.dtype.kind == "m":
        return "they are durations, so give them as numbers"
    is_whole = values.dtype.kind in "iu" and ID_NAME.search(str(name)) is not None
    if len(distinct) == len(values) > 1 and (
        is_whole or kind_of(_with_dates(values)) == "category"
    ):
        return "the values only name rows"
    present = codes >= 0
    own = pd.factorize(codes[present])[0]
    if len(distinct) > 1 and any(
        np.array_equal(own, pd.factorize(one[present])[0]) for one in known
    ):
        return "the values repeat the outcomes, the predictions or whether those agree"
    return None


def _with_dates(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """`read_csv` leaves dates as text, in which no rule could name a period."""
    if not is_text(values) or not values.dropna().str.fullmatch(_DAY).all():
        return values
    with suppress(ValueError):
        return pd.to_datetime(values, format="ISO8601")
    return values


def copies_of(rows: pd.DataFrame, known: pd.DataFrame) -> BoolArray:
    """Which rows are among the known ones. None is, unless they are more than chance explains."""
    theirs = pd.Series(hashes_of(known))
    is_copy = pd.Series(hashes_of(rows)).isin(theirs).to_numpy()
    chance = theirs.duplicated(keep=False).mean() if len(theirs) else 0.0
    return np.asarray(is_copy & (is_copy.mean() > 1.5 * chance + _STRAY_COPIES))


class TextInputs:
    """Texts of any length. See `Inputs` for each method."""

    noun = "text"

    def __init__(self, subject: Subject, special: Pattern, texts: Any) -> None:
        texts = as_pandas(texts)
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
        parts = _parts(len(self._texts), size, report)
        return np.concatenate([predict(self._texts[part]).astype(object) for part in parts])

    def labels(self, report: ProgressCallback) -> Labels:
        return self._asked(self._subject.predict, report)

    def answers_of(self, model: Any, report: ProgressCallback) -> Answers:
        predict = Predictor(model)
        return Answers(self._asked(predict, report), predict.classes or [])

    def population(self, revealing: Iterable[Labels] = ()) -> tuple[Population, list[str]]:
        return Texts(self._texts, self._special), []
