"""The table and the model that a command was pointed at."""

import argparse
import sys
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from fastanchors_core.cli.flags import FILE_FLAGS, TABLE_FLAGS, refuse_flags
from fastanchors_core.domains.tabular.dictionary import checked_change
from fastanchors_core.domains.tabular.reading import ignored_columns
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.readers.files import read_bytes, read_file
from fastanchors_core.readers.models.opening import open_model
from fastanchors_core.readers.table.dictionary import Entry, read_entries
from fastanchors_core.readers.table.grid import Layout
from fastanchors_core.readers.table.opening import TableFile, open_table
from fastanchors_core.workspace.deciding import (
    CutOffChoice,
    cut_off_in,
    sides_text,
    with_cut_off,
    with_limits,
)
from fastanchors_core.workspace.demos import adult_workspace
from fastanchors_core.workspace.plan import UNUSED, Choices, Plan, by_title
from fastanchors_core.workspace.tabular import own_table
from fastanchors_core.workspace.workspace import MoreRows, Workspace, at


def tell(notes: Iterable[str]) -> None:
    """Notes go to stderr, so that results can be piped."""
    for note in filter(None, notes):
        print(f"Note: {note}", file=sys.stderr)


def open_table_source(arguments: argparse.Namespace) -> Workspace:
    """Read the data, and train or load the model."""
    source = _open_demo(arguments) if arguments.demo else own_table(open_plan(arguments))
    notes, accuracy = list(source.notes), source.accuracy
    if arguments.inspects_model:  # its rules name unused columns too, and it counts for itself
        notes, accuracy = [note for note in notes if UNUSED not in note], ""
    tell([*notes, sides_text(source) if cut_off_in(source) else "", accuracy])
    return source


def _open_demo(arguments: argparse.Namespace) -> Workspace:
    refuse_data_flags(arguments, but=("change", "sensitive", "threshold", "threshold_class"))
    demo, entries = adult_workspace(arguments.model), dict[str, dict[str, Any]]()
    for name, entry in _limits(arguments):
        entries.setdefault(name, {}).update(entry)
    demo = with_limits(demo, entries) if entries else demo
    if arguments.threshold is None:
        refuse_flags(arguments, ["threshold_class"], "goes with --threshold")
        return demo
    return with_cut_off(demo, CutOffChoice(arguments.threshold, arguments.threshold_class))


def _limits(arguments: argparse.Namespace) -> list[tuple[str, dict[str, Any]]]:
    for name, how in arguments.change or ():
        if (last := dict(arguments.change)[name]) != how:
            raise FastAnchorsError(f"--change gives {name!r} both {how!r} and {last!r}. Keep one.")
    return [
        *((name, {"change": checked_change(name, how)}) for name, how in arguments.change or ()),
        *((name, {"sensitive": True}) for name in arguments.sensitive or ()),
    ]


def open_file(arguments: argparse.Namespace) -> TableFile:
    """`--data`, laid out as the flags say."""
    given = {name: getattr(arguments, name) for name in FILE_FLAGS}
    given["skip_lines"] = tuple(given["skip_lines"] or ())
    given["delimiter"] = {"tab": "\t", "\\t": "\t"}.get(given["delimiter"], given["delimiter"])
    return open_table(read_bytes(arguments.data), arguments.data.name, Layout(**given))


def open_plan(arguments: argparse.Namespace) -> Plan:
    """The table's columns, for the model that was named."""
    file, name = open_file(arguments), arguments.model
    keys = (
        "threshold",
        "threshold_class",
        "band",
        "class_names",
        "model_id",
        "predictions",
        "reference_rows",
    )
    given = {key: getattr(arguments, key) for key in keys}
    model = name if name in MODEL_TITLES else open_model(name, arguments.timeout)
    return Plan(file, Choices(arguments.target, model, _entries(arguments, file), **given))


def _entries(arguments: argparse.Namespace, file: TableFile) -> dict[str, Entry]:
    path, encoding = arguments.columns, arguments.columns_encoding
    entries = read_file(path, read_entries, encoding, "--columns-encoding") if path else {}
    entries = by_title(entries, file)
    changes: list[tuple[str, dict[str, Any]]] = [
        *((name, {"type": "category"}) for name in arguments.categorical or ()),
        *((name, {"barred": True}) for name in arguments.bar or ()),
        *((name, {"cuts": tuple(cuts)}) for name, *cuts in arguments.cuts or ()),
        *((name, {"type": "id"}) for name in filter(None, [arguments.id_column])),
        *_limits(arguments),
    ]
    for name, change in changes:
        if change == {"cuts": ()}:
            raise FastAnchorsError("--cuts takes a column and its cut points: --cuts age 30 50.")
        title = file.title_of(name)
        entries[title] = replace(entries.get(title, Entry()), **change)
    return entries


def refuse_data_flags(arguments: argparse.Namespace, but: Collection[str] = ()) -> None:
    """A demo is set up already."""
    names = ("target", "model_id", "id_column", *TABLE_FLAGS, *FILE_FLAGS)
    refuse_flags(arguments, (name for name in names if name not in but), "goes with --data only")


def table_rows(arguments: argparse.Namespace, workspace: Workspace) -> pd.DataFrame:
    """The rows of `--inputs`, or else the workspace's own, with their ids as the index."""
    rows, ids = workspace.rows, workspace.ids if workspace.own_ids is None else workspace.own_ids
    if arguments.inputs:
        rows, ids = (more := more_rows(arguments, workspace)).rows, more.ids
        if arguments.id_column and ids is None:
            lack = f"{arguments.inputs.name} lacks the --id-column {arguments.id_column!r}."
            if getattr(arguments, "all", False):  # its lines would pass positions off as ids
                raise FastAnchorsError(f"{lack} Add it, or leave the flag out.")
            tell([lack])
        if more.unused is not None:
            tell([f"{arguments.inputs.name}: {ignored_columns(more.unused.columns.tolist())}"])
    return rows if ids is None else rows.set_axis(pd.Index(ids))


def more_rows(arguments: argparse.Namespace, workspace: Workspace) -> MoreRows:
    """All that `--inputs` holds."""
    assert workspace.read_rows is not None
    path = arguments.inputs
    more = read_file(path, workspace.read_rows, arguments.inputs_encoding, "--inputs-encoding")
    tell(f"{path.name}: {note}" for note in more.notes)
    return more


def row_at(rows: pd.DataFrame | list[Any], number: int) -> object:
    """The input that `--row` names."""
    chosen = inputs_at(rows, [number], "--row")
    return chosen[0] if isinstance(chosen, list) else chosen


def inputs_at(
    rows: pd.DataFrame | list[Any], numbers: list[int], flag: str
) -> pd.DataFrame | list[Any]:
    """The inputs that a flag names by position."""
    for number in numbers:
        if not 0 <= number < len(rows):
            raise FastAnchorsError(
                f"{flag} is {number}, but the rows are numbered 0 to {len(rows) - 1}."
            )
    return at(rows, numbers)
