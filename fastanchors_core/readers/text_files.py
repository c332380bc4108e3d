"""Bytes as text, whichever way they were saved."""

import codecs
from pathlib import Path

from fastanchors_core.errors import FastAnchorsError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path) -> bytes:
    """A file on this machine."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise FastAnchorsError(f"{path} cannot be read: {error.strerror}.") from error


def decode(content: bytes, name: str) -> str:
    """Unicode by its byte-order mark, else UTF-8, else Windows-1252."""
    marked = [encoding for mark, encoding in _MARKS if content.startswith(mark)]
    for encoding in marked[:1] or ["utf-8-sig", "cp1252"]:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text
    raise FastAnchorsError(
        f"{name} is not a text file that can be read. Save it as plain text or CSV, in UTF-8."
    )
