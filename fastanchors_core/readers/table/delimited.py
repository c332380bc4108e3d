"""CSV, TSV, and tables with spaces between their cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import regex

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.readers.limits import MAX_COLUMNS, MAX_LINE_BYTES
from fastanchors_core.readers.table.grid import Grid, Line, gather

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
SNIFFED_CHARACTERS = 500_000
_LINES_SNIFFED = 100
_EVEN = 0.9  # of the lines have one width, which leaves room for a title
_SEPARATOR_HINT = re.compile(r"sep=(.)(?=[\r\n])")  # Excel's own first line
_CHARACTERS_AT_ONCE = 1 << 20
_LINE_END = re.compile(r"\r\n?|\n")
_QUOTED_LINE = re.compile(r'"((?:[^"]++|"")*+)"(\s*)')
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+\.?(?:[eE][-+]?[0-9]+)?")
_END = "\uffff"  # a line of our own; an unclosed quote would swallow it


@dataclass(frozen=True)
class Dialect:
    """How the first lines split into cells."""

    delimiter: str
    quotes_lines: bool  # as when a spreadsheet took each line for one cell, and saved it
    width: int  # of most lines
    evenness: float  # the share of lines with that width
    numbers: float  # the share of cells that are numbers
    splits_first: bool  # whether the first line has that width

    @property
    def fit(self) -> tuple[bool, float, bool, int]:
        """Larger is better. In a tie, commas are taken for decimal commas."""
        splits = self.width > 1
        return splits, self.evenness, (self.delimiter != ",") == splits, self.width


def read_delimited(text: str, name: str, encoding: str, delimiter: str | None) -> Grid:
    """The delimiter is the one that splits the first lines most evenly, unless it is given."""
    dialect = dialect_of(text, delimiter)
    if hint := _SEPARATOR_HINT.match(text):
        text = text[hint.end() :]
    skips = dialect.delimiter == " " or _pads_quotes(text, dialect)
    options: dict[str, Any] = {"delimiter": dialect.delimiter, "skipinitialspace": skips}
    if dialect.delimiter == "\t" and '"' in text and not _quotes_are_sound(text):
        options["quoting"] = csv.QUOTE_NONE  # many TSV files hold their text as it is
    spanning: list[int] = []
    lines = _prepared(lines_of(text), dialect.delimiter, dialect.quotes_lines)
    cells, widths = gather(_lines(lines, options, name, spanning), name)
    notes = [
        f"Line breaks within quotes were read as part of a cell, first in line {number}."
        for number in spanning
    ]
    if dialect.quotes_lines:
        notes.append("Whole lines were in quotes, which were taken off.")
    between = DELIMITERS.get(dialect.delimiter, repr(dialect.delimiter))
    form = f"{encoding} text, with {between} between cells"
    if cells.shape[1] == 1:
        form = f"{encoding} text"
        notes.append("Each line is one cell. If it holds more, name the delimiter (--delimiter).")
    return Grid(cells, form, dialect.delimiter, widths, tuple(notes))


def dialect_of(text: str, delimiter: str | None) -> Dialect:
    """What fits the first lines best."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    if hint := _SEPARATOR_HINT.match(text):
        delimiter = delimiter or hint[1]
    if delimiter and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise FastAnchorsError(f"The delimiter is {delimiter!r}, but must be one character.")
    lines = lines_of(text[hint.end() if hint else 0 : SNIFFED_CHARACTERS])
    start = list(islice(filter(str.strip, lines), _LINES_SNIFFED))
    signs = [delimiter] if delimiter else [sign for sign in DELIMITERS if sign != " "]
    best = max((_tried(start, sign) for sign in signs), key=lambda one: one.fit)
    inner = max((_tried(start, sign, True) for sign in signs), key=lambda one: one.fit)
    if inner.fit[:2] > best.fit[:2] and inner.evenness >= _EVEN and inner.splits_first:
        return inner
    spaced = _tried(start, " ")
    return spaced if not delimiter and _spaces_separate(spaced, best) else best


def _spaces_separate(spaced: Dialect, other: Dialect) -> bool:
    """Spaces are also part of texts and dates, so they need more to speak for them."""
    if spaced.width < 2 or spaced.evenness < _EVEN:
        return False
    if other.width < 2 or other.evenness < 1 / 2:
        return spaced.splits_first or spaced.numbers > 1 / 2
    if spaced.evenness != other.evenness:
        return spaced.evenness > other.evenness and spaced.numbers > 1 / 2
    return spaced.width > other.width and spaced.numbers > 3 / 4 and other.numbers < 1 / 4


def _tried(start: list[str], delimiter: str, quotes_lines: bool = False) -> Dialect:
    lines = _prepared(iter(start), delimiter, quotes_lines)
    rows = [row for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if row]
    widths = [_width(row) for row in rows]
    width, count = max(Counter(widths).items(), key=lambda pair: pair[::-1], default=(0, 0))
    cells = [cell for row in rows for cell in row[:100]]
    numbers = sum(len(cell) < 40 and bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return Dialect(
        delimiter,
        quotes_lines,
        width,
        evenness=count / max(len(rows), 1),
        numbers=numbers / max(len(cells), 1),
        splits_first=width > 1 and widths[0] == width,
    )


def _width(row: list[str]) -> int:
    """Without the unused columns that a spreadsheet may add."""
    return len(row) if any(row[MAX_COLUMNS:]) else min(len(row), MAX_COLUMNS)


def lines_of(text: str) -> Iterator[str]:
    """The lines, with their ends. They are cut from a part at a time, to spare a full copy."""
    start = 0
    while start < len(text):
        found = _LINE_END.search(text, start + _CHARACTERS_AT_ONCE)
        end = found.end() if found else len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end


def _prepared(lines: Iterator[str], delimiter: str, quotes_lines: bool) -> Iterator[str]:
    if quotes_lines:
        lines = map(_unquoted, lines)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return lines


def _unquoted(line: str) -> str:
    found = _QUOTED_LINE.fullmatch(line)
    return found[1].replace('""', '"') + found[2] if found else line


def _pads_quotes(text: str, dialect: Dialect) -> bool:
    """Whether a space comes before a cell's opening quote. Other spaces are the cell's own."""
    if ' "' not in text or dialect.quotes_lines:
        return ' "' in text
    start = rf"(?<![^\r\n{regex.escape(dialect.delimiter)}])"
    return bool(regex.search(rf'{start}(?:"(?:[^"]++|"")*+"(*SKIP)(*FAIL)| +")', text))


def _quotes_are_sound(text: str) -> bool:
    try:
        return all(True for _ in csv.reader(lines_of(text), delimiter="\t", strict=True))
    except csv.Error:
        return False


def _lines(
    lines: Iterator[str], options: dict[str, Any], name: str, spanning: list[int]
) -> Iterator[Line]:
    reader, number = csv.reader(chain(lines, [_END]), **options), 1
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
        if "field limit" in str(error):
            raise FastAnchorsError(
                f"Line {number} of {name} has a cell of more than {MAX_LINE_BYTES / 1e6:,.0f} "
                "MB, which is the limit. Shorten it, or close a quote that was left open."
            ) from error
        raise FastAnchorsError(
            f"Line {number} of {name} cannot be read ({error}). Check its quotes."
        ) from error
