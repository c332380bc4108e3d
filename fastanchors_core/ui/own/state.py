"""What the visitor has loaded. Without any of their own, it is what the server was started with."""

from collections.abc import Callable

import streamlit as st

from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.types import DOMAINS
from fastanchors_core.ui.runtime.desk import clear_desk, desk_of
from fastanchors_core.ui.runtime.memory import forget_results
from fastanchors_core.ui.text import in_page_words, literal
from fastanchors_core.workspace.workspace import SERVED, Workspace

YOURS = "Yours"
_MOST_WARNINGS = 3
_UPLOADED = "uploaded"  # in the link, so that a reload can say what is gone


def served(domain: str) -> Workspace | None:
    """What the command line gave, if it is of this domain."""
    return SERVED.own if SERVED.own and SERVED.own.domain == domain else None


def own_for(domain: str) -> Workspace | None:
    """The visitor's data of one domain."""
    own: Workspace | None = st.session_state.get(f"own-{domain}")
    return own or served(domain)


def all_own() -> list[Workspace]:
    """At most one per domain."""
    return [own for own in map(own_for, DOMAINS) if own]


def keep(own: Workspace) -> None:
    """Let it take the place of the visitor's earlier data of its domain, on every page."""
    st.session_state.pop("data", None)  # a choice of the demo ends here
    if own is not own_for(own.domain):
        unload(own.domain)
        st.session_state[f"own-{own.domain}"] = own


def keep_changed(own: Workspace) -> None:
    """The same data with another cut-off. Its bank stays."""
    st.session_state[f"own-{own.domain}"] = own


def unload(domain: str) -> None:
    """The pages of this domain go back to their demos."""
    st.session_state.pop("data", None)
    if own := st.session_state.pop(f"own-{domain}", None):
        clear_desk(own)
    forget_results()
    st.session_state["has-loaded"] = True


def bank_of(own: Workspace) -> RuleBank | None:
    """The one in use for it, or else the one given with it."""
    return desk_of(own).bank or own.default_bank(False)


def choose_data(
    domain: str, adjust: Callable[[Workspace], Workspace] = lambda own: own
) -> Workspace | None:
    """Where there is own data, draw the choice between it and the demo. None is the demo.

    `adjust` draws the controls that change the data before it is described.
    """
    own, state = own_for(domain), st.session_state
    was_uploaded = st.query_params.get(_UPLOADED) == "yes"
    choice = own and st.sidebar.segmented_control(
        "Data", [YOURS, "Demo"], default=YOURS, required=True, key="data", bind="query-params"
    )
    is_upload = choice == YOURS and own is not served(domain)
    if is_upload and not was_uploaded:
        st.query_params[_UPLOADED] = "yes"
    elif was_uploaded and not is_upload:
        if state.get("has-loaded"):
            del st.query_params[_UPLOADED]
        else:
            st.warning(
                "This link was for uploaded data, which lasts only until its tab is reloaded or "
                "closed. Upload it again on the page “Your data”. This is other data.",
            )
    if own is None or choice != YOURS:
        return None
    own = adjust(own)
    st.sidebar.caption(literal(own.about))
    for warning in own.warnings[:_MOST_WARNINGS]:
        st.warning(literal(in_page_words(warning)))
    if own.notes:
        with st.sidebar.expander(f"How it was read ({len(own.notes)})"):
            st.text(in_page_words("\n\n".join(own.notes)))
    return own
