"""A table's model at a glance: per class, the few certified rules that cover most of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.domains.tabular.predictions import packed
from fastanchors_core.inspection.overview import NO_CONDITION
from fastanchors_core.inspection.reports import Glance
from fastanchors_core.search.certificate import reaches
from fastanchors_core.types import (
    OVERWRITTEN_ROWS,
    REAL_ROWS,
    BoolArray,
    Conditions,
    Json,
    Label,
    conditions_to_json,
)

_LEAST_GAIN = 0.01  # of the class; a rule that adds less is not worth reading
_PER_COLUMN = 0.8  # a rule with one more column must cover a quarter more
_RULE_COLUMNS = [
    "label",
    "rule",
    "conditions",
    "neighbourhood",
    "precision",
    "rows",
    "rows_agree",
    "adds",
]


@dataclass(frozen=True)
class Certified:
    """A bank's rule, and where its precision holds."""

    label: Label
    conditions: Conditions
    neighbourhood: str
    precision: float


def certified_rules(domain: TabularDomain, bank: OpenBank) -> list[Certified]:
    """Its rules on real rows that pass a test, and then those that were certified in its build.

    The tests share the half of δ that the build has left, so any choice among them is safe.
    """
    made, rules = bank.provenance, []
    for rule in bank.real_rules:
        conditions = domain.read_conditions(rule.conditions)
        count = domain.real.split.evidence(conditions, rule.label)
        everywhere = domain.real.split.rows_meeting(conditions, rule.label).share or 0
        lower = count.lower_bound(made.delta / 2 / len(bank.real_rules))
        if lower >= made.target and reaches(everywhere, made.target):
            rules.append(Certified(rule.label, conditions, REAL_ROWS, count.hits / count.rows))
    return rules + [
        Certified(rule.label, rule.conditions, OVERWRITTEN_ROWS, rule.precision)
        for rule in bank.rules
    ]


def glance(
    domain: TabularDomain,
    rules: Sequence[Certified],
    rows: Sequence[Row],
    labels: Sequence[Label],
    most: int,
) -> Glance:
    """Rules are chosen on the reference rows, and then counted on the held-out `rows`."""
    answers, classes, listed = np.array(labels, dtype=object), [], []
    for label in dict.fromkeys([*domain.reference.labels, *labels]):
        chosen = _cover(domain, [rule for rule in rules if rule.label == label], label, most)
        of_class, covered = answers == label, np.zeros(len(rows), dtype=bool)
        for rule in chosen:
            meets = np.array([domain.holds(rule.conditions, row).all() for row in rows])
            adds = _share(meets & ~covered, of_class)
            listed.append(_about(domain, rule) | _agreement(meets, of_class) | {"adds": adds})
            covered |= meets
        counts = {"label": label, "class_rows": int(of_class.sum()), "rules": len(chosen)}
        left = {"uncovered": _share(~covered, of_class)}
        classes.append(counts | _agreement(covered, of_class) | left)
    shares: Any = {"rows_agree": float}
    return Glance(
        {"rows": len(rows)},
        pd.DataFrame(classes).astype(shares | {"uncovered": float}),
        pd.DataFrame(listed, columns=_RULE_COLUMNS).astype(shares | {"adds": float}),
    )


def _cover(
    domain: TabularDomain, rules: list[Certified], label: Label, most: int
) -> list[Certified]:
    """Each next rule covers most of the class's rows that are left, for its length."""
    left = packed(domain.reference.agreement(label)[0])
    least = _LEAST_GAIN * np.bitwise_count(left).sum()
    matching = np.array([packed(domain.table.matching(rule.conditions)) for rule in rules])
    brevity = _PER_COLUMN ** np.array([len(domain.phrases(rule.conditions)) for rule in rules])
    chosen: list[Certified] = []
    while rules and len(chosen) < most:
        gains = np.bitwise_count(matching & left).sum(axis=1)
        worths = np.where(gains >= (least if chosen else 1), gains * brevity, 0)
        if not worths.any():
            break
        chosen.append(rules[worths.argmax()])
        left = left & ~matching[worths.argmax()]
    return chosen


def _about(domain: TabularDomain, rule: Certified) -> Json:
    return {
        "label": rule.label,
        "rule": " AND ".join(domain.phrases(rule.conditions)) or NO_CONDITION,
        "conditions": conditions_to_json(rule.conditions),
        "neighbourhood": rule.neighbourhood,
        "precision": rule.precision,
    }


def _agreement(meets: BoolArray, of_class: BoolArray) -> Json:
    return {"rows": int(meets.sum()), "rows_agree": _share(of_class, meets)}


def _share(which: BoolArray, among: BoolArray) -> float | None:
    return float(which[among].mean()) if among.any() else None
