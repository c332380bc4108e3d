"""The prototypes on a map and in a table, and one of them in detail."""

import numpy as np
import pandas as pd
import streamlit as st

from fastanchors_core.domains.image.stored import from_record
from fastanchors_core.inspection.reports import Evaluation
from fastanchors_core.plots.bank.charts import COLOURINGS, map_chart
from fastanchors_core.plots.bank.sections import prototype_card
from fastanchors_core.plots.views.image import thumbnail
from fastanchors_core.plots.words import counted, share
from fastanchors_core.settings import Settings
from fastanchors_core.support.text_columns import TEXT
from fastanchors_core.ui.bank_links import input_address, link_back
from fastanchors_core.ui.banks.evaluate import routed
from fastanchors_core.ui.banks.shelf import Shelved, choose_subject, open_demo
from fastanchors_core.ui.banks.tables import show_table
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.workspace.demos import Listing

_KEY = "prototype"
_LISTED = ("prototype", "picture", "label", "rule", "precision", "coverage", "inputs", "input")
_SERVED = ("link", "number", "label", "distance", "covered", "survived", "saved", "input")


def show_map(shelved: Shelved) -> None:
    """Without the test inputs, it needs no model."""
    link_back()
    bar, state = st.container(horizontal=True, vertical_alignment="bottom"), st.session_state
    last = len(shelved.bank) - 1
    rules = shelved.overview.prototypes
    is_telling = (rules["length"] > 0) & (rules["precision"] >= Settings.precision)
    widest = int(rules["coverage"].where(is_telling).fillna(0).argmax())
    if state.get(_KEY, 0) > last:  # it was chosen in a larger bank
        state[_KEY] = widest
    chosen = bar.number_input(
        "Prototype", 0, last, widest, key=_KEY, bind="query-params", persist_state="page", width=140
    )
    colouring = bar.segmented_control(
        "Colour by",
        list(COLOURINGS),
        default="Class",
        required=True,
        key="colour",
        bind="query-params",
    )
    is_quick = shelved.demo is not None and shelved.domain == "tabular"
    overlays = bar.toggle(
        "Test inputs", is_quick, key=f"overlay-{hash(shelved.bank)}", persist_state="session"
    )
    demo = report = None
    if overlays or colouring == "Use":
        with bar:
            demo = choose_subject(shelved)
        report = routed(shelved, demo)
    prototypes = report.prototypes if report else shelved.overview.prototypes
    left, right = st.columns([3, 2], gap="large")
    with left:
        inputs = report.inputs if report and overlays else None
        _show_chart(
            prototypes, inputs, colouring if report or colouring != "Use" else "Class", chosen
        )
        st.caption(
            "Click a prototype. Two dimensions show only "
            f"{share(min(shelved.overview.summary['map_share'], 1))} of how they vary, so "
            "neighbours here can be far apart."
        )
    right.subheader(f"Prototype {chosen}", anchor=False)
    right.html(prototype_card(shelved.bank, chosen))
    if report and demo:
        _show_served(report, demo, chosen)
    else:
        st.caption("Switch on the test inputs to see which of them this prototype serves.")
    _show_list(_with_pictures(prototypes, shelved), chosen)


def _show_chart(
    prototypes: pd.DataFrame, inputs: pd.DataFrame | None, colouring: str, chosen: int
) -> None:
    key = f"map-{chosen}"  # a new chart for each choice, or the old selection would dim the rest

    def choose() -> None:
        points = st.session_state[key]["selection"]["points"]
        for number in [point["customdata"] for point in points if "customdata" in point][:1]:
            st.session_state[_KEY] = int(number)

    chart = map_chart(prototypes, inputs, colouring, chosen)
    config = {"displaylogo": False}
    st.plotly_chart(chart, key=key, on_select=choose, selection_mode="points", config=config)


def _show_served(report: Evaluation, demo: Listing, chosen: int) -> None:
    served = report.inputs[report.inputs["prototype"] == chosen].rename(columns={"input": "number"})
    st.subheader(f"It serves {counted(len(served), 'test input')}", anchor=False)
    if served.empty:
        return
    numbers = served["number"].tolist()
    opened = open_demo(demo)
    served["number"] = places = opened.held_out[numbers]  # among all its inputs
    inputs = opened.at(places)
    if demo.domain == "image" and opened.ids is not None:
        names = opened.ids[places].tolist()
    elif isinstance(inputs, pd.DataFrame):
        names = [
            ", ".join(f"{n}: {v}" for n, v in row.items()) for row in inputs.to_dict("records")
        ]
    else:
        names = inputs
    links = [input_address(demo, n, name) for n, name in zip(numbers, names, strict=True)]
    show_table(served.assign(input=names, link=pd.array(links, "string")), _SERVED, height="auto")


def _show_list(prototypes: pd.DataFrame, chosen: int) -> None:
    st.subheader("All prototypes", anchor=False)
    words = st.text_input("Search their inputs, classes and rules", width=420).lower().split()
    listed = prototypes
    text = (listed["input"] + " " + listed["label"].astype(TEXT) + " " + listed["rule"]).str.lower()
    for word in words:
        listed = listed[text[listed.index].str.contains(word, regex=False)]
    key = f"prototypes-{chosen}-{hash(tuple(words))}"

    def choose() -> None:
        for place in st.session_state[key].selection.rows:
            st.session_state[_KEY] = int(listed["prototype"].iloc[place])

    st.caption(f"{counted(len(listed), 'prototype')}. Tick one to see it above.")
    ticked = {"selection": {"rows": np.flatnonzero(listed["prototype"] == chosen).tolist()}}
    options = {"on_select": choose, "selection_mode": "single-row", "selection_default": ticked}
    show_table(listed, _LISTED, key=key, **options)


def _with_pictures(prototypes: pd.DataFrame, shelved: Shelved) -> pd.DataFrame:
    if shelved.domain != "image":
        return prototypes
    pictures = (thumbnail(from_record(one.record).pixels) for one in shelved.bank.prototypes)
    return prototypes.assign(picture=remembered("thumbnails", shelved.bank, lambda: [*pictures]))
