"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.readers.grid import Grid, Line, gather
from fastanchors_core.readers.limits import check_shape

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_LINES_SNIFFED = 100
_SEPARATOR_HINT = re.compile(r"sep=(.)(?=[\r\n])")  # Excel's own first line
_END = "\uffff"  # a line of our own; an unclosed quote would swallow it


def read_delimited(text: str, name: str, encoding: str, delimiter: str | None) -> Grid:
    """The delimiter is the one that splits the first lines most evenly, unless it is given."""
    if hint := _SEPARATOR_HINT.match(text):
        text, delimiter = text[hint.end() :], delimiter or hint[1]
    delimiter = delimiter or max(DELIMITERS, key=lambda candidate: _fit(text, candidate))
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise FastAnchorsError(f"The delimiter is {delimiter!r}, but must be one character.")
    is_quoted = '"' in text
    if not is_quoted:
        check_shape(text.count("\n") - text.count("\n\n") - text.count("\n\r\n"), 1, name)
    options: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
    if delimiter == "\t" and is_quoted and not _quotes_are_sound(text):
        options["quoting"] = csv.QUOTE_NONE  # many TSV files hold their text as it is
    spanning: list[int] = []
    cells, widths = gather(_lines(text, options, name, spanning), name)
    note = (
        f"Line breaks within quotes were read as part of a cell, first in line {[*spanning, 0][0]}."
    )
    form = f"{encoding} text, with {DELIMITERS.get(delimiter, repr(delimiter))} between cells"
    return Grid(cells, form, delimiter, widths, (note,) * bool(spanning))


def _fit(text: str, delimiter: str) -> tuple[bool, float, bool, int]:
    """Whether it splits at all, and how evenly. In a tie, commas are taken for decimal commas."""
    start = io.StringIO(text[:500_000], newline="").readlines()[:_LINES_SNIFFED]
    try:
        widths = [len(cells) for cells in csv.reader(start, delimiter=delimiter) if cells]
    except csv.Error:
        widths = []
    width, count = max(Counter(widths).items(), key=lambda pair: pair[::-1], default=(0, 0))
    return width > 1, count / max(len(widths), 1), (delimiter != ",") == (width > 1), width


def _stream(text: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # StringIO is 4× larger


def _quotes_are_sound(text: str) -> bool:
    try:
        return all(True for _ in csv.reader(_stream(text), delimiter="\t", strict=True))
    except csv.Error:
        return False


def _lines(text: str, options: dict[str, Any], name: str, spanning: list[int]) -> Iterator[Line]:
    reader, number = csv.reader(chain(_stream(text), [_END]), **options), 1
    try:
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if cells != [_END]:
                    raise csv.Error("a quote is never closed")
                return
            if reader.line_num > number and not spanning:
                spanning.append(number)
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise FastAnchorsError(
            f"Line {number} of {name} cannot be read ({error}). Check its quotes."
        ) from error
