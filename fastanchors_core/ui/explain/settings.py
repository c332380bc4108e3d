"""The sidebar's settings. One that is refused leaves the last sound one in force."""

from dataclasses import dataclass
from typing import Any, cast

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.base import Options
from fastanchors_core.settings import EFFORT_LEVELS, METHODS, NEIGHBOURHOODS, Settings
from fastanchors_core.types import NeighbourhoodChoice
from fastanchors_core.ui.text import literal

_SOUND = "sound-settings"


@dataclass(frozen=True)
class Chosen:
    """The controls' values, and beside each that can be wrong, a place for its error."""

    options: Options
    slow_motion: bool
    places: dict[str, DeltaGenerator]


def choose_settings(is_table: bool) -> Chosen:
    """Draw the controls."""
    places = {}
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
        places["method"] = st.container()
        places["precision"] = st.container()  # above, since the field is at the window's foot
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
        slow_motion = st.toggle(
            "Slow motion",
            help="Pauses each new search after every step, for showing a class. The pauses are "
            "not counted in any time.",
            key="slow",
            bind="query-params",
        )
        with st.expander("More settings"):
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
        places["delta"] = st.container()  # outside, since the expander may be closed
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
    return Chosen(options, slow_motion, places)


def usable_settings(chosen: Chosen, has_bank: bool) -> Options:
    """The options for `explain`."""
    given: dict[str, Any] = {**chosen.options}
    sound = st.session_state.setdefault(_SOUND, {})
    for name in ("precision", "delta"):
        try:
            Settings(**{name: given[name]})
            sound[name] = given[name]
        except FastAnchorsError as error:
            given[name] = sound.get(name, getattr(Settings, name))
            chosen.places[name].error(literal(f"{error} The page goes on with {given[name]:g}."))
    refusal = ""
    if given["method"] == "paper" and not has_bank:
        refusal = "“paper” borrows from a bank, so choose one under “Rule bank”."
    elif given["method"] != "fast" and given["neighbourhood"] == "real":
        refusal = "Only “fast” works on real rows alone, which is chosen under “More settings”."
    if refusal:
        given["method"] = "fast"
        chosen.places["method"].error(f"{refusal} The page goes on with “fast”.")
    return cast(Options, given)
