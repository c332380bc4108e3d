"""`fastanchors explain`."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.cli.flags import search_options
from fastanchors_core.cli.opening import check_output, chosen_inputs, open_source, workers
from fastanchors_core.cli.sources import row_at
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.writing import unfinished_path
from fastanchors_core.plots.words import bound, cost_line, counted, share, status_line
from fastanchors_core.results import Explanation


def explain(arguments: argparse.Namespace) -> None:
    """Print one input's rule, or write those of all."""
    for flag in ("out", "jobs", "scheduler"):
        if getattr(arguments, flag) is not None and not arguments.all:
            raise FastAnchorsError(f"--{flag} goes with --all only.")
    if arguments.out:
        check_output(arguments, "bank")
    bank = RuleBank.load(arguments.bank) if arguments.bank else None
    source = open_source(arguments)
    bank = source.default_bank() if bank is None and arguments.method != "vanilla" else bank
    options = search_options(arguments)
    inputs, explainer = chosen_inputs(arguments, source), source.explainer
    if arguments.all:
        more = {"progress": True, **workers(arguments, source), **options}
        with _pointing_to_draft(arguments.out):
            count = explainer.explain_many(inputs, bank, out=arguments.out or sys.stdout, **more)
        if arguments.out:
            print(f"Saved {arguments.out}: {counted(count, 'explanation')}.")
        return
    x = (
        arguments.image or arguments.text
        if arguments.row is None
        else row_at(inputs, arguments.row)
    )
    result = explainer.explain(x, bank, **options)
    print(json.dumps(result.to_dict()) if arguments.json else _summary(result))


@contextmanager
def _pointing_to_draft(out: Path | None) -> Iterator[None]:
    try:
        yield
    except BaseException:
        if out and (draft := unfinished_path(out)).exists():
            print(f"The finished lines are kept in {draft}.", file=sys.stderr)
        raise


def _summary(result: Explanation) -> str:
    lines = [result.text, "", f"Status     {status_line(result)}"]
    if result.precision is not None:
        lines.append(f"Precision  {share(result.precision)}{bound(result)}")
    lines.append(f"Coverage   {share(result.coverage)}")
    if result.rows_agree is not None:
        lines.append(f"Real rows  {result.rows:,}; the model agrees on {share(result.rows_agree)}")
    lines.append(f"Cost       {cost_line(result)}")
    return "\n".join(lines + [f"Note       {note}" for note in result.notes])
