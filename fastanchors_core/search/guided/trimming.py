"""Rules found by measuring alone: pin every feature, then free those that seem not to matter.

They serve where an additive surrogate is wrong, as on a parity or on a forest's small islands.
"""

from collections.abc import Collection, Iterable
from itertools import accumulate

import numpy as np

from fastanchors_core.search.space import Rule, Space, without
from fastanchors_core.search.state import Search, SearchState

_SAMPLES_PER_FEATURE = 24
_MANY_FEATURES = 64  # among more, hardly any matters alone, so they are freed in groups
_GROUPS_BY_ROUND = (12, 12, 16, 16, 24, 24, 32, 32, 48)
_SAMPLES_PER_STEP = 120
_STEPS = 8
_TRIMMING_ROUNDS = 2
_CUTS_OUTWARDS = (3, 2, 1)
_SAMPLES_ALONE, _MISSES_ALONE = 32, 1
_SAMPLES_TOGETHER, _MISSES_TOGETHER = 100, 2


def trimmed(state: SearchState, planned: Rule) -> Search[Rule]:
    """One short rule. Of conditions that seem equally idle, those on the plan's features stay."""
    space = state.neighbourhood.space
    rule, in_plan = space.pinned, space.box(planned)
    for _ in range(_TRIMMING_ROUNDS):
        alone = yield from _misses(state, (without(rule, c) for c in rule), _SAMPLES_ALONE)
        ranks = sorted(zip(alone, (space.feature[c] in in_plan for c in rule), rule, strict=True))
        idle = [condition for missed, _, condition in ranks if missed <= _MISSES_ALONE]
        if not idle:
            break
        # Conditions that are idle one by one may matter together.
        steps = list(accumulate(idle, without, initial=rule))[1:]
        misses = yield from _misses(state, steps, _SAMPLES_TOGETHER)
        safe = [s for s, missed in zip(steps, misses, strict=True) if missed <= _MISSES_TOGETHER]
        rule = safe[-1] if safe else rule
        if not safe or rule == steps[-1]:
            break
    return rule


def loosened_pins(state: SearchState) -> Search[list[Rule]]:
    """Rules to test as a last resort, widest first."""
    space = state.neighbourhood.space
    features = list(space.box(space.pinned))
    if not features:
        return []
    free = _freed_in_groups if len(features) > _MANY_FEATURES else _freed_one_by_one
    rules = [_freeing(space, freed) for freed in (yield from free(state, features))]
    return [rule for rule in dict.fromkeys([*rules, space.pinned]) if rule and state.allows(rule)]


def around_pins(state: SearchState) -> Search[Rule | None]:
    """The widest of a few small boxes around the input that seems to hold, as in a pocket."""
    space = state.neighbourhood.space
    boxes = dict.fromkeys(_loosened(space, cuts) for cuts in _CUTS_OUTWARDS)
    if not (rules := [rule for rule in boxes if rule != space.pinned and state.allows(rule)]):
        return None
    misses = yield from _misses(state, rules, _SAMPLES_TOGETHER)
    return next((rule for rule, missed in zip(rules, misses, strict=True) if not missed), None)


def _loosened(space: Space, cuts: int) -> Rule:
    """The pinned rule, with each end moved outwards by so many cuts where there are any."""
    kept: list[int] = []
    for feature, (low, high) in space.box(space.pinned).items():
        (own,) = np.nonzero(space.feature == feature)
        lows, highs = space.low[own], space.high[own]
        low = min(np.unique(lows[lows < low])[-cuts:], default=low)
        high = max(np.unique(highs[highs > high])[:cuts], default=high)
        kept += own[(lows <= low) & (highs >= high)].tolist()
    return space.rule(tuple(kept))


def _freeing(space: Space, features: Collection[int]) -> Rule:
    gone = set(features)
    return tuple(c for c in space.pinned if space.feature[c] not in gone)


def _misses(state: SearchState, rules: Iterable[Rule], count: int) -> Search[list[int]]:
    answers = yield from state.ask([(rule, count) for rule in rules])
    return [int(np.count_nonzero(~answer.agrees)) for answer in answers]


def _misses_if_freed(state: SearchState, choices: list[list[int]], count: int) -> Search[list[int]]:
    return _misses(state, (_freeing(state.neighbourhood.space, freed) for freed in choices), count)


def _freed_one_by_one(state: SearchState, features: list[int]) -> Search[list[list[int]]]:
    misses = yield from _misses_if_freed(
        state, [[feature] for feature in features], _SAMPLES_PER_FEATURE
    )
    idle = [feature for feature, missed in zip(features, misses, strict=True) if not missed]
    # Features that are idle one by one may matter together, so fewer and fewer are freed.
    return [idle[: len(idle) // part] for part in (1, 2, 4)]


def _freed_in_groups(state: SearchState, features: list[int]) -> Search[list[list[int]]]:
    """Each round ranks random groups of the pinned features, and frees as many as never miss."""
    rounds: list[list[int]] = [[]]
    for count in _GROUPS_BY_ROUND:
        freed = rounds[-1]
        if not (left := sorted({*features} - {*freed})):
            break
        parts = np.array_split(state.rng.permutation(left), min(count, len(left)))
        groups: list[list[int]] = [part.tolist() for part in parts]
        misses = yield from _misses_if_freed(
            state, [freed + g for g in groups], _SAMPLES_PER_FEATURE
        )
        idle = [
            f for group, missed in zip(groups, misses, strict=True) if not missed for f in group
        ]
        sizes = sorted({len(idle) * step // _STEPS for step in range(1, _STEPS + 1)} - {0})
        if steps := [freed + idle[:size] for size in sizes]:
            misses = yield from _misses_if_freed(state, steps, _SAMPLES_PER_STEP)
            rounds += [step for step, missed in zip(steps, misses, strict=True) if not missed][-1:]
    return rounds[:0:-2]
