"""The sidebar's choice of a bank: pretrained, the visitor's own, or none."""

import threading
from pathlib import Path

import streamlit as st

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.plots.words import counted
from fastanchors_core.ui.banks.jobs import USUAL_SIZES, bank_so_far, begun_count, offer_build
from fastanchors_core.ui.banks.shelf import BANK_SEEN, file_name, offer_download, shelve, use_bank
from fastanchors_core.ui.explain.protocol import DomainPage
from fastanchors_core.ui.own.state import YOURS, bank_of, own_for
from fastanchors_core.ui.runtime.desk import desk_of
from fastanchors_core.ui.runtime.jobs import Job, follow, job_for
from fastanchors_core.ui.runtime.memory import remembered, remembered_last
from fastanchors_core.ui.runtime.tasks import Task
from fastanchors_core.ui.text import literal
from fastanchors_core.workspace.demos import BANKED_DEMOS, Listing, usable_bank
from fastanchors_core.workspace.workspace import Workspace

_PRETRAINED, _NONE, _UPLOAD = "Pretrained", "None", "Upload"
_SO_FAR = "so-far.bank"
_starting = threading.Lock()


def choose_bank(page: DomainPage) -> tuple[RuleBank | None, str, str]:
    """The bank, its `Request.bank_code`, and its title on the Banks page, if it has one there.

    An unusable one is reported and left out.
    """
    workspace, state = page.workspace, st.session_state
    desk, key = desk_of(workspace), "bank" if workspace.is_demo else "own_bank"
    usual = [_PRETRAINED, *[YOURS] * bool(desk.bank)] if workspace.is_demo else [YOURS]
    # A bank that was put to use elsewhere, or for the model now chosen, takes over once.
    if state.get(seen := BANK_SEEN.format(workspace.domain), "") != desk.bank_title:
        state[seen] = desk.bank_title
        state[key] = usual[0] if desk.is_bank_set_aside else usual[-1]
    choice = st.selectbox(
        "Rule bank",
        [*usual, _NONE, _UPLOAD],
        help="Rules worked out ahead of time for typical inputs, called prototypes.",
        key=key,
        bind="query-params",
    )
    if choice in usual:
        desk.is_bank_set_aside = choice == _PRETRAINED
    try:
        if choice == _UPLOAD:
            _take_upload(workspace)
        elif choice == _PRETRAINED:
            shipped = (demo.title for demo in BANKED_DEMOS if demo.bank_path == workspace.bank_path)
            return *pretrained(workspace, page.bank_notice), next(shipped, "")
        elif choice == YOURS:
            return _yours(workspace)
    except FastAnchorsError as error:
        st.error(literal(f"{error} The page goes on without a bank."))
    return None, "None", ""


def _take_upload(workspace: Workspace) -> None:
    if upload := st.file_uploader("Bank file"):
        bank = remembered_last("bank", upload.file_id, lambda: RuleBank.load(upload))
        workspace.explainer.bank_mismatch(bank)
        use_bank(workspace, shelve(upload.name, bank, None))
        st.rerun()


def _yours(workspace: Workspace) -> tuple[RuleBank | None, str, str]:
    # As loaded, whatever units or superpixels the page has set.
    own = None if workspace.is_demo else own_for(workspace.domain)
    desk = desk_of(workspace)
    bank, title = bank_of(own) if own else desk.bank, desk.bank_title or workspace.title
    is_amiss = bank is not None and workspace.explainer.bank_mismatch(bank)
    if own and (bank is None or (own.origin and is_amiss)):
        count = begun_count(Listing.of(own)) or USUAL_SIZES[own.domain]
        about = f"Up to {count} prototypes. It can take minutes, and can be stopped and resumed."
        offer_build(Listing.of(own), count, "Build a bank", about)
    if bank is None:
        if own and (bank := bank_so_far(Listing.of(own))) is not None:
            st.caption(f"The page uses the {counted(len(bank), 'prototype')} built so far.")
            offer_download(bank, _SO_FAR)
            return bank, _SO_FAR, ""
        return None, "None", ""
    name = file_name(title)
    st.caption(literal(f"{title}, with {counted(len(bank), 'prototype')}."))
    if is_amiss and workspace.domain == "tabular":
        st.warning(
            literal(
                f"Its rules are only starting points, because {is_amiss}. “Repair” on the Banks "
                "page certifies them anew."
            )
        )
    offer_download(bank, name)
    return bank, f"RuleBank.load({name!r})" if workspace.is_demo else name, title


@st.cache_resource(show_spinner=False)
def _loading() -> dict[tuple[str, Path], Task]:
    """Each model's bank is loaded, or refreshed, once for all visitors."""
    return {}


def pretrained(demo: Workspace, notice: str = "") -> tuple[RuleBank, str]:
    """A demo's bank and its `Request.bank_code`. Until a refresh ends, it is the shipped one."""
    path = demo.bank_path
    assert path is not None
    tasks, key = _loading(), (demo.family, path)
    with _starting:
        if key not in tasks or tasks[key].error:
            tasks[key] = Task(lambda own: own.post((usable_bank(demo, own.report),)), lambda: True)
    loading, said = tasks[key], st.empty()
    for progress in loading.watch():
        if progress and isinstance(progress[-1], float):
            if job_for(key) is None:
                follow(key, Job("Certifying the bank anew", loading))
                st.rerun()  # the frame, which shows its progress, is drawn already
            said.caption(
                "This machine trained a slightly different model, so the bank is being certified "
                "anew, once. Until then, its rules are only starting points."
            )
            shipped = remembered("bank", path, lambda: RuleBank.load(path))
            return shipped, "RuleBank.load(demo.shipped_bank_path)"
        said.caption(literal(notice))
    said.empty()
    assert loading.result is not None
    return loading.result[0], demo.bank_code
