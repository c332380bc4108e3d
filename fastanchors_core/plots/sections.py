"""One explanation as HTML: its sections, and the report that joins them."""

from collections.abc import Sequence

from markupsafe import Markup

from fastanchors_core.domains.text.documents import SAMPLING
from fastanchors_core.events import Borrowed, Step
from fastanchors_core.plots.decision import reasons_table
from fastanchors_core.plots.markup import badge, colour, join, note, quiet, stylesheet, tag
from fastanchors_core.plots.steps import steps_table
from fastanchors_core.plots.views.base import View
from fastanchors_core.plots.words import (
    REAL_SAMPLING,
    bound,
    cautions,
    cost_line,
    counted,
    drivers_line,
    share,
    short_line,
    status_line,
)
from fastanchors_core.results import Explanation, Measurement, ShortRule
from fastanchors_core.types import REAL_ROWS, Conditions, Label

_STATUS_SIGNS = {"certified": "✓", "estimated": "≈", "unreached": "✕", "stopped": "■"}
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<style>:root { color-scheme: light dark; } h2 { margin-top: 2rem; }"
    "body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem;"
    " font: 16px/1.5 system-ui, sans-serif; }</style>"
)


def rule_sentence(phrases: Sequence[str], label: Label, lead: str = "") -> Markup:
    """IF … AND … THEN …, with each condition numbered."""
    parts: list[object] = []
    for number, phrase in enumerate(phrases):
        parts += [tag("span", "fa-word", "AND" if number else "IF"), " " if number else f" {lead} "]
        parts += [_chip(number, phrase), " "]
    parts += [
        tag("span", "fa-word", "THEN"),
        " the model predicts ",
        tag("span", "fa-label", label),
    ]
    return tag("div", "fa-rule", *parts)


def rule_chips(phrases: Sequence[str]) -> Markup:
    """The numbered conditions alone."""
    return Markup(" ").join(_chip(*numbered) for numbered in enumerate(phrases))


def _chip(number: int, phrase: str) -> Markup:
    return tag("span", f"fa-chip {colour(number)}", badge(number), phrase)


def answer(view: View, result: Explanation) -> Markup:
    """The rule to read first, how far it can be trusted, and its figures. Any other is folded."""
    first, other, short = searched_rule(view, result), Markup(), result.short
    if short and result.leads_with_short:
        columns = counted(len(view.phrases(result.conditions)), view.feature)
        kind = "certified" if result.status == "certified" else "search's"
        title = f"The {kind} rule has {columns}, and fits {counted(result.rows or 0, 'real row')}"
        first, other = short_rule(view, short, result), _folded(title, first)
    elif short:
        title = f"A rule on real rows, which fits {short.rows:,} of them"
        other = _folded(title, short_rule(view, short, result))
    warnings = (note(tag("b", "", one.text), warning=True) for one in result.sensitive or ())
    reasons = reasons_table(result.reasons) if result.reasons else ""
    drivers = note(drivers_line(result)) if result.drivers else ""
    return join([*warnings, first, reasons, drivers, other])


def _folded(title: str, content: Markup) -> Markup:
    return tag("details", "fa-folded", tag("summary", "", title), content)


def short_rule(view: View, short: ShortRule, result: Explanation) -> Markup:
    """A rule on real rows, with its bound and figures."""
    precision = "not measured" if short.precision is None else share(short.precision)
    cards = [
        ("Precision", precision, "of real rows kept for testing get this prediction"),
        ("Coverage", share(short.coverage), f"of {view.population} meet the rule"),
        (
            "Real rows",
            f"{short.rows:,}",
            f"meet the rule; the model agrees on {share(short.rows_agree)}",
        ),
    ]
    status = tag("div", "fa-status", tag("b", "", "Short rule"), short_line(short, result))
    return join(
        [rule_sentence(view.phrases(short.conditions), short.label), status, figure_cards(cards)]
    )


def searched_rule(view: View, result: Explanation) -> Markup:
    """The search's own rule, with its status, figures and notes."""
    word, _, meaning = status_line(result).partition(". ")
    said_first = [one.text for one in result.sensitive or ()]
    sign = tag("b", "", f"{_STATUS_SIGNS[result.status]} {word}")
    return join(
        [
            rule_sentence(view.phrases(result.conditions), result.label, view.lead)
            if result.conditions
            else tag("div", "fa-rule", f"{result.text}."),
            tag("div", f"fa-status fa-{result.status}", sign, meaning),
            figures(view, result),
            *(
                note(text, warning=not text.startswith(SAMPLING))
                for text in result.notes
                if text not in said_first
            ),
        ]
    )


def figures(view: View, rule: Explanation | Measurement) -> Markup:
    """Precision, coverage and, where there are any to count, real rows."""
    precision = "not measured" if rule.precision is None else share(rule.precision)
    is_real = rule.neighbourhood == REAL_ROWS
    basis = (
        "real rows kept for testing get this prediction"
        if is_real
        else "samples keep the prediction"
    )
    shown = [
        ("Precision", precision, f"of {basis}{bound(rule)}"),
        ("Coverage", share(rule.coverage), f"of {view.population} meet the rule"),
    ]
    if rule.rows is not None:
        agreement = (
            "" if rule.rows_agree is None else f"; the model agrees on {share(rule.rows_agree)}"
        )
        shown.append((f"Real {view.noun}s", f"{rule.rows:,}", f"meet the rule{agreement}"))
    return figure_cards(shown)


def sampling_words(view: View, neighbourhood: str) -> str:
    """One sentence on what a precision was measured on."""
    return REAL_SAMPLING if neighbourhood == REAL_ROWS else view.sampling


def figure_cards(shown: Sequence[tuple[str, str, str]]) -> Markup:
    """A card for each title, value and meaning."""
    cards = [
        tag("div", "fa-figure", quiet(title), tag("span", "fa-value", value), quiet(meaning))
        for title, value, meaning in shown
    ]
    return tag("div", "fa-figures", *cards)


def how_to_read(view: View, result: Explanation) -> Markup:
    """Three misreadings, headed off."""
    cards = [
        note(tag("b", "", head), " ", text)
        for head, text in cautions(f"“{result.label}”", view.population, view.feature)
    ]
    return tag("div", "fa-cards", *cards)


def fates_of(view: View, borrowed: Borrowed, final: Conditions | None) -> dict[int, str]:
    """What became of each lent condition and, given the final rule, also later and how far."""
    fates: dict[int, str] = {}
    for number, match in enumerate(borrowed.matches):
        fates[number] = match.fate
        if final is None:
            continue
        if match.target and match.target not in final:
            is_gone = len(view.phrases((*final, match.target))) > len(view.phrases(final))
            fates[number] += ", later dropped" if is_gone else ", later adjusted"
        fates[number] += "" if match.distance is None else f" · distance {match.distance:.2g}"
    return fates


def borrowing_note(view: View, borrowed: Borrowed) -> str:
    """Why the prototype is of little use, if so."""
    if not borrowed.is_alike:
        return (
            f"Nothing that the bank can lend from is like this {view.noun}, so the first rule is "
            "only a guess."
        )
    if borrowed.matches:
        return ""
    return (
        "This prototype's rule is empty, as its prediction mostly holds without any condition. So "
        "there is nothing to borrow, and refining starts afresh."
    )


def borrowing(view: View, borrowed: Borrowed, steps: Sequence[Step]) -> Markup:
    """HT: the prototype, the input, and what became of each lent condition."""
    fates = fates_of(view, borrowed, steps[-1].rule if steps else None)
    drawing, said = view.draw_borrowing(borrowed, fates), borrowing_note(view, borrowed)
    if not borrowed.is_alike:
        drawing = _folded("The least unlike prototype", drawing)
    return join([note(said) if said else "", drawing])


def verdict(
    view: View, name: str, conditions: Conditions, check: Measurement, target: float
) -> Markup:
    """A rule that the user chose, as it was measured."""
    if check.precision_lower >= target:
        word, tone = "✓ Above the target", "fa-certified"
    elif check.precision_upper < target:
        word, tone = "✕ Below the target", ""
    else:
        word, tone = "≈ Too close to call", "fa-plain"
    interval = (
        f"Precision lies between {share(check.precision_lower)} and "
        f"{share(check.precision_upper)}; the target is {target * 100:g}%."
    )
    basis = "real rows" if check.neighbourhood == REAL_ROWS else "fresh samples"
    parts = [
        rule_sentence(view.phrases(conditions), check.label, view.lead)
        if conditions
        else tag("div", "fa-rule", f"No condition: all {view.population} meet this rule."),
        tag("div", f"fa-status {tone}", tag("b", "", word), interval),
        figures(view, check),
        quiet(f"{name}, measured on {check.samples - 1:,} {basis}. This is no certificate."),
    ]
    if not check.covers_input:
        parts.append(note(f"This {view.noun} does not meet the rule.", warning=True))
    return join(parts)


def examples(view: View, conditions: Conditions, check: Measurement) -> Markup:
    """Samples that meet the rule: some that keep the prediction and some that flip it."""
    drawn = check.samples - 1
    noun = "real row" if check.neighbourhood == REAL_ROWS else "sample"
    kept = round(check.precision * drawn)
    parts: list[object] = []
    for verb, count, batch in (
        ("keep", kept, check.agreeing),
        ("flip", drawn - kept, check.disagreeing),
    ):
        heading = tag("b", "", f"{count:,} of {counted(drawn, noun)} {verb} the prediction")
        parts.append(tag("p", "", heading, quiet(f" · {len(batch)} shown" if count else "")))
        parts += [view.draw_samples(batch, conditions), tag("p", "")] if count else []
    return join(parts)


def html_report(
    title: str,
    prediction: Markup,
    view: View,
    result: Explanation,
    extras: Sequence[tuple[str, Markup]],
) -> str:
    """The answer, the input, HT and VT, and then each of the titled `extras`."""
    parts = [("The input", join([prediction, view.draw(result.lead.conditions)]))]
    if result.borrowed:
        parts.append(("Borrowed rule (HT)", borrowing(view, result.borrowed, result.steps)))
    if result.steps:
        parts.append(("Refining (VT)", steps_table(view, result)))
    method = f"Method {result.method}, seed {result.seed}: {cost_line(result)}."
    method += "" if result.lead.neighbourhood == REAL_ROWS else f" {view.sampling}"
    opening = [answer(view, result), how_to_read(view, result)]
    return html_page(title, [*opening, tag("p", "", quiet(method))], [*parts, *extras])


def html_page(title: str, opening: Sequence[Markup], parts: Sequence[tuple[str, Markup]]) -> str:
    """A whole file: the opening, and then each part under its heading."""
    headed = (tag("section", "", tag("h2", "", name), part) for name, part in parts)
    body = tag("body", "", tag("h1", "", title), *opening, *headed)
    head = tag("head", "", _HEAD, tag("title", "", title), stylesheet())
    return f'<!doctype html><html lang="en">{head}{body}</html>'
