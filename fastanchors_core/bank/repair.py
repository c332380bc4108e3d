"""A new bank from an old one: with prototypes dropped or added, and certified anew."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, filterfalse, islice
from typing import Any

from fastanchors_core.bank.build import Build, BuildSettings
from fastanchors_core.bank.contents import CertifiedRule, Contents, Prototype, Provenance
from fastanchors_core.bank.growing import REAL_GAP_SEARCHES
from fastanchors_core.bank.inputs import LabelledInput, in_random_order, labelled
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.runner import BuildRunner
from fastanchors_core.domains.subject import Subject
from fastanchors_core.errors import FastAnchorsError, RefusedInputWarning
from fastanchors_core.types import Label, ProgressCallback


def restored(
    subject: Subject,
    made: Provenance,
    entries: Sequence[Prototype | CertifiedRule],
    *,
    read_anew: bool = False,
) -> list[tuple[Any, Label] | None]:
    """Each entry's input and its label now, or None if the model accepts no input for it.

    Of several stand-ins, one is taken that still gets the stored label. With `read_anew`, a
    picture is cropped and cut as this explainer would, and its stored rule may no longer fit it.
    """
    options = [
        subject.reusable.stand_ins(entry.record, entry.conditions, entry.label, made.signature)
        if subject.reusable
        else subject.domain.from_records([entry.record], made.signature)
        for entry in entries
    ]
    if read_anew:
        options = [subject.domain.read_many(items) for items in options]
    labels = iter(subject.labels_where_accepted(list(chain(*options))))
    chosen = []
    for entry, items in zip(entries, options, strict=True):
        answered = zip(items, islice(labels, len(items)), strict=True)
        accepted = [(item, label) for item, label in answered if label is not None]
        same = [(item, label) for item, label in accepted if label == entry.label]
        chosen.append(next(iter(same + accepted), None))
    return chosen


def repair_bank(
    runner: BuildRunner,
    old: OpenBank,
    drop: Collection[int],
    add: Sequence[Any],
    report: ProgressCallback,
) -> Contents:
    """Test every rule on fresh samples, and search on where one fails or is missing."""
    subject, made = runner.subject, old.provenance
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
    added = list(labelled(subject, fresh, lambda: None))
    if not prototypes and not added:
        raise FastAnchorsError("Dropping every prototype would leave no bank. Keep or add one.")
    # A dropped input takes its own rules with it. Those found for other inputs near it stay.
    gone = [old.prototypes[number].record for number in drop]
    rules = _cases(subject, old, [rule for rule in old.rules if rule.record not in gone])
    inputs, kept = made.inputs + len(added), prototypes + added
    settings = BuildSettings(made.target, made.delta, made.seed, inputs, report, made.refreshes + 1)
    build = Build(runner, settings, len(kept) + (len(rules) + len(kept) if subject.reusable else 0))
    build.add_prototypes(list(build.counted(kept)))
    if subject.reusable:
        count = REAL_GAP_SEARCHES * len(kept)
        reference = in_random_order(subject.domain.read_many(None), (), made.seed)
        others = build.counted(labelled(subject, reference, build.heartbeat))
        build.add_real_rules(filterfalse(build.has_likely_real_rule, others), count)
        build.certify(rules)
        build.certify(added)
        build.certify_uncovered(replace(case, old_rule=()) for case in prototypes)
    return _with_what_was_learnt(build.finish(), old)


def _cases(
    subject: Subject, old: OpenBank, entries: Sequence[Prototype | CertifiedRule]
) -> list[LabelledInput]:
    """The entries that the model accepts, each with its old rule if its label is the same."""
    inputs = restored(subject, old.provenance, entries, read_anew=True)
    return [
        LabelledInput(
            subject.as_searched(*given),
            given[1],
            entry.conditions if given[1] == entry.label else (),
            only_tests=bool(subject.reusable and subject.reusable.only_test([given[0]])[0]),
        )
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
