"""What was understood of each column, in a table where the visitor corrects it."""

from collections.abc import Hashable
from copy import deepcopy
from functools import partial

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.domains.tabular.dictionary import CHANGES
from fastanchors_core.readers.table.dictionary import FLAGS, TYPES, Entry, entries_csv, read_entries
from fastanchors_core.readers.table.opening import TableFile
from fastanchors_core.ui.own.steps import reporting
from fastanchors_core.ui.runtime.memory import remembered_last
from fastanchors_core.ui.text import in_page_words, literal
from fastanchors_core.ui.widgets import in_chosen_encoding, kept_upload
from fastanchors_core.workspace.plan import Plan, by_title, column_summaries

_EDITS = "column-edits"
_UNSET = {"type": "automatic", "change": "any"}  # what an empty cell is shown as
_TEXTS = {
    "label": ("Label", "The name that rules show."),
    "unit": ("Unit", "Such as years."),
    "missing": ("Missing codes", "Values that stand for a gap, such as -9; unknown."),
    "cuts": ("Cut points", "The only thresholds that rules may use, such as 30; 50."),
    "one_hot": ("One-hot group", "Columns with the same name here become one feature."),
    "order": ("Order", "Categories from low to high, for “up” and “down”, such as C; B; A."),
}


def choose_entries(
    file: TableFile, place: DeltaGenerator, errors: DeltaGenerator
) -> tuple[dict[str, Entry], bool]:
    """An uploaded dictionary with the visitor's edits on top, and whether all of it is sound."""
    entries: dict[str, Entry] = {}
    left, right = place.columns([3, 1], vertical_alignment="bottom")
    with left:
        upload = kept_upload(
            "Or upload a column dictionary: a table with a line per column", "dictionary-file"
        )
    unread = len(_edits(file)) + 1
    with reporting(errors):
        if upload:
            read = partial(read_entries, upload.getvalue(), upload.name)
            entries |= by_title(in_chosen_encoding(upload, read, place), file)
        unread -= 1
    for name, cells in _edits(file).items():
        with reporting(errors):
            entries[name] = Entry.read(name, entries.get(name, Entry()).cells() | cells)
            unread -= 1
    entries = {name: entry for name, entry in entries.items() if entry != Entry()}
    right.download_button(
        "Save as columns.csv",
        entries_csv(entries),
        "columns.csv",
        "text/csv",
        on_click="ignore",
        disabled=not entries,
    )
    return entries, not unread


def _edits(file: TableFile) -> dict[str, dict[str, str]]:
    """They carry over to a file of the same name, and to one with the same columns."""
    known: dict[Hashable, dict[str, dict[str, str]]] = st.session_state.setdefault(_EDITS, {})
    columns = frozenset(file.titles)
    if columns not in known:
        known[columns] = deepcopy(known.get(file.name, {}))
    edits = known[file.name] = known[columns]
    for gone in edits.keys() - set(file.titles):
        del edits[gone]
    return edits


def show_columns(
    file: TableFile, plan: Plan | None, entries: dict[str, Entry], errors: DeltaGenerator
) -> bool:
    """Draw the table, and say whether every column is clear. Without a plan, it still edits."""
    summaries = remembered_last("columns", plan, lambda: column_summaries(plan) if plan else [])
    titles, edits, key = (
        file.titles,
        _edits(file),
        f"column-editor-{hash((file.name, *file.titles))}",
    )
    cells = pd.DataFrame(
        entries.get(name, Entry()).cells() | edits.get(name, {}) for name in titles
    )
    cells = cells.replace({key: {"": word} for key, word in _UNSET.items()})
    cells = cells.assign(**{key: cells[key] == "yes" for key in FLAGS})
    seen = pd.DataFrame(summaries, range(len(titles)), ["type", "use", "missing", "values"])
    table = pd.concat([seen.set_axis(["Read as", "Use", "Gaps", "Values"], axis=1), cells], axis=1)

    def keep_edits() -> None:
        for place, changes in st.session_state[key]["edited_rows"].items():
            texts = {k: "yes" if v is True else str(v or "") for k, v in changes.items()}
            texts = {k: "" if _UNSET.get(k) == text else text for k, text in texts.items()}
            edits.setdefault(titles[int(place)], {}).update(texts)

    config = {name: st.column_config.TextColumn(a, help=b) for name, (a, b) in _TEXTS.items()}
    config["type"] = st.column_config.SelectboxColumn(
        "Set type", options=[_UNSET["type"], *TYPES], required=True
    )
    config["barred"] = st.column_config.CheckboxColumn("Barred", help="No rule may use it.")
    config["change"] = st.column_config.SelectboxColumn(
        "May change",
        help="How a way to another decision may change it.",
        options=[_UNSET["change"], *CHANGES],
        required=True,
    )
    config["sensitive"] = st.column_config.CheckboxColumn(
        "Sensitive", help="No way changes it, and an answer says if it alone decides."
    )
    config["Values"] = st.column_config.TextColumn(width=200)
    config["Use"] = st.column_config.TextColumn(width=180)
    config["_index"] = st.column_config.TextColumn(width=150)
    st.data_editor(
        table.set_axis(pd.Index(titles, name="Column")),
        column_config=config,
        column_order=["Read as", "Use", "Gaps", "Values", "type", "change", *FLAGS, *_TEXTS],
        disabled=["_index", "Read as", "Use", "Gaps", "Values"],
        key=key,
        on_change=keep_edits,
        placeholder="",
        height="content" if len(titles) <= 20 else 600,
    )
    problems = [one["problem"] for one in summaries if one["problem"]]
    for problem in problems[:3]:
        errors.error(literal(in_page_words(problem)))
    return not problems
