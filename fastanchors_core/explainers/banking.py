"""What every anchor explainer can do with a bank: build, evaluate, audit and repair it."""

import os
import secrets
from collections.abc import Iterable
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from fastanchors_core.bank.auditing import audit_bank
from fastanchors_core.bank.building import Recipe, Report, build_bank
from fastanchors_core.bank.crew import open_crew
from fastanchors_core.bank.repairing import repair_bank
from fastanchors_core.bank.reports import Audit, Evaluation
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.rule_bank import RuleBank, checked_bank
from fastanchors_core.bank.subject import UNHASHED, Subject
from fastanchors_core.domains.protocol import Domain
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.explainers.evaluating import evaluate_bank
from fastanchors_core.explainers.progress import reporter
from fastanchors_core.models.naming import model_name
from fastanchors_core.models.predictor import Predictor
from fastanchors_core.models.refitting import FitWatch
from fastanchors_core.settings import checked_count, checked_share
from fastanchors_core.workers.pool import Where

Folder: TypeAlias = str | os.PathLike[str] | None


class BankKeeper:
    """One fitted model and its domain. After fitting the model again, make a new explainer.

    Long work takes `n_jobs` (joblib's; -1 uses every core) or `scheduler` (a Dask scheduler's
    address), and neither changes its result. `progress` shows a bar in a terminal, or is a
    function of the work done and its total, which may raise to stop the work.
    """

    def __init__(
        self, model: Any, predict: Predictor, domain: Domain, model_id: str | None
    ) -> None:
        self._watch = FitWatch(model)
        # A model that cannot be hashed gets a name that only this explainer knows, so the banks
        # that it builds are trusted here and nowhere else.
        identity = f"id:{model_id}" if model_id is not None else self._watch.fingerprint
        identity = identity or UNHASHED + secrets.token_hex(16)
        self._watched = Subject(
            domain,
            predict,
            identity,
            model_name(model, model_id),
            self._watch.fingerprint,
            # A subclass may answer in a way of its own.
            is_repeatable="is_repeatable" in vars(type(model)) and model.is_repeatable,
        )
        self._open_banks: WeakKeyDictionary[RuleBank, OpenBank] = WeakKeyDictionary()

    @property
    def _subject(self) -> Subject:
        self._watch.check()
        return self._watched

    def pretrain(
        self,
        inputs: Any = None,
        n: int = 1000,
        *,
        seed: int = 0,
        precision: float = 0.95,
        delta: float = 0.05,
        n_jobs: int = 1,
        scheduler: str | None = None,
        checkpoint: Folder = None,
        progress: bool | Report = True,
    ) -> RuleBank:
        """Build a bank of `n` prototypes, or of every distinct input if there are fewer.

        Finished work is kept in the folder `checkpoint`, from which the same call resumes.
        """
        count, seed = checked_count("n", n, 1), checked_count("seed", seed, 0)
        target = checked_share("precision (τ)", precision, 0.95)
        delta, where = checked_share("delta (δ)", delta, 0.05), Where(n_jobs, scheduler)
        items = self._subject.domain.read_many(inputs)
        if not items:
            raise FastAnchorsError("There are no inputs to build a bank from. Give at least one.")
        with (
            open_crew(self._subject, where, checkpoint) as crew,
            reporter(progress, "Building the bank", "searches") as report,
        ):
            return build_bank(crew, items, count, Recipe(target, delta, seed, len(items), report))

    def refresh(
        self,
        bank: RuleBank,
        *,
        n_jobs: int = 1,
        scheduler: str | None = None,
        checkpoint: Folder = None,
        progress: bool | Report = True,
    ) -> RuleBank:
        """A new bank with the same prototypes, certified anew for this model and data."""
        return self.repair(
            bank, n_jobs=n_jobs, scheduler=scheduler, checkpoint=checkpoint, progress=progress
        )

    def repair(
        self,
        bank: RuleBank,
        *,
        drop: Iterable[int] = (),
        add: Any = (),
        n_jobs: int = 1,
        scheduler: str | None = None,
        checkpoint: Folder = None,
        progress: bool | Report = True,
    ) -> RuleBank:
        """`refresh`, without the prototypes numbered in `drop`, and with the inputs in `add`."""
        opened, where = self._open(bank), Where(n_jobs, scheduler)
        numbers, items = _prototype_numbers(drop, len(bank)), self._read_all(add)
        with (
            open_crew(self._subject, where, checkpoint) as crew,
            reporter(progress, "Certifying the bank", "searches") as report,
        ):
            return repair_bank(crew, opened, numbers, items, report)

    def evaluate(
        self,
        bank: RuleBank,
        inputs: Any,
        *,
        searches: int | None = None,
        seed: int = 0,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | Report = True,
    ) -> Evaluation:
        """Where the bank helps on held-out inputs, and where it fails.

        Every input is routed to its prototype. A random `searches` of them (100, or 8 with a slow
        model) are explained with and without the bank.
        """
        opened, where = self._open(bank), Where(n_jobs, scheduler)
        count = None if searches is None else checked_count("searches", searches, 0)
        items, seed = self._read_all(inputs), checked_count("seed", seed, 0)
        with reporter(progress, "Evaluating the bank", "steps") as report:
            return evaluate_bank(self._subject, bank, opened, items, count, seed, where, report)

    def audit(
        self,
        bank: RuleBank,
        *,
        samples: int | None = None,
        seed: int = 0,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | Report = True,
    ) -> Audit:
        """Measure every rule on this model, on `samples` each (1,000, or 100 with a slow model)."""
        mismatch, where = self.bank_mismatch(bank), Where(n_jobs, scheduler)
        count = None if samples is None else checked_count("samples", samples, 1)
        seed = checked_count("seed", seed, 0)
        with reporter(progress, "Auditing the bank", "rules") as report:
            return audit_bank(self._subject, bank, mismatch, count, seed, where, report)

    def bank_mismatch(self, bank: RuleBank) -> str | None:
        """Why the bank's certificates do not hold for this model and data, or None if they do."""
        self._subject.check_unchanged()
        return self._open(bank).mismatch

    def _read_all(self, xs: Any) -> list[Any]:
        if xs is None:
            raise FastAnchorsError("Expected a collection of inputs, but got None.")
        return self._subject.domain.read_many(xs)

    def _open(self, given: object) -> OpenBank:
        bank = checked_bank(given)
        if bank not in self._open_banks:
            self._open_banks[bank] = OpenBank(bank, self._subject)
        return self._open_banks[bank]


def _prototype_numbers(given: object, count: int) -> set[int]:
    if not isinstance(given, Iterable):
        raise FastAnchorsError(f"drop is {brief(given)}, but must be a list of prototype numbers.")
    numbers = {checked_count("A prototype to drop", number, 0) for number in given}
    if numbers and max(numbers) >= count:
        raise FastAnchorsError(
            f"There is no prototype {max(numbers)} to drop. They are numbered 0 to {count - 1}."
        )
    return numbers
