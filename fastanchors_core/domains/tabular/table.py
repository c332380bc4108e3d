"""The reference table: reads rows, draws samples, and builds the model's batches."""

import hashlib
import json
import operator
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from fastanchors_core.domains.tabular.column import Column, Span
from fastanchors_core.domains.tabular.conditions import Cell, ColumnName, Row, by_column
from fastanchors_core.domains.tabular.dictionary import PLAIN, read_dictionary
from fastanchors_core.domains.tabular.one_hot import OneHotMap
from fastanchors_core.domains.tabular.reading import RowReader, read_cell
from fastanchors_core.domains.tabular.storage import storage_of
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.models.batches import Coded, batch_kind
from fastanchors_core.support.frames import as_pandas, form_of
from fastanchors_core.support.memo import Memo
from fastanchors_core.types import BoolArray, Conditions, IntArray

MAX_REFERENCE_ROWS = 50_000
_MOST_SPARSE_CELLS = 30_000_000  # the reference rows are held with all their zeros
_RULES_KEPT = 1024
Spans: TypeAlias = dict[int, Span]  # column position -> the codes allowed there


class Table:
    """The data, or a seeded sample of it, as one code per cell. Its columns are `OneHotMap`'s."""

    def __init__(
        self,
        data: Any,
        categorical: Iterable[ColumnName] | None,
        columns: object = None,
        most_rows: int = MAX_REFERENCE_ROWS,
    ) -> None:
        self.form, specs = form_of(data), read_dictionary(columns)
        if sparse.issparse(data) and data.ndim == 2:
            self.source_rows = _sample(
                data.shape[0], min(most_rows, _MOST_SPARSE_CELLS // max(data.shape[1], 1))
            )
            data = as_pandas(data.tocsr()[self.source_rows])
            frame = checked_frame(data, "data")
        else:
            frame = checked_frame(data := as_pandas(data), "data")
            self.source_rows = _sample(len(frame), most_rows)
            frame = frame.iloc[self.source_rows] if len(frame) > most_rows else frame
        self._model_takes_arrays = isinstance(data, np.ndarray)
        self.one_hot_map = OneHotMap(frame, specs)
        frame = self.one_hot_map.fold(frame)
        self.names: list[ColumnName] = [*frame.columns.tolist()]
        self.position = {name: place for place, name in enumerate(self.names)}
        declared = categorical if np.iterable(categorical) else [categorical]
        declared = [categorical] if isinstance(categorical, str) else declared
        categories = {self.place_of(name) for name in (() if categorical is None else declared)}
        series = [values for _, values in frame.items()]
        self.columns = [
            Column(
                name,
                values,
                place in categories,
                replace(specs.get(name, PLAIN), storage=storage_of(values)),
            )
            for place, (name, values) in enumerate(zip(self.names, series, strict=True))
        ]
        self.specs = {column.name: column.spec for column in self.columns}
        self.reader = RowReader(self.columns, self.one_hot_map)
        self.codes: IntArray = np.stack([column.codes for column in self.columns], axis=1)
        self.sorted_codes = np.sort(np.stack([column.codes for column in self.columns]), axis=1)
        before = [column.rows_before for column in self.columns]
        self._rows_before = np.concatenate(before, dtype=np.int32)
        self._before_starts = np.cumsum([0, *map(len, before)])
        self._whole = [p for p, column in enumerate(self.columns) if column.dtype.kind in "biu"]
        self._natives = [column.native() for column in self.columns]
        self._spans: Memo[Spans] = Memo(_RULES_KEPT)
        self._column_spans: Memo[Span] = Memo(_RULES_KEPT)

    def __len__(self) -> int:
        return len(self.codes)

    def place_of(self, name: Any) -> int:
        """Where a column stands."""
        if isinstance(name, bool | np.bool_) or name not in self.names:
            raise FastAnchorsError(
                f"There is no column {brief(name)}. The columns are {brief_list(self.names)}."
            )
        return self.position[name]

    def digest(self) -> str:
        """A hash of every cell, and of the settings that decide which rules are allowed."""
        values: list[Any] = [(c.name, c.kind, c.values.tolist()) for c in self.columns]
        values += [(name, m.barred, m.cuts) for name, m in self.specs.items() if m.barred or m.cuts]
        values += self.one_hot_map.settings()
        cells = self.codes.astype("<i4").tobytes()
        return hashlib.sha256(json.dumps(values).encode() + cells).hexdigest()

    def row(self, number: int) -> Row:
        """One reference row."""
        return tuple(map(Column.cell, self.columns, self.codes[number].tolist()))

    def rows(self) -> list[Row]:
        """Every reference row."""
        cells = [
            np.array([*column.values.tolist(), None], dtype=object)[column.codes].tolist()
            for column in self.columns
        ]
        return list(zip(*cells, strict=True))

    def encode(self, rows: Sequence[Row]) -> tuple[IntArray, list[Any]]:
        """The rows' codes, and per column the values that `decode` needs for them."""
        codes = np.empty((len(rows), len(self.columns)), dtype=np.int32)
        natives = list(self._natives)
        for place, column in enumerate(self.columns):
            unseen: dict[Cell, int] = {}
            for number, row in enumerate(rows):
                code = column.code(row[place])
                if code is None:
                    code = unseen.setdefault(row[place], column.missing_code + 1 + len(unseen))
                codes[number, place] = code
            if unseen:
                natives[place] = column.native(list(unseen))
        return codes, natives

    def widened(self, row: Row) -> tuple[int, ...]:
        """The columns of whole numbers or flags whose dtype cannot hold this row's value."""
        return tuple(p for p in self._whole if row[p] is None or isinstance(row[p], float | str))

    def alike(self, rows: Sequence[Row]) -> list[list[int]]:
        """The rows' positions, in groups that can share a batch.

        A row that turns a column of whole numbers into floats must not do so for the others.
        """
        groups: dict[tuple[int, ...], list[int]] = {}
        for position, row in enumerate(rows):
            groups.setdefault(self.widened(row), []).append(position)
        return list(groups.values())

    def frame(self, codes: IntArray, natives: list[Any] | None = None) -> pd.DataFrame:
        """New rows with the data's names, order and dtypes. Changing them harms nothing."""
        columns = {}
        for name, plain, native, picks in zip(
            self.names, self._natives, natives or self._natives, codes.T, strict=True
        ):
            # An unseen value may need a wider dtype, which a batch without it must not get.
            is_plain = native is plain or picks.max(initial=0) < len(plain)
            values = (plain if is_plain else native).take(picks)
            # pandas would otherwise turn an object column into its text dtype.
            columns[name] = pd.Series(values, dtype=object) if values.dtype == object else values
        return pd.DataFrame(columns, copy=False)

    def conformed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`frame` for a user's rows. It reads each distinct value once, and only where it must."""
        folded, columns = self.one_hot_map.fold_groups(rows), {}
        for column, plain in zip(self.columns, self._natives, strict=True):
            values: Any = folded[column.name]
            is_plain = isinstance(column.dtype, pd.StringDtype) or column.dtype.kind in "biufM"
            if is_plain and values.dtype == column.dtype and not column.spec.missing:
                columns[column.name] = values.array
                continue
            try:
                which, distinct = pd.factorize(values, use_na_sentinel=False)
            except TypeError:  # a cell holds a list, which reading refuses in plain words
                which, distinct = np.arange(len(values)), values
            cells = [read_cell(column, value) for value in distinct.tolist()]
            new = [cell for cell in dict.fromkeys(cells) if column.code(cell) is None]
            codes = {cell: len(plain) + number for number, cell in enumerate(new)}
            picks = np.array([codes.get(cell) or column.code(cell) for cell in cells])
            taken = column.native(new).take(picks[which])
            columns[column.name] = pd.Series(taken, dtype=taken.dtype)
        return pd.DataFrame(columns, copy=False)

    def decode(self, codes: IntArray, natives: list[Any] | None = None) -> Any:
        """A batch for the model, of the same type as the data."""
        if self._values_in_line is None:
            return self.as_batch(self.frame(codes, natives))
        values, starts = self._values_in_line
        batch = values.take(codes + starts, mode="clip")
        for place, (plain, native) in enumerate(zip(self._natives, natives or (), strict=False)):
            if native is not plain:
                if native.dtype != values.dtype:
                    return self.as_batch(self.frame(codes, natives))
                batch[:, place] = native[codes[:, place]]
        return batch

    def coded(self, codes: IntArray, natives: list[Any]) -> Any:
        """The same. Unless it has an unseen value, it is decoded only with those that it joins."""
        if all(map(operator.is_, natives, self._natives)):
            return Coded(codes, self.decode, self._plain_kind)
        return self.decode(codes, natives)

    @cached_property
    def _plain_kind(self) -> Hashable:
        return batch_kind(self.decode(self.codes[:1]))

    @cached_property
    def _values_in_line(self) -> tuple[Any, IntArray] | None:
        """For an array of one dtype, all columns' values and where each starts.

        One look-up then decodes a batch, which with thousands of columns is many times quicker.
        """
        dtypes = {native.dtype for native in self._natives}
        is_plain = len(dtypes) == 1 and dtypes.pop().kind in "biuf"
        if not (self._model_takes_arrays and is_plain) or self.one_hot_map.settings():
            return None
        return np.concatenate(self._natives), np.cumsum([0, *map(len, self._natives[:-1])])

    def as_batch(self, frame: pd.DataFrame) -> Any:
        """Rows with the columns and in the type of the data."""
        frame = self.one_hot_map.unfold(frame)
        return frame.to_numpy(copy=True) if self._model_takes_arrays else frame

    def spans(self, conditions: Conditions) -> Spans:
        """The codes that a rule allows."""
        return self._spans.get(tuple(conditions), self._spans_of, conditions)

    def _spans_of(self, conditions: Conditions) -> Spans:
        spans = {}
        for name, group in by_column(conditions).items():
            column = self.columns[place := self.position[name]]
            spans[place] = self._column_spans.get(tuple(group), column.span, group)
        return spans

    def matching(self, conditions: Conditions) -> BoolArray:
        """Which reference rows meet the rule."""
        matches = np.ones(len(self), dtype=bool)
        for place, span in self.spans(conditions).items():
            matches &= self.columns[place].flags(span).take(self.columns[place].codes)
        return matches

    def draw(
        self, spans: Spans, own: IntArray, count: int, rng: np.random.Generator
    ) -> tuple[IntArray, IntArray]:
        """Samples under a rule, and for each the reference row that it still equals, or -1.

        Each is a uniform reference row. Where that breaks the rule, the value is redrawn from
        the reference values that meet it, or is the input's `own` if there are none.
        """
        rows = rng.integers(len(self), size=count)
        codes = self.codes[rows]
        runs = {place: span for place, span in spans.items() if isinstance(span, tuple)}
        for place in (place for place in spans if place not in runs):
            column, allowed = self.columns[place], self.columns[place].flags(spans[place])
            (outside,) = np.nonzero(~allowed[codes[:, place]])
            ends = np.cumsum(column.counts * allowed)
            picks = rng.integers(max(ends[-1], 1), size=len(outside))
            codes[outside, place] = (
                np.searchsorted(ends, picks, side="right") if ends[-1] else own[place]
            )
            rows[outside] = -1
        if not runs:
            return codes, rows
        # All columns at once, since a rule on a wide table can have a thousand.
        places, (first, end) = np.array(list(runs)), np.array(list(runs.values())).T
        drawn = codes[:, places]
        which, broken = np.nonzero(((drawn < first) | (drawn >= end)).T)
        starts = self._before_starts[places]
        low, high = self._rows_before[starts + first][which], self._rows_before[starts + end][which]
        has_pool, columns = high > low, places[which]
        values = own[columns]
        values[has_pool] = self.sorted_codes[
            columns[has_pool], rng.integers(low[has_pool], high[has_pool])
        ]
        codes[broken, columns], rows[broken] = values, -1
        return codes, rows


def _sample(count: int, most: int) -> IntArray:
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def checked_frame(data: Any, name: str) -> pd.DataFrame:
    """A user's table, which messages call `name`."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        titles = [f"x{place}" for place in range(data.shape[1])]
        data = pd.DataFrame(data, columns=titles, copy=False)
    if not isinstance(data, pd.DataFrame):
        shape = getattr(data, "shape", None)
        what = f"has the shape {tuple(shape)}" if shape else f"is a {type(data).__qualname__}"
        raise FastAnchorsError(
            f"{name} {what}, but must be a table of the model's inputs: a DataFrame of pandas or "
            "polars, an Arrow table, or a 2-D array or sparse matrix."
        )
    if data.empty:
        raise FastAnchorsError(
            f"{name} has {len(data)} rows and {data.shape[1]} columns, but needs one of each."
        )
    names = data.columns.tolist()
    if odd := [title for title in names if not isinstance(title, str | int)]:
        raise FastAnchorsError(
            f"The column names {brief_list(odd)} are neither text nor whole numbers. Rename them."
        )
    if repeated := [title for title, count in Counter(names).items() if count > 1]:
        raise FastAnchorsError(f"{name} repeats the columns {brief_list(repeated)}. Rename them.")
    return data


def meeting(table: Table, conditions: Conditions, rows: pd.DataFrame) -> BoolArray:
    """Each distinct value is tested once, so a million rows take little time."""
    folded, meets = table.one_hot_map.fold_groups(rows), np.ones(len(rows), dtype=bool)
    for name, group in by_column(conditions).items():
        values: Any = folded[name]
        which, distinct = pd.factorize(values, use_na_sentinel=False)
        cells = [read_cell(table.columns[table.position[name]], v) for v in distinct.tolist()]
        meets &= np.array([all(c.holds(cell) for c in group) for cell in cells], dtype=bool)[which]
    return meets
