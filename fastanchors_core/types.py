"""Names for the values that pass between all layers."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

BoolArray: TypeAlias = NDArray[np.bool_]
IntArray: TypeAlias = NDArray[np.integer[Any]]
FloatArray: TypeAlias = NDArray[np.floating[Any]]
Pixels: TypeAlias = NDArray[np.uint8]  # RGB, with the channels last
Arrays: TypeAlias = Mapping[str, np.ndarray[Any, Any]]

Heartbeat: TypeAlias = (
    Callable[[], None] | None
)  # long work calls it often; it raises to end the work
ProgressCallback: TypeAlias = Callable[
    [int, int], None
]  # told the work done and its total; it may raise too
Json: TypeAlias = dict[str, Any]
Label: TypeAlias = str | int | float | bool
DOMAINS = ("tabular", "text", "image")
Method: TypeAlias = Literal["fast", "paper", "vanilla"]
NeighbourhoodChoice: TypeAlias = Literal["auto", "real", "overwritten"]
REAL_ROWS, OVERWRITTEN_ROWS = "real-rows", "overwrite-reference-rows"  # as results name them
EffortLevel: TypeAlias = Literal["low", "medium", "high"]
Status: TypeAlias = Literal["certified", "estimated", "unreached", "stopped"]


class Condition(Protocol):
    """One test on one feature of an input. It is hashable data, never display text."""

    def to_dict(self) -> Json:
        """The condition as plain JSON."""


Conditions: TypeAlias = tuple[Condition, ...]


def conditions_to_json(conditions: Conditions) -> list[Json]:
    """A rule as plain JSON."""
    return [condition.to_dict() for condition in conditions]
