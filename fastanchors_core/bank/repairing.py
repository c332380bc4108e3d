"""A new bank from an old one: with prototypes dropped or added, and certified anew."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from fastanchors_core.bank.building import Build, Case, Recipe
from fastanchors_core.bank.contents import CertifiedRule, Contents, Prototype
from fastanchors_core.bank.crew import Crew
from fastanchors_core.bank.restoring import restored
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.subject import Subject
from fastanchors_core.errors import FastAnchorsError, RefusedInputWarning
from fastanchors_core.types import Report


def repair_bank(
    crew: Crew, old: OpenBank, drop: Collection[int], add: Sequence[Any], report: Report
) -> Contents:
    """Test every rule on fresh samples, and search on where one fails or is missing."""
    subject, made = crew.subject, old.provenance
    staying = [prototype for n, prototype in enumerate(old.prototypes) if n not in drop]
    prototypes = _cases(subject, old, staying)
    if staying and not prototypes:
        subject.labels(old.items)  # raises the model's own complaint
    if lost := len(staying) - len(prototypes):
        warnings.warn(
            f"The model fails on {lost} of the bank's {len(staying)} prototypes, as on a "
            "category that it no longer knows. The new bank leaves them out.",
            RefusedInputWarning,
            stacklevel=4,
        )
    identity = subject.domain.identity
    present = {identity(case.item) for case in prototypes}
    fresh = [item for item in dict.fromkeys(add) if identity(item) not in present]
    added = list(map(Case, fresh, subject.retrier().insist(lambda: subject.labels(fresh))))
    if not prototypes and not added:
        raise FastAnchorsError("Dropping every prototype would leave no bank. Keep or add one.")
    # A dropped input takes its own rules with it. Those found for other inputs near it stay.
    gone = [old.prototypes[number].record for number in drop]
    rules = _cases(subject, old, [rule for rule in old.rules if rule.record not in gone])
    budget = len(rules) + len(prototypes) + len(added) if subject.reusable else 0
    inputs = made.inputs + len(added)
    recipe = Recipe(made.target, made.delta, made.seed, inputs, report, made.refreshes + 1)
    build = Build(crew, prototypes + added, recipe, budget)
    build.certify(rules)
    build.certify(added)
    build.certify_uncovered(Case(case.item, case.label) for case in prototypes)
    return _with_what_was_learnt(build.finish(), old)


def _cases(
    subject: Subject, old: OpenBank, entries: Sequence[Prototype | CertifiedRule]
) -> list[Case]:
    """The entries that the model accepts, each with its old rule if its label is the same."""
    inputs = restored(subject, old.provenance, entries, read_anew=True)
    return [
        Case(*given, entry.conditions if given[1] == entry.label else ())
        for entry, given in zip(entries, inputs, strict=True)
        if given is not None
    ]


def _with_what_was_learnt(new: Contents, old: OpenBank) -> Contents:
    """A build learns which parts matter from far more inputs than its prototypes."""
    rules_own = {name for name in new.arrays if name.startswith("rule_")}
    learnt = {name: array for name, array in old.arrays.items() if name not in rules_own}
    # A text bank of format 1 has words that only one text had, which must not last.
    is_outdated = learnt.keys() != new.arrays.keys() - rules_own
    if learnt and (old.mismatch or is_outdated):
        cause = "another model" if old.mismatch else "a bank of format 1"
        warnings.warn(
            f"For {cause}, the new bank learns from its prototypes alone, so it guides the "
            "search less well than one built anew with pretrain. The old one is safe to use too.",
            stacklevel=5,
        )
        return new
    return replace(new, arrays={**new.arrays, **learnt})
