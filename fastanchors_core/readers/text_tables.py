"""A table that is saved as text: which kind it is, and whether it is within the limits."""

import re

from fastanchors_core.readers.arff import is_arff, read_arff
from fastanchors_core.readers.counting import check_delimited, check_json, has_wide_characters
from fastanchors_core.readers.delimited import SNIFFED_CHARACTERS, dialect_of, read_delimited
from fastanchors_core.readers.grid import Grid, Layout
from fastanchors_core.readers.json_tables import read_json
from fastanchors_core.readers.text_files import decode, refuse_other_formats

# A remark above JSON is then refused. The last part is the start of a list of lists.
_JSON_START = re.compile(r'((#|//|```).*\n)*\s*((\[\s*)?\{\s*["}]|\[\s*\[\s*["\dtfn-])')


def read_text_table(content: bytes, name: str, layout: Layout) -> tuple[Grid, bool]:
    """The cells, and whether they have their titles already."""
    refuse_other_formats(content, name)
    # Sizes are checked on the bytes, since the text would take as much memory again.
    is_wide = has_wide_characters(content)
    rows = 0 if is_wide else _check_limits(content, name, layout)
    text, encoding = decode(content, name, layout.encoding)
    if is_wide:
        rows = _check_limits(text.encode(), name, layout)
    if _JSON_START.match(text):
        return Grid(read_json(text, name, rows), "JSON"), True
    if is_arff(text):
        return Grid(read_arff(text, name), "ARFF"), True
    return read_delimited(text, name, encoding, layout.delimiter), False


def _check_limits(content: bytes, name: str, layout: Layout) -> int:
    """Returns the rows of JSON, whose width only shows as it is read."""
    signs = content[:SNIFFED_CHARACTERS].decode("ascii", "replace").lstrip("\ufffd")
    if _JSON_START.match(signs):
        return check_json(content, name)
    dialect = dialect_of(signs, layout.delimiter)
    if dialect.quotes_lines:
        content = content.replace(b'"', b"")
    check_delimited(content, name, dialect.delimiter, dialect.width)
    return 0
