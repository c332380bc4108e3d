"""What a bank learns from, and in which order: building a new one, and extending an old one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, compress, filterfalse, tee
from typing import Any

import numpy as np

from fastanchors_core.bank.build import Build, BuildSettings
from fastanchors_core.bank.contents import Contents
from fastanchors_core.bank.inputs import (
    LabelledInput,
    able_to_lend,
    choose_prototypes,
    in_random_order,
    labelled,
)
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.runner import BuildRunner
from fastanchors_core.types import Arrays, NeighbourhoodChoice

# Besides one certifying search per prototype, a build may spend this many per prototype on inputs
# that no rule covers yet. These are mostly of the rare classes, which k-means passes over.
GAP_SEARCHES = 2
REAL_GAP_SEARCHES, _FIRST_REAL_SEARCHES = 5, 100  # these ask the model nothing
# Where rules cannot be reused, the bank learns from samples instead. A few samples each of many
# inputs teach it more than many of a few, so it glimpses this many other inputs per prototype.
GLIMPSES = 30
_FIRST_STAGE, _GROWTH = 8, 4  # a table's prototypes, and how many times as many each stage ends on
_INPUTS_PER_PROTOTYPE = 25  # of those that an old bank does not serve


def build_bank(
    runner: BuildRunner,
    inputs: Sequence[Any],
    count: int,
    settings: BuildSettings,
    interim: Callable[[Contents], object] | None = None,
) -> Contents:
    """Choose prototypes among the inputs, and find their rules. A table's bank grows in stages."""
    subject = runner.subject
    searches = 2 + GAP_SEARCHES if subject.reusable else 1  # per prototype
    build = Build(runner, settings, searches * min(count, len(inputs)))
    build.heartbeat()
    inputs = subject.masked.affordable(inputs, count, settings.seed) if subject.masked else inputs
    items = _prototypes(runner, build, inputs, count, settings.seed)
    prototypes = list(build.counted(labelled(subject, items, build.heartbeat)))
    rest = in_random_order(inputs, items, settings.seed)
    if not subject.reusable:
        build.add_prototypes(prototypes)
        glimpsed = labelled(subject, rest[: GLIMPSES * len(items)], build.heartbeat)
        return build.finish(list(build.counted(glimpsed)))
    others, first, second = tee(build.counted(labelled(subject, rest, build.heartbeat)), 3)
    # At default options, only an input without a rule on real rows needs a certified one.
    for_certifying = chain(
        filterfalse(build.has_real_rule, first), filter(build.has_real_rule, second)
    )
    for_real = filterfalse(build.has_likely_real_rule, others)
    done = 0
    while stage := prototypes[done : max(_FIRST_STAGE, _GROWTH * done)]:
        build.add_prototypes(stage)
        build.add_real_rules(for_real, max(_FIRST_REAL_SEARCHES, REAL_GAP_SEARCHES * len(stage)))
        if interim:
            interim(build.so_far())
        build.certify(stage)
        build.certify_uncovered(for_certifying, GAP_SEARCHES * len(stage))
        done += len(stage)
    return build.finish()


def _prototypes(
    runner: BuildRunner, build: Build, inputs: Sequence[Any], count: int, seed: int
) -> list[Any]:
    typical = able_to_lend(runner.subject, inputs, count)
    return choose_prototypes(lambda some: runner.embed(some, build.heartbeat), typical, count, seed)


def extend_bank(
    runner: BuildRunner,
    old: OpenBank | None,
    inputs: Sequence[Any],
    neighbourhood: NeighbourhoodChoice,
    settings: BuildSettings,
) -> Contents:
    """Add rules for the inputs that the bank does not serve, and a few of them as prototypes."""
    subject, seed = runner.subject, settings.seed
    if not subject.reusable:
        return _with_more_prototypes(runner, old, inputs, settings)
    # Testing rows go last, so that not even their number bears on the rules on real rows.
    only_test = subject.reusable.only_test(inputs)
    free = in_random_order([*compress(inputs, np.logical_not(only_test))], (), seed)
    items = free + in_random_order(inputs, free, seed)
    build = Build(runner, settings, len(items), old)
    cases = list(build.counted(labelled(subject, items, build.heartbeat)))

    def lacks_real_rule(case: LabelledInput) -> bool:
        return neighbourhood == "overwritten" or not build.has_real_rule(case)

    # Each prototype is a real row in the file, so an old bank takes few, and only unlike ones.
    known = set(old.items if old else ())
    new = {
        case.item: case
        for case in (cases[: len(free)] if free or old else cases)
        if case.item not in known and not any(build.real_rules_for(case))
    }
    if count := max(len(new) // _INPUTS_PER_PROTOTYPE, int(old is None)):
        build.add_prototypes([new[i] for i in _prototypes(runner, build, [*new], count, seed)])
    if neighbourhood != "overwritten":
        build.add_real_rules(filterfalse(build.has_sure_real_rule, cases))
    if neighbourhood != "real":
        build.certify_uncovered(filter(lacks_real_rule, cases))
    return build.finish()


def _with_more_prototypes(
    runner: BuildRunner, old: OpenBank | None, inputs: Sequence[Any], settings: BuildSettings
) -> Contents:
    """A text's or a picture's rule serves no other, so such a bank can only lend more."""
    identity = runner.subject.domain.identity
    present = set(map(identity, old.items if old else ()))
    fresh = [item for item in dict.fromkeys(inputs) if identity(item) not in present]
    count = math.ceil(len(fresh) / _INPUTS_PER_PROTOTYPE)
    if old is None:
        return build_bank(runner, fresh, count, settings)
    build = Build(runner, settings, count, old)
    if fresh and (masked := runner.subject.masked):
        fresh = list(masked.affordable(fresh, count, settings.seed))
        items = _prototypes(runner, build, fresh, count, settings.seed)
        build.add_prototypes(list(build.counted(labelled(runner.subject, items, build.heartbeat))))
    new = build.finish()
    return replace(new, arrays=_with_new_rules(old.arrays, new.arrays))


def _with_new_rules(old: Arrays, new: Arrays) -> Arrays:
    """What the bank knows of the model came from far more inputs than these, and stays."""
    return {
        name: np.concatenate([array, new[name]]) if name.startswith("rule_") and new else array
        for name, array in old.items()
    }
