"""Building a bank."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from fastanchors_core.bank.contents import CertifiedRule, Contents, Prototype, Provenance
from fastanchors_core.bank.crew import Crew
from fastanchors_core.bank.jobs import Found, Job, JobKind
from fastanchors_core.bank.prototypes import choose_prototypes
from fastanchors_core.bank.retrieval import Neighbours, RuleIndex, rule_worth
from fastanchors_core.bank.subject import Subject
from fastanchors_core.domains.protocol import LearnsFromSamples, Lesson
from fastanchors_core.types import Arrays, Condition, Conditions, Label, Report

GENERAL_TARGET = 0.8
# Besides one certifying search per prototype, a build may spend this many per prototype on inputs
# that no rule covers yet. These are mostly of the rare classes, which k-means passes over.
GAP_SEARCHES = 2
# Where rules cannot be reused, the bank learns from samples instead. A few samples each of many
# inputs teach it more than many of a few, so it glimpses this many other inputs per prototype.
GLIMPSES = 30
_WAVE = 64  # searches between looks at what is covered; fixed, so workers cannot change the bank
_WORTHWHILE_GAIN = 0.03
_FEWEST_ROWS = 3  # a rule that fits fewer would give away the row that it was found for


@dataclass(frozen=True)
class Recipe:
    """How to build."""

    target: float
    delta: float
    seed: int
    inputs: int
    report: Report
    refreshes: int = 0


@dataclass(frozen=True)
class Case:
    """An input to search for, and the rule that it had in an older bank."""

    item: Any
    label: Label
    old_rule: Conditions = ()


def build_bank(crew: Crew, inputs: Sequence[Any], count: int, recipe: Recipe) -> Contents:
    """Choose prototypes among the inputs, find their rules, and then fill the gaps."""
    subject = crew.subject
    certifying = 1 + GAP_SEARCHES if subject.reusable else 0  # searches per prototype
    pulse = partial(recipe.report, 0, (1 + certifying) * count)
    pulse()
    items = choose_prototypes(lambda some: crew.embed(some, pulse), inputs, count, recipe.seed)
    prototypes = _labelled(subject, items, pulse)
    build = Build(crew, prototypes, recipe, certifying * len(items))
    if not subject.reusable:
        return build.finish(list(build.other_inputs(inputs, GLIMPSES * len(items))))
    build.certify(prototypes)
    build.certify_uncovered(build.other_inputs(inputs))
    return build.finish()


def _labelled(subject: Subject, items: Sequence[Any], pulse: Callable[[], None]) -> list[Case]:
    """A slow model is asked about a few at a time, so that the build can be stopped between."""
    size, cases = subject.call_size(items[0]) or len(items), list[Case]()
    retrier = subject.retrier()
    for start in range(0, len(items), size):
        pulse()
        some = items[start : start + size]
        cases += map(Case, some, retrier.insist(partial(subject.labels, some)))
    return cases


class Build:
    """One build in progress. It runs at most `budget` certifying searches."""

    def __init__(self, crew: Crew, prototypes: list[Case], recipe: Recipe, budget: int) -> None:
        self._crew, self._subject, self._domain = crew, crew.subject, crew.subject.domain
        self._prototypes, self._recipe = prototypes, recipe
        self._prototype_items = {case.item for case in prototypes}
        self._budget, self._total = budget, budget + len(prototypes)
        self._done, self._samples = 0, len(prototypes)
        self._embeddings = crew.embed([case.item for case in prototypes], partial(self._advance, 0))
        self._neighbours = Neighbours(self._embeddings, [case.label for case in prototypes])
        # The bank's half of δ, split over every certifying search that it may run.
        self._delta_each = recipe.delta / 2 / max(budget, 1)
        self._rules: dict[tuple[Label, frozenset[Condition]], CertifiedRule] = {}
        self._index = RuleIndex(self._domain, [])

    def certify(self, cases: Iterable[Case]) -> None:
        """Search for each case's certified rule, while the budget lasts."""
        waiting = iter(cases)
        while wave := list(islice(waiting, min(self._budget, _WAVE))):
            self._budget -= len(wave)
            for case, found in zip(wave, self._search("certified", wave), strict=True):
                self._keep(case, found)
            self._index = RuleIndex(self._domain, list(self._rules.values()))

    def certify_uncovered(self, cases: Iterable[Case]) -> None:
        """The same, for the cases that no rule covers when their turn comes."""
        self.certify(case for case in cases if not self._index.best(case.item, case.label))

    def other_inputs(self, inputs: Sequence[Any], most: int | None = None) -> Iterator[Case]:
        """The inputs that are no prototypes, in random order, labelled as they are needed."""
        fresh = [item for item in dict.fromkeys(inputs) if item not in self._prototype_items]
        order = np.random.default_rng(self._recipe.seed).permutation(len(fresh))[:most].tolist()
        for start in range(0, len(order), 16 * _WAVE):
            items = [fresh[number] for number in order[start : start + 16 * _WAVE]]
            self._samples += len(items)
            yield from _labelled(self._subject, items, partial(self._advance, 0))

    def finish(self, glimpsed: Sequence[Case] = ()) -> Contents:
        """Give each prototype its general rule and its best certified one."""
        self._total += len(glimpsed)
        rules = tuple(self._rules.values())
        numbers = {id(rule): number for number, rule in enumerate(rules)}
        general = self._search("general", self._prototypes)
        prototypes = []
        for case, found in zip(self._prototypes, general, strict=True):
            reusable = self._subject.reusable
            conditions = reusable.storable(found.conditions) if reusable else found.conditions
            prototypes.append(
                Prototype(
                    self._domain.to_record(case.item),
                    case.label,
                    conditions,
                    found.precision.value,
                    self._domain.reach(conditions, case.label).coverage,
                    numbers.get(id(self._index.best(case.item, case.label))),
                )
            )
        arrays = self._prior(general, glimpsed)
        self._recipe.report(self._total, self._total)
        return Contents(self._provenance(), tuple(prototypes), rules, self._embeddings, arrays)

    def _prior(self, general: list[Found], glimpsed: Sequence[Case]) -> Arrays:
        if not isinstance(self._domain, LearnsFromSamples):
            return {}
        searched = [*general, *self._search("glimpse", glimpsed)]
        observed = [
            Lesson(case.item, case.label, found.conditions, found.seen.levels, found.seen.agrees)
            for case, found in zip([*self._prototypes, *glimpsed], searched, strict=True)
            if found.seen
        ]
        return self._domain.fit_prior(observed, partial(self._advance, 0))

    def _search(self, kind: JobKind, cases: Sequence[Case]) -> list[Found]:
        recipe, general = self._recipe, kind != "certified"
        jobs = [
            Job(
                kind,
                case.item,
                case.label,
                target=GENERAL_TARGET if general else recipe.target,
                delta=recipe.delta if general else self._delta_each,
                # No two searches share samples, nor does a refresh with the build before it.
                seed=(recipe.seed, recipe.refreshes + 1, self._done + number + 1),
                start=case.old_rule,
                worth_to_beat=-math.inf if general else self._worth_to_beat(case),
            )
            for number, case in enumerate(cases)
        ]
        results = self._crew.search(jobs, self._advance)
        self._samples += sum(found.samples for found in results)
        return results

    def _worth_to_beat(self, case: Case) -> float:
        best = self._index.best(case.item, case.label)
        return rule_worth(self._domain, best) + _WORTHWHILE_GAIN if best else -math.inf

    def _advance(self, searches: int) -> None:
        self._done += searches
        self._recipe.report(self._done, self._total)

    def _keep(self, case: Case, found: Found) -> None:
        reusable = self._subject.reusable
        if not (found.certified and reusable and reusable.is_portable(found.conditions)):
            return
        if reusable.storable(found.conditions) != found.conditions:
            return
        reach = self._domain.reach(found.conditions, case.label)
        is_prototype = case.item in self._prototype_items
        if not is_prototype and (reach.rows or 0) < _FEWEST_ROWS:
            return
        prototype, _ = self._neighbours.nearest(self._domain.embed([case.item])[0], case.label)
        rule = CertifiedRule(
            self._domain.to_record(case.item) if is_prototype else None,
            case.label,
            found.conditions,
            found.precision.value,
            found.precision.lower or 0.0,
            reach.coverage,
            reach.rows,
            reach.rows_agree,
            prototype,
        )
        self._rules.setdefault((case.label, frozenset(found.conditions)), rule)

    def _provenance(self) -> Provenance:
        domain, recipe = self._domain, self._recipe
        return Provenance(
            domain=domain.name,
            neighbourhood=domain.neighbourhood_name,
            signature=domain.signature,
            model_fingerprint=self._subject.model_fingerprint,
            general_target=GENERAL_TARGET,
            target=recipe.target,
            delta=recipe.delta,
            seed=recipe.seed,
            refreshes=recipe.refreshes,
            build_samples=self._samples,
            build_seconds=self._crew.clock.seconds,
            model_name=self._subject.model_name,
            inputs=recipe.inputs,
            model_hash=self._subject.model_hash,
            **self._subject.data_identity(),
        )
