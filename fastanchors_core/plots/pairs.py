"""HT for inputs made of parts: the prototype beside the input, and a line per match."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from fastanchors_core.events import Borrowed
from fastanchors_core.plots.markup import badge, colour, quiet, tag


def joined_pairs(
    noun: str,
    borrowed: Borrowed,
    drawings: tuple[Markup, Markup],
    ends: Sequence[tuple[object, object]],
    fates: Mapping[int, str],
) -> Markup:
    """`drawings` shows the two inputs, and `ends` the two parts of each match."""
    title = tag("b", "", f"Prototype {borrowed.prototype}")
    cells = [
        tag("div", "fa-head", title, quiet(f" predicted {borrowed.prototype_label}")),
        tag("div", ""),
        tag("div", "fa-head", tag("b", "", f"This {noun}")),
        drawings[0],
        tag("div", ""),
        drawings[1],
    ]
    for number, (source, target) in enumerate(ends):
        link = tag(
            "div", f"fa-link {('fa-dropped' if 'dropped' in fates[number] else '')}", fates[number]
        )
        cells += [
            tag("div", f"fa-side fa-from {colour(number)}", badge(number), source),
            tag("div", f"fa-links {colour(number)}", link),
            tag("div", f"fa-side fa-to {colour(number)}", badge(number), target),
        ]
    return tag("div", f"fa-pairs fa-part-pairs fa-{noun}-pairs", *cells)
