"""Held-out inputs meeting a bank: where each one goes, and what its search then costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.subject import Subject
from fastanchors_core.explainers.many import Lane
from fastanchors_core.results import Explanation
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json, Pulse


@dataclass(frozen=True)
class Trial:
    """What the workers share. `smaller` holds parts of the bank, by rising size."""

    subject: Subject
    bank: OpenBank
    smaller: Sequence[OpenBank]
    settings: Settings


def route(trial: Trial, items: Sequence[Any], pulse: Pulse) -> list[Json]:
    """Each input's label, prototype and vector, and whether a certified rule covers it.

    One that the model fails on gets an empty row.
    """
    bank, labels = trial.bank, trial.subject.labels_where_accepted(items)
    rows: list[Json] = []
    vectors = bank.domain.embed(items).astype("float32")
    for item, label, vector in zip(items, labels, vectors, strict=True):
        if label is None:
            rows.append({})
            continue
        prototype, distance = bank.neighbours.nearest(vector, label)
        stored = bank.can_vouch(trial.settings) and bank.covering_rule(item, label, trial.settings)
        row = {"label": label, "prototype": prototype, "distance": distance, "vector": vector}
        rows.append(row | {"covered": bool(stored) if bank.reuses_rules else None})
    return rows


def search(trial: Trial, items: Sequence[Any], pulse: Pulse) -> list[Json]:
    """Each input explained without the bank, with it, and with each of its smaller parts."""

    def run(bank: OpenBank | None, settings: Settings = trial.settings) -> list[Explanation]:
        return Lane(bank, settings).explain(trial.subject, items, pulse)

    alone, helped = run(None), run(trial.bank)
    # A stored rule spares the search, so HT is watched in a run of its own.
    reuses = trial.bank.reuses_rules
    refined = run(trial.bank, replace(trial.settings, reuse=False)) if reuses else helped
    by_size = [*map(run, trial.smaller), helped]
    rows = []
    for bare, own, sized in zip(alone, refined, zip(*by_size, strict=True), strict=True):
        row = _borrowing(trial, own)
        row.update(unaided=bare.samples, unaided_coverage=bare.coverage)
        row["saved_by_size"] = [bare.samples - one.samples for one in sized]
        row["gain_by_size"] = [one.coverage - bare.coverage for one in sized]
        row |= {"saved": row["saved_by_size"][-1], "coverage_gain": row["gain_by_size"][-1]}
        is_worse = row["saved"] < 0 and row["coverage_gain"] <= 0
        rows.append(row | {"misled": is_worse and row["survived"] is False})
    return rows


def _borrowing(trial: Trial, result: Explanation) -> Json:
    """The borrowed rule survives if the answer keeps all its features, at any thresholds."""
    matches = result.borrowed.matches if result.borrowed else ()
    lent = tuple(dict.fromkeys(match.target for match in matches if match.target))
    rules = lent, result.conditions, tuple(dict.fromkeys(lent + result.conditions))
    borrowed, kept, both = (len(trial.bank.domain.phrases(rule)) for rule in rules)
    return {"survived": both == kept if lent else None, "added": both - borrowed}
