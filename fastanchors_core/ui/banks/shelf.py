"""The banks and models that a visitor can choose from. Only a model is ever slow to load."""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.bank.file_format import write_bank
from fastanchors_core.bank.reports import Overview
from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.demo.cache import refreshed_bank_path
from fastanchors_core.demo.catalogue import BANKED_DEMOS, DEMOS, Demo, OpenDemo
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.plots.words import counted
from fastanchors_core.ui.parts.choosing import kept_upload
from fastanchors_core.ui.tasks import remembered

SHELF_KEY = "inspect"
_UPLOAD = "Upload"
_MADE = "made-banks"
_MOST_MADE = 6


@dataclass(frozen=True)
class Shelved:
    """A bank, and the demo that it was made for, if that is known."""

    title: str
    bank: RuleBank
    demo: Demo | None

    @property
    def domain(self) -> str:
        """The kind of its inputs."""
        return self.bank.provenance.domain

    @property
    def overview(self) -> Overview:
        """Made once per visitor."""
        return remembered("overview", self.bank, self.bank.overview)


@st.cache_resource(show_spinner="Opening the bank…", max_entries=12)
def _bank_at(path: Path) -> RuleBank:
    return RuleBank.load(path)


def shipped_bank(demo: Demo) -> RuleBank:
    """The bank that the demo's own page uses: the shipped one, or its refreshed copy."""
    with suppress(FastAnchorsError):
        if demo.domain == "tabular" and (copy := refreshed_bank_path(demo.bank_path)).exists():
            return _bank_at(copy)
    return _bank_at(demo.bank_path)


def choose_bank(place: DeltaGenerator, label: str, key: str, domain: str = "") -> Shelved | None:
    """Draw a choice of banks: of any domain and kept in the link, or of one domain."""
    made: dict[str, Shelved] = st.session_state.get(_MADE, {})
    shipped = {demo.title: demo for demo in BANKED_DEMOS if domain in ("", demo.domain)}
    titles = [*shipped, *(t for t, one in made.items() if domain in ("", one.domain)), _UPLOAD]
    title = place.selectbox(
        label,
        titles,
        None if domain else 0,
        key=key,
        bind=None if domain else "query-params",
        width=340,
    )
    if title is None or title in made:
        return made.get(title or "")
    if title in shipped:
        return Shelved(title, shipped_bank(shipped[title]), shipped[title])
    upload = kept_upload("A bank file", f"{key}-file")
    if upload is None:
        return None
    return Shelved(
        upload.name, remembered("bank", upload.file_id, lambda: RuleBank.load(upload)), None
    )


def choose_model(shelved: Shelved) -> Demo:
    """Draw the choice of the model to try the bank on."""
    demos = [demo for demo in DEMOS if demo.domain == shelved.domain]
    name = shelved.bank.provenance.model_name
    alike = (
        d for d in demos if d in BANKED_DEMOS and shipped_bank(d).provenance.model_name == name
    )
    own = shelved.demo or next(alike, demos[0])
    demo: Demo = st.selectbox(
        "Model",
        demos,
        demos.index(own),
        format_func=lambda one: one.model_title + " (the bank's own)" * (one == shelved.demo),
        key=f"model-for-{hash(shelved.bank)}",
        persist_state="page",
        width=340,
    )
    if shelved.demo not in (None, demo):
        st.badge("Not the model that this bank was built for", color="orange")
    return demo


@st.cache_resource(show_spinner="Loading the model. The first time, it is trained or downloaded…")
def _opened(title: str) -> OpenDemo:
    return next(demo for demo in DEMOS if demo.title == title).open()


def open_demo(demo: Demo, bank: RuleBank | None = None) -> OpenDemo:
    """The demo's model, checked against the bank that it is to meet."""
    opened = _opened(demo.title)
    try:
        if bank is not None:
            opened.explainer.bank_mismatch(bank)
    except FastAnchorsError as error:
        raise FastAnchorsError(
            f"{error} This page has only the demo's models. With your own, use `fastanchors bank`."
        ) from error
    return opened


def offer_new_bank(bank: RuleBank, origin: str, demo: Demo) -> None:
    """Put a bank that was made here on the shelf, and offer it as a file."""
    made: dict[str, Shelved] = st.session_state.setdefault(_MADE, {})
    title = next((title for title, one in made.items() if one.bank is bank), None)
    if title is None:
        number = st.session_state["banks-made"] = st.session_state.get("banks-made", 0) + 1
        title = f"New {number} ({origin}): {demo.model_title}"
        made[title] = Shelved(title, bank, demo)
        for old in list(made)[:-_MOST_MADE]:
            del made[old]
    st.success(f"The new bank has {counted(len(bank), 'prototype')}. Download it to keep it.")

    def content() -> bytes:
        write_bank(bank, file := io.BytesIO())
        return file.getvalue()

    with st.container(horizontal=True):
        name, icon = f"{demo.kind}-{origin}.bank", ":material/download:"
        st.download_button("Download", content, name, icon=icon, type="primary", on_click="ignore")
        change = {SHELF_KEY: title, "view": "Overview"}
        st.button("Inspect it", on_click=st.session_state.update, args=(change,))
