"""Markup that is played frame by frame in the browser, by player.js."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from markupsafe import Markup

from fastanchors_core.plots.markup import join, tag

T = TypeVar("T")
_BUTTONS = {"replay": "Replay", "back": "Back", "play": "Play", "next": "Next"}


def player(
    classes: str, key: Hashable, count: int, *children: object, pause: float, starts: bool = False
) -> Markup:
    """It shows its last frame, or with `starts` plays once by itself. `pause` is in seconds.

    A player with the same `key` keeps its place when it is drawn again with more frames.
    """
    opening = Markup(
        '<div class="fa-player {}" data-key="{}" data-count="{}" data-pause="{}" data-starts="{}">'
    ).format(classes, hash(key), count, pause, "yes" if starts else "")
    return join([opening, *children, Markup("</div>")])


def controls(*beside: object) -> Markup:
    """Replay, step back, play or pause, and step on."""
    button = Markup('<button type="button" data-do="{}">{}</button>')
    return tag("div", "fa-controls", *(button.format(*one) for one in _BUTTONS.items()), *beside)


def frames(states: Sequence[T], draw: Callable[[T], Markup]) -> Markup:
    """Each frame shows one state. Equal states share a drawing."""
    numbers: dict[T, list[int]] = {}
    for number, state in enumerate(states):
        numbers.setdefault(state, []).append(number)
    return join(
        _during("fa-frame", own, len(states), draw(state)) for state, own in numbers.items()
    )


def chapters(contents: Sequence[Markup]) -> Markup:
    """A list with a line per frame, which marks the present one. A click goes to its frame."""
    lines = (_during("fa-chapter", [n], len(contents), one) for n, one in enumerate(contents))
    return tag("div", "fa-chapters", *lines)


def _during(kind: str, numbers: Iterable[int], count: int, content: Markup) -> Markup:
    now = " fa-now" if count - 1 in numbers else ""
    listed = " ".join(map(str, numbers))
    return Markup('<div class="{}{}" data-frames="{}">{}</div>').format(kind, now, listed, content)
