"""How a bank does on held-out inputs: overall, per prototype and per size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.bank.contents import Contents
from fastanchors_core.bank.growing import GAP_SEARCHES
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.domains.subject import Subject
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.inspection import findings
from fastanchors_core.inspection.overview import Projection, overview
from fastanchors_core.inspection.reports import Evaluation, Finding, mean_or_none
from fastanchors_core.pipeline.batch import BatchRequest
from fastanchors_core.results import Explanation
from fastanchors_core.settings import Settings
from fastanchors_core.types import REAL_ROWS, FloatArray, Heartbeat, Json, Label, ProgressCallback
from fastanchors_core.workers.pool import Workers, in_blocks

QUICK_SEARCHES, SLOW_SEARCHES = 100, 8
_SIZE_FRACTIONS = (1 / 27, 1 / 9, 1 / 3)
_ROUTED_AT_ONCE, _SEARCHED_AT_ONCE = (1024, 16), (25, 1)  # for a quick and for a slow model
_FAR_QUANTILE = 0.95
_FEWEST_FOR_DISTANCES = 10
_MEANS = ["survived", "added", "saved", "coverage_gain"]
_SEARCHED = [*_MEANS, "misled", "unaided", "unaided_coverage"]


@dataclass(frozen=True)
class Trial:
    """What the workers share. `smaller` holds parts of the bank, by rising size."""

    subject: Subject
    bank: OpenBank
    smaller: Sequence[OpenBank]
    settings: Settings


def route(trial: Trial, items: Sequence[Any], heartbeat: Heartbeat) -> list[Json]:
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
        row = {"label": label, "prototype": prototype, "distance": distance, "vector": vector}
        rows.append(row | {"covered": _is_covered(trial, item, label)})
    return rows


def _is_covered(trial: Trial, item: Any, label: Label) -> bool | None:
    """By a certified rule, or by one on real rows that passes its test."""
    bank, settings, domain = trial.bank, trial.settings, trial.subject.domain
    if not isinstance(domain, TabularDomain):
        return None
    if not bank.can_vouch(settings):
        return False
    if settings.neighbourhood != "real" and bank.covering_rule(item, label, settings):
        return True
    goal, stored = (settings.precision, settings.delta), bank.real_rules_for(item, label)
    rules = (domain.real_rule(rule.conditions, label, goal) for rule in stored)
    return settings.neighbourhood != "overwritten" and any(r.is_likely and r.passes for r in rules)


def search(trial: Trial, items: Sequence[Any], heartbeat: Heartbeat) -> list[Json]:
    """Each input explained without the bank, with it, and with each of its smaller parts."""

    def run(bank: OpenBank | None, settings: Settings = trial.settings) -> list[Explanation]:
        return BatchRequest(bank, settings).explain(trial.subject, items, heartbeat)

    alone, helped = run(None), run(trial.bank)
    # A stored rule spares the search, so HT is watched in a run of its own.
    reuses = trial.bank.reuses_rules
    refined = run(trial.bank, replace(trial.settings, reuse=False)) if reuses else helped
    by_size = [*map(run, trial.smaller), helped]
    rows = []
    for bare, own, sized in zip(alone, refined, zip(*by_size, strict=True), strict=True):
        row = _borrowing(trial, own)
        row.update(unaided=bare.samples, unaided_coverage=bare.coverage)
        row["neighbourhood"] = sized[-1].neighbourhood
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


def evaluate_bank(
    subject: Subject,
    bank: Contents,
    opened: OpenBank,
    items: Sequence[Any],
    searches: int | None,
    settings: Settings,
    workers: Workers,
    report: ProgressCallback,
) -> Evaluation:
    """Every input is routed to its prototype, and a random `searches` of them are explained."""
    made = bank.provenance
    # Inputs that the bank holds would flatter it.
    records = [rule.record for rule in bank.rules if rule.record is not None]
    stored = [*opened.items, *subject.domain.from_records(records, made.signature)]
    known = set(map(subject.domain.identity, stored))
    places = [n for n, item in enumerate(items) if subject.domain.identity(item) not in known]
    if not places:
        why = "Every input is in the bank already" if items else "There are no inputs"
        raise FastAnchorsError(f"{why}. Evaluate on inputs that it was not built from.")
    is_slow, rng = bool(subject.call_size(items[0])), np.random.default_rng(settings.seed)
    searches = (SLOW_SEARCHES if is_slow else QUICK_SEARCHES) if searches is None else searches
    searches, shuffled = min(searches, len(places)), rng.permutation(places).tolist()
    order, count = rng.permutation(len(bank.prototypes)).tolist(), len(bank.prototypes)
    sizes = sorted({max(1, round(part * count)) for part in _SIZE_FRACTIONS} | {count})
    smaller = [_smaller(opened, order, size) for size in sizes[:-1]] if searches else []
    trial = Trial(subject, opened, smaller, settings)
    # Routing all the inputs takes roughly as long as a few searches, and the bar says so.
    routing = max(1, searches // 10) if searches else len(places)

    def run(work: Any, some: list[int], size: int, start: int, weight: int) -> pd.DataFrame:
        def told(done: int) -> None:
            report(start + done * weight // len(some), routing + searches)

        rows = in_blocks(work, trial, (items[n] for n in some), size, workers, told)
        kept: dict[int, Json] = {n: row for n, row in zip(some, rows, strict=True) if row}
        return pd.DataFrame(list(kept.values()), index=list(kept))

    routed = run(route, places, _ROUTED_AT_ONCE[is_slow], 0, routing)
    if routed.empty:
        subject.labels(items)  # raises the model's own complaint
    searched = pd.DataFrame(columns=[*_SEARCHED, "neighbourhood", "saved_by_size", "gain_by_size"])
    if chosen := sorted([place for place in shuffled if place in routed.index][:searches]):
        searched = run(search, chosen, _SEARCHED_AT_ONCE[is_slow], routing, searches)
    skipped = {"left_out": len(items) - len(places), "rejected": len(places) - len(routed)}
    return _summed_up(bank, opened, routed, searched, sizes, skipped)


def _smaller(bank: OpenBank, order: list[int], size: int) -> OpenBank:
    """About what a build of this size would find: rules for random inputs, which favours wide ones.

    Its budget is less than three rules per prototype, since some searches find none.
    """
    lent = [rule for n in order if (rule := bank.prototypes[n].certified) is not None]
    rules = list(dict.fromkeys([*lent, *range(len(bank.rules))]))
    return bank.only(order[:size], rules[: GAP_SEARCHES * size])


def _summed_up(
    bank: Contents,
    opened: OpenBank,
    routed: pd.DataFrame,
    searched: pd.DataFrame,
    sizes: list[int],
    skipped: Json,
) -> Evaluation:
    projection = Projection.of(opened.embeddings)
    inputs = routed.assign(**projection.place(np.stack(routed.pop("vector").tolist())))
    inputs["far"] = inputs["distance"] > _usual_distance(opened.embeddings)
    inputs["neighbourhood"] = searched["neighbourhood"]
    inputs = inputs.join(searched[_SEARCHED].astype(float)).rename_axis("input").reset_index()
    inputs = inputs.astype(dict.fromkeys(["survived", "misled", "covered"], "boolean"))
    prototypes = overview(bank).prototypes.assign(**projection.place(opened.embeddings))
    served = inputs.groupby("prototype")
    counts = pd.DataFrame(
        {
            "inputs": served.size(),
            "searched": served["saved"].count(),
            "misled": served["misled"].sum(),
        }
    )
    prototypes = prototypes.join(counts.reindex(prototypes.index, fill_value=0).astype(int))
    prototypes = prototypes.join(served[[*_MEANS, "covered"]].mean().astype(float))
    summary: Json = {"inputs": len(inputs), **skipped, "searched": len(searched)}
    names = ["covered", *_MEANS, "unaided", "unaided_coverage"]
    summary |= {name: mean_or_none(inputs[name]) for name in names}
    summary |= {"saved_error": _error(inputs["saved"]), "mismatch": opened.mismatch}
    summary["on_real_rows"] = int((searched["neighbourhood"] == REAL_ROWS).sum())
    found = _findings(opened, prototypes, inputs, summary)
    by_size = _by_size(searched, sizes)
    return Evaluation(
        summary, found, prototypes, inputs, by_size, _badly_served(prototypes, inputs)
    )


def _findings(
    opened: OpenBank, prototypes: pd.DataFrame, inputs: pd.DataFrame, summary: Json
) -> tuple[Finding, ...]:
    found = [
        findings.empty_rules(prototypes, inputs),
        findings.imprecise(prototypes, inputs),
        findings.duplicates(prototypes),
        findings.unused(prototypes, inputs),
        findings.misleading(prototypes, inputs),
        findings.missing_classes(prototypes, inputs),
        findings.remote(inputs),
        findings.no_help(summary),
    ]
    if opened.reuses_rules and opened.mismatch:
        text = f"No stored rule is reused, because {opened.mismatch}. A refresh cures that."
        found.append(Finding("mismatch", text, 1.0))
    elif opened.reuses_rules:
        found += findings.uncovered(inputs)
    return findings.worst_first(found)


def _badly_served(prototypes: pd.DataFrame, inputs: pd.DataFrame) -> tuple[int, ...]:
    """Those that no certified rule covers or, without such rules, that borrow badly."""
    bad = ~inputs["covered"]
    if bad.isna().all():
        lacks_class = ~inputs["label"].isin(prototypes["label"])
        bad = inputs["far"] | lacks_class | inputs["misled"].fillna(False)
    worst = inputs[bad].sort_values("distance", ascending=False, kind="stable")
    return tuple(worst["input"].tolist())


def _by_size(searched: pd.DataFrame, sizes: list[int]) -> pd.DataFrame:
    rows = []
    for place, size in enumerate(sizes if len(searched) else ()):
        saved, gains = (searched[name].str[place] for name in ("saved_by_size", "gain_by_size"))
        rows.append([size, mean_or_none(saved), _error(saved), mean_or_none(gains), _error(gains)])
    names = ["n", "saved", "saved_error", "coverage_gain", "coverage_gain_error"]
    return pd.DataFrame(rows, columns=names, dtype=float).astype({"n": int})


def _error(values: "pd.Series[Any]") -> float | None:
    """The standard error of the mean."""
    known = values.dropna().to_numpy(dtype=float)
    return float(known.std(ddof=1) / len(known) ** 0.5) if len(known) > 1 else None


def _usual_distance(embeddings: FloatArray) -> float:
    """Nearly all prototypes have another one within this distance."""
    from sklearn.neighbors import NearestNeighbors  # slow to import

    if len(embeddings) < _FEWEST_FOR_DISTANCES:
        return np.inf
    distances, _ = NearestNeighbors(n_neighbors=1).fit(embeddings).kneighbors()
    return float(np.quantile(distances, _FAR_QUANTILE))
