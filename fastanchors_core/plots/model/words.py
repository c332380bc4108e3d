"""The reports on a model in plain sentences, for the page, the command and `print` alike."""

import math
from typing import Any

import pandas as pd

from fastanchors_core.inspection.reports import Differences, Errors, Glance
from fastanchors_core.plots.words import WHERE, counted, share
from fastanchors_core.types import Json

_MAIN_KIND = 0.25
_FEW_INPUTS, _FEW_FLAGS = 400, 40  # with fewer, only a glaring segment can pass the test


def lines_of(table: pd.DataFrame) -> list[Any]:
    """A report's table as a dict per line."""
    return table.to_dict("records")


def at_least(lower: float) -> str:
    """A lower bound, which is never rounded up."""
    return share(math.floor(lower * 1000) / 1000 or lower)


def headline(report: Errors | Differences) -> str:
    """How often the flag occurs overall."""
    s = report.summary
    inputs = counted(s["rows"], s["inputs"])
    if isinstance(report, Errors):
        return f"The model is wrong on {s['errors']:,} of {inputs} ({share(s['rate'])})."
    return f"The models differ on {s['differing']:,} of {inputs} ({share(s['rate'])})."


def verdict(report: Errors | Differences) -> str:
    """What was found, or why nothing was."""
    s, found = report.summary, len(report.rules)
    noun, flags = (
        ("error", s["errors"]) if isinstance(report, Errors) else ("difference", s["differing"])
    )
    opening = ""
    if isinstance(report, Differences):
        opening = f"The first is {s['first_model']}, and the second {s['second_model']}. "
        opening += f"{_who_is_right(s)} " if flags and s["first_right"] is not None else ""
    if not flags:
        return f"{opening}Nothing found: there are no {noun}s."
    if not found:
        is_small = s["rows"] < _FEW_INPUTS or flags < _FEW_FLAGS
        more = f" With so few {s['inputs']}s or {noun}s, one may go unseen." if is_small else ""
        return f"{opening}Nothing found: under no short rule are {noun}s clearly more common.{more}"
    holds = "holds" if found == 1 else "hold"
    return f"{opening}{counted(found, 'finding')} {holds} {share(s['covered'])} of the {noun}s."


def basis(report: Errors | Differences) -> str:
    """What the bounds rest on."""
    s = report.summary
    return (
        f"“At least” rests on {counted(s['testing_rows'], s['inputs'])} that played no part in "
        f"choosing the rules. All such bounds hold together, with {100 - 100 * s['delta']:g}% "
        "confidence."
    )


def finding(report: Errors | Differences, rule: Json) -> str:
    """What happens under one rule. It follows the rule's own words."""
    s, is_errors = report.summary, isinstance(report, Errors)
    what, noun = (
        ("the model is wrong", "error") if is_errors else ("the models differ", "difference")
    )
    count = rule["errors" if is_errors else "differing"]
    often = "Each time" if rule["kind_share"] == 1 else f"In {share(rule['kind_share'])} of them"
    kind = (
        f"it predicts {rule['predicted']} where the truth is {rule['true']}"
        if is_errors
        else f"the answer goes from {rule['first']} to {rule['second']}"
    )
    said = f"{often}, {kind}." if rule["kind_share"] >= _MAIN_KIND else "They are of many kinds."
    right = "" if is_errors or rule["first_right"] is None else f" {_who_is_right(rule)}"
    return (
        f"{what} on {count:,} of {counted(rule['rows'], s['inputs'])}: {share(rule['rate'])} (at "
        f"least {at_least(rule['rate_lower'])}), against {share(s['rate'])} overall. That is "
        f"{share(rule['share'])} of all {noun}s. {said}{right}"
    )


def _who_is_right(figures: Json) -> str:
    better = figures["better"]
    return (
        f"Where they differ, the first is right {counted(figures['first_right'], 'time')} and the "
        f"second {figures['second_right']:,}, so "
        + (f"the {better} is better." if isinstance(better, str) else "neither is clearly better.")
    )


def class_verdict(report: Glance, line: Json) -> str:
    """How one class's rules do together."""
    noun = report.summary["inputs"]
    if not line["rules"]:
        return "No short rule for this class passed its test."
    if not line["rows"] or not line["class_rows"]:
        return f"No held-out {noun} both meets these rules and has this class."
    return (
        f"Together they fit {counted(line['rows'], f'held-out {noun}')}, and the model agrees on "
        f"{share(line['rows_agree'])}. They leave {share(line['uncovered'])} of the class's "
        f"{counted(line['class_rows'], noun)} uncovered."
    )


def trust(report: Glance, rule: Json) -> str:
    """How far one of a class's rules can be trusted."""
    if not rule["certified"]:
        return f"holds for at least {at_least(rule['precision_lower'])}; not certified"
    return "certified" + (WHERE[rule["neighbourhood"]] if report.summary["inputs"] == "row" else "")


def leak(report: Glance) -> str:
    """The warning about columns or words that decide nearly alone, if there are any."""
    if report.leaks.empty:
        return ""
    noun, (line, *others) = report.summary["inputs"], lines_of(report.leaks)
    more = f" These do much the same: {'; '.join(one['rule'] for one in others)}." if others else ""
    advice = (
        "is known before the outcome" if noun == "row" else "is no shortcut, as a source's name is"
    )
    return (
        f"Possible leak: {line['rule']} decides {line['label']} nearly alone. It holds for "
        f"{share(line['covers'])} of that class, and the model agrees on "
        f"{share(line['rows_agree'])} of the {counted(line['rows'], noun)} that meet it.{more} "
        f"Check that this {advice}."
    )


def as_text(report: Errors | Differences | Glance) -> str:
    """The whole report."""
    parts = [f"Note: {note}" for note in report.notes]
    if isinstance(report, Glance):
        parts += filter(None, [leak(report)])
        for line in lines_of(report.classes):
            own = lines_of(report.rules[report.rules["label"] == line["label"]])
            rules = [f"  {rule['rule']} ({trust(report, rule)})" for rule in own]
            opening = f"The model predicts {line['label']} if any of these holds:"
            opening = opening if own else f"The class {line['label']}:"
            parts.append("\n".join([opening, *rules, class_verdict(report, line)]))
        return "\n\n".join(parts)
    parts.append(f"{headline(report)} {verdict(report)}")
    for number, rule in enumerate(lines_of(report.rules), start=1):
        parts.append(f"{number}. Where {rule['rule']},\n   {finding(report, rule)}")
    return "\n\n".join([*parts, basis(report)] if len(report.rules) else parts)
