"""Rules on real rows that cover a class between them, and are certified all together."""

from dataclasses import dataclass

from fastanchors_core.domains.tabular.real.rows import Count, Split
from fastanchors_core.domains.tabular.real.search import RealRows, RealSearch
from fastanchors_core.search.certificate import reaches
from fastanchors_core.types import Conditions, Label

_SEARCHES = 40
_USUAL_RULES = 25  # the search aims at a test with this share of δ


@dataclass(frozen=True)
class ClassRule:
    """A rule for a class, and its count and its bound on the testing rows."""

    label: Label
    conditions: Conditions
    tested: Count
    lower: float


def covering_rules(real: RealRows, label: Label, target: float, delta: float) -> list[ClassRule]:
    """With chance 1 − `delta`, all of them reach the target. So any choice among them is safe."""
    reference, choosing, found = real.reference, real.split.choosing, list[Conditions]()
    is_open = reference.agreement(label)[0][choosing]
    for _ in range(_SEARCHES):
        if not is_open.any():
            break
        is_open[place := int(is_open.argmax())] = False
        row = reference.table.row(int(choosing[place]))
        search = RealSearch(real, row, label, target, delta / _USUAL_RULES, None)
        for rule in search.in_order(search.proposals()):
            if rule.conditions and rule.score(search.goal.margin) >= 0:
                found.append(real.reasons.in_order(rule.conditions, label, is_real=True))
                if rule.score(search.goal.is_sure):
                    is_open &= ~reference.table.matching(rule.conditions)[choosing]
    rules = list(dict.fromkeys(found))
    tested = (certified(real.split, rule, label, target, delta / len(rules)) for rule in rules)
    return list(filter(None, tested))


def certified(
    split: Split, conditions: Conditions, label: Label, target: float, risk: float
) -> ClassRule | None:
    """The rule, if it passes a test that no input has a part in."""
    count = split.evidence(conditions, label)
    everywhere = split.rows_meeting(conditions, label).share or 0
    lower = count.lower_bound(risk)
    passes = lower >= target and reaches(everywhere, target)
    return ClassRule(label, conditions, count, lower) if passes else None
