"""The first stage of a table's explanation: a rule that is certified on real rows."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice, tee
from typing import Any, TypeVar

import numpy as np

from fastanchors_core.bank.contents import LearntRule, StoredRealRule
from fastanchors_core.bank.retrieval import OpenBank, rule_worth
from fastanchors_core.domains.tabular.conditions import ColumnName, on_columns
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.domains.tabular.real.rows import STORED_PART, TEST_SHARE
from fastanchors_core.domains.tabular.real.search import Asking, Candidate, RealSearch
from fastanchors_core.events import Borrowed, Precision, Progress, Step
from fastanchors_core.pipeline.learning import LearntRules
from fastanchors_core.results import ShortRule
from fastanchors_core.search.driver import Meter, Question
from fastanchors_core.search.scheduler import Work
from fastanchors_core.settings import Settings
from fastanchors_core.types import Conditions, Label

T = TypeVar("T")

# Further shares of δ, fixed before any row is tested. The rest is for overwritten rows.
_BOUND_SHARE = 0.05
SECOND_TRY_SHARE = 0.03  # there, if the row is an exception to the first rule
OVERWRITTEN_SHARE = 1 - TEST_SHARE - _BOUND_SHARE - SECOND_TRY_SHARE
_STORED_TRIED = 24


@dataclass(frozen=True)
class RealAnswer:
    """What the stage found, and how it got there."""

    conditions: Conditions
    precision: Precision | None
    borrowed: Borrowed | None = None
    steps: tuple[Step, ...] = ()
    is_reused: bool = False
    prototype: int | None = None  # of a reused rule that is a bank's


class RealStage:
    """For one row. `delta` is what the bank has left of the user's δ."""

    def __init__(
        self,
        domain: TabularDomain,
        row: Any,
        label: Label,
        settings: Settings,
        delta: float,
        meter: Meter,
    ) -> None:
        self._domain, self._row, self._label = domain, row, label
        self._settings, self._delta, self._meter = settings, delta, meter
        self._search = RealSearch(
            domain.real,
            row,
            label,
            settings.precision,
            TEST_SHARE * delta,
            settings.max_conditions,
        )
        self.lessons: list[LearntRule] = []  # for a batch's later inputs
        self._start: Conditions = ()
        self._borrowed: Borrowed | None = None

    def certified(
        self, bank: OpenBank | None, learnt: LearntRules | None
    ) -> Work[RealAnswer | None]:
        """A rule that is at hand, or else the search's, if one passes its test."""
        row, label, settings = self._row, self._label, self._settings
        is_trusted = bank and settings.reuse and bank.can_vouch(settings)
        at_hand: list[Iterable[StoredRealRule | LearntRule]] = [
            bank.real_rules_for(row, label) if bank and is_trusted else (),
            learnt.real.covering(row, label) if learnt else (),
        ]
        best_first = heapq.merge(*at_hand, key=lambda rule: -rule_worth(self._domain, rule))
        rules, sources = tee(islice(best_first, _STORED_TRIED))
        stored = yield from self._worth_testing(rules)
        if stored and (passed := self._test(stored, STORED_PART)):
            conditions = stored[passed[0]].conditions
            source = next(rule for rule in sources if rule.conditions == conditions)
            prototype = source.prototype if isinstance(source, StoredRealRule) else None
            return RealAnswer(conditions, passed[1], is_reused=True, prototype=prototype)
        if bank:
            self._borrow(bank)
        candidates = yield from self._asking(self._search.candidates(self._start))
        # Neither a failed test nor a testing row may have a part in what later inputs test.
        if learnt and not stored and not self._domain.only_test([row])[0]:
            self._note_lessons(candidates)
        if passed := self._test(candidates, 1 - STORED_PART if stored else 1):
            return self._reached(candidates[passed[0]], passed[1])
        return None

    def short_rules(self) -> Work[list[ShortRule]]:
        """They are the same with any bank, and their bounds have a δ of their own."""
        return self._asking(self._search.short_rules(self._settings.delta))

    def stretched_columns(self, conditions: Conditions) -> Work[set[ColumnName]]:
        """Where the row is an exception to a rule that was found on overwritten rows."""
        return self._asking(self._search.stretched_columns(conditions))

    def steps_back(self, conditions: Conditions) -> list[Step]:
        """From that rule to the empty one."""
        return [
            replace(
                self._search.step("drop", old, on_columns(conditions[:n])),
                samples=self._meter.samples,
                reason="The rule is precise, but this row is one of its exceptions, so the search "
                "starts again.",
            )
            for n, old in reversed([*enumerate(on_columns(conditions))])
        ]

    def unreached(self, short: ShortRule | None) -> RealAnswer:
        """The best short rule, as the answer."""
        if short is None:
            return RealAnswer((), None, self._borrowed)
        known = short.precision is not None
        precision = Precision(short.precision or 0.0, short.precision_lower, 1.0) if known else None
        return self._reached(self._search.counted(short.conditions), precision)

    def _worth_testing(self, rules: Iterable[StoredRealRule | LearntRule]) -> Work[list[Candidate]]:
        """The first that is sure to pass, or else the safest. The worthiest follows for no δ."""
        search, most = self._search, self._settings.max_conditions
        found: list[Candidate] = []
        for rule in rules:
            one = search.counted(rule.conditions)
            if (most is None or len(rule.conditions) <= most) and one.is_likely(search.goal):
                found.append(one)
                if one.score(search.goal.is_sure):
                    safest = one
                    break
        else:
            if not found:
                return []
            safest = max(found, key=lambda one: one.score(search.goal.margin))
        typical = yield from self._asking(search.typical(list(dict.fromkeys([found[0], safest]))))
        return search.in_order(typical) if safest in typical else []

    def _note_lessons(self, candidates: list[Candidate]) -> None:
        among = len(self._domain.real.split.choosing)
        self.lessons = [
            LearntRule(self._label, one.conditions, one.count.rows / among, is_real=True)
            for one in candidates
            if one.is_likely(self._search.goal)
        ]

    def _borrow(self, bank: OpenBank) -> None:
        if found := bank.real_lender(self._row, self._label):
            number, distance, lent = found
            self._start, matches = self._search.carried(lent, self._domain.similarity)
            self._borrowed = bank.borrowed(number, distance, matches)

    def _test(self, candidates: list[Candidate], part: float) -> tuple[int, Precision] | None:
        rules, delta = [one.conditions for one in candidates], part * self._delta
        risks = TEST_SHARE * delta, _BOUND_SHARE * delta
        split = self._domain.real.split
        return split.certify(rules, self._label, self._row, self._settings.precision, risks)

    def _reached(self, goal: Candidate, precision: Precision | None) -> RealAnswer:
        steps = [
            replace(s, samples=self._meter.samples) for s in self._search.steps(self._start, goal)
        ]
        if steps and precision:
            steps[-1] = replace(steps[-1], precision=precision)
        return RealAnswer(goal.conditions, precision, self._borrowed, tuple(steps))

    def _asking(self, asking: Asking[T]) -> Work[T]:
        """Take its batches to the model, within the budget."""
        labels = None
        while True:
            try:
                batch = asking.send(labels)
            except StopIteration as finished:
                result: T = finished.value
                return result
            labels = yield from self._answered(batch)

    def _answered(self, batch: Any) -> Work[Any]:
        meter, parts, done = self._meter, [], 0
        if meter.max_samples is not None and meter.samples + len(batch) > meter.max_samples:
            return None
        while done < len(batch):
            if meter.reason_to_stop():
                return None
            part = batch[done : (done := done + meter.next_batch_size())]
            parts.append((yield Question(part, meter)))
            meter.count_call(len(part))
            yield Progress(meter.samples, meter.model_calls, meter.seconds)
        return np.concatenate(parts)
