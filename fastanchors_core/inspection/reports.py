"""What inspecting a bank returns. docs/inspecting.md describes each field and column."""

import json
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from fastanchors_core.types import Json

REPORT_FORMAT = 1


@dataclass(frozen=True)
class Finding:
    """One fault of a bank, in words. `share` is how much of the inputs or the bank it touches."""

    kind: str
    text: str
    share: float
    prototypes: tuple[int, ...] = ()

    def __str__(self) -> str:
        return self.text

    @property
    def is_harmless(self) -> bool:
        """Whether it only makes the bank larger, and costs its users no evaluations."""
        return self.kind in ("duplicates", "unused")


@dataclass(frozen=True, eq=False)
class _Report:
    summary: Json

    def to_dict(self) -> Json:
        """The report as plain JSON, with each table as a list of its rows."""
        parts = {field.name: _plain(getattr(self, field.name)) for field in fields(self)}
        return {"format": REPORT_FORMAT, **parts}


@dataclass(frozen=True, eq=False)
class Overview(_Report):
    """What is in a bank."""

    classes: pd.DataFrame
    prototypes: pd.DataFrame
    rules: pd.DataFrame
    findings: tuple[Finding, ...]


@dataclass(frozen=True, eq=False)
class Comparison(_Report):
    """How two banks differ."""

    facts: pd.DataFrame
    changes: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Evaluation(_Report):
    """Where a bank helps on held-out inputs, and where it fails."""

    findings: tuple[Finding, ...]
    prototypes: pd.DataFrame
    inputs: pd.DataFrame
    sizes: pd.DataFrame
    badly_served: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Audit(_Report):
    """Each of a bank's rules, measured on a model."""

    rules: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Glance(_Report):
    """A few certified rules per class, and how they do on held-out rows."""

    classes: pd.DataFrame
    rules: pd.DataFrame


def mean_or_none(values: "pd.Series[Any]") -> float | None:
    """The mean of the known values, as JSON can hold it."""
    known = values.dropna()
    return float(known.astype(float).mean()) if len(known) else None


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return json.loads(value.to_json(orient="records"))
    if isinstance(value, Finding):
        return vars(value) | {"prototypes": list(value.prototypes)}
    return list(map(_plain, value)) if isinstance(value, tuple) else value
