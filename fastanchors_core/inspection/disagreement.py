"""Where two sets of labels disagree: a model's with the true outcomes, or with another model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from fastanchors_core.inspection.inputs import Inputs
from fastanchors_core.inspection.reports import Differences, Errors
from fastanchors_core.inspection.segments.search import Halves, Segment, find_segments, worst_apart
from fastanchors_core.models.predictor import Labels
from fastanchors_core.types import BoolArray, Json, conditions_to_json

_RULE_COLUMNS = ("rule", "conditions", "phrases", "rows", "rate", "rate_lower", "share")


@dataclass(frozen=True)
class Goal:
    """How many findings a report may have, and the chance that any is due to chance."""

    most: int
    delta: float


class _Disagreement:
    """The first two of `labels` are compared. `count` names the inputs where they differ."""

    def __init__(self, inputs: Inputs, labels: dict[str, Labels], count: str, goal: Goal) -> None:
        (first, second, *_), self._names, self._count = labels.values(), [*labels][:2], count
        self.labels = pd.DataFrame(labels, inputs.index, dtype=object)
        self.flags: BoolArray = np.asarray(first != second)
        self._population, self.notes = inputs.population([*labels.values(), self.flags])
        self.halves = Halves.of(self._population, rate := float(self.flags.mean()))
        found = find_segments(self._population, self.flags, self.halves, goal.most, goal.delta)
        self.segments = worst_apart(found, self.flags, goal.most)
        meets = {number: segment.meets for number, segment in enumerate(self.segments)}
        self.meets = pd.DataFrame(meets, inputs.index)
        self.summary: Json = {
            "inputs": inputs.noun,
            "rows": len(self.flags),
            count: int(self.flags.sum()),
            "rate": rate,
            "covered": float(self.meets[self.flags].any(axis=1).mean()) if rate else None,
            "testing_rows": int(self.halves.is_testing.sum()),
            "delta": goal.delta,
        }

    def pairs(self, among: BoolArray | slice = slice(None)) -> pd.DataFrame:
        """How many `rows` have each pair of labels, the commonest first."""
        counts = self.labels[among].groupby(self._names, sort=False).size().rename("rows")
        return counts.sort_values(ascending=False, kind="stable").reset_index()

    def rules(self, more: Sequence[Json] = (), names: Sequence[str] = ()) -> pd.DataFrame:
        """A line per segment, with these further figures."""
        lines = [self._line(segment) for segment in self.segments]
        lines = [a | b for a, b in zip(lines, more, strict=True)] if more else lines
        columns = [*_RULE_COLUMNS, self._count, *self._names, "kind_share", *names]
        return pd.DataFrame(lines, columns=columns)

    def _line(self, segment: Segment) -> Json:
        phrases, flagged = self._population.phrases(segment.conditions), segment.meets & self.flags
        rows, hits = int(segment.meets.sum()), int(flagged.sum())
        commonest: Any = self.pairs(flagged)[:1].to_dict("records")[0]
        return {
            "rule": " AND ".join(phrases),
            "conditions": conditions_to_json(segment.conditions),
            "phrases": phrases,
            "rows": rows,
            self._count: hits,
            "rate": hits / rows,
            "rate_lower": segment.lower,
            "share": hits / int(self.flags.sum()),
            "kind_share": commonest.pop("rows") / hits,
            **commonest,
        }


def errors_report(
    inputs: Inputs, outcomes: Labels, predictions: Labels, model: str, goal: Goal
) -> Errors:
    """Where the predictions are wrong."""
    found = _Disagreement(inputs, {"true": outcomes, "predicted": predictions}, "errors", goal)
    summary, notes = {"model": model} | found.summary, tuple(found.notes)
    return Errors(summary, found.rules(), found.pairs(), notes, found.labels, found.meets)


def differences_report(
    inputs: Inputs,
    answers: tuple[Labels, Labels],
    outcomes: Labels | None,
    models: tuple[str, str],
    goal: Goal,
) -> Differences:
    """Where two models' answers differ and, given outcomes, which model is right there."""
    labels = dict(zip(("first", "second"), answers, strict=True))
    labels |= {} if outcomes is None else {"true": outcomes}
    found = _Disagreement(inputs, labels, "differing", goal)

    def verdict(among: BoolArray) -> Json:
        """The outcomes had no part in choosing a rule, so all its rows count in the sign test."""
        if outcomes is None:
            return dict.fromkeys(("first_right", "second_right", "better"))
        first, second = (int((among & found.flags & (one == outcomes)).sum()) for one in answers)
        is_clear = stats.binom.cdf(min(first, second), first + second, 0.5) <= goal.delta / 2
        better = "first" if first > second else "second"
        return {
            "first_right": first,
            "second_right": second,
            "better": better if is_clear else None,
        }

    overall, each = verdict(found.flags), [verdict(one.meets) for one in found.segments]
    summary = {"first_model": models[0], "second_model": models[1]} | found.summary | overall
    rules, notes = found.rules(each, [*overall]), tuple(found.notes)
    return Differences(summary, rules, found.pairs(), notes, found.labels, found.meets)
