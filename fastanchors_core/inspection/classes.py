"""Matching true outcomes, or another model's answers, to a model's classes."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.models.predictor import Labels, Predictor
from fastanchors_core.support.frames import as_pandas
from fastanchors_core.support.spelling import as_labels
from fastanchors_core.types import Label


def one_per_input(given: Any, name: str, index: "pd.Index[Any]", noun: str) -> "pd.Series[Any]":
    """A user's labels, by position, for the inputs that have this index."""
    if isinstance(given := as_pandas(given), pd.DataFrame | np.ndarray) and given.shape[1:] == (1,):
        given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else given[:, 0]
    is_list = isinstance(given, Collection) and not isinstance(given, str | bytes | Mapping | Set)
    if not is_list or getattr(given, "ndim", 1) != 1 or any(map(np.ndim, islice(given, 1))):
        raise FastAnchorsError(f"{name} is {brief(given)}, but must list one class per {noun}.")
    if len(given) != len(index):
        raise FastAnchorsError(
            f"There are {len(index):,} {noun}s, but {len(given):,} {name}. Give one for each."
        )
    if isinstance(given, pd.Series) and _is_reordered(given.index, index):
        raise FastAnchorsError(
            f"The {name} have the index of the {noun}s, but in another order. Sort them alike or, "
            f"if they do go by position, pass {name}.to_numpy()."
        )
    labels = pd.Series(given if hasattr(given, "ndim") else list(given)).reset_index(drop=True)
    blanks = [v for v in labels.dropna().unique() if isinstance(v, str) and not v.strip()]
    if len(gaps := np.flatnonzero(labels.isna() | labels.isin(blanks))):
        raise FastAnchorsError(
            f"{len(gaps):,} of the {name} are missing, first at position {gaps[0]:,}. Leave those "
            f"{noun}s out."
        )
    return labels


def _is_reordered(own: "pd.Index[Any]", other: "pd.Index[Any]") -> bool:
    may_be = own.nlevels == other.nlevels and own.is_unique and not own.equals(other)
    return may_be and bool(own.isin(other).all())


@dataclass(frozen=True)
class Classes:
    """A model's classes as results name them. A function's are those seen so far."""

    known: list[Label]
    is_complete: bool
    names: Mapping[Any, str]

    @classmethod
    def of(cls, predict: Predictor, seen: Sequence[Label]) -> "Classes":
        """`seen` are labels that it gave."""
        names, own = predict.class_names or {}, predict.classes
        declared = [names.get(label, label) for label in own] if own else [*names.values()]
        return cls(list(dict.fromkeys([*declared, *seen])), bool(declared), names)

    def _spelling(self, labels: Sequence[Any]) -> "pd.Series[Any]":
        """Each label's class. All are read as names or, if that fails, as the model's own labels.

        Classes named 1, 2 and 3 may be 0, 1 and 2 inside the model, so the two must not mix.
        """
        given = pd.Series(labels, pd.Index(labels, dtype=object), object)
        by_name = as_labels(given, self.known)
        own = {label: name for label, name in self.names.items() if label not in self.known}
        by_own = pd.Series(
            [own.get(one, one) for one in as_labels(given, own)], given.index, object
        )
        return by_own if self._strays(by_name) and not self._strays(by_own) else by_name

    def _strays(self, spelling: "pd.Series[Any]") -> list[Any]:
        return [label for label in dict.fromkeys(spelling.tolist()) if label not in self.known]

    def outcomes(self, labels: "pd.Series[Any]") -> tuple[Labels, list[str]]:
        """True outcomes as the model's classes, and notes on them."""
        spelling = self._spelling(labels.unique().tolist())
        spelt, strays = labels.astype(object).map(spelling).to_numpy(object), self._strays(spelling)
        if not strays:
            return spelt, []
        if self.is_complete or not set(self.known) <= set(spelt.tolist()):
            raise FastAnchorsError(
                f"The outcomes have {brief_list(strays)}, but the model's classes are "
                f"{brief_list(self.known)}. Spell them as it does, or give it class names "
                "(--class-names)."
            )
        return spelt, [
            f"The model never gives {brief_list(strays)}, so each such outcome counts as an error. "
            f"It gives {brief_list(self.known)}."
        ]

    def answers(self, labels: "pd.Series[Any]", declared: Sequence[Label]) -> Labels:
        """Another model's answers as this one's classes. It has `declared` its own, if it does."""
        theirs = list(dict.fromkeys([*declared, *labels.unique().tolist()]))
        spelling = self._spelling(theirs)
        strays, spelt = self._strays(spelling), spelling.tolist()
        lacking = [label for label in self.known if label not in spelt] if declared else []
        # A function that always gives one label says little about its others.
        if len(self.known) == 1 and not self.is_complete and len(strays) == 1 < len(theirs):
            strays = []
        if strays or lacking:
            cause = f"has {brief_list(strays)}" if strays else f"lacks {brief_list(lacking)}"
            raise FastAnchorsError(
                f"Among its classes, the other model {cause}. This one's are "
                f"{brief_list(self.known)}. Compare models that have the same classes."
            )
        return labels.map(spelling).to_numpy(object)
