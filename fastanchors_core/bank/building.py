"""Building a bank, and certifying an old one anew."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, TypeAlias

import numpy as np

from fastanchors_core.bank.contents import CertifiedRule, Prototype, Provenance
from fastanchors_core.bank.jobs import Found, Job, run_jobs
from fastanchors_core.bank.prototypes import choose_prototypes
from fastanchors_core.bank.retrieval import Neighbours, OpenBank, RuleIndex
from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.bank.subject import Subject
from fastanchors_core.types import Conditions, Label

GENERAL_TARGET = 0.8
# Besides one search per prototype, a bank may spend this many per prototype on inputs that no
# certified rule covers yet. These are mostly of the rare classes, which k-means passes over.
GAP_SEARCHES = 1
_WAVE = 64  # gaps searched before looking again; fixed, so that workers cannot change the bank

Report: TypeAlias = Callable[[int, int], None]  # searches done, and the most there can be


@dataclass(frozen=True)
class Recipe:
    """How to build."""

    target: float
    delta: float
    seed: int
    n_jobs: int
    report: Report
    refreshes: int = 0


@dataclass(frozen=True)
class _Seed:
    """An input to search for, and the rules that it had in an older bank."""

    item: Any
    label: Label
    general: Conditions = ()
    certified: Conditions = ()


def build_bank(subject: Subject, inputs: Sequence[Any], count: int, recipe: Recipe) -> RuleBank:
    """Choose prototypes among the inputs and find their rules."""
    started = time.perf_counter()
    recipe.report(0, (2 + GAP_SEARCHES) * count)
    items = choose_prototypes(subject.domain, inputs, count, recipe.seed)
    seeds = [_Seed(item, label) for item, label in zip(items, subject.labels(items), strict=True)]
    return _Build(subject, seeds, recipe, started).finish([], inputs)


def refresh_bank(subject: Subject, old: OpenBank, recipe: Recipe) -> RuleBank:
    """Keep the prototypes, test every rule on fresh samples, and repair those that fail."""
    started, domain = time.perf_counter(), subject.domain
    seeds = []
    for prototype, item, label in zip(
        old.prototypes, old.items, subject.labels(old.items), strict=True
    ):
        certified = () if prototype.certified is None else old.rules[prototype.certified].conditions
        unchanged = label == prototype.label
        seeds.append(
            _Seed(item, label, prototype.conditions, certified) if unchanged else _Seed(item, label)
        )
    owned = {prototype.certified for prototype in old.prototypes}
    others = [rule for number, rule in enumerate(old.rules) if number not in owned]
    items = domain.from_records([rule.record for rule in others], old.provenance.signature)
    gaps = [
        _Seed(item, label, certified=rule.conditions)
        for rule, item, label in zip(others, items, subject.labels(items), strict=True)
        if label == rule.label
    ]
    return _Build(subject, seeds, recipe, started).finish(gaps, domain.read_many(None))


class _Build:
    """One build in progress."""

    def __init__(self, subject: Subject, seeds: list[_Seed], recipe: Recipe, started: float) -> None:
        self._subject, self._domain = subject, subject.domain
        self._seeds, self._recipe, self._started = seeds, recipe, started
        self._embeddings = self._domain.embed([seed.item for seed in seeds])
        self._neighbours = Neighbours(self._embeddings, [seed.label for seed in seeds])
        self._gap_budget = GAP_SEARCHES * len(seeds)
        self._total = 2 * len(seeds) + self._gap_budget
        # The bank's half of δ, split over every certifying search that it may run.
        self._delta_each = recipe.delta / 2 / (len(seeds) + self._gap_budget)
        self._rules: list[CertifiedRule] = []
        self._numbers: dict[tuple[Label, frozenset[Any]], int] = {}
        self._done = self._samples = 0

    def finish(self, old_gaps: list[_Seed], inputs: Sequence[Any]) -> RuleBank:
        general = self._search("general", self._seeds)
        certified = self._certify_prototypes()
        old_gaps = old_gaps[: self._gap_budget]
        self._certify_gaps(old_gaps)
        self._fill_gaps(inputs, self._gap_budget - len(old_gaps))
        self._recipe.report(self._total, self._total)
        prototypes = tuple(
            Prototype(
                self._domain.to_record(seed.item),
                seed.label,
                found.conditions,
                found.precision.value,
                self._domain.reach(found.conditions, seed.label).coverage,
                number,
            )
            for seed, found, number in zip(self._seeds, general, certified, strict=True)
        )
        return RuleBank(self._provenance(), prototypes, tuple(self._rules), self._embeddings)

    def _certify_prototypes(self) -> list[int | None]:
        found = self._search("certified", self._seeds)
        return [self._keep(*pair, number) for number, pair in enumerate(zip(self._seeds, found, strict=True))]

    def _certify_gaps(self, gaps: list[_Seed]) -> None:
        for seed, found in zip(gaps, self._search("certified", gaps), strict=True):
            prototype, _ = self._neighbours.nearest(self._domain.embed([seed.item])[0], seed.label)
            self._keep(seed, found, prototype)

    def _fill_gaps(self, inputs: Sequence[Any], budget: int) -> None:
        candidates = self._candidates(inputs)
        while budget > 0:
            index = RuleIndex(self._domain, self._rules)
            uncovered = (seed for seed in candidates if not index.covering(seed.item, seed.label))
            wave = list(islice(uncovered, min(budget, _WAVE)))
            if not wave:
                return
            self._certify_gaps(wave)
            budget -= len(wave)

    def _candidates(self, inputs: Sequence[Any]) -> Iterator[_Seed]:
        """The other inputs in random order, labelled as they are needed."""
        searched = {seed.item for seed in self._seeds}
        fresh = [item for item in dict.fromkeys(inputs) if item not in searched]
        order = np.random.default_rng(self._recipe.seed).permutation(len(fresh)).tolist()
        for start in range(0, len(order), 16 * _WAVE):
            items = [fresh[number] for number in order[start : start + 16 * _WAVE]]
            self._samples += len(items)
            yield from map(_Seed, items, self._subject.labels(items))

    def _search(self, kind: Literal["general", "certified"], seeds: list[_Seed]) -> list[Found]:
        recipe = self._recipe
        general = kind == "general"
        jobs = [
            Job(
                kind,
                seed.item,
                seed.label,
                target=GENERAL_TARGET if general else recipe.target,
                delta=recipe.delta if general else self._delta_each,
                # No two searches share samples, nor does a refresh with the build before it.
                seed=(recipe.seed, recipe.refreshes + 1, self._done + number + 1),
                start=seed.general if general else seed.certified,
            )
            for number, seed in enumerate(seeds)
        ]
        results = run_jobs(self._subject, jobs, recipe.n_jobs, self._advance)
        self._samples += sum(found.samples for found in results)
        return results

    def _advance(self, searches: int) -> None:
        self._done += searches
        self._recipe.report(self._done, self._total)

    def _keep(self, seed: _Seed, found: Found, prototype: int) -> int | None:
        """Store a certified rule, once, and return its number."""
        if not found.certified or not self._domain.is_portable(found.conditions):
            return None
        key = (seed.label, frozenset(found.conditions))
        if key not in self._numbers:
            self._numbers[key] = len(self._rules)
            reach = self._domain.reach(found.conditions, seed.label)
            self._rules.append(
                CertifiedRule(
                    self._domain.to_record(seed.item),
                    seed.label,
                    found.conditions,
                    found.precision.value,
                    found.precision.lower or 0.0,
                    reach.coverage,
                    reach.rows,
                    reach.rows_agree,
                    prototype,
                )
            )
        return self._numbers[key]

    def _provenance(self) -> Provenance:
        domain, recipe = self._domain, self._recipe
        return Provenance(
            domain=domain.name,
            neighbourhood=domain.neighbourhood_name,
            signature=domain.signature,
            model_fingerprint=self._subject.model_fingerprint,
            data_fingerprint=domain.fingerprint,
            answers_digest=domain.answers_digest,
            general_target=GENERAL_TARGET,
            target=recipe.target,
            delta=recipe.delta,
            seed=recipe.seed,
            refreshes=recipe.refreshes,
            build_samples=self._samples + len(self._seeds),
            build_seconds=time.perf_counter() - self._started,
        )
