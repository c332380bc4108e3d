"""One explanation: predict, look in the bank, borrow (HT), refine (VT), and report."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from fastanchors_core.bank.contents import CertifiedRule, LearntRule
from fastanchors_core.bank.retrieval import OpenBank, carry_over
from fastanchors_core.domains.masked import MaskedDomain
from fastanchors_core.domains.protocol import FirstAnswer, Reach, segmentation_of
from fastanchors_core.domains.subject import Subject
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.domains.tabular.neighbourhood import RowNeighbourhood
from fastanchors_core.domains.text.words import MOST_SINGLE_WORDS
from fastanchors_core.domains.text.words import phrases as quoted
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.events import Borrowed, Precision, Progress, Step
from fastanchors_core.pipeline.decision import sensitive_notes, with_decisions
from fastanchors_core.pipeline.learning import LearntRules
from fastanchors_core.pipeline.notes import bank_notes, leads_with_short, rule_notes, rule_sentence
from fastanchors_core.pipeline.real_rows import OVERWRITTEN_SHARE, SECOND_TRY_SHARE, RealStage
from fastanchors_core.results import Explanation, ShortRule
from fastanchors_core.search.certificate import reaches
from fastanchors_core.search.driver import Driver, ForLeads, Meter, Question, Stopwatch
from fastanchors_core.search.guided.search import GuidedSearch
from fastanchors_core.search.guided.tuning import QUICK_SCORES, SLOW_SCORES
from fastanchors_core.search.neighbourhood import Neighbourhood
from fastanchors_core.search.published import published_search
from fastanchors_core.search.scheduler import Work, all_or_raise, alone, counting_repeats
from fastanchors_core.search.scored import FEW_PARTS, ScoredSearch
from fastanchors_core.search.space import Rule
from fastanchors_core.search.state import Outcome, Search, SearchState
from fastanchors_core.settings import Settings
from fastanchors_core.types import REAL_ROWS, Conditions

Event: TypeAlias = Borrowed | Step | Progress | Explanation
Events: TypeAlias = Generator[Event, None, None]
_FEWEST_TO_LEARN = 3  # reference rows; a rule with fewer will hardly serve another input


def explanation_events(
    subject: Subject,
    x: Any,
    bank: OpenBank | None,
    settings: Settings,
    cancel: threading.Event | None,
) -> Events:
    """The events of one explanation. A bad input is refused now, not at the first event."""
    meter = Meter(settings.max_samples, settings.max_seconds, cancel)
    item = subject.domain.read(x)

    def events() -> Events:
        (labels,) = own_labels(subject, [item], settings)
        work = _Run(subject, item, labels, bank, settings, meter).work()
        result = yield from alone(work, subject.predict)
        yield from all_or_raise(with_decisions(subject, [result], settings))

    meter.clock.pause()
    return _off_the_clock(events(), meter.clock)


def own_labels(subject: Subject, items: Sequence[Any], settings: Settings) -> list[FirstAnswer]:
    """The model's answer on each item, from one call."""
    with counting_repeats() as repeats:
        answers = subject.first_answers(items, settings.max_samples, settings.method == "fast")
    if not repeats:
        return answers
    each, calls = -(-sum(repeats) // len(answers)), len(repeats)
    return [replace(a, evaluations=a.evaluations + each, calls=a.calls + calls) for a in answers]


def explanation_work(
    subject: Subject,
    item: Any,
    labels: FirstAnswer,
    seconds_spent: float,
    bank: OpenBank | None,
    settings: Settings,
    learnt: LearntRules | None = None,
) -> Work[Explanation]:
    """One explanation among many, from the item's `own_labels`."""
    meter = Meter(settings.max_samples, settings.max_seconds)
    meter.clock.add(seconds_spent)
    return _Run(subject, item, labels, bank, settings, meter, learnt).work()


def _off_the_clock(events: Events, clock: Stopwatch) -> Events:
    """Pass events on, leaving the time that their reader takes out of `seconds`."""
    with closing(events):
        clock.resume()
        for event in events:
            clock.pause()
            yield event
            clock.resume()


class TooManyPartsError(FastAnchorsError):
    """The method cannot take an input of this size."""


def _check_few_enough(parts: int, method: str) -> None:
    """The published search samples under every part at once, so its memory is their square."""
    if parts > MOST_SINGLE_WORDS:
        raise TooManyPartsError(
            f"The method {method} chooses among at most {MOST_SINGLE_WORDS:,} conditions, but this "
            f"input offers {parts:,}. Use fast, or larger units."
        )


class _Run:
    def __init__(
        self,
        subject: Subject,
        item: Any,
        labels: FirstAnswer,
        bank: OpenBank | None,
        settings: Settings,
        meter: Meter,
        learnt: LearntRules | None = None,
    ) -> None:
        self._label, self._masked_label = labels.label, labels.masked_label
        self._sensitive = labels.sensitive
        meter.count_call(labels.evaluations)
        meter.model_calls += labels.calls - 1
        item = item if labels.item is None else labels.item
        if settings.method != "fast" and subject.masked:
            _check_few_enough(len(subject.masked.parts(item)), settings.method)
        self._subject = subject
        meter.largest_batch = subject.call_size(item)
        self._item, self._settings, self._meter = item, settings, meter
        self._bank = None if settings.method == "vanilla" else bank
        self._domain = self._bank.domain if self._bank else subject.domain
        self._fast = settings.method == "fast"
        self._looks_up = self._fast and settings.reuse
        self._steps: list[Step] = []
        self._borrowed: Borrowed | None = None
        self._short: ShortRule | None = None
        self._leading: Conditions = ()
        self._has_scores = False
        self._learnt, self._lessons = learnt, list[LearntRule]()

    @cached_property
    def _rng(self) -> np.random.Generator:
        """One stream, so that a second search never draws the first one's samples again.

        Each wave of a batch has its own, or a learnt rule would meet the samples that chose it.
        """
        seed, wave = self._settings.seed, self._learnt.wave if self._learnt else 0
        return np.random.default_rng((seed, wave) if wave else seed)

    def work(self) -> Work[Explanation]:
        settings, bank = self._settings, self._bank
        reusable = self._subject.reusable
        self._base_rate = reusable.base_rate(self._label) if reusable else None
        delta = settings.delta
        if bank and self._looks_up and bank.can_vouch(settings):
            delta /= 2  # the bank's certificates have spent the other half
        is_table = isinstance(self._domain, TabularDomain)
        if self._fast and is_table and settings.neighbourhood != "overwritten":
            return (yield from self._real_rows_first(delta))
        if self._fast and self._subject.masked:
            self._has_scores = yield from self._asks_for_scores(self._subject.masked)
        return (yield from self._on_drawn_samples(delta))

    def _asks_for_scores(self, masked: MaskedDomain) -> Work[bool]:
        """Whether a function returns scores shows only in its answer."""
        known, meter = self._subject.predict.has_scores, self._meter
        if (
            known is not None
            or len(masked.parts(self._item)) <= FEW_PARTS
            or meter.reason_to_stop()
        ):
            return bool(known)
        ((_, batch),) = self._domain.batches([self._item])
        (lead,) = yield Question(ForLeads(batch, self._label), meter)
        meter.count_call(1)
        return bool(0 < lead != 1)

    def _real_rows_first(self, delta: float) -> Work[Explanation]:
        domain, meter = self._domain, self._meter
        assert isinstance(domain, TabularDomain)
        stage = RealStage(domain, self._item, self._label, self._settings, delta, meter)
        if result := (yield from self._on_real_rows(stage)):
            return result
        result = yield from self._on_drawn_samples(OVERWRITTEN_SHARE * delta)
        is_certified = result.status == "certified"
        if not (
            is_certified and (stretched := (yield from stage.stretched_columns(result.conditions)))
        ):
            return replace(
                result, samples=meter.samples, model_calls=meter.model_calls, seconds=meter.seconds
            )
        # The rule is precise, but not this row's reason. Those columns may now only be pinned.
        for step in stage.steps_back(() if result.reused else result.conditions):
            self._steps.append(step)
            yield step
        narrowed = RowNeighbourhood(domain.reference, self._item, self._label, True, (), stretched)
        return (yield from self._refine(self._state(narrowed, SECOND_TRY_SHARE * delta), None))

    def _on_drawn_samples(self, delta: float) -> Work[Explanation]:
        settings, bank, meter = self._settings, self._bank, self._meter
        if self._base_rate is not None and reaches(self._base_rate, settings.precision):
            status: Any = "certified" if self._fast else "estimated"
            return self._result(Outcome(status, (), Precision.exact(self._base_rate)), ())
        stored = (
            bank.covering_rule(self._item, self._label, settings)
            if bank and self._looks_up
            else None
        )
        if bank and stored and bank.can_vouch(settings):
            outcome = Outcome("certified", (), Precision(stored.precision, stored.precision_lower))
            return self._result(outcome, self._domain.read_conditions(stored.conditions), stored)
        yield Progress(meter.samples, meter.model_calls, meter.seconds)
        learnt = self._learnt and self._learnt.overwritten.best(self._item, self._label)
        if learnt and not stored:
            return (yield from self._retest(delta, learnt.conditions))
        return (yield from self._search(delta, stored))

    def _retest(self, delta: float, rule: Conditions) -> Work[Explanation]:
        """An earlier input's rule goes first, on fresh samples. If it fails, it is refined."""
        state = self._state(self._domain.neighbourhood(self._item, self._label, True, rule), delta)
        start, _ = carry_over(self._domain, state, rule, (self._item, self._item))
        result = yield from self._refine(state, start, test_borrowed=True)
        is_same = result.status == "certified" and set(result.conditions) == set(rule)
        return replace(result, reused=is_same)

    def _on_real_rows(self, stage: RealStage) -> Work[Explanation | None]:
        """The answer, unless overwritten rows are to give it. Then only the short rule is kept."""
        settings, meter = self._settings, self._meter
        yield Progress(meter.samples, meter.model_calls, meter.seconds)
        is_cancelled = meter.cancel is not None and meter.cancel.is_set()
        found = None if is_cancelled else (yield from stage.certified(self._bank, self._learnt))
        self._lessons += stage.lessons
        outcome = Outcome("certified", (), found.precision if found else None)
        if found is None:
            ladder = [] if is_cancelled else (yield from stage.short_rules())
            short = ladder[-1] if ladder else None
            if settings.neighbourhood == "auto":
                self._short = short
                return None
            found, stop = stage.unreached(short), meter.reason_to_stop()
            reason = stop or (
                f"No rule could be certified at {settings.precision:g} on the real rows. More "
                "reference rows or a lower target may allow it."
            )
            outcome = Outcome("stopped" if stop else "unreached", (), found.precision, reason)
        self._borrowed, self._steps = found.borrowed, list(found.steps)
        if found.borrowed:
            yield found.borrowed
        yield from found.steps
        result = self._result(outcome, found.conditions, neighbourhood=REAL_ROWS)
        return (
            replace(result, reused=True, prototype=found.prototype) if found.is_reused else result
        )

    def _search(self, delta: float, unproven: CertifiedRule | None) -> Work[Explanation]:
        bank = self._bank
        number, distance, lent = self._retrieve(bank, unproven) if bank else (0, 0.0, ())
        neighbourhood = self._domain.neighbourhood(self._item, self._label, self._fast, lent)
        state = self._state(neighbourhood, delta)
        start: Rule | None = None
        if bank:
            start, matches = carry_over(
                self._domain, state, lent, (bank.items[number], self._item), by_role=self._fast
            )
            self._borrowed = bank.borrowed(number, distance, matches)
            yield self._borrowed
        return (yield from self._refine(state, start, test_borrowed=unproven is not None))

    def _state(self, neighbourhood: Neighbourhood, delta: float) -> SearchState:
        settings = self._settings
        state = SearchState(
            neighbourhood, self._rng, settings.precision, delta, settings.max_conditions
        )
        state.blank_agrees = self._masked_label == self._label
        return state

    def _refine(
        self, state: SearchState, start: Rule | None, test_borrowed: bool = False
    ) -> Work[Explanation]:
        search = self._new_search(state, start, test_borrowed)
        repeats = not self._subject.is_repeatable
        driver = Driver(state, self._label, self._meter, remember=self._fast, repeats=repeats)
        if self._masked_label is not None:
            driver.know(np.zeros_like(state.neighbourhood.own), state.blank_agrees)
        with self._subject.on_trial():
            outcome = yield from driver.run(search, self._steps, self._in_order)
        self._leading = state.conditions(state.leading)
        if self._base_rate is None and (empty := state.measured(())):
            self._base_rate = empty.value
        return self._result(outcome, state.conditions(outcome.rule))

    def _new_search(
        self, state: SearchState, start: Rule | None, test_borrowed: bool
    ) -> Search[Outcome]:
        subject, settings, masked = self._subject, self._settings, self._subject.masked
        if not self._fast:
            return published_search(state, start, settings.beam_width)
        if masked and (screened := masked.screened_search(self._item, state, settings.effort)):
            return screened.run(start or ())
        if self._has_scores and len(state.neighbourhood.space) > FEW_PARTS:
            scouting = SLOW_SCORES if subject.call_size(self._item) else QUICK_SCORES
            return ScoredSearch(state, scouting.at(settings.effort)).run(start or ())
        guided = GuidedSearch(state, self._domain.tuning.at(settings.effort))
        return guided.run(start or (), test_borrowed=test_borrowed)

    def _retrieve(
        self, bank: OpenBank, unproven: CertifiedRule | None
    ) -> tuple[int, float, Conditions]:
        """The prototype's number, its distance, and the rule that it lends."""
        vector = self._domain.embed([self._item])[0]
        if unproven:
            distance = float(np.linalg.norm(bank.embeddings[unproven.prototype] - vector))
            return unproven.prototype, distance, unproven.conditions
        number, distance = bank.neighbours.nearest(vector, self._label if self._fast else None)
        prototype = bank.prototypes[number]
        if self._fast and prototype.certified is not None:
            return number, distance, bank.rules[prototype.certified].conditions
        return number, distance, prototype.conditions

    def _result(
        self,
        outcome: Outcome,
        conditions: Conditions,
        stored: CertifiedRule | None = None,
        neighbourhood: str | None = None,
    ) -> Explanation:
        settings, domain, precision = self._settings, self._domain, outcome.precision
        reach = (
            Reach(stored.coverage, stored.rows, stored.rows_agree)
            if stored
            else self._subject.reach(self._item, conditions, self._label)
        )
        conditions = self._in_order(conditions, neighbourhood == REAL_ROWS)
        needs_nothing = not conditions and outcome.status in ("certified", "estimated")
        notes = sensitive_notes(self._sensitive) + domain.notes(self._item, needs_nothing)
        if needs_nothing and (masked := self._subject.masked):
            notes += masked.why_no_condition(self._item, self._masked_label == self._label)
        if self._leading and not conditions:
            leading = ", ".join(quoted(self._leading))
            notes.append(f"What moves the model most towards {self._label}: {leading}.")
        notes += rule_notes(outcome, reach)
        if self._bank:
            is_real = neighbourhood == REAL_ROWS
            notes += bank_notes(self._bank, self._borrowed, stored, settings.precision, is_real)
        if self._masked_label is not None and not conditions:
            notes.append(f"With everything masked, the model predicts {self._masked_label}.")
        source = stored or self._borrowed
        is_new = outcome.status == "certified" and not (stored or neighbourhood == REAL_ROWS)
        if self._learnt and is_new and (reach.rows or 0) >= _FEWEST_TO_LEARN:
            self._lessons.append(LearntRule(self._label, conditions, reach.coverage, False))
        return Explanation(
            method=settings.method,
            status=outcome.status,
            reason=outcome.reason,
            label=self._label,
            conditions=conditions,
            text=rule_sentence(
                domain.phrases(conditions), self._label, outcome, self._base_rate, reach
            ),
            target=settings.precision,
            delta=settings.delta,
            effort=settings.effort,
            seed=settings.seed,
            neighbourhood=neighbourhood or self._subject.neighbourhood_of(self._item),
            base_rate=self._base_rate,
            precision=precision.value if precision else None,
            precision_lower=precision.lower if precision else None,
            coverage=reach.coverage,
            rows=reach.rows,
            rows_agree=reach.rows_agree,
            samples=self._meter.samples,
            model_calls=self._meter.model_calls,
            masked_label=self._masked_label,
            prototype=source.prototype if source else None,
            reused=stored is not None,
            pinned=outcome.pinned,
            short=self._short,
            leads_with_short=leads_with_short(
                domain, self._short, self._base_rate or 0, outcome, conditions, reach
            ),
            sensitive=self._sensitive,
            notes=tuple(notes),
            borrowed=self._borrowed,
            steps=tuple(self._steps),
            segmentation=segmentation_of(self._item),
            seconds=self._meter.seconds,
            _item=self._item,
            _lessons=tuple(self._lessons),
        )

    def _in_order(self, conditions: Conditions, is_real: bool = False) -> Conditions:
        """A table's come by weight. Words and superpixels stay as they stand in the input."""
        if not isinstance(self._domain, TabularDomain):
            return conditions
        return self._domain.reasons.in_order(conditions, self._label, is_real)
