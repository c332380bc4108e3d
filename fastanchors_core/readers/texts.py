"""A plain text file as one text, or as one text per line."""

import re

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.readers.counting import count_lines, has_wide_characters
from fastanchors_core.readers.limits import check_shape
from fastanchors_core.readers.text_files import decode, refuse_other_formats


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
