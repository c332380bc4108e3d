"""A text file's rows and cells, counted in its bytes at a small part of the cost of reading it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastanchors_core.readers.limits import check_cells, check_line, check_shape

_BYTES_AT_ONCE = 1 << 20
_DEEPEST = 8  # in JSON, anything deeper is counted as this deep
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"[{")], _DEPTH_STEPS[list(b"]}")] = 1, -1
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},"'))


def has_wide_characters(content: bytes) -> bool:
    """In UTF-16, the byte of a line break or a comma is also half of other characters."""
    return b"\0" in content[:10_000]


def count_lines(content: bytes) -> int:
    """The lines that are not empty."""
    return sum(_line_ends(np.frombuffer(chunk, np.uint8)) for chunk in _chunks(content))


def check_delimited(content: bytes, name: str, delimiter: str, width: int) -> None:
    """Refuse too many rows of this width, or too many cells, or too long a line."""
    unbroken = 0
    for chunk in _chunks(content):
        unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
        check_line(unbroken, name)
    rows = cells = 0
    for codes in _outside_quotes(_chunks(content)):
        rows += _line_ends(codes)
        if delimiter != " " and delimiter.isascii():  # spaces also pad
            cells += int(np.count_nonzero(codes == ord(delimiter)))
        check_shape(rows, width, name)
        check_cells(cells - 100 * width, name)


def check_json(content: bytes, name: str) -> int:
    """Refuse too many rows or values. Returns the rows, if it is a list or has one per line."""
    opened, commas, depth = np.zeros(_DEEPEST + 1, int), np.zeros(_DEEPEST + 1, int), 0
    unescaped = (chunk.replace(b"\\\\", b"").replace(b'\\"', b"") for chunk in _chunks(content))
    for codes in _outside_quotes(chunk.translate(None, _NOT_STRUCTURE) for chunk in unescaped):
        steps = _DEPTH_STEPS[codes]
        depths = (depth + np.cumsum(steps, dtype=np.int32)).clip(0, _DEEPEST)
        depth += int(steps.sum())
        opened += np.bincount(depths[steps == 1], minlength=len(opened))
        commas += np.bincount(depths[codes == ord(",")], minlength=len(commas))
        # However the rows are nested, at some depth a list or an object has an item for each.
        check_shape(max(opened[1], (commas // opened.clip(1)).max()), 1, name)
        check_cells(commas.sum(), name)
    return int(opened[1] if opened[1] > 1 else commas[1] + 1)


def _chunks(content: bytes) -> Iterator[bytes]:
    """None of them ends within one of JSON's escapes."""
    start = 0
    while chunk := content[start : start + _BYTES_AT_ONCE]:
        end = start + len(chunk) + (len(chunk) - len(chunk.rstrip(b"\\"))) % 2
        yield content[start:end]
        start = end


def _outside_quotes(chunks: Iterator[bytes]) -> Iterator[Any]:
    """Each chunk's bytes, with zeros for those between quotes."""
    is_open = False
    for chunk in chunks:
        codes = np.frombuffer(chunk, np.uint8)
        if chunk and (is_open or b'"' in chunk):
            is_inside = np.logical_xor.accumulate(codes == ord('"')) ^ is_open
            codes, is_open = codes * ~is_inside, bool(is_inside[-1])
        yield codes


def _line_ends(codes: Any) -> int:
    is_break = (codes == ord("\n")) | (codes == ord("\r"))
    return int(np.count_nonzero(is_break[1:] & ~is_break[:-1]))
