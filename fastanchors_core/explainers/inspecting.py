"""What the explainers of tables and of texts can say about a whole model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.explainers.rule_bank import RuleBank, checked_bank
from fastanchors_core.inspection.classes import Classes, one_per_input
from fastanchors_core.inspection.disagreement import Goal, differences_report, errors_report
from fastanchors_core.inspection.inputs import Answers, Inputs
from fastanchors_core.inspection.reports import Audit, Differences, Errors, Glance
from fastanchors_core.models.identity import model_name
from fastanchors_core.models.predictor import Labels
from fastanchors_core.settings import checked_count, checked_share
from fastanchors_core.support.progress import reporter
from fastanchors_core.types import Label, ProgressCallback

_ASKING = "Asking the model", "inputs"


class ModelInspector(Explainer, ABC):
    """An explainer whose rules can hold for many inputs at once."""

    def errors(
        self,
        rows: Any,
        outcomes: Any,
        *,
        max_rules: int = 5,
        delta: float = 0.05,
        progress: bool | ProgressCallback = False,
    ) -> Errors:
        """A few short rules under which the model is wrong clearly more often than overall.

        `rows` are rows or texts that it was not fitted on, and `outcomes` their true classes.
        Rules may name further columns of `rows` too. With chance 1 − `delta`, every bound holds.
        """
        goal, inputs = _goal(max_rules, delta), self._inputs(rows)
        truths = one_per_input(outcomes, "outcomes", inputs.index, inputs.noun)
        with reporter(progress, *_ASKING) as report:
            labels = inputs.labels(report)
        known, notes = self._classes(labels).outcomes(truths)
        found = errors_report(inputs, known, labels, self._subject.model_name, goal)
        return replace(found, notes=(*self._doubts(inputs), *notes, *found.notes))

    def differences(
        self,
        other_model: Any,
        rows: Any,
        outcomes: Any = None,
        *,
        max_rules: int = 5,
        delta: float = 0.05,
        progress: bool | ProgressCallback = False,
    ) -> Differences:
        """A few short rules under which this model, the first, and another disagree most.

        `other_model` is a model, its explainer, or its prediction for each of the rows. With
        `outcomes`, the report also says which model is right.
        """
        return self._compared(other_model, rows, outcomes, _goal(max_rules, delta), progress)

    def glance(
        self,
        bank: RuleBank | None = None,
        rows: Any = None,
        *,
        max_rules: int = 5,
        progress: bool | ProgressCallback = False,
    ) -> Glance:
        """Per class, the few rules that cover most of it, counted on held-out `rows`.

        It also names any column or word that decides a class nearly alone. With a table's `bank`,
        the rules are that bank's certified ones.
        """
        if rows is None and not isinstance(bank, RuleBank):
            bank, rows = None, bank
        if rows is None:
            raise FastAnchorsError("Give the inputs to count the rules on: glance(rows=...).")
        most = checked_count("max_rules", max_rules, 1)
        with reporter(progress, *_ASKING) as report:
            found = self._glance(bank, rows, most, report)
        return replace(found, summary={"model": self._subject.model_name} | found.summary)

    def audit(
        self,
        bank: RuleBank,
        *,
        samples: int | None = None,
        seed: int = 0,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | ProgressCallback = True,
        old_model: Any = None,
        rows: Any = None,
    ) -> Audit:
        """Measure every rule on this model, on `samples` each (1,000, or 100 with a slow model).

        With the bank's `old_model`, it also finds where that and this one differ: on `rows`, or
        else on a table's reference rows or a text bank's prototypes.
        """
        changes = None
        if old_model is not None:
            rows = self._usual_inputs(checked_bank(bank)) if rows is None else rows
            changes = self._compared(old_model, rows, None, _goal(5, 0.05), progress, True)
        elif rows is not None:
            raise FastAnchorsError("rows are for comparing with old_model, which was not given.")
        found = super().audit(
            bank, samples=samples, seed=seed, n_jobs=n_jobs, scheduler=scheduler, progress=progress
        )
        if changes and not changes.summary["differing"] and found.rules["stale"].any():
            doubt = "Rules are stale although the models agree. Is the old one the bank's own?"
            changes = replace(changes, notes=(doubt, *changes.notes))
        return replace(found, differences=changes)

    def _compared(
        self,
        other: Any,
        rows: Any,
        outcomes: Any,
        goal: Goal,
        progress: bool | ProgressCallback,
        is_other_first: bool = False,
    ) -> Differences:
        rows = rows if isinstance(rows, Collection) or not hasattr(rows, "__next__") else list(rows)
        inputs, truths, notes = self._inputs(rows), None, list[str]()
        if outcomes is not None:
            outcomes = one_per_input(outcomes, "outcomes", inputs.index, inputs.noun)
        with reporter(progress, "Asking both models", "inputs") as report:
            name, theirs = _asked(other, inputs, rows, lambda done, all_: report(done, 2 * all_))
            ours = inputs.labels(lambda done, total: report(total + done, 2 * total))
        classes = self._classes(ours)
        answers = ours, classes.answers(pd.Series(theirs.labels, dtype=object), theirs.declared)
        if outcomes is not None:
            truths, notes = classes.outcomes(outcomes)
            notes = [*self._doubts(inputs), *notes]
        names = self._subject.model_name, name
        if is_other_first:
            answers, names = answers[::-1], (f"the old {names[1]}", f"the new {names[0]}")
        elif names[0] == names[1]:
            names = f"the explainer's {name}", "the other one"
        found = differences_report(inputs, answers, truths, names, goal)
        return replace(found, notes=(*notes, *found.notes))

    def _classes(self, labels: Labels) -> Classes:
        return Classes.of(
            self._subject.predict, [*self._seen_labels(), *pd.unique(labels).tolist()]
        )

    @abstractmethod
    def _inputs(self, rows: Any) -> Inputs: ...

    @abstractmethod
    def _usual_inputs(self, bank: RuleBank) -> Any: ...

    @abstractmethod
    def _glance(
        self, bank: RuleBank | None, rows: Any, most: int, report: ProgressCallback
    ) -> Glance: ...

    def _seen_labels(self) -> list[Label]:
        return []

    def _doubts(self, inputs: Inputs) -> list[str]:
        """Reasons to think that the model was fitted on these inputs."""
        return []


def _goal(most: int, delta: float) -> Goal:
    return Goal(checked_count("max_rules", most, 1), checked_share("delta (δ)", delta, 0.05))


def _asked(other: Any, inputs: Inputs, rows: Any, report: ProgressCallback) -> tuple[str, Answers]:
    """The other model's name, and its answers."""
    if isinstance(other, Answers):
        return "the other model", other
    if not isinstance(other, Callable | Explainer) and not hasattr(other, "predict"):  # type: ignore[arg-type]
        given = one_per_input(other, "other predictions", inputs.index, inputs.noun)
        return str(given.name or "the given predictions"), Answers(given.to_numpy(object), [])
    try:
        if not isinstance(other, ModelInspector):
            return model_name(other, getattr(other, "model_id", None)), inputs.answers_of(
                other, report
            )
        return other._subject.model_name, answers_of(other, rows, report)
    except FastAnchorsError as error:
        raise FastAnchorsError(
            f"The other model cannot be asked about these inputs. {error}"
        ) from error


def answers_of(explainer: ModelInspector, rows: Any, progress: bool | ProgressCallback) -> Answers:
    """Its model's answers, for a comparison in which the models read the inputs differently."""
    with reporter(progress, *_ASKING) as report:
        labels = explainer._inputs(rows).labels(report)
    classes = explainer._classes(labels)
    return Answers(labels, classes.known if classes.is_complete else [])
