"""Small HTML builders. Whatever is not `Markup` is escaped, so users' text stays text."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from itertools import zip_longest

from markupsafe import Markup, escape

PALETTE_SIZE = 6  # the colour classes c0 to c5 in style.css


def join(parts: Iterable[object]) -> Markup:
    """The parts one after another."""
    return Markup().join(map(escape, parts))


def tag(name: str, classes: str, *children: object) -> Markup:
    """One element. `name` is ours, never a user's."""
    if not classes:
        return Markup("<{0}>{1}</{0}>").format(name, join(children))
    return Markup('<{0} class="{1}">{2}</{0}>').format(name, classes, join(children))


def table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    classes: str = "",
    remarks: Sequence[str] = (),
) -> Markup:
    """A plain table that scrolls sideways when it has to. A row's remark runs below it."""
    head = tag("thead", "", tag("tr", "", *(tag("th", "", cell) for cell in header)))
    body = []
    for row, remark in zip_longest(rows, remarks):
        body.append(tag("tr", "fa-row", *(tag("td", "", cell) for cell in row)))
        if remark:
            cells = Markup('<td></td><td colspan="{}">{}</td>').format(len(header) - 1, remark)
            body.append(tag("tr", "fa-remark", cells))
    return tag(
        "div", "fa-scroll", tag("table", f"fa-table {classes}", head, tag("tbody", "", *body))
    )


def badge(number: int) -> Markup:
    """A condition's number, from 0, in its colour. The number is there for when colour is not."""
    return tag("span", f"fa-badge {colour(number)}", number + 1)


def colour(number: int) -> str:
    """The colour class of a condition's number."""
    return f"c{number % PALETTE_SIZE}"


def note(*children: object, warning: bool = False) -> Markup:
    """A short remark set off from the text."""
    return tag("div", "fa-note fa-warning" if warning else "fa-note", *children)


def quiet(*children: object) -> Markup:
    """Secondary text."""
    return tag("span", "fa-quiet", *children)


def stylesheet(name: str = "style.css", package: str = "fastanchors_core.plots") -> Markup:
    """By default, the styles that all of this markup needs."""
    return Markup(f"<style>{_source(package, name)}</style>")


def script(name: str, package: str = "fastanchors_core.plots") -> Markup:
    """One of our scripts. It runs once in a tab, however often it is drawn."""
    once = f"if (!window['{name}']) {{ window['{name}'] = true;\n{_source(package, name)}}}"
    return Markup(f"<script>{once}</script>")


@cache
def _source(package: str, name: str) -> str:
    return resources.files(package).joinpath(name).read_text("utf-8")
