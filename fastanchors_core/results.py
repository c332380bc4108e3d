"""What explaining and measuring return."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fastanchors_core.events import Borrowed, Step
from fastanchors_core.types import (
    Conditions,
    EffortLevel,
    IntArray,
    Json,
    Label,
    Method,
    Status,
    conditions_to_json,
)

RESULT_FORMAT = 1
_NOT_PLAIN = ("segmentation", "_item")


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """An if-then rule for one prediction, how far it can be trusted, and what it cost.

    docs/library.md describes each field.
    """

    method: Method
    status: Status
    reason: str | None
    label: Label
    conditions: Conditions
    text: str
    target: float
    delta: float
    effort: EffortLevel
    seed: int
    neighbourhood: str
    base_rate: float | None
    precision: float | None
    precision_lower: float | None
    coverage: float
    rows: int | None
    rows_agree: float | None
    samples: int
    model_calls: int
    seconds: float = field(compare=False)
    masked_label: Label | None = None
    prototype: int | None = None
    reused: bool = False
    pinned: bool = False
    notes: tuple[str, ...] = ()
    borrowed: Borrowed | None = field(default=None, repr=False)
    steps: tuple[Step, ...] = field(default=(), repr=False)
    segmentation: IntArray | None = field(default=None, repr=False, compare=False)
    _item: Any = field(default=None, repr=False, compare=False)  # the input, for drawing it

    def __str__(self) -> str:
        return self.text

    def figures(self) -> dict[str, Any]:
        """The result's charts by name, as Plotly figures."""
        from fastanchors_core.plots.notebook import anchor_figures  # plots imports this module

        return anchor_figures(self)

    def _repr_html_(self) -> str:
        from fastanchors_core.plots.notebook import anchor_html

        return anchor_html(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def to_dict(self) -> Json:
        """The result as plain JSON."""
        ids = self.segmentation
        return {
            "format": RESULT_FORMAT,
            **{name: value for name, value in vars(self).items() if name not in _NOT_PLAIN},
            "conditions": conditions_to_json(self.conditions),
            "notes": list(self.notes),
            "borrowed": self.borrowed.to_dict() if self.borrowed else None,
            "steps": [step.to_dict() for step in self.steps],
            **({} if ids is None else {"segmentation": ids.tolist()}),
        }


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """A rule's precision on fresh samples, with a 95% interval, and its coverage.

    `agreeing` and `disagreeing` hold a few of the samples, in the form that the model takes.
    """

    label: Label
    precision: float
    precision_lower: float
    precision_upper: float
    coverage: float
    rows: int | None
    rows_agree: float | None
    covers_input: bool
    samples: int
    agreeing: Any = field(repr=False, compare=False)
    disagreeing: Any = field(repr=False, compare=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Application:
    """A rule on given rows: which meet it, and the model's answer on those that do."""

    label: Label
    rows: int
    coverage: float
    rows_agree: float | None
    meets: "pd.Series[bool]" = field(repr=False)
    predictions: "pd.Series[Any]" = field(repr=False)
