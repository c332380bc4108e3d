"""ARFF, the format of Weka and OpenML."""

import re
from collections.abc import Iterator

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.readers.table.delimited import lines_of
from fastanchors_core.readers.table.grid import Line, gather

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_FIRST_STATEMENT = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*+@relation\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*+({_QUOTED}(?=\s*(?:,|$))|[^,]*)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def is_arff(text: str) -> bool:
    """Whether it starts, after any comments, by naming its relation."""
    return bool(_FIRST_STATEMENT.match(text))


def read_arff(text: str, name: str) -> pd.DataFrame:
    """Its rows as text cells, under the attributes' names."""
    stripped = enumerate(map(str.strip, lines_of(text)), 1)
    statements = ((number, line) for number, line in stripped if line and line[0] != "%")
    titles = []
    for _, line in statements:
        if found := _ATTRIBUTE.match(line):
            titles.append(_unquoted(found[1]))
        elif line.lower().startswith("@data"):
            break
    cells, _ = gather(_rows(statements, len(titles), name), name)
    return cells.set_axis(titles[: cells.shape[1]], axis=1)


def _rows(statements: Iterator[tuple[int, str]], width: int, name: str) -> Iterator[Line]:
    for number, line in statements:
        if line.startswith("{"):
            raise FastAnchorsError(
                f"{name} is sparse ARFF, as in line {number} ({brief(line, 30)}). Save it as "
                "ordinary ARFF or as CSV."
            )
        has_quotes = "'" in line or '"' in line
        cells = list(map(_unquoted, _CELL.findall(line))) if has_quotes else line.split(",")
        if len(cells) != width:
            raise FastAnchorsError(
                f"Line {number} of {name} has {len(cells)} cells between commas, but its ARFF "
                f"header declares {width} attributes. Correct that line."
            )
        yield number, cells


def _unquoted(cell: str) -> str:
    if not re.fullmatch(_QUOTED, cell):
        return cell
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), cell[1:-1])
