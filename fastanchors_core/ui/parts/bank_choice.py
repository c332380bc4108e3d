"""Which bank the page uses: the pretrained one, the visitor's own, or none."""

import threading
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.own.demos import usable_bank
from fastanchors_core.own.loaded import Workspace
from fastanchors_core.ui.domain_page import DomainPage
from fastanchors_core.ui.memory import remembered, remembered_last
from fastanchors_core.ui.own.bank import OWN_BANK_FILE, own_bank
from fastanchors_core.ui.own.state import YOURS, own_for
from fastanchors_core.ui.tasks import Task
from fastanchors_core.ui.text import literal

_starting = threading.Lock()


def choose_bank(
    page: DomainPage, controls: DeltaGenerator, messages: DeltaGenerator
) -> tuple[RuleBank | None, str, bool]:
    """The bank, its `Request.bank_code`, and whether it is the usual one for this model.

    An unusable one is reported and left out.
    """
    workspace, is_demo = page.workspace, page.workspace.is_demo
    choice = controls.selectbox(
        "Rule bank",
        ["Pretrained" if is_demo else YOURS, "None", "Upload"],
        help="Rules worked out ahead of time for typical inputs, called prototypes.",
        key="bank" if is_demo else "own_bank",
        bind="query-params",
    )
    try:
        if choice == "Upload" and (upload := controls.file_uploader("Bank file")):
            bank = remembered_last("bank", upload.file_id, lambda: RuleBank.load(upload))
            workspace.explainer.bank_mismatch(bank)
            return bank, f"RuleBank.load({upload.name!r})" if is_demo else upload.name, False
        if choice not in ("None", "Upload"):
            if is_demo:
                return *pretrained(workspace, messages, page.bank_notice), True
            own = own_for(workspace.domain)  # as loaded, whatever superpixels the page has set
            assert own is not None
            return own_bank(own, controls, messages), OWN_BANK_FILE, True
    except FastAnchorsError as error:
        messages.error(literal(f"{error} The page goes on without a bank."))
    return None, "None", False


@st.cache_resource(show_spinner=False)
def _loading() -> dict[tuple[str, Path], Task]:
    """Each model's bank is loaded, or refreshed, once for all visitors."""
    return {}


def pretrained(demo: Workspace, messages: DeltaGenerator, notice: str = "") -> tuple[RuleBank, str]:
    """A demo's bank and its `Request.bank_code`. A refresh shows its progress in `messages`."""
    skip_key, path = f"skip-refresh-{demo.key}", demo.bank_path
    assert path is not None
    if st.session_state.get(skip_key):
        bank = remembered("bank", path, lambda: RuleBank.load(path))
        return bank, "RuleBank.load(demo.shipped_bank_path)"

    def load(task: Task) -> None:
        task.post(usable_bank(demo, task.report))

    tasks, key = _loading(), (demo.key, path)
    with _starting:
        if key not in tasks or tasks[key].abandoned or tasks[key].failed:
            tasks[key] = Task(load)
    bar, button, offered = messages.empty(), messages.empty(), False
    for progress in tasks[key].watch():
        if progress and isinstance(progress[-1], float):
            bar.progress(
                progress[-1],
                "This machine trained a slightly different model, so the bank is being certified "
                "anew. This happens once and takes a few minutes.",
            )
            if not offered:
                button.button(
                    "Stop, and use its rules as starting points only",
                    on_click=st.session_state.update,
                    args=({skip_key: True},),
                )
                offered = True
        else:
            bar.caption(literal(notice))
    bar.empty()
    button.empty()
    return tasks[key].updates[-1], demo.bank_code
