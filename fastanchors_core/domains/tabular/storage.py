"""How a table holds a column's values, where a rule's plain values would not compare with them."""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import pandas as pd

# "date" is Python's, "datetime" is that without a zone, and "object" anything known by its text.
StorageType = Literal[
    "float16",
    "float32",
    "decimal",
    "date",
    "datetime",
    "zoned",
    "time",
    "duration",
    "bytes",
    "object",
]
_BY_CLASS: dict[type, StorageType] = {
    Decimal: "decimal",
    datetime.datetime: "datetime",
    datetime.date: "date",
    datetime.time: "time",
    datetime.timedelta: "duration",
    bytes: "bytes",
}


@dataclass(frozen=True)
class Storage:
    """No `type` stands for ordinary numbers, text, booleans and pandas' dates without a zone."""

    type: StorageType | None = None
    offsets: tuple[int, ...] = ()  # from UTC, in seconds: all that a zoned column's values have

    def rounded(self, number: Any) -> Any:
        """The number as a column of narrow floats holds it, which is how pandas compares it."""
        if self.type not in ("float16", "float32"):
            return number
        with np.errstate(over="ignore"):
            return float(np.dtype(self.type).type(number))

    def shortest(self, number: Any) -> Any:
        """The number with the fewest digits that such a column takes for this one."""
        if self.type not in ("float16", "float32") or self.rounded(number) != number:
            return number
        return float(str(np.dtype(self.type).type(number)))


def storage_of(values: "pd.Series[Any]") -> Storage:
    """From the column's dtype or, where that says nothing, from its values."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.dtype.categories.to_series().astype(object)
    dtype = values.dtype
    if dtype.kind == "f":
        narrow: dict[int, StorageType] = {2: "float16", 4: "float32"}
        return Storage(narrow.get(getattr(dtype, "itemsize", 8)))
    if dtype.kind in "biu" or pd.api.types.infer_dtype(values, skipna=True) == "string":
        return Storage()
    if isinstance(dtype, np.dtype) and dtype.kind == "M":
        return Storage()
    present = values.dropna()
    odd = next(
        (v for v in present if not isinstance(v, str | int | float | np.number | np.bool_)), None
    )
    if isinstance(odd, datetime.datetime) and odd.tzinfo is not None:
        spans = {value.utcoffset() for value in present if isinstance(value, datetime.datetime)}
        return Storage(
            "zoned", tuple(sorted(int(s.total_seconds()) for s in spans if s is not None))
        )
    if odd is None:
        return Storage()
    return Storage(
        next((name for kind, name in _BY_CLASS.items() if isinstance(odd, kind)), "object")
    )
