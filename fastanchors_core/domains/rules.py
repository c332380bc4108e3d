"""The check that every domain makes of a user's rule before reading its conditions."""

from collections.abc import Iterable
from typing import Any

from fastanchors_core.errors import FastAnchorsError, brief


def listed_conditions(given: Any) -> Iterable[Any]:
    """The rule itself, if it is a collection of conditions."""
    if isinstance(given, str | dict) or not isinstance(given, Iterable):
        raise FastAnchorsError(
            f"A rule is a list of conditions, such as result.conditions, not {brief(given)}."
        )
    return given
