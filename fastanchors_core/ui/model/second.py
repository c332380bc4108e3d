"""The model to compare with: another of a demo's, one trained on the same data, or an upload."""

from functools import partial
from typing import Any

import streamlit as st

from fastanchors_core.demo.reviews import TEXT_MODEL_TITLES, review_model
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.readers.models.formats import SAFE_FORMATS, read_model
from fastanchors_core.ui.banks.shelf import open_demo
from fastanchors_core.ui.runtime.tasks import awaited
from fastanchors_core.ui.widgets import kept_upload
from fastanchors_core.workspace.demos import DEMOS
from fastanchors_core.workspace.survey import with_other_model
from fastanchors_core.workspace.workspace import SERVED, Workspace

_UPLOAD = "Upload"


def choose_second(first: Workspace) -> Workspace | None:
    """Draw the choice, and return that model with the first one's inputs once it is ready."""
    inputs = next(
        (d.inputs for d in DEMOS if (d.domain, d.model_title) == (first.domain, first.model_title)),
        "",
    )
    demos = {d.model_title: d for d in DEMOS if first.is_demo and d.inputs == inputs}
    kinds = {} if first.is_demo else _kinds(first)
    offered = [
        title for title in (*demos, *kinds) if title.removeprefix("Train: ") != first.model_title
    ]
    linked: dict[str, Any] = {"bind": "query-params"} if first.is_demo else {}
    choice = st.selectbox(
        "Compare it with",
        [*offered, _UPLOAD],
        0 if first.is_demo and first.domain == "tabular" else None,
        key="second" if first.is_demo else f"second-{first.family}",
        width=320,
        **linked,
    )
    if choice is None:
        return None
    if choice in demos:
        return open_demo(demos[choice])
    if choice in kinds:
        key, title, kind = choice, choice.removeprefix("Train: "), kinds[choice]
        load: Any = partial(review_model, kind) if kind == "bert" else lambda: kind
    else:
        pickles = "; or joblib or pickle" if SERVED.allows_pickle else ""
        if (upload := kept_upload(f"{SAFE_FORMATS}{pickles}", "second-file")) is None:
            return None
        key, title = upload.file_id, upload.name
        load = partial(read_model, upload.getvalue(), title, allow_pickle=SERVED.allows_pickle)
    return awaited(
        "second-model",
        (first.key, key),
        "Preparing the second model",
        lambda _: with_other_model(first, load(), title),
    )


def _kinds(own: Workspace) -> dict[str, str]:
    trained = MODEL_TITLES if own.domain == "tabular" else {"rf": MODEL_TITLES["rf"]}
    kinds = {} if own.outcomes is None else {f"Train: {t}": kind for kind, t in trained.items()}
    return kinds if own.domain == "tabular" else kinds | {TEXT_MODEL_TITLES["bert"]: "bert"}
