"""A table from a file of any supported kind, with an account of what was understood."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.readers.files import decode, refuse_other_formats
from fastanchors_core.readers.limits import check_size
from fastanchors_core.readers.table.arff import is_arff, read_arff
from fastanchors_core.readers.table.cells import (
    MISSING,
    ColumnHint,
    ColumnReading,
    TextColumn,
    plain_numbers,
)
from fastanchors_core.readers.table.counting import check_delimited, check_json, has_wide_characters
from fastanchors_core.readers.table.delimited import SNIFFED_CHARACTERS, dialect_of, read_delimited
from fastanchors_core.readers.table.excel import read_workbook
from fastanchors_core.readers.table.grid import EXACT, Grid, Layout, as_cell
from fastanchors_core.readers.table.header import distinct_titles, framed
from fastanchors_core.readers.table.json_rows import read_json
from fastanchors_core.readers.table.parquet import parquet_as_pandas, read_parquet
from fastanchors_core.support.spelling import matched_names
from fastanchors_core.support.text_columns import TEXT, as_text, is_text

# A remark above JSON is then refused. The last part is the start of a list of lists.
_JSON_START = re.compile(r'((#|//|```).*\n)*\s*((\[\s*)?\{\s*["}]|\[\s*\[\s*["\dtfn-])')
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CHOICES = {"decimal": ("point", "comma"), "date_order": ("day-first", "month-first")}


def read_text_table(content: bytes, name: str, layout: Layout) -> tuple[Grid, bool]:
    """The cells, and whether they have their titles already."""
    refuse_other_formats(content, name)
    # Sizes are checked on the bytes, since the text would take as much memory again.
    is_wide = has_wide_characters(content)
    rows = 0 if is_wide else _check_limits(content, name, layout)
    text, encoding = decode(content, name, layout.encoding)
    if is_wide:
        rows = _check_limits(text.encode(), name, layout)
    if _JSON_START.match(text):
        return Grid(read_json(text, name, rows), "JSON"), True
    if is_arff(text):
        return Grid(read_arff(text, name), "ARFF"), True
    return read_delimited(text, name, encoding, layout.delimiter), False


def _check_limits(content: bytes, name: str, layout: Layout) -> int:
    """Returns the rows of JSON, whose width only shows as it is read."""
    signs = content[:SNIFFED_CHARACTERS].decode("ascii", "replace").lstrip("\ufffd")
    if _JSON_START.match(signs):
        return check_json(content, name)
    dialect = dialect_of(signs, layout.delimiter)
    if dialect.quotes_lines:
        content = content.replace(b'"', b"")
    check_delimited(content, name, dialect.delimiter, dialect.width)
    return 0


@dataclass(frozen=True, eq=False)
class TableFile:
    """A file's rows by line number, under their titles. Most cells are still text."""

    name: str
    layout: Layout
    grid: Grid
    padded: Mapping[str, "pd.Series[str]"]  # the columns that had spaces around some cells
    typed: Callable[[], Mapping[str, "pd.Series[Any]"]]  # those that the file stores with a type

    @property
    def titles(self) -> list[str]:
        """The columns' names."""
        return self.grid.cells.columns.tolist()

    def title_of(self, name: str) -> str:
        """The column that this name means, whatever its case and spacing, or else the name."""
        return str(matched_names([name], self.titles).get(name, name))

    def holds_text(self, title: str) -> bool:
        """Whether the file stores types, and says that this column is text."""
        if (values := self.typed().get(title)) is None:
            return False
        return is_text(values.cat.categories.to_series() if values.dtype == "category" else values)

    def own_texts(self, title: str) -> "pd.Series[str]":
        """A column's cells as they were written."""
        cells = self.grid.cells[title]
        own = self.padded[title][cells.index] if title in self.padded else cells
        return own.astype(TEXT).str.lstrip(EXACT)

    def own_values(self, title: str) -> "pd.Series[Any]":
        """The same, but with the file's own type where it has one."""
        typed = self.typed().get(title)
        return self.own_texts(title) if typed is None else typed[self.grid.cells.index]

    def read(
        self,
        hints: Mapping[str, ColumnHint] | None = None,
        usual: ColumnHint | None = None,
        like: "Reading | None" = None,
    ) -> "Reading":
        """Give each column its type. One column's sure style settles another's doubt.

        Failing that, the style of an earlier file does, if this one is `like` it.
        """
        cells, usual = self.grid.cells, usual or ColumnHint()
        studied = {
            title: self._studied(cells[title], (hints or {}).get(title, usual))
            for title in self.titles
        }
        seen = {getattr(column, "evidence", None) for column in studied.values()}
        given = vars(self.layout)
        found = {key: [way for way in ways if way in seen] for key, ways in _CHOICES.items()}
        elsewhere = {key: ways[0] if len(ways) == 1 else None for key, ways in found.items()}
        elsewhere |= {k: like.style[k] for k in _CHOICES if like and not found[k]}
        columns = {
            title: one.read(given, elsewhere, self.grid.delimiter)
            if isinstance(one, TextColumn)
            else one
            for title, one in studied.items()
        }
        return Reading(self, columns, elsewhere)

    def _studied(self, values: "pd.Series[Any]", hint: ColumnHint) -> TextColumn | ColumnReading:
        if values.dtype == TEXT:
            is_stored_as_text = self.grid.form == "Parquet" and hint.kind is None
            marks = values.isin(MISSING - {""})
            if (
                is_stored_as_text
                and not marks.any()
                and values.str.fullmatch("[0-9]*[.]?[0-9]*").all()
            ):
                hint = replace(hint, kind="category")
            return TextColumn(values, hint)
        kind: Any = "date" if values.dtype.kind == "M" else "number"
        if hint.kind not in (None, kind) or values.isna().all():
            return TextColumn(
                values.astype(object).where(values.notna(), None).map(as_cell).astype(TEXT), hint
            )
        if kind == "number":
            return ColumnReading(plain_numbers(values), kind)
        if values.dt.tz is None:
            return ColumnReading(values.dt.as_unit("us"), kind)
        return ColumnReading(values.dt.tz_convert(None).dt.as_unit("us"), kind, "converted to UTC")


@dataclass(frozen=True, eq=False)
class Reading:
    """A file's typed columns."""

    file: TableFile
    columns: dict[str, ColumnReading]
    style: dict[str, str | None]  # the decimal mark and date order that it surely has

    def notes(self, names: Iterable[str]) -> list[str]:
        """What was decided for these columns."""
        styles: dict[str, list[str]] = {}
        for name in names:
            styles.setdefault(self.columns[name].how, []).append(name)
        return [f"Read {brief_list(alike, 4)}: {how}." for how, alike in styles.items() if how]

    def frame(self, names: Iterable[str] | None = None) -> pd.DataFrame:
        """These columns, with rows from 0. It raises if one of them is in doubt."""
        chosen = {name: self.columns[name] for name in (self.columns if names is None else names)}
        for column in chosen.values():
            if column.problem:
                raise FastAnchorsError(f"{self.file.name}: {column.problem}")
        values = {
            name: as_text(column.values) if column.values.dtype == TEXT else column.values
            for name, column in chosen.items()
        }
        return pd.DataFrame(values, copy=False).reset_index(drop=True)


def open_table(content: bytes, name: str, layout: Layout | None = None) -> TableFile:
    """CSV, TSV, Excel, Parquet, JSON or ARFF. The content decides which, not the name."""
    check_size(len(content), name)
    layout = layout or Layout()
    grid, is_named = _grid(content, name, layout)
    headers, written = grid.cells.columns.tolist(), grid.cells
    trimmed, padded = _trimmed(written.set_axis(range(len(headers)), axis=1))
    if is_named:
        cells, notes = trimmed.drop(index=list(layout.skip_lines), errors="ignore"), list[str]()
        if cells.empty:
            raise FastAnchorsError(f"{name} has no rows.")
    else:
        cells, headers, notes = framed(replace(grid, cells=trimmed), name, layout)
    titles = dict(zip(cells.columns, distinct_titles(headers, notes), strict=True))
    cells = cells.set_axis(list(titles.values()), axis=1)
    return TableFile(
        name,
        layout,
        replace(grid, cells=cells, widths=None, notes=(*grid.notes, *notes)),
        {title: padded[place] for place, title in titles.items() if place in padded},
        cache(partial(parquet_as_pandas, content)) if grid.form == "Parquet" else dict,
    )


def _trimmed(cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[Any, "pd.Series[str]"]]:
    """The cells without spaces around them, and the columns that this changed, as they were."""
    columns, padded = dict(cells.items()), {}
    for place, column in cells.items():
        if column.dtype == TEXT and not (bare := column.str.strip()).equals(column):
            columns[place], padded[place] = bare, column
    return pd.DataFrame(columns, cells.index, copy=False), padded


def _grid(content: bytes, name: str, layout: Layout) -> tuple[Grid, bool]:
    """The cells, and whether they have their titles already."""
    is_parquet = content.startswith(b"PAR1")
    if is_parquet or content.startswith(_WORKBOOK_STARTS):
        try:
            if is_parquet:
                return Grid(read_parquet(content, name), "Parquet"), True
            return read_workbook(content, name, layout.sheet), False
        except (FastAnchorsError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in the Excel reader is no Exception
            raise FastAnchorsError(
                f"{name} cannot be read as {'Parquet' if is_parquet else 'Excel'} ({error}). It "
                "may be cut off, or protected by a password."
            ) from error
    return read_text_table(content, name, layout)
