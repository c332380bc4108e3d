"""The banks and models that a visitor can choose from. Only a model is ever slow to load."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from weakref import WeakKeyDictionary

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.bank.file_format import write_bank
from fastanchors_core.demo.common import refreshed_bank_path
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.inspection.overview import real_data
from fastanchors_core.inspection.reports import Overview
from fastanchors_core.plots.words import counted
from fastanchors_core.ui.own.state import all_own
from fastanchors_core.ui.runtime.desk import MADE_BANKS, desk_of, has_just_arrived
from fastanchors_core.ui.runtime.memory import remembered_last
from fastanchors_core.ui.text import literal
from fastanchors_core.ui.widgets import kept_upload
from fastanchors_core.workspace.demos import BANKED_DEMOS, DEMOS, Listing
from fastanchors_core.workspace.workspace import Workspace

SHELF_KEY = "inspect"
BANK_SEEN = "bank-seen-{}"  # the title of the bank in use when a domain's page last looked
_UPLOAD = "Upload"
_NEWLY_IN_USE = "newly-in-use"
_MOST_MADE = 6  # beside those that are in use
_overviews: WeakKeyDictionary[RuleBank, Overview] = WeakKeyDictionary()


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
        """Made once, and kept for as long as the bank is."""
        if self.bank not in _overviews:
            _overviews[self.bank] = self.bank.overview()
        return _overviews[self.bank]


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
    given = {
        own.title: Shelved(own.title, bank, Listing.of(own))
        for own in all_own()
        if (bank := own.default_bank(False))
    }
    made: dict[str, Shelved] = given | st.session_state.get(MADE_BANKS, {})
    if not beside and has_just_arrived():
        in_use = st.session_state.pop(_NEWLY_IN_USE, None)
        if in_use in made and key not in st.query_params:
            st.session_state[key] = in_use
    shipped = {demo.title: demo for demo in BANKED_DEMOS if domain in ("", demo.domain)}
    titles = [*shipped, *(t for t, one in made.items() if domain in ("", one.domain)), _UPLOAD]
    first = titles.index(next(iter(given))) if given and not domain else 0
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


def _subjects(shelved: Shelved) -> dict[str, Listing]:
    known: list[Listing] = [*own_listings(), *filter(None, [shelved.demo]), *DEMOS]
    return {one.key: one for one in known if one.domain == shelved.domain}


def usual_subject(shelved: Shelved) -> Listing:
    """The model that the bank is for or, for a file, the likeliest."""
    subjects, theirs = _subjects(shelved), shelved.bank.provenance
    using = (one for one in subjects.values() if desk_of(one).bank is shelved.bank)
    shipped = (
        {d: shipped_bank(d).provenance for d in BANKED_DEMOS if d.key in subjects}
        if not shelved.demo
        else {}
    )
    same = (d for d, ours in shipped.items() if ours.model_fingerprint == theirs.model_fingerprint)
    alike = (d for d, ours in shipped.items() if ours.model_name == theirs.model_name)
    own = (one for one in subjects.values() if not one.is_demo)
    return shelved.demo or next(chain(using, same, own, alike, subjects.values()))


def choose_subject(shelved: Shelved) -> Listing:
    """Draw the choice of the model to try the bank on."""
    subjects, usual = _subjects(shelved), usual_subject(shelved)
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
        persist_state="session",
        width=340,
    )
    if shelved.demo is None:
        st.caption(
            literal(f"The bank was built for the model {shelved.bank.provenance.model_name}.")
        )
    elif shelved.demo != subjects[key]:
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


def shelved_as(bank: RuleBank) -> Shelved | None:
    """Its place among those that were made or uploaded in this tab."""
    made: dict[str, Shelved] = st.session_state.get(MADE_BANKS, {})
    return next((one for one in made.values() if one.bank is bank), None)


def shelve(name: str, bank: RuleBank, subject: Listing | None) -> Shelved:
    """Keep a bank that was made or uploaded in this tab, under a title of its own."""
    made: dict[str, Shelved] = st.session_state.setdefault(MADE_BANKS, {})
    if known := shelved_as(bank):
        return known
    taken = {*made, *(one.title for one in (*own_listings(), *DEMOS)), _UPLOAD}
    titles = chain([name], (f"{name} ({number})" for number in count(2)))
    title = next(title for title in titles if title not in taken)
    in_use = {desk_of(one).bank_title for one in (*own_listings(), *DEMOS)}
    for old in [title for title in made if title not in in_use][: 1 - _MOST_MADE]:
        del made[old]
    return made.setdefault(title, Shelved(title, bank, subject))


def use_bank(subject: Listing | Workspace, shelved: Shelved) -> None:
    """Make it the bank that every page uses for this model."""
    desk = desk_of(subject)
    desk.bank, desk.bank_title, desk.is_bank_set_aside = shelved.bank, shelved.title, False
    st.session_state.pop(BANK_SEEN.format(subject.domain), None)
    st.session_state[_NEWLY_IN_USE] = shelved.title


def take_new_bank(origin: str, subject: Listing, bank: RuleBank) -> Shelved:
    """Shelve a bank that a job has made, and put it to use."""
    is_loaded = subject.is_demo or subject.open().family in {own.family for own in all_own()}
    shelved = shelve(f"{origin} for {subject.title}", bank, subject if is_loaded else None)
    if is_loaded:
        use_bank(subject, shelved)
    return shelved


def offer_use(shelved: Shelved) -> None:
    """Say for which model the bank is in use, or offer to use it."""
    subject = usual_subject(shelved)
    desk = desk_of(subject)
    is_its_own = shelved.title == subject.title
    in_use = None if desk.is_bank_set_aside else desk.bank
    if in_use is shelved.bank or (is_its_own and in_use is None):
        st.badge(literal(f"In use for {subject.title}"), color="green")
        return

    def use() -> None:
        if is_its_own:
            desk.bank, desk.bank_title = None, ""
        else:
            use_bank(subject, shelve(shelved.title, shelved.bank, shelved.demo))

    st.button(literal(f"Use it for {subject.title}"), on_click=use)


def offer_new_bank(new: Shelved) -> None:
    """Announce it, and offer it as a file."""
    size = counted(len(new.bank), "prototype")
    st.success(f"The new bank has {size}, and the pages now use it. Download it to keep it.")
    with st.container(horizontal=True):
        offer_download(new.bank, file_name(new.title))
        change = {SHELF_KEY: new.title, "view": "Overview"}
        st.button("Inspect it", on_click=st.session_state.update, args=(change,))


def file_name(title: str) -> str:
    """For a bank on the shelf."""
    return (
        title
        if title.endswith(".bank")
        else re.sub(r"\W+", "-", title).strip("-").lower() + ".bank"
    )


def offer_download(bank: RuleBank, name: str) -> None:
    """A button that saves the bank."""

    def content() -> bytes:
        write_bank(bank, file := io.BytesIO())
        return file.getvalue()

    st.download_button("Download", content, name, icon=":material/download:", on_click="ignore")
    st.caption(literal(f"The file holds {real_data(bank)}."))
