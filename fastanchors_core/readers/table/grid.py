"""A file's cells as text, before anything is known about its header or its types."""

import datetime
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from fastanchors_core.readers.limits import MAX_COLUMNS, check_shape
from fastanchors_core.support.text_columns import TEXT
from fastanchors_core.types import IntArray

EXACT = "\0"  # starts a fraction that the file stored as a number, so that its point is sure
Line = tuple[int, list[str]]  # its number in the file, and its cells
_CELLS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Layout:
    """What a user says about a file, where it would otherwise be worked out."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_line: int | None = None  # 0 for none
    skip_lines: tuple[int, ...] = ()
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["day-first", "month-first", "year-first"] | None = None
    latest_year: int | None = None  # that two digits can stand for


@dataclass(frozen=True)
class Grid:
    """Cells by line number. An empty one is ""."""

    cells: pd.DataFrame
    form: str  # the kind of file, in words
    delimiter: str = ""
    widths: IntArray | None = None  # each line's cells, in files where lines can be too short
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()


def gather(lines: Iterable[Line], name: str) -> tuple[pd.DataFrame, IntArray]:
    """The cells, and each line's width. Python's own strings live for one chunk only."""
    columns: list[list[Any]] = []
    numbers: list[int] = []
    widths: list[int] = []
    for chunk in _chunks(lines):
        rows = [cells for _, cells in chunk]
        width = max(len(columns), *map(len, rows))
        check_shape(len(numbers) + len(rows), width, name)
        columns += [[_blank(len(numbers))] for _ in range(width - len(columns))]
        for parts, cells in zip_longest(columns, zip_longest(*rows, fillvalue="")):
            parts.append(pa.array(cells, pa.large_string()) if cells else _blank(len(rows)))
        numbers += [number for number, _ in chunk]
        widths += map(len, rows)
    arrays = {n: pd.array(pa.chunked_array(parts), dtype=TEXT) for n, parts in enumerate(columns)}
    return pd.DataFrame(arrays, index=pd.Index(numbers, dtype=int)), np.array(widths, dtype=int)


def _chunks(lines: Iterable[Line]) -> Iterator[list[Line]]:
    chunk, size = [], 0
    for number, cells in lines:
        while len(cells) > MAX_COLUMNS and not cells[-1]:  # a spreadsheet's unused columns
            cells.pop()
        if cells:
            chunk.append((number, cells))
        if (size := size + len(cells)) >= _CELLS_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _blank(count: int) -> Any:
    return pa.repeat(pa.scalar("", pa.large_string()), count)


def as_cell(value: Any) -> str:
    """A typed value as text that reads back as the same."""
    if isinstance(value, str):
        return value.replace(EXACT, "").encode(errors="replace").decode()
    if isinstance(value, float):
        if value != value:
            return ""
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else EXACT + repr(value)
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    if isinstance(value, datetime.date):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
