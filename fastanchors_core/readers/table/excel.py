"""Excel files."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import reduce
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.readers.limits import check_shape, check_unpacked, opened_zip
from fastanchors_core.readers.table.grid import EXACT, Grid, as_cell, gather
from fastanchors_core.types import IntArray

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br=["\']([A-Za-z]+)([0-9]+)["\'][^>/]*>')
_SHARED_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si\s*/>")
_SHARED_TEXT_USE = re.compile(rb't=["\']s["\'][^<]*<(?:\w+:)?v>([0-9]{1,9})')
_STYLE, _TYPE = (re.compile(rb'\s%b=["\'](\w+)' % key) for key in (b"s", b"t"))
_BUILT_IN_PERCENT = {"9", "10"}
_LITERAL = r'"[^"]*"|[\\_*].'  # in a number format; a percent sign there scales nothing
_BYTES_AT_ONCE = 1 << 21


def read_workbook(content: bytes, name: str, wanted: str | None) -> Grid:
    """The named sheet, or else the visible one with most cells."""
    archive = opened_zip(content, name) if content.startswith(b"PK") else None
    if archive:
        _check_limits(archive, name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None and wanted not in names:
        raise FastAnchorsError(f"{name} has no sheet {wanted!r}. It has {brief_list(names, 20)}.")
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    candidates = map(book.get_sheet_by_name, [wanted] if wanted else visible or names)
    sheet = max(candidates, key=lambda one: one.height * one.width)
    rows = sheet.to_python(skip_empty_area=False)
    notes = []
    if others := [other for other in names if other != sheet.name and wanted is None]:
        notes.append(f"The largest sheet, {sheet.name!r}, was read, and not {brief_list(others)}.")
    if _fill_merged(rows, sheet.merged_cell_ranges or [], name):
        notes.append("A merged cell's value was read for each of the cells that it covers.")
    percents = _percent_columns(archive, sheet.name) if archive else {}
    cells, _ = gather(((n + 1, _cells(row, n, percents)) for n, row in enumerate(rows)), name)
    return Grid(cells, f"Excel, sheet {sheet.name!r}", notes=tuple(notes), sheets=tuple(names))


def _cells(row: list[Any], place: int, percents: dict[int, int]) -> list[str]:
    cells = list(map(as_cell, row))
    for column, first_row in percents.items():
        if place >= first_row and column < len(row) and type(row[column]) in (int, float):
            cells[column] = f"{EXACT}{Decimal(repr(row[column])).scaleb(2):f}%"
    return cells


def _fill_merged(rows: list[list[Any]], ranges: list[Any], name: str) -> bool:
    """Only the first cell of a merged range holds its value. Returns whether any was filled."""
    size = 0
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]) or (value := rows[top][left]) == "":
            continue
        if right > left and sum(cell != "" for cell in rows[top]) == 1:
            continue  # a title or a remark, which would then look like a row
        covered, width = rows[top : bottom + 1], len(rows[top][left : right + 1])
        check_unpacked(size := size + len(str(value)) * len(covered) * width, name)
        for row in covered:
            row[left : left + width] = [value] * width
    return size > 0


def _percent_columns(archive: ZipFile, sheet: str) -> dict[int, int]:
    """The columns whose first numbers are mostly shown as percentages, and the row they start in.

    The Excel reader gives values without their formats, so these come from the file's own XML.
    """
    if not (styles := _percent_styles(archive)):
        return {}
    balance: Counter[int] = Counter()
    first_rows: dict[int, int] = {}
    for cell in _FILLED_CELL.finditer(next(_pieces(archive, _member_of(archive, sheet)), b"")):
        if _TYPE.findall(cell[0]) in ([], [b"n"]):
            is_percent = not styles.isdisjoint(_STYLE.findall(cell[0]))
            balance[column := _place(cell[1]) - 1] += 1 if is_percent else -1
            if is_percent:
                first_rows.setdefault(column, int(cell[2]) - 1)
    return {column: row for column, row in first_rows.items() if balance[column] > 0}


def _percent_styles(archive: ZipFile) -> set[bytes]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _BUILT_IN_PERCENT | {
        one.get("numFmtId")
        for one in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in re.sub(_LITERAL, "", one.get("formatCode", ""))
    }
    numbered = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % number for number, style in numbered if style.get("numFmtId") in formats}


def _member_of(archive: ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(one for one in book.iterfind("{*}sheets/{*}sheet") if one.get("name") == sheet)
    link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _check_limits(archive: ZipFile, name: str) -> None:
    """A sheet is loaded as a full rectangle, with a copy of a shared text for each of its uses."""
    if "xl/workbook.xml" not in archive.namelist():
        raise FastAnchorsError(f"{name} is a zip file, but no .xlsx workbook. Save it as one.")
    lengths = _shared_lengths(archive)
    for member in archive.infolist():
        rows = columns = size = 0
        for piece in _pieces(archive, member.filename):
            if uses := _SHARED_TEXT_USE.findall(piece):
                size += int(lengths.take(list(map(int, uses)), mode="clip").sum())
                check_unpacked(size, name)
            if found := _FILLED_CELL.findall(piece):
                rows = max(rows, *map(int, {number for _, number in found}))
                columns = max(columns, *map(_place, {letters for letters, _ in found}))
                check_shape(rows, columns, name)


def _shared_lengths(archive: ZipFile) -> IntArray:
    """The bytes of each text that cells can refer to, with its markup."""
    ends, read = [np.zeros(1, int)], 0
    for member in archive.namelist():
        if member.lower() == "xl/sharedstrings.xml":
            for piece in _pieces(archive, member):
                found = (end.end() for end in _SHARED_TEXT_END.finditer(piece))
                ends.append(read + np.fromiter(found, int))
                read += len(piece)
    return np.diff(np.concatenate([*ends, [read]]))


def _pieces(archive: ZipFile, member: str) -> Iterator[bytes]:
    """A member's XML in parts, which end between cells where they can."""
    with archive.open(member) as file:
        rest = b""
        while read := file.read(_BYTES_AT_ONCE):
            piece = rest + read
            end = max(piece.rfind(b"c>"), piece.rfind(b"si>") + 1) + 2
            end = end if end > 2 else len(piece)
            yield piece[:end]
            rest = piece[end:]
        yield rest


def _place(letters: bytes) -> int:
    return reduce(lambda place, letter: 26 * place + letter - ord("A") + 1, letters.upper(), 0)
