"""Opening an uploaded table, with controls for whatever was worked out wrongly."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from fastanchors_core.readers.table.delimited import DELIMITERS
from fastanchors_core.readers.table.grid import Layout
from fastanchors_core.readers.table.opening import TableFile, open_table
from fastanchors_core.ui.runtime.memory import remembered_last
from fastanchors_core.ui.text import typed_numbers
from fastanchors_core.ui.widgets import in_chosen_encoding


def _control(
    upload: UploadedFile, name: str, width: int = 150, hint: str = "Automatic"
) -> dict[str, Any]:
    key = f"{name}-{upload.name}"
    return {"key": key, "persist_state": "session", "width": width, "placeholder": hint}


def choose_layout(upload: UploadedFile, bar: DeltaGenerator) -> Layout:
    """Draw the controls for how a file is written, but for its sheet and encoding."""
    control = partial(_control, upload)
    given: dict[str, Any] = {
        "decimal": bar.selectbox("Decimal mark", ["point", "comma"], None, **control("decimal")),
        "date_order": bar.selectbox(
            "Date order", ["day-first", "month-first", "year-first"], None, **control("order")
        ),
        "latest_year": bar.number_input(
            "Latest year",
            1900,
            2200,
            None,
            help="That a two-digit year can stand for.",
            **control("year"),
        ),
        "header_line": bar.number_input(
            "Header line (0: none)", 0, value=None, **control("header")
        ),
        "delimiter": bar.selectbox(
            "Delimiter", list(DELIMITERS), None, DELIMITERS.__getitem__, **control("delimiter")
        ),
        "skip_lines": typed_numbers(
            bar.text_input("Skip lines", **control("skip", hint="None")), "line"
        ),
    }
    return Layout(**given)


def open_upload(upload: UploadedFile, place: DeltaGenerator) -> TableFile:
    """Draw the controls there, and open the file as they say."""
    encoding_place, bar = place.container(), place.container(horizontal=True)
    sheet_place, sheets_key = bar.container(width="content"), f"sheets-{upload.file_id}"
    sheet = st.session_state.get(f"sheet-{upload.name}")
    sheet = sheet if sheet in st.session_state.get(sheets_key, ()) else None
    layout = replace(choose_layout(upload, bar), sheet=sheet)

    def read(encoding: str | None) -> TableFile:
        chosen = replace(layout, encoding=encoding)
        return remembered_last(
            "file",
            (upload.file_id, chosen),
            lambda: open_table(upload.getvalue(), upload.name, chosen),
        )

    try:
        file = in_chosen_encoding(upload, read, encoding_place)
        st.session_state[sheets_key] = file.grid.sheets
        return file
    finally:
        if len(sheets := st.session_state.get(sheets_key, ())) > 1:
            sheet_place.selectbox("Sheet", sheets, None, **_control(upload, "sheet"))
