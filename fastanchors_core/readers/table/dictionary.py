"""The column dictionary as a file: a table with a line per column."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from fastanchors_core.domains.tabular.dictionary import CHANGES
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.readers.table.cells import ColumnHint
from fastanchors_core.readers.table.grid import EXACT, Layout
from fastanchors_core.readers.table.opening import open_table
from fastanchors_core.support.files import as_text_cell

TYPES = ("number", "date", "category", "id", "ignore")
_YES, _NO = ("yes", "y", "true", "x", "1"), ("", "no", "n", "false", "0")
FLAGS = ("barred", "sensitive")
_CHOICES: dict[str, tuple[str, ...]] = {
    "type": TYPES,
    "change": CHANGES,
    **dict.fromkeys(FLAGS, ("yes", "no")),
}
_OTHER_TITLES = {
    **dict.fromkeys(["name", "column_name", "variable", "field"], "column"),
    **dict.fromkeys(["missing_code", "missing_codes", "missing_values"], "missing"),
    **{"units": "unit", "cut_points": "cuts"},
}


@dataclass(frozen=True)
class Entry:
    """One column's line. Codes and cuts stay text until the column's type is known."""

    type: str = ""
    label: str = ""
    unit: str = ""
    missing: tuple[str, ...] = ()
    cuts: tuple[str, ...] = ()
    barred: bool = False
    one_hot: str = ""  # the feature that this column is a level of
    change: str = ""
    order: tuple[str, ...] = ()
    sensitive: bool = False

    @classmethod
    def read(cls, name: str, cells: Mapping[str, str]) -> "Entry":
        """From the cells of a file's line, or of the page's editor."""
        given: dict[str, Any] = {key: cells.get(key, "").strip() for key in KEYS}
        for key, allowed in _CHOICES.items():
            given[key] = given[key].lower()
            if given[key] not in ("", *(_YES + _NO if key in FLAGS else allowed)):
                raise FastAnchorsError(
                    f"For {name!r}, {key} is {brief(given[key])}, not one of {', '.join(allowed)}."
                )
        given |= {key: _listed(name, key, given[key]) for key in ("missing", "cuts")}
        given |= {key: given[key] in _YES for key in FLAGS}
        given["order"] = _levels(given["order"])
        return cls(**given)

    def cells(self) -> dict[str, str]:
        """The inverse of `read`."""
        lists = {key: "; ".join(getattr(self, key)) for key in ("missing", "cuts", "order")}
        return vars(self) | lists | {key: "yes" if getattr(self, key) else "" for key in FLAGS}

    def hint(self, as_saved_model: bool) -> ColumnHint:
        """How to read the column. A saved model was most likely fitted on pandas' reading."""
        kinds: Any = {"id": "category", "ignore": "category", "category": "code", "": None}
        words = [code for code in self.missing if as_number(code) is None]
        return ColumnHint(
            kinds.get(self.type, self.type),
            self.missing,
            words if as_saved_model else (),
            zeros_are_codes=not as_saved_model,
        )


KEYS = tuple(field.name for field in fields(Entry))


def as_number(text: str) -> int | float | None:
    """A plainly written number."""
    if not re.fullmatch(r"[-+−]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text):
        return None
    number = float(text.replace("−", "-"))
    return int(number) if number.is_integer() else number


def _listed(name: str, key: str, text: str) -> tuple[str, ...]:
    if re.search("[0-9],[0-9]", text):
        raise FastAnchorsError(
            f"For {name!r}, {key} is {brief(text)}, where a comma could be part of a number. "
            "Write lists as in 1.5; 20000."
        )
    return tuple(part.strip() for part in re.split("[;,|]", text) if part.strip())


def _levels(text: str) -> tuple[str, ...]:
    """A level may hold a comma, so commas part a list only if it has no semicolon."""
    levels = tuple(filter(None, map(str.strip, text.split(";" if ";" in text else ","))))
    return levels if len(levels) > 1 else ()  # many dictionaries number their lines under `order`


def read_entries(content: bytes, name: str, encoding: str | None = None) -> dict[str, Entry]:
    """Each named column's entry. Further columns, such as a description, are ignored."""
    cells = open_table(content, name, Layout(encoding=encoding)).grid.cells.rename(columns=_key)
    if "column" not in cells or not set(KEYS) & set(cells) or not cells.columns.is_unique:
        raise FastAnchorsError(
            f"{name} is no column dictionary. It needs 'column' and some of {', '.join(KEYS)}, "
            f"once each, but has {brief_list(cells.columns.tolist())}."
        )
    entries: dict[str, Entry] = {}
    for line in cells.to_dict("records"):
        texts = {
            str(k): _unguarded("" if pd.isna(v) else str(v).lstrip(EXACT)) for k, v in line.items()
        }
        if (column := texts["column"]) in entries:
            raise FastAnchorsError(f"{name} has two lines for the column {column!r}.")
        entries[column] = Entry.read(column, texts)
    return entries


def _key(title: str) -> str:
    key = re.sub(r"[\s-]+", "_", title.lower())
    return _OTHER_TITLES.get(key, key)


def _unguarded(cell: str) -> str:
    return cell[1:] if as_text_cell(cell[1:]) == cell else cell


def entries_csv(entries: Mapping[str, Entry]) -> str:
    """A file that `read_entries` reads back, and that a spreadsheet runs nothing of."""
    writer = csv.writer(file := io.StringIO())
    writer.writerow(["column", *KEYS])
    for name, entry in entries.items():
        writer.writerow(map(as_text_cell, [name, *entry.cells().values()]))
    return file.getvalue()
