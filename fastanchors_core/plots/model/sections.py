"""The reports on a model as HTML."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup

from fastanchors_core.inspection.reports import Differences, Errors, Glance
from fastanchors_core.plots.bank.words import known_share
from fastanchors_core.plots.markup import join, note, quiet, table, tag
from fastanchors_core.plots.model import words
from fastanchors_core.plots.sections import html_page
from fastanchors_core.plots.words import counted, share

MOST_CLASSES = 12  # in a matrix


def axes_of(report: Errors | Differences) -> dict[str, str]:
    """The columns of its labels that go down and across its matrix, with their titles."""
    if isinstance(report, Errors):
        return {"true": "Truth", "predicted": "Predicted"}
    return {"first": "First", "second": "Second"}


def matrix_of(report: Errors | Differences) -> pd.DataFrame:
    """The counts of its commonest classes, with the same ones down and across."""
    (down, across), counts = axes_of(report), report.confusion
    totals = pd.concat([counts.groupby(n, sort=False)["rows"].sum() for n in (down, across)])
    commonest = totals.groupby(level=0, sort=False).sum().nlargest(MOST_CLASSES).index.tolist()
    cells = {(line[down], line[across]): line["rows"] for line in words.lines_of(counts)}
    classes = pd.Index(sorted(commonest, key=lambda c: (isinstance(c, str), c)), dtype=object)
    return pd.DataFrame(
        [[cells.get((a, b), 0) for b in classes] for a in classes], classes, classes
    )


def notes(report: Errors | Differences | Glance) -> Markup:
    """What the reader should know first."""
    return join(note(text, warning="trained on" in text) for text in report.notes)


def opening(report: Errors | Differences) -> Markup:
    """The overall rate, and what was found."""
    headline, verdict = tag("b", "", words.headline(report)), tag("p", "", words.verdict(report))
    return tag("div", "fa-rule fa-verdict", headline, verdict)


def finding(report: Errors | Differences, number: int) -> Markup:
    """A rule, its sentence, and its rate as a bar beside the overall one."""
    rule, overall = words.lines_of(report.rules)[number], report.summary["rate"]
    bars = [
        _bar("Here", rule["rate"], rule["rate_lower"], "c1"),
        _bar("Overall", overall, overall, "c0"),
    ]
    where = [tag("b", "", f"{number + 1}. "), tag("span", "fa-word", "WHERE"), " "]
    sentence = words.finding(report, rule)
    said = tag("p", "", sentence[0].upper() + sentence[1:])
    return tag(
        "div",
        "fa-finding",
        tag("div", "", *where, _chips(rule["phrases"]), said),
        tag("div", "", *bars),
    )


def _bar(title: str, rate: float, lower: float, colour: str) -> Markup:
    """It is solid as far as the bound."""
    track = Markup(
        '<span class="fa-track {}"><i class="fa-bar" style="width:{:.1%}"></i>'
        '<i class="fa-bar fa-sure" style="width:{:.1%}"></i></span>'
    ).format(colour, rate, lower)
    return tag("div", "fa-rate", quiet(title), track, tag("span", "", share(rate)))


def findings(report: Errors | Differences) -> Markup:
    """All of them, and what their bounds rest on."""
    each = [finding(report, number) for number in range(len(report.rules))]
    return join([*each, tag("p", "fa-after", quiet(words.basis(report)))] if each else [])


def _matrix(report: Errors | Differences) -> Markup:
    (down, across), matrix = axes_of(report).values(), matrix_of(report)
    lines = [[f"{down}: {name}", *(f"{n:,}" for n in line)] for name, line in matrix.iterrows()]
    return table(["", *(f"{across}: {name}" for name in matrix.columns)], lines)


def glance_sections(glance: Glance) -> Markup:
    """Any leaks, and then per class its rules and how they do together."""
    noun = glance.summary["inputs"]
    header = ["If any of these holds", "Own precision", f"Agreement on held-out {noun}s"]
    parts = [] if glance.leaks.empty else [note(words.leak(glance), warning=True)]
    for line in words.lines_of(glance.classes):
        rules: list[list[Any]] = [
            [
                _chips(rule["phrases"]),
                join([share(rule["precision"]), " ", quiet(words.trust(glance, rule))]),
                f"{known_share(rule['rows_agree'])} of {rule['rows']:,}",
                known_share(rule["adds"]),
            ]
            for rule in words.lines_of(glance.rules[glance.rules["label"] == line["label"]])
        ]
        label = tag("span", "fa-label", line["label"])
        title = tag("b", "", f"{counted(len(rules), 'rule')} for ", label)
        verdict = tag("p", "", words.class_verdict(glance, line))
        parts.append(tag("div", "fa-rule fa-verdict", title, verdict))
        if rules:
            parts.append(table([*header, "Further share of the class"], rules, "fa-glance"))
        parts.append(tag("p", ""))
    return join(parts)


def _chips(phrases: Sequence[str]) -> Markup:
    chips = [tag("span", "fa-chip c0", phrase) for phrase in phrases]
    between = join([" ", tag("span", "fa-word", "AND"), " "])
    return between.join(chips) if chips else quiet("no condition is needed")


def as_html(report: Errors | Differences | Glance) -> str:
    """The whole report as one self-contained page."""
    if isinstance(report, Glance):
        title = f"At a glance: {report.summary['model']}"
        return html_page(title, [notes(report), glance_sections(report)], [])
    title = (
        f"Where it is wrong: {report.summary['model']}"
        if isinstance(report, Errors)
        else "What changed between two models"
    )
    counts = f"All {report.summary['inputs']}s", _matrix(report)
    return html_page(title, [notes(report), opening(report), findings(report)], [counts])
