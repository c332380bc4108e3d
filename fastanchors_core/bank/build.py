"""Building a bank."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from fastanchors_core.bank.contents import (
    CertifiedRule,
    Contents,
    Prototype,
    Provenance,
    StoredRealRule,
)
from fastanchors_core.bank.jobs import Found, Job, JobKind
from fastanchors_core.bank.retrieval import Neighbours, RuleIndex, rule_worth
from fastanchors_core.bank.runner import BuildRunner
from fastanchors_core.domains.protocol import LearnsFromSamples, Observations
from fastanchors_core.domains.subject import Subject
from fastanchors_core.search.driver import ForLeads
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import (
    Arrays,
    Condition,
    Conditions,
    FloatArray,
    Label,
    ProgressCallback,
)

_MAX_CLUSTERED = 50_000
_MAX_PER_CLUSTER = 100  # embedding more would cost a small bank more than its searches
_ITERATIONS = 20
GENERAL_TARGET = 0.8
# Besides one certifying search per prototype, a build may spend this many per prototype on inputs
# that no rule covers yet. These are mostly of the rare classes, which k-means passes over.
GAP_SEARCHES = 2
# Where rules cannot be reused, the bank learns from samples instead. A few samples each of many
# inputs teach it more than many of a few, so it glimpses this many other inputs per prototype.
GLIMPSES = 30
_WAVE = 64  # searches between looks at what is covered; fixed, so workers cannot change the bank
_REAL_RISK = 0.4  # the share of δ that rules on real rows get beside a bank
_SURE_LEAD = 0.2  # in log-odds, which is a score of 55%
_WORTHWHILE_GAIN = 0.03
_FEWEST_ROWS = 3  # a rule that fits fewer would give away the row that it was found for


def choose_prototypes(
    embed: Callable[[Sequence[Any]], FloatArray], items: Sequence[Any], count: int, seed: int
) -> list[Any]:
    """Up to `count` distinct inputs. A centroid is no real input: its nearest member stands in."""
    from sklearn.cluster import KMeans  # slow to import, and only building needs it
    from sklearn.exceptions import ConvergenceWarning

    rng = np.random.default_rng(seed)
    repeats = Counter(items)
    distinct = list(repeats)
    if count >= len(distinct):
        return distinct
    kept = rng.permutation(len(distinct))[
        : max(min(_MAX_CLUSTERED, _MAX_PER_CLUSTER * count), count)
    ]
    distinct = [distinct[number] for number in kept]
    vectors = embed(distinct).astype(np.float32)
    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        clusters = KMeans(count, max_iter=_ITERATIONS, random_state=int(rng.integers(2**31)))
        clusters.fit(vectors, sample_weight=[repeats[item] for item in distinct])
    distances = np.linalg.norm(vectors - clusters.cluster_centers_[clusters.labels_], axis=1)
    nearest_first = np.argsort(distances, kind="stable")
    _, firsts = np.unique(clusters.labels_[nearest_first], return_index=True)
    chosen = nearest_first[firsts].tolist()
    # Inputs with equal embeddings can leave clusters empty; the worst served fill their places.
    taken = set(chosen)
    spare = [number for number in nearest_first[::-1].tolist() if number not in taken]
    return [distinct[number] for number in (chosen + spare)[:count]]


@dataclass(frozen=True)
class BuildSettings:
    """How to build."""

    target: float
    delta: float
    seed: int
    inputs: int
    report: ProgressCallback
    refreshes: int = 0


@dataclass(frozen=True)
class LabelledInput:
    """An input to search for, and the rule that it had in an older bank."""

    item: Any
    label: Label
    old_rule: Conditions = ()
    evaluations: int = 1  # for its label, and for how to hide its parts


def build_bank(
    runner: BuildRunner, inputs: Sequence[Any], count: int, settings: BuildSettings
) -> Contents:
    """Choose prototypes among the inputs, find their rules, and then fill the gaps."""
    subject = runner.subject
    certifying = 1 + GAP_SEARCHES if subject.reusable else 0  # searches per prototype
    heartbeat = partial(settings.report, 0, (1 + certifying) * count)
    heartbeat()
    inputs = subject.masked.affordable(inputs, count, settings.seed) if subject.masked else inputs
    typical = _choosing(subject, inputs, count)
    items = choose_prototypes(
        lambda some: runner.embed(some, heartbeat), typical, count, settings.seed
    )
    prototypes = _labelled(subject, items, heartbeat)
    build = Build(runner, prototypes, settings, certifying * len(items))
    if not subject.reusable:
        return build.finish(list(build.other_inputs(inputs, GLIMPSES * len(items))))
    build.certify(prototypes)
    build.certify_uncovered(build.other_inputs(inputs))
    return build.finish()


def _choosing(subject: Subject, inputs: Sequence[Any], count: int) -> Sequence[Any]:
    """The inputs that may lend a rule on real rows, unless they are too few for the prototypes."""
    if subject.reusable is None:
        return inputs
    only_test = subject.reusable.only_test(inputs)
    free = [item for item, is_testing in zip(inputs, only_test, strict=True) if not is_testing]
    return free if len(set(free)) >= count else inputs


def _labelled(
    subject: Subject, items: Sequence[Any], heartbeat: Callable[[], None]
) -> list[LabelledInput]:
    """A slow model is asked about a few at a time, so that the build can be stopped between."""
    size, cases = subject.call_size(items[0]) or len(items), list[LabelledInput]()
    retrier = subject.retrier()
    for start in range(0, len(items), size):
        heartbeat()
        some = items[start : start + size]
        for item, label in zip(some, retrier.insist(partial(subject.labels, some)), strict=True):
            hidden = retrier.insist(partial(subject.hidden_for, item, label))
            cases.append(LabelledInput(hidden.item, label, evaluations=1 + hidden.evaluations))
    return cases


class Build:
    """One build in progress. It runs at most `budget` certifying searches."""

    def __init__(
        self,
        runner: BuildRunner,
        prototypes: list[LabelledInput],
        settings: BuildSettings,
        budget: int,
    ) -> None:
        self._runner, self._subject, self._domain = runner, runner.subject, runner.subject.domain
        self._prototypes, self._settings = prototypes, settings
        self._prototype_items = {case.item for case in prototypes}
        self._budget, self._total = budget, budget + len(prototypes)
        self._done, self._samples = 0, sum(case.evaluations for case in prototypes)
        self._embeddings = runner.embed(
            [case.item for case in prototypes], partial(self._advance, 0)
        )
        self._neighbours = Neighbours(self._embeddings, [case.label for case in prototypes])
        # The bank's half of δ, split over every certifying search that it may run.
        self._delta_each = settings.delta / 2 / max(budget, 1)
        self._rules: dict[tuple[Label, frozenset[Condition]], CertifiedRule] = {}
        self._index = RuleIndex(self._domain, [])

    def certify(self, cases: Iterable[LabelledInput]) -> None:
        """Search for each case's certified rule, while the budget lasts."""
        waiting = iter(cases)
        while wave := list(islice(waiting, min(self._budget, _WAVE))):
            self._budget -= len(wave)
            for case, found in zip(wave, self._search("certified", wave), strict=True):
                self._keep(case, found)
            self._index = RuleIndex(self._domain, list(self._rules.values()))

    def certify_uncovered(self, cases: Iterable[LabelledInput]) -> None:
        """The same, for the cases that no rule covers when their turn comes."""
        self.certify(case for case in cases if not self._index.best(case.item, case.label))

    def other_inputs(
        self, inputs: Sequence[Any], most: int | None = None
    ) -> Iterator[LabelledInput]:
        """The inputs that are no prototypes, in random order, labelled as they are needed."""
        fresh = [item for item in dict.fromkeys(inputs) if item not in self._prototype_items]
        order = np.random.default_rng(self._settings.seed).permutation(len(fresh))[:most].tolist()
        for start in range(0, len(order), 16 * _WAVE):
            items = [fresh[number] for number in order[start : start + 16 * _WAVE]]
            cases = _labelled(self._subject, items, partial(self._advance, 0))
            self._samples += sum(case.evaluations for case in cases)
            yield from cases

    def finish(self, glimpsed: Sequence[LabelledInput] = ()) -> Contents:
        """Give each prototype its general rule and its best certified one."""
        self._total += len(glimpsed)
        rules = tuple(self._rules.values())
        numbers = {id(rule): number for number, rule in enumerate(rules)}
        general = self._search("general", self._prototypes)
        (real, real_of), prototypes = self._real_rules(), list[Prototype]()
        for case, found in zip(self._prototypes, general, strict=True):
            reusable = self._subject.reusable
            conditions = reusable.storable(found.conditions) if reusable else found.conditions
            prototypes.append(
                Prototype(
                    self._domain.to_record(case.item),
                    case.label,
                    conditions,
                    found.precision.value,
                    self._subject.reach(case.item, conditions, case.label).coverage,
                    numbers.get(id(self._index.best(case.item, case.label))),
                    real_of.get(len(prototypes)),
                )
            )
        arrays = self._prior(general, glimpsed)
        self._settings.report(self._total, self._total)
        return Contents(
            self._provenance(), tuple(prototypes), rules, self._embeddings, arrays, real
        )

    def _real_rules(self) -> tuple[tuple[StoredRealRule, ...], dict[int, int]]:
        """The distinct rules on real rows, and which of them is each prototype's."""
        if (domain := self._subject.reusable) is None:
            return (), {}
        cases = [(case.item, case.label) for case in self._prototypes]
        goal = self._settings.target, _REAL_RISK * self._settings.delta
        rules: dict[tuple[Label, Conditions], tuple[int, StoredRealRule]] = {}
        of_prototypes: dict[int, int] = {}
        for rule in domain.real_rules(
            cases, GAP_SEARCHES * len(cases), goal, partial(self._advance, 0)
        ):
            if rule.rows < _FEWEST_ROWS or domain.storable(rule.conditions) != rule.conditions:
                continue
            if (key := (rule.label, rule.conditions)) not in rules:
                nearest, _ = self._neighbours.nearest(
                    self._domain.embed([rule.item])[0], rule.label
                )
                figures = rule.hits / rule.rows, rule.rows / rule.among
                rules[key] = len(rules), StoredRealRule(*key, *figures, nearest)
            if rule.prototype is not None:
                of_prototypes.setdefault(rule.prototype, rules[key][0])  # its safest
        return tuple(rule for _, rule in rules.values()), of_prototypes

    def _prior(self, general: list[Found], glimpsed: Sequence[LabelledInput]) -> Arrays:
        if not isinstance(self._domain, LearnsFromSamples):
            return {}
        searched = [*general, *self._search("glimpse", glimpsed)]
        picks = self._domain.picks_lenders
        observed = [
            Observations(
                case.item,
                case.label,
                found.conditions,
                found.seen.levels,
                found.seen.agrees,
                is_sure=bool(found.conditions) and self._is_sure(case)
                if picks and case.item in self._prototype_items
                else None,
            )
            for case, found in zip([*self._prototypes, *glimpsed], searched, strict=True)
            if found.seen
        ]
        return self._domain.fit_prior(observed, partial(self._advance, 0))

    def _is_sure(self, case: LabelledInput) -> bool:
        self._advance(0)
        self._samples += 1
        (_, batch), *_ = self._domain.batches([case.item])
        asking = partial(self._subject.predict, ForLeads(batch, case.label))
        return bool(self._subject.retrier().insist(asking)[0] > _SURE_LEAD)

    def _search(self, kind: JobKind, cases: Sequence[LabelledInput]) -> list[Found]:
        settings, general = self._settings, kind != "certified"
        jobs = [
            Job(
                kind,
                case.item,
                case.label,
                target=GENERAL_TARGET if general else settings.target,
                delta=settings.delta if general else self._delta_each,
                # No two searches share samples, nor does a refresh with the build before it.
                seed=(settings.seed, settings.refreshes + 1, self._done + number + 1),
                start=case.old_rule,
                worth_to_beat=-math.inf if general else self._worth_to_beat(case),
            )
            for number, case in enumerate(cases)
        ]
        results = self._runner.search(jobs, self._advance)
        self._samples += sum(found.samples for found in results)
        return results

    def _worth_to_beat(self, case: LabelledInput) -> float:
        best = self._index.best(case.item, case.label)
        return rule_worth(self._domain, best) + _WORTHWHILE_GAIN if best else -math.inf

    def _advance(self, searches: int) -> None:
        self._done += searches
        self._settings.report(self._done, self._total)

    def _keep(self, case: LabelledInput, found: Found) -> None:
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
        domain, settings = self._domain, self._settings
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
            build_samples=self._samples,
            build_seconds=self._runner.clock.seconds,
            model_name=self._subject.model_name,
            inputs=settings.inputs,
            model_hash=self._subject.model_hash,
            **self._subject.data_identity(),
        )
