"""A user's table and model as an explainer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from fastanchors_core.demo.tables import ModelledTable
from fastanchors_core.domains.tabular.reading import ignored_columns
from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.identity import model_name
from fastanchors_core.models.libraries import classes_of, unadapted
from fastanchors_core.models.thresholded import Bands, Thresholded
from fastanchors_core.models.training import MODEL_TITLES, check_target, train
from fastanchors_core.plots.words import share
from fastanchors_core.readers.table.cells import ColumnHint
from fastanchors_core.readers.table.dictionary import Entry
from fastanchors_core.readers.table.grid import Layout
from fastanchors_core.readers.table.opening import Reading, TableFile, open_table
from fastanchors_core.support.spelling import as_labels, matched_names
from fastanchors_core.support.text_columns import as_text
from fastanchors_core.types import IntArray, Label, ProgressCallback
from fastanchors_core.workspace.deciding import CutOffChoice, with_cut_off
from fastanchors_core.workspace.holding_out import accuracy_text, split
from fastanchors_core.workspace.levels import look_alike_notes
from fastanchors_core.workspace.plan import UNUSED, Plan
from fastanchors_core.workspace.sending import Sending
from fastanchors_core.workspace.workspace import MoreRows, Workspace, unheard

_MOST_TRAINING_ROWS, _MOST_TRAINING_CELLS = 100_000, 10_000_000
_FEWEST_TESTING = 4000  # held-out rows; with fewer, a random part of all rows certifies far more

_WORKED_OUT = Layout()


def own_table(plan: Plan, report: ProgressCallback = unheard) -> Workspace:
    """Train or adapt the model, and ask it about the reference rows."""
    choices = plan.choices
    if choices.threshold_class is not None and choices.threshold is None:
        raise FastAnchorsError("--threshold-class goes with --threshold.")
    if choices.predictions is not None and (choices.trains or _is_cut_off(plan)):
        raise FastAnchorsError("--predictions is for a saved model, as it decides by itself.")
    if not plan.inputs:
        raise FastAnchorsError(
            f"{plan.file.name} has no column besides the target to explain with. "
            f"{' '.join(plan.notes())}".rstrip()
        )
    sending = None if choices.trains else Sending(plan)
    read = sending.rows if sending else partial(_without_codes, plan, plan.inputs)
    rows, outcomes, notes = read(plan.reading), _outcomes(plan, plan.reading), plan.notes()
    columns, warnings = plan.dictionary(), list(sending.notes if sending else ())
    report(1, 4)
    if sending is None:
        model, names, (trained_on, held_out) = _trained(plan, rows, outcomes, notes)
        for name in (name for name in columns if name in rows and not rows[name].hasnans):
            columns[name].pop("missing", None)  # or a gap would reach the model as that code
    else:
        model, names = _named(plan, sending.model, outcomes, warnings)
        trained_on, held_out = None, split(np.arange(len(rows)))[1]
    report(2, 4)
    table = ModelledTable(
        model,
        names,
        rows,
        rows,
        plan.categorical(rows),
        columns,
        choices.model_id,
        held_out if choices.trains and len(held_out) >= _FEWEST_TESTING else None,
        plan.reading.columns[choices.predictions].values.to_numpy()
        if choices.predictions
        else None,
        choices.reference_rows,
    )
    explainer = table.explainer()
    report(3, 4)
    predictions = explainer.matching_rows(())
    labels = [*(map(str, names or ())), *predictions.unique().tolist()]
    accuracy = ""
    if outcomes is not None:
        outcomes = as_labels(outcomes, labels)
        if sending and names and not choices.class_names:
            _check_guessed_order(predictions, outcomes.iloc[predictions.index], names)
        # A saved model is not asked again, since its calls may cost money.
        counted = held_out if choices.trains else np.intersect1d(held_out, predictions.index)
        if len(counted):
            said = (
                explainer.predict(rows.iloc[counted])
                if choices.trains
                else predictions[counted].tolist()
            )
            accuracy = accuracy_text(said, outcomes.iloc[counted], "row", choices.trains)
    ids = _ids(plan, plan.reading)
    own = Workspace(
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
        ids=None if ids is None else as_text(ids).str.strip(),
        own_ids=ids,
        accuracy=accuracy,
        notes=(*notes, *warnings),
        warnings=tuple(warnings),
        target=choices.target,
        table=table,
        trained_on=trained_on,
        unused=_unused(plan, plan.reading),
        with_model=partial(_with_model, plan),
        read_rows=partial(_more_rows, plan, read, labels),
    )
    if choices.threshold is None or not _is_cut_off(plan):
        return own
    return with_cut_off(own, CutOffChoice(choices.threshold, choices.threshold_class))


def _with_model(plan: Plan, model: Any) -> Workspace:
    """A cut-off is left to the caller, since it can change after the loading."""
    choices = replace(plan.choices, model=model, model_id=None, predictions=None)
    if known := plan.choices.predictions:  # the first model's answers are no input
        choices = replace(choices, entries={**choices.entries, known: Entry(type="ignore")})
    if _is_cut_off(plan):
        choices = replace(choices, threshold=None, threshold_class=None)
    if choices.trains or any(isinstance(label, str) for label in classes_of(model) or ()):
        choices = replace(choices, class_names=None)  # they were for numbered classes
    return own_table(Plan(plan.file, choices))


def _unused(plan: Plan, reading: Reading) -> pd.DataFrame | None:
    """The readable columns that the model does not take, and that rules may name."""
    unused = [n for n, why in plan.left_out.items() if why == UNUSED and not plan.entries[n].barred]
    new = [name for name in reading.columns if name not in plan.entries]  # in a later file
    names = [n for n in unused + new if n in reading.columns and not reading.columns[n].problem]
    if not names:
        return None
    codes = [name for name in names if name in unused and plan.entries[name].type == "category"]
    return _without_codes(plan, names, reading).astype(dict.fromkeys(codes, "category"))


def _is_cut_off(plan: Plan) -> bool:
    """Whether the threshold is for a class's score, and not for a quantity."""
    choices, threshold = plan.choices, plan.choices.threshold
    if threshold is None or choices.band is not None:
        return False
    if choices.threshold_class is not None:
        return True
    if not choices.trains or choices.target is None:
        return not choices.trains and classes_of(choices.model) is not None
    values = plan.reading.columns[choices.target].values
    values = values[values.notna() & ~values.isin(plan.codes(choices.target))]
    if values.dtype.kind not in "iuf":
        return True
    parts_them = values.min() <= threshold < values.max()
    return bool(values.nunique() == 2 and (0 < threshold < 1 or not parts_them))


def _has_bands(plan: Plan) -> bool:
    return (plan.choices.threshold, plan.choices.band) != (None, None) and not _is_cut_off(plan)


def _without_codes(plan: Plan, names: list[str], reading: Reading) -> pd.DataFrame:
    """Some columns, with gaps for their missing codes. A model trained here never sees one."""
    rows = reading.frame(names)
    for name in names:
        if name in plan.entries and (codes := plan.codes(name)):
            rows[name] = rows[name].mask(rows[name].isin(codes))
    return rows


def _outcomes(plan: Plan, reading: Reading) -> "pd.Series[Any] | None":
    choices, target = plan.choices, plan.choices.target
    if target is None or target not in reading.columns:
        return None
    values = reading.frame([target])[target]
    values = values.mask(values.isin(plan.codes(target)))
    if _has_bands(plan):
        if values.dtype.kind not in "iuf":
            raise FastAnchorsError(
                f"A threshold or a band needs numbers, but the target {target!r} has none. Choose "
                "the quantity that is predicted or, for a saved model, no target."
            )
        return pd.Series(
            Bands(choices.threshold, choices.band)(values.to_numpy(float)), name=target
        )
    return values.convert_dtypes() if values.dtype.kind == "f" else values


def _ids(plan: Plan, reading: Reading) -> "pd.Series[Any] | None":
    """As the file has them, so that results join with it. Only an empty cell is a gap."""
    name = plan.id_column
    if name is None or name not in reading.columns:
        return None
    ids = reading.file.own_values(name).convert_dtypes()
    if ids.dtype.kind not in "iu":
        ids = as_text(reading.file.own_texts(name).where(lambda texts: texts != ""))
    return ids.reset_index(drop=True).rename(name)


def _trained(
    plan: Plan, rows: pd.DataFrame, outcomes: "pd.Series[Any] | None", notes: list[str]
) -> tuple[Any, list[Any] | None, tuple[IntArray | None, IntArray]]:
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
    return trained.pipeline, trained.labels, (some, held_out)


def _named(
    plan: Plan, model: Any, outcomes: "pd.Series[Any] | None", notes: list[str]
) -> tuple[Any, list[Any] | None]:
    """A saved model as a classifier, and its classes' names if it has none of its own."""
    choices = plan.choices
    if _has_bands(plan):
        model = Thresholded(model, choices.threshold, band=choices.band)
    if choices.class_names:
        return model, list(choices.class_names)
    classes = classes_of(model) or []
    if outcomes is None:
        if classes and not hasattr(unadapted(model), "classes_"):  # as a Booster does not
            notes.append(
                f"The model only numbers its classes, as {brief_list(classes)}. To name them, give "
                "the class names in that order (--class-names)."
            )
        return model, None
    values = outcomes.dropna().unique().tolist()
    are_numbered = len(classes) == len(values) and classes == list(range(len(classes)))
    if not are_numbered or not classes or set(values) == set(classes):
        return model, None
    notes.append(
        f"The model only numbers its classes. They are taken to be {brief_list(sorted(values))}, "
        "in this order, as LabelEncoder has it. If not, give the class names (--class-names)."
    )
    return model, sorted(values)


def _check_guessed_order(
    predictions: "pd.Series[Any]", outcomes: "pd.Series[Any]", names: list[Any]
) -> None:
    """The guess stands only if no other order of the names agrees with more outcomes."""
    spelt = list(map(str, names))
    counts = pd.crosstab(predictions.to_numpy(), outcomes.to_numpy())
    table = counts.reindex(index=spelt, columns=spelt, fill_value=0).to_numpy()
    classes, best = linear_sum_assignment(table, maximize=True)
    if (agreeing := table[classes, best].sum()) > table.trace():
        raise FastAnchorsError(
            f"The model only numbers its classes. Named {brief_list(names)}, it is right on "
            f"{share(table.trace() / table.sum())} of the rows, and named "
            f"{brief_list([names[place] for place in best])} on {share(agreeing / table.sum())}. "
            "Give the class names in the model's order (--class-names)."
        )


def _more_rows(
    plan: Plan,
    read: Callable[[Reading], pd.DataFrame],
    labels: list[Label],
    content: bytes,
    name: str,
    encoding: str | None = None,
    layout: Layout = _WORKED_OUT,
) -> MoreRows:
    """Each column gets its type in the first file, whatever this one's cells suggest."""
    first = plan.file.layout
    layout = replace(
        layout,
        encoding=encoding,
        decimal=layout.decimal or first.decimal,
        date_order=layout.date_order or first.date_order,
        latest_year=layout.latest_year or first.latest_year,
    )
    file = open_table(content, name, layout)
    file = _titled_like(file, plan.file.titles, plan.inputs)
    hints: dict[str, ColumnHint] = {}
    for title, column in plan.reading.columns.items():
        kind: Any = column.kind if column.kind in ("number", "date", "category") else None
        kept = {
            *plan.hints[title].kept,
            *(["NA"] if kind == "category" and bool((column.values == "NA").any()) else []),
        }
        hints[title] = replace(plan.hints[title], kind=kind, kept=kept)
    reading = file.read(hints, like=plan.reading)
    outcomes = _outcomes(plan, reading)
    truths = None if outcomes is None else as_labels(outcomes, labels)
    rows, notes = read(reading), [*file.grid.notes, *reading.notes(plan.inputs)]
    for title in () if plan.choices.trains else plan.inputs:
        if plan.reading.columns[title].kind == "category":
            texts = plan.file.own_texts(title), file.own_texts(title)
            notes += look_alike_notes(title, *texts, rows[title])
    # `_unused` has the other new columns.
    if unclear := [
        n for n, one in reading.columns.items() if one.problem and n not in plan.entries
    ]:
        notes.append(ignored_columns(unclear))
    return MoreRows(rows, truths, _ids(plan, reading), tuple(notes), _unused(plan, reading))


def rows_like(
    reference: pd.DataFrame,
    target: str,
    content: bytes,
    name: str,
    encoding: str | None = None,
    layout: Layout = _WORKED_OUT,
) -> MoreRows:
    """Rows for a demo, whose columns are text or numbers."""
    file = open_table(content, name, replace(layout, encoding=encoding))
    file = _titled_like(file, [*reference.columns, target], reference.columns.tolist())
    numbers = reference.select_dtypes("number").columns
    reading = file.read(dict.fromkeys(numbers, ColumnHint("number")), ColumnHint("category"))
    outcomes = reading.frame([target])[target] if target in file.titles else None
    return MoreRows(reading.frame(reference.columns), outcomes, None, file.grid.notes)


def _titled_like(file: TableFile, titles: Sequence[str], needed: Sequence[str]) -> TableFile:
    """A second file, with its columns spelt as the first has them."""
    matched = matched_names(titles, file.titles)
    if missing := [title for title in needed if title not in matched]:
        raise FastAnchorsError(f"{file.name} lacks the columns {brief_list(missing)}.")
    names = {own: title for title, own in matched.items()}
    grid = replace(file.grid, cells=file.grid.cells.rename(columns=names))
    return replace(file, grid=grid, padded={names.get(n, n): v for n, v in file.padded.items()})
