"""Tables of other libraries as pandas' or NumPy's, and batches back in the form that was given."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from fastanchors_core.errors import FastAnchorsError

MOST_DENSE_CELLS = 50_000_000  # of a sparse table, at once
Form: TypeAlias = Callable[[Any], Any]  # from a DataFrame or an array to what the model was given


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _is_tensor(value: Any) -> bool:
    return _library(value) == "torch" and hasattr(value, "detach")


def without_tensors(output: Any) -> Any:
    """A model's answer, if it is a tensor or a list of them, as NumPy's."""
    if isinstance(output, list) and output and _is_tensor(output[0]):
        return np.array(list(map(without_tensors, output)))
    if not _is_tensor(output):
        return output
    is_narrow = output.is_floating_point() and output.element_size() < 4  # NumPy has no bfloat16
    return (output.float() if is_narrow else output).numpy(force=True)


def as_pandas(data: Any) -> Any:
    """polars and Arrow as pandas, other matrices as arrays, and anything else as it is."""
    if _library(data) in ("polars", "pyarrow"):
        return _from_arrow(data)
    if sparse.issparse(data):
        if (cells := int(np.prod(data.shape))) > MOST_DENSE_CELLS:
            raise FastAnchorsError(
                f"These sparse rows have {cells:,} cells, but at most {MOST_DENSE_CELLS:,} are "
                "read at once. Give fewer rows, or write to a file with explain_many(out=...)."
            )
        return data.toarray()
    return np.asarray(data) if isinstance(data, np.matrix) else without_tensors(data)


def _wrapped(data: Any) -> Any:
    import narwhals

    data = pa.chunked_array([data]) if isinstance(data, pa.Array) else data
    data = pa.Table.from_batches([data]) if isinstance(data, pa.RecordBatch) else data
    wrapped = narwhals.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        raise FastAnchorsError("The rows are a LazyFrame. Call collect() on it first.")
    return wrapped if isinstance(wrapped, narwhals.DataFrame | narwhals.Series) else None


def _from_arrow(data: Any) -> Any:
    if (wrapped := _wrapped(data)) is None:
        return data
    if not isinstance(table := wrapped.to_arrow(), pa.Table):
        return _column(table).rename(wrapped.name or None)
    columns = {place: _column(values) for place, values in enumerate(table.columns)}
    return pd.DataFrame(columns, copy=False).set_axis(table.column_names, axis=1)


def _column(values: Any) -> "pd.Series[Any]":
    """Whole numbers with gaps stay whole, or large ones would be rounded."""
    nullable = None
    if pa.types.is_integer(values.type) and values.null_count:
        nullable = {values.type: pd.array(np.zeros(0, values.type.to_pandas_dtype())).dtype}.get
    series: pd.Series[Any] = values.to_pandas(date_as_object=False, types_mapper=nullable)
    return series


def _has_nan(values: Any) -> bool:
    return pa.types.is_floating(values.type) and bool(np.isnan(values.drop_null()).any())


@dataclass(frozen=True)
class _ArrowForm:
    """Each column gets its type back, wherever that can hold its values."""

    fields: dict[str, Any]
    with_nan: frozenset[str]  # the columns whose gaps are NaN, and not null
    enums: dict[str, Any] | None  # None unless it is for polars

    def __call__(self, frame: pd.DataFrame) -> Any:
        columns = {}
        for name, values in frame.items():
            is_plain = name in self.with_nan or isinstance(values.dtype, np.dtype)
            cells = values.to_numpy() if is_plain else values
            columns[name] = pa.array(cells, from_pandas=name not in self.with_nan)
            if (own := self.fields.get(str(name))) and own.type != columns[name].type:
                with suppress(pa.ArrowException):
                    columns[name] = columns[name].cast(own.type)
        if self.enums is None:
            fields = (self.fields.get(str(n), pa.field(str(n), pa.null())) for n in columns)
            types = (values.type for values in columns.values())
            return pa.table(columns, pa.schema(map(pa.Field.with_type, fields, types)))
        import narwhals

        rows = narwhals.from_arrow(pa.table(columns), backend="polars")
        casts = [narwhals.col(n).cast(dtype) for n, dtype in self.enums.items() if n in columns]
        return (rows.with_columns(casts) if casts else rows).to_native()


def _as_sparse(kind: type, rows: Any) -> Any:
    """Flat positions are several times quicker to find than by SciPy's search of a 2-D array."""
    rows = np.asarray(rows)
    filled = np.flatnonzero(rows != 0).astype(np.int32)
    starts = np.searchsorted(filled, np.arange(len(rows) + 1) * rows.shape[1]).astype(np.int32)
    return kind(sparse.csr_array((rows.take(filled), filled % rows.shape[1], starts), rows.shape))


def _as_tensor(like: Any, rows: Any) -> Any:
    return like.new_tensor(np.asarray(rows))


def form_of(data: Any) -> Form | None:
    """The inverse of `as_pandas`, for batches of this table's rows."""
    if sparse.issparse(data):
        return partial(_as_sparse, type(data))
    if isinstance(data, np.matrix):
        return np.asmatrix
    if _is_tensor(data):
        return partial(_as_tensor, data.new_empty(0))
    wrapped = _wrapped(data) if _library(data) in ("polars", "pyarrow") else None
    if wrapped is None or not isinstance(table := wrapped.to_arrow(), pa.Table):
        return None
    columns = dict(zip(table.column_names, table.columns, strict=True))
    enums = {name: one for name, one in wrapped.schema.items() if type(one).__name__ == "Enum"}
    return _ArrowForm(
        {field.name: field for field in table.schema},
        frozenset(n for n, values in columns.items() if _has_nan(values) and not values.null_count),
        enums if _library(data) == "polars" else None,
    )


def ambiguous_rows(data: Any, most: int) -> tuple[str, Any] | None:
    """What `as_pandas` cannot keep apart in this table, if anything, and some rows that have it."""
    if sparse.issparse(data):
        cells = data.tocoo()
        rows = np.unique(cells.row[cells.data == 0])[:most]
        what = "zeros that are stored and zeros that are not. Call eliminate_zeros() on it"
        return (what, type(data)(data.tocsr()[rows])) if len(rows) else None
    if not isinstance(form_of(data), _ArrowForm):
        return None
    wrapped = _wrapped(data)
    for name, values in zip(wrapped.columns, wrapped.to_arrow().columns, strict=True):
        if values.null_count and _has_nan(values):
            what = f"NaN and null in the column {name!r}. Use one of them"
            return what, wrapped.filter(wrapped[name].is_nan().fill_null(False))[:most].to_native()
    return None


def row_count(xs: Any) -> int | None:
    """Of any collection of inputs. An iterator has none."""
    try:
        return int(xs.shape[0]) if sparse.issparse(xs) else len(xs)
    except TypeError:
        return None


def column_of(data: Any, name: str) -> "pd.Series[Any]":
    """One column of any library's table."""
    is_foreign = _library(data) in ("polars", "pyarrow")
    frame = _wrapped(data) if is_foreign else data
    if name not in getattr(frame, "columns", ()):
        raise FastAnchorsError(f"The inputs have no column {name!r}.")
    return pd.Series(as_pandas(frame[name].to_native()) if is_foreign else frame[name])


def in_parts(data: Any, cells: int) -> Iterator[Any] | None:
    """A table of any library, as pandas' or NumPy's, in parts of about so many cells."""
    if len(getattr(data, "shape", ())) != 2:
        return None
    data = data.tocsr() if sparse.issparse(data) else data
    size, rows = max(1, cells // max(data.shape[1], 1)), getattr(data, "iloc", data)
    return (as_pandas(rows[start : start + size]) for start in range(0, data.shape[0], size))
