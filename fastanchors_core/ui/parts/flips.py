"""What the answer leaves out, for inputs made of parts."""

from collections.abc import Callable, Sequence

import streamlit as st
from markupsafe import Markup

from fastanchors_core.plots.markup import tag
from fastanchors_core.results import Explanation
from fastanchors_core.types import Condition, Report
from fastanchors_core.ui.domain_page import Case
from fastanchors_core.ui.parts.waiting import awaited


def show_flips(
    model_key: str, case: Case, result: Explanation, find: Callable[[Report], Sequence[Condition]]
) -> list[tuple[str, Markup]]:
    """Draw the parts that flip the prediction alone, and the prediction with none kept."""
    part = case.view.feature
    flips = awaited("flips", (model_key, case.key), f"Hiding each {part} in turn", find)
    if flips is None:
        return []
    said: list[object] = [f"Hiding any one {part} leaves the prediction as it is."]
    if flips:
        outside = sum(flip not in result.conditions for flip in flips)
        said = [f"Hiding just one of these flips it: {', '.join(case.view.phrases(tuple(flips)))}."]
        said += [tag("b", "", f" The rule leaves out {outside} of them.")] if outside > 0 else []
    shown = [("Single changes that flip this prediction", tag("p", "", *said))]
    if result.masked_label is not None:
        label = tag("span", "fa-label", result.masked_label)
        shown.append((f"With every {part} hidden", tag("p", "", "The model predicts ", label)))
    for place, (title, content) in zip(st.columns(2, gap="large"), shown, strict=False):
        place.subheader(title, anchor=False)
        place.html(content)
    return shown
