"""What explaining and measuring return."""

import math
from collections.abc import Iterable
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
ONLY_BOUNDS = "only bounds the rule, as a typical value weighs no less"
_NOT_PLAIN = ("segmentation", "_item", "_lessons")


def if_then(phrases: Iterable[str], label: Label) -> str:
    """A rule as a sentence."""
    return f"IF {' AND '.join(phrases)} THEN the model predicts {label}"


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
class Reason:
    """One column of a rule. It `supports` the decision, or else only bounds the rule."""

    column: str | int
    conditions: Conditions
    text: str
    loss: float  # of precision, without this column
    precision_without: float
    supports: bool

    def __str__(self) -> str:
        role = "" if self.supports else f"{ONLY_BOUNDS}; "
        return (
            f"{self.text} ({role}the model agrees on {self.precision_without + self.loss:.0%} "
            f"with it, and on {self.precision_without:.0%} without it)"
        )

    def to_dict(self) -> Json:
        """The reason as plain JSON."""
        return {**vars(self), "conditions": conditions_to_json(self.conditions)}


@dataclass(frozen=True, kw_only=True)
class Driver:
    """A row's own value, and its `share` of all that pushes the row's score towards its label."""

    column: str | int
    value: Any
    text: str
    share: float

    def __str__(self) -> str:
        return f"{self.text} ({self.share:.0%})"


@dataclass(frozen=True, kw_only=True)
class Reversal:
    """Setting a sensitive `column` to `value`, and nothing else, makes the model answer `label`."""

    column: str | int
    value: Any
    label: Label
    text: str


@dataclass(frozen=True, kw_only=True)
class Way:
    """Changes to a row that give it another `label`. `rule` is a certified one that it lands in."""

    changes: dict[str | int, Any] = field(hash=False)
    data_changes: dict[str | int, Any] = field(hash=False)  # with a one-hot group's own columns
    label: Label
    text: str
    rule: Conditions
    rule_text: str | None
    cautions: tuple[str, ...] = ()  # what makes it far-fetched

    def __str__(self) -> str:
        inside = f" (inside the certified rule {self.rule_text})" if self.rule else ""
        return " ".join([self.text + inside + ("." if self.cautions else ""), *self.cautions])

    def apply(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A copy of rows of the data with these changes, each in its column's dtype."""
        changed = rows.copy()
        for name, value in self.data_changes.items():
            changed[name], dtype = value, rows[name].dtype
            # One row may have been read as whole numbers, or as a gap, where the data has more.
            is_narrow = dtype.kind in "iuf" and not isinstance(value, int | float)
            if not is_narrow and not (dtype.kind in "iu" and value != int(value)):
                changed[name] = changed[name].astype(dtype)
        return changed

    def to_dict(self) -> Json:
        """The way as plain JSON."""
        copies = {"changes": dict(self.changes), "data_changes": dict(self.data_changes)}
        return (
            vars(self)
            | copies
            | {"rule": conditions_to_json(self.rule), "cautions": [*self.cautions]}
        )


class Recourse(list[Way]):
    """Ways, the best first. If there is none, `reason` says why, and `blocked_by` which limits."""

    def __init__(
        self,
        ways: Iterable[Way] = (),
        reason: str | None = None,
        blocked_by: Iterable[str | int] = (),
    ) -> None:
        super().__init__(ways)
        self.reason, self.blocked_by = reason, tuple(blocked_by)

    def __str__(self) -> str:
        return self.reason or "\n".join(map(str, self))

    def __repr__(self) -> str:
        return f"Recourse(reason={self.reason!r})" if self.reason else super().__repr__()

    def to_dict(self) -> Json:
        """All of it as plain JSON."""
        ways = [way.to_dict() for way in self]
        return {"ways": ways, "reason": self.reason, "blocked_by": list(self.blocked_by)}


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
    sensitive: tuple[Reversal, ...] | None = ()  # None if they could not be tried
    reasons: tuple[Reason, ...] | None = None  # of `lead`
    drivers: tuple[Driver, ...] = ()  # these come with the reasons
    recourse: Recourse | None = field(default=None, hash=False)
    further_samples: int = 0  # the evaluations for the reasons and the recourse
    notes: tuple[str, ...] = ()
    borrowed: Borrowed | None = field(default=None, repr=False)
    steps: tuple[Step, ...] = field(default=(), repr=False)
    segmentation: IntArray | None = field(default=None, repr=False, compare=False)
    _item: Any = field(default=None, repr=False, compare=False)  # the input, for drawing it
    _lessons: Any = field(default=(), repr=False, compare=False)  # for a batch's later inputs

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

    @staticmethod
    def from_dict(data: Json) -> "Explanation":
        """The inverse of `to_dict`, which holds neither the input nor the prototype's."""
        from fastanchors_core.pipeline.result_json import explanation_from  # it imports this module

        return explanation_from(data)

    def to_dict(self) -> Json:
        """The result as plain JSON."""
        ids = self.segmentation
        return {
            "format": RESULT_FORMAT,
            **{name: value for name, value in vars(self).items() if name not in _NOT_PLAIN},
            "conditions": conditions_to_json(self.conditions),
            "short": self.short.to_dict() if self.short else None,
            "sensitive": None if self.sensitive is None else [{**vars(r)} for r in self.sensitive],
            "reasons": None if self.reasons is None else [r.to_dict() for r in self.reasons],
            "drivers": [{**vars(driver)} for driver in self.drivers],
            "recourse": None if self.recourse is None else self.recourse.to_dict(),
            "notes": list(self.notes),
            "borrowed": self.borrowed.to_dict() if self.borrowed else None,
            "steps": [step.to_dict() for step in self.steps],
            **({} if ids is None else {"segmentation": ids.tolist()}),
        }


class Summary(int):
    """How many inputs a job explained. Its attributes count each status, and the failures."""

    certified = estimated = unreached = stopped = failed = 0

    def __new__(cls, explained: int = 0, failed: int = 0, **statuses: int) -> "Summary":
        summary = super().__new__(cls, explained or sum(statuses.values()))
        vars(summary).update(statuses, failed=failed)
        return summary

    @property
    def text(self) -> str:
        """The counts in one line."""
        rare = [name for name in ("estimated", "unreached") if getattr(self, name)]
        names = "certified", *rare, "stopped", "failed"
        return ", ".join(f"{getattr(self, name):,} {name}" for name in names)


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
