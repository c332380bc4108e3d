"""One explanation as HTML: its sections, and the report that joins them."""

from collections.abc import Sequence

from markupsafe import Markup

from fastanchors_core.domains.text.documents import SAMPLING
from fastanchors_core.events import Borrowed, Step
from fastanchors_core.plots.decision import reasons_table
from fastanchors_core.plots.markup import badge, colour, join, note, quiet, stylesheet, table, tag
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
from fastanchors_core.types import REAL_ROWS, Label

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
        parts += [tag("span", f"fa-chip {colour(number)}", badge(number), phrase), " "]
    parts += [
        tag("span", "fa-word", "THEN"),
        " the model predicts ",
        tag("span", "fa-label", label),
    ]
    return tag("div", "fa-rule", *parts)


def answer(view: View, result: Explanation) -> Markup:
    """The rule to read first, how far it can be trusted, and its figures. Any other is folded."""
    first, other, short = _own_rule(view, result), Markup(), result.short
    if short and result.leads_with_short:
        columns = counted(len(view.phrases(result.conditions)), view.feature)
        kind = "certified" if result.status == "certified" else "search's"
        title = f"The {kind} rule has {columns}, and fits {counted(result.rows or 0, 'real row')}"
        first, other = _short_rule(view, short, result), _folded(title, first)
    elif short:
        title = f"A rule on real rows, which fits {short.rows:,} of them"
        other = _folded(title, _short_rule(view, short, result))
    warnings = (note(tag("b", "", one.text), warning=True) for one in result.sensitive or ())
    reasons = reasons_table(result.reasons) if result.reasons else ""
    drivers = note(drivers_line(result)) if result.drivers else ""
    return join([*warnings, first, reasons, drivers, other])


def _folded(title: str, content: Markup) -> Markup:
    return tag("details", "fa-folded", tag("summary", "", title), content)


def _short_rule(view: View, short: ShortRule, result: Explanation) -> Markup:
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


def _own_rule(view: View, result: Explanation) -> Markup:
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


def borrowing(view: View, borrowed: Borrowed, steps: Sequence[Step]) -> Markup:
    """HT: the prototype, the input, and what became of each lent condition."""
    final = steps[-1].rule if steps else None
    fates = {}
    for number, match in enumerate(borrowed.matches):
        distance = "" if match.distance is None else f" · distance {match.distance:.2g}"
        later = ""
        if match.target and final is not None and match.target not in final:
            is_gone = len(view.phrases((*final, match.target))) > len(view.phrases(final))
            later = ", later dropped" if is_gone else ", later adjusted"
        fates[number] = f"{match.fate}{later}{distance}"
    drawing = view.draw_borrowing(borrowed, fates)
    if not borrowed.is_alike:
        unlike = (
            f"Nothing that the bank can lend from is like this {view.noun}, so the first rule is "
            "only a guess."
        )
        return join([note(unlike), _folded("The least unlike prototype", drawing)])
    if borrowed.matches:
        return drawing
    empty = (
        "This prototype's rule is empty, as its prediction mostly holds without any condition. So "
        "there is nothing to borrow, and refining starts afresh."
    )
    return join([note(empty), drawing])


def step_title(view: View, steps: Sequence[Step], number: int) -> str:
    """What the step with this number, from 1, did."""
    step, before = steps[number - 1], steps[number - 2].rule if number > 1 else ()
    if step.condition is None:
        return f"Borrow {' AND '.join(view.phrases(step.rule))}"
    gone = " AND ".join(view.phrases(tuple(c for c in before if c not in step.rule)))
    new = " AND ".join(view.phrases(tuple(c for c in step.rule if c not in before)))
    if gone and new:
        return f"{'Tighten' if step.kind == 'add' else 'Loosen'} {gone} to {new}"
    return f"{step.kind.capitalize()} {view.phrases((step.condition,))[0]}"


def steps_table(view: View, steps: Sequence[Step], result: Explanation | None) -> Markup:
    """VT: each step, the candidates that it beat, and where it left the rule.

    If the result was certified after the last step, a row for that ends the table.
    """
    rows, remarks = [], []
    for number, step in enumerate(steps, start=1):
        verb, _, what = step_title(view, steps, number).partition(" ")
        rivals = "; ".join(
            f"{view.phrases((rival.condition,))[0]} ({share(rival.precision)}, "
            f"covers {share(rival.coverage)})"
            for rival in step.rivals
        )
        lower, upper = step.precision.lower, step.precision.upper
        basis = "predicted"
        if lower is not None and upper is not None:
            basis = "exact" if lower == upper else f"{share(lower)}–{share(upper)}"
        precision = _with_basis(step.precision.value, basis)
        change = join([tag("b", "", verb), " ", what])
        rows.append([number, change, precision, share(step.coverage), f"{step.samples:,}"])
        remarks.append(rivals and f"Chosen over: {rivals}")
    if result and result.status == "certified" and result.precision != steps[-1].precision.value:
        assert result.precision is not None and result.precision_lower is not None
        precision = _with_basis(result.precision, f"at least {share(result.precision_lower)}")
        change = join([tag("b", "", "Certify"), " this rule"])
        rows.append(["✓", change, precision, share(result.coverage), f"{result.samples:,}"])
        remarks.append("")
    header = ["Step", "Change", "Precision", "Coverage", "Evaluations"]
    return table(header, rows, "fa-steps", remarks)


def _with_basis(precision: float, basis: str) -> Markup:
    return join([share(precision), tag("span", "fa-rivals fa-compact", basis)])


def examples(view: View, result: Explanation, check: Measurement) -> Markup:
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
        parts += [view.draw_samples(batch, result.lead.conditions), tag("p", "")] if count else []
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
        parts.append(("Refining (VT)", steps_table(view, result.steps, result)))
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
