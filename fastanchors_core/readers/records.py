"""Files that name their columns themselves: JSON Lines and Parquet."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.readers.grid import Line, as_cell, gather
from fastanchors_core.readers.limits import check_shape, check_unpacked


def read_json_lines(text: str, name: str) -> pd.DataFrame:
    """An object per line, or one list of objects, as text cells. Nested keys are joined by dots."""
    places: dict[str, int] = {}

    def lines() -> Iterator[Line]:
        for number, record in _records(text, name):
            if not isinstance(record, dict):
                raise FastAnchorsError(
                    f"Line {number} of {name} is {brief(record)}, not an object."
                )
            flat = {places.setdefault(key, len(places)): value for key, value in _flat(record, "")}
            yield number, [as_cell(flat.get(place)) for place in range(len(places))]

    cells, _ = gather(lines(), name)
    return cells.set_axis([as_cell(key) for key in places][: cells.shape[1]], axis=1)


def _records(text: str, name: str) -> Iterator[tuple[int, Any]]:
    number = 0
    try:
        if text.lstrip().startswith("["):
            yield from enumerate(json.loads(text), 1)
            return
        check_shape(text.count("}\n"), 1, name)
        for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
            if line.strip():
                yield number, json.loads(line)
    except (ValueError, RecursionError) as error:
        raise FastAnchorsError(
            f"Line {number or getattr(error, 'lineno', 1)} of {name} is no whole JSON object "
            f"({getattr(error, 'msg', error)}). Write one object per line, or one list of them."
        ) from error


def _flat(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def read_parquet(content: bytes, name: str) -> pd.DataFrame:
    """Numbers and dates as they are stored, and the rest as text cells. Rows count from 1."""
    about = pq.read_metadata(pa.BufferReader(content))
    check_shape(about.num_rows, about.num_columns, name)
    groups = range(about.num_row_groups)
    check_unpacked(sum(about.row_group(n).total_byte_size for n in groups), name)
    table = pq.ParquetFile(pa.BufferReader(content)).read()
    frame = pd.DataFrame(dict(enumerate(map(_series, table.columns))))
    return frame.set_axis(table.column_names, axis=1).set_axis(frame.index + 1)


def _series(values: Any) -> Any:
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        return _series(values.cast(kind.value_type))
    if types.is_decimal(kind):
        return values.cast(pa.string()).cast(pa.float64()).to_pandas()
    if types.is_integer(kind) or types.is_floating(kind):
        return values.to_pandas()
    if types.is_timestamp(kind) or types.is_date(kind):
        return values.to_pandas(date_as_object=False)
    if types.is_string(kind) or types.is_large_string(kind) or types.is_boolean(kind):
        return values.cast(pa.large_string()).to_pandas().astype("str").fillna("").str.strip()
    return pd.Series(map(as_cell, values.to_pylist()), dtype="str")
