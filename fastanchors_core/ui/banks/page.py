"""The Banks page: one bank, and a choice of views on it."""

import streamlit as st

from fastanchors_core.ui.banks.audit import show_audit
from fastanchors_core.ui.banks.build import show_build
from fastanchors_core.ui.banks.compare import show_comparison
from fastanchors_core.ui.banks.evaluate import show_evaluation
from fastanchors_core.ui.banks.grow import show_growth
from fastanchors_core.ui.banks.map import show_map
from fastanchors_core.ui.banks.overview import show_overview
from fastanchors_core.ui.banks.repair import show_repair
from fastanchors_core.ui.banks.shelf import SHELF_KEY, choose_shelved, offer_use
from fastanchors_core.ui.links import opening_link, warn_of_ignored
from fastanchors_core.ui.own.state import all_own, bank_of
from fastanchors_core.ui.shell import page_named

_VIEWS = {
    "Overview": show_overview,
    "Map": show_map,
    "Evaluate": show_evaluation,
    "Grow": show_growth,
    "Audit": show_audit,
    "Compare": show_comparison,
    "Repair": show_repair,
}
_BUILD = "Build"


def show_banks_page() -> None:
    """Draw the page."""
    link = opening_link()
    if link.get("view") == "Model at a glance":
        subject = {"subject": link[SHELF_KEY]} if SHELF_KEY in link else {}
        st.switch_page(page_named("model"), query_params={"about": "At a glance", **subject})
    st.title("What is in this bank, and does it help?", anchor=False)
    st.caption(
        "A bank holds typical inputs, called prototypes, with rules worked out ahead of time. A "
        "new input borrows the rule of its nearest prototype, and so needs fewer model evaluations."
    )
    bank_place = st.container()
    view = st.segmented_control(
        "View",
        [*_VIEWS, _BUILD],
        default="Overview",
        required=True,
        key="view",
        bind="query-params",
        label_visibility="collapsed",
    )
    bar = bank_place.container(horizontal=True, vertical_alignment="bottom")
    with bank_place:
        shelved = choose_shelved(bar, "Bank", SHELF_KEY)
    if shelved:
        with bar:
            offer_use(shelved)
    link_place = st.container()
    if view != _BUILD and (lacking := [own.title for own in all_own() if bank_of(own) is None]):
        with bank_place.container(horizontal=True, vertical_alignment="center"):
            st.text(f"There is no bank yet for {lacking[0]}.")
            st.button("Build one", on_click=st.session_state.update, args=({"view": _BUILD},))
    if view == _BUILD:
        show_build(shelved)
    elif shelved:
        _VIEWS[view](shelved)
    with link_place:
        warn_of_ignored(link, {})
