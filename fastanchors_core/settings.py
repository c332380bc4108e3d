"""The options of one explanation, checked once at the edge."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import get_args

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import EffortLevel, Method, NeighbourhoodChoice

METHODS: tuple[Method, ...] = get_args(Method)
EFFORT_LEVELS: tuple[EffortLevel, ...] = get_args(EffortLevel)
NEIGHBOURHOODS: tuple[NeighbourhoodChoice, ...] = get_args(NeighbourhoodChoice)


def checked_share(name: str, value: object, example: float) -> float:
    """A number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise FastAnchorsError(
            f"{name} is {brief(value)}, but must be a number above 0 and below 1, "
            f"such as {example}."
        )
    return float(value)


def checked_count(name: str, value: object, least: int) -> int:
    """A whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise FastAnchorsError(
            f"{name} is {brief(value)}, but must be a whole number of at least {least}."
        )
    return int(value)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse a value that is none of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise FastAnchorsError(
            f"{name} is {brief(value)}, but must be one of {', '.join(choices)}."
        )


def _checked_seconds(value: object) -> float:
    if not isinstance(value, Real) or math.isnan(value) or float(value) <= 0:
        raise FastAnchorsError(f"max_seconds is {brief(value)}, but must be a number above 0.")
    return float(value)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keyword options of `explain`, as plain Python values."""

    method: Method = "fast"
    neighbourhood: NeighbourhoodChoice = "auto"
    precision: float = 0.95
    delta: float = 0.05
    effort: EffortLevel = "medium"
    seed: int = 0
    reuse: bool = True
    max_samples: int | None = None
    max_seconds: float | None = None
    max_conditions: int | None = None
    beam_width: int = 1
    reasons: bool = False
    recourse: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("effort", self.effort, EFFORT_LEVELS)
        check_choice("neighbourhood", self.neighbourhood, NEIGHBOURHOODS)
        if self.neighbourhood == "real" and self.method != "fast":
            raise FastAnchorsError(
                f"The method {self.method} samples overwritten rows, as published. For the "
                "neighbourhood real, use the method fast."
            )
        for name in ("reuse", "reasons", "recourse"):
            if (flag := getattr(self, name)) not in (True, False):
                raise FastAnchorsError(f"{name} is {brief(flag)}, but must be True or False.")
        checked = {
            "precision": checked_share("precision (τ)", self.precision, 0.95),
            "delta": checked_share("delta (δ)", self.delta, 0.05),
            "seed": checked_count("seed", self.seed, 0),
            "beam_width": checked_count("beam_width", self.beam_width, 1),
        }
        if self.max_samples is not None:
            checked["max_samples"] = checked_count("max_samples", self.max_samples, 1)
        if self.max_conditions is not None:
            checked["max_conditions"] = checked_count("max_conditions", self.max_conditions, 0)
        if self.max_seconds is not None:
            checked["max_seconds"] = _checked_seconds(self.max_seconds)
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def checked_seconds(timeout: object) -> float:
    """A user's time limit for one call."""
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < 1e6:
        raise FastAnchorsError(f"timeout is {timeout!r}, but must be a number of seconds above 0.")
    return float(timeout)
