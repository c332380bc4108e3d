"""Text cells as a column of booleans, numbers or text."""

import re
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief

_MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
_MISSING_NUMBER = _MISSING | {"-", "–", "—", ".", "None", "none", "na"}
_POINT = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_COMMA = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234: thousands or a fraction?
# Digits with the signs that a spreadsheet's number formats add.
_DRESSED = re.compile(r"[-+−(]?[$€£¥]?\s?[-−]?\d[\d\s.,'’]*\s?[%$€£¥]?[-)]?")
_DOTTED_DATE = re.compile(r"\d{1,4}\. ?\d{1,2}\. ?\d{1,4}")
_MOSTLY = 0.9


def is_number(cell: str) -> bool:
    """Whether the text is a plain number."""
    return bool(_POINT.fullmatch(cell) or _COMMA.fullmatch(cell))


def is_filler(cell: str) -> bool:
    """Whether the cell is empty or only dashes, as in a ruled or a units line."""
    return not cell.strip("-–—")


def typed_column(
    title: str, cells: list[str], lines: list[int], delimiter: str, as_text: bool
) -> "pd.Series[Any]":
    """Booleans or numbers if every cell is one, else text. Nearly numbers are refused."""
    if not as_text and {cell.lower() for cell in cells} <= {"true", "false"}:
        return pd.Series([cell.lower() == "true" for cell in cells])
    present = [cell for cell in cells if cell not in _MISSING_NUMBER]
    distinct = set(present)
    numberlike = {
        cell
        for cell in distinct
        if is_number(cell) or (_DRESSED.fullmatch(cell) and not _DOTTED_DATE.fullmatch(cell))
    }
    mostly_numbers = sum(cell in numberlike for cell in present) >= _MOSTLY * len(present)
    if as_text or not mostly_numbers or (not present and not _MISSING.issuperset(cells)):
        return pd.Series([None if cell in _MISSING else cell for cell in cells], dtype="str")

    def refuse(cell: str, problem: str) -> FastAnchorsError:
        return FastAnchorsError(
            f"Line {lines[cells.index(cell)]}, column {title!r}: {brief(cell)} {problem}. "
            "Write plain numbers such as 1234.5, and leave missing ones empty. "
            "If they are codes, name the column with --categorical."
        )

    decimal_comma = delimiter != "," and not any("." in cell for cell in distinct)
    pattern = _COMMA if decimal_comma else _POINT
    if odd := next((cell for cell in present if not pattern.fullmatch(cell)), None):
        raise refuse(odd, "is not a plain number, unlike what the column seems to hold")
    marked = [cell for cell in present if "," in cell or (delimiter == ";" and "." in cell)]
    if marked and all(_GROUPED.fullmatch(cell) for cell in marked):
        raise refuse(marked[0], "could mean thousands or a fraction")
    plain = [None if cell in _MISSING_NUMBER else cell.replace(",", ".") for cell in cells]
    numbers = pd.to_numeric(pd.Series(plain, dtype=object))
    # pandas' own parser can be off in the last digit; Python's is exact.
    return pd.Series(plain, dtype=object).astype(float) if numbers.dtype.kind == "f" else numbers
