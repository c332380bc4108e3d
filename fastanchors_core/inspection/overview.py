"""What is in a bank, and how two banks differ. It needs no model."""

import json
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastanchors_core.bank.contents import CertifiedRule, Contents, Prototype
from fastanchors_core.domains.stored import STORED_FORMS, StoredForm
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.inspection.findings import duplicates, empty_rules, imprecise, worst_first
from fastanchors_core.inspection.reports import Comparison, Overview, mean_or_none
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Conditions, FloatArray, Json

NO_CONDITION = "(no condition)"
_RULE_COLUMNS = ["label", "rule", "length", "precision", "coverage"]


@dataclass(frozen=True)
class Projection:
    """The prototypes' two principal directions. Being linear, they place any other input too."""

    centre: FloatArray
    directions: FloatArray
    share_shown: float  # of the prototypes' variance

    @classmethod
    def of(cls, embeddings: FloatArray) -> "Projection":
        """The projection for these prototypes."""
        from sklearn.utils.extmath import randomized_svd  # slow to import

        centre = embeddings.mean(axis=0, dtype=float)
        centred, directions = embeddings - centre, np.zeros((2, len(centre)))
        with one_thread():
            _, spreads, found = randomized_svd(centred, min(2, *centred.shape), random_state=0)
        directions[: len(found)] = found
        total = float((centred**2).sum())
        return cls(centre, directions, float((spreads**2).sum()) / total if total else 1.0)

    def place(self, vectors: FloatArray) -> dict[str, FloatArray]:
        """The columns `x` and `y`."""
        x, y = self.directions @ (vectors - self.centre).T
        return {"x": x, "y": y}


def stored_form(bank: Contents) -> StoredForm:
    """What reads this bank's inputs and rules."""
    return STORED_FORMS[bank.provenance.domain](bank.provenance.signature)


def lent_rule(bank: Contents, prototype: Prototype) -> Prototype | CertifiedRule:
    """What `fast` borrows when it samples: the prototype's certified rule, or else its general."""
    return prototype if prototype.certified is None else bank.rules[prototype.certified]


def rule_text(form: StoredForm, conditions: Conditions) -> str:
    """A rule on one line."""
    return " AND ".join(form.phrases(conditions)) or NO_CONDITION


def real_data(bank: Contents) -> str:
    """What the bank holds of the user's data."""
    own = [prototype.record for prototype in bank.prototypes]
    others = {json.dumps(rule.record) for rule in bank.rules if rule.record is not None}
    if others:
        others -= set(map(json.dumps, own))
    entries: list[Prototype | CertifiedRule] = [*bank.prototypes, *bank.rules]
    rules = [entry.conditions for entry in entries] + [rule.conditions for rule in bank.real_rules]
    conditions = tuple(condition for rule in rules for condition in rule)
    return stored_form(bank).real_data(len(own) + len(others), conditions, bank.arrays)


def overview(bank: Contents) -> Overview:
    """The bank's facts, and a table each of its classes, prototypes and certified rules."""
    form, projection = stored_form(bank), Projection.of(bank.embeddings)

    def figures(entry: Prototype | CertifiedRule) -> Json:
        rule, length = rule_text(form, entry.conditions), len(form.phrases(entry.conditions))
        values = entry.label, rule, length, entry.precision, entry.coverage
        return dict(zip(_RULE_COLUMNS, values, strict=True))

    prototypes = pd.DataFrame(
        {"prototype": number, "input": form.describe(one.record)}
        | figures(lent_rule(bank, one))
        | {"certified": one.certified is not None, "duplicate_of": first}
        for number, (one, first) in enumerate(zip(bank.prototypes, _firsts(bank), strict=True))
    ).assign(**projection.place(bank.embeddings))
    prototypes = prototypes.astype({"duplicate_of": "Int64"})
    rules = pd.DataFrame(
        [{"number": n, "prototype": r.prototype} | figures(r) for n, r in enumerate(bank.rules)],
        columns=["number", "prototype", *_RULE_COLUMNS],
    )
    summary = _facts(bank) | {"map_share": projection.share_shown}
    summary |= {f"mean_{n}": mean_or_none(prototypes[n]) for n in _RULE_COLUMNS[2:]}
    findings = worst_first([empty_rules(prototypes), imprecise(prototypes), duplicates(prototypes)])
    return Overview(summary, _classes(prototypes, rules), prototypes, rules, findings)


def _facts(bank: Contents) -> Json:
    made = bank.provenance
    return {
        "domain": made.domain,
        "model": made.model_name,
        "model_fingerprint": made.model_fingerprint,
        "data_fingerprint": made.data_fingerprint or None,
        "columns": [column["name"] for column in made.signature.get("columns", ())] or None,
        "encoder": made.signature.get("encoder"),
        "neighbourhood": made.neighbourhood,
        "inputs": made.inputs,
        "prototypes": len(bank.prototypes),
        "certified_rules": len(bank.rules),
        "real_rules": len(bank.real_rules),
        "real_data": real_data(bank),
        **{name: getattr(made, name) for name in ("target", "general_target", "delta", "seed")},
        **{name: getattr(made, name) for name in ("refreshes", "build_samples", "build_seconds")},
    }


def _classes(prototypes: pd.DataFrame, rules: pd.DataFrame) -> pd.DataFrame:
    labels = dict.fromkeys([*prototypes["label"], *rules["label"]])
    rows = []
    for label in labels:
        own = prototypes[prototypes["label"] == label]
        counts = {"prototypes": len(own), "certified_rules": int((rules["label"] == label).sum())}
        means = {f"mean_{name}": mean_or_none(own[name]) for name in _RULE_COLUMNS[2:]}
        rows.append({"label": label, "share": len(own) / len(prototypes)} | counts | means)
    return pd.DataFrame(rows).sort_values(
        "share", ascending=False, kind="stable", ignore_index=True
    )


def _firsts(bank: Contents) -> list[int | None]:
    """For each prototype, an earlier one of its class that lends the same rule, if there is one."""
    form = stored_form(bank)
    seen: dict[Hashable, int] = {}
    firsts = []
    for number, prototype in enumerate(bank.prototypes):
        conditions = lent_rule(bank, prototype).conditions
        key = prototype.label, form.rule_key(conditions, bank.embeddings[number])
        first = seen.setdefault(key, number)
        firsts.append(first if first != number and conditions else None)
    return firsts


def comparison(first: Contents, second: Contents) -> Comparison:
    """Both banks' facts, and each prototype that they do not share as it is."""
    domains = first.provenance.domain, second.provenance.domain
    if domains[0] != domains[1]:
        raise FastAnchorsError(
            f"One bank holds {domains[0]} inputs and the other {domains[1]} inputs, so they cannot "
            "be compared."
        )
    views = overview(first), overview(second)
    facts = pd.DataFrame(
        [
            {"fact": name, "first": value, "second": views[1].summary[name]}
            for name, value in views[0].summary.items()
            if name != "map_share"
        ],
        dtype=object,
    )
    facts["differs"] = [a != b for a, b in zip(facts["first"], facts["second"], strict=True)]
    sides = [_by_input(bank, view) for bank, view in zip((first, second), views, strict=True)]
    changes = pd.DataFrame(
        [_change(sides[0].get(key), sides[1].get(key)) for key in sides[0] | sides[1]], dtype=object
    )
    rules = [{(r.label, frozenset(r.conditions)) for r in bank.rules} for bank in (first, second)]
    kinds = ("same", "other rule", "other class", "only in first", "only in second")
    summary = {kind.replace(" ", "_"): int((changes["change"] == kind).sum()) for kind in kinds}
    summary["shared_certified_rules"] = len(rules[0] & rules[1])
    return Comparison(summary, facts, changes[changes["change"] != "same"].reset_index(drop=True))


def _by_input(bank: Contents, view: Overview) -> dict[str, Json]:
    form, rows = stored_form(bank), view.prototypes.to_dict("records")
    return {
        json.dumps(form.input_key(one.record)): {str(name): value for name, value in row.items()}
        | {"phrases": frozenset(form.phrases(lent_rule(bank, one).conditions))}
        for one, row in zip(bank.prototypes, rows, strict=True)
    }


def _change(first: Json | None, second: Json | None) -> Json:
    if first is None or second is None:
        change = f"only in {'first' if first else 'second'}"
    elif first["label"] != second["label"]:
        change = "other class"
    else:
        change = "same" if first["phrases"] == second["phrases"] else "other rule"
    row: Json = {"change": change}
    for side, own in (("first", first or {}), ("second", second or {})):
        row |= {f"{side}_{name}": own.get(name) for name in ("prototype", "label", "rule")}
    return row | {"input": (first or second or {})["input"]}
