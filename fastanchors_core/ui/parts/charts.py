"""Plotly charts on a page."""

from collections.abc import Callable

import plotly.graph_objects as go
import streamlit as st

CHART_CONFIG = {"displayModeBar": False}


def clickable_chart(figure: go.Figure, key: str, clicked: Callable[[float, float], None]) -> None:
    """A chart that reports the x and y of a clicked marker, before the page is drawn again."""
    state = st.session_state
    # A chart keeps its selection, so each click gets a new one; a second click would do nothing.
    chart_key = f"{key}-chart-{state.setdefault('chart-clicks', 0)}"

    def report() -> None:
        state["chart-clicks"] += 1
        for point in state[chart_key]["selection"]["points"][:1]:
            clicked(point["x"], point["y"])

    st.plotly_chart(
        figure, config=CHART_CONFIG, key=chart_key, on_select=report, selection_mode="points"
    )
