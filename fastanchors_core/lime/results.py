"""What `LimeExplainer` returns. docs/lime.md describes each field."""

from dataclasses import dataclass, field
from typing import Any

from fastanchors_core.domains.tabular.conditions import ColumnCondition, ColumnName
from fastanchors_core.domains.tabular.wording import phrases
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.lime.indices import RankDifference, rank_difference
from fastanchors_core.types import Json, Label, conditions_to_json

LIME_FORMAT = 1
_PER_COLUMN = ("weights", "intervals", "conditions")


@dataclass(frozen=True, kw_only=True)
class LimeExplanation:
    """How much each column's bin adds to one class's score, the largest effect first."""

    label: Label
    score: float
    weights: dict[ColumnName, float]
    intervals: dict[ColumnName, tuple[float, float]] = field(repr=False)
    conditions: dict[ColumnName, tuple[ColumnCondition, ...]] = field(repr=False)
    intercept: float
    r2: float | None
    effective_samples: float
    collapsed: bool
    metric: str
    k: float
    kernel_width: float
    samples: int
    seed: int
    model_id: str | None
    notes: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"What moves the score of {self.label} ({self.score:.3g}):"]
        for name, weight in self.weights.items():
            margin = self.intervals[name][1] - weight
            lines.append(f"{weight:+10.3g} ± {margin:<8.2g} {phrases(self.conditions[name])[0]}")
        return "\n".join(lines)

    def rank_difference(self, other: "LimeExplanation") -> RankDifference:
        """The `max`, `mean` and `min` of the places that columns move between two rankings."""
        if not isinstance(other, LimeExplanation):
            raise FastAnchorsError(f"Expected another LimeExplanation, but got {brief(other)}.")
        return rank_difference(self.weights, other.weights)

    def figures(self) -> dict[str, Any]:
        """The result's charts by name, as Plotly figures."""
        from fastanchors_core.plots.notebook import lime_figures  # plots imports this module

        return lime_figures(self)

    def _repr_html_(self) -> str:
        from fastanchors_core.plots.notebook import lime_html

        return lime_html(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def to_dict(self) -> Json:
        """The result as plain JSON."""
        columns = [
            {
                "column": name,
                "conditions": conditions_to_json(self.conditions[name]),
                "weight": weight,
                "lower": self.intervals[name][0],
                "upper": self.intervals[name][1],
            }
            for name, weight in self.weights.items()
        ]
        plain = {name: value for name, value in vars(self).items() if name not in _PER_COLUMN}
        return {"format": LIME_FORMAT, **plain, "notes": list(self.notes), "columns": columns}


@dataclass(frozen=True, kw_only=True)
class LimeStability:
    """How well explanations of one row on different samples agree."""

    csi: float
    vsi: float
    interval_width: float
    collapsed: bool
    explanations: tuple[LimeExplanation, ...] = field(repr=False)

    def to_dict(self) -> Json:
        """The result as plain JSON."""
        repeats = [explanation.to_dict() for explanation in self.explanations]
        return {"format": LIME_FORMAT, **vars(self), "explanations": repeats}
