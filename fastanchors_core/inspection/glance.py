"""A model at a glance: per class, the few rules that cover most of it, and any possible leak."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.domains.tabular.predictions import packed
from fastanchors_core.domains.tabular.real.covering import ClassRule, covering_rules
from fastanchors_core.inspection.overview import NO_CONDITION
from fastanchors_core.inspection.reports import Glance
from fastanchors_core.inspection.segments.columns import BinnedRows, Rows
from fastanchors_core.inspection.segments.population import Binned, Population
from fastanchors_core.inspection.segments.search import Halves, Segment, find_segments
from fastanchors_core.models.predictor import Labels
from fastanchors_core.search.certificate import reaches
from fastanchors_core.settings import Settings
from fastanchors_core.types import (
    OVERWRITTEN_ROWS,
    REAL_ROWS,
    BoolArray,
    Conditions,
    IntArray,
    Json,
    Label,
    conditions_to_json,
)

_LEAST_GAIN = 0.01  # of the class; a rule that adds less is not worth reading
_PER_COLUMN = 0.8  # a rule with one more column must cover a quarter more
_LOWER_TARGETS = (0.85, 0.7, 0.5)  # tried in turn, while rules leave most of a class uncovered
# Of a class or of all others, whichever are fewer: what a leak may miss, and wrongly take in.
_LEAK_MISSES, _LEAK_TAKES = 0.2, 0.1
_FEWEST_FOR_A_LEAK = 15
_ABOUT = ["label", "rule", "conditions", "phrases"]
_RULE_COLUMNS = [
    *_ABOUT,
    *("neighbourhood", "certified", "precision", "precision_lower", "rows", "rows_agree", "adds"),
]
_LEAK_COLUMNS = [*_ABOUT, "rows", "rows_agree", "covers"]


@dataclass(frozen=True)
class GlanceRule:
    """A rule for a class, where its precision holds, and whether its bound reaches τ."""

    label: Label
    conditions: Conditions
    neighbourhood: str
    precision: float
    precision_lower: float
    certified: bool = True

    @classmethod
    def tested(cls, label: Label, found: ClassRule | Segment) -> "GlanceRule":
        """A rule with its test on real inputs."""
        precision, lower = found.tested.hits / found.tested.rows, found.lower
        return cls(
            label, found.conditions, REAL_ROWS, precision, lower, lower >= Settings.precision
        )


def certified_rules(domain: TabularDomain, bank: OpenBank) -> list[GlanceRule]:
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
            rules.append(
                GlanceRule(rule.label, conditions, REAL_ROWS, count.hits / count.rows, lower)
            )
    return rules + [
        GlanceRule(rule.label, rule.conditions, OVERWRITTEN_ROWS, rule.precision, made.target)
        for rule in bank.rules
    ]


def table_glance(
    domain: TabularDomain,
    stored: Sequence[GlanceRule] | None,
    features: pd.DataFrame,
    labels: Labels,
    most: int,
) -> Glance:
    """Rules are a bank's, or are found on the reference rows. They are counted on `features`."""
    reference, split, chosen = domain.reference, domain.real.split, []
    binned, leaks = BinnedRows(domain.real.bins), []
    for label in reference.labels:
        of_class = reference.agreement(label)[0]
        if stored is None:
            chosen += _found_rules(domain, label, most)
        else:
            chosen += _cover(domain, [rule for rule in stored if rule.label == label], [], most)
        leaks += [
            (label, rule)
            for rule in _leaks(binned, of_class[split.choosing])
            if _is_leak(domain.table.matching(rule)[split.testing], of_class[split.testing])
        ]
    rows = Rows(features, domain.table)
    everything = np.ones(len(rows), dtype=bool)
    return _counted(rows, everything, labels, reference.labels, (chosen, leaks))


def _found_rules(domain: TabularDomain, label: Label, most: int) -> list[GlanceRule]:
    """Each class and target has its share of δ, whether or not it is used."""
    reference, chosen = domain.reference, list[GlanceRule]()
    targets, of_class = (Settings.precision, *_LOWER_TARGETS), reference.agreement(label)[0]
    delta = Settings.delta / len(targets) / len(reference.labels)
    for target in targets:
        covered = _covered(domain, chosen)
        if chosen and (covered[of_class].mean() >= 0.5 or target <= of_class.mean()):
            break
        rules = [
            GlanceRule.tested(label, one)
            for one in covering_rules(domain.real, label, target, delta)
        ]
        chosen = _cover(domain, rules, chosen, most)
    return chosen


def _covered(domain: TabularDomain, rules: Sequence[GlanceRule]) -> BoolArray:
    covered = np.zeros(len(domain.table), dtype=bool)
    for rule in rules:
        covered |= domain.table.matching(rule.conditions)
    return covered


def _cover(
    domain: TabularDomain, rules: list[GlanceRule], earlier: list[GlanceRule], most: int
) -> list[GlanceRule]:
    """Each next rule covers most of the class's rows that are left, for its length."""
    if not rules:
        return earlier
    of_class, chosen = domain.reference.agreement(rules[0].label)[0], list(earlier)
    left, least = packed(of_class & ~_covered(domain, earlier)), _LEAST_GAIN * of_class.sum()
    matching = np.array([packed(domain.table.matching(rule.conditions)) for rule in rules])
    brevity = _PER_COLUMN ** np.array([len(domain.phrases(rule.conditions)) for rule in rules])
    while len(chosen) < most:
        gains = np.bitwise_count(matching & left).sum(axis=1)
        worths = np.where(gains >= (least if chosen else 1), gains * brevity, 0)
        if not worths.any():
            break
        chosen.append(rules[worths.argmax()])
        left = left & ~matching[worths.argmax()]
    return chosen


def text_glance(texts: Population, labels: Labels, most: int) -> Glance:
    """Half of the texts choose the rules, which are counted on the others."""
    classes = pd.Series(labels).value_counts().index.tolist()
    halves, chosen, leaks = Halves.of(texts, 1 / len(classes)), list[GlanceRule](), []
    choosing, testing = halves.choosing, halves.is_testing
    for label in classes:
        of_class = np.asarray(labels == label)
        covered, own = np.zeros(len(choosing), dtype=bool), of_class[choosing]
        for one in find_segments(texts, of_class, halves, most, Settings.delta / len(classes)):
            adds = (one.meets[choosing] & own & ~covered).sum() / own.sum()
            if adds >= _LEAST_GAIN and sum(rule.label == label for rule in chosen) < most:
                chosen.append(GlanceRule.tested(label, one))
                covered |= one.meets[choosing]
        leaks += [
            (label, rule)
            for rule in _leaks(texts.binned(choosing, of_class[choosing]), of_class[choosing])
            if _is_leak(texts.meeting(rule)[testing], of_class[testing])
        ]
    return _counted(texts, testing, labels, classes, (chosen, leaks))


def _leaks(binned: Binned, flags: BoolArray) -> Iterator[Conditions]:
    """For each column that nearly decides the flag, the condition that does it."""
    everything: IntArray = np.arange(len(flags))
    all_of, fewer = (
        binned.extensions(everything, flags, np.zeros(len(flags))),
        min(flags.sum(), (~flags).sum()),
    )
    wrong = flags.sum() + all_of.rows - 2 * all_of.hits + all_of.costs / 2
    close = np.flatnonzero(wrong < (_LEAK_MISSES + _LEAK_TAKES) * fewer)
    close = close[np.argsort(wrong[close], stable=True)]
    for number in close[~pd.Index(all_of.columns[close]).duplicated()].tolist():
        yield binned.conditions(all_of.part(number), everything >= 0, flags, 0.5)


def _is_leak(meets: BoolArray, of_class: BoolArray, fewest: int = _FEWEST_FOR_A_LEAK) -> bool:
    fewer = min(of_class.sum(), (~of_class).sum())
    missed, taken = (of_class & ~meets).sum(), (meets & ~of_class).sum()
    is_close = missed <= _LEAK_MISSES * fewer and taken <= _LEAK_TAKES * fewer
    return bool(is_close and fewer >= fewest)


def _counted(
    inputs: Population,
    among: BoolArray,
    labels: Labels,
    classes: Collection[Label],
    found: tuple[Sequence[GlanceRule], Sequence[tuple[Label, Conditions]]],
) -> Glance:
    """The report on the rules and the leaks, from inputs that did not choose them."""
    (rules, leaks), answers = found, labels[among]
    totals, listed, flagged = [], [], list[Json]()
    for label in dict.fromkeys([*classes, *pd.unique(answers).tolist()]):
        chosen = [rule for rule in rules if rule.label == label]
        of_class, covered = answers == label, np.zeros(len(answers), dtype=bool)
        for rule in chosen:
            meets = inputs.meeting(rule.conditions)[among]
            about = vars(rule) | _about(inputs, label, rule.conditions)
            adds = _share(meets & ~covered, of_class)
            listed.append(about | _agreement(meets, of_class) | {"adds": adds})
            covered |= meets
        counts = {"label": label, "class_rows": int(of_class.sum()), "rules": len(chosen)}
        left = {"uncovered": _share(~covered, of_class)}
        totals.append(counts | _agreement(covered, of_class) | left)
    for label, conditions in leaks:
        meets, of_class = inputs.meeting(conditions)[among], answers == label
        if _is_leak(meets, of_class, fewest=1):
            line = _about(inputs, label, conditions) | _agreement(meets, of_class)
            flagged.append(line | {"covers": _share(meets, of_class)})
    # A column is named once: where it decides best, for the rarer class, and a word as present.
    flagged.sort(
        key=lambda one: (
            one["conditions"][0]["op"] == "lacks",
            one["rows"] > len(answers) / 2,
            -one["covers"] * one["rows_agree"],
        )
    )
    names = pd.Index(
        [one["conditions"][0].get("column", one["conditions"][0].get("word")) for one in flagged]
    )
    shares: Any = {"rows_agree": float}
    return Glance(
        {"inputs": inputs.noun, "rows": len(answers)},
        pd.DataFrame(totals).astype(shares | {"uncovered": float}),
        pd.DataFrame(listed, columns=_RULE_COLUMNS).astype(shares | {"adds": float}),
        pd.DataFrame(list(compress(flagged, ~names.duplicated())), columns=_LEAK_COLUMNS).astype(
            shares | {"covers": float}
        ),
    )


def _about(inputs: Population, label: Label, conditions: Conditions) -> Json:
    phrases = inputs.phrases(conditions)
    return {
        "label": label,
        "rule": " AND ".join(phrases) or NO_CONDITION,
        "conditions": conditions_to_json(conditions),
        "phrases": phrases,
    }


def _agreement(meets: BoolArray, of_class: BoolArray) -> Json:
    return {"rows": int(meets.sum()), "rows_agree": _share(of_class, meets)}


def _share(which: BoolArray, among: BoolArray) -> float | None:
    return float(which[among].mean()) if among.any() else None
