"""What the pages share whose inputs are made of parts that can be hidden: texts and pictures."""

from collections.abc import Sequence
from typing import Any, Protocol

import streamlit as st
from markupsafe import Markup

from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.explainers.text import TextExplainer
from fastanchors_core.plots.markup import join, tag
from fastanchors_core.plots.views.base import View
from fastanchors_core.results import Explanation
from fastanchors_core.types import Condition, Conditions
from fastanchors_core.ui.explain.protocol import Case, Request, Sections
from fastanchors_core.ui.runtime.tasks import awaited, is_asked_for
from fastanchors_core.workspace.workspace import Workspace


def _flips_line(view: View, flips: Sequence[Condition], rule: Conditions) -> Markup:
    if not flips:
        return tag("p", "", f"Hiding any one {view.feature} leaves the prediction as it is.")
    outside = sum(flip not in rule for flip in flips)
    left_out = tag("b", "", f" The rule shown leaves out {outside} of them.") if outside else ""
    listed = ", ".join(view.phrases(tuple(flips)))
    return join(
        [
            tag("p", "", f"Hiding just one of these flips it: {listed}.", left_out),
            view.draw(tuple(flips)),
        ]
    )


def _shown(title: str, content: Markup) -> Sections:
    st.subheader(title, anchor=False)
    st.html(content)
    return [(title, content)]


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

    def show_details(self, case: Case, result: Explanation, rule: Conditions) -> Sections:
        if result.masked_label is None:
            return []
        label = tag("span", "fa-label", result.masked_label)
        return _shown(
            f"With every {case.view.feature} hidden", tag("p", "", "The model predicts ", label)
        )

    def show_changes(self, case: Case, result: Explanation, rule: Conditions) -> Sections:
        part, key, explainer = (
            case.view.feature,
            (self.workspace.key, case.key),
            self._picker.explainer,
        )
        if case.is_large and not is_asked_for("flips", key, f"Hide each {part} in turn"):
            return []
        flips: Sequence[Condition] | None = awaited(
            "flips",
            key,
            f"Hiding each {part} in turn",
            lambda told: explainer.flips(case.x, progress=told),
        )
        if flips is None:
            return []
        return _shown(
            "Single changes that flip this prediction", _flips_line(case.view, flips, rule)
        )

    def rule_exports(self, name: str, conditions: Conditions) -> list[tuple[str, str, str]]:
        return []

    def more_files(self) -> list[tuple[str, Any, str]]:
        return []

    def show_more_exports(self, request: Request) -> None:
        """There are none."""
