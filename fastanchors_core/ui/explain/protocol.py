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

Sections = list[tuple[str, Markup]]  # of a report, each with its title


@dataclass(frozen=True)
class Case:
    """The input on the page. `key` differs whenever the input does."""

    key: Hashable
    title: str
    name: str  # the end of the title, such as "row 3"
    x: Any
    view: View
    code: str  # a Python expression for `x` or, with own data, the flags that name it, if any do
    label: Label
    score: Score | None
    truth: Label | None
    is_large: bool = False  # so large that the race waits for its button on any model
    imports: tuple[str, ...] = ()  # the lines that `code` needs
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
    """One domain's share of the page. Creating it draws the model's settings."""

    workspace: Workspace
    model_titles: Mapping[str, str]  # of its demo
    check_samples: int  # how many samples a measurement for display can afford
    is_quick: bool  # whether the race may start by itself
    bank_notice: str  # shown while a demo's bank opens

    def pick_input(self) -> Case | None:
        """Draw the controls that choose, edit or upload the input."""

    def show_details(self, case: Case, result: Explanation, rule: Conditions) -> Sections:
        """Draw what only this domain can add to the current rule, and return it for the report."""

    def show_changes(self, case: Case, result: Explanation, rule: Conditions) -> Sections:
        """The same for what would give the input another label."""

    def edit_rule(self, case: Case, conditions: Conditions, key: str) -> Conditions:
        """Draw controls that start at this rule, and return the rule that they now make."""

    def rule_exports(self, name: str, conditions: Conditions) -> list[tuple[str, str, str]]:
        """The rule of this name in other languages: a title, the language and the code."""

    def more_files(self) -> list[tuple[str, Any, str]]:
        """What that code needs: a label, the content or a function that makes it, and a name."""

    def show_more_exports(self, request: Request) -> None:
        """Draw whatever else this domain lets the visitor take away."""
