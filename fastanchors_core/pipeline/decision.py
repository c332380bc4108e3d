"""What a table's explanation can add about its decision: the reasons, and what would change it."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from math import inf
from typing import TypeVar

from fastanchors_core.domains.subject import Subject
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.results import Explanation, Reason, Recourse, Reversal, ShortRule, if_then
from fastanchors_core.search.driver import Meter, Question
from fastanchors_core.search.scheduler import Work, each_together
from fastanchors_core.settings import Settings
from fastanchors_core.types import Heartbeat

T = TypeVar("T")
_AT_ONCE = 32
Rule = TypeVar("Rule", Explanation, ShortRule)
_REAL_ROWS_ONLY = "the model refuses rows that are made up"
_NO_BUDGET = "The reasons and the recourse are left out, because the budget does not cover them."
UNTRIED_NOTE = (
    f"The sensitive columns were not tried, because max_samples is too small or {_REAL_ROWS_ONLY}."
)


def sensitive_notes(reversals: Sequence[Reversal] | None) -> list[str]:
    """One for each sensitive column that decides alone."""
    return [UNTRIED_NOTE] if reversals is None else [reversal.text for reversal in reversals]


def with_decisions(
    subject: Subject,
    results: Sequence[Explanation | FastAnchorsError],
    settings: Settings,
    heartbeat: Heartbeat = None,
) -> list[Explanation | FastAnchorsError]:
    """Each result with its reasons and its recourse, if those were asked for, from shared calls."""
    domain = subject.domain
    if not isinstance(domain, TabularDomain) or not (settings.reasons or settings.recourse):
        return list(results)
    works = (
        _within_budget(domain, one, settings) for one in results if isinstance(one, Explanation)
    )
    done = iter(answered(subject, domain, works, heartbeat))
    return [next(done) if isinstance(one, Explanation) else one for one in results]


def answered(
    subject: Subject, domain: TabularDomain, works: Iterable[Work[T]], heartbeat: Heartbeat
) -> list[T | FastAnchorsError]:
    """What each of these works gives, which ask the model through the domain's `leaning`."""
    return each_together(works, domain.leaning, _AT_ONCE, heartbeat, subject.retrier())


def _within_budget(
    domain: TabularDomain, result: Explanation, settings: Settings
) -> Work[Explanation]:
    """They get what the search has left of its budgets, and are left out if that is too little."""
    meter = Meter(settings.max_samples, settings.max_seconds, samples=result.samples)
    meter.clock.add(result.seconds)
    answer, done = None, replace(result, notes=(*result.notes, _NO_BUDGET))
    with closing(_completed(domain, result, settings)) as work:
        try:
            while True:
                inputs = work.send(answer).inputs
                if meter.reason_to_stop() or meter.samples + len(inputs) > (
                    meter.max_samples or inf
                ):
                    break
                answer = yield Question(inputs, meter)
                meter.count_call(len(inputs))
        except StopIteration as finished:
            done = finished.value
    return replace(done, further_samples=meter.samples - result.samples)


def _completed(domain: TabularDomain, result: Explanation, settings: Settings) -> Work[Explanation]:
    row, lead = result._item, result.lead
    if not domain.real.takes_made_up_rows:
        reason = f"Neither reasons nor ways can be tried, because {_REAL_ROWS_ONLY}."
        ways = Recourse(reason=reason) if settings.recourse else None
        return replace(result, recourse=ways, notes=(*result.notes, reason))
    if settings.reasons:
        reasons = yield from domain.reasons.measured(
            domain.leaning, row, lead.conditions, result.label, lead.is_on_real_rows
        )
        drivers = yield from domain.reasons.drivers(
            domain.leaning, row, result.label, domain.real.used
        )
        result = replace(result, reasons=tuple(reasons), drivers=tuple(drivers))
        if reasons and isinstance(lead, ShortRule):
            result = replace(result, short=_in_their_order(lead, reasons))
        elif reasons:
            result = _in_their_order(result, reasons)
    if settings.recourse:
        certainty = settings.precision, settings.delta
        ways = yield from domain.ways.recourse(row, (result.label, None), {}, certainty)
        result = replace(result, recourse=ways)
    return result


def _in_their_order(rule: Rule, reasons: Sequence[Reason]) -> Rule:
    return replace(
        rule,
        conditions=tuple(condition for reason in reasons for condition in reason.conditions),
        text=if_then([reason.text for reason in reasons], rule.label),
    )
