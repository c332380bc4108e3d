"""A plain text file as one text, or as one text per line."""

import re
from pathlib import Path

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.readers.limits import check_shape
from fastanchors_core.readers.text_files import decode, read_bytes


def read_lines_file(path: Path) -> list[str]:
    """Read a file on this machine."""
    return read_lines(read_bytes(path), path.name)


def read_lines(content: bytes, name: str) -> list[str]:
    """Each line that is not blank, without the spaces around it."""
    text, _ = decode(content, name)
    check_shape(text.count("\n"), 1, name)
    # Not splitlines, which also breaks at characters that old encodings use within a line.
    lines = [line.strip() for line in re.split(r"\r\n|\r|\n", text)]
    if not any(lines):
        raise FastAnchorsError(f"{name} is empty. It needs at least one line of text.")
    return [line for line in lines if line]
