"""A bank in the making: its prototypes and rules so far, and the searches that add to them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from fastanchors_core.bank.contents import (
    CertifiedRule,
    Contents,
    Prototype,
    Provenance,
    StoredRealRule,
)
from fastanchors_core.bank.inputs import LabelledInput
from fastanchors_core.bank.jobs import Found, Job, JobKind
from fastanchors_core.bank.retrieval import Neighbours, OpenBank, RuleIndex, rule_worth
from fastanchors_core.bank.runner import BuildRunner
from fastanchors_core.domains.protocol import LearnsFromSamples, Observations, RealRule
from fastanchors_core.search.driver import ForLeads
from fastanchors_core.types import Arrays, Condition, FloatArray, Label, ProgressCallback

GENERAL_TARGET = 0.8
# Searches between looks at what is covered; fixed, so workers cannot change the bank. The first
# waves are short, since any wide rule then spares many searches.
_FIRST_WAVE, _WAVE = 16, 64
_REAL_WAVE = 8
_HALF_STAKED = 300  # so many searches stake half of the bank's δ
_SURE_LEAD = 0.2  # in log-odds, which is a score of 55%
_WORTHWHILE_GAIN = 0.1
_THRIFTY_SEARCHES, _WIDE = 600, 0.1  # those of 200 prototypes; a coverage
_FEWEST_ROWS = 3  # a rule that fits fewer would give away the row that it was found for
_KINDS: tuple[JobKind, ...] = ("certified", "general", "glimpse")

_Key = tuple[Label, frozenset[Condition]]
_Rule = TypeVar("_Rule", CertifiedRule, StoredRealRule)


@dataclass(frozen=True)
class BuildSettings:
    """How to build."""

    target: float
    delta: float
    seed: int
    inputs: int
    report: ProgressCallback
    refreshes: int = 0


def stake(searches_before: int) -> float:
    """A certifying search's share of the bank's δ. However many come, these add up to under 1."""
    count = _HALF_STAKED + searches_before
    return _HALF_STAKED / (count * (count + 1))


class Build:
    """It starts empty, or from an `old` bank whose certificates hold. `total` is for progress."""

    def __init__(
        self, runner: BuildRunner, settings: BuildSettings, total: int, old: OpenBank | None = None
    ) -> None:
        self._runner, self._subject, self._domain = runner, runner.subject, runner.subject.domain
        self._settings, self._old = settings, old
        self._done, self._total, self._samples = 0, total, 0
        self._goal = settings.target, settings.delta
        self._staked = (old.provenance.searches or 0) if old else 0
        self._prototypes = list(old.prototypes if old else ())
        self._items = list(old.items if old else ())
        self._embeddings = [old.stored_embeddings] if old else []
        self._general: list[tuple[LabelledInput, Found]] = []  # of the new prototypes
        self._rules = {_key(rule): rule for rule in (old.rules if old else ())}
        self._real = {_key(rule): rule for rule in (old.real_rules if old else ())}
        self._sources: dict[tuple[bool, _Key], FloatArray] = {}  # each new rule's input, embedded
        self._standings: dict[_Key, RealRule] = {}
        self._index = RuleIndex(self._domain, list(self._rules.values()))
        self._real_index = RuleIndex(self._domain, list(self._real.values()))

    def heartbeat(self) -> None:
        """Give the caller a chance to stop the build."""
        self._advance(0)

    def counted(self, cases: Iterable[LabelledInput]) -> Iterator[LabelledInput]:
        """The same, with the cost of their labels counted as they come."""
        for case in cases:
            self._samples += case.evaluations
            yield case

    def add_prototypes(self, cases: Sequence[LabelledInput]) -> None:
        """Give each its general rule, and in a table its rules on real rows."""
        if not cases:
            return
        reusable = self._subject.reusable
        self._embeddings.append(self._runner.embed([case.item for case in cases], self.heartbeat))
        general = self._search("general", cases, len(self._prototypes))
        self._general += zip(cases, general, strict=True)
        for case, found in zip(cases, general, strict=True):
            conditions = reusable.storable(found.conditions) if reusable else found.conditions
            real = self._find_real_rules(case, keeps_any=True)
            self._items.append(case.item)
            self._prototypes.append(
                Prototype(
                    self._domain.to_record(case.item),
                    case.label,
                    conditions,
                    found.precision.value,
                    self._subject.reach(case.item, conditions, case.label).coverage,
                    None,
                    list(self._real).index(real[0]) if real else None,  # its safest
                )
            )
        self._real_index = RuleIndex(self._domain, list(self._real.values()))

    # Rules on real rows

    def add_real_rules(self, cases: Iterable[LabelledInput], most: int | None = None) -> None:
        """Search for at most so many of the cases."""
        waiting = islice((case for case in cases if not case.only_tests), most)
        while wave := list(islice(waiting, max(_REAL_WAVE, len(self._real) // _REAL_WAVE))):
            for case in wave:
                self._find_real_rules(case, keeps_any=False)
            self._real_index = RuleIndex(self._domain, list(self._real.values()))

    def has_likely_real_rule(self, case: LabelledInput) -> bool:
        """Whether one is likely to pass, going by the choosing rows."""
        return any(rule.is_likely for rule in self.real_rules_for(case))

    def has_sure_real_rule(self, case: LabelledInput) -> bool:
        """The same for one that will nearly always pass."""
        return any(rule.is_sure for rule in self.real_rules_for(case))

    def has_real_rule(self, case: LabelledInput) -> bool:
        """Whether one passes. That rests on the testing rows, so it may choose no such rule."""
        return any(rule.is_likely and rule.passes for rule in self.real_rules_for(case))

    def real_rules_for(self, case: LabelledInput) -> Iterator[RealRule]:
        """Those that cover the case."""
        reusable = self._subject.reusable
        for rule in self._real_index.covering(case.item, case.label):
            if reusable and (key := _key(rule)) not in self._standings:
                self._standings[key] = reusable.real_rule(rule.conditions, rule.label, self._goal)
            yield self._standings[_key(rule)]

    def _find_real_rules(self, case: LabelledInput, keeps_any: bool) -> list[_Key]:
        if (domain := self._subject.reusable) is None or case.only_tests:
            return []
        self.heartbeat()
        keys = []
        for rule in domain.real_rules(case.item, case.label, self._goal):
            is_storable = domain.storable(rule.conditions) == rule.conditions
            if is_storable and rule.rows >= _FEWEST_ROWS and (keeps_any or rule.is_likely):
                figures = rule.hits / rule.rows, rule.rows / rule.among
                stored = StoredRealRule(case.label, rule.conditions, *figures, 0)
                keys.append(self._keep(self._real, stored, case))
        return keys

    # Certified rules

    def certify(self, cases: Iterable[LabelledInput], most: int | None = None) -> None:
        """Search for the certified rules of at most so many of the cases."""
        waiting = islice(cases, most)
        while wave := list(islice(waiting, min(max(_FIRST_WAVE, self._staked), _WAVE))):
            for case, found in zip(
                wave, self._search("certified", wave, self._staked), strict=True
            ):
                self._keep_certified(case, found)
            self._staked += len(wave)
            self._index = RuleIndex(self._domain, list(self._rules.values()))

    def certify_uncovered(self, cases: Iterable[LabelledInput], most: int | None = None) -> None:
        """The same, for the cases that no rule covers when their turn comes."""
        self.certify((case for case in cases if not self.has_certified_rule(case)), most)

    def has_certified_rule(self, case: LabelledInput) -> bool:
        """Whether one covers it."""
        return self._index.best(case.item, case.label) is not None

    def _worth_to_beat(self, case: LabelledInput) -> float:
        best = self._index.best(case.item, case.label)
        return rule_worth(self._domain, best) + _WORTHWHILE_GAIN if best else -math.inf

    def _deserves_thoroughness(self, case: LabelledInput, searches_before: int) -> bool:
        """A large build can afford to better its wide rules. A refresh must not lose them."""
        if case.old_rule:
            return self._domain.reach(case.old_rule, case.label).coverage >= _WIDE
        best = self._index.best(case.item, case.label)
        return searches_before >= _THRIFTY_SEARCHES and best is not None and best.coverage >= _WIDE

    def _keep_certified(self, case: LabelledInput, found: Found) -> None:
        reusable = self._subject.reusable
        if not (found.certified and reusable and reusable.is_portable(found.conditions)):
            return
        if reusable.storable(found.conditions) != found.conditions:
            return
        reach = self._domain.reach(found.conditions, case.label)
        is_prototype = case.item in self._items
        if not is_prototype and (reach.rows or 0) < _FEWEST_ROWS:
            return
        rule = CertifiedRule(
            self._domain.to_record(case.item) if is_prototype else None,
            case.label,
            found.conditions,
            found.precision.value,
            found.precision.lower or 0.0,
            reach.coverage,
            reach.rows,
            reach.rows_agree,
            0,
        )
        self._keep(self._rules, rule, case)

    def _keep(self, rules: dict[_Key, _Rule], rule: _Rule, case: LabelledInput) -> _Key:
        if (key := _key(rule)) not in rules:
            rules[key] = rule
            self._sources[rule.is_real, key] = self._domain.embed([case.item])[0]
        return key

    def _search(self, kind: JobKind, cases: Sequence[LabelledInput], before: int) -> list[Found]:
        """`before` is how many searches of this kind the bank has had."""
        settings, certifies = self._settings, kind == "certified"
        jobs = [
            Job(
                kind,
                case.item,
                case.label,
                target=settings.target if certifies else GENERAL_TARGET,
                # The bank has half of δ.
                delta=settings.delta * (stake(number) / 2 if certifies else 1),
                # No two searches share samples, nor does a refresh with the build before it.
                seed=(settings.seed, settings.refreshes + 1, _KINDS.index(kind) + 1, number + 1),
                start=case.old_rule,
                worth_to_beat=self._worth_to_beat(case) if certifies else -math.inf,
                is_thorough=certifies and self._deserves_thoroughness(case, number),
            )
            for number, case in enumerate(cases, before)
        ]
        results = self._runner.search(jobs, self._advance)
        self._samples += sum(found.samples for found in results)
        return results

    def _advance(self, searches: int) -> None:
        self._done += searches
        self._settings.report(min(self._done, self._total), self._total)

    # The bank

    def finish(self, glimpsed: Sequence[LabelledInput] = ()) -> Contents:
        """The whole bank. It learns which parts matter from its prototypes and these inputs."""
        self._total += len(glimpsed)
        arrays = self._prior(glimpsed)
        self._settings.report(self._total, self._total)
        return replace(self.so_far(), arrays=arrays)

    def so_far(self) -> Contents:
        """A table's bank as it stands, which is ready for use."""
        embeddings = np.concatenate(self._embeddings)
        neighbours = Neighbours(embeddings, [prototype.label for prototype in self._prototypes])

        def placed(key: _Key, rule: _Rule) -> _Rule:
            if (source := self._sources.get((rule.is_real, key))) is None:
                return rule
            return replace(rule, prototype=neighbours.nearest(source, rule.label)[0])

        numbers = {id(rule): number for number, rule in enumerate(self._rules.values())}
        prototypes = tuple(
            replace(prototype, certified=numbers.get(id(self._index.best(item, prototype.label))))
            for prototype, item in zip(self._prototypes, self._items, strict=True)
        )
        rules = tuple(placed(key, rule) for key, rule in self._rules.items())
        real = tuple(placed(key, rule) for key, rule in self._real.items())
        return Contents(self._provenance(), prototypes, rules, embeddings, {}, real)

    def _prior(self, glimpsed: Sequence[LabelledInput]) -> Arrays:
        if not isinstance(self._domain, LearnsFromSamples) or not self._general:
            return {}
        picks = self._domain.picks_lenders
        glimpses = zip(glimpsed, self._search("glimpse", glimpsed, 0), strict=True)
        observed = [
            Observations(
                case.item,
                case.label,
                found.conditions,
                found.seen.levels,
                found.seen.agrees,
                is_sure=bool(found.conditions) and self._is_sure(case)
                if picks and number < len(self._general)
                else None,
            )
            for number, (case, found) in enumerate([*self._general, *glimpses])
            if found.seen
        ]
        return self._domain.fit_prior(observed, self.heartbeat)

    def _is_sure(self, case: LabelledInput) -> bool:
        self.heartbeat()
        self._samples += 1
        (_, batch), *_ = self._domain.batches([case.item])
        asking = partial(self._subject.predict, ForLeads(batch, case.label, over_all=True))
        return bool(self._subject.retrier().insist(asking)[0] > _SURE_LEAD)

    def _provenance(self) -> Provenance:
        domain, settings = self._domain, self._settings
        before = self._old.provenance if self._old else None
        return Provenance(
            domain=domain.name,
            neighbourhood=domain.neighbourhood_name,
            signature=domain.signature,
            model_fingerprint=self._subject.model_fingerprint,
            general_target=GENERAL_TARGET,
            target=settings.target,
            delta=settings.delta,
            seed=settings.seed,
            refreshes=settings.refreshes,
            build_samples=self._samples + (before.build_samples if before else 0),
            build_seconds=self._runner.clock.seconds + (before.build_seconds if before else 0),
            model_name=self._subject.model_name,
            inputs=settings.inputs,
            model_hash=self._subject.model_hash,
            searches=self._staked,
            **self._subject.data_identity(),
        )


def _key(rule: CertifiedRule | StoredRealRule) -> _Key:
    return rule.label, frozenset(rule.conditions)
