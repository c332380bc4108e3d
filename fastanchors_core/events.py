"""What a running explanation reports before its result."""

from dataclasses import dataclass
from typing import Any, Literal

from fastanchors_core.types import Condition, Conditions, Json, Label, conditions_to_json


@dataclass(frozen=True)
class Precision:
    """A rule's precision: measured, with bounds, or only predicted by the surrogate."""

    value: float
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def exact(cls, value: float) -> "Precision":
        """A precision that was counted, not sampled."""
        return cls(value, value, value)

    @property
    def measured(self) -> bool:
        """Whether the model itself was asked."""
        return self.lower is not None


@dataclass(frozen=True)
class Rival:
    """A condition that a step could have added instead, and what that would have given."""

    condition: Condition
    precision: float
    coverage: float

    def to_dict(self) -> Json:
        """The rival as plain JSON."""
        return {
            "condition": self.condition.to_dict(),
            "precision": self.precision,
            "coverage": self.coverage,
        }


@dataclass(frozen=True)
class Step:
    """One change to the rule. `rule` is the whole rule after the change.

    An "HT" step brings the whole borrowed rule, so it has no single `condition`. An "add" step
    may replace a looser bound on the same feature, and a "drop" step may leave a looser one.
    """

    kind: Literal["HT", "add", "drop"]
    condition: Condition | None
    rule: Conditions
    precision: Precision
    coverage: float
    rivals: tuple[Rival, ...] = ()
    samples: int = 0
    reason: str | None = None  # where the figures do not show it

    def to_dict(self) -> Json:
        """The step as plain JSON."""
        return {
            "kind": self.kind,
            "condition": self.condition.to_dict() if self.condition else None,
            "rule": conditions_to_json(self.rule),
            "precision": self.precision.value,
            "measured": self.precision.measured,
            "precision_lower": self.precision.lower,
            "precision_upper": self.precision.upper,
            "coverage": self.coverage,
            "samples": self.samples,
            "rivals": [rival.to_dict() for rival in self.rivals],
            "reason": self.reason,
        }


@dataclass(frozen=True)
class Progress:
    """The work done so far. One follows every model call."""

    samples: int
    model_calls: int
    seconds: float


@dataclass(frozen=True)
class Match:
    """Where HT moved one of the prototype's conditions.

    `fate` is "kept" (the input meets it as it is), "moved", "merged" (it landed where another
    condition did) or "dropped" (nothing to move it to, or no room under `max_conditions`).
    """

    source: Condition
    target: Condition | None
    distance: float | None
    fate: Literal["kept", "moved", "merged", "dropped"]

    def to_dict(self) -> Json:
        """The match as plain JSON."""
        return {
            "source": self.source.to_dict(),
            "target": self.target.to_dict() if self.target else None,
            "distance": self.distance,
            "fate": self.fate,
        }


@dataclass(frozen=True)
class Borrowed:
    """The prototype that was retrieved, and how HT carried its rule to the input."""

    prototype: int
    prototype_input: Any
    prototype_label: Label
    distance: float
    matches: tuple[Match, ...]
    withheld: tuple[Any, ...] = ()  # the columns that the bank does not store, which are None
    is_alike: bool = True  # whether the prototype is like the input at all

    def to_dict(self) -> Json:
        """The transformation as plain JSON, without the prototype's own data."""
        return {
            "prototype": self.prototype,
            "label": self.prototype_label,
            "distance": self.distance,
            "is_alike": self.is_alike,
            "matches": [match.to_dict() for match in self.matches],
        }
