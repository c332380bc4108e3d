"""One input's result as a line of JSON, a row of CSV, or a row of Parquet."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.results import RESULT_FORMAT, Explanation
from fastanchors_core.support.files import as_text_cell
from fastanchors_core.support.frames import as_pandas, column_of, row_count
from fastanchors_core.types import Json

Result = Explanation | FastAnchorsError
Ids = Callable[[int], Any]  # what names the input at a position

_COLUMNS = (
    *("input", "status", "label", "text", "precision", "precision_lower", "coverage"),
    *("rows", "rows_agree", "samples", "prototype", "reused", "reason", "notes", "conditions"),
    *("neighbourhood", "short", "short_precision_lower", "short_rows", "short_rows_agree"),
    *("leads_with_short", "sensitive", "reasons", "drivers", "recourse", "id"),
)
_TYPES = {
    pa.int64(): ("input", "rows", "samples", "prototype", "short_rows"),
    pa.float64(): ("precision", "precision_lower", "coverage", "rows_agree"),
    pa.bool_(): ("reused", "leads_with_short"),
}
_TYPES[pa.float64()] += ("short_precision_lower", "short_rows_agree")
_ROWS_PER_GROUP = 2000


def ids_of(xs: Any, given: Any, are_paths: bool) -> Ids:
    """Those given, or the column that they name, or else the index, the path or the position."""
    if isinstance(given, str):
        given = column_of(xs, given)
    elif given is None and isinstance(xs, pd.DataFrame | pd.Series):
        given = xs.index
    elif given is None and are_paths and isinstance(xs, list | tuple):
        given = [x if isinstance(x, str | os.PathLike) else n for n, x in enumerate(xs)]
    if given is None:
        return int
    if isinstance(given := as_pandas(given), Mapping | Set) or not hasattr(given, "__len__"):
        raise FastAnchorsError(f"ids is {brief(given)}, but must name a column or list the ids.")
    ids = list(given)
    if (count := row_count(xs)) is not None and count != len(ids):
        raise FastAnchorsError(f"There are {count:,} inputs, but {len(ids):,} ids.")

    def id_at(number: int) -> Any:
        if number >= len(ids):
            raise FastAnchorsError(f"There are more inputs than the {len(ids):,} ids.")
        return _plain_id(ids[number])

    return id_at


def _plain_id(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain_id, value))
    if pd.isna(value) is True:
        return None
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return value if isinstance(value, str | int | float) else str(value)


def _plain(number: int, id_: Any, result: Result) -> Json:
    if isinstance(result, Explanation):
        return {"input": number, "id": id_, **result.to_dict()}
    failure = {"format": RESULT_FORMAT, "status": "error", "reason": str(result)}
    return {"input": number, "id": id_, **failure}


def json_line(number: int, id_: Any, result: Result) -> str:
    """With its line break."""
    return json.dumps(_plain(number, id_, result)) + "\n"


def _cells(number: int, id_: Any, result: Result) -> Json:
    line = _plain(number, json.dumps(id_) if isinstance(id_, list) else id_, result)
    if isinstance(result, Explanation):
        ways = result.recourse
        line |= {
            "sensitive": "; ".join(str(one.column) for one in result.sensitive or ()),
            "reasons": " | ".join(map(str, result.reasons or ())),
            "drivers": " | ".join(map(str, result.drivers)),
            "recourse": None if ways is None else ways.reason or " | ".join(map(str, ways)),
        }
        line |= {"notes": " ".join(line["notes"]), "conditions": json.dumps(line["conditions"])}
    if short := line.get("short"):
        line |= {"short": short["text"]} | {
            f"short_{n}": short[n] for n in ("precision_lower", "rows", "rows_agree")
        }
    return {column: line.get(column) for column in _COLUMNS}


def csv_line(number: int, id_: Any, result: Result) -> str:
    """With its line break."""
    return _csv_row(map(as_text_cell, _cells(number, id_, result).values()))


def _csv_row(cells: Iterable[Any]) -> str:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue()


CSV_HEADER = _csv_row(_COLUMNS).encode()


def write_parquet(lines: Path, file: BinaryIO) -> None:
    """From a file of JSON Lines: the columns of a CSV file in their types, and the whole line."""
    types = {name: kind for kind, names in _TYPES.items() for name in names}
    types |= {name: _common_type(lines, name) for name in ("label", "id")}
    schema = pa.schema([(name, types.get(name, pa.string())) for name in (*_COLUMNS, "result")])
    texts = [field.name for field in schema if field.type == pa.string()]
    rows = map(_parquet_row, _each_line(lines))
    with pq.ParquetWriter(file, schema) as writer:
        while group := list(islice(rows, _ROWS_PER_GROUP)):
            group = [row | {name: _as_text(row[name]) for name in texts} for row in group]
            writer.write_table(pa.Table.from_pylist(group, schema))


def _each_line(path: Path) -> Iterator[str]:
    with path.open(encoding="ascii") as file:
        yield from file


def _parquet_row(line: str) -> Json:
    data = json.loads(line)
    is_error = data["status"] == "error"
    result: Result = FastAnchorsError(data["reason"]) if is_error else Explanation.from_dict(data)
    return _cells(data["input"], data["id"], result) | {"result": line.rstrip()}


def _as_text(value: Any) -> str | None:
    return None if value is None else str(value).encode(errors="backslashreplace").decode()


def _common_type(lines: Path, key: str) -> Any:
    """Ids and labels keep their type, so that they join with the user's own tables."""
    values = (json.loads(line).get(key) for line in _each_line(lines))
    kinds = {
        str if isinstance(value, int) and abs(value) >= 2**63 else type(value)
        for value in values
        if value is not None
    }
    own = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    return own.get(kinds.pop(), pa.string()) if len(kinds) == 1 else pa.string()
