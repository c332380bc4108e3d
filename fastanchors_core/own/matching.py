"""Matching a saved model's columns to a table's, by name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.adapting import GAP, Adapted, Feed
from fastanchors_core.models.parts import booster_categories, column_names, known_categories
from fastanchors_core.readers.cells import MISSING, Wish
from fastanchors_core.readers.dictionary import as_number

_ROWS_COMPARED = 20_000


class Match:
    """How one model is fed from a table with these cells. `feeds` is None if it knows no names."""

    def __init__(self, model: Any, cells: pd.DataFrame) -> None:
        self._model, names = model, column_names(model)
        self.feeds = None if names is None else _typed(_feeds(names, cells.columns.tolist()))
        self._known: dict[str, list[Any]] = {}
        for name, values in known_categories(model) if self.feeds else ():
            if own := name if name in (self.feeds or ()) else self._holder(values, cells):
                self._known.setdefault(own, values)

    def _holder(self, values: list[Any], cells: pd.DataFrame) -> str | None:
        """An encoder deep in a pipeline has lost its column's name, so its values find it."""
        texts = {value.strip() for value in values if isinstance(value, str)}
        overlaps: dict[str, float] = {}
        for name, feed in (self.feeds or {}).items() if texts else ():
            if name not in self._known:
                held = set(cells[feed.source][:_ROWS_COMPARED].unique())
                overlaps[name] = len(held & texts) / len(held)
        best = max(overlaps, key=overlaps.__getitem__, default=None)
        return best if best and overlaps[best] >= 1 / 2 else None

    def wishes(self, given: Mapping[str, Wish]) -> dict[str, Wish]:
        """A column that the model knows as text is read as text, "?" and leading zeros included."""
        wishes = dict(given)
        for name, feed in (self.feeds or {}).items():
            known = [*self._known.get(name, ()), *[feed.level] * (feed.level != GAP)]
            if texts := {value.strip() for value in known if isinstance(value, str)}:
                kept = {*wishes[feed.source].kept, *(texts & {*MISSING, "None"})}
                wishes[feed.source] = Wish("category", ["None"], kept)  # as pandas reads it
        return wishes

    def sources(self) -> list[str]:
        """The table's columns that the model needs."""
        return list(dict.fromkeys(feed.source for feed in (self.feeds or {}).values()))

    def categorical(self) -> list[str]:
        """Those that it takes for categories."""
        return [
            feed.source
            for name, feed in (self.feeds or {}).items()
            if name in self._known or feed.level is not None
        ]

    def fitted_to(self, rows: pd.DataFrame) -> tuple[Any, list[str]]:
        """The model as it can be sent these rows, and notes on what that took."""
        if self.feeds is None:
            return self._by_place(rows)
        feeds, notes, categories = {}, [], booster_categories(self._model)
        for name, feed in self.feeds.items():
            known = self._known.get(name, [])
            padded = {v.strip(): v for v in known if isinstance(v, str) and v.strip() not in known}
            levels = tuple(categories[name]) if name in categories else None
            feeds[name] = replace(feed, spelling=padded or None, categories=levels)
            if twins := [
                v for v in known if isinstance(v, str) and v != v.strip() and v.strip() in known
            ]:
                notes.append(
                    f"In {feed.source!r} the model knows {brief_list(twins, 3)} both with and "
                    "without spaces around. It is always sent the one without."
                )
            values = rows[feed.source].dropna()
            if known and len(new := values[~values.isin([*known, *padded])]):
                notes.append(
                    f"In {len(new):,} rows, {feed.source!r} has a value that the model never saw: "
                    f"{brief_list(new.unique().tolist(), 3)}."
                )
        if all(feed == Feed(name) for name, feed in feeds.items()):
            return self._model, notes
        if made := [name for name, feed in feeds.items() if feed.source != name]:
            sources = list(dict.fromkeys(feeds[name].source for name in made))
            notes.append(f"The model's {brief_list(made, 4)} come from {brief_list(sources, 4)}.")
        return Adapted(self._model, feeds, takes_arrays=False), notes

    def width(self) -> int | None:
        """How many columns it takes, if it says."""
        return getattr(self._model, "n_features_in_", None)

    def _by_place(self, rows: pd.DataFrame) -> tuple[Any, list[str]]:
        names, width = rows.columns.tolist(), self.width()
        if width is None:
            return self._model, []
        if width != len(names):
            raise FastAnchorsError(
                f"The model takes {width} columns and knows no names for them, but the data has "
                f"{len(names)}: {brief_list(names)}. Give the others the type ignore."
            )
        note = "The model knows no column names, so it gets the columns in the file's order."
        return Adapted(self._model, {name: Feed(name) for name in names}, takes_arrays=True), [note]


def _feeds(names: Sequence[str], titles: Sequence[str]) -> dict[str, Feed]:
    exact, loose = set(titles), dict[str, list[str]]()
    for title in titles:
        loose.setdefault(_loosely(title), []).append(title)
    # Columns that `get_dummies` would have replaced.
    spare = sorted(exact - set(names), key=len, reverse=True)
    feeds = {}
    for name in names:
        unnamed = re.fullmatch("Unnamed: ([0-9]+)", name)  # what pandas calls our "column 1"
        spelt = f"column {int(unnamed[1]) + 1}" if unnamed else name
        alike = [name] if name in exact else loose.get(_loosely(spelt), [])
        if len(alike) == 1 and (alike[0] == name or alike[0] not in names):
            feeds[name] = Feed(alike[0])
        elif source := next((title for title in spare if name.startswith(f"{title}_")), None):
            feeds[name] = Feed(source, name[len(source) + 1 :].strip())
    if missing := [name for name in names if name not in feeds]:
        raise FastAnchorsError(_lacking(missing, titles))
    return feeds


def _typed(feeds: dict[str, Feed]) -> dict[str, Feed]:
    """A column's levels are numbers or booleans, if all of them are."""

    def parsed(level: str) -> Any:
        return {"True": True, "False": False}.get(level, as_number(level))

    levelled = {name: feed for name, feed in feeds.items() if feed.level not in (None, GAP)}
    textual = {feed.source for feed in levelled.values() if parsed(feed.level) is None}
    return feeds | {
        name: replace(feed, level=parsed(feed.level))
        for name, feed in levelled.items()
        if feed.source not in textual
    }


def check_levels(feeds: Mapping[str, Feed], rows: pd.DataFrame) -> None:
    """A name such as age_2 may only look like a level of age."""
    by_source: dict[str, dict[str, Any]] = {}
    for name, feed in feeds.items():
        if feed.level is not None:
            by_source.setdefault(feed.source, {})[name] = feed.level
    for source, levels in by_source.items():
        values = set(rows[source].dropna().unique())
        known = values & set(levels.values())
        if not known or len(values - known) > len(levels):
            raise FastAnchorsError(_lacking(list(levels), rows.columns.tolist()))


def _lacking(missing: Sequence[str], titles: Sequence[str]) -> str:
    return (
        f"The model needs the columns {brief_list(missing, 20)}, which the data lacks. It has "
        f"{brief_list(titles, 20)}."
    )


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()
