"""What the visitor has loaded. Without any of their own, it is what the server was started with."""

from collections.abc import Callable

import streamlit as st

from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.types import DOMAINS
from fastanchors_core.ui.runtime.memory import forget_results
from fastanchors_core.ui.text import in_page_words, literal
from fastanchors_core.workspace.workspace import SERVED, Workspace

YOURS = "Yours"
_MOST_WARNINGS = 3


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
        st.session_state[f"own-{own.domain}"] = own
        st.session_state.pop(f"own-bank-{own.domain}", None)
        forget_results()


def keep_changed(own: Workspace) -> None:
    """The same data with another cut-off. Its bank stays."""
    st.session_state[f"own-{own.domain}"] = own


def unload(domain: str) -> None:
    """The pages of this domain go back to their demos."""
    for key in ("data", f"own-{domain}", f"own-bank-{domain}"):
        st.session_state.pop(key, None)
    forget_results()


def bank_of(own: Workspace) -> RuleBank | None:
    """The last one built for it, or else the one given with it."""
    bank: RuleBank | None = st.session_state.get(f"own-bank-{own.domain}", own.default_bank(False))
    return bank


def keep_bank(own: Workspace, bank: RuleBank) -> None:
    """Make it the bank that the pages use."""
    st.session_state[f"own-bank-{own.domain}"] = bank


def choose_data(
    domain: str, adjust: Callable[[Workspace], Workspace] = lambda own: own
) -> Workspace | None:
    """Where there is own data, draw the choice between it and the demo. None is the demo.

    `adjust` draws the controls that change the data before it is described.
    """
    own = own_for(domain)
    if own is None:
        return None
    choice = st.sidebar.segmented_control(
        "Data", [YOURS, "Demo"], default=YOURS, required=True, key="data", bind="query-params"
    )
    if choice != YOURS:
        return None
    own = adjust(own)
    st.caption(literal(own.about))
    for warning in own.warnings[:_MOST_WARNINGS]:
        st.warning(literal(in_page_words(warning)))
    if own.notes:
        with st.sidebar.expander(f"How it was read ({len(own.notes)})"):
            st.text(in_page_words("\n\n".join(own.notes)))
    return own
