"""Delimited text as a table. What cannot be read with certainty is refused, with the line."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.readers.cells import is_filler, is_number, typed_column
from fastanchors_core.readers.text_files import decode, read_bytes

_DELIMITERS = ",;\t|"
_LINES_SNIFFED = 50
_SEPARATOR_HINT = re.compile(r"sep=.\r?\n")  # Excel's own first line
_Line = tuple[int, list[str]]  # its number in the file, and its cells


def read_table_file(path: Path, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Read a file on this machine."""
    return read_table(read_bytes(path), path.name, text_columns)


def read_table(content: bytes, name: str, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Read a header line and the rows below it. `text_columns` are never taken for numbers."""
    text = unicodedata.normalize("NFC", decode(content, name)).rstrip("\x1a")
    if _SEPARATOR_HINT.match(text):
        text = text[len("sep=,") :]
    delimiter = max(_DELIMITERS, key=lambda candidate: _fit(text, candidate))
    lines = _lines(text, delimiter, name)
    if not lines:
        raise FastAnchorsError(f"{name} is empty. It needs a header line and at least one row.")
    (header_number, header), *rows = lines
    if not rows:
        raise FastAnchorsError(f"{name} has a header line but no rows.")
    for number, cells in rows:
        if len(cells) < len(_trimmed(header)) or len(_trimmed(cells)) > len(header):
            raise FastAnchorsError(
                f"Line {number} of {name} has {len(cells)} cells, but the header (line "
                f"{header_number}) has {len(header)}. Remove any title or note around the table, "
                "and quote cells that contain the separator."
            )
    numbers = [number for number, _ in rows]
    columns = [
        (title, [cells[place] if place < len(cells) else "" for _, cells in rows])
        for place, title in enumerate(header)
    ]
    columns = [(title, cells) for title, cells in columns if title or any(cells)]
    _check_header([title for title, _ in columns], f"Line {header_number} of {name}", rows)
    return pd.DataFrame(
        {
            title: typed_column(title, cells, numbers, delimiter, title in text_columns)
            for title, cells in columns
        }
    )


def _fit(text: str, delimiter: str) -> tuple[bool, float, int]:
    """How well a delimiter splits the first lines: at all, how evenly, and into how many cells."""
    start = text[:200_000].splitlines()[:_LINES_SNIFFED]
    try:
        widths = [len(cells) for cells in csv.reader(start, delimiter=delimiter) if cells]
    except csv.Error:
        widths = []
    width, count = Counter(widths).most_common(1)[0] if widths else (0, 0)
    return width > 1, count / max(len(widths), 1), width


def _lines(text: str, delimiter: str, name: str) -> list[_Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise FastAnchorsError(
            f"Line {reader.line_num} of {name} cannot be read ({error}). Check its quotes."
        ) from error
    return [(number, cells) for number, cells in lines if not all(map(is_filler, cells))]


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _check_header(titles: list[str], where: str, rows: list[_Line]) -> None:
    if "" in titles:
        raise FastAnchorsError(
            f"{where} gives no name to column {titles.index('') + 1}. Name or remove that column "
            "(in pandas, save with index=False), and remove any title above the header."
        )
    counting = titles == [str(place) for place in range(len(titles))]
    numeric = [
        title for title in titles if is_number(title) and not re.fullmatch(r"(19|20)\d\d", title)
    ]
    if numeric and not counting:
        raise FastAnchorsError(
            f"{where} holds the numbers {brief_list(numeric)}, so it seems to be data. "
            "Add a header line that names each column."
        )
    if repeated := [title for title, count in Counter(titles).items() if count > 1]:
        raise FastAnchorsError(f"{where} repeats the names {brief_list(repeated)}. Rename them.")
    if again := [number for number, cells in rows if _trimmed(cells) == titles]:
        raise FastAnchorsError(f"{where} is repeated in line {again[0]}. Remove the second header.")
