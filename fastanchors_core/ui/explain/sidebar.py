"""The sidebar's settings, and its choice of a bank: pretrained, the visitor's own, or none."""

import threading
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.base import Options
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.settings import EFFORT_LEVELS, METHODS, NEIGHBOURHOODS, Settings
from fastanchors_core.types import NeighbourhoodChoice
from fastanchors_core.ui.explain.protocol import DomainPage
from fastanchors_core.ui.own.bank import OWN_BANK_FILE, own_bank
from fastanchors_core.ui.own.state import YOURS, own_for
from fastanchors_core.ui.runtime.memory import remembered, remembered_last
from fastanchors_core.ui.runtime.tasks import Task
from fastanchors_core.ui.text import literal
from fastanchors_core.workspace.demos import usable_bank
from fastanchors_core.workspace.workspace import Workspace

_starting = threading.Lock()


def choose_settings(is_table: bool) -> tuple[Options, bool]:
    """The options for `explain`, and whether to pause after each step."""
    with st.sidebar:
        method = st.radio(
            "Method",
            METHODS,
            captions=[
                "Ours: certified rules",
                "Borrow, then vanilla's search",
                "Anchors as published",
            ],
            key="method",
            bind="query-params",
        )
        neighbourhood: NeighbourhoodChoice = "auto"
        if is_table:
            neighbourhood = st.radio(
                "Precision is measured on",
                NEIGHBOURHOODS,
                captions=[
                    "Real rows where they suffice",
                    "Real rows alone",
                    "Rows overwritten to meet the rule",
                ],
                key="neighbourhood",
                bind="query-params",
            )
        # No widget limits: a bad value, typed or in a link, gets the library's own message.
        precision = st.number_input(
            "Target precision (τ)",
            value=Settings.precision,
            step=0.01,
            format="%g",
            help="How often the prediction must hold under the rule. Higher means narrower rules.",
            key="precision",
            bind="query-params",
        )
        with st.expander("More settings"):
            effort = st.radio(
                "Effort",
                EFFORT_LEVELS,
                index=EFFORT_LEVELS.index(Settings.effort),
                horizontal=True,
                help="More effort gives “fast” wider rules on average, though not for every "
                "input. It changes neither the certificate nor a rule stored in the bank.",
                key="effort",
                bind="query-params",
            )
            delta = st.number_input(
                "Risk of a wrong certificate (δ)",
                value=Settings.delta,
                step=0.01,
                format="%g",
                key="delta",
                bind="query-params",
            )
            max_conditions = st.number_input(
                "Most conditions",
                min_value=1,
                value=None,
                placeholder="No limit",
                key="max_conditions",
                bind="query-params",
            )
            seed = st.number_input("Seed", min_value=0, key="seed", bind="query-params")
        slow_motion = st.toggle(
            "Slow motion",
            help="Pauses each new search after every step, for showing a class. The pauses are "
            "not counted in any time.",
            key="slow",
            bind="query-params",
        )
    options = Options(
        method=method,
        neighbourhood=neighbourhood,
        precision=precision,
        delta=delta,
        effort=effort,
        seed=seed,
        max_conditions=max_conditions,
    )
    if is_table:
        options["reasons"] = True
    return options, slow_motion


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
    skip_key, path = f"skip-refresh-{demo.family}", demo.bank_path
    assert path is not None
    if st.session_state.get(skip_key):
        bank = remembered("bank", path, lambda: RuleBank.load(path))
        return bank, "RuleBank.load(demo.shipped_bank_path)"

    def load(task: Task) -> None:
        task.post(usable_bank(demo, task.report))

    tasks, key = _loading(), (demo.family, path)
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
