"""The page that every domain shares: input, answer, search, race and exports."""

from collections.abc import Callable

import streamlit as st

from fastanchors_core.plots import sections
from fastanchors_core.plots.markup import note
from fastanchors_core.plots.words import stress_line
from fastanchors_core.settings import Settings
from fastanchors_core.types import REAL_ROWS, Conditions
from fastanchors_core.ui.bank_links import link_to_prototype
from fastanchors_core.ui.explain.answer import AnswerPlaces, explain_live
from fastanchors_core.ui.explain.export import show_take_away
from fastanchors_core.ui.explain.protocol import DomainPage, Request
from fastanchors_core.ui.explain.race import RacePart
from fastanchors_core.ui.explain.rule_editor import measured, show_own_rule
from fastanchors_core.ui.explain.sidebar import choose_bank, choose_settings
from fastanchors_core.ui.links import opening_link, warn_of_ignored


def show_domain_page(open_page: Callable[[], DomainPage]) -> None:
    """Draw the page from the top, filling each part as soon as its content is known."""
    link = opening_link()
    page = open_page()
    workspace = page.workspace
    bank_place = st.sidebar.container()
    options, slow_motion = choose_settings(workspace.domain == "tabular")
    bank, bank_code, is_usual = choose_bank(page, bank_place, st.container())
    case = page.pick_input()
    warn_of_ignored(link, page.model_titles if workspace.is_demo else {})
    # Only now, because Streamlit forgets the upload or edits of a widget that is not drawn.
    Settings(**options)
    if case is None:
        return
    if case.own_bank and is_usual:
        bank, bank_code = case.own_bank()
    request = Request(workspace, page.check_samples, page.is_quick, case, bank, bank_code, options)
    race = RacePart(request)

    places = AnswerPlaces(request)
    result = explain_live(places, request, slow_motion)
    if result.borrowed and is_usual and not case.own_bank:
        with places.prototype_link:
            link_to_prototype(workspace, result.borrowed.prototype)
    with places.details:
        if result.lead.is_on_real_rows and result.lead.conditions:
            _offer_stress_test(request, result.lead.conditions)
        details = page.show_details(case, result)

    st.header("Race against vanilla Anchors", anchor="race", divider="gray")
    race_place = st.container()

    st.header("Examples", anchor="examples", divider="gray")
    basis = REAL_ROWS if result.lead.is_on_real_rows else ""
    st.caption(f"{sections.sampling_words(case.view, basis)} They count in no lane's cost.")
    check = measured(request, result.lead.conditions, "examples", result.lead.is_on_real_rows)
    examples = [("Examples", sections.examples(case.view, result, check))] if check else []
    for _, content in examples:
        st.html(content)

    st.header("Try your own rule", anchor="own-rule", divider="gray")
    show_own_rule(page, request, result, check)

    st.header("Take it away", anchor="take-away", divider="gray")
    show_take_away(page, request, result, lambda: [*details, *race.report(), *examples])
    page.show_more_exports(request)

    # The race comes last, so that drawing the page does not slow any lane down.
    with race_place:
        race.show()


def _offer_stress_test(request: Request, conditions: Conditions) -> None:
    is_on = st.toggle("Stress test: the same rule on overwritten rows", key="stress-test")
    if is_on and (check := measured(request, conditions, "stress-test", is_real=False)):
        st.html(note(stress_line(check)))
