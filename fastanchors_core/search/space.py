"""The conditions on offer for one input, in a form that needs no domain.

Every feature has a few *levels*: the bins of a column, or "masked" and "kept" for a word. Levels
are numbered across all features. A condition allows a run of one feature's levels, which always
includes the input's own. So one condition implies another when its run lies inside the other's.
"""

from functools import cached_property
from typing import TypeAlias

import numpy as np

from fastanchors_core.types import BoolArray, FloatArray, IntArray

Rule: TypeAlias = tuple[int, ...]  # sorted condition numbers, none implied by another
Box: TypeAlias = dict[int, tuple[int, int]]  # feature -> first and last level allowed


class Space:
    """Levels and conditions.

    Feature j has levels `starts[j]` to `starts[j + 1] - 1`, and `shares` gives each level's
    chance within its feature. Condition c allows levels `runs[c][0]` to `runs[c][1]`. No two
    conditions have the same run.
    """

    def __init__(self, starts: IntArray, shares: FloatArray, runs: list[tuple[int, int]]) -> None:
        self.starts = starts
        self.shares = shares
        self.feature_of_level = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        self.low, self.high = np.array(runs, dtype=np.intp).reshape(-1, 2).T.copy()
        self.feature = self.feature_of_level[self.low]
        self._runs = runs
        self._features: list[int] = self.feature.tolist()
        self._by_run = {run: number for number, run in enumerate(runs)}

    def __len__(self) -> int:
        return len(self._runs)

    @property
    def feature_count(self) -> int:
        """How many features an input has, with or without conditions."""
        return len(self.starts) - 1

    def box(self, rule: Rule) -> Box:
        """The levels that a rule allows, for each feature that it restricts."""
        box: Box = {}
        for condition in rule:
            run, feature = self._runs[condition], self._features[condition]
            if feature in box:
                run = max(run[0], box[feature][0]), min(run[1], box[feature][1])
            box[feature] = run
        return box

    def rule(self, conditions: tuple[int, ...]) -> Rule:
        """The shortest rule that says the same as these conditions."""
        kept = set()
        for feature, (low, high) in self.box(conditions).items():
            if (low, high) in self._by_run:
                kept.add(self._by_run[low, high])
                continue
            own = [c for c in conditions if self._features[c] == feature]
            kept.add(next(c for c in own if self._runs[c][0] == low))
            kept.add(next(c for c in own if self._runs[c][1] == high))
        return tuple(sorted(kept))

    def adding(self, rule: Rule, condition: int) -> Rule:
        """The rule with one more condition."""
        return self.rule((*rule, condition))

    def implies(self, rule: Rule, condition: int) -> bool:
        """Whether all that meets the rule meets the condition."""
        return self.box((*rule, condition)) == self.box(rule)

    def held(self, levels: IntArray, conditions: IntArray) -> BoolArray:
        """Which of the conditions each sample meets: samples by conditions."""
        seen = levels[:, self.feature[conditions]]
        return np.asarray((seen >= self.low[conditions]) & (seen <= self.high[conditions]))

    def pins_everything(self, rule: Rule) -> bool:
        """Whether the rule holds each of several features as close to the input as it can."""
        return len(self.box(rule)) > 1 and self.box(rule) == self.box(self.pinned)

    @cached_property
    def pinned(self) -> Rule:
        """The narrowest rule there is."""
        return self.rule(tuple(range(len(self))))


def without(rule: Rule, condition: int) -> Rule:
    """The rule with one condition fewer."""
    return tuple(kept for kept in rule if kept != condition)
