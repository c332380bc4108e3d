"""The texts and the text model that a command was pointed at."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from fastanchors_core.cli.flags import FILE_FLAGS, TABLE_FLAGS, refuse_flags
from fastanchors_core.cli.inputs.tabular import open_file, refuse_data_flags, tell
from fastanchors_core.demo.reviews import HUB_NAMES, review_model
from fastanchors_core.domains.text.words import Text
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.text.classifier import HubClassifier
from fastanchors_core.models.text.prompted import PromptedClassifier
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.readers.files import read_file, read_lines
from fastanchors_core.readers.models.opening import is_model_path, open_model
from fastanchors_core.readers.table.grid import Layout
from fastanchors_core.readers.table.opening import TableFile, open_table
from fastanchors_core.workspace.demos import reviews_workspace
from fastanchors_core.workspace.plan import require_columns
from fastanchors_core.workspace.text import labelled_texts, own_texts
from fastanchors_core.workspace.workspace import Workspace

_OPTIONS = ("units", "mask", "language_model", "encoder")
_FLAGS = (*_OPTIONS, "labels", "prompt", "calibrate")
_CALIBRATION_TEXTS = 200
_FOR_MULTI_LABEL = "is for a multi-label transformers model, given by its hub name or folder"


def is_about_text(arguments: argparse.Namespace) -> bool:
    """Whether the flags name texts. Flags for text alone are refused with a table."""
    has_lines = arguments.data is not None and arguments.data.suffix.lower() == ".txt"
    if arguments.demo == "reviews" or arguments.text_column or arguments.text is not None:
        return True
    if has_lines and arguments.target is None:
        return True
    if given := [name for name in _FLAGS if getattr(arguments, name) is not None]:
        raise FastAnchorsError(
            f"--{given[0].replace('_', '-')} is for texts. Name their column with --text-column."
        )
    refuse_flags(arguments, ["model_output"], _FOR_MULTI_LABEL)
    return False


def open_text_source(arguments: argparse.Namespace) -> Workspace:
    """Read the texts, and train or load the model."""
    refuse_flags(arguments, TABLE_FLAGS, "is for tables, not for texts")
    if arguments.demo == "adult":
        raise FastAnchorsError("--demo adult is for tables, not for texts.")
    if arguments.text is not None:
        Text.read(arguments.text)  # a bad text is refused before any model loads
    options = {name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None}
    is_prompted = arguments.labels or arguments.prompt is not None or arguments.calibrate
    name = arguments.model
    if is_prompted or arguments.demo or name in HUB_NAMES | MODEL_TITLES or is_model_path(name):
        refuse_flags(arguments, ["model_output"], _FOR_MULTI_LABEL)

    if arguments.demo:
        refuse_data_flags(arguments)
        refuse_flags(
            arguments, ("text_column", "labels", "prompt", "calibrate"), "does not go with --demo"
        )
        return reviews_workspace(arguments.model, **options)
    texts, outcomes = _read(arguments)
    model = _prompted(arguments, texts) if is_prompted else _model(name, arguments)
    title = arguments.data.name if arguments.data else "The text"
    own = own_texts(title, texts, outcomes, model, model_id=arguments.model_id, **options)
    tell([*own.notes, own.accuracy])
    return own


def labelled_inputs(arguments: argparse.Namespace) -> tuple[list[str], "pd.Series[Any] | None"]:
    """The texts of `--inputs`, and their outcomes if it has that column."""
    path, target = arguments.inputs, arguments.target
    if path.suffix.lower() == ".txt" or arguments.text_column is None:
        return _lines(path, arguments.inputs_encoding, "--inputs-encoding"), None
    file = read_file(path, _table, arguments.inputs_encoding, "--inputs-encoding")
    tell(file.grid.notes)
    has_target = target is not None and file.title_of(target) in file.titles
    return labelled_texts(file, arguments.text_column, target if has_target else None)


def text_ids(arguments: argparse.Namespace) -> list[str] | None:
    """Those of `--id-column`, as they are written, for the texts of `--inputs` or `--data`."""
    if arguments.id_column is None:
        return None
    if arguments.text_column is None:
        raise FastAnchorsError("--id-column needs --text-column.")
    path, encoding = arguments.inputs, arguments.inputs_encoding
    file = read_file(path, _table, encoding, "--inputs-encoding") if path else open_file(arguments)
    require_columns(file, [title := file.title_of(arguments.id_column)], "The id column")
    return file.own_texts(title).tolist()


def _read(arguments: argparse.Namespace) -> tuple[list[str], "pd.Series[Any] | None"]:
    if arguments.data is None:
        return [], None
    if arguments.text_column is None:
        of_tables = [name for name in FILE_FLAGS if name != "encoding"]
        refuse_flags(arguments, ("target", *of_tables), "needs --text-column")
        return _lines(arguments.data, arguments.encoding, "--encoding"), None
    file = open_file(arguments)
    tell(file.grid.notes)
    return labelled_texts(file, arguments.text_column, arguments.target)


def _table(content: bytes, name: str, encoding: str | None) -> TableFile:
    return open_table(content, name, Layout(encoding=encoding))


def _lines(path: Path, encoding: str | None, flag: str) -> list[str]:
    if path.suffix.lower() != ".txt":
        raise FastAnchorsError(f"Say which column of {path.name} holds the texts: --text-column.")
    return read_file(path, read_lines, encoding, flag)


def _prompted(arguments: argparse.Namespace, texts: list[str]) -> PromptedClassifier:
    if arguments.model in MODEL_TITLES:
        raise FastAnchorsError("Prompting needs a causal language model in --model.")
    given = {n: value for n in ("labels", "prompt") if (value := getattr(arguments, n)) is not None}
    model = PromptedClassifier(HUB_NAMES.get(arguments.model, arguments.model), **given)
    if not arguments.calibrate:
        return model
    if len(texts) < 2:
        raise FastAnchorsError("--calibrate needs texts of evenly mixed classes in --data.")
    return model.calibrate(texts[:: -(-len(texts) // _CALIBRATION_TEXTS)])


def _model(name: str, arguments: argparse.Namespace) -> Any:
    if name in HUB_NAMES:
        return review_model(name)
    if name in ("gbt", "nn"):
        raise FastAnchorsError(f"--model {name} is for tables. For texts use rf, bert or llama.")
    if name == "rf":
        return name
    if is_model_path(name):
        return open_model(name, arguments.timeout)
    return HubClassifier(name, output=arguments.model_output)
