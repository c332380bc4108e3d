"""What the pages share whose inputs are made of parts that can be hidden: texts and pictures."""

from typing import Protocol

from markupsafe import Markup

from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.explainers.text import TextExplainer
from fastanchors_core.own.loaded import Workspace
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions
from fastanchors_core.ui.domain_page import Case, Request
from fastanchors_core.ui.parts.flips import show_flips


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
