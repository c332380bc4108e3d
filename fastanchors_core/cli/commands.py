"""`fastanchors explain` and `fastanchors bank`."""

import argparse
import json
import os
from pathlib import Path

import joblib

from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.cli.image_sources import is_about_images, open_image_source
from fastanchors_core.cli.sources import Source, open_table_source, row_at
from fastanchors_core.cli.text_sources import is_about_text, open_text_source
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.plots.words import bound, cost_line, share, status_line
from fastanchors_core.results import Explanation

_MOST_NETWORKS = 4  # for texts and pictures each worker may load one, in about 1 GB


def explain(arguments: argparse.Namespace) -> None:
    """Print one input's rule."""
    bank = RuleBank.load(arguments.bank) if arguments.bank else None
    source = open_source(arguments)
    result = source.explainer.explain(
        (arguments.image or arguments.text)
        if arguments.row is None
        else row_at(source.rows, arguments.row),
        bank=source.default_bank() if bank is None and arguments.method != "vanilla" else bank,
        method=arguments.method,
        precision=arguments.precision,
        delta=arguments.delta,
        seed=arguments.seed,
        reuse=not arguments.no_reuse,
        max_samples=arguments.max_samples,
        max_seconds=arguments.max_seconds,
        max_conditions=arguments.max_conditions,
    )
    print(json.dumps(result.to_dict()) if arguments.json else _summary(result))


def build_bank(arguments: argparse.Namespace) -> None:
    """Build a bank and save it."""
    _check_output(arguments)
    source = open_source(arguments)
    bank = source.explainer.pretrain(
        source.bank_inputs(),
        n=arguments.n,
        seed=arguments.seed,
        precision=arguments.precision,
        delta=arguments.delta,
        n_jobs=_workers(arguments, source),
    )
    _save(bank, arguments.out)


def refresh_bank(arguments: argparse.Namespace) -> None:
    """Certify a bank anew and save the result."""
    _check_output(arguments)
    old = RuleBank.load(arguments.bank)
    source = open_source(arguments)
    _save(source.explainer.refresh(old, n_jobs=_workers(arguments, source)), arguments.out)


def _workers(arguments: argparse.Namespace, source: Source) -> int:
    if arguments.jobs is not None:
        return int(arguments.jobs)
    return min(joblib.cpu_count(), _MOST_NETWORKS) if isinstance(source.rows, list) else -1


def open_source(arguments: argparse.Namespace) -> Source:
    """The explainer and inputs that the flags name."""
    if is_about_images(arguments):
        return open_image_source(arguments)
    arguments.model = arguments.model or "rf"
    if arguments.data is None and arguments.demo is None and arguments.text is None:
        raise FastAnchorsError("Name the inputs with --data FILE or --demo.")
    return (open_text_source if is_about_text(arguments) else open_table_source)(arguments)


def _summary(result: Explanation) -> str:
    lines = [result.text, "", f"Status     {status_line(result)}"]
    if result.precision is not None:
        lines.append(f"Precision  {share(result.precision)}{bound(result)}")
    lines.append(f"Coverage   {share(result.coverage)}")
    if result.rows_agree is not None:
        lines.append(f"Real rows  {result.rows:,}; the model agrees on {share(result.rows_agree)}")
    lines.append(f"Cost       {cost_line(result)}")
    return "\n".join(lines + [f"Note       {note}" for note in result.notes])


def _check_output(arguments: argparse.Namespace) -> None:
    """Find out before minutes of building, not after."""
    path: Path = arguments.out
    for flag, source in (("--data", arguments.data), ("--model", Path(arguments.model or ""))):
        if source and source.is_file() and path.is_file() and path.samefile(source):
            raise FastAnchorsError(f"--out is {path}, which would overwrite {flag}.")
    folder = path.resolve().parent
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FastAnchorsError(f"--out is {path}, but must name a file in a writable folder.")


def _save(bank: RuleBank, path: Path) -> None:
    bank.save(path)
    rules = f" and {len(bank.rules):,} certified rules" if bank.rules else ""
    print(
        f"Saved {path}: {len(bank):,} prototypes{rules}, from "
        f"{bank.provenance.build_samples:,} model evaluations in "
        f"{bank.provenance.build_seconds:.0f} s."
    )
