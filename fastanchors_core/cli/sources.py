"""The data and the model that a command was pointed at."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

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
    bank_inputs: Callable[[], list[Any] | None] = lambda: None
    default_bank: Callable[[], RuleBank | None] = lambda: None


def open_table_source(arguments: argparse.Namespace) -> Source:
    """An explainer for the table and the model."""
    if arguments.demo:
        _refuse_data_flags(arguments)
        demo = load_adult(arguments.model)
        return Source(demo.explainer, demo.test.rows, default_bank=demo.bank)
    table = open_table(arguments)
    explainer = TabularExplainer(
        table.model,
        table.reference,
        arguments.categorical,
        class_names=table.class_names,
        model_id=arguments.model_id,
    )
    return Source(explainer, table.rows)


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
    if not 0 <= number < len(rows):
        raise FastAnchorsError(
            f"--row is {number}, but the rows are numbered 0 to {len(rows) - 1}."
        )
    return rows[number] if isinstance(rows, list) else rows.iloc[[number]]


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
