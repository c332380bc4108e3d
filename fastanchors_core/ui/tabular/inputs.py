"""A table's input: choose a row, edit one, or upload some."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from fastanchors_core.domains.tabular.column import Column, is_missing
from fastanchors_core.domains.tabular.conditions import Cell, ColumnName, Row
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.explainers.tabular import class_names_of, table_of
from fastanchors_core.models.scorer import Score, top_score
from fastanchors_core.plots.views.tabular import MOST_COLUMNS_SHOWN, RowView, shown
from fastanchors_core.support.files import as_text_cell
from fastanchors_core.types import IntArray, Label
from fastanchors_core.ui.explain.protocol import Case
from fastanchors_core.ui.runtime.memory import remembered, remembered_last
from fastanchors_core.ui.tabular.rows import listing
from fastanchors_core.ui.text import literal
from fastanchors_core.ui.widgets import (
    choose_number,
    choose_way,
    in_chosen_encoding,
    passes_filters,
)
from fastanchors_core.workspace.columns import shared_id
from fastanchors_core.workspace.workspace import MoreRows, Workspace

OPENING_ROW = 152  # one with a short rule, on which both HT and VT do visible work
MOST_CELLS_LISTED = 100_000
_LOADED = "loaded-row"
_ACROSS = 4
_MOST_LEVELS = 1000


class RowPicker:
    """For one run of the page."""

    def __init__(self, source: Workspace) -> None:
        self._source, self._noun = source, "test row" if source.is_demo else "row"
        self.key = "row" if source.is_demo else "own_row"
        self.in_view = source  # the rows that the visitor is choosing from
        self._family, self._editor = "" if source.is_demo else source.family, ""
        self._classes = sorted(source.predictions.unique().tolist(), key=str)

    def pick(self) -> Case | None:
        """Draw the controls and return the row that they point at."""
        source = self._source
        bar, way = choose_way(["Choose", "Edit", "Upload"], "source", is_linked=False)
        if way == "Upload":
            return self._upload()
        number = self._choose(bar)
        cells = table_of(source.tabular).reader.row(source.rows.iloc[[number]])
        name = f"{self._noun} {number}" + ("" if source.ids is None else f" ({source.ids[number]})")
        truth = None if source.outcomes is None else source.outcomes[number]
        if way == "Edit":
            return self._edited(cells, name, truth, f"edit-{number}{self._family}")
        self._editor = f"edit-{number}{self._family}"
        code = f"demo.test.rows.iloc[{number}]" if source.is_demo else f"--row {number}"
        return self._case(cells, name, truth, code)

    def load(self, cells: Row | None) -> None:
        """A button's callback: put a changed row into the editor or, with None, the row itself."""
        state = st.session_state
        state[_LOADED] = self._editor, cells, state.get(_LOADED, (0, 0, 0))[2] + 1
        if state["source"] == "Choose":
            state["source"] = "Edit"

    def _loaded(self, key: str) -> tuple[Row | None, str]:
        """The row that was loaded into this editor, if any, and a key for its fresh fields."""
        editor, cells, count = st.session_state.get(_LOADED, ("", None, 0))
        return (cells, f"{key}-{count}") if editor == key else (None, key)

    def _edited(self, cells: Row, name: str, truth: Label | None, key: str) -> Case:
        self._editor, table = key, table_of(self._source.tabular)
        loaded, key = self._loaded(key)
        edited = edit_row(table, loaded or cells, key, cells)
        if edited != cells:
            st.button("Back to the row as it is", on_click=self.load, args=(None,))
        return self._case(edited, f"{name}, edited", truth if edited == cells else None)

    def _choose(self, bar: Any) -> int:
        source = self._source
        number = choose_number(
            bar,
            self._noun.capitalize(),
            self.key,
            count=len(source.rows),
            opening=OPENING_ROW if source.is_demo else 0,
            class_names=self._classes,
            has_truths=source.outcomes is not None,
            advance=self._advance,
        )
        if source.ids is not None:
            self._choose_by_id(bar, source.ids, number)
        with bar.popover("Browse", icon=":material/search:"):
            matching = self._matching()
            listed = matching[: MOST_CELLS_LISTED // source.rows.shape[1]]
            among = (
                f" Of {len(source.predictions):,} sampled rows,"
                if len(source.predictions) < len(source.rows)
                else ""
            )
            cut = f" The first {len(listed):,} are listed." if len(listed) < len(matching) else ""
            st.caption(
                f"{among} {len(matching):,} {self._noun}s match.{cut} Tick one to explain it."
            )
            # A tick belongs to one list and one row, so it goes when either changes.
            key = f"browse-{number}-{hash(listed.tobytes())}"
            st.dataframe(
                listing(
                    source,
                    source.rows.iloc[listed],
                    id=source.ids,
                    predicted=source.predictions,
                    true=source.outcomes,
                ),
                key=key,
                on_select=lambda: self._take_selection(key, listed),
                selection_mode="single-row",
                placeholder=shown(None),
                width=700,
            )
        return number

    def _choose_by_id(self, bar: Any, ids: "pd.Series[str]", number: int) -> None:
        key, own = f"id-{self._source.key}-{number}", shown(ids[number])

        def go() -> None:
            for found in np.flatnonzero(ids == st.session_state[key].strip())[:1]:
                st.session_state[self.key] = int(found)

        typed = bar.text_input(literal(str(ids.name)), own, key=key, on_change=go, width=150)
        if typed.strip() != own:
            st.warning(literal(f"No row has {brief(typed)} in {ids.name!r}."))
        elif shared := shared_id(ids, ids[number]):
            st.warning(literal(f"{shared} This is row {number}."))

    def _matching(self) -> IntArray:
        labels, truths = self._source.predictions, self._source.outcomes
        known = None if truths is None else truths[labels.index].to_numpy(object)
        return labels.index.to_numpy(int)[
            np.flatnonzero(passes_filters(labels.to_numpy(object), known))
        ]

    def _advance(self, step: int) -> None:
        """Go to the first row that matches the filters, at least `step` after the present one."""
        if len(matching := self._matching()):
            place = np.searchsorted(matching, st.session_state[self.key] + step) % len(matching)
            st.session_state[self.key] = int(matching[place])

    def _take_selection(self, key: str, listed: IntArray) -> None:
        for place in st.session_state[key].selection.rows:
            st.session_state[self.key] = int(listed[place])

    def _upload(self) -> Case | None:
        source = self._source
        left, right = st.columns([3, 1], vertical_alignment="bottom")
        upload = left.file_uploader(
            f"A table with the {source.rows.shape[1]} input columns, and the true outcome if known"
        )
        example = (
            source.rows.head(3).map(as_text_cell).rename(columns=as_text_cell).to_csv(index=False)
        )
        right.download_button("Example file", example, "rows.csv", "text/csv", on_click="ignore")
        if upload is None:
            return None

        read_rows = source.read_rows
        assert read_rows is not None

        def read(encoding: str | None) -> MoreRows:
            key, content = (source.key, upload.file_id, encoding), upload.getvalue()
            return remembered_last("rows", key, lambda: read_rows(content, upload.name, encoding))

        more = in_chosen_encoding(upload, read, st.container())
        for note in more.notes:
            st.text(note)
        last = len(more.rows) - 1
        number = st.number_input(
            f"Row of the file, 0 to {last}", 0, last, key=upload.file_id, width=220
        )
        truth = None if more.outcomes is None else more.outcomes[number]
        if source.is_demo and not is_missing(truth) and truth not in self._classes:
            raise FastAnchorsError(
                f"The outcome is {truth!r}, but must be empty or one of "
                f"{brief_list(self._classes)}."
            )
        self.in_view = replace(
            source, key=f"{source.key}-{upload.file_id}", inputs=more.rows, ids=more.ids
        )
        if more.ids is not None:
            st.text(f"{more.ids.name}: {shown(more.ids[number])}")
        cells = table_of(source.tabular).reader.row(more.rows.iloc[[number]])
        name, self._editor = (
            f"row {number} of {upload.name}",
            f"edit-{upload.file_id}-{number}{self._family}",
        )
        if self._loaded(self._editor)[0]:
            return self._edited(cells, name, truth, self._editor)
        return self._case(cells, name, truth)

    def _case(self, cells: Row, name: str, truth: Label | None, code: str | None = None) -> Case:
        source, table = self._source, table_of(self._source.tabular)
        row = dict(zip(table.names, cells, strict=True))

        def predict() -> tuple[Label, Score | None]:
            (label,) = source.tabular.predict([row])
            batch = table.decode(*table.encode([cells]))
            return label, top_score(source.model, batch, class_names_of(source.tabular))

        label, score = remembered("prediction", (source.key, cells), predict)
        code = code or (repr(row) if source.is_demo else "")
        known = None if is_missing(truth) else truth
        return Case(
            cells, f"{source.heading}: {name}", row, RowView(row, table), code, label, score, known
        )


def offered_columns(table: Table, first: Iterable[ColumnName], key: str) -> list[Column]:
    """All of them or, of a wide table, those that the visitor picks."""
    if len(table.names) <= MOST_COLUMNS_SHOWN:
        return table.columns
    names = st.multiselect("Columns", table.names, list(first), key=f"{key}-columns")
    return [table.columns[table.position[name]] for name in names]


def edit_row(table: Table, cells: Row, key: str, original: Row) -> Row:
    """The row as the fields now have it. Those that start off its `original` value are marked."""
    changed = [
        name for name, new, old in zip(table.names, cells, original, strict=True) if new != old
    ]
    edited, view = dict(zip(table.names, cells, strict=True)), RowView({}, table)
    with st.container(border=True):
        columns, places = (
            offered_columns(table, changed or table.names[:_ACROSS], key),
            st.columns(_ACROSS),
        )
        for count, column in enumerate(columns):
            with places[count % _ACROSS]:
                label, own_key = literal(view.title(column.name)), f"{key}-{column.name}"
                if column.name in changed:
                    was = literal(shown(original[table.position[column.name]]))
                    label = f"**{label}**, was {was}"
                edited[column.name] = _field(column, edited[column.name], label, own_key)
        st.caption("A link to this page opens the row without your edits.")
    return table.reader.row(edited)


def _field(column: Column, value: Any, label: str, key: str) -> Cell:
    kept: dict[str, Any] = {"key": key, "persist_state": "page"}
    if column.kind == "date" or (column.kind == "number" and not abs(value or 0) < 2**53):
        typed: str = st.text_input(
            label, ("" if value is None else shown(value)), disabled=column.kind != "date", **kept
        )
        return (typed.strip() or None) if column.kind == "date" else value
    if column.kind == "number":
        form = None if isinstance(value, int) else "%g"
        number: Cell = st.number_input(label, value=value, format=form, **kept)
        return number
    levels = sorted({*column.values[:_MOST_LEVELS].tolist(), value} - {None}, key=shown)
    levels += [None] if value is None or column.has_missing else []
    texts = list(map(shown, levels))
    level: Cell = levels[texts.index(st.selectbox(label, texts, levels.index(value), **kept))]
    return level
