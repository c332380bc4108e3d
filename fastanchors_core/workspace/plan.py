"""What the user chose for a table, and what follows from it for each column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.models.remote.model import HttpModel
from fastanchors_core.plots.views.tabular import shown
from fastanchors_core.plots.words import counted
from fastanchors_core.readers.table.cells import ColumnHint
from fastanchors_core.readers.table.dictionary import Entry, as_number
from fastanchors_core.readers.table.opening import Reading, TableFile
from fastanchors_core.support.spelling import matched_names
from fastanchors_core.support.text_columns import is_text
from fastanchors_core.types import Json, Label
from fastanchors_core.workspace.columns import EMPTY, ID, is_drawn_id, one_hot_groups, why_unfit
from fastanchors_core.workspace.model_columns import ModelColumns

UNUSED = "unused by the model"
_EXAMPLES, _LONGEST = 3, 30


@dataclass(frozen=True, eq=False)
class Choices:
    """`model` is "rf", "gbt" or "nn", to train one, or a loaded model."""

    target: str | None = None
    model: Any = "rf"
    entries: Mapping[str, Entry] = field(default_factory=dict)
    threshold: float | None = None
    threshold_class: Label | None = None
    band: Sequence[float] | None = None
    class_names: Sequence[str] | None = None
    model_id: str | None = None
    predictions: str | None = None  # the column that has a saved model's answers already
    reference_rows: int | None = None

    @property
    def trains(self) -> bool:
        """Whether the model is to be trained here."""
        return isinstance(self.model, str)


class Plan:
    """A file's columns, typed and sorted into the model's inputs and those left out."""

    def __init__(self, file: TableFile, choices: Choices) -> None:
        target = choices.target and file.title_of(choices.target)
        known = choices.predictions and file.title_of(choices.predictions)
        entries = by_title(choices.entries, file)
        choices = replace(choices, target=target, entries=entries, predictions=known)
        self.file, self.choices, titles = file, choices, file.titles
        require_columns(file, [choices.target], "The target")
        require_columns(file, [known], "The column of predictions")
        self.entries = {name: choices.entries.get(name, Entry()) for name in titles}
        others = [name for name in titles if name not in (target, known)]
        self.match = None if choices.trains else ModelColumns(choices.model, file, others)
        saved = not choices.trains
        hints = {name: entry.hint(saved) for name, entry in self.entries.items()}
        self.hints: dict[str, ColumnHint] = self.match.hints(hints) if self.match else hints
        self.reading: Reading = file.read(self.hints)
        self.unfit = {name: why for name in others if (why := self._why_unfit(name))}
        self.left_out = self._left_out(others)
        self.inputs = [name for name in others if name not in self.left_out]
        if self.match and self.match.feeds:
            self.inputs = self.match.sources()
        # A dictionary may describe further columns, but a setting must not be lost to a typo.
        strict = [
            name
            for name, entry in choices.entries.items()
            if replace(entry, label="", unit="", missing=()) != Entry()
        ]
        require_columns(file, [n for n in strict if n not in self.groups], "A column to set up")

    def _why_unfit(self, name: str) -> str | None:
        column, kind = self.reading.columns[name], self.entries[name].type
        if kind:
            return {"id": ID, "ignore": "ignored"}.get(kind)
        # pandas saves its index without a name.
        is_index = name == "column 1" and "column 2" not in self.entries
        if column.problem:
            return None
        target = self.reading.columns.get(self.choices.target or "")
        # A saved model is asked later whether it cares about such a column.
        if self.choices.trains and is_drawn_id(name, column, target):
            return ID
        return why_unfit("index" if is_index else name, column.values)

    def _left_out(self, others: list[str]) -> dict[str, str]:
        if self.match is None:
            return self.unfit
        if self.match.feeds:
            needed = set(self.match.sources())
            return {n: self.unfit.get(n, UNUSED) for n in others if n not in needed}
        if self.match.width not in (None, len(others)):
            return self.unfit
        # Nothing says what a function reads, so it is sent every column that is not ignored.
        # A service is not sent ids either.
        unsent = ("ignore", "id") if isinstance(self.choices.model, HttpModel) else ("ignore",)
        return {name: self.unfit[name] for name in others if self.entries[name].type in unsent}

    @property
    def id_column(self) -> str | None:
        """The column that names rows."""
        chosen = [name for name, entry in self.entries.items() if entry.type == "id"]
        return next(iter(chosen + [name for name, why in self.unfit.items() if why == ID]), None)

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """The one-hot groups: those declared, and those found among columns without settings."""
        declared: dict[str, list[str]] = {}
        for name in self.inputs:
            if group := self.entries[name].one_hot:
                declared.setdefault(group, []).append(name)
        columns = self.reading.columns
        free = {
            name: columns[name].values
            for name in self.inputs
            if not (
                self.entries[name].type or self.entries[name].one_hot or self.entries[name].missing
            )
        }
        return declared | one_hot_groups(pd.DataFrame(free), [*self.inputs, *declared])

    def codes(self, name: str) -> list[Any]:
        """The column's missing codes, as values of its type."""
        codes, kind = self.entries[name].missing, self.reading.columns[name].kind
        if kind == "number":
            return [number for code in codes if (number := as_number(code)) is not None]
        return list(codes) if kind == "category" else []

    def dictionary(self) -> dict[Any, dict[str, Any]]:
        """The explainers' `columns`."""
        grouped = {name for members in self.groups.values() for name in members}
        columns: dict[Any, dict[str, Any]] = {}
        for group, members in self.groups.items():
            entries = [self.choices.entries.get(name, Entry()) for name in (group, *members)]
            columns[group] = {
                "one_hot": members,
                "barred": any(entry.barred for entry in entries),
                "label": entries[0].label,
                "change": _group_change(group, members, entries),
                "order": entries[0].order,
                "sensitive": any(entry.sensitive for entry in entries),
            }
        for name in (name for name in self.inputs if name not in grouped):
            entry = self.entries[name]
            columns[name] = {
                "label": entry.label,
                "unit": entry.unit or self.reading.columns[name].unit,
                "missing": self.codes(name),
                "cuts": [self._cut(name, cut) for cut in entry.cuts],
                "barred": entry.barred or self.unfit.get(name, EMPTY) != EMPTY,
                "change": entry.change,
                "order": entry.order,
                "sensitive": entry.sensitive,
            }
        return {
            name: {k: v for k, v in one.items() if v}
            for name, one in columns.items()
            if any(one.values())
        }

    def _cut(self, name: str, cut: str) -> Any:
        kind = self.reading.columns[name].kind
        if kind == "date" and not re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", cut):
            raise FastAnchorsError(f"Write the cut point {brief(cut)} of {name!r} like 2024-07-01.")
        if kind != "number":
            return cut
        if (number := as_number(cut)) is None:
            raise FastAnchorsError(f"The cut point {brief(cut)} of {name!r} is no plain number.")
        return number

    def categorical(self, rows: pd.DataFrame) -> list[str]:
        """The columns of numbers that are categories."""
        named = [name for name in self.inputs if self.entries[name].type == "category"]
        named += [*self.match.known, *self.match.hashed(self.inputs)] if self.match else []
        grouped = {name for members in self.groups.values() for name in members}
        numbers = [name for name in rows if rows[name].dtype.kind in "iuf" and name not in grouped]
        return [name for name in dict.fromkeys(named) if name in numbers]

    def _spellings(self, name: str) -> str | None:
        if not is_text(self.reading.columns[name].values):
            return None
        distinct = self.reading.columns[name].values.dropna().drop_duplicates()
        alike = sorted(distinct[distinct.str.lower().duplicated(keep=False)], key=str.lower)
        note = f"In {name!r}, values that differ only in case stay apart: {brief_list(alike, 4)}."
        return note if alike else None

    def notes(self) -> list[str]:
        """What was skipped, left out, joined or decided."""
        notes = list(self.file.grid.notes)
        for why in dict.fromkeys(self.left_out.values()):
            names = [name for name, own in self.left_out.items() if own == why]
            notes.append(f"Left out, as {why}: {brief_list(names)}.")
        notes += [f"{brief_list(m, 3)} are one feature, {g!r}." for g, m in self.groups.items()]
        notes += self.reading.notes(self.inputs)
        notes += filter(
            None, map(self._spellings, filter(None, [self.choices.target, *self.inputs]))
        )
        idle = [
            n for n, e in self.entries.items() if (e.change or e.sensitive) and n not in self.inputs
        ]
        if idle:
            notes.append(f"The model does not take {brief_list(idle)}, so no limit applies there.")
        unknown = [
            n for n in self.choices.entries if n not in self.entries and n not in self.groups
        ]
        return notes + ([f"The data has no column {brief_list(unknown)}."] if unknown else [])


def _group_change(group: str, members: list[str], entries: list[Entry]) -> str:
    """From the group's own entry, which comes first, and its columns'."""
    for name, entry in zip(members, entries[1:], strict=True):
        if entry.change in ("up", "down"):
            raise FastAnchorsError(
                f"{name!r} is a level of {group!r}, which changes as one. Give {group!r} the limit "
                f"{entry.change!r} and an order, or use 'never'."
            )
    return "never" if any(entry.change == "never" for entry in entries) else entries[0].change


def by_title(entries: Mapping[str, Entry], file: TableFile) -> dict[str, Entry]:
    """The entries under the file's own spelling of their columns."""
    titles = matched_names(entries, file.titles)
    titled = {titles.get(name, name): entry for name, entry in entries.items()}
    if len(titled) < len(entries):
        twice = [name for name in titles if list(titles.values()).count(titles[name]) > 1]
        raise FastAnchorsError(f"The column dictionary names one column as {brief_list(twice)}.")
    return titled


def require_columns(file: TableFile, names: Sequence[str | None], what: str) -> None:
    """Check that each column that was named is there."""
    for name in names:
        if name is not None and name not in file.titles:
            raise FastAnchorsError(
                f"{what} is {name!r}, but {file.name} has no such column. Its columns are "
                f"{brief_list(file.titles, 30)}. {' '.join(file.grid.notes)}".rstrip()
            )


def file_summary(plan: Plan) -> str:
    """The file's size and kind."""
    rows, columns = plan.file.grid.cells.shape
    return f"{counted(rows, 'row')} and {counted(columns, 'column')}, from {plan.file.grid.form}."


def column_summaries(plan: Plan) -> list[Json]:
    """Each column's type, use, gaps, values and problem."""
    group_of = {name: group for group, members in plan.groups.items() for name in members}
    summaries = []
    for name, column in plan.reading.columns.items():
        values = column.values[column.values.notna() & ~column.values.isin(plan.codes(name))]
        use = f"level of {group_of[name]}" if name in group_of else "input"
        if name == plan.choices.target or name in plan.left_out:
            use = f"left out: {plan.left_out[name]}" if name in plan.left_out else "target"
        if column.kind in ("number", "date") and len(values):
            held = f"{shown(values.min())} to {shown(values.max())}"
        else:
            counts = values.value_counts()
            first = ", ".join(shown(value)[:_LONGEST] for value in counts.index[:_EXAMPLES])
            held = first + (
                f" and {len(counts) - _EXAMPLES:,} more" if len(counts) > _EXAMPLES else ""
            )
        summaries.append(
            {"column": name, "type": "unclear" if column.problem else column.kind, "use": use}
            | {"missing": len(column.values) - len(values), "values": held, "how": column.how}
            | {"problem": None if name in plan.left_out else column.problem}
        )
    return summaries
