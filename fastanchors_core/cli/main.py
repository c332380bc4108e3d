"""Arguments, and errors as an exit status."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from fastanchors_core.cli.app import start_app
from fastanchors_core.cli.commands import build_bank, explain, refresh_bank
from fastanchors_core.cli.lime import explain_with_lime
from fastanchors_core.domains.image.segmenting import SEGMENTERS
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.lime.study import SAMPLES
from fastanchors_core.settings import METHODS, Settings


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. A user's error goes to stderr, with exit status 2."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "app")
    arguments = _parser().parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a user's letters
    try:
        arguments.run(arguments)
    except FastAnchorsError as error:
        print(f"fastanchors: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastanchors",
        description="Explain predictions with if-then rules. Alone, it starts the dashboard.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    # Abbreviated flags would stop working whenever a later release adds a similar one.
    _add_app(commands.add_parser("app", help="start the dashboard", allow_abbrev=False))
    _add_explain(commands.add_parser("explain", help="explain one input", allow_abbrev=False))
    _add_lime(commands.add_parser("lime", help="explain one row with LIME", allow_abbrev=False))
    bank = commands.add_parser("bank", help="build or refresh a rule bank")
    actions = bank.add_subparsers(required=True, metavar="ACTION")

    build = actions.add_parser("build", help="build a bank", allow_abbrev=False)
    _add_bank_output(build)
    build.add_argument("--n", type=int, default=1000, help="prototypes (default: %(default)s)")
    _add_goal(build)
    build.set_defaults(run=build_bank)

    refresh = actions.add_parser("refresh", help="certify a bank anew", allow_abbrev=False)
    _add_bank_output(refresh)
    refresh.add_argument("--bank", type=Path, required=True, help="the bank to start from")
    refresh.set_defaults(run=refresh_bank)
    return parser


def _add_app(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="address (default: %(default)s)")
    parser.add_argument("--port", type=int, help="port (default: the first free one from 8501)")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a name or address under which others may reach the dashboard",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.set_defaults(run=start_app)


def _add_explain(parser: argparse.ArgumentParser) -> None:
    _add_source(parser)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--row", type=int, help="the input's position, from 0")
    which.add_argument("--text", help="a text to explain")
    which.add_argument("--image", type=Path, help="a picture to explain")
    parser.add_argument("--bank", type=Path, help="a rule bank (default: the demo's, or none)")
    parser.add_argument("--method", choices=METHODS, default=Settings.method)
    _add_goal(parser)
    parser.add_argument("--no-reuse", action="store_true", help="never return a stored rule as is")
    parser.add_argument("--max-samples", type=int, help="most model evaluations")
    parser.add_argument("--max-seconds", type=float, help="most time")
    parser.add_argument("--max-conditions", type=int, help="most conditions in the rule")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=explain)


def _add_lime(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help="a CSV file")
    source.add_argument("--demo", choices=["cancer", "adult"], help="a demo's test rows")
    _add_columns(parser)
    parser.add_argument(
        "--model",
        default="rf",
        metavar="rf|gbt|nn|PATH",
        help="train a forest (default), XGBoost or a network, or load a joblib or pickle file, "
        "which runs its code",
    )
    parser.add_argument("--row", type=int, required=True, help="the row's position, from 0")
    parser.add_argument(
        "--metric", metavar="manhattan|euclidean|K", help="the distance (default: manhattan)"
    )
    parser.add_argument("--kernel-width", type=float, help="default: 0.75 * n^(1/K), for n columns")
    parser.add_argument("--label", help="the class to explain (default: the predicted one)")
    parser.add_argument("--max-features", type=int, help="most columns in the explanation")
    parser.add_argument("--samples", type=int, default=SAMPLES, help="default: %(default)s")
    parser.add_argument("--repeats", type=int, help="also measure stability, over so many repeats")
    parser.add_argument("--compare", action="store_true", help="compare the paper's three settings")
    parser.add_argument("--seed", type=int, default=Settings.seed)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=explain_with_lime, model_id=None)


def _add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", help="the column of true outcomes")
    parser.add_argument(
        "--categorical", nargs="+", metavar="COLUMN", help="number columns that are categories"
    )


def _add_source(parser: argparse.ArgumentParser) -> None:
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
    _add_columns(parser)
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


def _add_goal(parser: argparse.ArgumentParser) -> None:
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


def _add_bank_output(parser: argparse.ArgumentParser) -> None:
    _add_source(parser)
    parser.add_argument("--out", type=Path, required=True, help="the file to write")
    parser.add_argument(
        "--jobs",
        type=int,
        help="processes (default: one per core; for texts and pictures at most 4)",
    )
    parser.set_defaults(text=None, image=None)
