"""The paper's Figure 1 and Table 1: recorded, or run again."""

from collections.abc import Callable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.demo.lime_paper import PUBLISHED, reproduce
from fastanchors_core.demo.recorded import recorded
from fastanchors_core.plots.lime.charts import dimensions_chart
from fastanchors_core.plots.lime.sections import beside_published
from fastanchors_core.types import Json
from fastanchors_core.ui.runtime.tasks import awaited
from fastanchors_core.ui.widgets import CHART_CONFIG

_RUN = "lime-paper-run"  # the seed and the number of the run that the visitor asked for


def show_paper(seed: int) -> Callable[[], None]:
    """Draw the recorded run, and return what replaces it with the visitor's own, if any."""
    st.caption(
        "From “The metric-aware kernel-width choice for LIME” (Barrera-Vicent, Paluzo-Hidalgo and "
        "Gutiérrez-Naranjo, 2023). We explain a forest on every test row, with 5,000 samples "
        "and 10 repeats. The table and row above play no part."
    )
    place, record = st.empty(), recorded("lime")
    _draw(place.container(), record, f"Recorded with our code on {record['environment']['date']}")
    asked = st.session_state.get(_RUN)
    st.button(
        "Run them again",
        icon=":material/replay:",
        help="With the seed in the sidebar. It takes a few minutes.",
        on_click=st.session_state.update,
        args=({_RUN: (seed, asked[1] + 1 if asked else 0)},),
    )
    progress = st.container()

    def finish() -> None:
        if not asked:
            return
        with progress:
            run = awaited(
                "lime-paper", asked, "Both experiments", lambda told: reproduce(told, asked[0])
            )
        if run:
            _draw(place.container(), run, "Run here")

    return finish


def _draw(place: DeltaGenerator, run: Json, origin: str) -> None:
    left, right = place.columns(2, gap="large")
    left.subheader("Figure 1: stability on synthetic tables", anchor=False)
    left.plotly_chart(dimensions_chart(run["figure_1"]), config=CHART_CONFIG, key=origin)
    right.subheader("Table 1: breast cancer", anchor=False)
    right.html(beside_published(run["table_1"], PUBLISHED))
    place.caption(f"{origin}, with seed {run['seed']}. The paper prints no numbers for Figure 1.")
