"""Users' rows as cells. They may hold the data's own columns, or the folded ones."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.domains.tabular.column import Column, is_missing
from fastanchors_core.domains.tabular.conditions import Cell, Row
from fastanchors_core.domains.tabular.one_hot import OneHotMap
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.support.frames import as_pandas


class RowReader:
    """For one table's columns."""

    def __init__(self, columns: Sequence[Column], one_hot_map: OneHotMap) -> None:
        self._columns, self._one_hot_map = columns, one_hot_map
        self._names = [column.name for column in columns]
        self._has_groups = self._names != one_hot_map.given_names

    def row(self, x: Any) -> Row:
        """A Series, a one-row DataFrame, a dict or a 1-D array as a row."""
        if isinstance(x := as_pandas(x), pd.DataFrame) or (
            isinstance(x, np.ndarray) and x.ndim == 2
        ):
            if len(x) != 1:
                raise FastAnchorsError(
                    f"Got {len(x)} rows, but expected one. Use explain_many for several anchors."
                )
            return self.rows(x)[0]
        names, values = self._named(x)
        if self._has_groups and names != self._names:
            return self.rows(pd.DataFrame([values], columns=names, dtype=object))[0]
        return tuple(map(read_cell, self._columns, self._in_order(names, values)))

    def _named(self, x: Any) -> tuple[list[Any], list[Any]]:
        if isinstance(x, pd.Series):
            return x.index.tolist(), x.tolist()
        if isinstance(x, Mapping):
            return list(x), list(x.values())
        if not isinstance(x, list | tuple) and not (isinstance(x, np.ndarray) and x.ndim == 1):
            raise FastAnchorsError(
                f"A row is a Series, a one-row DataFrame, a dict or a 1-D array, not {brief(x)}."
            )
        given = self._one_hot_map.given_names
        if len(x) not in (len(given), len(self._names)):
            raise FastAnchorsError(
                f"The row has {len(x)} values, but the table has {len(given)} columns: "
                f"{brief_list(given)}."
            )
        return given if len(x) == len(given) else self._names, list(x)

    def rows(self, xs: Any) -> list[Row]:
        """A DataFrame, or any collection of rows."""
        if isinstance(xs := as_pandas(xs), pd.DataFrame):
            xs = self._one_hot_map.fold_groups(xs) if xs.columns.is_unique else xs
            series = self._in_order(xs.columns.tolist(), [values for _, values in xs.items()])
            cells = [
                [read_cell(column, value) for value in values.tolist()]
                for column, values in zip(self._columns, series, strict=True)
            ]
            return list(zip(*cells, strict=True))
        if isinstance(xs, pd.Series | Mapping | str) or not isinstance(xs, Iterable):
            raise FastAnchorsError(
                f"Expected a DataFrame or a list of rows, but got a {type(xs).__name__}."
            )
        return [self.row(x) for x in xs]

    def _in_order(self, names: list[Any], values: list[Any]) -> list[Any]:
        if names == self._names:
            return values
        by_name, wanted = dict(zip(names, values, strict=True)), set(self._names)
        extra = [name for name in names if name not in wanted]
        if lacking := [name for name in self._names if name not in by_name]:
            instead = f" It has {brief_list(extra)}, which the data has not." if extra else ""
            raise FastAnchorsError(f"The row lacks the columns {brief_list(lacking)}.{instead}")
        if repeated := [name for name, n in Counter(names).items() if n > 1 and name in wanted]:
            raise FastAnchorsError(f"The row repeats the columns {brief_list(repeated)}.")
        if extra:
            warnings.warn(ignored_columns(extra), stacklevel=1)
        return [by_name[name] for name in self._names]


def ignored_columns(names: Sequence[Any]) -> str:
    """The note on further columns of the rows to explain."""
    return f"The columns {brief_list(names)} are not among the model's inputs, and are ignored."


def read_cell(column: Column, value: Any) -> Cell:
    """A row's value. One of the column's missing codes is a gap."""
    codes = column.spec.missing
    is_code = codes and np.ndim(value) == 0 and not is_missing(value) and value in codes
    return None if is_code else column.read(value)
