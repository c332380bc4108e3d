"""Links from a domain's page to the prototype that it used, and back."""

from urllib.parse import urlencode

import streamlit as st

from fastanchors_core.ui.shell import page_named
from fastanchors_core.workspace.demos import BANKED_DEMOS, Listing
from fastanchors_core.workspace.workspace import Workspace

_CAME_FROM = "came-from"


def link_to_prototype(workspace: Workspace, bank_title: str, number: int) -> None:
    """Offer the Banks page at a prototype of the bank in use."""
    st.session_state[_CAME_FROM] = workspace.domain, st.query_params.to_dict()
    st.page_link(
        page_named("banks"),
        label=f"See prototype {number} in its bank",
        query_params={"inspect": bank_title, "view": "Map", "prototype": str(number)},
    )


def link_back() -> None:
    """Offer the page that last linked here, as its link then was."""
    if came_from := st.session_state.get(_CAME_FROM):
        domain, query = came_from
        page = page_named(domain)
        label = f"Back to the {page.title} page"
        st.page_link(page, label=label, icon=":material/arrow_back:", query_params=query)


def input_address(demo: Listing, number: int, name: str) -> str | None:
    """Where the demo's own page explains a held-out input, if it has this model.

    It opens a new tab, which has no own data.
    """
    if not demo.is_demo or (demo.domain == "tabular" and demo not in BANKED_DEMOS):
        return None
    queries: dict[str, dict[str, object]] = {
        "tabular": {"model": demo.model_title, "row": number},
        "text": {"text_model": demo.model_title, "input": "Choose", "sentence": number},
        "image": {"image_model": demo.model_title, "picture": name},
    }
    return f"./{demo.domain}?{urlencode(queries[demo.domain])}&data=Demo"
