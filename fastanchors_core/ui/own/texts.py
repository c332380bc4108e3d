"""From uploaded texts to an explainer."""

from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from fastanchors_core.demo.reviews import review_model
from fastanchors_core.plots.words import counted
from fastanchors_core.readers.files import read_lines
from fastanchors_core.readers.table.opening import TableFile
from fastanchors_core.support.text_columns import TEXT
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.own.layout import open_upload
from fastanchors_core.ui.own.state import served
from fastanchors_core.ui.own.steps import SERVED_MODEL, last_step, reporting, three_steps, wait_for
from fastanchors_core.ui.runtime.memory import remembered_last
from fastanchors_core.ui.widgets import in_chosen_encoding, kept_upload
from fastanchors_core.workspace.text import labelled_texts, own_texts
from fastanchors_core.workspace.workspace import Workspace, as_flags

_MODELS = {"Train: Random forest": "rf", "DistilBERT, for sentiment (270 MB, once)": "bert"}
_PREVIEWED = 100


def show_text_steps() -> Workspace | None:
    """Draw the steps and the first texts. Returns the data at the moment that it is loaded."""
    first, second, third = three_steps("Choose the model")
    with first:
        upload = kept_upload(
            "A table of texts and labels, or a .txt file of a text per line", "texts-file"
        )
    if upload is None:
        second.caption("Train one on the labels, or use a pretrained one.")
        wait_for(third, "First upload the texts.")
        return None
    errors, read = st.container(), None
    st.subheader("What was understood", anchor=False)
    with reporting(errors):
        read = _read(upload, second)
    if read is None:
        wait_for(third, "First see the message below.")
        return None
    (texts, outcomes), flags = read
    st.text(f"{counted(len(texts), 'text')}. The first ones:")
    labels = {} if outcomes is None else {"Label": outcomes[:_PREVIEWED].astype(TEXT)}
    st.dataframe(labels | {"Text": texts[:_PREVIEWED]})
    given = served("text")
    offered = [*_MODELS, *([SERVED_MODEL] if given and given.given_model is not None else [])]
    choice = second.selectbox("Model", offered, key="own-text-model", persist_state="session")
    given = given if choice == SERVED_MODEL else None
    kind = given.model_flag if given else _MODELS[choice]

    def load(report: ProgressCallback) -> Workspace:
        model = given.given_model if given else kind if kind == "rf" else review_model(kind)
        own = own_texts(
            upload.name, texts, outcomes, model, report, **(given.options if given else {})
        )
        return replace(own, flags=as_flags({"data": upload.name, **flags, "model": kind}))

    if kind == "rf" and outcomes is None:
        wait_for(third, "A forest needs labels. Choose their column, or another model.")
        return None
    return last_step(third, "text", (upload.file_id, choice, repr(flags)), load, "All set.")


def _read(upload: UploadedFile, place: Any) -> tuple[tuple[list[str], Any], dict[str, Any]]:
    """The texts and their outcomes, and the flags that read them alike."""
    content = upload.getvalue()
    if upload.name.lower().endswith(".txt") and b"\t" not in content[:2000]:

        def lines(encoding: str | None) -> tuple[tuple[list[str], Any], dict[str, Any]]:
            key = upload.file_id, encoding
            texts = remembered_last(
                "texts", key, lambda: read_lines(content, upload.name, encoding)
            )
            return (texts, None), {"encoding": encoding}

        return in_chosen_encoding(upload, lines, st.container())
    file = open_upload(upload, st.container())
    for note in file.grid.notes:
        st.text(note)
    kept: dict[str, Any] = {"persist_state": "session"}
    column = place.selectbox(
        "Column with the texts",
        file.titles,
        _wordiest(file),
        key=f"text-column-{file.name}",
        **kept,
    )
    others = [title for title in file.titles if title != column]
    target = place.selectbox(
        "Column with the labels",
        others,
        0 if len(others) == 1 else None,
        key=f"text-target-{file.name}",
        **kept,
    )
    read = remembered_last(
        "texts", (file, column, target), lambda: labelled_texts(file, column, target)
    )
    return read, {"text_column": column, "target": target, **vars(file.layout)}


def _wordiest(file: TableFile) -> int:
    first = file.grid.cells[:_PREVIEWED].astype(TEXT)
    return int(first.apply(lambda cells: cells.str.len().sum()).argmax())
