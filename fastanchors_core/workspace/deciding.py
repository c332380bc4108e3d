"""A table's workspace with another cut-off or other limits, and how its rows then divide."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fastanchors_core.demo.tables import ModelledTable
from fastanchors_core.domains.tabular.wording import listed
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.explainers.base import class_names_of
from fastanchors_core.explainers.tabular import table_of
from fastanchors_core.models.libraries import classes_of
from fastanchors_core.models.thresholded import Thresholded, cut_off_of, without_cut_off
from fastanchors_core.plots.words import counted, share
from fastanchors_core.support.spelling import level_key, matched_names
from fastanchors_core.workspace.holding_out import accuracy_text
from fastanchors_core.workspace.workspace import Workspace, as_flags

_FLAGS = ("--threshold", "--threshold-class")


@dataclass(frozen=True)
class CutOffChoice:
    """A threshold, and its class as results name it. None is the second of two."""

    threshold: float
    label: Any = None


def shown_classes(workspace: Workspace) -> dict[Any, Any]:
    """The model's own class for each name that results show, in the model's order."""
    names = class_names_of(workspace.tabular)
    return {names.get(own, own): own for own in classes_of(workspace.model) or ()}


def cut_off_in(workspace: Workspace) -> CutOffChoice | None:
    """The one that its model decides by, if any."""
    if (found := cut_off_of(workspace.model)) is None:
        return None
    return CutOffChoice(found[1], class_names_of(workspace.tabular).get(found[0], found[0]))


def with_cut_off(workspace: Workspace, choice: CutOffChoice | None) -> Workspace:
    """Its classifier behind this cut-off, or behind none. Its bank then lends starting points."""
    assert workspace.table is not None
    model, flags = without_cut_off(workspace.model), list(workspace.flags)
    for flag in (flag for flag in _FLAGS if flag in flags):
        del flags[flags.index(flag) : flags.index(flag) + 2]
    code = workspace.setup_code.partition("\nfrom fastanchors_core import")[0]
    if choice is not None:
        model = Thresholded(model, choice.threshold, label=_own_class(workspace, choice.label))
        flags += as_flags({"threshold": choice.threshold, "threshold_class": choice.label})
        code += _demo_code(model) if workspace.is_demo else ""
    changed = _with_table(workspace, replace(workspace.table, model=model, predictions=None))
    accuracy, held_out = "", workspace.held_out
    if workspace.accuracy and workspace.outcomes is not None:
        said, truths = changed.explainer.predict(changed.at(held_out)), workspace.outcomes
        accuracy = accuracy_text(said, truths.iloc[held_out], "row", workspace.given_model is None)
    made = cut_off_in(changed)
    cut_off = f"with a cut-off of {made.threshold:g} for {made.label}" if made else ""
    return replace(changed, flags=tuple(flags), setup_code=code, accuracy=accuracy, cut_off=cut_off)


def _own_class(workspace: Workspace, label: Any) -> Any:
    """A flag is text, but a model's classes need not be."""
    classes = shown_classes(workspace)
    found = [own for name, own in classes.items() if level_key(name) == level_key(label)]
    found = found or [own for own in classes.values() if level_key(own) == level_key(label)]
    if classes and not found and (label is not None or len(classes) != 2):
        given = "needs a class" if label is None else f"is for the class {brief(label)}"
        raise FastAnchorsError(
            f"The cut-off {given}, and the model's classes are {brief_list([*classes])}. Name one "
            "of them (--threshold-class)."
        )
    return found[0] if found else label


def _demo_code(model: Thresholded) -> str:
    label, threshold = cut_off_of(model) or (None, None)
    return (
        "\nfrom fastanchors_core import TabularExplainer, Thresholded"
        f"\nmodel = Thresholded(demo.model, {threshold!r}, label={label!r})"
        "\nexplainer = TabularExplainer(\n"
        "    model, demo.train.rows, columns=demo.columns, class_names=demo.class_names\n)"
    )


def with_limits(workspace: Workspace, entries: Mapping[str, Mapping[str, Any]]) -> Workspace:
    """With these entries of the column dictionary on top of its own."""
    assert workspace.table is not None
    table, columns = table_of(workspace.tabular), dict(workspace.table.columns or {})
    titles = matched_names(entries, table.names)
    for name, entry in entries.items():
        title = table.names[table.place_of(titles.get(name, name))]
        columns[title] = {**columns.get(title, {}), **entry}
    return _with_table(workspace, replace(workspace.table, columns=columns))


def _with_table(workspace: Workspace, table: ModelledTable) -> Workspace:
    explainer, key = table.explainer(), secrets.token_hex(8)
    return replace(
        workspace,
        key=key,
        origin=workspace.family,
        model=table.model,
        table=table,
        explainer=explainer,
    )


def sides_text(workspace: Workspace) -> str:
    """How the model decides, and how many of the reference rows each class gets."""
    counts = workspace.tabular.matching_rows(()).value_counts()
    sides = [
        f"{name} for {count:,} ({share(count / counts.sum())})"
        for name in shown_classes(workspace)
        for count in [counts.get(name, 0)]
    ]
    choice = cut_off_in(workspace)
    how = (
        f"It predicts {choice.label} where that score is above {choice.threshold:g}. "
        if choice
        else ""
    )
    return f"{how}Of {counted(counts.sum(), 'row')}, it gives {listed(sides)}."
