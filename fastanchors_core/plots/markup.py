"""Small HTML builders. Whatever is not `Html` is escaped, so users' text stays text."""

import html
from collections.abc import Iterable, Sequence
from importlib import resources
from itertools import zip_longest

PALETTE_SIZE = 6  # the colour classes c0 to c5 in style.css


class Html(str):
    """Markup that is safe to show as it is."""


def join(parts: Iterable[object]) -> Html:
    """The parts one after another."""
    return Html("".join(p if isinstance(p, Html) else html.escape(str(p)) for p in parts))


def tag(name: str, classes: str, *children: object) -> Html:
    """One element. `name` and `classes` are ours, never a user's."""
    attribute = f' class="{classes}"' if classes else ""
    return Html(f"<{name}{attribute}>{join(children)}</{name}>")


def table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    classes: str = "",
    remarks: Sequence[str] = (),
) -> Html:
    """A plain table that scrolls sideways when it has to. A row's remark runs below it."""
    head = tag("thead", "", tag("tr", "", *(tag("th", "", cell) for cell in header)))
    body = []
    for row, remark in zip_longest(rows, remarks):
        body.append(tag("tr", "fa-row", *(tag("td", "", cell) for cell in row)))
        if remark:
            cells = Html(f'<td></td><td colspan="{len(header) - 1}">{join([remark])}</td>')
            body.append(tag("tr", "fa-remark", cells))
    return tag(
        "div", "fa-scroll", tag("table", f"fa-table {classes}", head, tag("tbody", "", *body))
    )


def badge(number: int) -> Html:
    """A condition's number, from 0, in its colour. The number is there for when colour is not."""
    return tag("span", f"fa-badge {colour(number)}", number + 1)


def colour(number: int) -> str:
    """The colour class of a condition's number."""
    return f"c{number % PALETTE_SIZE}"


def note(*children: object, warning: bool = False) -> Html:
    """A short remark set off from the text."""
    return tag("div", "fa-note fa-warning" if warning else "fa-note", *children)


def quiet(*children: object) -> Html:
    """Secondary text."""
    return tag("span", "fa-quiet", *children)


def stylesheet() -> Html:
    """The styles that all of this markup needs."""
    css = resources.files("fastanchors_core.plots").joinpath("style.css").read_text("utf-8")
    return Html(f"<style>{css}</style>")
