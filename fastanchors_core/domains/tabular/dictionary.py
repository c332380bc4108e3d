"""The column dictionary: what an analyst knows about a column, and its values do not say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from fastanchors_core.domains.tabular.storage import Storage
from fastanchors_core.errors import FastAnchorsError, brief

ColumnName: TypeAlias = str | int
Dictionary: TypeAlias = Mapping[ColumnName, Mapping[str, Any]]

NO_LEVEL = "(other)"  # of a one-hot group, in a row where none of its columns is on
SEPARATORS = "_=:. "
KEYS = ("label", "unit", "missing", "cuts", "barred", "one_hot", "change", "order", "sensitive")
Change: TypeAlias = Literal["never", "up", "down"]
CHANGES: tuple[Change, ...] = get_args(Change)


@dataclass(frozen=True)
class ColumnSpec:
    """One entry of the dictionary. docs/own-data.md describes each key."""

    label: str | None = None
    unit: str | None = None
    missing: tuple[Any, ...] = ()
    cuts: tuple[Any, ...] = ()
    barred: bool = False
    one_hot: tuple[tuple[str, ColumnName], ...] = ()  # each level, and its column
    change: Change | None = None
    low_to_high: tuple[Any, ...] = ()  # the key `order`, which only gives `change` its direction
    sensitive: bool = False
    is_date: bool = False
    order: tuple[Any, ...] = field(default=(), repr=False)  # the levels of an ordered category
    storage: Storage = field(default_factory=Storage)  # from the data, like `is_date`


PLAIN = ColumnSpec()


def read_dictionary(given: object) -> dict[ColumnName, ColumnSpec]:
    """A user's `columns` argument."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(e, Mapping) for e in given.values()):
        raise FastAnchorsError(
            f"columns is {brief(given)}, but must look like {{'age': {{'unit': 'years'}}}}."
        )
    return {name: _spec(name, entry) for name, entry in given.items()}


def _spec(name: ColumnName, entry: Mapping[str, Any]) -> ColumnSpec:
    if unknown := [key for key in entry if key not in KEYS]:
        raise FastAnchorsError(
            f"The entry for {name!r} has the key {brief(unknown[0])}. The keys are "
            f"{', '.join(KEYS)}."
        )
    for key in ("barred", "sensitive"):
        if entry.get(key, False) not in (True, False):
            raise FastAnchorsError(f"{key!r} for {name!r} must be True or False.")
    label, unit = (str(entry[key]) if entry.get(key) else None for key in ("label", "unit"))
    missing, cuts, members = (_listed(entry.get(key)) for key in ("missing", "cuts", "one_hot"))
    if len(members) == 1 or (members and missing):
        raise FastAnchorsError(
            f"The one-hot group {name!r} needs two or more columns, and takes no missing codes."
        )
    return ColumnSpec(
        label,
        unit,
        missing,
        cuts,
        bool(entry.get("barred")),
        _levels(members),
        checked_change(name, entry.get("change")),
        _listed(entry.get("order")),
        bool(entry.get("sensitive")),
    )


def checked_change(name: ColumnName, given: Any) -> Change | None:
    """A limit on how a column may change, or None for no limit."""
    if given is not None and (not isinstance(given, str) or given not in CHANGES):
        raise FastAnchorsError(
            f"'change' for {name!r} is {brief(given)}, but must be one of {', '.join(CHANGES)}."
        )
    change: Change | None = given
    return change


def _listed(given: Any) -> tuple[Any, ...]:
    if given is None:
        return ()
    values = given if np.iterable(given) and not isinstance(given, str) else [given]
    return tuple(dict.fromkeys(v.item() if isinstance(v, np.number) else v for v in values))


def _levels(members: tuple[Any, ...]) -> tuple[tuple[str, ColumnName], ...]:
    """A level is named by what follows the words that all its group's columns start with."""
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*map(str, members), strict=False))
    shared = "".join(letters[0] for letters in alike)
    start = 1 + max(shared.rfind(separator) for separator in SEPARATORS)
    return tuple((str(member)[start:], member) for member in members)
