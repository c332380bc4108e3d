"""Upload fields, whose files outlast a visit to another page, and the choice of their encoding."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.plots.words import counted
from fastanchors_core.readers.text_files import ENCODINGS, EncodingError
from fastanchors_core.ui.text import literal

T = TypeVar("T")


def kept_upload(label: str, key: str) -> UploadedFile | None:
    """A field for one file."""
    return next(iter(kept_uploads(label, key, is_single=True)), None)


def kept_uploads(label: str, key: str, is_single: bool = False) -> list[UploadedFile]:
    """A field for several."""

    def in_field() -> list[UploadedFile]:
        value = st.session_state.get(key)
        return [value] if is_single and value else value or []

    st.file_uploader(
        label,
        accept_multiple_files=not is_single,
        key=key,
        on_change=lambda: _keep(key, in_field()),
    )
    uploads: list[UploadedFile] = in_field() or st.session_state.get(f"kept-{key}", [])
    if uploads and not in_field():
        what = uploads[0].name if len(uploads) == 1 else counted(len(uploads), "file")
        bar = st.container(horizontal=True, vertical_alignment="center")
        bar.caption(literal(f"Still using {what}."), width="content")
        bar.button("Remove", key=f"remove-{key}", type="tertiary", on_click=_keep, args=(key, []))
    return uploads


def in_chosen_encoding(
    upload: UploadedFile, read: Callable[[str | None], T], place: DeltaGenerator
) -> T:
    """What `read` gives. If the file is not Unicode, its encodings are offered there, a click each.

    The choice belongs to this upload, since a corrected file of the same name may be in UTF-8.
    """
    state, key = st.session_state, f"encoding-{upload.file_id}"
    chosen_key, readings_key = f"chosen-{key}", f"readings-{key}"

    def label(encoding: str) -> str:
        region = f" ({ENCODINGS[encoding]})" if encoding in ENCODINGS else ""
        return literal(f"{encoding}{region}: {state[readings_key][encoding]}")

    try:
        return read(state.get(chosen_key))
    except EncodingError as error:
        state[readings_key] = error.readings
        raise FastAnchorsError(
            f"{error.cause} Under “Encoding”, click the one whose word reads right."
        ) from error
    finally:
        if readings_key in state:
            labels = {encoding: label(encoding) for encoding in state[readings_key]}
            place.pills(
                "Encoding",
                list(labels),
                default=state.get(chosen_key),
                format_func=labels.__getitem__,
                key=key,
                on_change=lambda: state.update({chosen_key: state[key]}),
            )


def _keep(key: str, uploads: Sequence[UploadedFile]) -> None:
    """Streamlit would hold a file that is no longer in a field for as long as the tab is open."""
    context, earlier = get_script_run_ctx(), st.session_state.get(f"kept-{key}", [])
    if context and (remove := getattr(context.uploaded_file_mgr, "remove_file", None)):
        for file_id in {one.file_id for one in earlier} - {one.file_id for one in uploads}:
            remove(context.session_id, file_id)
    st.session_state[f"kept-{key}"] = list(uploads)
