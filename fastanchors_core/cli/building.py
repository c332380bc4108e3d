"""The `fastanchors bank` actions that write a bank."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fastanchors_core.bank.crew import UnknownModelError
from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.cli.opening import check_output, held_out, open_source, workers
from fastanchors_core.cli.sources import inputs_at
from fastanchors_core.workers.checkpoint import remove_checkpoint


def build(arguments: argparse.Namespace) -> None:
    """Build a bank and save it."""
    check_output(arguments)
    source = open_source(arguments)
    goal = {name: getattr(arguments, name) for name in ("n", "seed", "precision", "delta")}
    pretrain = partial(source.explainer.pretrain, source.bank_inputs(), **goal)
    _make(partial(pretrain, **workers(arguments, source)), arguments.out)


def refresh(arguments: argparse.Namespace) -> None:
    """Certify a bank anew and save the result."""
    check_output(arguments)
    old, source = RuleBank.load(arguments.bank), open_source(arguments)
    _make(partial(source.explainer.refresh, old, **workers(arguments, source)), arguments.out)


def repair(arguments: argparse.Namespace) -> None:
    """Drop and add prototypes, and save the result beside the original."""
    check_output(arguments, "bank")
    old, source = RuleBank.load(arguments.bank), open_source(arguments)
    add = inputs_at(held_out(arguments, source), arguments.add, "--add") if arguments.add else []
    change = partial(source.explainer.repair, old, drop=arguments.drop, add=add)
    _make(partial(change, **workers(arguments, source)), arguments.out)


def _make(work: Callable[..., RuleBank], path: Path) -> None:
    checkpoint = path.with_name(f"{path.name}.unfinished")
    if checkpoint.is_dir():
        print(f"Resuming from {checkpoint}.", file=sys.stderr)
    try:
        bank = work(checkpoint=checkpoint)
    except UnknownModelError:
        print("Without --model-id, a build for this model cannot be resumed.", file=sys.stderr)
        bank = work()
    except BaseException:
        if checkpoint.is_dir():
            print(
                f"Finished work is kept in {checkpoint}. Run this again to resume.", file=sys.stderr
            )
        raise
    bank.save(path)
    remove_checkpoint(checkpoint)
    rules = f" and {len(bank.rules):,} certified rules" if bank.rules else ""
    print(
        f"Saved {path}: {len(bank):,} prototypes{rules}, from "
        f"{bank.provenance.build_samples:,} model evaluations in "
        f"{bank.provenance.build_seconds:.0f} s."
    )
