"""XGBoost's estimators and its Booster."""

import codecs
import json
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import pandas as pd
from scipy import special

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.libraries.adapter import Adapter, Values, of_both

# Estimators made from JSON or UBJ. A mark on the estimator itself would change its fingerprint.
FROM_NATIVE_FILES: WeakSet[Any] = WeakSet()
_LEVELS_THAT_SHOW_ORDER = 3
_OF_TWO_CLASSES = ("binary:logistic", "binary:logitraw", "binary:hinge", "reg:logistic")
_objectives: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


class XGBoostAdapter(Adapter):
    """An estimator that is not fitted says nothing."""

    accepts_new_categories = False
    has_categories_only_in_pandas = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._is_booster = hasattr(model, "save_raw")
        self._booster: Any = model if self._is_booster else getattr(model, "_Booster", None)

    @cached_property
    def _learner(self) -> Any:
        return json.loads(self._booster.save_config())["learner"]

    def columns(self) -> list[str] | None:
        """It has none if it was fitted on an array."""
        names = getattr(self._booster, "feature_names", None)
        return list(names) if names else None

    def width(self) -> int | None:
        """As its trees count them."""
        return None if self._booster is None else int(self._booster.num_features())

    def categories(self, values: Values) -> dict[str, list[Any] | None]:
        """Releases before 3.1 did not keep the levels."""
        names = self.columns()
        if names is None or "c" not in (kinds := self._booster.feature_types or ()):
            return {}
        boosted = json.loads(self._booster.save_raw("json"))["learner"]["gradient_booster"]
        stored = boosted.get("gbtree", boosted)["model"].get("cats", {}).get("enc")
        return {
            name: _levels(name, stored[place], values(name)) if stored else None
            for place, name in enumerate(names)
            if kinds[place] == "c"
        }

    def forgot_missing_code(self) -> bool:
        """Only the estimator that was fitted holds `missing=`."""
        return self._is_booster or self.model in FROM_NATIVE_FILES

    def classes(self) -> list[Any] | None:
        """A Booster numbers them."""
        if not self._is_booster:
            return super().classes()
        if _objective(self._booster) in _OF_TWO_CLASSES:
            return [0, 1]
        return list(range(int(self._learner["learner_model_param"]["num_class"]))) or None

    def gives_numbers(self) -> bool:
        """A Booster does, unless its objective is for classes."""
        return self.classes() is None if self._is_booster else super().gives_numbers()

    def has_several_outputs(self) -> bool:
        """A multi-label classifier still has the classes 0 and 1."""
        if self._booster is None:
            return False
        return int(self._learner["learner_model_param"]["num_target"]) > 1

    def call(self, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """A Booster's `predict` takes a DMatrix only, and gives what its objective has."""
        needs_matrix = self._is_booster and method == self.model.predict
        return partial(_predict_on_matrix, self.model) if needs_matrix else method


def _objective(booster: Any) -> str:
    """Kept, since reading it takes as long as a small call."""
    if booster not in _objectives:
        _objectives[booster] = json.loads(booster.save_config())["learner"]["objective"]["name"]
    return _objectives[booster]


def _predict_on_matrix(booster: Any, rows: Any) -> Any:
    """A probability per class, wherever the objective has them."""
    import xgboost

    objective, matrix = _objective(booster), xgboost.DMatrix(rows, enable_categorical=True)
    output = booster.predict(
        matrix,
        output_margin=objective == "multi:softmax",
        validate_features=isinstance(rows, pd.DataFrame),
    )
    if objective == "multi:softmax":
        return special.softmax(output.astype(float), axis=1)
    if objective == "binary:hinge":
        return output.astype(int)
    if objective not in _OF_TWO_CLASSES:
        return output
    return of_both(special.expit(output.astype(float)) if "raw" in objective else output)


def _levels(name: str, stored: dict[str, Any], values: "pd.Series[Any] | None") -> list[Any]:
    """One column's levels, in the order of their codes.

    XGBoost counts a text's characters, but then keeps that many bytes. So each letter beyond ASCII
    cuts off more of the last levels, which only the data can complete.
    """
    if "offsets" not in stored:
        return list(stored["values"])
    content, spans = bytes(byte % 256 for byte in stored["values"]), [*pairwise(stored["offsets"])]
    text = codecs.getincrementaldecoder("utf-8")().decode(content)
    whole = [text[start:end] for start, end in spans if end <= len(text)]
    # What is left of each other level, and its length.
    rest = content[len("".join(whole).encode()) :]
    lost = [
        (b"" if place else rest, end - start)
        for place, (start, end) in enumerate(spans[len(whole) :])
    ]
    return whole + _completed(name, whole, lost, values) if lost else whole


def _completed(
    name: str, whole: list[str], lost: list[tuple[bytes, int]], values: "pd.Series[Any] | None"
) -> list[str]:
    def fits(level: Any, remains: tuple[bytes, int]) -> bool:
        start, length = remains
        return isinstance(level, str) and len(level) == length and level.encode().startswith(start)

    def all_fit(levels: list[Any]) -> bool:
        return len(levels) == len(lost) and all(map(fits, levels, lost))

    present = [] if values is None else values.dropna().unique().tolist()
    if values is not None and isinstance(values.dtype, pd.CategoricalDtype):
        present = values.cat.categories.tolist()
        if present[: len(whole)] == whole and all_fit(present[len(whole) :]):
            return present[len(whole) :]
    spare = sorted({level for level in present if isinstance(level, str)} - set(whole))
    is_sorted = len(whole) >= _LEVELS_THAT_SHOW_ORDER and whole + spare == sorted(whole + spare)
    if is_sorted and all_fit(spare):  # as pandas orders them
        return spare
    choices = [[level for level in spare if fits(level, remains)] for remains in lost]
    chosen = [level for choice in choices for level in choice]
    if len(set(chosen)) < len(chosen) or max(map(len, choices)) > 1:
        raise FastAnchorsError(
            f"XGBoost cuts off the last categories of {name!r}, because some have letters beyond "
            f"ASCII, so it cannot tell {brief_list(sorted(set(chosen)))} apart. Give the column "
            "the category dtype that it was trained with, in Python or in a Parquet file."
        )
    return [
        choice[0] if choice else _stand_in(*remains, number)
        for number, (choice, remains) in enumerate(zip(choices, lost, strict=True))
    ]


def _stand_in(start: bytes, length: int, number: int) -> str:
    """A level that XGBoost takes for a lost one which the data lacks."""
    # Continuation bytes finish a letter that was cut in two.
    endings = (start + byte * 3 for byte in (b"\xa0", b"\x80"))
    texts = (ending.decode(errors="ignore") for ending in endings)
    text = next(text for text in texts if text.encode().startswith(start))
    return text.ljust(length, chr(0xF0000 + number))  # a private-use letter
