"""The current rule, which every part follows: the answer, a rung or the visitor's own."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.plots import sections
from fastanchors_core.plots.markup import join, note, quiet, tag
from fastanchors_core.plots.words import counted, score_words
from fastanchors_core.results import Explanation, Measurement, ShortRule
from fastanchors_core.types import Conditions
from fastanchors_core.ui.explain.protocol import Request
from fastanchors_core.ui.runtime.desk import RuleChoice, desk_of
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.runtime.tasks import awaited
from fastanchors_core.ui.text import in_page_words

ANSWER, RUNG, OWN = "The answer", "A rung of the ladder", "Your own rule"
EARLIER = "Your earlier rule"
_CHOOSER = "current-rule"


@dataclass(frozen=True)
class NamedRule:
    """`found` is the result or its short rule, unless the visitor chose these conditions."""

    name: str
    conditions: Conditions
    is_real: bool
    found: Explanation | ShortRule | None = None


class Rules:
    """The rules for one input and its result."""

    def __init__(self, request: Request, result: Explanation, chooser: DeltaGenerator) -> None:
        self.request, self.result, self._chooser = request, result, chooser
        self._made = desk_of(request.workspace).rules
        self.choice = self._made.get(request.case.key, RuleChoice())

    @property
    def ladder_key(self) -> Hashable:
        """All that the ladder's rungs depend on."""
        request, options = self.request, self.request.options
        return request.workspace.key, request.case.key, options["precision"], options["delta"]

    @property
    def offered(self) -> dict[str, NamedRule]:
        """By name, the answer first."""
        result, choice = self.result, self.choice
        found = {ANSWER: result.lead}
        if result.short and result.leads_with_short:
            found["The search's longer rule"] = result
        elif result.short:
            found["The short rule"] = result.short
        rules = [NamedRule(n, one.conditions, one.is_on_real_rows, one) for n, one in found.items()]
        if rung := choice.rungs.get(self.ladder_key):
            rules.append(NamedRule(RUNG, rung.conditions, True))
        rules += [NamedRule(name, *own) for name, own in choice.own.items()]
        return {rule.name: rule for rule in rules}

    @property
    def current(self) -> NamedRule:
        """The one that the visitor picked."""
        offered = self.offered
        return offered.get(self.choice.picked or ANSWER, offered[ANSWER])

    def keep(self) -> RuleChoice:
        """The choice, which from now on outlasts this run."""
        return self._made.setdefault(self.request.case.key, self.choice)

    def show_chooser(self) -> None:
        """It stands in the same place in every part."""
        # Not `self`: Streamlit keeps a widget's callback after the data is replaced.
        state, made, key, choice = st.session_state, self._made, self.request.case.key, self.choice

        def pick() -> None:
            made.setdefault(key, choice).picked = state[_CHOOSER]

        state[_CHOOSER] = self.current.name
        with self._chooser.container(horizontal=True, vertical_alignment="center", width="content"):
            st.caption("Rule shown", width="content")
            st.selectbox(
                "Rule shown",
                list(self.offered),
                key=_CHOOSER,
                on_change=pick,
                label_visibility="collapsed",
                width=210,
            )

    def measured(self) -> Measurement | None:
        """The current rule on this input. If there is no measurement, `unmeasured` says why."""
        return self._check if isinstance(self._check, Measurement) else None

    def stress_tested(self) -> Measurement | None:
        """The current rule on overwritten rows, unless the visitor stops that."""
        return self._measure(is_stressed=True)

    def unmeasured(self) -> Markup:
        """Why the current rule has no figures."""
        cause = f" {self._check}" if isinstance(self._check, FastAnchorsError) else ""
        said = f"{self.current.name} has not been measured.{cause}"
        return note(in_page_words(said), warning=bool(cause))

    @cached_property
    def _check(self) -> Measurement | FastAnchorsError | None:
        """Once in a run, since it draws its own progress."""
        try:
            return self._measure(is_stressed=False)
        except FastAnchorsError as error:
            return error

    def _measure(self, is_stressed: bool) -> Measurement | None:
        request, rule = self.request, self.current
        workspace, case, seed = request.workspace, request.case, request.options["seed"]
        is_real = rule.is_real and not is_stressed
        return awaited(
            "stress-test" if is_stressed else "measure",
            (workspace.key, case.key, frozenset(rule.conditions), seed, is_real),
            f"Measuring the rule on {request.check_samples:,} samples",
            lambda report: workspace.explainer.measure(
                case.x,
                rule.conditions,
                neighbourhood="real" if is_real else "auto",
                samples=request.check_samples,
                seed=seed,
                progress=report,
            ),
        )

    def drawn(self) -> Markup:
        """The current rule with its figures."""
        rule, result, case = self.current, self.result, self.request.case
        if rule.name == ANSWER:
            parts = [sections.answer(case.view, result)]
        elif isinstance(rule.found, ShortRule):
            parts = [sections.short_rule(case.view, rule.found, result)]
        elif rule.found:
            parts = [sections.searched_rule(case.view, result)]
        elif check := self.measured():
            parts = [sections.verdict(case.view, rule.name, rule.conditions, check, result.target)]
        else:
            parts = [self.unmeasured()]
        if case.score is not None and case.score.is_borderline:
            borderline = (
                f"The model decides narrowly ({score_words(case.score)}). Small changes flip it, "
                "so expect a narrow rule."
            )
            parts.append(note(tag("b", "", "Borderline prediction. "), borderline, warning=True))
        return join(parts)

    def show_name(self) -> None:
        """Say which rule a part's figures belong to, and on which rows it is counted."""
        rule, workspace = self.current, self.request.workspace
        chips = sections.rule_chips(self.request.case.view.phrases(rule.conditions))
        rows = ""
        if workspace.table is not None:
            meeting, every = (
                len(workspace.tabular.matching_rows(c)) for c in (rule.conditions, ())
            )
            kind = "training row" if workspace.is_demo else "reference row"
            rows = f" It is met by {meeting:,} of the {counted(every, kind)}."
        name = tag("b", "", f"{rule.name}: ")
        st.html(tag("p", "fa-current", name, chips or "no condition", quiet(rows)))

    def opened(self) -> dict[str, Markup]:
        """What the parts have shown of the current rule so far, by title, for the report."""
        return remembered("opened", (self.request.key, frozenset(self.current.conditions)), dict)
