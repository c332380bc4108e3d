"""The three steps that every kind of data takes."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.own.loaded import Own
from fastanchors_core.readers.models import CONVERSION, PickleRefusedError
from fastanchors_core.ui.own.state import keep
from fastanchors_core.ui.parts.waiting import awaited
from fastanchors_core.ui.tasks import forget, has_task
from fastanchors_core.ui.text import literal

SERVED_MODEL = "The server's model"
_LOADING = "large-loading"


def three_steps(second: str) -> list[DeltaGenerator]:
    """A box for each."""
    places = st.columns([4, 4, 3], border=True)
    for place, title in zip(places, ("1. Upload", f"2. {second}", "3. Explain"), strict=True):
        place.subheader(title, anchor=False)
    return list(places)


@contextmanager
def reporting(place: DeltaGenerator) -> Iterator[None]:
    """Show an error there and draw on, so that the controls that can cure it stay."""
    try:
        yield
    except FastAnchorsError as error:
        place.error(literal(str(error)))
        if isinstance(error, PickleRefusedError):
            place.code(CONVERSION, wrap_lines=True)


def last_step(
    place: DeltaGenerator, key: Hashable, load: Callable[[], Own] | None, about: str
) -> Own | None:
    """Draw the button, and return the data once it has been loaded. `load` is None until it can."""
    with place:
        st.caption(about)
        is_clicked = st.button("Explain", type="primary", disabled=load is None, key="load-own")
        if load is None or not (is_clicked or has_task(_LOADING, key)):
            return None
        own = None
        with reporting(place):
            own = awaited(_LOADING, key, "Preparing the model", lambda _: load())
    forget(_LOADING, key)
    if own:
        keep(own)
    return own
