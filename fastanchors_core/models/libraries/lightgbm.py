"""LightGBM's estimators and its Booster."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.libraries.adapter import Adapter, Values, of_both
from fastanchors_core.support.spelling import share_among

_for_two_classes: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()


class LightGBMAdapter(Adapter):
    """LightGBM itself reads columns by position, whatever their names."""

    has_categories_only_in_pandas = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._is_booster = hasattr(model, "model_to_string")
        self._booster: Any = model if self._is_booster else getattr(model, "_Booster", None)

    def columns(self) -> list[str] | None:
        """Its spaces have become underscores. An array's columns are Column_0 and so on."""
        names: list[str] = [] if self._booster is None else self._booster.feature_name()
        return None if names == [f"Column_{place}" for place in range(len(names))] else names

    def width(self) -> int | None:
        """As its trees count them."""
        return None if self._booster is None else int(self._booster.num_feature())

    def categories(self, values: Values) -> dict[str, list[Any] | None]:
        """It keeps the levels of each column in the category dtype, but not the column's name.

        Those are mostly the columns that it splits as categories. But an ordered one is split as a
        number, and a column of whole numbers can be declared a category, so the data has a say.
        """
        names, lists = self.columns(), getattr(self._booster, "pandas_categorical", None)
        if not names or not lists:
            return {}
        text = self._booster.model_to_string(num_iteration=1)
        declared = [int(n) for n in re.findall("[0-9]+", _line(r"\[categorical_feature: ", text))]
        ranges = [part.strip("[]").split(":") for part in _line("feature_infos=", text).split()]

        def fits(place: int, levels: list[Any]) -> bool:
            codes = [] if ranges[place] == ["none"] else map(float, ranges[place])
            if not all(code in range(-1, len(levels)) for code in codes):
                return False
            held = values(names[place])
            return held is not None and share_among(held, levels) >= 1 / 2

        places, are_as_many = declared, len(declared) == len(lists)
        if not (are_as_many and all(map(fits, declared, lists))):
            fitting = [{p for p in range(len(names)) if fits(p, levels)} for levels in lists]
            first = _in_turn(fitting, range(len(names)))
            last = _in_turn(fitting[::-1], reversed(range(len(names))))[::-1]
            if len(first) == len(lists) and first == last:
                places = first
            elif not are_as_many:
                raise FastAnchorsError(
                    "This LightGBM model does not say which columns have the categories "
                    f"{brief_list(lists, 3)}, and the data does not show it. Explain it in Python, "
                    "on a DataFrame with the dtypes that it was trained on."
                )
        return {names[place]: list(levels) for place, levels in zip(places, lists, strict=True)}

    def takes_categories_as_given(self, count: int) -> bool:
        """It puts their levels into its own order."""
        return count == len(getattr(self._booster, "pandas_categorical", None) or ())

    def classes(self) -> list[Any] | None:
        """A Booster numbers them."""
        if not self._is_booster:
            return super().classes()
        count = 2 if _is_for_two_classes(self._booster) else self._booster.num_model_per_iteration()
        return list(range(count)) if count > 1 else None

    def gives_numbers(self) -> bool:
        """A Booster does, unless its objective is for classes."""
        return self.classes() is None if self._is_booster else super().gives_numbers()

    def call(self, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """With a probability for each class."""
        gives_one = self._is_booster and method == self.model.predict
        return partial(_both, method) if gives_one and _is_for_two_classes(self.model) else method


def _both(predict: Callable[[Any], Any], rows: Any) -> Any:
    return of_both(predict(rows))


def _is_for_two_classes(booster: Any) -> bool:
    """Kept, since reading it takes as long as a small call."""
    if booster not in _for_two_classes:
        objective = _line("objective=", booster.model_to_string(num_iteration=1)).partition(" ")[0]
        _for_two_classes[booster] = objective in ("binary", "cross_entropy")
    return _for_two_classes[booster]


def _line(start: str, text: str) -> str:
    found = re.search(f"^{start}(.*)$", text, re.MULTILINE)
    return found[1] if found else ""


def _in_turn(choices: list[set[int]], places: Iterable[int]) -> list[int]:
    """For each set in turn, the next of the places that is in it."""
    remaining = iter(places)
    found = (next((place for place in remaining if place in choice), None) for choice in choices)
    return [place for place in found if place is not None]
