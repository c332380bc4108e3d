"""The three steps that every kind of data takes."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.readers.models.formats import CONVERSION, PickleRefusedError
from fastanchors_core.support.threads import in_turn
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.own.state import bank_of, keep, own_for
from fastanchors_core.ui.runtime.memory import forget
from fastanchors_core.ui.runtime.tasks import awaited, has_task
from fastanchors_core.ui.text import in_page_words, literal
from fastanchors_core.workspace.workspace import Workspace

SERVED_MODEL = "The server's model"
_LOADING = "loading"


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
        place.error(literal(in_page_words(str(error))))
        if isinstance(error, PickleRefusedError):
            place.code(CONVERSION, wrap_lines=True)


def wait_for(place: DeltaGenerator, lacking: str) -> None:
    """Draw the last step, and say why it cannot be taken yet."""
    place.caption(literal(lacking))
    place.button("Explain", type="primary", disabled=True, key="load-own")


def last_step(
    place: DeltaGenerator,
    domain: str,
    key: Hashable,
    load: Callable[[ProgressCallback], Workspace],
    about: str,
) -> Workspace | None:
    """Draw the button, and return the data once it has been loaded. `key` holds every choice."""
    present, state = own_for(domain), st.session_state
    is_loaded = state.get(f"loaded-{domain}") == key
    if present and not is_loaded:
        bank = ", and its bank" if bank_of(present) is not None else ""
        about += f" These choices hold once you press Explain, which replaces what is loaded{bank}."
    place.caption(about)
    is_clicked = place.button("Explain", type="primary", key="load-own")
    if not is_clicked and not has_task(_LOADING, key):
        return None
    own, progress = present if is_loaded else None, place.empty()
    with reporting(place), progress.container():
        own = own or awaited(_LOADING, key, "Preparing the model", in_turn()(load))
    progress.empty()
    forget(_LOADING, key)
    if own:
        state[f"loaded-{domain}"] = key
        keep(own)
    return own
