"""What explaining and measuring return."""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fastanchors_core.events import Borrowed, Step
from fastanchors_core.types import (
    REAL_ROWS,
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


def _with_bound(text: str, lower: float) -> str:
    percent = math.floor(100 * lower)
    basis = f"for at least {percent}% of such real rows" if percent else "too few real rows to tell"
    return f"{text} ({basis}; not certified)"


@dataclass(frozen=True, kw_only=True)
class ShortRule:
    """A rule of a few columns, with a bound of its own on real rows. It need not reach τ."""

    label: Label
    conditions: Conditions
    text: str
    precision: float | None  # on the testing rows, if any meet it
    precision_lower: float
    coverage: float
    rows: int
    rows_agree: float
    neighbourhood: str = REAL_ROWS

    @property
    def is_on_real_rows(self) -> bool:
        """Whether any testing row meets it."""
        return self.precision is not None

    def __str__(self) -> str:
        return _with_bound(self.text, self.precision_lower)

    def to_dict(self) -> Json:
        """The rule as plain JSON."""
        return {**vars(self), "conditions": conditions_to_json(self.conditions)}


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
    short: ShortRule | None = None
    leads_with_short: bool = False
    notes: tuple[str, ...] = ()
    borrowed: Borrowed | None = field(default=None, repr=False)
    steps: tuple[Step, ...] = field(default=(), repr=False)
    segmentation: IntArray | None = field(default=None, repr=False, compare=False)
    _item: Any = field(default=None, repr=False, compare=False)  # the input, for drawing it

    @property
    def lead(self) -> "Explanation | ShortRule":
        """The rule to read first: this one, unless it is too long or too narrow to be of use."""
        return self.short if self.short and self.leads_with_short else self

    @property
    def is_on_real_rows(self) -> bool:
        """Whether its precision was counted on real rows."""
        return self.neighbourhood == REAL_ROWS and self.precision is not None

    def __str__(self) -> str:
        if self.neighbourhood == REAL_ROWS and self.status != "certified" and self.conditions:
            return _with_bound(self.text, self.precision_lower or 0)
        return str(self.short) if self.leads_with_short else self.text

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
            "short": self.short.to_dict() if self.short else None,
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
    neighbourhood: str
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
