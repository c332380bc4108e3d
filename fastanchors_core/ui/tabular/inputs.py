"""Part 1 for tables: choose a test row, edit one, or upload some."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from fastanchors_core.demo import AdultDemo
from fastanchors_core.demo.adult import TARGET
from fastanchors_core.domains.tabular.column import is_missing
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.plots.rows import RowView, shown
from fastanchors_core.readers.tables import read_table
from fastanchors_core.types import IntArray, Label
from fastanchors_core.ui.domain_page import Case
from fastanchors_core.ui.parts.choosing import choose_number, passes_filters
from fastanchors_core.ui.tasks import remembered
from fastanchors_core.ui.text import literal

OPENING_ROW = 61  # one on which both HT and VT do visible work, for all three models
_EDITOR_COLUMNS = 4


class RowPicker:
    """The demo's test rows with the model's answers. It holds nothing of any visitor's."""

    def __init__(self, demo: AdultDemo) -> None:
        self._demo = demo
        self._rows, self._truths = demo.test.rows, demo.test.outcomes.to_numpy()
        self._labels = np.array(demo.explainer.predict(self._rows))
        self.accuracy = float(np.mean(self._labels == self._truths))
        self._text_columns = self._rows.select_dtypes(exclude="number").columns.tolist()

    def pick(self) -> Case | None:
        """Draw the controls and return the row that they point at."""
        bar = st.container(horizontal=True, vertical_alignment="bottom")
        source = bar.segmented_control(
            "Row", ["Choose", "Edit", "Upload"], default="Choose", required=True, key="source"
        )
        if source == "Upload":
            return self._upload()
        number = self._choose(bar)
        if source == "Edit":
            return self._edit(number)
        code = f"demo.test.rows.iloc[{number}]"
        return self._case(
            _cells(self._rows, number), f"test row {number}", self._truths[number], code
        )

    def _choose(self, bar: Any) -> int:
        number = choose_number(
            bar,
            "Test row",
            "row",
            count=len(self._rows),
            opening=OPENING_ROW,
            class_names=self._demo.class_names,
            advance=self._advance,
        )
        with bar.popover("Browse", icon=":material/search:"):
            matching = self._matching()
            st.caption(f"{len(matching):,} test rows match. Tick one to explain it.")
            listing = self._rows.iloc[matching]
            listing.insert(0, "predicted", self._labels[matching])
            listing.insert(1, "true", self._truths[matching])
            # A tick belongs to one list and one row, so it goes when either changes.
            key = f"browse-{number}-{hash(matching.tobytes())}"
            st.dataframe(
                listing,
                key=key,
                on_select=lambda: self._take_selection(key, matching),
                selection_mode="single-row",
                placeholder=shown(None),
                width=700,
            )
        return number

    def _matching(self) -> IntArray:
        return np.flatnonzero(passes_filters(self._labels, self._truths))

    def _advance(self, step: int) -> None:
        """Go to the first row that matches the filters, at least `step` after the present one."""
        if len(matching := self._matching()):
            place = np.searchsorted(matching, st.session_state["row"] + step) % len(matching)
            st.session_state["row"] = int(matching[place])

    def _take_selection(self, key: str, listed: IntArray) -> None:
        for place in st.session_state[key].selection.rows:
            st.session_state["row"] = int(listed[place])

    def _edit(self, number: int) -> Case:
        cells = _cells(self._rows, number)
        edited: dict[Any, Any] = {}
        with st.container(border=True):
            places = st.columns(_EDITOR_COLUMNS)
            for count, (name, value) in enumerate(cells.items()):
                place, key = places[count % _EDITOR_COLUMNS], f"edit-{number}-{name}"
                if name in self._text_columns:
                    levels = self._levels(name, value)
                    texts = [shown(level) for level in levels]
                    text = place.selectbox(
                        literal(name), texts, levels.index(value), key=key, persist_state="page"
                    )
                    edited[name] = levels[texts.index(text)]
                else:
                    edited[name] = place.number_input(
                        literal(name), value=value, key=key, persist_state="page"
                    )
            st.caption("A link to this page opens the test row without your edits.")
        truth = self._truths[number] if edited == cells else None
        return self._case(edited, f"test row {number}, edited", truth, repr(edited))

    def _levels(self, name: str, own: Any) -> list[Any]:
        values = self._demo.train.rows[name]
        known = sorted({*values.dropna().unique(), own} - {None})
        return known + [None] * (own is None or bool(values.hasnans))

    def _upload(self) -> Case | None:
        left, right = st.columns([3, 1], vertical_alignment="bottom")
        upload = left.file_uploader(
            f"A CSV file with the {self._rows.shape[1]} input columns, and `{TARGET}` if known"
        )
        example = self._rows.head(3).to_csv(index=False)
        right.download_button("Example file", example, "rows.csv", "text/csv", on_click="ignore")
        if upload is None:
            return None
        table = remembered(
            "table",
            upload.file_id,
            lambda: read_table(upload.getvalue(), upload.name, [*self._text_columns, TARGET]),
        )
        number = st.number_input(
            f"Row of the file, 0 to {len(table) - 1}",
            0,
            len(table) - 1,
            key=upload.file_id,
            width=220,
        )
        cells = _cells(table, number)
        truth = cells.pop(TARGET, None)
        if truth is not None and truth not in self._demo.class_names:
            raise FastAnchorsError(
                f"{TARGET} is {truth!r}, but must be empty, {' or '.join(self._demo.class_names)}."
            )
        return self._case(cells, f"row {number} of {upload.name}", truth, repr(cells))

    def _case(self, cells: dict[Any, Any], name: str, truth: Label | None, code: str) -> Case:
        demo = self._demo

        def predict() -> tuple[Label, float]:
            (label,) = demo.explainer.predict([cells])
            frame = pd.DataFrame([cells]).fillna(np.nan)[self._rows.columns]
            frame = frame.astype({n: "str" if n in self._text_columns else float for n in frame})
            return label, float(demo.model.predict_proba(frame).max())

        label, score = remembered("prediction", (demo.kind, *cells.items()), predict)
        row = {column: cells[column] for column in self._rows.columns}
        title = f"{MODEL_TITLES[demo.kind]} on Adult: {name}"
        return Case(
            tuple(row.values()), title, row, RowView(dict(row.items())), code, label, score, truth
        )


def _cells(rows: pd.DataFrame, number: int) -> dict[Any, Any]:
    (record,) = rows.iloc[[number]].to_dict("records")
    return {name: None if is_missing(value) else value for name, value in record.items()}
