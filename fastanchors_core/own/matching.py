"""Matching a saved model's columns to a table's, by name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.adapting import Adapted, Feed
from fastanchors_core.models.parts import booster_categories, column_names, known_categories
from fastanchors_core.readers.cells import MISSING, Wish


class Match:
    """How one model is fed from a table with these titles. `feeds` is None if it knows no names."""

    def __init__(self, model: Any, titles: Sequence[str]) -> None:
        self._model, names = model, column_names(model)
        self.feeds = None if names is None else _feeds(names, titles)
        known = known_categories(model) if self.feeds else {}
        self._known = {name: known[name] for name in self.feeds or () if name in known}

    def wishes(self, given: Mapping[str, Wish]) -> dict[str, Wish]:
        """A column that the model knows as text is read as text, "?" and leading zeros included."""
        wishes = dict(given)
        for name, feed in (self.feeds or {}).items():
            texts = [value.strip() for value in self._known.get(name, ()) if isinstance(value, str)]
            if texts or feed.level is not None:
                wish = wishes.get(feed.source, Wish())
                kept = {*wish.kept, *(MISSING & {*texts, feed.level})}
                wishes[feed.source] = Wish("category", (), kept)
        return wishes

    def sources(self) -> list[str]:
        """The table's columns that the model needs."""
        return list(dict.fromkeys(feed.source for feed in (self.feeds or {}).values()))

    def categorical(self) -> list[str]:
        """Those that it takes for categories."""
        return [feed.source for name, feed in (self.feeds or {}).items() if name in self._known]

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
                f"{len(names)}: {brief_list(names)}. Name the target, and ignore the others."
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
        alike = [name] if name in exact else loose.get(_loosely(name), [])
        if len(alike) == 1 and (alike[0] == name or alike[0] not in names):
            feeds[name] = Feed(alike[0])
        elif source := next((title for title in spare if name.startswith(f"{title}_")), None):
            feeds[name] = Feed(source, name[len(source) + 1 :].strip())
    if missing := [name for name in names if name not in feeds]:
        raise FastAnchorsError(_lacking(missing, titles))
    return feeds


def check_levels(feeds: Mapping[str, Feed], rows: pd.DataFrame) -> None:
    """A name such as age_2 may only look like a level of age."""
    by_source: dict[str, dict[str, str]] = {}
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
