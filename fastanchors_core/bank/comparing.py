"""How two banks differ. It needs no model."""

import json

import pandas as pd

from fastanchors_core.bank.contents import Contents
from fastanchors_core.bank.overview import lent_rule, overview, stored_form
from fastanchors_core.bank.reports import Comparison, Overview
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.types import Json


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
