"""What a visitor has made or chosen, by workspace. It lasts as long as the tab does."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.results import ShortRule
from fastanchors_core.types import Conditions
from fastanchors_core.workspace.deciding import CutOffChoice
from fastanchors_core.workspace.demos import Listing
from fastanchors_core.workspace.workspace import Workspace

MADE_BANKS = "made-banks"  # by title
_DESKS = "desks"
_PAGE = "present-page"
_LINK = "present-link"
_SET_ASIDE = "set-aside"
_KEYS_OF_SEVERAL_PAGES = ("input", "bank", "own_bank", "part", "predicted", "correctness")


@dataclass
class RuleChoice:
    """The visitor's rules for one input. `picked` names the current one, if not the answer."""

    picked: str | None = None
    rungs: dict[Hashable, ShortRule] = field(default_factory=dict)  # by the ladder that has it
    # Own rules by name, each with whether it is on real rows, as the rule was that it started from.
    own: dict[str, tuple[Conditions, bool]] = field(default_factory=dict)
    # The editor: how often it has started afresh, from which rule, and the rule that it last made.
    editing: tuple[int, Conditions, Conditions] = 0, (), ()


@dataclass
class Desk:
    """For one model and its data, whatever the cut-off, the units or the fill."""

    bank: RuleBank | None = None  # in use in place of the workspace's own
    bank_title: str = ""
    is_bank_set_aside: bool = False  # the visitor went back to the pretrained one
    cut_off: CutOffChoice | None = None  # the last sound one
    rules: dict[Hashable, RuleChoice] = field(default_factory=dict)  # by input
    edits: dict[Hashable, Row] = field(default_factory=dict)  # by row
    explained: dict[Hashable, Any] = field(default_factory=dict)  # rows that no bank has learnt
    last_input: dict[str, Any] = field(default_factory=dict)  # to show while another is refused


def desk_of(workspace: Workspace | Listing) -> Desk:
    """A demo's models share their rows, and so their edits."""
    desks: dict[str, Desk] = st.session_state.setdefault(_DESKS, {})
    shared = desks.setdefault(workspace.domain, Desk()) if workspace.is_demo else Desk()
    return desks.setdefault(_name(workspace), Desk(edits=shared.edits))


def _name(workspace: Workspace | Listing) -> str:
    if isinstance(workspace, Listing):
        return workspace.key if workspace.is_demo else workspace.open().family
    return f"{workspace.domain}-{workspace.demo_kind}" if workspace.is_demo else workspace.family


def key_for(workspace: Workspace, name: str) -> str:
    """A widget's key that belongs to this data."""
    return name if workspace.is_demo else f"{name}-{workspace.family}"


def lasting(workspace: Workspace, name: str) -> dict[str, Any]:
    """The options that keep a widget's value for this data, also while it is not drawn."""
    return {"key": key_for(workspace, name), "persist_state": "session"}


def clear_desk(own: Workspace) -> None:
    """Let go of all that belongs to this data."""
    state = st.session_state
    state.get(_DESKS, {}).pop(own.family, None)
    for title, shelved in (made := state.get(MADE_BANKS, {})).items():
        if shelved.demo and _name(shelved.demo) == own.family:
            made[title] = replace(shelved, demo=None)  # the bank stays, as if uploaded
    numbers = {"tabular": ("own_row",), "text": ("own_text",)}.get(own.domain, ())
    for key in [key for key in map(str, state) if own.family in key or key in numbers]:
        del state[key]


def turn_to(page: str) -> None:
    """Note the page. Streamlit would hand a value on to another page's widget of the same key."""
    state, link = st.session_state, st.query_params
    left = state.get(_PAGE, (page, False))[0]
    state[_PAGE] = page, _PAGE not in state or left != page
    if left != page:
        if context := get_script_run_ctx():
            # On Back, Streamlit strikes the keys that both pages have from the link, and would
            # then reset their widgets. So the page opens as it does from the menu.
            context.is_history_navigation = False
        aside = state.setdefault(_SET_ASIDE, {})
        aside[left] = {
            key: (state.pop(key), state[_LINK].get(key))
            for key in _KEYS_OF_SEVERAL_PAGES
            if key in state
        }
        for key, (value, spelling) in aside.get(page, {}).items():
            if key not in link:
                state[key] = value
                if spelling:  # Back and a reload read the address, which a new widget leaves alone
                    link[key] = spelling
    state[_LINK] = link.to_dict()


def has_just_arrived() -> bool:
    """Whether the last run drew another page, or none."""
    return bool(st.session_state[_PAGE][1])
