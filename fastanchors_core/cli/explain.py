"""`fastanchors explain`."""

import argparse
import json
import sys
from collections.abc import Iterable

from fastanchors_core.cli.flags import search_options
from fastanchors_core.cli.inputs.opening import check_output, chosen_inputs, open_source, workers
from fastanchors_core.cli.inputs.tabular import row_at
from fastanchors_core.cli.inputs.text import text_ids
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.pipeline.results_file import first_draft
from fastanchors_core.plots.words import (
    bound,
    cost_line,
    counted,
    drivers_line,
    share,
    short_line,
    status_line,
)
from fastanchors_core.results import Explanation, Summary
from fastanchors_core.workspace.workspace import Inputs, Workspace

_SOME_FAILED, _SOME_STOPPED = 3, 4


def explain(arguments: argparse.Namespace) -> int:
    """Print one input's rule, or write those of all. Returns the exit status."""
    for flag in ("out", "jobs", "scheduler"):
        if getattr(arguments, flag) is not None and not arguments.all:
            raise FastAnchorsError(f"--{flag} goes with --all only.")
    if arguments.out:
        check_output(arguments, "bank", beside=first_draft(arguments.out).path)
    bank = RuleBank.load(arguments.bank) if arguments.bank else None
    source = open_source(arguments)
    bank = source.default_bank(True) if bank is None and arguments.method != "vanilla" else bank
    options = search_options(arguments)
    inputs, explainer = chosen_inputs(arguments, source), source.explainer
    if arguments.all:
        return _explain_all(arguments, source, inputs, bank)
    x = (
        arguments.image or arguments.text
        if arguments.row is None
        else row_at(inputs, arguments.row)
    )
    if arguments.reasons is None and source.domain == "tabular" and not arguments.json:
        options["reasons"] = arguments.max_samples is None
    result = explainer.explain(x, bank, **options)
    print(json.dumps(result.to_dict()) if arguments.json else _summary(result))
    return 0


def _explain_all(
    arguments: argparse.Namespace, source: Workspace, inputs: Inputs, bank: RuleBank | None
) -> int:
    more = {"progress": True, **workers(arguments, source), **search_options(arguments)}
    ids = text_ids(arguments) if source.domain == "text" else None
    summary: Summary = source.explainer.explain_many(
        inputs, bank, out=arguments.out or sys.stdout, ids=ids, **more
    )
    if arguments.out:
        print(f"Saved {arguments.out}: {counted(summary, 'explanation')}.")
    print(f"Of {counted(summary + summary.failed, 'input')}: {summary.text}.", file=sys.stderr)
    return _SOME_FAILED if summary.failed else _SOME_STOPPED if summary.stopped else 0


def _summary(result: Explanation) -> str:
    parts = [_rules(result)]
    if result.reasons:
        whose = " in the first rule" if result.short else ""
        parts.append(
            "\n".join([f"Reasons{whose}, the weightiest first:", *_numbered(result.reasons)])
        )
    if result.drivers:
        parts.append(drivers_line(result))
    if (ways := result.recourse) is not None:
        parts.append(ways.reason or "\n".join(["What would change it:", *_numbered(ways)]))
    return "\n\n".join(parts)


def _numbered(things: Iterable[object]) -> list[str]:
    return [f"{number}. {thing}" for number, thing in enumerate(things, start=1)]


def _rules(result: Explanation) -> str:
    if (short := result.short) is None:
        return _own_rule(result)
    lines = [short.text, "", f"Short rule {short_line(short, result)}"]
    lines.append(f"Real rows  {short.rows:,}; the model agrees on {share(short.rows_agree)}")
    first, second = "\n".join(lines), _own_rule(result)
    if result.leads_with_short:
        return f"{first}\n\nA longer or narrower rule:\n{second}"
    return f"{second}\n\nA rule on real rows:\n{first}"


def _own_rule(result: Explanation) -> str:
    lines = [result.text, "", f"Status     {status_line(result)}"]
    if result.precision is not None:
        lines.append(f"Precision  {share(result.precision)}{bound(result)}")
    lines.append(f"Coverage   {share(result.coverage)}")
    if result.rows_agree is not None:
        lines.append(f"Real rows  {result.rows:,}; the model agrees on {share(result.rows_agree)}")
    lines.append(f"Cost       {cost_line(result)}")
    return "\n".join(lines + [f"Note       {note}" for note in result.notes])
