"""The controls with which every domain's page chooses its model and its input."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.types import Label

_ANY = "Any"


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
