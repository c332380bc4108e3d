"""Measuring every rule of a bank again, on a model that may have changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.bank.contents import (
    CertifiedRule,
    Contents,
    Prototype,
    Provenance,
    StoredRealRule,
)
from fastanchors_core.bank.repair import restored
from fastanchors_core.domains.subject import Subject
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.domains.tabular.real.rows import Count
from fastanchors_core.errors import JOB_ENDING_ERRORS, FastAnchorsError
from fastanchors_core.inspection.overview import rule_text, stored_form
from fastanchors_core.inspection.reports import Audit
from fastanchors_core.search.bounds import estimate
from fastanchors_core.search.certificate import reaches
from fastanchors_core.search.driver import LARGEST_BATCH, Meter, Question
from fastanchors_core.search.scheduler import Work, together
from fastanchors_core.types import REAL_ROWS, Heartbeat, Json, ProgressCallback
from fastanchors_core.workers.pool import Workers, in_blocks

QUICK_SAMPLES, SLOW_SAMPLES = 1000, 100
_QUICK_BLOCK = 32
# The published test accepts a general rule this far below its target, and a stopped search leaves
# one whose stored precision flatters it.
_ACCEPTED_BELOW, _FLATTERY = 0.05, 0.1
_KINDS = {Prototype: "general", CertifiedRule: "certified", StoredRealRule: "real"}


@dataclass(frozen=True)
class _Plan:
    subject: Subject
    made: Provenance
    samples: int
    seed: int
    risk_each: float  # of calling a sound rule stale


def audit_bank(
    subject: Subject,
    bank: Contents,
    mismatch: str | None,
    samples: int | None,
    seed: int,
    workers: Workers,
    report: ProgressCallback,
) -> Audit:
    """`samples` per rule default to what the model can afford."""
    made, form = bank.provenance, stored_form(bank)
    entries: list[Prototype | CertifiedRule] = [*bank.rules, *bank.prototypes]
    first = bank.prototypes[0].record
    is_slow = subject.call_size(subject.domain.from_records([first], made.signature)[0])
    samples = samples or (SLOW_SAMPLES if is_slow else QUICK_SAMPLES)
    plan = _Plan(subject, made, samples, seed, made.delta / (len(entries) + len(bank.real_rules)))
    size, told = 1 if is_slow else _QUICK_BLOCK, lambda done: report(done, len(entries))
    measured = in_blocks(_measure_block, plan, enumerate(entries), size, workers, told)
    audited: list[tuple[Prototype | CertifiedRule | StoredRealRule, Json]] = [
        *zip(entries, measured, strict=True),
        *((rule, _on_real_rows(plan, rule)) for rule in bank.real_rules),
    ]
    rows = []
    for number, (entry, figures) in enumerate(audited):
        about = {
            "kind": _KINDS[type(entry)],
            "neighbourhood": REAL_ROWS if isinstance(entry, StoredRealRule) else made.neighbourhood,
            "prototype": getattr(entry, "prototype", number - len(bank.rules)),
            "label": entry.label,
            "rule": rule_text(form, entry.conditions),
            "stored_precision": entry.precision,
        }
        rows.append({"stale": figures["reason"] is not None} | about | figures)
    rules = pd.DataFrame(rows).astype({"precision": float, "rows_agree": float})
    rules = rules.sort_values(["stale", "precision"], ascending=[False, True], ignore_index=True)
    stale = rules["kind"][rules["stale"]]
    summary = {
        "mismatch": mismatch,
        "samples": samples,
        "certified_rules": len(bank.rules),
        "general_rules": len(bank.prototypes),
        "real_rules": len(bank.real_rules),
        "stale_real": int((stale == "real").sum()),
        "stale_certified": int((stale == "certified").sum()),
        "stale_general": int((stale == "general").sum()),
    }
    return Audit(summary, rules)


def _on_real_rows(plan: _Plan, rule: StoredRealRule) -> Json:
    """The stored precision flatters such a rule, so it is held to that figure's lower bound."""
    domain = plan.subject.domain
    assert isinstance(domain, TabularDomain)
    split, conditions = domain.real.split, domain.read_conditions(rule.conditions)
    rows = round(rule.coverage * len(split.choosing))
    bar = min(
        plan.made.target, Count(rows, round(rule.precision * rows)).lower_bound(plan.risk_each)
    )
    now = split.evidence(conditions, rule.label)
    is_stale = now.upper_bound(plan.risk_each) < bar
    return {
        "precision": now.share,
        "rows_agree": split.rows_meeting(conditions, rule.label).share,
        "reason": f"Its precision on real rows is below {bar:.0%}." if is_stale else None,
    }


def _measure_block(
    plan: _Plan, block: Sequence[tuple[int, Prototype | CertifiedRule]], heartbeat: Heartbeat
) -> list[Json]:
    subject, unmeasured = plan.subject, {"precision": None, "rows_agree": None}
    inputs = restored(subject, plan.made, [entry for _, entry in block])

    def work(number: int, entry: Prototype | CertifiedRule, given: Any) -> Work[Json]:
        if given is None and entry.record is None:
            return unmeasured | {"reason": "No reference row meets it."}
        if given is None:
            return unmeasured | {"reason": "The model fails on its input."}
        item, label = given
        try:
            # A bank whose pictures all had one fill is measured with that.
            if subject.domain.name != "image" or plan.made.signature.get("fill_may_give_way"):
                item = subject.as_searched(item, label)
            hits = yield from _hits(plan, number, entry, item)
        except JOB_ENDING_ERRORS:
            raise
        except FastAnchorsError as error:
            return unmeasured | {"reason": str(error)}
        return _verdict(plan, entry, hits, label) | {
            "neighbourhood": subject.neighbourhood_of(item)
        }

    works = (work(*case, given) for case, given in zip(block, inputs, strict=True))
    return together(works, subject.predict, subject.searches_at_once, heartbeat)


def _hits(plan: _Plan, number: int, entry: Prototype | CertifiedRule, item: Any) -> Work[int]:
    domain, size = plan.subject.domain, plan.subject.call_size(item)
    # A stream of its own, which no build, refresh or explanation draws from.
    rng = np.random.default_rng([plan.seed, 0, 2, number])
    pick = domain.sample(item, entry.conditions, plan.samples, rng).pick
    meter, hits, step = Meter(largest_batch=size), 0, size or LARGEST_BATCH
    for start in range(0, plan.samples, step):
        labels = yield Question(pick(range(start, min(start + step, plan.samples))), meter)
        hits += int(np.count_nonzero(labels == entry.label))
    return hits


def _verdict(plan: _Plan, entry: Prototype | CertifiedRule, hits: int, label: Any) -> Json:
    domain, made = plan.subject.domain, plan.made
    precision = estimate(hits, plan.samples, plan.risk_each)
    rows_agree = domain.reach(entry.conditions, entry.label).rows_agree
    is_general = isinstance(entry, Prototype)
    general = min(made.general_target - _ACCEPTED_BELOW, entry.precision - _FLATTERY)
    bar, reason = general if is_general else made.target, None
    if is_general and label != entry.label:
        reason = f"The model now predicts {label} for the prototype."
    elif (precision.upper or 0) < bar:
        reason = f"Its precision is below {bar:.0%}."
    elif not is_general and rows_agree is not None and not reaches(rows_agree, bar):
        reason = f"The model agrees on under {bar:.0%} of the real rows."
    return {"precision": precision.value, "rows_agree": rows_agree, "reason": reason}
