"""Excel files."""

import io
import re
from functools import reduce

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.readers.grid import Grid, as_cell, gather
from fastanchors_core.readers.limits import check_shape, opened_zip

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br=["\']([A-Za-z]+)([0-9]+)["\'][^>/]*>')
_BYTES_AT_ONCE = 1 << 24


def read_workbook(content: bytes, name: str, wanted: str | None) -> Grid:
    """The named sheet, or else the visible one with most cells."""
    if content.startswith(b"PK"):
        _check_extent(content, name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None and wanted not in names:
        raise FastAnchorsError(f"{name} has no sheet {wanted!r}. It has {brief_list(names, 20)}.")
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    candidates = map(book.get_sheet_by_name, [wanted] if wanted else visible or names)
    sheet = max(candidates, key=lambda one: one.height * one.width)
    rows = sheet.to_python(skip_empty_area=False)
    cells, _ = gather(((n, list(map(as_cell, row))) for n, row in enumerate(rows, 1)), name)
    others = [other for other in names if other != sheet.name]
    note = f"The largest sheet, {sheet.name!r}, was read, and not {brief_list(others)}."
    notes = (note,) * bool(others and wanted is None)
    return Grid(cells, f"Excel, sheet {sheet.name!r}", notes=notes, sheets=tuple(names))


def _check_extent(content: bytes, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all memory."""
    archive = opened_zip(content, name)
    if "xl/workbook.xml" not in archive.namelist():
        raise FastAnchorsError(f"{name} is a zip file, but no .xlsx workbook. Save it as one.")
    for member in archive.namelist():
        with archive.open(member) as file:
            rows, columns, rest = 0, 0, b""
            while read := file.read(_BYTES_AT_ONCE):
                if found := _FILLED_CELL.findall(rest + read):
                    letters, numbers = map(set, zip(*found, strict=True))
                    rows, columns = (
                        max(rows, *map(int, numbers)),
                        max(columns, *map(_place, letters)),
                    )
                    check_shape(rows, columns, name)
                rest = read[-1000:]


def _place(letters: bytes) -> int:
    return reduce(lambda place, letter: 26 * place + letter - ord("A") + 1, letters.upper(), 0)
