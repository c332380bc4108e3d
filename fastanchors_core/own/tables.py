"""A user's table and model as an explainer."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.bank.building import Report
from fastanchors_core.demo.tables import ModelledTable
from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.naming import model_name
from fastanchors_core.models.thresholded import Bands, Thresholded
from fastanchors_core.models.training import MODEL_TITLES, check_target, train
from fastanchors_core.own.holding_out import accuracy_text, as_labels, split
from fastanchors_core.own.loaded import MoreRows, Own, unheard
from fastanchors_core.own.matching import check_levels
from fastanchors_core.own.plan import Plan
from fastanchors_core.plots.rows import shown
from fastanchors_core.readers.cells import Wish
from fastanchors_core.readers.grid import Layout
from fastanchors_core.readers.tables import Reading, open_table
from fastanchors_core.types import IntArray, Label

_MOST_TRAINING_ROWS, _MOST_TRAINING_CELLS = 100_000, 10_000_000


def own_table(plan: Plan, report: Report = unheard) -> Own:
    """Train or adapt the model, and ask it about the reference rows."""
    choices = plan.choices
    if not plan.inputs:
        raise FastAnchorsError(
            f"{plan.file.name} has no column besides the target to explain with. "
            f"{' '.join(plan.notes())}".rstrip()
        )
    rows, outcomes, notes = _rows(plan, plan.reading), _outcomes(plan, plan.reading), plan.notes()
    columns, warnings = plan.dictionary(), list[str]()
    report(1, 4)
    if choices.trains:
        model, names, held_out = _trained(plan, rows, outcomes, notes)
        for name in (name for name in columns if name in rows and not rows[name].hasnans):
            columns[name].pop("missing", None)  # or a gap would reach the model as that code
    else:
        model, names = _adapted(plan, rows, outcomes, warnings)
        held_out = split(np.arange(len(rows)))[1]
    report(2, 4)
    table = ModelledTable(
        model, names, rows, rows, plan.categorical(rows), columns, choices.model_id
    )
    explainer = table.explainer()
    report(3, 4)
    labels = [*(map(str, names or ())), *explainer.matching_rows(()).unique().tolist()]
    accuracy = ""
    if outcomes is not None:
        outcomes = as_labels(outcomes, labels)
        if len(held_out):
            said = explainer.predict(rows.iloc[held_out])
            accuracy = accuracy_text(said, outcomes.iloc[held_out], "row", choices.trains)
    return Own(
        domain="tabular",
        name=plan.file.name,
        model=model,
        model_title=MODEL_TITLES[choices.model]
        if choices.trains
        else model_name(model, choices.model_id),
        given_model=None if choices.trains else choices.model,
        explainer=explainer,
        inputs=rows,
        held_out=held_out,
        outcomes=outcomes,
        ids=_ids(plan, plan.reading),
        accuracy=accuracy,
        notes=(*notes, *warnings),
        warnings=tuple(warnings),
        target=choices.target,
        table=table,
        read_rows=partial(_more_rows, plan, labels),
    )


def _rows(plan: Plan, reading: Reading) -> pd.DataFrame:
    """The model's inputs. A model trained here never sees a missing code."""
    rows = reading.frame(plan.inputs)
    for name in plan.inputs if plan.choices.trains else ():
        if codes := plan.codes(name):
            rows[name] = rows[name].mask(rows[name].isin(codes))
    return rows


def _outcomes(plan: Plan, reading: Reading) -> "pd.Series[Any] | None":
    choices, target = plan.choices, plan.choices.target
    if target is None or target not in reading.columns:
        return None
    values = reading.frame([target])[target]
    values = values.mask(values.isin(plan.codes(target)))
    if (choices.threshold, choices.band) != (None, None):
        if values.dtype.kind not in "iuf":
            raise FastAnchorsError(
                f"A threshold or a band needs numbers, but the target {target!r} has none. Choose "
                "the quantity that is predicted or, for a saved model, no target."
            )
        return pd.Series(
            Bands(choices.threshold, choices.band)(values.to_numpy(float)), name=target
        )
    return values.convert_dtypes() if values.dtype.kind == "f" else values


def _ids(plan: Plan, reading: Reading) -> "pd.Series[str] | None":
    name = plan.id_column
    if name is None or name not in reading.columns:
        return None
    values = reading.columns[name].values.reset_index(drop=True).rename(name)
    return values.astype("str") if values.dtype.kind != "f" else values.map(shown)


def _trained(
    plan: Plan, rows: pd.DataFrame, outcomes: "pd.Series[Any] | None", notes: list[str]
) -> tuple[Any, list[Any] | None, IntArray]:
    choices = plan.choices
    if outcomes is None:
        raise FastAnchorsError("Training a model needs --target, the column of true outcomes.")
    if choices.class_names:
        raise FastAnchorsError("--class-names is for a saved model. The target names the classes.")
    check_target(outcomes)
    training, held_out = split(np.flatnonzero(outcomes.notna()), outcomes)
    if unknown := int(outcomes.isna().sum()):
        notes.append(f"Rows without a target were not trained on: {unknown:,}.")
    most = min(_MOST_TRAINING_ROWS, _MOST_TRAINING_CELLS // rows.shape[1])
    if len(training) > most:
        notes.append(f"The model was trained on a random {most:,} of the rows.")
    some = training[:most]
    trained = train(choices.model, rows.iloc[some], outcomes.iloc[some], plan.categorical(rows))
    return trained.pipeline, trained.labels, held_out


def _adapted(
    plan: Plan, rows: pd.DataFrame, outcomes: "pd.Series[Any] | None", notes: list[str]
) -> tuple[Any, list[Any] | None]:
    choices = plan.choices
    assert plan.match is not None
    check_levels(plan.match.feeds or {}, rows)
    model, said = plan.match.fitted_to(rows)
    notes += said
    if (choices.threshold, choices.band) != (None, None):
        if hasattr(choices.model, "classes_"):
            raise FastAnchorsError("A threshold or a band is for a regressor, not a classifier.")
        model = Thresholded(model, choices.threshold, band=choices.band)
    if choices.class_names or outcomes is None:
        return model, list(choices.class_names) if choices.class_names else None
    classes, values = list(getattr(model, "classes_", ())), outcomes.dropna().unique().tolist()
    are_numbered = len(classes) == len(values) and classes == list(range(len(classes)))
    if not are_numbered or not classes or set(values) == set(classes):
        return model, None
    notes.append(
        f"The model only numbers its classes. They are taken to be {brief_list(sorted(values))}, "
        "in this order, as LabelEncoder has it. If not, give the class names (--class-names)."
    )
    return model, sorted(values)


def _more_rows(
    plan: Plan, labels: list[Label], content: bytes, name: str, encoding: str | None = None
) -> MoreRows:
    """Each column gets its type in the first file, whatever this one's cells suggest."""
    layout = plan.file.layout
    file = open_table(
        content,
        name,
        Layout(
            encoding=encoding,
            decimal=layout.decimal,
            date_order=layout.date_order,
            latest_year=layout.latest_year,
        ),
    )
    if missing := [title for title in plan.inputs if title not in file.titles]:
        raise FastAnchorsError(f"{name} lacks the columns {brief_list(missing)}.")
    wishes: dict[str, Wish] = {}
    for title, column in plan.reading.columns.items():
        kind: Any = column.kind if column.kind in ("number", "date", "category") else None
        kept = {
            *plan.wishes[title].kept,
            *["NA"] * (kind == "category" and bool((column.values == "NA").any())),
        }
        wishes[title] = replace(plan.wishes[title], kind=kind, kept=kept)
    reading = file.read(wishes, like=plan.reading)
    outcomes = _outcomes(plan, reading)
    truths = None if outcomes is None else as_labels(outcomes, labels)
    notes = *file.grid.notes, *reading.notes(plan.inputs)
    return MoreRows(_rows(plan, reading), truths, _ids(plan, reading), notes)


def rows_like(
    reference: pd.DataFrame, target: str, content: bytes, name: str, encoding: str | None = None
) -> MoreRows:
    """Rows for a demo, whose columns are text or numbers."""
    file = open_table(content, name, Layout(encoding=encoding))
    numbers = reference.select_dtypes("number").columns
    if missing := [title for title in reference.columns if title not in file.titles]:
        raise FastAnchorsError(f"{name} lacks the columns {brief_list(missing)}.")
    reading = file.read(dict.fromkeys(numbers, Wish("number")), Wish("category"))
    outcomes = reading.frame([target])[target] if target in file.titles else None
    return MoreRows(reading.frame(reference.columns), outcomes, None, file.grid.notes)
