"""Controls that several pages use: choosing a model or an input, uploading, and showing a chart."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.plots.words import counted
from fastanchors_core.readers.files import ENCODINGS, EncodingError
from fastanchors_core.support.extras import install_command
from fastanchors_core.types import Label
from fastanchors_core.ui.text import literal

_ANY = "Any"
CHART_CONFIG = {"displayModeBar": False}
T = TypeVar("T")


def choose_model(titles: Mapping[str, str], key: str, opening: str | None = None) -> str:
    """One of a demo's models, in the sidebar. Links spell it by its title."""
    kinds = list(titles)
    return st.sidebar.selectbox(
        "Model",
        kinds,
        index=kinds.index(opening or kinds[0]),
        format_func=titles.__getitem__,
        key=key,
        bind="query-params",
    )


def choose_way(ways: Sequence[str], key: str, is_linked: bool = True) -> tuple[DeltaGenerator, str]:
    """Open the bar of input controls with the ways to give an input. Return it and the way."""
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    way = bar.segmented_control(
        "Input",
        ways,
        default=ways[0],
        required=True,
        key=key,
        bind="query-params" if is_linked else None,
    )
    return bar, way


def choose_number(
    bar: DeltaGenerator,
    title: str,
    key: str,
    *,
    count: int,
    opening: int,
    class_names: Sequence[Label],
    has_truths: bool = True,
    advance: Callable[[int], None],
) -> int:
    """The input's number, beside filters. `advance` goes to a match at least so far ahead."""
    if st.session_state.get(key, 0) >= count:  # it was chosen in a longer file
        st.session_state[key] = 0
    number: int = bar.number_input(
        title, 0, count - 1, opening, key=key, bind="query-params", persist_state="page", width=130
    )
    filters = [("Predicted", "predicted", class_names)] if class_names else []
    filters += [("Prediction is", "correctness", ["Right", "Wrong"])] if has_truths else []
    for label, name, options in filters:
        bar.selectbox(label, [_ANY, *options], key=name, on_change=advance, args=(0,), width=120)
    bar.button("Next match", icon=":material/skip_next:", on_click=advance, args=(1,))
    return number


def passes_filters(labels: Any, truths: Any) -> Any:
    """Whether a prediction matches the filters, or for arrays, which do."""
    predicted = st.session_state.get("predicted", _ANY)
    correctness = st.session_state.get("correctness", _ANY)
    fits_class = (labels == predicted) | (predicted == _ANY)
    is_so = ((labels == truths) == (correctness == "Right")) & pd.notna(truths)
    return fits_class & (is_so | (correctness == _ANY))


def clickable_chart(figure: go.Figure, key: str, clicked: Callable[[float, float], None]) -> None:
    """A chart that reports the x and y of a clicked marker, before the page is drawn again."""
    state = st.session_state
    # A chart keeps its selection, so each click gets a new one; a second click would do nothing.
    chart_key = f"{key}-chart-{state.setdefault('chart-clicks', 0)}"

    def report() -> None:
        state["chart-clicks"] += 1
        for point in state[chart_key]["selection"]["points"][:1]:
            clicked(point["x"], point["y"])

    st.plotly_chart(
        figure, config=CHART_CONFIG, key=chart_key, on_select=report, selection_mode="points"
    )


def has_extra(extra: str) -> bool:
    """Whether it is installed. If not, draw the command that installs it."""
    if command := install_command(extra):
        st.info(
            "This page needs libraries that a plain install leaves out. Run this in the "
            "dashboard's environment, and start the dashboard again:"
        )
        st.code(command, "shell")
    return command is None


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
