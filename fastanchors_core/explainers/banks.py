"""What every explainer can do with a bank: build, extend, repair, evaluate and audit it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from fastanchors_core.bank.build import BuildSettings
from fastanchors_core.bank.contents import Contents, Provenance
from fastanchors_core.bank.growing import build_bank, extend_bank
from fastanchors_core.bank.repair import repair_bank
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.runner import open_runner
from fastanchors_core.domains.subject import Subject
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.explainers.rule_bank import RuleBank, checked_bank
from fastanchors_core.inspection.audit import audit_bank
from fastanchors_core.inspection.evaluation import evaluate_bank
from fastanchors_core.inspection.reports import Audit, Evaluation
from fastanchors_core.search.driver import Stopwatch
from fastanchors_core.settings import (
    NEIGHBOURHOODS,
    Settings,
    check_choice,
    checked_count,
    checked_share,
)
from fastanchors_core.support.frames import as_pandas
from fastanchors_core.support.progress import reporter
from fastanchors_core.types import (
    NeighbourhoodChoice,
    ProgressCallback,
)
from fastanchors_core.workers.pool import Workers

Folder: TypeAlias = str | os.PathLike[str] | None


class WithBanks(ABC):
    """A part of `Explainer`, which describes the options of long work."""

    _open_banks: WeakKeyDictionary[RuleBank, OpenBank]

    @property
    @abstractmethod
    def _subject(self) -> Subject:
        """The model and its domain."""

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
        progress: bool | ProgressCallback = True,
        interim: Callable[[RuleBank], object] | None = None,
    ) -> RuleBank:
        """Build a bank of `n` prototypes, or of every distinct input if there are fewer.

        Finished work is kept in the folder `checkpoint`, from which the same call resumes. For a
        table, `interim` is called now and then with the bank so far, which is ready for use.
        """
        if interim is not None and not callable(interim):
            raise FastAnchorsError(f"interim is {brief(interim)}, but must be a function.")
        count, seed = checked_count("n", n, 1), checked_count("seed", seed, 0)
        target = checked_share("precision (τ)", precision, 0.95)
        delta, workers = checked_share("delta (δ)", delta, 0.05), Workers(n_jobs, scheduler)
        items = self._subject.domain.read_many(as_pandas(inputs))
        if not items:
            raise FastAnchorsError("There are no inputs to build a bank from. Give at least one.")
        with (
            open_runner(self._subject, workers, checkpoint) as runner,
            reporter(progress, "Building the bank", "searches") as report,
        ):
            settings = BuildSettings(target, delta, seed, len(items), report)
            tell = None if interim is None else lambda so_far: interim(_bank(so_far))
            return _bank(build_bank(runner, items, count, settings, tell))

    def extend(
        self,
        bank: RuleBank | None,
        inputs: Any,
        *,
        neighbourhood: NeighbourhoodChoice = "auto",
        precision: float | None = None,
        delta: float | None = None,
        n_jobs: int = 1,
        scheduler: str | None = None,
        checkpoint: Folder = None,
        progress: bool | ProgressCallback = True,
    ) -> RuleBank:
        """A new bank that has also learnt from these inputs. `bank` may be None.

        A table's bank gains rules for the rows that it does not serve in this `neighbourhood`.
        `precision` and `delta` are those of the bank, or else 0.95 and 0.05.
        """
        self._check_neighbourhood(neighbourhood)
        made = None if bank is None else self._extendable(bank)
        goal = _goal(made, precision, delta)
        if not (items := self._read_all(inputs)):
            raise FastAnchorsError("There are no inputs to learn from. Give at least one.")
        with (
            open_runner(self._subject, Workers(n_jobs, scheduler), checkpoint) as runner,
            reporter(progress, "Extending the bank", "searches") as report,
        ):
            old = None if bank is None else self._open(bank)
            # In format 1 no δ is left. Under another split, the rules on real rows are void.
            if (
                old
                and old.reuses_rules
                and (old.provenance.searches is None or not old.is_same_split)
            ):
                old = self._open(_bank(repair_bank(runner, old, (), (), report)))
                runner.clock = Stopwatch()
            settings = BuildSettings(*goal, Settings.seed, len(items), report)
            if old:
                made = old.provenance
                inputs = made.inputs + len(items)
                settings = replace(
                    settings, seed=made.seed, refreshes=made.refreshes, inputs=inputs
                )
            return _bank(extend_bank(runner, old, items, neighbourhood, settings))

    def _extendable(self, bank: RuleBank) -> Provenance:
        cause, made = self.bank_mismatch(bank), bank.provenance
        if made.signature.get("units") != self._subject.domain.signature.get("units"):
            cause = cause or "it was built with other units"
        if cause:
            raise FastAnchorsError(
                f"This bank cannot be extended here, because {cause}. Refresh it for this model "
                "and data first, or start a new one."
            )
        return made

    def refresh(
        self,
        bank: RuleBank,
        *,
        n_jobs: int = 1,
        scheduler: str | None = None,
        checkpoint: Folder = None,
        progress: bool | ProgressCallback = True,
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
        progress: bool | ProgressCallback = True,
    ) -> RuleBank:
        """`refresh`, without the prototypes numbered in `drop`, and with the inputs in `add`."""
        opened, workers = self._open(bank), Workers(n_jobs, scheduler)
        numbers, items = _prototype_numbers(drop, len(bank)), self._read_all(add)
        with (
            open_runner(self._subject, workers, checkpoint) as runner,
            reporter(progress, "Certifying the bank", "searches") as report,
        ):
            return _bank(repair_bank(runner, opened, numbers, items, report))

    def evaluate(
        self,
        bank: RuleBank,
        inputs: Any,
        *,
        searches: int | None = None,
        neighbourhood: NeighbourhoodChoice = "auto",
        seed: int = 0,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | ProgressCallback = True,
    ) -> Evaluation:
        """Where the bank helps on held-out inputs, and where it fails.

        Every input is routed to its prototype. A random `searches` of them (100, or 8 with a slow
        model) are explained with and without the bank.
        """
        opened, workers = self._open(bank), Workers(n_jobs, scheduler)
        count = None if searches is None else checked_count("searches", searches, 0)
        items, seed = self._read_all(inputs), checked_count("seed", seed, 0)
        self._check_neighbourhood(neighbourhood)
        made = bank.provenance
        settings = Settings(
            neighbourhood=neighbourhood,
            precision=made.target,
            delta=made.delta,
            seed=seed,
            reuse=opened.reuses_rules,  # or a text's or a picture's bank would be passed over
        )
        with reporter(progress, "Evaluating the bank", "steps") as report:
            return evaluate_bank(
                self._subject, bank, opened, items, count, settings, workers, report
            )

    def audit(
        self,
        bank: RuleBank,
        *,
        samples: int | None = None,
        seed: int = 0,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | ProgressCallback = True,
    ) -> Audit:
        """Measure every rule on this model, on `samples` each (1,000, or 100 with a slow model)."""
        mismatch, workers = self.bank_mismatch(bank), Workers(n_jobs, scheduler)
        count = None if samples is None else checked_count("samples", samples, 1)
        seed = checked_count("seed", seed, 0)
        with reporter(progress, "Auditing the bank", "rules") as report:
            return audit_bank(self._subject, bank, mismatch, count, seed, workers, report)

    def bank_mismatch(self, bank: RuleBank) -> str | None:
        """Why the bank's certificates do not hold for this model and data, or None if they do."""
        self._subject.check_unchanged()
        return self._open(bank).mismatch

    def _check_neighbourhood(self, choice: str) -> None:
        check_choice("neighbourhood", choice, NEIGHBOURHOODS)
        if choice != "auto" and not self._subject.reusable:
            raise FastAnchorsError(f"The neighbourhood {choice!r} is for tables. Leave it out.")

    def _read_all(self, xs: Any) -> list[Any]:
        if xs is None:
            raise FastAnchorsError("Expected a collection of inputs, but got None.")
        return self._subject.domain.read_many(as_pandas(xs))

    def _open(self, given: object) -> OpenBank:
        bank = checked_bank(given)
        if bank not in self._open_banks:
            self._open_banks[bank] = OpenBank(bank, self._subject)
        return self._open_banks[bank]


def _bank(contents: Contents) -> RuleBank:
    return RuleBank(**vars(contents))


def _goal(made: Provenance | None, precision: object, delta: object) -> tuple[float, float]:
    """τ and δ, which must be those of the bank if there is one."""
    own = (made.target, made.delta) if made else (Settings.precision, Settings.delta)
    goal = (
        own[0] if precision is None else checked_share("precision (τ)", precision, 0.95),
        own[1] if delta is None else checked_share("delta (δ)", delta, 0.05),
    )
    if made and goal != own:
        raise FastAnchorsError(
            f"This bank is certified at τ = {own[0]:g} and δ = {own[1]:g}, and grows at the same. "
            "Leave precision and delta out, or start a new one."
        )
    return goal


def _prototype_numbers(given: object, count: int) -> set[int]:
    if not isinstance(given, Iterable):
        raise FastAnchorsError(f"drop is {brief(given)}, but must be a list of prototype numbers.")
    numbers = {checked_count("A prototype to drop", number, 0) for number in given}
    if numbers and max(numbers) >= count:
        raise FastAnchorsError(
            f"There is no prototype {max(numbers)} to drop. They are numbered 0 to {count - 1}."
        )
    return numbers
