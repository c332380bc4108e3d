"""The one exception that users have to know, and its kinds."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


class FastAnchorsError(Exception):
    """A problem that the caller can fix. The message says what arrived and what to change."""


class UnreliableModelError(FastAnchorsError):
    """The model has changed, or answers at random."""


class ModelDownError(FastAnchorsError):
    """The model fails even on an input that it answered before."""


class UnansweredError(ModelDownError):
    """A call got no answer. A job blames its inputs only if the model answers another."""


# No single input is to blame for these, so they never become one input's error.
JOB_ENDING_ERRORS = (UnreliableModelError, ModelDownError)


class RefusedInputError(FastAnchorsError):
    """The model keeps failing on one input, or on its samples."""


class RefusedInputWarning(UserWarning):
    """A job has finished without some inputs, because the model keeps failing on them."""


class StoppedError(Exception):
    """Raised by our own progress callbacks to end work that nobody waits for."""


def each_or_error(work: Callable[[Any], Sequence[T]], things: Any) -> list[T | FastAnchorsError]:
    """One result per thing from `work` on many at once. Halving finds those that it fails on."""
    try:
        return [*work(things)]
    except JOB_ENDING_ERRORS:
        raise
    except FastAnchorsError as error:
        if len(things) <= 1:
            return [FastAnchorsError(str(error))] * len(things)  # the traceback holds the input
    half = len(things) // 2
    return each_or_error(work, things[:half]) + each_or_error(work, things[half:])


def brief(value: object, limit: int = 80) -> str:
    """A repr short enough for an error message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def brief_list(values: Sequence[object], limit: int = 8) -> str:
    """The first few values, and how many more there are."""
    shown = ", ".join(brief(value) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit} more"
