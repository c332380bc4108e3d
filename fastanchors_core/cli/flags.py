"""Groups of flags that several commands share."""

import argparse
from pathlib import Path

from fastanchors_core.domains.image.segmenting import SEGMENTERS
from fastanchors_core.settings import Settings


def add_columns(parser: argparse.ArgumentParser) -> None:
    """What a table's columns are."""
    parser.add_argument("--target", help="the column of true outcomes")
    parser.add_argument(
        "--categorical", nargs="+", metavar="COLUMN", help="number columns that are categories"
    )


def add_source(parser: argparse.ArgumentParser) -> None:
    """The data and the model, of any kind."""
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--data",
        type=Path,
        help="a CSV file, a .txt file of one text per line, or a folder of pictures",
    )
    source.add_argument(
        "--demo",
        choices=["adult", "reviews", "pictures"],
        help="the data that ships with FastAnchors",
    )
    add_columns(parser)
    parser.add_argument(
        "--model",
        metavar="rf|gbt|nn|PATH",
        help="train a forest (default), XGBoost or a network, or load a joblib or pickle file, "
        "which runs its code; for texts also bert, llama, or a classifier's hub name or folder; "
        "for pictures resnet18 (default), resnet50, yolo, a hub name, a folder or a YOLO .pt file",
    )
    parser.add_argument("--model-id", help="a name for a model that cannot be hashed")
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
        "--fill", metavar="mean|blur|grey|FILE", help="what hides a superpixel (default: mean)"
    )


def _add_text_options(parser: argparse.ArgumentParser) -> None:
    texts = parser.add_argument_group("texts")
    texts.add_argument("--text-column", metavar="COLUMN", help="the column of --data to explain")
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


def add_inputs(parser: argparse.ArgumentParser) -> None:
    """Other inputs than those that the model and the bank were made from."""
    parser.add_argument(
        "--inputs",
        type=Path,
        help="other inputs, in the form of --data (default for a demo: its test inputs)",
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    """Where long work runs."""
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs",
        type=int,
        help="processes (default: one per core; for texts and pictures at most 4)",
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
