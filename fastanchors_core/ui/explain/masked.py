"""What the pages share whose inputs are made of parts that can be hidden: texts and pictures."""

from collections.abc import Callable, Sequence
from typing import Protocol

import streamlit as st
from markupsafe import Markup

from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.explainers.text import TextExplainer
from fastanchors_core.plots.markup import tag
from fastanchors_core.results import Explanation
from fastanchors_core.types import Condition, Conditions, ProgressCallback
from fastanchors_core.ui.explain.protocol import Case, Request
from fastanchors_core.ui.runtime.tasks import awaited, is_asked_for
from fastanchors_core.workspace.workspace import Workspace


def show_flips(
    model_key: str,
    case: Case,
    result: Explanation,
    find: Callable[[ProgressCallback], Sequence[Condition]],
) -> list[tuple[str, Markup]]:
    """Draw the parts that flip the prediction alone, and the prediction with none kept."""
    part = case.view.feature
    key = model_key, case.key
    if case.is_large and not is_asked_for("flips", key, f"Hide each {part} in turn"):
        return []
    flips = awaited("flips", key, f"Hiding each {part} in turn", find)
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


class Picker(Protocol):
    """The controls that choose the input."""

    @property
    def explainer(self) -> TextExplainer | ImageExplainer:
        """For the inputs that it picks."""

    def pick(self) -> Case | None:
        """Draw the controls and return the input that they point at."""


class MaskedPage:
    """All of a `DomainPage` but `edit_rule`."""

    def __init__(self, workspace: Workspace, picker: Picker) -> None:
        self.workspace, self._picker = workspace, picker

    def pick_input(self) -> Case | None:
        return self._picker.pick()

    def show_details(self, case: Case, result: Explanation) -> list[tuple[str, Markup]]:
        explainer = self._picker.explainer
        return show_flips(
            self.workspace.key,
            case,
            result,
            lambda report: explainer.flips(case.x, progress=report),
        )

    def rule_exports(self, conditions: Conditions) -> list[tuple[str, str, str]]:
        return []

    def show_more_exports(self, request: Request) -> None:
        """There are none."""
