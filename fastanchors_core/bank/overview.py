"""What is in a bank. It needs no model."""

import json
from collections.abc import Hashable

import pandas as pd

from fastanchors_core.bank.contents import CertifiedRule, Contents, Prototype
from fastanchors_core.bank.findings import duplicates, empty_rules, imprecise, worst_first
from fastanchors_core.bank.layout import Layout
from fastanchors_core.bank.reports import Overview, mean_or_none
from fastanchors_core.domains.stored import STORED_FORMS, StoredForm
from fastanchors_core.types import Conditions, Json

NO_CONDITION = "(no condition)"
_RULE_COLUMNS = ["label", "rule", "length", "precision", "coverage"]


def stored_form(bank: Contents) -> StoredForm:
    """What reads this bank's inputs and rules."""
    return STORED_FORMS[bank.provenance.domain](bank.provenance.signature)


def lent_rule(bank: Contents, prototype: Prototype) -> Prototype | CertifiedRule:
    """The rule that `fast` borrows: the prototype's certified one, or else its general one."""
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
    conditions = tuple(condition for entry in entries for condition in entry.conditions)
    return stored_form(bank).real_data(len(own) + len(others), conditions, bank.arrays)


def overview(bank: Contents) -> Overview:
    """The bank's facts, and a table each of its classes, prototypes and certified rules."""
    form, layout = stored_form(bank), Layout.of(bank.embeddings)

    def figures(entry: Prototype | CertifiedRule) -> Json:
        rule, length = rule_text(form, entry.conditions), len(form.phrases(entry.conditions))
        values = entry.label, rule, length, entry.precision, entry.coverage
        return dict(zip(_RULE_COLUMNS, values, strict=True))

    prototypes = pd.DataFrame(
        {"prototype": number, "input": form.describe(one.record)}
        | figures(lent_rule(bank, one))
        | {"certified": one.certified is not None, "duplicate_of": first}
        for number, (one, first) in enumerate(zip(bank.prototypes, _firsts(bank), strict=True))
    ).assign(**layout.place(bank.embeddings))
    prototypes = prototypes.astype({"duplicate_of": "Int64"})
    rules = pd.DataFrame(
        [{"number": n, "prototype": r.prototype} | figures(r) for n, r in enumerate(bank.rules)],
        columns=["number", "prototype", *_RULE_COLUMNS],
    )
    summary = _facts(bank) | {"map_share": layout.share_shown}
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
