"""The first stage of a table's explanation: a rule that is certified on real rows."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.domains.tabular.conditions import ColumnName, on_columns
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.domains.tabular.real.search import Asking, Candidate, RealSearch
from fastanchors_core.events import Borrowed, Precision, Progress, Step
from fastanchors_core.results import ShortRule
from fastanchors_core.search.driver import Meter, Question
from fastanchors_core.search.scheduler import Work
from fastanchors_core.settings import Settings
from fastanchors_core.types import Conditions, Label

T = TypeVar("T")

# Shares of an explanation's δ, fixed before any row is tested. The rest is for overwritten rows.
_TEST_SHARE, _BOUND_SHARE = 0.8, 0.05
SECOND_TRY_SHARE = 0.03  # there, if the row is an exception to the first rule
OVERWRITTEN_SHARE = 1 - _TEST_SHARE - _BOUND_SHARE - SECOND_TRY_SHARE
_STORED_PART = 0.3  # of both shares, for a bank's rule that is tried first
STORED_RISK = _STORED_PART * _TEST_SHARE / 2  # so this much of the user's δ, beside a bank
_STORED_TRIED = 16


@dataclass(frozen=True)
class RealAnswer:
    """What the stage found, and how it got there."""

    conditions: Conditions
    precision: Precision | None
    borrowed: Borrowed | None = None
    steps: tuple[Step, ...] = ()
    reused_from: int | None = None  # the prototype, if the rule is a bank's as it was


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
            _TEST_SHARE * delta,
            settings.max_conditions,
        )
        self._start: Conditions = ()
        self._borrowed: Borrowed | None = None

    def certified(self, bank: OpenBank | None) -> Work[RealAnswer | None]:
        """A bank's rule, or else the search's, if one passes its test."""
        part = 1.0
        if bank and self._settings.reuse and bank.can_vouch(self._settings):
            stored, prototypes = yield from self._stored(bank)
            if passed := self._test(stored, _STORED_PART):
                conditions = stored[passed[0]].conditions
                return RealAnswer(conditions, passed[1], reused_from=prototypes[conditions])
            part -= _STORED_PART if stored else 0
        if bank:
            self._borrow(bank)
        candidates = yield from self._asking(self._search.candidates(self._start))
        if passed := self._test(candidates, part):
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

    def _stored(self, bank: OpenBank) -> Work[tuple[list[Candidate], dict[Conditions, int]]]:
        """The bank's rules to test, if one is sure to pass, and their prototypes."""
        search, most, found, prototypes = self._search, self._settings.max_conditions, [], {}
        for rule in islice(bank.real_rules_for(self._row, self._label), _STORED_TRIED):
            candidate = search.counted(rule.conditions)
            is_sure = candidate.score(search.goal.is_sure)
            is_short = most is None or len(rule.conditions) <= most
            if is_short and (is_sure or candidate.score(search.goal.margin) >= 0):
                found.append(candidate)
                prototypes[candidate.conditions] = rule.prototype
                if is_sure:
                    # The worthiest of the bolder ones goes along, since it costs no δ.
                    best = list(dict.fromkeys([found[0], candidate]))
                    typical = yield from self._asking(search.typical(best))
                    return search.in_order(typical) if candidate in typical else [], prototypes
        return [], {}

    def _borrow(self, bank: OpenBank) -> None:
        if found := bank.real_lender(self._row, self._label):
            number, distance, lent = found
            self._start, matches = self._search.carried(lent, self._domain.similarity)
            self._borrowed = bank.borrowed(number, distance, matches)

    def _test(self, candidates: list[Candidate], part: float) -> tuple[int, Precision] | None:
        rules, delta = [one.conditions for one in candidates], part * self._delta
        risks = _TEST_SHARE * delta, _BOUND_SHARE * delta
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
