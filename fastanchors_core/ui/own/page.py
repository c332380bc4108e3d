"""The page for the visitor's own data: a file, a model, and a click."""

import streamlit as st

from fastanchors_core.domains.stored import STORED_FORMS
from fastanchors_core.plots.words import counted
from fastanchors_core.ui.own.pictures import show_picture_steps
from fastanchors_core.ui.own.state import all_own, bank_of, served, unload
from fastanchors_core.ui.own.table import show_table_steps
from fastanchors_core.ui.own.texts import show_text_steps
from fastanchors_core.ui.shell import page_named
from fastanchors_core.workspace.workspace import Workspace

_KINDS = {"A table": show_table_steps, "Texts": show_text_steps, "Pictures": show_picture_steps}


def show_data_page() -> None:
    """Draw the page."""
    st.title("Explain your own data", anchor=False)
    st.caption(
        "What you upload takes the place of the demo's data, until you reload or close this tab. "
        "No other visitor sees it."
    )
    show_loaded()
    kind = st.segmented_control(
        "You have", list(_KINDS), default="A table", required=True, key="have", bind="query-params"
    )
    if loaded := _KINDS[kind]():
        st.switch_page(page_named(loaded.domain))


def show_loaded() -> None:
    """A box for each kind of own data, with the ways to it."""
    for own in all_own():
        _show_one(own)


def _show_one(own: Workspace) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        size = counted(len(own.inputs), STORED_FORMS[own.domain].noun)
        origin = "From the command line" if own is served(own.domain) else "Loaded"
        st.text(f"{origin}, {size}: {own.about}", width="stretch")
        for name in (own.domain, *(["lime"] if own.domain == "tabular" else [])):
            st.page_link(page_named(name))
        st.page_link(page_named("banks"), query_params=None if bank_of(own) else {"view": "Build"})
        if own is not served(own.domain):
            # Not `own` itself: Streamlit keeps a button's arguments after the data is replaced.
            st.button("Unload", key=f"unload-{own.domain}", on_click=unload, args=(own.domain,))
