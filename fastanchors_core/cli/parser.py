"""Every command and its flags."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from fastanchors_core.cli import bank as bank_actions
from fastanchors_core.cli import model, tables
from fastanchors_core.cli.app import start_app
from fastanchors_core.cli.explain import explain
from fastanchors_core.cli.flags import (
    add_decision,
    add_goal,
    add_inputs,
    add_search,
    add_source,
    add_table_source,
    add_workers,
)
from fastanchors_core.cli.lime import explain_with_lime
from fastanchors_core.cli.prepare import prepare
from fastanchors_core.lime.study import SAMPLES
from fastanchors_core.settings import NEIGHBOURHOODS, Settings
from fastanchors_core.types import DOMAINS


def new_parser() -> argparse.ArgumentParser:
    """Its result has `run`, the function of the command that was named."""
    parser = argparse.ArgumentParser(
        prog="fastanchors",
        description="Explain predictions with if-then rules. Alone, it starts the dashboard.",
    )
    parser.set_defaults(inspects_model=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    # Abbreviated flags would stop working whenever a later release adds a similar one.
    _add_app(commands.add_parser("app", help="start the dashboard", allow_abbrev=False))
    _add_prepare(
        commands.add_parser("prepare", help="fetch and train all demos now", allow_abbrev=False)
    )
    _add_explain(
        commands.add_parser("explain", help="explain one input, or all", allow_abbrev=False)
    )
    _add_lime(commands.add_parser("lime", help="explain one row with LIME", allow_abbrev=False))
    _add_describe(
        commands.add_parser("describe", help="show how a table is read", allow_abbrev=False)
    )
    _add_report(
        commands.add_parser("report", help="write a report on some rows", allow_abbrev=False)
    )
    _add_model_commands(commands)
    bank = commands.add_parser("bank", help="build, inspect or repair a rule bank")
    _add_bank_actions(bank.add_subparsers(required=True, metavar="ACTION"))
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
    parser.add_argument(
        "--allow-pickle",
        action="store_true",
        help="let every visitor upload joblib and pickle files, and so run code on this machine",
    )
    add_source(parser, with_demos=False)
    parser.add_argument("--bank", type=Path, help="a rule bank for --data")
    parser.set_defaults(run=start_app, demo=None, text=None, image=None)


def _add_prepare(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Download and train all that the demos need, so that they start at once and need no "
        "network. With every extra installed, it fetches about 1 GB."
    )
    parser.add_argument("--only", nargs="+", choices=DOMAINS, help="default: all three")
    parser.set_defaults(run=prepare)


def _add_explain(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--row", type=int, help="the input's position, from 0")
    which.add_argument("--text", help="a text to explain")
    which.add_argument("--image", type=Path, help="a picture to explain")
    which.add_argument("--all", action="store_true", help="explain every input")
    parser.add_argument(
        "--out",
        type=Path,
        help="for --all: a .csv, .jsonl or .parquet file (default: print JSON Lines)",
    )
    add_inputs(parser)
    add_workers(parser)
    add_search(parser)
    add_decision(parser, by_default=None)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=explain)


def _add_describe(parser: argparse.ArgumentParser) -> None:
    add_table_source(parser, [])
    parser.add_argument("--json", action="store_true", help="print it as JSON")
    parser.set_defaults(run=tables.describe)


def _add_report(parser: argparse.ArgumentParser) -> None:
    add_table_source(parser, ["adult"])
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--rows", type=int, nargs="+", metavar="N", help="positions, from 0")
    which.add_argument("--ids", nargs="+", metavar="ID", help="values of the id column")
    parser.add_argument("--out", type=Path, required=True, help="the HTML file to write")
    add_inputs(parser)
    add_search(parser)
    add_decision(parser, by_default=True)
    parser.set_defaults(run=tables.report)


def _add_lime(parser: argparse.ArgumentParser) -> None:
    add_table_source(parser, ["cancer", "adult"])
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
    parser.set_defaults(run=explain_with_lime)


def _add_model_commands(commands: Any) -> None:
    abouts = {
        model.errors: "find where a model is wrong",
        model.differences: "find where two models disagree",
        model.glance: "show the few rules that cover most of each class",
    }
    for run, about in abouts.items():
        parser = commands.add_parser(
            run.__name__, help=about, description=about, allow_abbrev=False
        )
        parser.set_defaults(run=run, text=None, image=None, inspects_model=True)
        add_source(parser)
        if run is model.differences:
            parser.add_argument("--other-model", required=True, help="the second, as in --model")
        add_inputs(parser)
        parser.add_argument(
            "--all-rows", action="store_true", help="also those that a model was trained on here"
        )
        parser.add_argument("--max-rules", type=int, default=5, help="default: %(default)s")
        if run is not model.glance:
            parser.add_argument(
                "--delta", type=float, default=Settings.delta, help="chance of any false finding"
            )
        parser.add_argument("--json", action="store_true", help="print all of it as JSON")
        parser.add_argument("--out", type=Path, help="also write it to this HTML file")


def _bank_action(
    actions: Any, run: Callable[[argparse.Namespace], None], about: str
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = actions.add_parser(
        run.__name__, help=about, description=about, allow_abbrev=False
    )
    parser.set_defaults(run=run, text=None, image=None)
    if run is bank_actions.extend:
        parser.add_argument("--bank", type=Path, help="the bank's file (default: a new one)")
    elif run is not bank_actions.build:
        parser.add_argument("--bank", type=Path, required=True, help="the bank's file")
    if run not in (bank_actions.info, bank_actions.compare):
        add_source(parser)
    if run.__name__ in ("build", "extend", "refresh", "repair"):
        parser.add_argument("--out", type=Path, required=True, help="the file to write")
    else:
        parser.add_argument("--json", action="store_true", help="print all of it as JSON")
    return parser


def _add_bank_actions(actions: Any) -> None:
    action = partial(_bank_action, actions)
    build = action(bank_actions.build, "build a bank, or resume its build")
    build.add_argument("--n", type=int, default=1000, help="prototypes (default: %(default)s)")
    add_goal(build)
    extend = action(bank_actions.extend, "let a bank learn from more inputs")
    for name in ("precision", "delta"):
        usual = f"default: the bank's, or else {getattr(Settings, name)}"
        extend.add_argument(f"--{name}", type=float, help=usual)
    info = action(bank_actions.info, "show what a bank holds")
    info.add_argument("--prototype", type=int, metavar="N", help="show this prototype instead")
    compare = action(bank_actions.compare, "show how another bank differs")
    compare.add_argument("--with", dest="other", type=Path, required=True, help="the other bank")
    evaluate = action(bank_actions.evaluate, "find where a bank helps on held-out inputs")
    evaluate.add_argument("--searches", type=int, help="inputs to explain (default: 100, or 8)")
    for parser in (extend, evaluate):
        parser.add_argument(
            "--neighbourhood", choices=NEIGHBOURHOODS, default="auto", help="as in explain"
        )
    audit = action(bank_actions.audit, "measure every rule again on a model")
    audit.add_argument("--samples", type=int, help="per rule (default: 1000, or 100)")
    audit.add_argument("--old-model", help="the bank's own, to find what changed since")
    audit.set_defaults(all_rows=False)
    glance = action(bank_actions.glance, "show the few rules that cover most of each class")
    glance.add_argument("--max-rules", type=int, default=5, help="per class (default: 5)")
    refresh = action(bank_actions.refresh, "certify a bank anew")
    repair = action(bank_actions.repair, "drop and add prototypes, and certify anew")
    numbers: dict[str, Any] = {"type": int, "nargs": "+", "default": [], "metavar": "N"}
    repair.add_argument("--drop", help="prototypes to drop", **numbers)
    repair.add_argument("--add", help="inputs to add, by position from 0", **numbers)
    for parser in (extend, evaluate, audit, glance, repair):
        add_inputs(parser)
    for parser in (build, extend, evaluate, audit, refresh, repair):
        add_workers(parser)
    for parser in (evaluate, audit):
        parser.add_argument("--seed", type=int, default=Settings.seed)
