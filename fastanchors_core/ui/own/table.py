"""From an uploaded table to an explainer."""

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.libraries import gives_numbers
from fastanchors_core.models.training import MODEL_TITLES, check_target
from fastanchors_core.plots.views.tabular import shown
from fastanchors_core.readers.limits import MAX_COLUMNS, MAX_ROWS
from fastanchors_core.readers.models.formats import SAFE_FORMATS, read_model
from fastanchors_core.readers.table.opening import TableFile
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.own.column_editor import choose_entries, show_columns
from fastanchors_core.ui.own.layout import open_upload
from fastanchors_core.ui.own.state import own_for, served
from fastanchors_core.ui.own.steps import SERVED_MODEL, last_step, reporting, three_steps, wait_for
from fastanchors_core.ui.runtime.memory import remembered_last
from fastanchors_core.ui.text import in_page_words
from fastanchors_core.ui.widgets import kept_upload
from fastanchors_core.workspace.deciding import cut_off_in
from fastanchors_core.workspace.plan import Choices, Plan, file_summary
from fastanchors_core.workspace.tabular import own_table
from fastanchors_core.workspace.workspace import SERVED, Workspace, as_flags

_TRAINING = "The model is trained on 80% of the rows, and tested on the others."
_UPLOAD = "Upload my own"
_MOST_CLASSES = 20  # a target with more distinct numbers is taken for a quantity
_PREVIEWED_ROWS = 100
_KEPT: dict[str, Any] = {"persist_state": "session"}


def show_table_steps() -> Workspace | None:
    """Draw the steps and what was understood. Returns the data at the moment that it is loaded."""
    first, second, third = three_steps("Choose the model")
    with first:
        upload = kept_upload("CSV, TSV, Excel, Parquet, JSON or ARFF", "table-file")
        st.caption(f"Up to {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.")
    if upload is None:
        second.caption("Train one on the table, or bring your own.")
        wait_for(third, "First upload a table.")
        return None
    errors = st.container()
    st.subheader("What was understood", anchor=False)
    summary, controls, columns = st.container(), st.container(), st.container()
    file = plan = None
    with reporting(errors):
        file = open_upload(upload, controls)
    if file is None:
        wait_for(third, "First the file has to be readable.")
        return None
    entries, is_sound = choose_entries(file, st.container(), errors)
    with second:
        target = _choose_target(file)
        model_name, model = _choose_model(second)
    key: Hashable = file, target, model_name, id(model), tuple(entries.items())
    choices = Choices(target, "rf" if model is None else model, entries)
    with reporting(errors):
        plan = remembered_last("plan", key, lambda: Plan(file, choices))
    with columns:
        is_sound &= show_columns(file, plan, entries, errors)
    options: dict[str, Any] = {}
    if plan is not None:
        summary.text(in_page_words("\n".join([file_summary(plan), *plan.notes()])))
        _show_rows(plan)
        with second:
            options = {} if model is None else _choose_classes(plan)
    if plan is None or not is_sound:
        wait_for(third, "First see the message below.")
        return None
    if lacking := _lacking(plan, model, options):
        wait_for(third, lacking)
        return None
    key, about = (key, repr(options)), _TRAINING if choices.trains else "All set."
    if "threshold" not in options and "band" not in options:
        options |= (kept := _kept_cut_off(file, target, model_name))
        about += (
            f" The cut-off of {kept['threshold']:g} stays."
            if kept
            else " If it decides by a cut-off, set that beside the answers."
        )
    flags = {"data": file.name, "target": target, "model": model_name, **vars(file.layout)}
    flags |= {"columns": "columns.csv" if entries else None, **options}
    return last_step(third, "tabular", key, partial(_load, plan, options, as_flags(flags)), about)


def _kept_cut_off(file: TableFile, target: str | None, model_name: str) -> dict[str, Any]:
    """That of the loaded table, if this is the same with other settings for its columns."""
    own = own_for("tabular")
    if own is None or (own.name, own.target, own.model_flag) != (file.name, target, model_name):
        return {}
    choice = cut_off_in(own)
    return {"threshold": choice.threshold, "threshold_class": choice.label} if choice else {}


def _choose_target(file: TableFile) -> str | None:
    """The choice carries over to another file that has this column."""
    state, titles = st.session_state, file.titles
    if state.get("own-target-for") != titles:
        state["own-target-for"], last = titles, state.get("own-last-target")
        state["own-target"] = last if last in titles else None
    target: str | None = st.selectbox(
        "Column with the true outcome", titles, None, key="own-target", **_KEPT
    )
    state["own-last-target"] = target or state.get("own-last-target")
    return target


def _lacking(plan: Plan, model: Any, options: dict[str, Any]) -> str:
    choices = plan.choices
    if model is None:
        return "First upload a model."
    if options.get("threshold", 0) is None or None in options.get("band", ()):
        return "First give the threshold, or both ends of the band."
    if choices.trains and choices.target is None:
        return "First choose the column that the model should predict."
    try:
        if choices.trains and choices.target and not options:
            check_target(plan.reading.columns[choices.target].values.rename(choices.target))
    except FastAnchorsError as error:
        return str(error)
    return ""


def _load(
    plan: Plan, options: dict[str, Any], flags: tuple[str, ...], report: ProgressCallback
) -> Workspace:
    chosen = copy(plan)
    chosen.choices = replace(plan.choices, **options)
    return replace(own_table(chosen, report), flags=flags)


def _choose_model(errors: DeltaGenerator) -> tuple[str, Any]:
    """Its name for the command, and a kind to train or a loaded model, if there is one yet."""
    kinds = {f"Train: {title}": kind for kind, title in MODEL_TITLES.items()}
    given = served("tabular")
    offered = [
        *kinds,
        _UPLOAD,
        *([SERVED_MODEL] if given and given.given_model is not None else []),
    ]
    choice = st.selectbox("Model", offered, key="own-model", **_KEPT)
    if choice in kinds:
        return kinds[choice], kinds[choice]
    if given and choice == SERVED_MODEL:
        return given.model_flag, given.given_model
    pickles = "; or joblib or pickle" if SERVED.allows_pickle else ""
    upload = kept_upload(f"{SAFE_FORMATS}{pickles}", "model-file")
    if upload is not None:
        with reporting(errors):
            load = partial(
                read_model, upload.getvalue(), upload.name, allow_pickle=SERVED.allows_pickle
            )
            return upload.name, remembered_last("model", upload.file_id, load)
    return "", None


def _choose_classes(plan: Plan) -> dict[str, Any]:
    """A threshold or a band for a quantity, or names for a saved model's numbered classes."""
    choices = plan.choices
    column = plan.reading.columns.get(choices.target or "")
    numbers = column.values if column and column.kind == "number" else None
    if not choices.trains and not gives_numbers(choices.model):
        state = st.session_state
        if state.get("own-classes-for") is not choices.model:  # names belong to one model
            state["own-classes-for"], state["own-classes"] = choices.model, ""
        typed = st.text_input(
            "Its classes' names, in its order",
            placeholder="Optional: no; yes",
            key="own-classes",
            **_KEPT,
        )
        return {"class_names": [name.strip() for name in typed.split(";") if name.strip()] or None}
    if choices.trains and (numbers is None or numbers.nunique() <= _MOST_CLASSES):
        return {}
    way = st.radio(
        "This is a quantity. Explain whether it is",
        ["above a threshold", "within a band"],
        horizontal=True,
        key="own-way",
        **_KEPT,
    )
    quartiles = [] if numbers is None else numbers.quantile([0.25, 0.5, 0.75]).tolist()
    starts: list[Any] = [float(f"{value:.3g}") for value in quartiles] or [None] * 3
    bar = st.container(horizontal=True)

    def number(label: str, start: float | None) -> float | None:
        key = f"own-{label}-{choices.target}"
        typed: float | None = bar.number_input(label, value=start, format="%g", key=key, **_KEPT)
        return typed

    if way == "above a threshold":
        return {"threshold": number("Threshold", starts[1])}
    return {"band": (number("From", starts[0]), number("To", starts[2]))}


def _show_rows(plan: Plan) -> None:
    with st.expander("The first rows, by line of the file"):
        first = {n: one.values.iloc[:_PREVIEWED_ROWS] for n, one in plan.reading.columns.items()}
        st.dataframe(pd.DataFrame(first), placeholder=shown(None))
