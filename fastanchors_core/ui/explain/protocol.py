"""What a domain gives the shared page skeleton."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from markupsafe import Markup

from fastanchors_core.explainers.base import Options
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.models.scorer import Score
from fastanchors_core.plots.views.base import View
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions, Label
from fastanchors_core.workspace.workspace import Workspace


@dataclass(frozen=True)
class Case:
    """The input on the page. `key` differs whenever the input does."""

    key: Hashable
    title: str
    x: Any
    view: View
    code: str  # a Python expression for `x` or, with own data, the flags that name it, if any do
    label: Label
    score: Score | None
    truth: Label | None
    is_large: bool = False  # so large that the race waits for its button on any model
    # Makes a bank, and its code, that stand in for the pretrained one.
    own_bank: Callable[[], tuple[RuleBank | None, str]] | None = None


@dataclass(frozen=True)
class Request:
    """Everything that decides the answer on the page."""

    workspace: Workspace
    check_samples: int
    is_quick: bool
    case: Case
    bank: RuleBank | None
    bank_code: str  # a Python expression or, with own data, the file's name
    options: Options

    @property
    def key(self) -> Hashable:
        """Equal for requests with the same answer."""
        return self.race_key, self.options["method"]

    @property
    def race_key(self) -> Hashable:
        """Equal for requests that differ at most in their method."""
        options = tuple(item for item in self.options.items() if item[0] != "method")
        return self.workspace.key, self.case.key, self.bank, options


class DomainPage(Protocol):
    """One domain's share of the page. Creating it draws the title and the model's settings."""

    workspace: Workspace
    model_titles: Mapping[str, str]  # of its demo
    check_samples: int  # how many samples a measurement for display can afford
    is_quick: bool  # whether the race may start by itself
    bank_notice: str  # shown while a demo's bank opens

    def pick_input(self) -> Case | None:
        """Draw the controls that choose, edit or upload the input."""

    def show_details(self, case: Case, result: Explanation) -> list[tuple[str, Markup]]:
        """Draw what only this domain can add to the answer, and return it for the report."""

    def edit_rule(self, case: Case, conditions: Conditions, key: str) -> Conditions:
        """Draw controls that start at this rule, and return the rule that they now make."""

    def rule_exports(self, conditions: Conditions) -> list[tuple[str, str, str]]:
        """The rule in other languages: a title, the language and the code."""

    def show_more_exports(self, request: Request) -> None:
        """Draw whatever else this domain lets the visitor take away."""
