"""How one domain's inputs and conditions are drawn. The pages and the report share it."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from markupsafe import Markup

from fastanchors_core.events import Borrowed
from fastanchors_core.plots.markup import badge, colour, join, quiet, tag
from fastanchors_core.types import Conditions


class View(Protocol):
    """Draws one input, and things beside it."""

    @property
    def noun(self) -> str:
        """What an input is called, such as "row"."""

    @property
    def feature(self) -> str:
        """What a part of an input is called, such as "column"."""

    @property
    def lead(self) -> str:
        """Words between IF and a rule's first condition."""

    @property
    def population(self) -> str:
        """What coverage is a share of, such as "rows"."""

    @property
    def sampling(self) -> str:
        """One sentence on how samples are made."""

    def phrases(self, conditions: Conditions) -> list[str]:
        """The rule in words, one phrase per feature, in the order of their numbers."""

    def draw(self, conditions: Conditions) -> Markup:
        """The input with a rule marked on it."""

    def draw_borrowing(
        self, borrowed: Borrowed, fates: Mapping[int, str], rules: Sequence[Conditions] = ()
    ) -> Markup:
        """The prototype beside the input, with a line per match. `fates` labels each line.

        With `rules`, the input has a frame for each, in place of the lent one.
        """

    def draw_samples(self, batch: Any, conditions: Conditions) -> Markup:
        """Some perturbed inputs."""


def joined_pairs(
    noun: str,
    borrowed: Borrowed,
    drawings: tuple[Markup, Markup],
    ends: Sequence[tuple[object, object]],
    fates: Mapping[int, str],
) -> Markup:
    """`drawings` shows the two inputs, and `ends` the two parts of each match."""
    title = tag("b", "", f"Prototype {borrowed.prototype}")
    heads = (
        join([title, quiet(f" predicted {borrowed.prototype_label}")]),
        tag("b", "", f"This {noun}"),
    )
    panes = (
        tag("div", "", tag("div", "fa-head", head), drawing)
        for head, drawing in zip(heads, drawings, strict=True)
    )
    cells = []
    for number, (source, target) in enumerate(ends):
        link = tag(
            "div", f"fa-link {('fa-dropped' if 'dropped' in fates[number] else '')}", fates[number]
        )
        cells += [
            tag("div", f"fa-side fa-from {colour(number)}", badge(number), source),
            tag("div", f"fa-links {colour(number)}", link),
            tag("div", f"fa-side fa-to {colour(number)}", badge(number), target),
        ]
    both = tag("div", "fa-panes", *panes), tag("div", "fa-pairs fa-part-pairs", *cells)
    return tag("div", f"fa-lending fa-{noun}-lending", *both)
