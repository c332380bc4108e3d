"""The texts and the text model that a command was pointed at."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fastanchors_core.cli.sources import Source, load_model_file, require_column
from fastanchors_core.demo import load_reviews
from fastanchors_core.demo.reviews import HUB_NAMES, review_model
from fastanchors_core.domains.text.words import MAX_CHARACTERS, MAX_WORDS, Text, words_of
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.text import TextExplainer
from fastanchors_core.models.text.classifier import HubClassifier
from fastanchors_core.models.text.prompted import PromptedClassifier
from fastanchors_core.models.training import MODEL_TITLES, train_on_words
from fastanchors_core.readers.tables import read_table_file
from fastanchors_core.readers.texts import read_lines_file

_OPTIONS = ("mask", "language_model", "encoder")
_FLAGS = (*_OPTIONS, "labels", "prompt", "calibrate")
_CALIBRATION_TEXTS = 200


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
    return False


def open_text_source(arguments: argparse.Namespace) -> Source:
    """Read the texts, and train or load the model."""
    if arguments.categorical or arguments.demo == "adult":
        raise FastAnchorsError("--categorical and --demo adult are for tables, not for texts.")
    if arguments.text is not None:
        Text.read(arguments.text)  # a bad text is refused before any model loads
    options = {name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None}
    is_prompted = arguments.labels or arguments.prompt is not None or arguments.calibrate

    def read_inputs(path: Path) -> list[str]:
        column = None if path.suffix.lower() == ".txt" else arguments.text_column
        return _read(path, column, None)[0]

    if arguments.demo:
        if arguments.target or arguments.text_column or arguments.model_id or is_prompted:
            raise FastAnchorsError(
                "--target, --text-column, --model-id and prompting flags do not go with --demo."
            )
        demo = load_reviews(arguments.model, **options)
        bank = (lambda: None) if "encoder" in options else demo.bank
        return Source(demo.explainer, demo.test.texts, read_inputs, lambda: demo.train.texts, bank)
    texts, outcomes = _read(arguments.data, arguments.text_column, arguments.target)
    model, class_names = (
        (_prompted(arguments, texts), None)
        if is_prompted
        else _model(arguments.model, texts, outcomes)
    )
    explainer = TextExplainer(
        model, class_names=class_names, model_id=arguments.model_id, **options
    )
    return Source(explainer, texts, read_inputs, partial(_explainable, texts))


def _explainable(texts: list[str]) -> list[str]:
    """One empty or overlong text should not stop a build."""
    kept = [t for t in texts if len(t) <= MAX_CHARACTERS and 0 < len(words_of(t)) <= MAX_WORDS]
    if len(kept) < len(texts):
        print(
            f"Left out {len(texts) - len(kept):,} of {len(texts):,} texts: they have no words, or "
            f"over {MAX_WORDS:,} words or {MAX_CHARACTERS:,} characters.",
            file=sys.stderr,
        )
    return kept


def _read(
    path: Path | None, column: str | None, target: str | None
) -> tuple[list[str], "pd.Series[Any] | None"]:
    if path is None:
        return [], None
    if column is None:
        if target is not None or path.suffix.lower() != ".txt":
            raise FastAnchorsError(
                f"Say which column of {path.name} holds the texts: --text-column."
            )
        return read_lines_file(path), None
    table = read_table_file(path, [column])
    require_column("--text-column", column, table, path)
    require_column("--target", target, table, path)
    return table[column].fillna("").tolist(), None if target is None else table[target]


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


def _model(
    name: str, texts: list[str], outcomes: "pd.Series[Any] | None"
) -> tuple[Any, list[Any] | None]:
    if name in HUB_NAMES:
        return review_model(name), None
    if name in ("gbt", "nn"):
        raise FastAnchorsError(f"--model {name} is for tables. For texts use rf, bert or llama.")
    if name != "rf":
        return load_model_file(Path(name)) if Path(name).is_file() else HubClassifier(name), None
    if outcomes is None:
        raise FastAnchorsError(
            "There are no labelled texts to train a forest on. Name a trained model, as in --model "
            "bert, or give a CSV file with --data, --text-column and --target."
        )
    known = outcomes.notna()
    trained = train_on_words(pd.Series(texts)[known].tolist(), outcomes[known])
    return trained.pipeline, trained.labels
