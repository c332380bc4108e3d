"""What a saved model is sent for a table's values, which are tidied only for showing.

A model that knows its levels gets those. A Parquet file's other values go as pandas reads them.
A text file does not say how the model's author read it, so there the model is tried on some rows.
"""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError, ModelDownError, brief_list
from fastanchors_core.models.adapting import DATES, DECIMALS, Adapted, Feed
from fastanchors_core.models.libraries import prediction_call
from fastanchors_core.models.libraries.scikit_learn import columns_imputing_none
from fastanchors_core.models.matching import matched_to
from fastanchors_core.readers.table.cells import MISSING
from fastanchors_core.readers.table.dates import offsets_of
from fastanchors_core.readers.table.opening import Reading
from fastanchors_core.support.spelling import level_key
from fastanchors_core.support.text_columns import TEXT, as_text
from fastanchors_core.types import IntArray
from fastanchors_core.workspace.levels import Spell, Spellings, never_saw
from fastanchors_core.workspace.plan import Plan

_ROWS_TRIED = 2_000
_GAPS_FOR_PANDAS = MISSING - {"?", "\\N"}
_NEW_LEVEL = "a level that no table has"
_DATE_FORMATS = [
    day + time
    for time in ("", " %H:%M:%S", "T%H:%M:%S", " %H:%M")
    for day in ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")
]
_USUAL_CODES = (-1, -7, -8, -9, -98, -99, -999, -9999, -99999, 99, 999, 9999, 99999, 999999)
Tidy: TypeAlias = Callable[[Any, Any], Any]  # from what would be sent, and what is shown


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
        self._try_zones()
        self._try_as_text()
        self._keep_dates()
        self._ask_for_missing_codes()
        self._ask_about_percentages()
        for name, levels in self._levels.items():
            self._columns[name] = replace(self._columns[name], spelling=levels.settle()[1] or None)
        is_plain = all(feed == Feed(name) for name, feed in self._fed().items())
        self.model = self._given if is_plain and not self._takes_arrays else self._adapted()
        self.notes = self._notes()

    def rows(self, reading: Reading) -> pd.DataFrame:
        """The model's inputs in this file or a later one."""
        rows = reading.frame(self._plan.inputs)
        for name in self._as_text:
            rows[name] = _own_texts(reading, name)
        for name, levels in self._levels.items():
            later = Spellings(name, rows[name], reading.file.own_values(name))
            if (shown := levels.shown_in(later)) != later.shown:
                rows[name] = _taken([np.nan if v is None else v for v in shown], later.of_rows)
        return rows

    def _fed(self) -> dict[str, Feed]:
        columns = self._columns | {name: Feed(name) for name in self._as_text}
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
        if any(isinstance(level, np.float32) for level in self._match.known.get(name, ())):
            return np.dtype(np.float32)
        if own is None or own.dtype == shown.dtype:
            return None
        if name in self._hashed or (name in self._match.known and own.dtype != "category"):
            return None
        kind = pd.api.types.infer_dtype(own)
        if own.dtype == object:
            is_kept = (kind, shown.dtype.kind) in ((DATES, "M"), (DECIMALS, "f"), (DECIMALS, "i"))
            return kind if is_kept else None
        if self._plan.reading.columns[name].values.dtype == TEXT:
            # Its levels are sent as they were, so only a few dtypes are lost.
            return own.dtype if kind in ("string", "categorical") else None
        return None if self._plan.file.holds_text(name) else own.dtype

    def _has_levels(self, name: str) -> bool:
        column = self._plan.reading.columns[name]
        is_object = name in self._plan.file.typed() and column.values.dtype == object
        return column.kind == "category" or is_object or name in self._hashed

    def _levels_of(self, name: str) -> Spellings:
        levels = Spellings(name, self._rows[name], self._plan.file.own_values(name))
        imputed = columns_imputing_none(self._given)
        imputes_none = any(self._feeds[n].source == name for n in imputed if n in self._feeds)
        if name in self._hashed:
            levels.send_as_recognised(
                partial(self._match.stages[-1].recognised, self._hashed[name])
            )
        elif name in self._match.known or imputes_none:
            levels.send_as_known(self._match.known.get(name, []), imputes_none)
        elif name not in self._plan.file.typed():
            levels.send(_as_written)
        return levels

    def _answers(self, rows: IntArray, changed: Mapping[str, Any]) -> list[Any] | None:
        """The model's output with some columns' values replaced, or None if it fails on them."""
        sent = {name: _taken(one.sent, one.of_rows[rows]) for name, one in self._levels.items()}
        texts = {name: _own_texts(self._plan.reading, name).array[rows] for name in self._as_text}
        frame = self._rows.iloc[rows].reset_index(drop=True).assign(**sent | texts | dict(changed))
        model = self._adapted()
        try:
            call = prediction_call(getattr(model, "predict_proba", model))
            return list(map(repr, np.asarray(call(frame), dtype=object).ravel()))
        except ModelDownError:
            raise
        except Exception:  # a failure is an answer too, and shows later if no spelling avoids it
            return None

    def _try_spellings(self) -> None:
        """Padding and marks such as "?" are sent as written, unless it only knows them tidied."""
        settled = {*self._match.known, *self._hashed, *self._plan.file.typed()}
        free = [levels for name, levels in self._levels.items() if name not in settled]
        # A model that fails on a new level answers only once all of its columns are right.
        self._try_tidied(free, [_unpadded])
        self._try_tidied(free, [_unmarked])
        self._try_tidied(free, [_unpadded, _unmarked])
        for levels in free if len(free) > 1 else ():
            self._try_tidied([levels], [_unpadded])
            self._try_tidied([levels], [_unmarked])
        for levels in free:
            self._try_tidied([levels], [_unmarked], if_alike=True)
        for name in self._plan.inputs:  # pandas 2 reads a Parquet file's gaps in text as None
            is_free = name not in self._match.known and name not in self._hashed
            if is_free and name in self._levels and self._plan.file.holds_text(name):
                self._try_tidied([self._levels[name]], [_as_nan])

    def _try_tidied(self, some: list[Spellings], ways: list[Tidy], if_alike: bool = False) -> None:
        """A spelling that the model knows gets other answers than a new level does."""
        spells = {one: partial(_tidied, one.spell, ways) for one in some}
        tidied = {one: list(map(spell, one.own, one.shown)) for one, spell in spells.items()}
        differ = {
            one: np.array([repr(a) != repr(b) for a, b in zip(one.sent, tidied[one], strict=True)])
            for one in some
        }
        changes = np.any([flags[one.of_rows] for one, flags in differ.items()], axis=0)
        if not len(rows := np.flatnonzero(changes)[:_ROWS_TRIED]):
            return

        def answers(sent: Mapping[Spellings, Any]) -> list[Any] | None:
            return self._answers(rows, {o.name: _taken(sent[o], o.of_rows[rows]) for o in some})

        as_now, as_tidied = self._answers(rows, {}), answers(tidied)
        if as_now is None or as_tidied is None:
            is_better = as_tidied is not None
        elif as_now == as_tidied:
            is_better = if_alike
        else:
            new = {o: np.where(differ[o], _NEW_LEVEL, np.array(o.sent, object)) for o in some}
            is_better = as_now == answers(new)
        for one in some if is_better else ():
            one.send(spells[one])

    def _try_as_text(self) -> None:
        """010, 12% and dates are sent as what they mean, unless the model knows them as text."""
        file, columns = self._plan.file, self._plan.reading.columns
        settled = {*self._levels, *self._match.known, *file.typed()}
        dressed = [
            name
            for name in self._plan.inputs
            if name not in settled and self._plan.entries[name].type not in ("number", "date")
            if columns[name].kind == "date"
            or columns[name].how
            or file.grid.cells[name].str.fullmatch("0[0-9]+").any()
        ]
        rows = np.arange(len(self._rows))[:: max(1, len(self._rows) // _ROWS_TRIED)]
        for names in [dressed, *([name] for name in dressed)] if dressed else ():
            before, parsed = self._as_text, self._answers(rows, {})
            self._as_text = list(dict.fromkeys([*before, *names]))
            texts = self._answers(rows, {})
            new = self._answers(rows, dict.fromkeys(names, _NEW_LEVEL))
            if texts in (None, parsed) or (parsed is not None and new in (None, texts)):
                self._as_text = before
        for name in self._as_text:  # those that made no difference keep their thresholds
            before, texts = self._as_text, self._answers(rows, {})
            self._as_text = [other for other in before if other != name]
            if self._answers(rows, {}) != texts:
                self._as_text = before

    def _keep_dates(self) -> None:
        """Dates that go as text keep their thresholds, if a format spells them as written."""
        for name in [name for name in self._as_text if self._rows[name].dtype.kind == "M"]:
            texts = _own_texts(self._plan.reading, name)
            for form in _DATE_FORMATS:
                if (feed := Feed(name, date_format=form)).make(self._rows).equals(texts):
                    self._columns[name] = feed
                    self._as_text.remove(name)
                    break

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

    def _ask_about_percentages(self) -> None:
        """Text such as 12% does not say whether the model was trained on 12 or on 0.12."""
        rows = np.arange(len(self._rows))[:_ROWS_TRIED]
        for name in self._plan.inputs:
            is_open = not self._plan.entries[name].type and name not in self._as_text
            if is_open and self._plan.reading.columns[name].unit == "%":
                fractions = self._rows[name].to_numpy()[rows] / 100
                if self._answers(rows, {}) != self._answers(rows, {name: fractions}):
                    raise FastAnchorsError(
                        f"{name!r} holds percentages, and the model may expect 12 or 0.12 for 12%. "
                        "For 12, give the column the type number in the column dictionary "
                        "(--columns). For 0.12, write the column as fractions."
                    )

    def _notes(self) -> list[str]:
        notes = []
        for name in self._plan.inputs:
            known, values = self._match.known.get(name, []), self._rows[name].dropna()
            if name in self._levels:
                notes += self._levels[name].notes(known)
            elif known and len(new := values[~values.isin(list(map(level_key, known)))]):
                notes.append(never_saw(name, len(new), new.unique().tolist()))
        if dated := [name for name in self._as_text if self._rows[name].dtype.kind == "M"]:
            notes.append(
                f"The model takes the dates in {brief_list(dated)} only as they are written, so "
                "rules treat them as categories."
            )
        if made := [name for name, feed in self._feeds.items() if feed.source != name]:
            sources = list(dict.fromkeys(self._feeds[name].source for name in made))
            notes.append(f"The model's {brief_list(made, 4)} come from {brief_list(sources, 4)}.")
        if self._takes_arrays:
            notes.append(
                "The model knows no column names, so it gets the columns in the file's order."
            )
        return notes


def _own_texts(reading: Reading, name: str) -> "pd.Series[str]":
    is_present = reading.columns[name].values.notna()
    return as_text(reading.file.own_texts(name).where(is_present)).reset_index(drop=True)


def _as_written(own: str, shown: Any) -> Any:
    return np.nan if shown is None and own in _GAPS_FOR_PANDAS else own


def _unpadded(sent: str, shown: Any) -> Any:
    return sent.strip() if shown is None else shown


def _unmarked(sent: str, shown: Any) -> Any:
    return np.nan if shown in (None, "None") else sent


def _as_nan(sent: str | None, shown: Any) -> Any:
    return np.nan if sent is None else sent


def _tidied(spell: Spell, ways: list[Tidy], own: str, shown: Any) -> Any:
    sent = spell(own, shown)
    for tidy in ways:
        sent = tidy(sent, shown) if isinstance(sent, str | None) else sent
    return sent


def _taken(values: Any, places: IntArray) -> "pd.Series[Any]":
    taken = pd.Series(values, dtype=object).take(places).reset_index(drop=True)
    is_blank_text = taken.isna().all() and any(isinstance(value, str) for value in values)
    return taken if is_blank_text or any(v is None for v in taken) else taken.infer_objects()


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
