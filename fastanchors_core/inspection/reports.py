"""What inspecting a bank or a model returns. docs/inspecting.md and docs/model.md describe it."""

import json
from copy import deepcopy
from dataclasses import dataclass, field, fields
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
        parts = {one.name: _plain(getattr(self, one.name)) for one in fields(self) if one.repr}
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


class _ModelReport(_Report):
    def __str__(self: Any) -> str:
        from fastanchors_core.plots.model.words import as_text  # plots imports this module

        return as_text(self)

    def to_html(self: Any) -> str:
        """The report as one self-contained page."""
        from fastanchors_core.plots.model.sections import as_html

        return as_html(self)


@dataclass(frozen=True, eq=False)
class _Disagreements(_ModelReport):
    rules: pd.DataFrame
    confusion: pd.DataFrame
    notes: tuple[str, ...]
    # These have a line per input, and are left out of the JSON.
    labels: pd.DataFrame = field(repr=False)
    meets: pd.DataFrame = field(repr=False)


class Errors(_Disagreements):
    """Where a model is wrong clearly more often than overall."""


class Differences(_Disagreements):
    """Where two models disagree clearly more often than overall."""


@dataclass(frozen=True, eq=False)
class Glance(_ModelReport):
    """A few rules per class, how they do on held-out inputs, and any possible leak."""

    classes: pd.DataFrame
    rules: pd.DataFrame
    leaks: pd.DataFrame
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Audit(_Report):
    """Each of a bank's rules, measured on a model, and how that differs from the old one."""

    rules: pd.DataFrame
    differences: Differences | None = None


def mean_or_none(values: "pd.Series[Any]") -> float | None:
    """The mean of the known values, as JSON can hold it."""
    known = values.dropna()
    return float(known.astype(float).mean()) if len(known) else None


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        lines = json.loads(value.to_json(orient="records"))
        for line, conditions in zip(lines, value.get("conditions", ()), strict=False):
            line["conditions"] = deepcopy(conditions)  # pandas would round their thresholds
        return lines
    if isinstance(value, _Report):
        return value.to_dict()
    if isinstance(value, Finding):
        return vars(value) | {"prototypes": list(value.prototypes)}
    return list(map(_plain, value)) if isinstance(value, tuple) else value
