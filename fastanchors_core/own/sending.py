"""What a saved model is sent for a table's values, which are tidied only for showing.

A model that knows its levels gets those. A Parquet file's other values go as pandas reads them.
A text file does not say how the model's author read it, so there the model is tried on some rows.
"""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.adapting import DATES, DECIMALS, Adapted, Feed
from fastanchors_core.models.libraries import prediction_call
from fastanchors_core.models.libraries.scikit_learn import columns_imputing_none
from fastanchors_core.models.matching import matched_to
from fastanchors_core.own.levels import Levels, never_saw
from fastanchors_core.own.plan import Plan
from fastanchors_core.readers.cells import MISSING
from fastanchors_core.readers.dates import offsets_of
from fastanchors_core.readers.tables import Reading
from fastanchors_core.types import IntArray

_ROWS_TRIED = 2_000
_GAPS_FOR_PANDAS = MISSING - {"?", "\\N"}
_NEW_LEVEL = "a level that no table has"
_USUAL_CODES = (-1, -7, -8, -9, -98, -99, -999, -9999, -99999, 99, 999, 9999, 99999, 999999)


class Sending:
    """`model` takes the frames that `rows` makes. `notes` say what that took."""

    def __init__(self, plan: Plan) -> None:
        assert plan.match is not None
        self._plan, self._match, self._given = plan, plan.match, plan.choices.model
        self._rows = plan.reading.frame(plan.inputs)
        self._feeds = self._match.feeds_from(self._rows)
        self._takes_arrays = self._match.feeds is None and self._match.width is not None
        self._hashed = self._match.hashed(plan.inputs)
        self._columns = {name: self._typed_feed(name) for name in plan.inputs}
        self._levels = {
            name: self._levels_of(name) for name in plan.inputs if self._has_levels(name)
        }
        self._as_text: list[str] = []
        self._try_spellings()
        self._try_leading_zeros()
        self._try_zones()
        self._ask_for_missing_codes()
        self._instead: dict[str, dict[Any, Any]] = {}
        for name, levels in self._levels.items():
            self._instead[name], spelling = levels.settle()
            self._columns[name] = replace(self._columns[name], spelling=spelling or None)
        is_plain = all(feed == Feed(name) for name, feed in self._fed().items())
        self.model = self._given if is_plain and not self._takes_arrays else self._adapted()
        self.notes = self._notes()

    def rows(self, reading: Reading) -> pd.DataFrame:
        """The model's inputs in this file or a later one."""
        rows = reading.frame(self._plan.inputs)
        for name in self._as_text:
            rows[name] = _own_texts(reading, name).where(rows[name].notna())
        for name, instead in self._instead.items():
            if instead:
                own = reading.file.own_values(name).astype(object).reset_index(drop=True)
                rows[name] = own.map(instead).fillna(rows[name])
        return rows

    def _fed(self) -> dict[str, Feed]:
        columns = self._columns
        return {name: replace(columns[f.source], level=f.level) for name, f in self._feeds.items()}

    def _adapted(self) -> Adapted:
        # A pipeline's later steps may know the order of columns that its first does not name.
        model = self._given if self._match.feeds else matched_to(self._given, self._rows[:0])
        return Adapted(
            self._given if self._takes_arrays else model, self._fed(), self._takes_arrays
        )

    def _typed_feed(self, name: str) -> Feed:
        match, feed = self._match, Feed(name, dtype=self._own_dtype(name))
        if match.stages[0].forgot_missing_code():
            feed = replace(feed, gaps=tuple(self._plan.codes(name)))
        if name not in match.categories:
            return feed
        accepts_new = match.stages[0].accepts_new_categories
        return feed.as_category(match.categories[name], accepts_new)

    def _own_dtype(self, name: str) -> Any:
        """The dtype of a typed file's column, unless the model or the user says otherwise."""
        own, shown = self._plan.file.typed().get(name), self._rows[name]
        if own is None or own.dtype == shown.dtype:
            return None
        if name in self._hashed or (name in self._match.known and own.dtype != "category"):
            return None
        kind = pd.api.types.infer_dtype(own)
        if own.dtype == object:
            is_kept = (kind, shown.dtype.kind) in ((DATES, "M"), (DECIMALS, "f"), (DECIMALS, "i"))
            return kind if is_kept else None
        if shown.dtype == "str":  # its levels are sent as they were, so only a few dtypes are lost
            return own.dtype if kind in ("string", "categorical") else None
        return None if self._plan.file.holds_text(name) else own.dtype

    def _has_levels(self, name: str) -> bool:
        kind = self._plan.reading.columns[name].kind
        is_object = name in self._plan.file.typed() and self._rows[name].dtype == object
        return kind == "category" or is_object or name in self._hashed

    def _levels_of(self, name: str) -> Levels:
        levels = Levels(name, self._rows[name], self._plan.file.own_values(name))
        imputed = columns_imputing_none(self._given)
        imputes_none = any(self._feeds[n].source == name for n in imputed if n in self._feeds)
        if name in self._hashed:
            levels.send_as_recognised(
                partial(self._match.stages[-1].recognised, self._hashed[name])
            )
        elif name in self._match.known or imputes_none:
            levels.send_as_known(self._match.known.get(name, []), imputes_none)
        elif name not in self._plan.file.typed():
            levels.sent = [
                np.nan if shown is None and own in _GAPS_FOR_PANDAS else own
                for own, shown in zip(levels.own, levels.shown, strict=True)
            ]
        return levels

    def _answers(self, rows: IntArray, changed: Mapping[str, Any]) -> list[Any] | None:
        """The model's output with some columns' values replaced, or None if it fails on them."""
        sent = {name: _taken(one.sent, one.of_rows[rows]) for name, one in self._levels.items()}
        texts = {name: _own_texts(self._plan.reading, name).array[rows] for name in self._as_text}
        frame = self._rows.iloc[rows].reset_index(drop=True).assign(**sent | texts | dict(changed))
        model = self._adapted()
        try:
            call = getattr(model, "predict_proba", None) or prediction_call(model)
            return list(map(repr, np.asarray(call(frame), dtype=object).ravel()))
        except Exception:  # a failure is an answer too, and shows later if no spelling avoids it
            return None

    def _try_spellings(self) -> None:
        """Padding and marks such as "?" are sent as written, unless it only knows them tidied."""
        settled = {*self._match.known, *self._hashed, *self._plan.file.typed()}
        free = [levels for name, levels in self._levels.items() if name not in settled]
        marks = {
            one: np.array([shown is None and isinstance(sent, str) for shown, sent in _pairs(one)])
            for one in free
        }
        padded = {
            one: np.array([shown is not None and shown != sent for shown, sent in _pairs(one)])
            for one in free
        }
        unmarked = ~self._rows_with(marks)
        rows = np.flatnonzero(self._rows_with(padded) & (unmarked if unmarked.any() else True))
        if self._prefers_tidied(padded, rows[:_ROWS_TRIED], if_alike=False):
            for one in free:
                one.sent = _replaced(one.sent, padded[one], one.tidied)
                one.sent = [sent.strip() if isinstance(sent, str) else sent for sent in one.sent]
        if self._prefers_tidied(marks, np.flatnonzero(~unmarked)[:_ROWS_TRIED], if_alike=True):
            for one in free:
                one.sent = _replaced(one.sent, marks[one], one.tidied)

    def _rows_with(self, chosen: Mapping[Levels, Any]) -> Any:
        found = np.zeros(len(self._rows), dtype=bool)
        for levels, flags in chosen.items():
            found |= flags[levels.of_rows]
        return found

    def _prefers_tidied(self, chosen: Mapping[Levels, Any], rows: IntArray, if_alike: bool) -> bool:
        """A spelling that the model knows gets other answers than a new level does."""
        if not len(rows):
            return False

        def answers(others: Callable[[Levels], list[Any]]) -> list[Any] | None:
            spelt = {one: _replaced(one.sent, flags, others(one)) for one, flags in chosen.items()}
            changed = {one.name: _taken(sent, one.of_rows[rows]) for one, sent in spelt.items()}
            return self._answers(rows, changed)

        own, tidied = answers(lambda one: one.sent), answers(lambda one: one.tidied)
        if own is None or tidied is None:
            return tidied is not None
        if own == tidied:
            return if_alike
        return own == answers(lambda one: [_NEW_LEVEL] * len(one.sent))

    def _try_leading_zeros(self) -> None:
        """Digits such as 010 are numbers, as for pandas, unless the model knows them as text."""
        file = self._plan.file
        settled = {*self._levels, *self._match.known, *file.typed()}
        for name in self._plan.inputs:
            if name in settled or self._rows[name].dtype.kind not in "iuf":
                continue
            if not file.grid.cells[name].str.fullmatch("0[0-9]+").any():
                continue
            rows = np.flatnonzero(self._rows[name].notna())[:_ROWS_TRIED]
            texts = self._answers(rows, {name: _own_texts(self._plan.reading, name).array[rows]})
            if texts is None or texts == (numbers := self._answers(rows, {})):
                continue
            if numbers is None or texts != self._answers(rows, {name: _NEW_LEVEL}):
                self._as_text.append(name)

    def _try_zones(self) -> None:
        """A text file has its times' offsets from UTC, but not their zone."""
        file, found = self._plan.file, {}
        for name in self._plan.inputs:
            is_date = self._rows[name].dtype.kind == "M" and name not in file.typed()
            if is_date and (offsets := offsets_of(file.grid.cells[name])):
                found[name] = offsets
                self._send_in_zone(name, offsets[0] if len(offsets) == 1 else datetime.timedelta())
        rows = np.arange(len(self._rows))[:: max(1, len(self._rows) // _ROWS_TRIED)]
        for name in (name for name, offsets in found.items() if len(offsets) > 1):
            in_utc = self._answers(rows, {})
            for offset in (found[name][0], found[name][-1]):
                self._send_in_zone(name, offset)
                if in_utc is not None and in_utc != self._answers(rows, {}):
                    raise FastAnchorsError(
                        f"The model reads the local time of {name!r}, but the file only has "
                        "several offsets from UTC. Save it as Parquet, which keeps the time zone."
                    )
            self._send_in_zone(name, datetime.timedelta())

    def _send_in_zone(self, name: str, offset: datetime.timedelta) -> None:
        dtype = pd.DatetimeTZDtype("us", datetime.timezone(offset))
        self._columns[name] = replace(self._columns[name], dtype=dtype)

    def _ask_for_missing_codes(self) -> None:
        """XGBoost's own files forget `missing=`, so only the user knows whether -9 was a gap."""
        for name in self._plan.inputs if self._match.stages[0].forgot_missing_code() else ():
            entry, values = self._plan.entries[name], self._rows[name]
            if entry.type or entry.missing or name in self._match.known:
                continue
            if (code := _likely_code(values)) is None:
                continue
            rows = np.flatnonzero(values == code)[:_ROWS_TRIED]
            as_number = self._answers(rows, {})
            if as_number is not None and as_number != self._answers(rows, {name: np.nan}):
                raise FastAnchorsError(
                    f"{name!r} is {code} in some rows, which looks like a code for a gap, and "
                    f"XGBoost's files do not say if the model was trained with missing={code}. If "
                    f"it was, give {code} as missing in the column dictionary (--columns). If not, "
                    "give the column the type number there."
                )

    def _notes(self) -> list[str]:
        notes = []
        for name in self._plan.inputs:
            known, values = self._match.known.get(name, []), self._rows[name].dropna()
            if name in self._levels:
                notes += self._levels[name].notes(known)
            elif known and len(new := values[~values.isin(known)]):
                notes.append(never_saw(name, len(new), new.unique().tolist()))
        if made := [name for name, feed in self._feeds.items() if feed.source != name]:
            sources = list(dict.fromkeys(self._feeds[name].source for name in made))
            notes.append(f"The model's {brief_list(made, 4)} come from {brief_list(sources, 4)}.")
        if self._takes_arrays:
            notes.append(
                "The model knows no column names, so it gets the columns in the file's order."
            )
        return notes


def _own_texts(reading: Reading, name: str) -> "pd.Series[str]":
    return reading.file.own_texts(name).reset_index(drop=True)


def _pairs(levels: Levels) -> "zip[tuple[Any, Any]]":
    return zip(levels.shown, levels.sent, strict=True)


def _replaced(values: list[Any], flags: Any, others: list[Any]) -> list[Any]:
    return [new if flag else old for old, flag, new in zip(values, flags, others, strict=True)]


def _taken(values: list[Any], places: IntArray) -> "pd.Series[Any]":
    taken = pd.Series(values, dtype=object).take(places).reset_index(drop=True)
    return taken if any(value is None for value in taken) else taken.infer_objects()


def _likely_code(values: "pd.Series[Any]") -> int | None:
    """A usual code for a gap that lies well outside the column's other values."""
    if values.dtype.kind not in "iuf":
        return None
    for code in (code for code in _USUAL_CODES if code in (values.min(), values.max())):
        others = values[(values != code) & values.notna()]
        low, high = float(others.min()), float(others.max())
        is_far = min(abs(code - low), abs(code - high)) > high - low
        if len(others) and (is_far or (code < 0 <= low and high > 1)):
            return code
    return None
