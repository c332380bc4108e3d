"""The one exception that users have to know."""

from collections.abc import Sequence


class FastAnchorsError(Exception):
    """A problem that the caller can fix. The message says what arrived and what to change."""


class StoppedError(Exception):
    """Raised by our own progress callbacks to end work that nobody waits for."""


def brief(value: object, limit: int = 80) -> str:
    """A repr short enough for an error message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def brief_list(values: Sequence[object], limit: int = 8) -> str:
    """The first few values, and how many more there are."""
    shown = ", ".join(brief(value) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit} more"
