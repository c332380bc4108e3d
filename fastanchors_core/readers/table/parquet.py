"""Parquet files."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fastanchors_core.readers.limits import check_list_items, check_shape, check_unpacked
from fastanchors_core.readers.table.grid import as_cell
from fastanchors_core.support.text_columns import TEXT

_ROWS_AT_ONCE, _SPELT_OUT_AT_ONCE = 65_536, 256


def read_parquet(content: bytes, name: str) -> pd.DataFrame:
    """Numbers and dates as they are stored, and the rest as text cells. Rows count from 1."""
    _check_limits(content, name)
    pa.array(pd.PeriodIndex([], freq="D"))  # pandas now tells Arrow of its periods and intervals
    table = _as_pandas_shows_it(pq.ParquetFile(pa.BufferReader(content)).read())
    frame = pd.DataFrame(dict(enumerate(map(_series, table.columns))))
    return frame.set_axis(table.column_names, axis=1).set_axis(frame.index + 1)


def parquet_as_pandas(content: bytes) -> dict[str, "pd.Series[Any]"]:
    """The columns as `pandas.read_parquet` gives them to a model's author. Rows count from 1."""
    frame = pd.read_parquet(pa.BufferReader(content))
    frame = frame.reset_index(allow_duplicates=True).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return {" ".join(str(name).splitlines()).strip(): values for name, values in frame.items()}


def _check_limits(content: bytes, name: str) -> None:
    about = pq.read_metadata(pa.BufferReader(content))
    check_shape(about.num_rows, about.num_columns, name)
    groups = [about.row_group(number) for number in range(about.num_row_groups)]
    check_unpacked(sum(group.total_byte_size for group in groups), name)
    columns = [about.schema.column(place) for place in range(about.num_columns)]
    chunks = [[group.column(place) for group in groups] for place in range(len(columns))]
    counts = [sum(chunk.num_values for chunk in own) for own in chunks]
    counted = list(zip(columns, counts, strict=True))
    check_list_items(sum(count for one, count in counted if one.max_repetition_level), name)
    size = sum(count * max(one.length, 0) for one, count in counted)  # values of a fixed length
    check_unpacked(size, name)
    # A text that recurs is stored once, so the file's own sizes say nothing of all its copies.
    for column, own in zip(columns, chunks, strict=True):
        if column.physical_type == "BYTE_ARRAY":
            has_deltas = any("DELTA" in way for chunk in own for way in chunk.encodings)
            for more in _text_sizes(content, about, column.path, has_deltas):
                check_unpacked(size := size + more, name)


def _text_sizes(content: bytes, about: Any, path: str, has_deltas: bool) -> Iterator[int]:
    """The bytes of a column's texts, batch by batch. Only deltas have to be spelt out for it."""
    file = pq.ParquetFile(
        pa.BufferReader(content), metadata=about, read_dictionary=None if has_deltas else [path]
    )
    rows = _SPELT_OUT_AT_ONCE if has_deltas else _ROWS_AT_ONCE
    for group in range(about.num_row_groups):
        for batch in file.iter_batches(rows, [group], [path], use_threads=False):
            yield sum(map(_spelt_out_size, batch.columns))


def _spelt_out_size(values: Any) -> int:
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        return _spelt_out_size(values.storage)
    if pa.types.is_dictionary(kind):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(kind):
        return sum(map(_spelt_out_size, values.flatten()))
    return _spelt_out_size(values.values) if pa.types.is_nested(kind) else int(values.nbytes)


def _as_pandas_shows_it(table: Any) -> Any:
    """Periods and intervals as text, and a saved index only if it has a name or holds ids."""
    for place, field in enumerate(table.schema):
        if getattr(field.type, "extension_name", "").startswith("pandas."):
            spelt = table.column(place).to_pandas().astype(TEXT)
            table = table.set_column(place, field.name, pa.array(spelt))
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict):  # a range, of which only the ends are stored
            numbers = range(index["start"], index["stop"], index["step"])
            if index["name"] not in (None, *table.column_names) and len(numbers) == len(table):
                table = table.append_column(str(index["name"]), pa.array(numbers, pa.int64()))
        elif index.startswith("__index_level_") and index in table.column_names:
            labels, table = table.column(index), table.drop_columns(index)
            if "string" in str(labels.type) and "index" not in table.column_names:
                table = table.append_column("index", labels)
    return table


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
        return values.cast(pa.large_string()).to_pandas().astype(TEXT).fillna("")
    return pd.Series(map(as_cell, values.to_pylist()), dtype=TEXT)
