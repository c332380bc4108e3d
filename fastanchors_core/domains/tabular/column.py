"""One column of the reference table, as codes into its distinct values.

A *cell* is a plain JSON value. Dates are ISO text, which sorts as the dates do. Codes 0 to K - 1
stand for the K distinct values, code K for a missing value, and higher codes for values that only
an input has.
"""

import datetime
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from fastanchors_core.domains.tabular.conditions import Cell, ColumnCondition, ColumnName, Operator
from fastanchors_core.domains.tabular.dictionary import Change, ColumnSpec
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.support.spelling import level_key
from fastanchors_core.types import BoolArray, IntArray

# Some codes: from the first up to but not the second or, for a set of categories, a flag for each.
Span: TypeAlias = tuple[int, int] | BoolArray
Kind = Literal["number", "date", "category"]
_KINDS: dict[str, Kind] = {
    "integer": "number",
    "floating": "number",
    "mixed-integer-float": "number",
    "decimal": "number",
    "datetime64": "date",
    "datetime": "date",
    "date": "date",
}
FEWEST_OF_A_LEVEL = 5  # rows; a level with fewer is rare


def span_of(flags: BoolArray) -> Span:
    """The flagged codes as a run, if they are one."""
    first = int(flags.argmax())
    end = first + int(np.count_nonzero(flags))
    return (first, end) if flags[first:end].all() else flags


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pd.NA."""
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def kind_of(values: "pd.Series[Any]") -> Kind:
    """What a column holds, unless its user calls it a category."""
    return _KINDS.get(pd.api.types.infer_dtype(values, skipna=True), "category")


class Column:
    """A column's distinct values: in order, or for categories the commonest first."""

    def __init__(
        self, name: ColumnName, series: "pd.Series[Any]", categorical: bool, spec: ColumnSpec
    ) -> None:
        self.name = name
        self.dtype = series.dtype
        self.kind: Kind = "category" if categorical else kind_of(series)
        try:
            codes, distinct = pd.factorize(series, sort=self.kind != "category")
        except TypeError as error:
            raise FastAnchorsError(
                f"The column {name!r} holds values that cannot be compared ({error}). "
                "Give each cell one number, text or date."
            ) from error
        self.missing_code = len(distinct)
        codes = np.where(codes < 0, self.missing_code, codes)
        if self.kind == "category":
            commonest = np.argsort(
                -np.bincount(codes, minlength=len(distinct) + 1)[:-1], stable=True
            )
            codes = np.append(np.argsort(commonest), self.missing_code)[codes]
        self.codes: IntArray = codes.astype(np.int32)
        self.counts = np.bincount(codes, minlength=self.missing_code + 1)
        self.rows_before = np.concatenate([[0], np.cumsum(self.counts)])

        # One real cell per code, so the model gets back exactly what the table held.
        example_rows = np.zeros(self.missing_code + 1, dtype=np.intp)
        example_rows[codes] = np.arange(len(codes))
        self._native = series.iloc[example_rows].reset_index(drop=True)
        self._example = self._native.iloc[0]
        self._zone = getattr(self._example, "tzinfo", None)
        self.values = self._plain_values(self._native.iloc[:-1])
        if spec.cuts and self.kind == "category":
            raise FastAnchorsError(f"{name!r} holds categories, so it cannot have cut points.")
        cuts = tuple(sorted(map(self._read_cut, spec.cuts)))
        is_ordered = isinstance(self.dtype, pd.CategoricalDtype) and self.dtype.ordered
        order = tuple(map(_plain, series.cat.categories)) if is_ordered else ()
        self.spec = replace(spec, cuts=cuts, is_date=self.kind == "date", order=order)
        self.ranks = self._ranks()
        self.check_change(spec.change)

    def _ranks(self) -> dict[Cell, int] | None:
        """For categories that have a low and a high end, each level's place from the low one."""
        given, levels = (
            self.spec.low_to_high,
            self.values.tolist() if self.kind == "category" else [],
        )
        if given and self.kind != "category":
            raise FastAnchorsError(f"{self.name!r} holds {self.kind}s, so it takes no order.")
        if order := given or self.spec.order:
            # A file gives the order as text, whatever the levels are.
            places = {level_key(level): place for place, level in enumerate(order)}
            if lacking := [level for level in levels if level_key(level) not in places]:
                raise FastAnchorsError(
                    f"The order of {self.name!r} lacks {brief_list(lacking)}. List every level."
                )
            return {level: places[level_key(level)] for level in levels}
        if levels and not any(isinstance(level, str) for level in levels):
            return {level: place for place, level in enumerate(sorted(levels))}
        return None

    def rank_of(self, level: Cell) -> Any:
        """A number that orders categories, also one that no reference row has, or else None."""
        if order := self.spec.low_to_high or self.spec.order:
            return {level_key(one): place for place, one in enumerate(order)}.get(level_key(level))
        return None if self.ranks is None or isinstance(level, str) else level

    def check_change(self, change: Change | None) -> None:
        """Refuse a direction for categories that have none."""
        if change in ("up", "down") and self.kind == "category" and self.ranks is None:
            raise FastAnchorsError(
                f"{self.name!r} may only go {change}, but its categories have no order. List them "
                "from low to high under `order` in the column dictionary."
            )

    def _read_cut(self, cut: Any) -> Any:
        cell = self.read(cut)
        if cell is None or cell in (math.inf, -math.inf):
            raise FastAnchorsError(f"{brief(cut)} is no cut point for {self.name!r}.")
        return cell

    def condition(self, op: Operator, value: Any = None) -> ColumnCondition:
        """A test on this column."""
        return ColumnCondition(self.name, op, value, self.spec)

    def among(self, codes: Sequence[int], counts: IntArray) -> ColumnCondition:
        """The shortest test for these categories, among those that have rows by these `counts`.

        `not in` never lists a rare level, which may be one person's, and has others like it unseen.
        """
        chosen = set(codes)
        others = [
            n for n in np.flatnonzero(counts[: self.missing_code]).tolist() if n not in chosen
        ]
        if len(chosen) == 1:
            return self.condition("==", self.cell(*chosen))
        if not others:
            return self.condition("present")
        is_shorter = len(others) < len(chosen) and not self.spec.order
        if is_shorter and counts[others].min() >= FEWEST_OF_A_LEVEL:
            return self.condition("not in", self.in_order(map(self.cell, others)))
        return self.condition("in", self.in_order(map(self.cell, chosen)))

    def in_order(self, levels: Iterable[Cell]) -> tuple[Cell, ...]:
        """Categories in their own order, or else numbers by size and text by the alphabet."""
        rank = {level: place for place, level in enumerate(self.spec.order)}
        return tuple(sorted(levels, key=lambda v: (rank.get(v, -1), isinstance(v, str), v)))

    def _plain_values(self, native: "pd.Series[Any]") -> np.ndarray[Any, Any]:
        if self.kind == "number" and not pd.api.types.is_object_dtype(self.dtype):
            kind = self.dtype.kind
            return native.to_numpy(dtype={"i": np.int64, "u": np.uint64}.get(kind, np.float64))
        return np.array([self.read(value) for value in native], dtype=object)

    @property
    def has_missing(self) -> bool:
        """Whether any reference row lacks a value."""
        return bool(self.counts[-1])

    def cell(self, code: int) -> Cell:
        """The value that a code stands for."""
        return None if code == self.missing_code else _plain(self.values[code])

    def read(self, value: Any) -> Cell:
        """A user's value as a cell."""
        if is_missing(value):
            return None
        if self.kind == "number":
            return self._read_number(value)
        if self.kind == "date":
            return self._read_date(value)
        if isinstance(value, list | dict | set | np.ndarray):
            raise self._refusal(value, "one category")
        return _plain(value)

    def _read_number(self, value: Any) -> int | float:
        if not isinstance(value, Real | Decimal | np.bool_):
            raise self._refusal(value, "a number")
        if self.dtype.kind == "f":
            # A float32 column rounds what it is given, and the rule must hold on what it holds.
            return float(getattr(self.dtype, "numpy_dtype", self.dtype).type(value))
        return int(value) if math.isfinite(value) and value == int(value) else float(value)  # type: ignore[arg-type]

    def _read_date(self, value: Any) -> str:
        try:
            moment = pd.NaT if isinstance(value, Real) else pd.Timestamp(value)
        except (ValueError, TypeError):
            moment = pd.NaT
        if not isinstance(moment, pd.Timestamp):
            raise self._refusal(value, "a date")
        if self._zone is None:
            return str(moment.tz_localize(None)).removesuffix(" 00:00:00")
        return str((moment if moment.tzinfo else moment.tz_localize(self._zone)).tz_convert("UTC"))

    def _refusal(self, value: Any, expected: str) -> FastAnchorsError:
        return FastAnchorsError(
            f"The column {self.name!r} got {brief(value)}, but takes {expected} or a missing value."
        )

    @cached_property
    def _codes_by_cell(self) -> dict[Cell, int]:
        codes = {cell: code for code, cell in enumerate(self.values.tolist())}
        return codes | {None: self.missing_code} if self.has_missing else codes

    def code(self, cell: Cell) -> int | None:
        """The cell's code, if any reference row has it."""
        if self.kind == "category" or cell is None:
            return self._codes_by_cell.get(cell)
        place = int(np.searchsorted(self.values, cell))
        return place if place < len(self.values) and self.values[place] == cell else None

    def span(self, conditions: Sequence[ColumnCondition]) -> Span:
        """The codes that meet all the conditions."""
        return span_of(np.logical_and.reduce([one.holds_on(self.values) for one in conditions]))

    def flags(self, span: Span) -> BoolArray:
        """For each code, whether it is in the span."""
        if not isinstance(span, tuple):
            return span
        flags = np.zeros(self.missing_code + 1, dtype=bool)
        flags[span[0] : span[1]] = True
        return flags

    def rows_in(self, span: Span) -> int:
        """How many reference rows have a code in the span."""
        if not isinstance(span, tuple):
            return int(self.counts[span].sum())
        return int(self.rows_before[span[1]] - self.rows_before[span[0]])

    def native(self, unseen: Sequence[Cell] = ()) -> Any:
        """The model's own value for each code, followed by the unseen cells.

        The dtype changes only if it cannot hold one of them, such as a gap in whole numbers.
        """
        native = self._native
        if not unseen:
            return native.to_numpy() if isinstance(self.dtype, np.dtype) else native.array
        if isinstance(self.dtype, np.dtype) and _holds(self.dtype, unseen):
            return np.append(native.to_numpy(), np.array(unseen, dtype=self.dtype))
        if isinstance(self.dtype, pd.CategoricalDtype):
            known = {None: None} | {self.read(level): level for level in self.dtype.categories}
            native = native.cat.add_categories([cell for cell in unseen if cell not in known])
            added = pd.Series([known.get(cell, cell) for cell in unseen], dtype=native.dtype)
        else:
            added = self._as_series(unseen)
        joined = pd.concat([native, added], ignore_index=True)
        return joined.to_numpy() if isinstance(joined.dtype, np.dtype) else joined.array

    def _like_the_others(self, cell: Cell) -> Any:
        """An unseen cell in the type that the model is used to."""
        if cell is None:
            return np.nan
        if self.kind == "date":
            moment = pd.Timestamp(cell)
            return moment.date() if type(self._example) is datetime.date else moment
        return Decimal(repr(cell)) if isinstance(self._example, Decimal) else cell

    def _as_series(self, cells: Sequence[Cell]) -> "pd.Series[Any]":
        values = [self._like_the_others(cell) for cell in cells]
        try:
            series = pd.Series(values, dtype=object).astype(self.dtype)
            if [self.read(value) for value in series] == list(cells):
                return series
        except (ValueError, TypeError, OverflowError):
            pass
        return pd.Series(values)


def _holds(dtype: np.dtype[Any], cells: Sequence[Any]) -> bool:
    """Whether a dtype of numbers takes these as they are."""
    if dtype.kind not in "iu":
        return dtype.kind == "f"
    ends = np.iinfo(dtype)
    return all(type(cell) is int and ends.min <= cell <= ends.max for cell in cells)


def _plain(value: Any) -> Cell:
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    return value if isinstance(value, str | int | float) else str(value)
