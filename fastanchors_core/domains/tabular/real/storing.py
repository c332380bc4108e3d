"""The rules on real rows that a bank keeps. No testing row has a part in choosing them."""

from fastanchors_core.domains.protocol import RealRule
from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.domains.tabular.real.rows import STORED_PART, TEST_SHARE
from fastanchors_core.domains.tabular.real.search import Candidate, RealRows, RealSearch
from fastanchors_core.types import Conditions, Label

_RISK = TEST_SHARE / 2  # of the user's δ, since the bank's certificates have half


def rules_to_store(
    real: RealRows, row: Row, label: Label, target: float, delta: float
) -> list[RealRule]:
    """The row's candidates or, if there are none, its strongest short rule."""
    found = RealSearch(real, row, label, target, _RISK * delta, None).to_store()
    return [stored_rule(real, rule.conditions, label, target, delta) for rule in found]


def stored_rule(
    real: RealRows, conditions: Conditions, label: Label, target: float, delta: float
) -> RealRule:
    """How a rule will do when an explanation takes it from a bank."""
    split, risk = real.split, _RISK * delta
    count = split.chosen_on(conditions, label)
    rule, goal = Candidate(conditions, count), real.goal(label, target, risk)
    chances = rule.is_likely(goal), bool(rule.score(goal.is_sure))
    passes = split.evidence(conditions, label).lower_bound(STORED_PART * risk) >= target
    return RealRule(conditions, count.rows, count.hits, len(split.choosing), *chances, passes)
