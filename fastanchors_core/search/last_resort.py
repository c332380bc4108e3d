"""Rules for predictions that no additive surrogate can follow, such as a parity."""

from collections.abc import Collection

import numpy as np

from fastanchors_core.search.inquiry import Inquiry, Search
from fastanchors_core.search.space import Rule, Space

_SAMPLES_PER_FEATURE = 24
_MANY_FEATURES = 64  # among more, hardly any matters alone, so they are freed in groups
_GROUPS_BY_ROUND = (12, 12, 16, 16, 24, 24, 32, 32, 48)
_SAMPLES_PER_STEP = 120
_STEPS = 8


def loosened_pins(inquiry: Inquiry) -> Search[list[Rule]]:
    """Rules to test, widest first: pin every feature, then free those that seem not to matter."""
    space = inquiry.around.space
    features = list(space.box(space.pinned))
    if not features:
        return []
    free = _freed_in_groups if len(features) > _MANY_FEATURES else _freed_one_by_one
    rules = [_freeing(space, freed) for freed in (yield from free(inquiry, features))]
    return [rule for rule in dict.fromkeys([*rules, space.pinned]) if rule and inquiry.allows(rule)]


def _freeing(space: Space, features: Collection[int]) -> Rule:
    gone = set(features)
    return tuple(c for c in space.pinned if space.feature[c] not in gone)


def _misses(inquiry: Inquiry, choices: list[list[int]], count: int) -> Search[list[int]]:
    space = inquiry.around.space
    answers = yield from inquiry.ask([(_freeing(space, freed), count) for freed in choices])
    return [int(np.count_nonzero(~answer.agrees)) for answer in answers]


def _freed_one_by_one(inquiry: Inquiry, features: list[int]) -> Search[list[list[int]]]:
    misses = yield from _misses(inquiry, [[feature] for feature in features], _SAMPLES_PER_FEATURE)
    idle = [feature for feature, missed in zip(features, misses, strict=True) if not missed]
    # Features that are idle one by one may matter together, so fewer and fewer are freed.
    return [idle[: len(idle) // part] for part in (1, 2, 4)]


def _freed_in_groups(inquiry: Inquiry, features: list[int]) -> Search[list[list[int]]]:
    """Each round ranks random groups of the pinned features, and frees as many as never miss."""
    rounds: list[list[int]] = [[]]
    for count in _GROUPS_BY_ROUND:
        freed = rounds[-1]
        if not (left := sorted({*features} - {*freed})):
            break
        parts = np.array_split(inquiry.rng.permutation(left), min(count, len(left)))
        groups: list[list[int]] = [part.tolist() for part in parts]
        misses = yield from _misses(inquiry, [freed + g for g in groups], _SAMPLES_PER_FEATURE)
        idle = [
            f for group, missed in zip(groups, misses, strict=True) if not missed for f in group
        ]
        sizes = sorted({len(idle) * step // _STEPS for step in range(1, _STEPS + 1)} - {0})
        if steps := [freed + idle[:size] for size in sizes]:
            misses = yield from _misses(inquiry, steps, _SAMPLES_PER_STEP)
            rounds += [step for step, missed in zip(steps, misses, strict=True) if not missed][-1:]
    return rounds[:0:-2]
