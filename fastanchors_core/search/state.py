"""One search's goal and findings, and how it asks the driver for model answers."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from fastanchors_core.events import Precision, Rival, Step
from fastanchors_core.search.bounds import estimate
from fastanchors_core.search.neighbourhood import Neighbourhood, Orders, Samples
from fastanchors_core.search.space import Rule
from fastanchors_core.types import BoolArray, Conditions, FloatArray, IntArray, Status

T = TypeVar("T")
_CANDIDATE_DRAWS = 40

# A search yields Samples and is sent, for each, whether the prediction held. The answer is cut
# short when the budget ends, and the next request is then the last. A Step gets no answer.
Search: TypeAlias = Generator[Samples | Step, Any, T]


@dataclass(frozen=True)
class Outcome:
    """The rule that a search ends with, and why it ended."""

    status: Status
    rule: Rule
    precision: Precision | None
    reason: str | None = None
    pinned: bool = False


@dataclass(frozen=True)
class Answered:
    """Samples, as levels, and whether the prediction held on each."""

    levels: IntArray
    agrees: BoolArray


@dataclass
class SearchState:
    """What is asked for, and what has been measured so far."""

    neighbourhood: Neighbourhood
    rng: np.random.Generator
    target: float
    delta: float
    max_conditions: int | None = None
    blank_agrees: bool = False  # whether the prediction is known to hold with every part hidden
    tallies: dict[Rule, tuple[int, int]] = field(default_factory=dict)
    history: list[Answered] | None = None  # every answer, if a list is given
    leading: Rule = ()  # the parts that move the model's scores most, the strongest first
    in_hand: Outcome | None = None  # a certified rule that the search is trying to better

    def allows(self, rule: Rule) -> bool:
        """Whether the rule is short enough."""
        return self.max_conditions is None or len(rule) <= self.max_conditions

    def ask(self, orders: Orders) -> Search[list[Answered]]:
        """Draw so many fresh samples under each rule, and have them answered in one request."""
        batch = self.neighbourhood.draw(orders, self.rng)
        agrees: BoolArray = yield batch
        return self._tallied(orders, self.neighbourhood.levels(batch.codes[: len(agrees)]), agrees)

    def ask_leads(self, orders: Orders) -> Search[tuple[IntArray, FloatArray]]:
        """The same for the label's lead on each sample, with their levels. No test counts these."""
        batch = replace(self.neighbourhood.draw(orders, self.rng), asks_leads=True)
        leads: FloatArray = yield batch
        levels = self.neighbourhood.levels(batch.codes[: len(leads)])
        self._tallied(orders, levels, leads > 0)
        return levels, leads

    def _tallied(self, orders: Orders, levels: IntArray, agrees: BoolArray) -> list[Answered]:
        answers, start = [], 0
        for rule, count in orders:
            part = Answered(levels[start : start + count], agrees[start : start + count])
            hits, draws = self.tallies.get(rule, (0, 0))
            self.tallies[rule] = (hits + int(part.agrees.sum()), draws + len(part.agrees))
            answers.append(part)
            start += count
        if self.history is not None:
            self.history += answers
        return answers

    def measured(self, rule: Rule) -> Precision | None:
        """What the samples drawn under this very rule say."""
        if not rule and self.neighbourhood.base_rate is not None:
            return Precision.exact(self.neighbourhood.base_rate)
        hits, draws = self.tallies.get(rule, (0, 0))
        return estimate(hits, draws, self.delta) if draws else None

    def best_so_far(self) -> Rule:
        """The allowed rule whose precision is most surely high."""
        scores: dict[Rule, float] = (
            {(): self.neighbourhood.base_rate} if self.neighbourhood.base_rate else {}
        )
        # A rule drawn only a few times was a probe close to the input, not a candidate.
        counts = (draws for rule, (_, draws) in self.tallies.items() if rule)
        enough = min(_CANDIDATE_DRAWS, max(counts, default=0))
        for rule, (hits, draws) in self.tallies.items():
            if draws >= max(enough, 1) and self.allows(rule):
                # Two imagined draws each way keep a lucky handful from winning.
                scores.setdefault(rule, (hits + 2) / (draws + 4))
        return max(scores, key=scores.__getitem__, default=())

    def conditions(self, rule: Rule) -> Conditions:
        """The rule as users see it."""
        return tuple(self.neighbourhood.conditions[number] for number in rule)

    def step(
        self,
        kind: Literal["HT", "add", "drop"],
        condition: int | None,
        rule: Rule,
        precision: Precision,
        rivals: tuple[Rival, ...] = (),
    ) -> Step:
        """The event for a change that led to `rule`."""
        changed = None if condition is None else self.neighbourhood.conditions[condition]
        coverage, _ = self.neighbourhood.reach(rule)
        return Step(kind, changed, self.conditions(rule), precision, coverage, rivals)

    def unreached_reason(self) -> str:
        """Why no rule was good enough."""
        goal = f"a precision of {self.target:g}"
        if self.max_conditions is not None:
            return (
                f"No rule within the limit on conditions ({self.max_conditions}) was found to "
                f"reach {goal}. Allow more conditions or lower the target."
            )
        return f"No rule made of the available conditions was found to reach {goal}."
