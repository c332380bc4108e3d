"""Bytes as text, whichever way they were saved."""

import codecs
import re
import unicodedata
from pathlib import Path

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.readers.limits import check_size

_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)
_SURELY_UTF8 = re.compile(rb"\A\xef\xbb\xbf|[\xc2\xc3][\x80-\xbf]|\xe2[\x80\x82][\x80-\xbf]")


def read_bytes(path: Path) -> bytes:
    """A file on this machine."""
    try:
        check_size(path.stat().st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise FastAnchorsError(f"{path} cannot be read: {error.strerror}.") from error


def decode(content: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding: as given, by its byte-order mark, UTF-8, or else Windows-1252."""
    marked = [named for mark, named in _MARKS if content.startswith(mark)]
    for tried in [encoding] if encoding else marked[:1] or ["UTF-8", "Windows-1252"]:
        try:
            text = content.decode(tried)
        except UnicodeError as error:
            if tried == "UTF-8" and not encoding and _SURELY_UTF8.search(content):
                line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
                raise FastAnchorsError(
                    f"{name} is in UTF-8, but line {line} is not. Save all of it in one encoding."
                ) from error
            continue
        except LookupError as error:
            raise FastAnchorsError(f"{encoding!r} is no encoding. Try one like cp1250.") from error
        if "\0" not in text:
            return unicodedata.normalize("NFC", text).lstrip("\ufeff").rstrip("\x1a"), tried
    raise FastAnchorsError(
        f"{name} is not a text file that can be read{f' as {encoding}' * bool(encoding)}. Save it "
        "as plain text or CSV, in UTF-8."
    )
