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
from fastanchors_core.ui.runtime.desk import key_for
from fastanchors_core.ui.text import literal
from fastanchors_core.workspace.workspace import Workspace

_ANY = "Any"
_NEW_FILTER = "has-new-filter"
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


def choose_way(ways: Sequence[str], **options: Any) -> tuple[DeltaGenerator, str]:
    """Open the bar of input controls with the ways to give an input. Return it and the way."""
    bar = st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    return bar, bar.segmented_control(
        "Input", ways, default=ways[0], required=True, width="content", **options
    )


def choose_number(
    bar: DeltaGenerator,
    source: Workspace,
    title: str,
    key: str,
    *,
    opening: int,
    class_names: Sequence[Label],
    advance: Callable[[int], None],
) -> int:
    """The input's number and filters. `advance` goes to the next match, or with 0 a clear one."""
    state, count = st.session_state, len(source.inputs)
    if state.get(key, 0) >= count:  # it was chosen in a longer file
        state[key] = 0
    place = bar.container(width="content")
    filters = [("Predicted", "predicted", class_names)] if class_names else []
    has_truths = source.outcomes is not None and class_names
    filters += [("Prediction is", "correctness", ["Right", "Wrong"])] if has_truths else []
    # The classes of own data are never put in a link.
    kept: dict[str, Any] = (
        {"bind": "query-params"} if source.is_demo else {"persist_state": "session"}
    )
    chosen = [
        bar.selectbox(
            label,
            [_ANY, *options],
            key=key_for(source, name),
            # Not `advance`: Streamlit keeps a widget's callback after its data is replaced.
            on_change=state.update,
            args=({_NEW_FILTER: True},),
            width=115,
            **kept,
        )
        for label, name, options in filters
    ]
    links_filter_alone = key not in state and key not in st.query_params and set(chosen) - {_ANY}
    if state.pop(_NEW_FILTER, False) or links_filter_alone:
        advance(0)
    if bar.button("Next match"):
        advance(1)
    number: int = place.number_input(
        title, 0, count - 1, opening, key=key, bind="query-params", width=125
    )
    return number


def passes_filters(source: Workspace, labels: Any, truths: Any) -> Any:
    """Whether a prediction matches the filters, or for arrays, which do."""
    predicted = st.session_state.get(key_for(source, "predicted"), _ANY)
    correctness = st.session_state.get(key_for(source, "correctness"), _ANY)
    fits_class = (labels == predicted) | (predicted == _ANY)
    is_so = ((labels == truths) == (correctness == "Right")) & pd.notna(truths)
    return fits_class & (is_so | (correctness == _ANY))


def clickable_chart(
    figure: go.Figure,
    key: str,
    clicked: Callable[[float, float], None],
    dragged: Callable[[list[float], list[float]], None] | None = None,
) -> None:
    """A chart that reports a clicked marker's x and y, or the xs and ys of a drag's ends."""
    state = st.session_state
    # A chart keeps its selection, so each click gets a new one; a second click would do nothing.
    chart_key = f"{key}-chart-{state.setdefault('chart-clicks', 0)}"

    def report() -> None:
        state["chart-clicks"] += 1
        selection = state[chart_key]["selection"]
        if dragged and selection["box"]:
            dragged(selection["box"][0]["x"], selection["box"][0]["y"])
        elif selection["points"]:
            clicked(selection["points"][0]["x"], selection["points"][0]["y"])

    st.plotly_chart(
        figure.update_layout(dragmode="select", selectdirection="d") if dragged else figure,
        config=CHART_CONFIG,
        key=chart_key,
        on_select=report,
        selection_mode=("points", "box") if dragged else "points",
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


def upload_place(bar: DeltaGenerator, key: str) -> DeltaGenerator:
    """Where a field goes: in the open until it has a file, and then behind a button in the bar."""
    return (
        bar.popover("File", icon=":material/draft:")
        if st.session_state.get(f"kept-{key}")
        else st.container()
    )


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
