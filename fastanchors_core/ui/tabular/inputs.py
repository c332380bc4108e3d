"""A table's input: choose a row, edit one, or upload some."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.domains.tabular.column import is_missing
from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.explainers.base import class_names_of
from fastanchors_core.explainers.tabular import table_of
from fastanchors_core.models.scorer import Score, top_score
from fastanchors_core.plots.views.tabular import RowView, shown
from fastanchors_core.results import Explanation
from fastanchors_core.support.files import as_text_cell
from fastanchors_core.support.text_columns import as_text
from fastanchors_core.types import IntArray, Label
from fastanchors_core.ui.explain.page import SEARCH
from fastanchors_core.ui.explain.protocol import Case
from fastanchors_core.ui.own.layout import choose_layout
from fastanchors_core.ui.runtime.desk import desk_of, key_for, lasting
from fastanchors_core.ui.runtime.memory import remembered, remembered_last
from fastanchors_core.ui.tabular.row_editor import edit_row
from fastanchors_core.ui.tabular.rows import listing
from fastanchors_core.ui.text import for_more_rows, literal
from fastanchors_core.ui.widgets import (
    choose_number,
    choose_way,
    in_chosen_encoding,
    kept_upload,
    passes_filters,
    upload_place,
)
from fastanchors_core.workspace.columns import shared_id
from fastanchors_core.workspace.workspace import MoreRows, Workspace

OPENING_ROW = 21  # one with a short rule, on which both HT and VT do visible work
MOST_CELLS_LISTED = 100_000
_COMPARED = 24  # matches, of which a filter lands on the clearest
_FRESH_FIELDS = "row-loads"


class RowPicker:
    """For one run of the page."""

    def __init__(self, source: Workspace) -> None:
        self._source, self._noun = source, "test row" if source.is_demo else "row"
        self.key = "row" if source.is_demo else "own_row"
        self.in_view = source  # the rows that the visitor is choosing from
        self._edits = desk_of(source).edits
        self._place: Hashable = None  # of the row in view, among the edits
        self._classes = sorted(source.predictions.unique().tolist(), key=str)

    def pick(self) -> Case | None:
        """Draw the controls and return the row that they point at."""
        source = self._source
        bar, way = choose_way(["Choose", "Upload"], **lasting(source, "source"))
        if way == "Upload":
            return self._upload(bar)
        self._place = number = self._choose(bar)
        cells = table_of(source.tabular).reader.row(source.rows.iloc[[number]])
        name = f"{self._noun} {number}" + ("" if source.ids is None else f" ({source.ids[number]})")
        truth = None if source.outcomes is None else source.outcomes[number]
        code = f"demo.test.rows.iloc[{number}]" if source.is_demo else f"--row {number}"
        return self._edited(bar, cells, name, truth, code)

    def loader(self) -> Callable[[Row], None]:
        """A button's callback that takes a changed row as the edit of this one, and shows it."""
        return partial(_load, self._edits, self._place, part=SEARCH)

    def _edited(
        self, bar: DeltaGenerator, cells: Row, name: str, truth: Label | None, code: str | None
    ) -> Case:
        edited = self._edits.get(self._place, cells)
        editor = bar.popover("Edit", key="editing", on_change="rerun")
        if editor.open:
            key = f"edit-{hash(self._place)}-{st.session_state.get(_FRESH_FIELDS, 0)}"
            with editor:
                edited = edit_row(table_of(self._source.tabular), edited, key, cells)
        if edited == cells:
            self._edits.pop(self._place, None)
            return self._case(cells, name, truth, code)
        self._edits[self._place] = edited
        bar.button(
            "Undo edits", type="primary", on_click=_load, args=(self._edits, self._place, cells)
        )
        return self._case(edited, f"{name}, edited", None)

    def _choose(self, bar: DeltaGenerator) -> int:
        source = self._source
        number = choose_number(
            bar,
            source,
            self._noun.capitalize(),
            self.key,
            opening=self._opening,
            class_names=self._classes,
            advance=self._advance,
        )
        if source.ids is not None:
            self._choose_by_id(bar, source.ids, number)
        browser = bar.popover("Browse", key="browsing", on_change="rerun")
        if browser.open:
            with browser:
                self._browse(number)
        return number

    @property
    def _opening(self) -> int:
        return OPENING_ROW if self._source.is_demo else 0

    def _browse(self, number: int) -> None:
        source, matching = self._source, self._matching()
        listed = matching[: MOST_CELLS_LISTED // source.rows.shape[1]]
        is_sampled = len(source.predictions) < len(source.rows)
        among = f" Of {len(source.predictions):,} sampled rows," if is_sampled else ""
        cut = f" The first {len(listed):,} are listed." if len(listed) < len(matching) else ""
        st.caption(f"{among} {len(matching):,} {self._noun}s match.{cut} Tick one to explain it.")
        # A tick belongs to one list and one row, so it goes when either changes.
        key = f"browse-{number}-{hash(listed.tobytes())}"
        first = {"id": source.ids, "predicted": source.predictions, "true": source.outcomes}
        st.dataframe(
            listing(source, source.rows.iloc[listed], **first),
            key=key,
            on_select=lambda: self._take_selection(key, listed),
            selection_mode="single-row",
            placeholder=shown(None),
            width=700,
        )

    def _choose_by_id(self, bar: Any, ids: "pd.Series[str]", number: int) -> None:
        key, own = f"id-{self._source.key}-{number}", shown(ids[number])

        def go() -> None:
            for found in np.flatnonzero(ids == st.session_state[key].strip())[:1]:
                st.session_state[self.key] = int(found)

        typed = bar.text_input(literal(str(ids.name)), own, key=key, on_change=go, width=120)
        if typed.strip() != own:
            st.warning(literal(f"No row has {brief(typed)} in {ids.name!r}."))
        elif shared := shared_id(ids, ids[number]):
            st.warning(literal(f"{shared} This is row {number}."))

    def _matching(self) -> IntArray:
        labels, truths = self._source.predictions, self._source.outcomes
        known = None if truths is None else truths[labels.index].to_numpy(object)
        return labels.index.to_numpy(int)[
            np.flatnonzero(passes_filters(self._source, labels.to_numpy(object), known))
        ]

    def _advance(self, step: int) -> None:
        """Go to the next row that matches the filters. With no step, to a clear one nearby."""
        if len(matching := self._matching()):
            first = st.session_state.get(self.key, self._opening) + step
            onwards = np.roll(matching, -int(np.searchsorted(matching, first)))
            st.session_state[self.key] = int(onwards[0]) if step else self._clearest(onwards)

    def _clearest(self, numbers: IntArray) -> int:
        """Of the first few that are predicted rightly, the one with the best rule on real rows."""
        source = self._source
        if source.outcomes is not None:
            is_right = source.predictions[numbers].to_numpy(object) == source.outcomes[
                numbers
            ].fillna("").to_numpy(object)
            numbers = numbers[is_right] if is_right.any() else numbers
        numbers = numbers[:_COMPARED]
        with suppress(FastAnchorsError):  # a row that the model refuses says so once it is in view
            results = source.tabular.explain_many(source.at(numbers), neighbourhood="real")
            merits = list(map(_clearness, results))
            return int(numbers[merits.index(max(merits))])
        return int(numbers[0])

    def _take_selection(self, key: str, listed: IntArray) -> None:
        for place in st.session_state[key].selection.rows:
            st.session_state[self.key] = int(listed[place])

    def _upload(self, bar: DeltaGenerator) -> Case | None:
        source, key = self._source, key_for(self._source, "rows-file")
        with upload_place(bar, key):
            upload = kept_upload(
                f"A table with the {source.rows.shape[1]} input columns, and any true outcome",
                key,
            )
            example = source.rows.head(3).map(as_text_cell).rename(columns=as_text_cell)
            st.download_button(
                "Example file",
                example.to_csv(index=False),
                "rows.csv",
                "text/csv",
                on_click="ignore",
            )
            if upload is None:
                return None
            layout, notes = choose_layout(upload, st.container(horizontal=True)), st.container()
        read_rows = source.read_rows
        assert read_rows is not None

        def read(encoding: str | None) -> MoreRows:
            return remembered_last(
                "rows",
                (source.key, upload.file_id, encoding, layout),
                lambda: read_rows(upload.getvalue(), upload.name, encoding, layout),
            )

        try:
            more = in_chosen_encoding(upload, read, st.container())
        except FastAnchorsError as error:
            raise FastAnchorsError(for_more_rows(str(error))) from error
        for note in more.notes:
            notes.text(note)
        last = len(more.rows) - 1
        number = bar.number_input(
            f"Row of the file, 0 to {last}",
            0,
            last,
            key=upload.file_id,
            persist_state="session",
            width=220,
        )
        truth = None if more.outcomes is None else more.outcomes[number]
        if source.is_demo and not is_missing(truth) and truth not in self._classes:
            raise FastAnchorsError(
                f"The outcome is {truth!r}, but must be empty or one of "
                f"{brief_list(self._classes)}."
            )
        typed = None if more.ids is None else as_text(more.ids).str.strip()
        self.in_view = replace(
            source, key=f"{source.key}-{upload.file_id}", inputs=more.rows, ids=typed
        )
        if more.ids is not None:
            bar.text(f"{more.ids.name}: {shown(more.ids[number])}")
        cells = table_of(source.tabular).reader.row(more.rows.iloc[[number]])
        self._place = upload.file_id, number
        return self._edited(bar, cells, f"row {number} of {upload.name}", truth, None)

    def _case(self, cells: Row, name: str, truth: Label | None, code: str | None = None) -> Case:
        source, table = self._source, table_of(self._source.tabular)
        row = dict(zip(table.names, cells, strict=True))

        def predict() -> tuple[Label, Score | None]:
            (label,) = source.tabular.predict([row])
            batch = table.decode(*table.encode([cells]))
            return label, top_score(source.model, batch, label, class_names_of(source.tabular))

        label, score = remembered("prediction", (source.key, cells), predict)
        code = code or (repr(row) if source.is_demo else "")
        known = None if is_missing(truth) else truth
        return Case(
            cells,
            f"{source.heading}: {name}",
            name,
            row,
            RowView(row, table),
            code,
            label,
            score,
            known,
        )


def _load(edits: dict[Hashable, Row], place: Hashable, cells: Row, **view: str) -> None:
    edits[place] = cells
    st.session_state.update({_FRESH_FIELDS: st.session_state.get(_FRESH_FIELDS, 0) + 1, **view})


def _clearness(result: Explanation) -> tuple[bool, float]:
    """A certified rule is the clearer the wider and shorter it is, and any other the surer."""
    if result.status == "certified":
        return True, result.coverage / 2 ** len(result.conditions)
    return False, result.precision_lower or 0.0
