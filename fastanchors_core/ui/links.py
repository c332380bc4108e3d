"""Telling the visitor which values in their link could not be used."""

from collections.abc import Mapping

import streamlit as st

from fastanchors_core.errors import brief
from fastanchors_core.ui.text import literal


def opening_link() -> dict[str, str]:
    """The URL's values, read before any widget. Streamlit drops an invalid one without a word."""
    return st.query_params.to_dict()


def warn_of_ignored(link: Mapping[str, str], titles: Mapping[str, str]) -> None:
    """Name each value that its widget dropped. `titles` spells options as links do."""
    ignored = [
        f"{key}={brief(given, 30)}"
        for key, given in link.items()
        if key in st.session_state and not st.session_state.get("link-checked")
        if not _says(given, st.session_state[key], titles)
    ]
    st.session_state["link-checked"] = True
    if ignored:
        st.warning(literal(f"The link has {', '.join(ignored)}, which this page does not offer."))


def _says(given: str, value: object, titles: Mapping[str, str]) -> bool:
    try:
        return float(given) == value
    except ValueError:
        return given.lower() in (str(value).lower(), titles.get(str(value), "").lower())
