"""Columns of text that behave alike in pandas 2 and 3.

In pandas 2, text is held as objects, and `astype("str")` turns a gap into the word "nan".
"""

from typing import Any

import numpy as np
import pandas as pd

# Compact, with NaN for gaps. pandas 3 calls it "str".
TEXT: Any
try:
    TEXT = pd.StringDtype("pyarrow", np.nan)
except TypeError:  # pandas 2.2
    TEXT = pd.api.types.pandas_dtype("string[pyarrow_numpy]")


def is_text(values: "pd.Series[Any]") -> bool:
    """Whether all but its gaps are text, in whichever dtype other than categories."""
    return pd.api.types.infer_dtype(values) == "string"


def as_text(values: "pd.Series[Any]") -> "pd.Series[str]":
    """Text with its gaps, in the dtype that a model's author got from this pandas' `read_csv`."""
    return values.astype(TEXT).astype(pd.Series([""]).dtype)


def either(*patterns: str) -> str:
    """For `str.match` and `str.fullmatch`, which in pandas 2 anchor only the ends of "a|b"."""
    return f"(?:{'|'.join(patterns)})"
