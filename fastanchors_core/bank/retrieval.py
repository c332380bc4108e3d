"""Finding an input's prototype or a certified rule, and carrying a rule over to the input (HT)."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import compress
from typing import Any, Generic, TypeVar

import numpy as np

from fastanchors_core.bank.contents import (
    CertifiedRule,
    Contents,
    LearntRule,
    Prototype,
    StoredRealRule,
)
from fastanchors_core.domains.masked import MaskedDomain, MaskNeighbourhood
from fastanchors_core.domains.protocol import (
    Domain,
    LearnsFromSamples,
    ReusableRules,
    segmentation_of,
)
from fastanchors_core.domains.subject import Subject
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.events import Borrowed, Match
from fastanchors_core.search.certificate import reaches
from fastanchors_core.search.guided.planner import worth
from fastanchors_core.search.guided.tuning import REAL_ROWS_FEATURE_COST, TABLE_BANK
from fastanchors_core.search.space import Rule
from fastanchors_core.search.state import SearchState
from fastanchors_core.settings import Settings
from fastanchors_core.types import BoolArray, Conditions, FloatArray, Label

Stored = TypeVar("Stored", CertifiedRule, StoredRealRule, LearntRule)


def rule_worth(domain: Domain, rule: CertifiedRule | StoredRealRule | LearntRule) -> float:
    """A stored rule's worth, as its own search reckons it."""
    cost = REAL_ROWS_FEATURE_COST if rule.is_real else TABLE_BANK.feature_cost
    return worth(rule.coverage, len(domain.phrases(rule.conditions)), cost)


class RuleIndex(Generic[Stored]):
    """Stored rules by label, best first, laid out so that one pass finds all that hold."""

    def __init__(self, domain: Domain, rules: Sequence[Stored]) -> None:
        self._rules: dict[Label, list[Stored]] = {}
        self._matchers: dict[Label, Callable[[Any], int]] = {}
        if not isinstance(domain, ReusableRules):
            return
        for rule in sorted(rules, key=lambda rule: -rule_worth(domain, rule)):
            self._rules.setdefault(rule.label, []).append(rule)
        for label, own in self._rules.items():
            self._matchers[label] = domain.matcher([rule.conditions for rule in own])

    def best(self, item: Any, label: Label) -> Stored | None:
        """The first of `covering`."""
        return next(self.covering(item, label), None)

    def covering(self, item: Any, label: Label) -> Iterator[Stored]:
        """The rules for this label that the item meets, best first."""
        met = self._matchers[label](item) if label in self._matchers else 0
        while met:
            yield self._rules[label][(met & -met).bit_length() - 1]
            met &= met - 1


class Neighbours:
    """The nearest prototype, of any class or of one."""

    def __init__(
        self,
        embeddings: FloatArray,
        labels: Sequence[Label],
        has_rule: Sequence[bool] = (),
        may_lend: BoolArray | None = None,
    ) -> None:
        self._embeddings = embeddings
        self._labelled = _by_label(labels)
        self._lenders = np.array(has_rule) if any(has_rule) else np.ones(len(labels), dtype=bool)
        if may_lend is not None and (may_lend & self._lenders).any():
            self._lenders &= may_lend
            own = {label: flags & may_lend for label, flags in self._labelled.items()}
            self._labelled = {label: flags for label, flags in own.items() if flags.any()}

    def nearest(self, vector: FloatArray, label: Label | None) -> tuple[int, float]:
        """Its number and distance. A class with no prototype borrows from any that has a rule."""
        offsets = self._embeddings - vector
        squares = np.einsum("pd,pd->p", offsets, offsets)
        if label is not None:
            squares = np.where(self._labelled.get(label, self._lenders), squares, np.inf)
        number = int(squares.argmin())
        return number, float(np.sqrt(squares[number]))


class OpenBank:
    """A bank checked against one model and its data, and ready for look-ups."""

    def __init__(self, bank: Contents, subject: Subject) -> None:
        domain, self.provenance = subject.domain, bank.provenance
        self.prototypes, self.rules, self.arrays = bank.prototypes, bank.rules, bank.arrays
        if self.provenance.domain != domain.name:
            raise FastAnchorsError(
                f"This bank holds {self.provenance.domain} inputs, but the explainer takes "
                f"{domain.name} inputs. Use a bank built for them."
            )
        records = [prototype.record for prototype in bank.prototypes]
        self.items = domain.from_records(records, self.provenance.signature)
        lent = [prototype.conditions for prototype in bank.prototypes]
        self.domain: Domain = domain
        if isinstance(domain, LearnsFromSamples):
            self.domain = domain.with_prior(bank.arrays, self.items, lent)
        self.reuses_rules = subject.reusable is not None
        self.mismatch = self._mismatch(subject)
        self.is_same_split = self.provenance.split_digest == subject.data_identity()["split_digest"]
        self.real_rules = tuple(
            replace(rule, conditions=domain.read_conditions(rule.conditions))
            for rule in (bank.real_rules if self.is_same_split else ())  # or they saw testing rows
        )
        # Embeddings are scaled by the data, so with other data they have to be made again.
        same_data = self.provenance.data_fingerprint == subject.data_identity()["data_fingerprint"]
        self.embeddings = (
            bank.embeddings.astype(np.float32) if same_data else domain.embed(self.items)
        )
        if self.embeddings.shape[1] != domain.embed(self.items[:1]).shape[1]:
            self.embeddings = domain.embed(self.items)
        self.stored_embeddings = self.embeddings.astype(bank.embeddings.dtype, copy=False)
        self._may_lend = bank.arrays.get("rule_lends") if domain.name == "image" else None
        self._lay_out()

    def _lay_out(self) -> None:
        labels = [prototype.label for prototype in self.prototypes]
        has_rule = [bool(prototype.conditions) for prototype in self.prototypes]
        may_lend = self._may_lend
        if may_lend is None and isinstance(self.domain, MaskedDomain):
            with_rule = set(compress(labels, has_rule))
            may_lend = np.array(has_rule) | [label not in with_rule for label in labels]
        self.neighbours = Neighbours(self.embeddings, labels, has_rule, may_lend)
        self._index = RuleIndex(self.domain, self.rules)
        self._real_index = RuleIndex(self.domain, self.real_rules)
        self._real_lenders = [n for n, one in enumerate(self.prototypes) if one.real is not None]
        lenders = self._real_lenders
        self._real_neighbours = Neighbours(self.embeddings[lenders], [labels[n] for n in lenders])

    def real_rules_for(self, item: Any, label: Label) -> Iterator[StoredRealRule]:
        """The rules on real rows that cover the item, best first."""
        return self._real_index.covering(item, label)

    def real_lender(self, item: Any, label: Label) -> tuple[int, float, Conditions] | None:
        """The nearest prototype that has a rule on real rows, its distance, and that rule."""
        if not (self.real_rules and self._real_lenders):
            return None
        place, distance = self._real_neighbours.nearest(self.domain.embed([item])[0], label)
        number = self._real_lenders[place]
        return number, distance, self.real_rules[self.prototypes[number].real or 0].conditions

    def borrowed(self, number: int, distance: float, matches: tuple[Match, ...]) -> Borrowed:
        """The event for a prototype's rule that HT has carried over."""
        withheld = tuple(self.provenance.signature.get("withheld", ()))
        label = self.prototypes[number].label
        is_alike = not isinstance(self.domain, MaskedDomain) or distance <= self.domain.alike_within
        return Borrowed(number, self.items[number], label, distance, matches, withheld, is_alike)

    def only(self, numbers: Sequence[int], rules: Sequence[int]) -> "OpenBank":
        """A smaller bank of these prototypes and rules, numbered anew. It serves to count costs."""
        part = copy(self)
        part.items, part.embeddings = [self.items[n] for n in numbers], self.embeddings[[*numbers]]
        part.rules = tuple(replace(self.rules[number], prototype=0) for number in rules)
        index = RuleIndex(self.domain, part.rules)
        rule_numbers = {id(rule): number for number, rule in enumerate(part.rules)}
        chosen, lent = set(numbers), {self.prototypes[n].real for n in numbers}
        kept = [
            n for n, rule in enumerate(self.real_rules) if n in lent or rule.prototype in chosen
        ]
        part.real_rules = tuple(replace(self.real_rules[n], prototype=0) for n in kept)
        real_numbers = {old: new for new, old in enumerate(kept)}

        def relinked(prototype: Prototype, item: Any) -> Prototype:
            best = index.best(item, prototype.label)
            real = None if prototype.real is None else real_numbers.get(prototype.real)
            return replace(prototype, certified=rule_numbers.get(id(best)), real=real)

        part.prototypes = tuple(relinked(self.prototypes[n], self.items[n]) for n in numbers)
        part._may_lend = None if self._may_lend is None else self._may_lend[[*numbers]]
        part._lay_out()
        return part

    def _mismatch(self, subject: Subject) -> str | None:
        """Why the bank's certificates do not carry over, if they do not."""
        made, own = self.provenance, subject.data_identity()
        if made.neighbourhood != subject.domain.neighbourhood_name:
            return "it was built for another neighbourhood"
        if made.data_fingerprint != own["data_fingerprint"]:
            return "it was built on other reference data or column settings"
        if made.answers_digest != own["answers_digest"]:
            return "it was built for a model that answers differently"
        if _differ(made.probes_digest, own["probes_digest"]):
            return "it was built for a model that answers differently between the reference rows"
        if _differ(made.model_hash, subject.model_hash):
            return "it was built for a model with another fitted state"
        if made.model_fingerprint != subject.model_fingerprint:
            return (
                "nothing proves that it was built for this very model (if it was, give the same "
                "model_id when building and when explaining)"
            )
        return None

    def can_vouch(self, settings: Settings) -> bool:
        """Whether the bank's certificates are good for this model, data and δ."""
        fits = self.mismatch is None and self.provenance.delta <= settings.delta
        return fits and self.reuses_rules

    def covering_rule(self, item: Any, label: Label, settings: Settings) -> CertifiedRule | None:
        """The best stored rule that the item meets and that obeys the request's limits."""
        for rule in self._index.covering(item, label):
            is_short = (
                settings.max_conditions is None or len(rule.conditions) <= settings.max_conditions
            )
            on_rows = rule.rows_agree is None or reaches(rule.rows_agree, settings.precision)
            if is_short and on_rows and reaches(rule.precision_lower, settings.precision):
                return rule
        return None


def _differ(stored: str | None, own: str | None) -> bool:
    return None not in (stored, own) and stored != own


def _by_label(labels: Sequence[Label]) -> dict[Label, BoolArray]:
    numbers: dict[Label, int] = {}
    numbered = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    return {label: numbered == number for label, number in numbers.items()}


def carry_over(
    domain: Domain,
    state: SearchState,
    lent: Conditions,
    inputs: tuple[Any, Any],
    by_role: bool = False,
) -> tuple[Rule, tuple[Match, ...]]:
    """Move each lent condition from the prototype to the input, which meets the result."""
    around, (prototype, item) = state.neighbourhood, inputs
    space, offered = around.space, around.conditions
    if by_role and isinstance(domain, MaskedDomain) and isinstance(around, MaskNeighbourhood):
        found = domain.matched_by_role(lent, prototype, item, around)
    else:
        found = [domain.nearest_condition(source, prototype, item, offered) for source in lent]
    rule: Rule = ()
    matches = []
    for source, nearest in zip(lent, found, strict=True):
        longer = rule if nearest is None else space.adding(rule, nearest[0])
        if nearest is None or not state.allows(longer):
            matches.append(Match(source, None, None, "dropped"))
            continue
        target, distance = offered[nearest[0]], nearest[1]
        # Two pictures can have a superpixel of one id, which is still another superpixel.
        is_same = target == source and (segmentation_of(item) is None or not distance)
        match = Match(source, target, distance, "kept" if is_same else "moved")
        matches.append(match if len(longer) > len(rule) else replace(match, fate="merged"))
        rule = longer
    return rule, tuple(matches)
