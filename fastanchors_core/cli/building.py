"""The `fastanchors bank` actions that write a bank."""

import argparse
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fastanchors_core.bank.overview import real_data
from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.cli.opening import check_output, held_out, open_source, workers
from fastanchors_core.cli.sources import inputs_at
from fastanchors_core.errors import FastAnchorsError, RefusedInputWarning
from fastanchors_core.own.loaded import resumable_build
from fastanchors_core.workers.checkpoint import CheckpointFolder


def build(arguments: argparse.Namespace) -> None:
    """Build a bank and save it."""
    check_output(arguments, beside=_checkpoint_path(arguments.out))
    source = open_source(arguments, reads_all=True)
    goal = {name: getattr(arguments, name) for name in ("n", "seed", "precision", "delta")}
    pretrain = partial(source.explainer.pretrain, source.bank_inputs(), **goal)
    _make(partial(pretrain, **workers(arguments, source)), arguments.out)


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


def _make(work: Callable[..., RuleBank], path: Path) -> None:
    checkpoint = CheckpointFolder(_checkpoint_path(path))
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
