"""The data and the model that a command was pointed at."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from pandas.api.types import infer_dtype

from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.demo import load_adult
from fastanchors_core.demo.tables import ModelledTable, adult_table, cancer_table, trained_table
from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.readers.tables import read_table_file


@dataclass(frozen=True)
class Source:
    """An explainer, and what the commands use with it unless told otherwise."""

    explainer: Explainer
    rows: pd.DataFrame | list[Any]  # what `--row` counts in
    read_inputs: Callable[[Path], pd.DataFrame | list[Any]]  # others, from `--inputs`
    bank_inputs: Callable[[], list[Any] | None] = lambda: None
    default_bank: Callable[[], RuleBank | None] = lambda: None


def open_table_source(arguments: argparse.Namespace) -> Source:
    """An explainer for the table and the model."""
    if arguments.demo:
        _refuse_data_flags(arguments)
        demo = load_adult(arguments.model)
        return Source(
            demo.explainer,
            demo.test.rows,
            partial(_read_like, demo.train.rows),
            default_bank=demo.bank,
        )
    table = open_table(arguments)
    explainer = TabularExplainer(
        table.model,
        table.reference,
        arguments.categorical,
        class_names=table.class_names,
        model_id=arguments.model_id,
    )
    return Source(explainer, table.rows, partial(_read_like, table.reference))


def open_table(arguments: argparse.Namespace) -> ModelledTable:
    """Read the data, and train or load the model."""
    if arguments.demo:
        _refuse_data_flags(arguments)
        if arguments.demo == "adult":
            return adult_table(arguments.model)
        if arguments.model != "rf":
            raise FastAnchorsError(f"--demo {arguments.demo} has a forest only. Leave --model out.")
        return cancer_table()
    # A saved model was fitted on codes as pandas reads them, so for it they stay numbers.
    codes = arguments.categorical if arguments.model in MODEL_TITLES else None
    table, target = read_table_file(arguments.data, codes or ()), arguments.target
    require_column("--target", target, table, arguments.data)
    rows = table if target is None else table.drop(columns=target)
    if rows.empty:
        raise FastAnchorsError(f"{arguments.data.name} has no column besides the target.")
    if arguments.model not in MODEL_TITLES:
        model = load_model_file(Path(arguments.model))
        rows = _columns_for(model, rows)
        return ModelledTable(model, None, rows, rows)
    if target is None:
        raise FastAnchorsError("Training a model needs --target, the column of true outcomes.")
    return trained_table(table, target, arguments.model)


def _refuse_data_flags(arguments: argparse.Namespace) -> None:
    if arguments.target or arguments.categorical or arguments.model_id:
        raise FastAnchorsError("--target, --categorical and --model-id go with --data only.")


def row_at(rows: pd.DataFrame | list[Any], number: int) -> object:
    """The input that `--row` names."""
    chosen = inputs_at(rows, [number], "--row")
    return chosen[0] if isinstance(chosen, list) else chosen


def inputs_at(
    rows: pd.DataFrame | list[Any], numbers: list[int], flag: str
) -> pd.DataFrame | list[Any]:
    """The inputs that a flag names by position."""
    for number in numbers:
        if not 0 <= number < len(rows):
            raise FastAnchorsError(
                f"{flag} is {number}, but the rows are numbered 0 to {len(rows) - 1}."
            )
    return [rows[number] for number in numbers] if isinstance(rows, list) else rows.iloc[numbers]


def _read_like(reference: pd.DataFrame, path: Path) -> pd.DataFrame:
    """More rows, with the reference's columns. A column of text stays text, even if all digits."""
    texts = reference.select_dtypes(exclude=["number", "bool"]).columns
    table = read_table_file(path, [n for n in texts if infer_dtype(reference[n]) == "string"])
    if missing := [name for name in reference.columns if name not in table.columns]:
        raise FastAnchorsError(f"{path.name} lacks the columns {brief_list(missing)}.")
    return table[reference.columns]


def require_column(flag: str, name: str | None, table: pd.DataFrame, path: Path) -> None:
    """Check that a column, if one was named, is there."""
    if name is not None and name not in table.columns:
        raise FastAnchorsError(
            f"{flag} is {name!r}, but {path.name} has no such column. "
            f"Its columns are {brief_list(table.columns.tolist(), 30)}."
        )


def load_model_file(path: Path) -> Any:
    """A joblib or pickle file. Loading runs its code."""
    if not path.is_file():
        raise FastAnchorsError(
            f"--model is {str(path)!r}, which is neither a file nor one of "
            f"{', '.join(MODEL_TITLES)}."
        )
    try:
        return joblib.load(path)
    except Exception as error:
        raise FastAnchorsError(
            f"{path.name} cannot be loaded as a joblib or pickle file "
            f"({type(error).__name__}: {error})."
        ) from error


def _columns_for(model: Any, rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that the model was fitted on, in its order, if it knows them."""
    names = list(getattr(model, "feature_names_in_", rows.columns))
    if missing := [str(name) for name in names if name not in rows.columns]:
        raise FastAnchorsError(
            f"The model needs the columns {brief_list(missing)}, which the data lacks."
        )
    return rows[names]
