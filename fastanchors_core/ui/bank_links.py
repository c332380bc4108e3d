"""Links from a domain's page to the prototype that it used, and back."""

from pathlib import Path
from urllib.parse import urlencode

import streamlit as st

from fastanchors_core.demo.catalogue import BANKED_DEMOS, Demo
from fastanchors_core.own.loaded import Own
from fastanchors_core.ui.shell import page_named

_CAME_FROM = "came-from"


def link_to_prototype(bank: Path | Own, number: int) -> None:
    """Offer the Banks page at a prototype of a shipped bank, or of own data's."""
    owners = [bank] if isinstance(bank, Own) else [d for d in BANKED_DEMOS if d.bank_path == bank]
    for owner in owners:
        st.session_state[_CAME_FROM] = owner.domain, st.query_params.to_dict()
        st.page_link(
            page_named("banks"),
            label=f"See prototype {number} in its bank",
            query_params={"inspect": owner.title, "view": "Map", "prototype": str(number)},
        )


def link_back() -> None:
    """Offer the page that last linked here, as its link then was."""
    if came_from := st.session_state.get(_CAME_FROM):
        domain, query = came_from
        page = page_named(domain)
        label = f"Back to the {page.title} page"
        st.page_link(page, label=label, icon=":material/arrow_back:", query_params=query)


def input_address(demo: Demo | Own, number: int, name: str) -> str | None:
    """Where the demo's own page explains a held-out input, if it has this model.

    It opens a new tab, which has no own data.
    """
    if isinstance(demo, Own) or (demo.domain == "tabular" and demo not in BANKED_DEMOS):
        return None
    queries: dict[str, dict[str, object]] = {
        "tabular": {"model": demo.model_title, "row": number},
        "text": {"text_model": demo.model_title, "input": "Choose", "sentence": number},
        "image": {"image_model": demo.model_title, "picture": name},
    }
    return f"./{demo.domain}?{urlencode(queries[demo.domain])}&data=Demo"
