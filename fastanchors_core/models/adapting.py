"""Feeding a model the columns of a user's table, named and spelt as it was fitted on them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.models.libraries import classes_of, owner_of, prediction_call
from fastanchors_core.support.frames import Form
from fastanchors_core.support.text_columns import as_text

GAP = "nan"
DATES, DECIMALS = "date", "decimal"  # dtypes of ours, for columns of such Python objects


@dataclass(frozen=True)
class Feed:
    """How one of the model's columns is made from one of the table's."""

    source: Any
    level: Any = None  # it is the `get_dummies` column of this value, or of GAP
    spelling: Mapping[Any, Any] | None = None  # such as "Private" -> " Private"; None is a gap
    categories: tuple[Any, ...] | None = None  # it has the category dtype, and no other levels
    dtype: Any = None  # it has this dtype, wherever that can hold its values
    date_format: str | None = None  # its dates are text
    gaps: tuple[Any, ...] = ()  # missing codes that the model is not to see

    def as_category(self, levels: Sequence[Any], accepts_new: bool) -> "Feed":
        """The same column in the category dtype."""
        if accepts_new:
            return replace(self, dtype=pd.CategoricalDtype(list(levels)))
        return replace(self, dtype=None, categories=tuple(levels))

    def make(self, rows: pd.DataFrame) -> "pd.Series[Any]":
        """The model's column."""
        values: pd.Series[Any] = rows[self.source]
        if self.gaps:
            values = values.mask(values.isin(self.gaps))
        if self.spelling:
            values = _respelt(values, self.spelling)
        if self.date_format:
            values = _spelt_dates(values, self.date_format)
        if self.level is not None:
            return values.isna() if self.level == GAP else values.isin([self.level])
        if self.categories is None:
            return values if self.dtype is None else _in_dtype(values, self.dtype)
        if unknown := _new_levels(values, self.categories):
            raise FastAnchorsError(
                f"{self.source!r} is {brief(unknown[0])} in some rows, a category that the "
                "model does not know. Correct or remove those rows."
            )
        return values.astype(object).astype(pd.CategoricalDtype(list(self.categories)))


def _respelt(values: "pd.Series[Any]", spelling: Mapping[Any, Any]) -> "pd.Series[Any]":
    which, distinct = pd.factorize(values)
    gap = spelling.get(None, np.nan)
    spelt = pd.Series([*(spelling.get(value, value) for value in distinct), gap], dtype=object)
    respelt = spelt.take(which).set_axis(values.index)
    is_blank_text = distinct.empty and any(isinstance(level, str) for level in spelling.values())
    return respelt if gap is None or is_blank_text else respelt.infer_objects()


def _spelt_dates(values: "pd.Series[Any]", form: str) -> "pd.Series[str]":
    """A moment that the format would round, such as a later file's time of day, goes in full."""
    which, moments = pd.factorize(pd.to_datetime(values))
    texts = pd.DatetimeIndex(moments).strftime(form)
    texts = texts.where(pd.to_datetime(texts, format=form) == moments, moments.astype(str))
    return as_text(pd.Series([*texts, np.nan], dtype=object).take(which).set_axis(values.index))


def _new_levels(values: "pd.Series[Any]", levels: Any) -> list[Any]:
    new: list[Any] = values[values.notna() & ~values.isin(levels)].unique().tolist()
    return new


def _in_dtype(values: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any]":
    if isinstance(dtype, str):
        objects = values.dt.date if dtype == DATES else values.map(lambda n: Decimal(str(n)))
        return objects.astype(object).where(values.notna(), None)
    if isinstance(dtype, pd.DatetimeTZDtype):
        zoned: pd.Series[Any] = values.dt.tz_localize("UTC")
        return zoned.astype(dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = [*dtype.categories, *_new_levels(values, dtype.categories)]
        return values.astype(object).astype(pd.CategoricalDtype(levels, dtype.ordered))
    with suppress(ValueError, TypeError):
        cast: pd.Series[Any] = values.astype(dtype)
        if dtype.kind not in "biu" or cast.astype(float).equals(values.astype(float)):
            return cast
    return values


class Adapted:
    """A fitted estimator or a function behind its feeds. Some are sent an array."""

    only_feeds = True  # its answers are the wrapped model's own

    def __init__(self, model: Any, feeds: Mapping[Any, Feed], takes_arrays: bool) -> None:
        self.wrapped_model, self._feeds = model, list(feeds.items())
        self._takes_arrays = takes_arrays
        if (classes := classes_of(model)) is not None:
            self.classes_ = getattr(owner_of(model), "classes_", classes)

    @property
    def inputs_per_call(self) -> Any:
        """The model's own wish for small calls."""
        return getattr(owner_of(self.wrapped_model), "inputs_per_call", None)

    def batch(self, rows: pd.DataFrame) -> Any:
        """What the wrapped model is sent for these rows."""
        frame = pd.DataFrame({name: feed.make(rows) for name, feed in self._feeds})
        return frame.to_numpy() if self._takes_arrays else frame

    def predict(self, rows: pd.DataFrame) -> Any:
        """The model's own answers."""
        return prediction_call(self.wrapped_model)(self.batch(rows))

    @available_if(lambda self: hasattr(self.wrapped_model, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, rows: pd.DataFrame) -> Any:
        """The model's own scores."""
        return prediction_call(self.wrapped_model.predict_proba)(self.batch(rows))


class InForm(Adapted):
    """A model that is sent polars, Arrow, sparse or other rows, as its user's table was."""

    def __init__(self, model: Any, form: Form) -> None:
        super().__init__(model, {}, takes_arrays=False)
        self._form = form

    def batch(self, rows: Any) -> Any:
        """The rows in that form."""
        return self._form(rows)


def days(dates: pd.DataFrame) -> Any:
    """Date columns as days since 1970, for the models that we train."""
    spans = (pd.to_datetime(values) - pd.Timestamp("1970") for _, values in dates.items())
    return np.column_stack([span / np.timedelta64(1, "D") for span in spans])
