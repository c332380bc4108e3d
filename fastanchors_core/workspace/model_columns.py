"""Which of a table's columns feed which of a saved model's, and the levels that it knows there."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.adapting import GAP, Feed
from fastanchors_core.models.libraries import stages_of
from fastanchors_core.models.libraries.adapter import Adapter
from fastanchors_core.models.libraries.scikit_learn import encoded_levels
from fastanchors_core.models.matching import lacking_columns
from fastanchors_core.readers.table.cells import MISSING, ColumnHint
from fastanchors_core.readers.table.dictionary import as_number
from fastanchors_core.readers.table.opening import TableFile
from fastanchors_core.support.spelling import (
    SPELT_OUT,
    level_key,
    matched_names,
    share_among,
    visible,
)


class ModelColumns:
    """How one model is fed from these columns of a file. `feeds` is None if it knows no names."""

    def __init__(self, model: Any, file: TableFile, titles: Sequence[str]) -> None:
        self._file, self.stages = file, stages_of(model)
        names, self.width = self.stages[0].columns(), self.stages[0].width()
        self.feeds = None if names is None else _feeds(names, titles, self.stages[0], file)
        named = self.feeds or {title: Feed(title) for title in titles}
        self._source_of = {name: f.source for name, f in named.items() if f.level is None}
        # By the table's column: the levels that the model knows, and those of its category dtype.
        self.categories = self._category_levels()
        self.known: dict[str, list[Any]] = dict(self.categories)
        for feed in named.values():
            if feed.level not in (None, GAP):
                self.known.setdefault(feed.source, []).append(feed.level)
        encoded = encoded_levels(model)
        for name, levels in sorted(encoded, key=lambda pair: pair[0] not in self._source_of):
            source = self._source_of.get(name or "") or self._holder(levels)
            if source and self._are_its_own(source, levels):
                self.known.setdefault(source, levels)

    def _are_its_own(self, source: str, levels: list[Any]) -> bool:
        """An earlier step may have binned or renamed the values that an encoder sees."""
        share = share_among(self._file.own_texts(source), levels)
        return share > 0 if any(isinstance(level, str) for level in levels) else share >= 1 / 2

    def _source(self, name: str) -> str | None:
        """The table's column behind one that a later stage of a pipeline sees."""
        spellings = [name, name.rpartition("__")[2]]
        matched = matched_names(spellings, self._source_of)
        return next((self._source_of[matched[one]] for one in spellings if one in matched), None)

    def _category_levels(self) -> dict[str, list[Any]]:
        last, typed = self.stages[-1], self._file.typed()
        given = {s for s in self._source_of.values() if s in typed and typed[s].dtype == "category"}
        if given and last.takes_categories_as_given(len(given)):
            return {}

        def values(name: str) -> "pd.Series[Any] | None":
            source = self._source(name)
            return None if source is None else self._file.own_values(source).loc[lambda v: v != ""]

        found = {}
        for name, levels in last.categories(values).items():
            if (source := self._source(name)) is None:
                continue
            if levels is None and source not in given and len(self.stages) == 1:
                raise FastAnchorsError(
                    f"The model did not keep the categories of {source!r}. Save it again with "
                    "XGBoost 3.1 or later, or give a Parquet file with the dtypes of its training."
                )
            # An earlier stage may have made other categories of the column.
            if levels and (
                len(self.stages) == 1 or share_among(self._file.own_values(source), levels) >= 1 / 2
            ):
                found[source] = levels
        return found

    def _holder(self, levels: list[Any]) -> str | None:
        """An encoder deep in a pipeline has lost its column's name, so its levels find it."""
        texts, cells = [level for level in levels if isinstance(level, str)], self._file.grid.cells
        free = [source for source in self._source_of.values() if texts and source not in self.known]
        shares = {source: share_among(cells[source], texts) for source in free}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] >= 1 / 2 else None

    def hashed(self, inputs: Sequence[str]) -> dict[str, int]:
        """The columns whose levels the model keeps only as hashes, and their places in it."""
        last = self.stages[-1]
        if names := last.columns():
            sources = {self._source(names[place]): place for place in last.hashed_places()}
            return {source: place for source, place in sources.items() if source}
        is_direct = len(self.stages) == 1 and len(inputs) == self.width
        return {inputs[place]: place for place in last.hashed_places() if is_direct}

    def hints(self, given: Mapping[str, ColumnHint]) -> dict[str, ColumnHint]:
        """What the model or the file knows as text is read as text, "?" and "007" included."""
        hints = dict(given)
        for source in self._source_of.values():
            if hints[source].kind in (None, "code") and self._file.holds_text(source):
                hints[source] = replace(hints[source], kind="category")
        for source, place in self.hashed(list(self._source_of.values())).items():
            if hints[source].kind in (None, "code") and self._keeps_zeros(source, place):
                hints[source] = replace(hints[source], kind="category")
        for source, levels in self.known.items():
            if texts := {visible(str(one)) for one in levels if isinstance(one, (str, *SPELT_OUT))}:
                kept = {*hints[source].kept, *(texts & {*MISSING, "None"} - {""})}
                hints[source] = ColumnHint("category", ["None"], kept)  # as pandas reads it
        return hints

    def _keeps_zeros(self, source: str, place: int) -> bool:
        """Whether a hashed column has codes such as 010, unless the model only knows them as 10."""
        texts = self._file.own_texts(source).drop_duplicates()
        codes = texts[texts.str.fullmatch("0[0-9]+", na=False)].tolist()
        bare, recognised = [code.lstrip("0") or "0" for code in codes], self.stages[-1].recognised
        return bool(codes and (recognised(place, codes) or not recognised(place, bare)))

    def sources(self) -> list[str]:
        """The table's columns that the model needs."""
        return list(dict.fromkeys(feed.source for feed in (self.feeds or {}).values()))

    def feeds_from(self, rows: pd.DataFrame) -> dict[str, Feed]:
        """A feed for each of the model's columns. Without names, those are the rows' own."""
        titles = rows.columns.tolist()
        if self.feeds is not None:
            _check_dummies(self.feeds, rows)
        elif self.width not in (None, len(titles)):
            raise FastAnchorsError(
                f"The model takes {self.width} columns and knows no names for them, but the data "
                f"has {len(titles)}: {brief_list(titles)}. Give the others the type ignore."
            )
        return self.feeds or {title: Feed(title) for title in titles}


def _feeds(
    names: Sequence[str], titles: Sequence[str], adapter: Adapter, file: TableFile
) -> dict[str, Feed]:
    spelt = {name: _as_we_name_it(name) if name not in titles else name for name in names}
    matched = matched_names(spelt.values(), titles)
    # Columns that `get_dummies` would have replaced.
    spare = sorted(set(titles) - set(matched.values()), key=len, reverse=True)
    feeds = {}
    for name in names:
        if spelt[name] in matched:
            feeds[name] = Feed(matched[spelt[name]])
        elif source := next((t for t in spare if name.lstrip().startswith(f"{t}_")), None):
            feeds[name] = Feed(source, name.lstrip()[len(source) + 1 :])
    optional = adapter.optional_columns()
    if missing := [name for name in names if name not in feeds and name not in optional]:
        raise FastAnchorsError(" ".join([lacking_columns(missing, titles), *file.grid.notes]))
    return _with_typed_levels(feeds)


def _as_we_name_it(name: str) -> str:
    unnamed = re.fullmatch("Unnamed: ([0-9]+)", name)
    return f"column {int(unnamed[1]) + 1}" if unnamed else name


def _with_typed_levels(feeds: dict[str, Feed]) -> dict[str, Feed]:
    """A column's levels are numbers or booleans, if all of them are, and stay distinct."""

    def parsed(level: str) -> Any:
        return {"True": True, "False": False}.get(level, as_number(level))

    typed = dict(feeds)
    for levels in _dummy_levels(feeds).values():
        values = {name: parsed(level) for name, level in levels.items() if level != GAP}
        if len(set(values.values()) - {None}) == len(values):
            typed |= {name: replace(feeds[name], level=value) for name, value in values.items()}
    return typed


def _dummy_levels(feeds: Mapping[str, Feed]) -> dict[str, dict[str, Any]]:
    by_source: dict[str, dict[str, Any]] = {}
    for name, feed in feeds.items():
        if feed.level is not None:
            by_source.setdefault(feed.source, {})[name] = feed.level
    return by_source


def _check_dummies(feeds: Mapping[str, Feed], rows: pd.DataFrame) -> None:
    """A name such as age_2 may only look like a level of age."""
    for source, levels in _dummy_levels(feeds).items():
        values = set(map(level_key, rows[source].dropna().unique().tolist()))
        known = values & set(map(level_key, levels.values()))
        if not known or len(values - known) > len(levels):
            raise FastAnchorsError(lacking_columns(list(levels), rows.columns.tolist()))
