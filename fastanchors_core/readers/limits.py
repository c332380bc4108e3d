"""How much a user may bring. docs/limits.md lists these."""

import io
import zipfile

from fastanchors_core.errors import FastAnchorsError

MAX_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000
MAX_LINE_BYTES = 10_000_000
MAX_LIST_ITEMS = 10_000_000
MAX_PICTURES = 20_000


def check_size(size: int, name: str) -> None:
    """Refuse a file that is too large."""
    if size > MAX_BYTES:
        raise FastAnchorsError(
            f"{name} has {size / 1e6:,.0f} MB, but the limit is {MAX_BYTES / 1e6:,.0f} MB."
        )


def check_unpacked(size: int, name: str) -> None:
    """Refuse a packed file that would grow too large."""
    if size > MAX_UNPACKED_BYTES:
        raise FastAnchorsError(
            f"{name} unpacks to {size / 1e6:,.0f} MB or more, but the limit is "
            f"{MAX_UNPACKED_BYTES / 1e6:,.0f} MB. Save a part of it."
        )


def check_shape(rows: int, columns: int, name: str) -> None:
    """Refuse a table that is too large. A header and a title are not held against it."""
    rows = max(rows - 100, 0)
    _check_count(columns, MAX_COLUMNS, "columns", name)
    _check_count(rows, MAX_ROWS, "rows", name)
    check_cells(rows * columns, name)


def check_line(size: int, name: str) -> None:
    """Refuse a line of a text table that is too long."""
    if size > MAX_LINE_BYTES:
        raise FastAnchorsError(
            f"{name} has a line of more than {MAX_LINE_BYTES / 1e6:,.0f} MB, which is the limit. "
            "Shorten its cells, or leave it out."
        )


def check_cells(count: int, name: str) -> None:
    """Refuse too many cells."""
    _check_count(count, MAX_CELLS, "cells", name)


def check_list_items(count: int, name: str) -> None:
    """Refuse too many items in cells that are lists."""
    _check_count(count, MAX_LIST_ITEMS, "items in its columns of lists", name)


def _check_count(count: int, limit: int, things: str, name: str) -> None:
    if count > limit:
        raise FastAnchorsError(
            f"{name} has more than {limit:,} {things}, which is the limit. Save a part of it."
        )


def opened_zip(content: bytes, name: str) -> zipfile.ZipFile:
    """A zip file that unpacks to no more than the limit."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_unpacked(sum(member.file_size for member in archive.infolist()), name)
    return archive
