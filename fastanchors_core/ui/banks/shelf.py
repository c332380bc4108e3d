"""The banks and models that a visitor can choose from. Only a model is ever slow to load."""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.bank.file_format import write_bank
from fastanchors_core.demo.common import refreshed_bank_path
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.inspection.overview import real_data
from fastanchors_core.inspection.reports import Overview
from fastanchors_core.plots.words import counted
from fastanchors_core.ui.own.state import all_own, bank_of, keep_bank, own_for
from fastanchors_core.ui.runtime.memory import remembered, remembered_last
from fastanchors_core.ui.text import literal
from fastanchors_core.ui.widgets import kept_upload
from fastanchors_core.workspace.demos import BANKED_DEMOS, DEMOS, Listing
from fastanchors_core.workspace.workspace import Workspace

SHELF_KEY = "inspect"
_UPLOAD = "Upload"
_MADE = "made-banks"
_MOST_MADE = 6


@dataclass(frozen=True)
class Shelved:
    """A bank, and the model that it was made for, if that is known."""

    title: str
    bank: RuleBank
    demo: Listing | None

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


def shipped_bank(demo: Listing) -> RuleBank:
    """The bank that the demo's own page uses: the shipped one, or its refreshed copy."""
    assert demo.bank_path is not None
    with suppress(FastAnchorsError):
        if demo.domain == "tabular" and (copy := refreshed_bank_path(demo.bank_path)).exists():
            return _bank_at(copy)
    return _bank_at(demo.bank_path)


def own_listings() -> list[Listing]:
    """The visitor's data, to list beside the demos."""
    return [Listing.of(own) for own in all_own()]


def choose_shelved(
    place: DeltaGenerator, label: str, key: str, beside: Shelved | None = None
) -> Shelved | None:
    """Draw a choice of all banks, which is kept in the link, or of the others of one's domain."""
    domain = beside.domain if beside else ""
    yours = {
        o.title: Shelved(o.title, bank, Listing.of(o)) for o in all_own() if (bank := bank_of(o))
    }
    made: dict[str, Shelved] = yours | st.session_state.get(_MADE, {})
    shipped = {demo.title: demo for demo in BANKED_DEMOS if domain in ("", demo.domain)}
    titles = [*shipped, *(t for t, one in made.items() if domain in ("", one.domain)), _UPLOAD]
    first = titles.index(next(iter(yours))) if yours and not domain else 0
    title = place.selectbox(
        label,
        [title for title in titles if not beside or title != beside.title],
        None if domain else first,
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
        upload.name,
        remembered_last(f"{key}-bank", upload.file_id, lambda: RuleBank.load(upload)),
        None,
    )


def choose_subject(shelved: Shelved) -> Listing:
    """Draw the choice of the model to try the bank on."""
    known: list[Listing] = [*own_listings(), *filter(None, [shelved.demo]), *DEMOS]
    subjects = {one.key: one for one in known if one.domain == shelved.domain}
    name = shelved.bank.provenance.model_name
    alike = (
        d
        for d in BANKED_DEMOS
        if d.key in subjects and shipped_bank(d).provenance.model_name == name
    )
    own = own_for(shelved.domain)
    usual = shelved.demo or (own and Listing.of(own)) or next(alike, next(iter(subjects.values())))

    titles = {
        key: (one.model_title if one.is_demo else one.title)
        + (" (the bank's own)" if one == shelved.demo else "")
        for key, one in subjects.items()
    }
    key = st.selectbox(
        "Model",
        list(subjects),
        list(subjects).index(usual.key),
        format_func=titles.__getitem__,
        key=f"model-for-{hash(shelved.bank)}",
        persist_state="page",
        width=340,
    )
    if shelved.demo not in (None, subjects[key]):
        st.badge("Not the model that this bank was built for", color="orange")
    return subjects[key]


@st.cache_resource(show_spinner="Loading the model. The first time, it is trained or downloaded…")
def _opened(title: str) -> Workspace:
    return next(demo for demo in DEMOS if demo.title == title).open()


def open_demo(demo: Listing, bank: RuleBank | None = None) -> Workspace:
    """The model and its inputs, checked against the bank that it is to meet."""
    opened = _opened(demo.title) if demo.is_demo else demo.open()
    try:
        if bank is not None:
            opened.explainer.bank_mismatch(bank)
    except FastAnchorsError as error:
        raise FastAnchorsError(
            f"{error} Load its data and model on the page “Your data”."
        ) from error
    return opened


def offer_new_bank(bank: RuleBank, origin: str, demo: Listing) -> None:
    """Put a bank that was made here on the shelf, and offer it as a file."""
    made: dict[str, Shelved] = st.session_state.setdefault(_MADE, {})
    title = next((title for title, one in made.items() if one.bank is bank), None)
    if title is None:
        number = st.session_state["banks-made"] = st.session_state.get("banks-made", 0) + 1
        title = f"New {number} ({origin}): {demo.model_title}"
        made[title] = Shelved(title, bank, demo)
        if demo in own_listings() and bank_of(demo.open()) is None:
            keep_bank(demo.open(), bank)
        for old in list(made)[:-_MOST_MADE]:
            del made[old]
    st.success(f"The new bank has {counted(len(bank), 'prototype')}. Download it to keep it.")

    with st.container(horizontal=True):
        offer_download(bank, f"{origin}.bank")
        change = {SHELF_KEY: title, "view": "Overview"}
        st.button("Inspect it", on_click=st.session_state.update, args=(change,))


def offer_download(bank: RuleBank, name: str) -> None:
    """A button that saves the bank."""

    def content() -> bytes:
        write_bank(bank, file := io.BytesIO())
        return file.getvalue()

    st.download_button("Download", content, name, icon=":material/download:", on_click="ignore")
    st.caption(literal(f"The file holds {real_data(bank)}."))
