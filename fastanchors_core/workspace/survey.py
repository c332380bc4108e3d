"""A workspace's model inspected as a whole, on the inputs that are fit for that."""

import secrets
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.inspecting import ModelInspector, answers_of
from fastanchors_core.explainers.tabular import MAY_BE_FITTED
from fastanchors_core.inspection.inputs import copies_of
from fastanchors_core.inspection.reports import Differences, Errors, Glance
from fastanchors_core.models.thresholded import gives_probabilities
from fastanchors_core.plots.words import counted
from fastanchors_core.types import IntArray, ProgressCallback
from fastanchors_core.workspace.deciding import cut_off_in, with_cut_off
from fastanchors_core.workspace.workspace import Inputs, MoreRows, Workspace

Report = TypeVar("Report", Errors, Differences, Glance)
Progress = bool | ProgressCallback


@dataclass(frozen=True, eq=False)
class Survey:
    """`inputs` and `outcomes` have the inputs' positions in their file as the index."""

    workspace: Workspace
    inputs: "pd.DataFrame | pd.Series[str]"
    outcomes: "pd.Series[Any] | None"
    were_trained_on: bool

    @classmethod
    def of(cls, workspace: Workspace, positions: IntArray) -> "Survey":
        """Some of the workspace's own inputs."""
        inputs, outcomes = _framed(workspace.inputs, workspace.unused), workspace.outcomes
        outcomes = workspace.unmatched_outcomes if outcomes is None else outcomes
        trained_on = (
            workspace.trained_on is not None and np.isin(positions, workspace.trained_on).any()
        )
        known = None if outcomes is None else outcomes.reset_index(drop=True).iloc[positions]
        return cls(workspace, inputs.iloc[positions], known, bool(trained_on))

    @classmethod
    def of_file(cls, workspace: Workspace, more: MoreRows | tuple[list[str], Any]) -> "Survey":
        """Another file's rows, or its texts and their outcomes."""
        inputs, outcomes = (more.rows, more.outcomes) if isinstance(more, MoreRows) else more
        training = workspace.training_inputs()
        tables = [] if training is None else [pd.DataFrame(one) for one in (inputs, training)]
        trained_on = bool(tables and copies_of(*tables).any())
        known = None if outcomes is None else outcomes.reset_index(drop=True)
        unused = more.unused if isinstance(more, MoreRows) else None
        return cls(workspace, _framed(inputs, unused), known, trained_on)

    @property
    def _noun(self) -> str:
        return "row" if isinstance(self.inputs, pd.DataFrame) else "text"

    @property
    def _inspector(self) -> ModelInspector:
        if not isinstance(explainer := self.workspace.explainer, ModelInspector):
            raise FastAnchorsError(
                "This is for tables and texts, whose rules hold for many inputs."
            )
        return explainer

    def errors(self, progress: Progress, **goal: Any) -> Errors:
        """Where the model is wrong."""
        if self.outcomes is None or not self.outcomes.notna().any():
            raise FastAnchorsError(
                f"These {self._noun}s have no true outcomes to find errors with. Give them a "
                "column of outcomes, named as the target is (--target)."
            )
        known, notes = self._with_outcomes()
        report = self._inspector.errors(known.inputs, known.outcomes, progress=progress, **goal)
        return self._titled(report, {"model": self.workspace.model_name}, notes)

    def differences(self, second: "Survey", progress: Progress, **goal: Any) -> Differences:
        """Where another model, which is surveyed on the same inputs, answers differently."""
        known, notes = self._with_outcomes()
        theirs = answers_of(
            second._inspector, second.inputs.loc[known.inputs.index], _half(progress, 0)
        )
        report = self._inspector.differences(
            theirs, known.inputs, known.outcomes, progress=_half(progress, 1), **goal
        )
        names = {
            "first_model": self.workspace.model_name,
            "second_model": second.workspace.model_name,
        }
        either = replace(self, were_trained_on=self.were_trained_on or second.were_trained_on)
        return either._titled(report, names, notes)

    def glance(self, progress: Progress, **goal: Any) -> Glance:
        """What the model does."""
        report = self._inspector.glance(rows=self.inputs, progress=progress, **goal)
        return self._titled(report, {"model": self.workspace.model_name}, [])

    def _with_outcomes(self) -> tuple["Survey", list[str]]:
        """Without the inputs whose outcome is unknown, unless all are, and a note on them."""
        if self.outcomes is None or not (known := self.outcomes.notna()).any():
            return replace(self, outcomes=None), []
        gaps = int((~known).sum())
        notes = (
            [f"Left out for lack of a true outcome: {counted(gaps, self._noun)}."] if gaps else []
        )
        return replace(self, inputs=self.inputs[known], outcomes=self.outcomes[known]), notes

    def _titled(self, report: Report, names: dict[str, str], notes: list[str]) -> Report:
        """Of a model that was trained here, we know which inputs it has seen."""
        is_known: bool = self.workspace.is_demo or self.workspace.trained_on is not None
        notes = [*notes, *(note for note in report.notes if note != MAY_BE_FITTED or not is_known)]
        if self.were_trained_on:
            warning = (
                f"These include {self._noun}s that the model was trained on. It has seen their "
                "outcomes, so it makes fewer errors here than on new ones, and other errors."
            )
            notes.insert(0, warning)
        return replace(report, summary=report.summary | names, notes=tuple(notes))


def _framed(inputs: Inputs, unused: pd.DataFrame | None) -> "pd.DataFrame | pd.Series[str]":
    if isinstance(inputs, list):
        return pd.Series(inputs, dtype=object)
    parts = [inputs] if unused is None else [inputs, unused]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def _half(progress: Progress, which: int) -> Progress:
    if not callable(progress):
        return progress
    return lambda done, total: progress(which * total + done, 2 * total)


def unseen_positions(*workspaces: Workspace) -> IntArray:
    """The inputs on which none of these models was trained here, or all if that leaves none."""
    every = np.arange(len(workspaces[0].inputs))
    seen = [one.trained_on for one in workspaces if one.trained_on is not None]
    unseen = np.setdiff1d(every, np.concatenate([every[:0], *seen]))
    return unseen if len(unseen) else every


def with_other_model(workspace: Workspace, model: Any, title: str) -> Workspace:
    """The same inputs and cut-off, with a loaded model or a kind to train."""
    assert workspace.with_model is not None
    try:
        other = replace(workspace.with_model(model), model_title=title, key=secrets.token_hex(8))
    except FastAnchorsError as error:
        raise FastAnchorsError(f"The other model, {title}, cannot be used. {error}") from error
    if workspace.cut_off and gives_probabilities(other.model):
        return with_cut_off(other, cut_off_in(workspace))
    return other
