"""The reports on a bank as HTML."""

from collections.abc import Sequence

import pandas as pd
from markupsafe import Markup

from fastanchors_core.bank.contents import Contents
from fastanchors_core.inspection.overview import lent_rule
from fastanchors_core.inspection.reports import Finding
from fastanchors_core.plots.bank.words import known_share
from fastanchors_core.plots.markup import join, note, quiet, table, tag
from fastanchors_core.plots.sections import rule_sentence
from fastanchors_core.plots.views.choosing import STORED_VIEWS
from fastanchors_core.plots.words import share

_MOST_CLASSES = 12


def findings_list(findings: Sequence[Finding]) -> Markup:
    """Each finding, with a warning colour unless it only makes the bank larger."""
    notes = [
        note(tag("b", "", f"{one.kind.capitalize()}. "), one.text, warning=not one.is_harmless)
        for one in findings
    ]
    return join(notes or [note("Nothing was found to be wrong.")])


def facts_table(facts: Sequence[tuple[str, str]]) -> Markup:
    """A name and a value per line."""
    lines = (join([tag("b", "", name), tag("span", "", value)]) for name, value in facts)
    return tag("div", "fa-facts", *lines)


def classes_table(classes: pd.DataFrame) -> Markup:
    """The commonest classes' share of the bank, and their typical rule."""
    rows: list[list[object]] = [
        [
            row["label"],
            f"{row['prototypes']:,} ({share(row['share'])})",
            "–" if pd.isna(row["mean_length"]) else f"{row['mean_length']:.1f}",
            known_share(row["mean_precision"]),
            known_share(row["mean_coverage"]),
        ]
        for row in classes[:_MOST_CLASSES].to_dict("records")
    ]
    more = len(classes) - len(rows)
    listed = table(["Class", "Prototypes", "Rule length", "Precision", "Coverage"], rows)
    return join([listed, quiet(f"and {more:,} more classes") if more else ""])


def prototype_card(bank: Contents, number: int) -> Markup:
    """A prototype's rules, and its input with the lent one marked on it."""
    prototype = bank.prototypes[number]
    lent, made = lent_rule(bank, prototype), bank.provenance
    view = STORED_VIEWS[made.domain](prototype.record, made.signature)
    kind = "General rule" if lent is prototype else "Certified rule"
    rule = note(f"Its rule is empty: the model mostly predicts {lent.label} anyway.")
    if lent.conditions:
        rule = rule_sentence(view.phrases(lent.conditions), lent.label, view.lead)
    figures = f"{kind}: precision {share(lent.precision)}, coverage {share(lent.coverage)}."
    if lent is not prototype:
        general = " AND ".join(view.phrases(prototype.conditions)) or "no condition"
        figures += f" Its looser general rule, which the method “paper” borrows, is: {general}."
    if prototype.real is not None:
        real = " AND ".join(view.phrases(bank.real_rules[prototype.real].conditions))
        figures += f" On real rows it lends: {real or 'no condition'}."
    return join(
        [rule, tag("p", "fa-after", quiet(figures)), tag("p", ""), view.draw(lent.conditions)]
    )
