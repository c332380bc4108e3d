"""The page that every domain shares: a bar of inputs, and one open part below it."""

from collections.abc import Callable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.ui.bank_links import link_to_prototype
from fastanchors_core.ui.explain.bank_choice import choose_bank
from fastanchors_core.ui.explain.current import Rules
from fastanchors_core.ui.explain.details import show_changes, show_details, show_examples
from fastanchors_core.ui.explain.export import show_export
from fastanchors_core.ui.explain.keeping import offer_keeping
from fastanchors_core.ui.explain.protocol import Case, DomainPage, Request
from fastanchors_core.ui.explain.race import show_race, stop_other_races
from fastanchors_core.ui.explain.rule_editor import show_own_rule
from fastanchors_core.ui.explain.settings import choose_settings, usable_settings
from fastanchors_core.ui.explain.stage import searched, show_stage
from fastanchors_core.ui.links import opening_link, warn_of_ignored
from fastanchors_core.ui.own.steps import reporting
from fastanchors_core.ui.runtime.desk import desk_of
from fastanchors_core.ui.text import in_page_words, literal
from fastanchors_core.ui.widgets import has_extra

SEARCH = "Search"
_OWN_RULE = "Own rule"
_PARTS: dict[str, Callable[[DomainPage, Rules], None]] = {
    SEARCH: show_stage,
    "Details": show_details,
    "What would change it": show_changes,
    "Race": show_race,
    "Examples": show_examples,
    _OWN_RULE: show_own_rule,
    "Export": show_export,
}


def show_domain_page(title: str, open_page: Callable[[], DomainPage], extra: str = "") -> None:
    """Draw the page, or say which extra it lacks. Only the open part is worked out."""
    with st.container(key="screen", gap="xsmall"):
        heading = st.container(key="heading", horizontal=True, vertical_alignment="center")
        heading.title(title, anchor=False)
        if not extra or has_extra(extra):
            _show_screen(open_page, heading.container(horizontal=True, width="content"))


def _show_screen(open_page: Callable[[], DomainPage], corner: DeltaGenerator) -> None:
    # With no gap between the two, a placeholder among the messages cannot move the stage.
    link, top = opening_link(), st.container(gap=None)
    messages = top.container(key="messages")
    with messages:
        page = open_page()
    workspace = page.workspace
    bank_place = st.sidebar.container()
    chosen = choose_settings(workspace.domain == "tabular")
    with bank_place:
        bank, bank_code, bank_title = choose_bank(page)
    with top.container(gap="xsmall"):
        case = _pick_input(page)
    bar = st.container(horizontal=True, vertical_alignment="center")
    part = bar.segmented_control(
        "Part",
        list(_PARTS),
        default=SEARCH,
        required=True,
        key="part",
        bind="query-params",
        label_visibility="collapsed",
        width="content",
    )
    with messages:
        warn_of_ignored(link, page.model_titles if workspace.is_demo else {})
    if case is None:
        return
    if case.own_bank and bank is not None and not desk_of(workspace).bank:
        with bank_place:
            (bank, bank_code), bank_title = case.own_bank(), ""
    options = usable_settings(chosen, has_bank=bank is not None)
    request = Request(workspace, page.check_samples, page.is_quick, case, bank, bank_code, options)
    stop_other_races(request)
    control, chooser = corner.empty(), corner.empty()
    body = st.container(key="stage" if part == SEARCH else "open-part").empty()
    with reporting(body):
        result = searched(request, chosen.slow_motion, control, body, is_staged=part == SEARCH)
        if result.borrowed and bank_title:
            with bar:
                link_to_prototype(workspace, bank_title, result.borrowed.prototype)
        with st.sidebar:
            offer_keeping(request)
        rules = Rules(request, result, chooser)
        if part != _OWN_RULE:  # there, the editor has its say first
            rules.show_chooser()
        with body if part == SEARCH else body.container():
            _PARTS[part](page, rules)


def _pick_input(page: DomainPage) -> Case | None:
    """An input that is refused leaves the last one in view."""
    workspace = page.workspace
    last = desk_of(workspace).last_input
    try:
        case = page.pick_input()
    except FastAnchorsError as error:
        case = last.get(workspace.key)
        still = f" The page still shows {case.name}." if case else ""
        st.error(literal(in_page_words(str(error)) + still))
    if case:
        last.clear()
        last[workspace.key] = case
    return case
