"""Matching true outcomes, or another model's answers, to a model's classes."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.models.predictor import Labels, Predictor
from fastanchors_core.support.spelling import as_labels
from fastanchors_core.types import Label


def one_per_input(given: Any, name: str, index: "pd.Index[Any]", noun: str) -> "pd.Series[Any]":
    """A user's labels, by position, for the inputs that have this index."""
    if isinstance(given, pd.DataFrame | np.ndarray) and given.shape[1:] == (1,):
        given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else given[:, 0]
    is_list = isinstance(given, Collection) and not isinstance(given, str | bytes | Mapping | Set)
    if not is_list or getattr(given, "ndim", 1) != 1 or any(map(np.ndim, list(given[:1]))):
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
    labels = pd.Series(given).reset_index(drop=True)
    blanks = [v for v in labels.dropna().unique() if isinstance(v, str) and not v.strip()]
    if len(gaps := np.flatnonzero(labels.isna() | labels.isin(blanks))):
        raise FastAnchorsError(
            f"{len(gaps):,} of the {name} are missing, first at position {gaps[0]:,}. Leave those "
            f"{noun}s out."
        )
    return labels


def _is_reordered(own: "pd.Index[Any]", other: "pd.Index[Any]") -> bool:
    return not own.equals(other) and own.is_unique and bool(own.isin(other).all())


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

    def _spelt(self, labels: "pd.Series[Any]") -> tuple[Labels, list[Any]]:
        """As the model's classes, and those that are none."""
        spelt = as_labels(labels, [*self.names, *self.known])
        named = {v: v if v in self.known else self.names.get(v, v) for v in spelt.unique().tolist()}
        strays = [label for label in dict.fromkeys(named.values()) if label not in self.known]
        return spelt.map(pd.Series(named, dtype=object)).to_numpy(object), strays

    def outcomes(self, labels: "pd.Series[Any]") -> tuple[Labels, list[str]]:
        """True outcomes as the model's classes, and notes on them."""
        spelt, strays = self._spelt(labels)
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
        spelt, strays = self._spelt(pd.Series(theirs, dtype=object))
        # A function that always gives one label says little about its others.
        is_unknown = len(self.known) == 1 and not self.is_complete and len(strays) == 1
        lacks = bool(declared) and not set(self.known) <= set(spelt.tolist())
        if (strays and not (is_unknown and len(theirs) > 1)) or lacks:
            raise FastAnchorsError(
                f"The other model's classes are {brief_list(theirs)}, but this one's are "
                f"{brief_list(self.known)}. Compare models that have the same classes."
            )
        return self._spelt(labels)[0]
