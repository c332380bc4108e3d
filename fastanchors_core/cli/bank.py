"""The actions of `fastanchors bank`."""

import argparse
import json
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from fastanchors_core.cli.flags import refuse_flags
from fastanchors_core.cli.inputs.opening import (
    check_output,
    chosen_inputs,
    held_out,
    open_source,
    workers,
)
from fastanchors_core.cli.inputs.tabular import inputs_at
from fastanchors_core.cli.model import changes_since
from fastanchors_core.errors import FastAnchorsError, RefusedInputWarning
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.inspection.overview import real_data, stored_form
from fastanchors_core.inspection.reports import Finding, Overview
from fastanchors_core.plots.bank import words
from fastanchors_core.plots.words import counted, share
from fastanchors_core.support.shell import quoted
from fastanchors_core.workers.checkpoint import CheckpointFolder
from fastanchors_core.workspace.workspace import resumable_build

_LISTED = 10
_INTERIM = "so-far.bank"


def build(arguments: argparse.Namespace) -> None:
    """Build a bank and save it."""
    check_output(arguments, beside=_checkpoint_path(arguments.out))
    source = open_source(arguments, reads_all=True)
    goal = {name: getattr(arguments, name) for name in ("n", "seed", "precision", "delta")}
    pretrain = partial(source.explainer.pretrain, source.bank_inputs(), **goal)
    _make(partial(pretrain, **workers(arguments, source)), arguments.out, has_stages=True)


def extend(arguments: argparse.Namespace) -> None:
    """Let a bank learn from more inputs, or start one from them, and save the result."""
    check_output(arguments, beside=_checkpoint_path(arguments.out))
    if not arguments.bank and arguments.out.exists():
        raise FastAnchorsError(
            f"{arguments.out} exists, and a new bank would replace it. To extend it, add "
            f"--bank {quoted(str(arguments.out))}. To start another, give --out a new name."
        )
    old = RuleBank.load(arguments.bank) if arguments.bank else None
    source = open_source(arguments, reads_all=True)
    goal = {name: getattr(arguments, name) for name in ("neighbourhood", "precision", "delta")}
    learn = partial(source.explainer.extend, old, chosen_inputs(arguments, source), **goal)
    _make(partial(learn, **workers(arguments, source)), arguments.out)


def refresh(arguments: argparse.Namespace) -> None:
    """Certify a bank anew and save the result."""
    check_output(arguments, beside=_checkpoint_path(arguments.out))
    old, source = RuleBank.load(arguments.bank), open_source(arguments)
    _make(partial(source.explainer.refresh, old, **workers(arguments, source)), arguments.out)


def repair(arguments: argparse.Namespace) -> None:
    """Drop and add prototypes, and save the result beside the original."""
    check_output(arguments, "bank", beside=_checkpoint_path(arguments.out))
    old, source = RuleBank.load(arguments.bank), open_source(arguments)
    add = inputs_at(held_out(arguments, source), arguments.add, "--add") if arguments.add else []
    change = partial(source.explainer.repair, old, drop=arguments.drop, add=add)
    _make(partial(change, **workers(arguments, source)), arguments.out)


def _checkpoint_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.unfinished")


def _keep_interim(folder: CheckpointFolder, bank: RuleBank) -> None:
    """It goes with the checkpoint, so the file that is being replaced stays whole meanwhile."""
    path = folder.path / _INTERIM
    with suppress(OSError, FastAnchorsError):  # the build warns of a folder that it cannot use
        folder.path.mkdir(0o700, exist_ok=True)
        bank.save(path)
        if path not in folder.used:
            print(f"{path} can be used already, and improves as the build runs.", file=sys.stderr)
        folder.used.add(path)


def _make(work: Callable[..., RuleBank], path: Path, has_stages: bool = False) -> None:
    if path.exists() and path.suffix != ".bank" and not zipfile.is_zipfile(path):
        raise FastAnchorsError(f"--out is {path}, which would overwrite a file that is no bank.")
    checkpoint = CheckpointFolder(_checkpoint_path(path))
    work = partial(work, interim=partial(_keep_interim, checkpoint)) if has_stages else work
    try:
        with warnings.catch_warnings():
            if path.exists():  # it may hold the only copy of the prototypes that would be lost
                warnings.simplefilter("error", RefusedInputWarning)
            warn = partial(print, file=sys.stderr)
            bank = resumable_build(work, checkpoint, lambda bank: bank.save(path), warn)
    except RefusedInputWarning as warning:
        raise FastAnchorsError(
            f"{warning} So {path} is left as it was. To accept that, give --out a new name."
        ) from None
    except BaseException as error:
        if any(file.exists() for file in checkpoint.used):
            error.add_note(f"Finished work is kept in {checkpoint.path}. Run this again to resume.")
        raise
    if checkpoint.path.is_dir():
        print(f"{checkpoint.path} is kept, since it holds another build's work.", file=sys.stderr)
    rules = f" and {len(bank.rules):,} certified rules" if bank.rules else ""
    print(
        f"Saved {path}: {len(bank):,} prototypes{rules}, from "
        f"{bank.provenance.build_samples:,} model evaluations in "
        f"{bank.provenance.build_seconds:.0f} s. It holds {real_data(bank)}."
    )


def info(arguments: argparse.Namespace) -> None:
    """Print what a bank holds, or one of its prototypes."""
    bank = RuleBank.load(arguments.bank)
    view = bank.overview()
    if arguments.prototype is not None:
        return _prototype(bank, view, arguments)
    classes = [
        f"{row['label']}: {row['prototypes']:,} ({share(row['share'])})"
        for row in view.classes[:_LISTED].to_dict("records")
    ]
    facts = [*words.overview_facts(view), ("Classes", "; ".join(classes))]
    for name, form in (("length", "{:g}".format), ("precision", share), ("coverage", share)):
        low, middle, high = map(form, view.prototypes[name].quantile([0, 0.5, 1]))
        facts.append((f"{name.capitalize()} spread", f"{low} to {high}, median {middle}"))
    lines = [*_figures(words.overview_figures(view)), *(f"{n:<24}{text}" for n, text in facts)]
    _print(arguments, view.to_dict(), lines + _findings(view.findings))


def _prototype(bank: RuleBank, view: Overview, arguments: argparse.Namespace) -> None:
    number = arguments.prototype
    if not 0 <= number < len(bank):
        raise FastAnchorsError(
            f"--prototype is {number}, but the prototypes are numbered 0 to {len(bank) - 1}."
        )
    row = view.to_dict()["prototypes"][number]
    lines = [
        f"Input   {stored_form(bank).describe(bank.prototypes[number].record)}",
        f"Class   {row['label']}",
        f"Rule    {row['rule']}",
        f"        precision {share(row['precision'])}, coverage {share(row['coverage'])}"
        + (", certified" if row["certified"] else ""),
    ]
    _print(arguments, row, lines)


def compare(arguments: argparse.Namespace) -> None:
    """Print how two banks differ."""
    report = RuleBank.load(arguments.bank).compare(RuleBank.load(arguments.other))
    facts = [f"{name:<24}{a}  ->  {b}" for name, a, b in words.differing_facts(report)]
    _print(arguments, report.to_dict(), [*_figures(words.comparison_figures(report)), "", *facts])


def evaluate(arguments: argparse.Namespace) -> None:
    """Print where a bank helps on held-out inputs, and where it fails."""
    bank, source = RuleBank.load(arguments.bank), open_source(arguments)
    report = source.explainer.evaluate(
        bank,
        held_out(arguments, source),
        searches=arguments.searches,
        neighbourhood=arguments.neighbourhood,
        seed=arguments.seed,
        **workers(arguments, source),
    )
    lines = [*_figures(words.evaluation_figures(report, bank.provenance.domain))]
    lines += [words.evaluation_basis(report), *_findings(report.findings), ""]
    lines += [
        f"With {counted(int(row['n']), 'prototype')} it saves {row['saved']:,.0f} "
        "evaluations per input."
        for row in report.sizes.to_dict("records")
    ]
    if worst := report.badly_served:
        inputs = f" --inputs {quoted(str(arguments.inputs))}" if arguments.inputs else ""
        lines.append(
            f"Badly served: {counted(len(worst), 'input')}. To give the worst a prototype each: "
            f"bank repair{inputs} --add {' '.join(map(str, worst[:_LISTED]))}"
        )
    _print(arguments, report.to_dict(), lines)


def audit(arguments: argparse.Namespace) -> None:
    """Print which of a bank's rules are stale."""
    if not arguments.old_model:
        refuse_flags(arguments, ["inputs"], "goes with --old-model")
    bank, source = RuleBank.load(arguments.bank), open_source(arguments)
    report = source.explainer.audit(
        bank, samples=arguments.samples, seed=arguments.seed, **workers(arguments, source)
    )
    if arguments.old_model:
        report = replace(report, differences=changes_since(arguments, source))
    lines = [f"{report.differences}\n"] if report.differences else []
    lines += words.audit_verdict(report)
    for row in report.rules[report.rules["stale"]][:_LISTED].to_dict("records"):
        now = words.known_share(row["precision"])
        lines += [
            f"\nPrototype {row['prototype']}, {row['kind']}: {row['rule']} -> {row['label']}",
            f"  It was {share(row['stored_precision'])} and is {now}. {row['reason']}",
        ]
    if report.rules["stale"].sum() > _LISTED:
        lines.append("\nThese are the worst. --json lists every rule.")
    _print(arguments, report.to_dict(), lines)


def glance(arguments: argparse.Namespace) -> None:
    """Print the few certified rules that cover most of each class."""
    bank, source = RuleBank.load(arguments.bank), open_source(arguments)
    if not isinstance(source.explainer, TabularExplainer):
        raise FastAnchorsError(
            "bank glance is for tables. For texts, use `fastanchors glance`, which needs no bank."
        )
    report = source.explainer.glance(
        bank, held_out(arguments, source), max_rules=arguments.max_rules
    )
    _print(arguments, report.to_dict(), [str(report)])


def _figures(figures: Iterable[words.Figure]) -> list[str]:
    return [f"{title:<24}{value} ({meaning})" for title, value, meaning in figures]


def _findings(findings: Iterable[Finding]) -> list[str]:
    return [f"\n{finding.kind.capitalize()}: {finding}" for finding in findings]


def _print(arguments: argparse.Namespace, plain: object, lines: list[str]) -> None:
    print(json.dumps(plain) if arguments.json else "\n".join(lines).rstrip())
