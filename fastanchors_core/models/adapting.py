"""Feeding a model the columns of a user's table, named and spelt as it was fitted on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if

from fastanchors_core.errors import FastAnchorsError, brief

GAP = "nan"


@dataclass(frozen=True)
class Feed:
    """How one of the model's columns is made from one of the table's."""

    source: str
    level: Any = None  # it is the `get_dummies` column of this value, or of GAP
    spelling: Mapping[Any, Any] | None = None  # such as "Private" -> " Private"
    categories: tuple[Any, ...] | None = None  # it has the category dtype, with these

    def make(self, rows: pd.DataFrame) -> "pd.Series[Any]":
        """The model's column."""
        values = rows[self.source]
        if self.level is not None:
            return values.isna() if self.level == GAP else values.isin([self.level])
        if self.spelling:
            values = values.replace(dict(self.spelling))
        if self.categories is None:
            return values
        if len(unknown := values[values.notna() & ~values.isin(self.categories)]):
            raise FastAnchorsError(
                f"{self.source!r} is {brief(unknown.iloc[0])} in some rows, a category that the "
                "model does not know. Correct or remove those rows."
            )
        return values.astype(pd.CategoricalDtype(list(self.categories)))


class Adapted:
    """A fitted estimator behind its feeds. One that knows no names is sent an array."""

    def __init__(self, model: Any, feeds: Mapping[Any, Feed], takes_arrays: bool) -> None:
        self.wrapped_model, self._feeds = model, list(feeds.items())
        self._takes_arrays = takes_arrays
        if hasattr(model, "classes_"):
            self.classes_ = model.classes_

    def _batch(self, rows: pd.DataFrame) -> Any:
        frame = pd.DataFrame({name: feed.make(rows) for name, feed in self._feeds})
        return frame.to_numpy() if self._takes_arrays else frame

    def predict(self, rows: pd.DataFrame) -> Any:
        """The model's own answers."""
        return self.wrapped_model.predict(self._batch(rows))

    @available_if(lambda self: hasattr(self.wrapped_model, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, rows: pd.DataFrame) -> Any:
        """The model's own scores."""
        return self.wrapped_model.predict_proba(self._batch(rows))


def days(dates: pd.DataFrame) -> Any:
    """Date columns as days since 1970, for the models that we train."""
    spans = (pd.to_datetime(values) - pd.Timestamp(0) for _, values in dates.items())
    return np.column_stack([span / pd.Timedelta(days=1) for span in spans])
