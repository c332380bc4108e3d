"""One explanation as a self-contained HTML page, with no script and no outside file."""

from collections.abc import Sequence

from markupsafe import Markup

from fastanchors_core.plots import sections
from fastanchors_core.plots.markup import join, quiet, stylesheet, tag
from fastanchors_core.plots.view import View
from fastanchors_core.plots.words import cost_line
from fastanchors_core.results import Explanation

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<style>:root { color-scheme: light dark; } h2 { margin-top: 2rem; }"
    "body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem;"
    " font: 16px/1.5 system-ui, sans-serif; }</style>"
)


def html_report(
    title: str,
    prediction: Markup,
    view: View,
    result: Explanation,
    extras: Sequence[tuple[str, Markup]],
) -> str:
    """The answer, the input, HT and VT, and then each of the titled `extras`."""
    parts = [("The input", join([prediction, view.draw(result.conditions)]))]
    if result.borrowed:
        parts.append(
            ("Borrowed rule (HT)", sections.borrowing(view, result.borrowed, result.steps))
        )
    if result.steps:
        parts.append(("Refining (VT)", sections.steps_table(view, result.steps, result)))
    method = f"Method {result.method}, seed {result.seed}: {cost_line(result)}. {view.sampling}"
    opening = [sections.answer(view, result), sections.how_to_read(view, result)]
    return html_page(title, [*opening, tag("p", "", quiet(method))], [*parts, *extras])


def html_page(title: str, opening: Sequence[Markup], parts: Sequence[tuple[str, Markup]]) -> str:
    """A whole file: the opening, and then each part under its heading."""
    headed = (tag("section", "", tag("h2", "", name), part) for name, part in parts)
    body = tag("body", "", tag("h1", "", title), *opening, *headed)
    head = tag("head", "", _HEAD, tag("title", "", title), stylesheet())
    return f'<!doctype html><html lang="en">{head}{body}</html>'
