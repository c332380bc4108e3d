"""Groups of flags that several commands share."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from fastanchors_core.domains.image.segmenters import SEGMENTERS
from fastanchors_core.domains.text.words import UNITS
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.base import Options
from fastanchors_core.readers.table.grid import Layout
from fastanchors_core.settings import EFFORT_LEVELS, METHODS, NEIGHBOURHOODS, Settings

# The destinations of each group's flags.
FILE_FLAGS = tuple(field.name for field in fields(Layout))
TABLE_FLAGS = (
    "categorical",
    "columns",
    "columns_encoding",
    "bar",
    "cuts",
    "predictions",
    "reference_rows",
    "change",
    "sensitive",
    "threshold",
    "threshold_class",
    "band",
    "class_names",
)
TEXT_FLAGS = ("text_column", "units", "mask", "language_model", "labels", "prompt", "calibrate")
PICTURE_FLAGS = ("segmenter", "segments", "fill")
DATA_HELP = "a CSV, TSV, Excel, Parquet, JSON or ARFF file"
MODEL_HELP = (
    "train a forest (default), XGBoost or a network; load an skops, ONNX, XGBoost, LightGBM or "
    "CatBoost file; call a service at http://...; or run the code of a joblib or pickle file, an "
    "MLflow folder or module:function"
)


def refuse_flags(arguments: argparse.Namespace, names: Iterable[str], why: str) -> None:
    """Raise if one of these flags was given."""
    for name in names:
        if getattr(arguments, name, None) is not None:
            raise FastAnchorsError(f"--{name.replace('_', '-')} {why}.")


def add_columns(parser: argparse.ArgumentParser) -> None:
    """What a table's columns are, and how its file is laid out."""
    add = parser.add_argument_group("columns").add_argument
    add("--target", help="the column of true outcomes")
    add(
        "--categorical",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="number columns that are categories",
    )
    add("--columns", type=Path, metavar="FILE", help="a column dictionary")
    add("--columns-encoding", metavar="NAME", help="the dictionary's, if it is not Unicode")
    add("--bar", nargs="+", action="extend", metavar="COLUMN", help="columns that no rule may use")
    add(
        "--cuts",
        nargs="+",
        action="append",
        metavar=("COLUMN", "VALUE"),
        help="its only cut points",
    )
    add("--id-column", metavar="COLUMN", help="the column that names rows or texts")
    add(
        "--predictions", metavar="COLUMN", help="the saved model's answers, so that it is not asked"
    )
    add("--reference-rows", type=int, metavar="N", help="the most rows of --data to ask it about")
    add(
        "--change",
        nargs=2,
        action="append",
        metavar=("COLUMN", "never|up|down"),
        help="how a way to another decision may change it",
    )
    add(
        "--sensitive",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="say where one of these decides alone",
    )
    add(
        "--threshold",
        type=float,
        help="a classifier's cut-off; for a number, explain whether it is above this",
    )
    add("--threshold-class", metavar="CLASS", help="the cut-off's (default: the second of two)")
    add(
        "--band", type=float, nargs=2, metavar=("LOW", "HIGH"), help="or whether it is within these"
    )
    add("--class-names", nargs="+", metavar="NAME", help="for a saved model, in its order")
    add = parser.add_argument_group("the file (worked out, unless given)").add_argument
    add("--sheet", help="of an Excel file")
    add("--encoding", metavar="NAME", help="of --data, if it is not Unicode, such as Windows-1252")
    add("--delimiter", help="the character between cells")
    add("--header-line", type=int, metavar="N", help="from 1, or 0 for none")
    add(
        "--skip-lines",
        type=int,
        nargs="+",
        action="extend",
        metavar="N",
        help="lines that are no rows",
    )
    add("--decimal", choices=["point", "comma"], help="the decimal mark")
    add(
        "--date-order",
        choices=["day-first", "month-first", "year-first"],
        help="of dates like 01/02/2024",
    )
    add("--latest-year", type=int, metavar="YEAR", help="that a two-digit year can stand for")


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model-id", help="a name for a model that cannot be hashed")
    parser.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="repeat a slower call to a service (default: 60) or to module:function",
    )


def add_table_source(parser: argparse.ArgumentParser, demos: Sequence[str]) -> None:
    """A table and its model."""
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help=DATA_HELP)
    if demos:
        source.add_argument("--demo", choices=demos, help="a demo's test rows")
    parser.add_argument("--model", default="rf", metavar="rf|gbt|nn|PATH", help=MODEL_HELP)
    _add_model_options(parser)
    parser.set_defaults(demo=None)
    add_columns(parser)


def add_source(parser: argparse.ArgumentParser, with_demos: bool = True) -> None:
    """The data and the model, of any kind."""
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--data",
        type=Path,
        help=f"{DATA_HELP}, a .txt file of one text per line, or a folder of pictures",
    )
    if with_demos:
        source.add_argument(
            "--demo",
            choices=["adult", "reviews", "pictures"],
            help="the data that ships with FastAnchors",
        )
    add_columns(parser)
    parser.add_argument(
        "--model",
        metavar="rf|gbt|nn|PATH",
        help=f"{MODEL_HELP}; for texts also bert, llama, or a classifier's hub name or folder; "
        "for pictures resnet18 (default), resnet50, yolo, a hub name, a folder or a YOLO .pt file",
    )
    _add_model_options(parser)
    parser.add_argument(
        "--model-output", metavar="LABEL", help="the label to explain of a multi-label network"
    )
    parser.add_argument(
        "--encoder",
        metavar="NAME",
        help="the network that a bank matches words or superpixels with",
    )
    _add_text_options(parser)
    pictures = parser.add_argument_group("pictures")
    pictures.add_argument("--segmenter", choices=SEGMENTERS, help="default: slic")
    pictures.add_argument("--segments", type=int, help="about how many superpixels (default: 15)")
    pictures.add_argument(
        "--fill", metavar="auto|mean|blur|grey|FILE", help="what hides a superpixel (default: auto)"
    )


def _add_text_options(parser: argparse.ArgumentParser) -> None:
    texts = parser.add_argument_group("texts")
    texts.add_argument("--text-column", metavar="COLUMN", help="the column of --data to explain")
    texts.add_argument(
        "--units",
        choices=UNITS,
        help="what a condition keeps (default: auto, by the text's length)",
    )
    texts.add_argument("--mask", help="what a hidden word becomes (default: UNK)")
    texts.add_argument(
        "--language-model",
        nargs="?",
        const=True,
        metavar="NAME",
        help="replace hidden words by a masked language model's guesses instead",
    )
    texts.add_argument(
        "--labels",
        nargs="+",
        metavar="WORD",
        help="prompt --model, a causal model, for one of these",
    )
    texts.add_argument("--prompt", help="holds {text} once (default: asks for a film's sentiment)")
    texts.add_argument(
        "--calibrate", action="store_true", default=None, help="even out a prompted model on --data"
    )


def add_goal(parser: argparse.ArgumentParser) -> None:
    """What a rule has to reach."""
    parser.add_argument(
        "--precision", type=float, default=Settings.precision, help="target (default: %(default)s)"
    )
    parser.add_argument(
        "--delta",
        type=float,
        default=Settings.delta,
        help="chance of a wrong certificate (default: %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=Settings.seed)


def add_search(parser: argparse.ArgumentParser) -> None:
    """The bank, and the options of `explain`."""
    parser.add_argument("--bank", type=Path, help="a rule bank (default: the demo's, or none)")
    parser.add_argument("--method", choices=METHODS, default=Settings.method)
    parser.add_argument(
        "--neighbourhood",
        choices=NEIGHBOURHOODS,
        default=Settings.neighbourhood,
        help="for tables, the rows that precision refers to (default: real where they suffice)",
    )
    add_goal(parser)
    parser.add_argument(
        "--effort",
        choices=EFFORT_LEVELS,
        default=Settings.effort,
        help="for fast: more gives wider rules on average, from more evaluations; a bank's stored "
        "rule is returned at any level, unless --no-reuse (default: %(default)s)",
    )
    parser.add_argument("--no-reuse", action="store_true", help="always borrow a rule, and search")
    parser.add_argument("--max-samples", type=int, help="most model evaluations")
    parser.add_argument("--max-seconds", type=float, help="most time")
    parser.add_argument("--max-conditions", type=int, help="most conditions in the rule")


def add_decision(parser: argparse.ArgumentParser, by_default: bool | None) -> None:
    """What a table's results can add."""
    helps = {
        "--reasons": "what the rule loses without each column, and whether its value helped",
        "--recourse": "find up to three ways to another decision",
    }
    for flag, text in helps.items():
        parser.add_argument(
            flag, action=argparse.BooleanOptionalAction, default=by_default, help=text
        )


def search_options(arguments: argparse.Namespace) -> Options:
    """What `add_search` was given."""
    return Options(
        method=arguments.method,
        neighbourhood=arguments.neighbourhood,
        precision=arguments.precision,
        delta=arguments.delta,
        effort=arguments.effort,
        seed=arguments.seed,
        reuse=not arguments.no_reuse,
        max_samples=arguments.max_samples,
        max_seconds=arguments.max_seconds,
        max_conditions=arguments.max_conditions,
        reasons=bool(arguments.reasons),
        recourse=bool(arguments.recourse),
    )


def add_inputs(parser: argparse.ArgumentParser) -> None:
    """Other inputs than those that the model and the bank were made from."""
    parser.add_argument(
        "--inputs",
        type=Path,
        help="other inputs, in the form of --data (default for a demo: its test inputs)",
    )
    parser.add_argument("--inputs-encoding", metavar="NAME", help="theirs, if it is not Unicode")


def add_workers(parser: argparse.ArgumentParser) -> None:
    """Where long work runs."""
    workers = parser.add_mutually_exclusive_group()
    workers.add_argument(
        "--jobs",
        type=int,
        help="processes (default: one per core; for texts and pictures at most 4)",
    )
    workers.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
