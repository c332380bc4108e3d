"""The questions that every library's adapter answers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastanchors_core.models.patience import patiently
from fastanchors_core.settings import checked_seconds
from fastanchors_core.support.frames import as_pandas

# The data's values for one of the model's columns, or None if the data has no such column.
Values: TypeAlias = Callable[[str], "pd.Series[Any] | None"]


_OURS = "fastanchors_core."


class Adapter:
    """For a model of no known library, which may still use scikit-learn's attribute names."""

    accepts_new_categories = True
    has_categories_only_in_pandas = False

    def __init__(self, model: Any) -> None:
        self.model = model

    def columns(self) -> list[str] | None:
        """The columns that it was fitted on, in their order, if it knows their names."""
        for attribute in ("feature_names_in_", "feature_names_"):
            if (names := getattr(self.model, attribute, None)) is not None:
                return [str(name) for name in names]
        return None

    def optional_columns(self) -> list[str]:
        """Those of them that it can do without."""
        return []

    def width(self) -> int | None:
        """How many columns it takes, if it says."""
        return getattr(self.model, "n_features_in_", None)

    def categories(self, values: Values) -> dict[str, list[Any] | None]:
        """The columns that it wants in the category dtype, with their levels if it kept them."""
        return {}

    def takes_categories_as_given(self, count: int) -> bool:
        """Whether a frame with this many columns in the category dtype needs no change."""
        return False

    def hashed_places(self) -> list[int]:
        """The columns of text whose levels it keeps only as hashes."""
        return []

    def recognised(self, place: int, texts: Sequence[str]) -> list[str]:
        """Those texts that it treats unlike a new level, in a hashed column."""
        return []

    def forgot_missing_code(self) -> bool:
        """Whether it may have been trained with a number for gaps, without recording which."""
        return False

    def classes(self) -> list[Any] | None:
        """In the order of its scores."""
        classes = getattr(self.model, "classes_", None)
        if classes is None or not len(classes):
            return None
        listed: list[Any] = np.asarray(classes, dtype=object).tolist()
        return listed

    def gives_numbers(self) -> bool:
        """Whether it predicts one quantity or probability per row."""
        try:
            return bool(self.model.__sklearn_tags__().estimator_type == "regressor")
        except (AttributeError, TypeError):
            return getattr(self.model, "is_regressor", False) is True

    def has_several_outputs(self) -> bool:
        """Whether it predicts several targets or labels at once."""
        classes = getattr(self.model, "classes_", None)
        per_output = isinstance(classes, list) and any(isinstance(c, np.ndarray) for c in classes)
        return per_output or getattr(self.model, "multilabel_", False) is True

    def call(self, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """One of the model's methods, as a function of a DataFrame or an array."""
        if not self.runs_own_code():
            return method
        timeout = getattr(self.model, "seconds_per_call", None)
        return partial(own_code, method, timeout and checked_seconds(timeout))

    def runs_own_code(self) -> bool:
        """Nothing says what a user's own code does, so it may be calling a service."""
        return type(self) is Adapter and not type(self.model).__module__.startswith(_OURS)


def own_code(method: Callable[[Any], Any], timeout: float | None, batch: Any) -> Any:
    """The answer of a user's own code."""
    return as_pandas(patiently(method, timeout, batch))


def of_both(second: Any) -> Any:
    """A Booster gives the probability of the second of two classes alone."""
    return np.column_stack([1 - second.astype(float), second])
