"""Users' files as bytes, as text, as a text per line, and as a folder of pictures."""

import codecs
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import webencodings

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.readers.limits import MAX_PICTURES, check_shape, check_size
from fastanchors_core.readers.table.counting import count_lines, has_wide_characters

T = TypeVar("T")

# Those that are offered, and what they are for. Any other of Python's can be named as well.
ENCODINGS = {
    "Windows-1252": "Western European",
    "Windows-1250": "Central European",
    "Windows-1251": "Cyrillic",
    "Windows-1253": "Greek",
    "Windows-1254": "Turkish",
    "Mac-Roman": "older Macs",
    "cp850": "DOS",
    "cp932": "Japanese",
    "GB18030": "Chinese",
    "cp949": "Korean",
}
_WIDE_ENCODINGS = ("UTF-16-LE", "UTF-16-BE")
_NO_TEXT = {
    rb"\xff\xd8\xff": "a JPEG picture",
    rb"\x89PNG": "a PNG picture",
    rb"GIF8[79]a": "a GIF picture",
    rb"RIFF....WEBP": "a WebP picture",
    rb"%PDF-": "a PDF document",
    rb"PK\x03\x04": "a zip file or an Office document",
    rb"\xd0\xcf\x11\xe0": "an Office document",
    rb"PAR1\x15": "a Parquet file",
    rb"\x1f\x8b|BZh.1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed file",
    rb"SQLite format 3": "an SQLite database",
}
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_WORD_START, _WORD_END = re.compile(rb"[A-Za-z]*\Z"), re.compile(rb"[@-{}-\xff]*")
_SHOWN_BYTES = 16
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff")


class EncodingError(FastAnchorsError):
    """The file's encoding has to be named. `readings` has one of its words in each candidate."""

    def __init__(self, cause: str, readings: dict[str, str], flag: str = "--encoding") -> None:
        listed = ", ".join(f"{brief(word)} in {name}" for name, word in readings.items())
        super().__init__(
            f"{cause} It has {listed}. Name the encoding in which that is right, as in "
            f"{flag} {next(iter(readings))}, or save the file as UTF-8."
        )
        self.cause, self.readings = cause, readings


def read_bytes(path: Path) -> bytes:
    """A file on this machine."""
    try:
        check_size(path.stat().st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise FastAnchorsError(f"{path} cannot be read: {error.strerror}.") from error


def read_file(
    path: Path, read: Callable[[bytes, str, str | None], T], encoding: str | None, flag: str
) -> T:
    """What `read` makes of a file on this machine, whose encoding is named by this flag."""
    try:
        return read(read_bytes(path), path.name, encoding)
    except EncodingError as error:
        raise EncodingError(error.cause, error.readings, flag) from None


def refuse_other_formats(content: bytes, name: str) -> None:
    """Say what a file is, if it starts as a picture, a document or an archive does."""
    for start, kind in _NO_TEXT.items():
        if re.match(start, content, re.DOTALL):
            raise FastAnchorsError(
                f"{name} is {kind}, not a text file. Give plain text or CSV in its place."
            )


def decode(content: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding: that of its byte-order mark, else the given one, else UTF-8."""
    try:
        text, used = webencodings.decode(content, _named(encoding or "UTF-8"), errors="strict")
    except UnicodeError as error:
        raise _undecodable(content, name, encoding, error) from None
    if "\0" in text:
        raise _with_zero_bytes(content, name)
    return unicodedata.normalize("NFC", text).lstrip("\ufeff").rstrip("\x1a"), used.name


def _named(encoding: str) -> webencodings.Encoding:
    try:
        "".encode(encoding)  # which also refuses Python's codecs that are not for text
    except (LookupError, ValueError) as error:
        raise FastAnchorsError(
            f"{encoding!r} is no encoding. Try one of {', '.join(ENCODINGS)}."
        ) from error
    return webencodings.Encoding(encoding, codecs.lookup(encoding))


def _undecodable(
    content: bytes, name: str, encoding: str | None, error: UnicodeError
) -> FastAnchorsError:
    read = getattr(error, "object", content)  # without its byte-order mark
    line = read.count(b"\n", 0, getattr(error, "start", 0)) + 1
    if len(read) < len(content):
        return FastAnchorsError(
            f"{name} is marked as Unicode, but line {line} is not. It may be cut off, or joined "
            "from files in different encodings. Save all of it as UTF-8."
        )
    if b"\0" in content:
        return _with_zero_bytes(content, name)
    cause = (
        f"Line {line} of {name} is not in {encoding}."
        if encoding
        else f"Line {line} of {name} is not in UTF-8, and the file does not say what it is in."
    )
    word = _telling_word(content)
    return EncodingError(cause, {one: word.decode(one, "replace") for one in ENCODINGS})


def _telling_word(content: bytes) -> bytes:
    """The first one that encodings disagree on."""
    place = found.start() if (found := _BEYOND_ASCII.search(content)) else 0
    before = _WORD_START.findall(content[max(place - _SHOWN_BYTES, 0) : place])[0]
    return bytes(before + _WORD_END.findall(content[place : place + _SHOWN_BYTES])[0])


def _with_zero_bytes(content: bytes, name: str) -> FastAnchorsError:
    start = content[: 2 * _SHOWN_BYTES]
    return EncodingError(
        f"{name} is not a text file, or it is in UTF-16 or UTF-32: it has zero bytes.",
        {one: start.decode(one, "replace") for one in _WIDE_ENCODINGS},
    )


def read_lines(content: bytes, name: str, encoding: str | None = None) -> list[str]:
    """Each line that is not blank, without the spaces around it."""
    refuse_other_formats(content, name)
    if not has_wide_characters(content):
        check_shape(count_lines(content), 1, name)
    text, _ = decode(content, name, encoding)
    lines: list[str] = []
    # Not splitlines, which also breaks at characters that old encodings use within a line.
    for found in re.finditer(r"\S[^\r\n]*", text):
        lines.append(found[0].rstrip())
        if len(lines) % 100 == 1:
            check_shape(len(lines), 1, name)
    if not lines:
        raise FastAnchorsError(f"{name} is empty. It needs at least one line of text.")
    return lines


def picture_files(path: Path) -> list[Path]:
    """Those in a folder and below it, by name and without hidden ones. A file stands for itself."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise FastAnchorsError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
    if len(found) > MAX_PICTURES:
        raise FastAnchorsError(
            f"{path} holds {len(found):,} pictures, but the limit is {MAX_PICTURES:,}."
        )
    return found
