"""The search's settings in the sidebar. Each lives in the URL."""

import streamlit as st

from fastanchors_core.explainers.base import Options
from fastanchors_core.settings import EFFORT_LEVELS, METHODS, Settings


def choose_settings() -> tuple[Options, bool]:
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
        precision=precision,
        delta=delta,
        effort=effort,
        seed=seed,
        max_conditions=max_conditions,
    )
    return options, slow_motion
