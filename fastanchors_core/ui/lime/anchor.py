"""The row's anchor, beside LIME's first columns."""

import streamlit as st

from fastanchors_core.lime.comparing import Compared
from fastanchors_core.plots import sections
from fastanchors_core.plots.lime.sections import beside_anchor
from fastanchors_core.plots.views.tabular import RowView
from fastanchors_core.results import Explanation
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.lime.inputs import Choice
from fastanchors_core.ui.runtime.tasks import awaited


def show_anchor(choice: Choice, lime: Compared, most: int, seed: int) -> None:
    """Search for the anchor, and draw both."""
    st.caption(
        f"LIME ({lime.setting.title}) says how far each column moves the score. An anchor says "
        "which conditions are enough to hold the prediction, and how surely."
    )

    def search(report: ProgressCallback) -> Explanation:
        for event in choice.workspace.explainer.stream(choice.frame, seed=seed):
            report(0, 1)
            last = event
        assert isinstance(last, Explanation)
        return last

    anchor = awaited(
        "lime-anchor", (choice.workspace.key, choice.number, seed), "Searching", search
    )
    if anchor:
        left, right = st.columns([2, 3], gap="large")
        left.html(sections.answer(RowView({}), anchor))
        right.html(beside_anchor(lime.explanation, anchor, most))
