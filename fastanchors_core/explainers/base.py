"""What every anchor explainer can do, whatever its inputs."""

import os
import secrets
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, TextIO, TypeAlias, TypedDict, Unpack, overload
from weakref import WeakKeyDictionary

import numpy as np
from tqdm.auto import tqdm

from fastanchors_core.bank.build import BuildSettings
from fastanchors_core.bank.contents import Contents, Provenance
from fastanchors_core.bank.growing import build_bank, extend_bank
from fastanchors_core.bank.repair import repair_bank
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.runner import open_runner
from fastanchors_core.domains.protocol import Domain
from fastanchors_core.domains.subject import UNHASHED, Subject
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.explainers.rule_bank import RuleBank, checked_bank
from fastanchors_core.inspection.audit import audit_bank
from fastanchors_core.inspection.evaluation import evaluate_bank
from fastanchors_core.inspection.reports import Audit, Evaluation
from fastanchors_core.models.identity import FitWatch, model_name
from fastanchors_core.models.predictor import Predictor
from fastanchors_core.models.thresholded import cut_off_of
from fastanchors_core.pipeline.batch import (
    BatchRequest,
    explain_all,
    line_keys,
    only_results,
    read_lazily,
)
from fastanchors_core.pipeline.measure import count_on_real_rows, measure_rule
from fastanchors_core.pipeline.result_lines import Result, ids_of
from fastanchors_core.pipeline.results_file import ResultsJob, write_results
from fastanchors_core.pipeline.single import Events, explanation_events
from fastanchors_core.results import Explanation, Measurement, ShortRule, Summary
from fastanchors_core.search.driver import Stopwatch
from fastanchors_core.settings import (
    NEIGHBOURHOODS,
    Settings,
    check_choice,
    checked_count,
    checked_share,
)
from fastanchors_core.support.frames import as_pandas, row_count
from fastanchors_core.types import (
    EffortLevel,
    Label,
    Method,
    NeighbourhoodChoice,
    ProgressCallback,
)
from fastanchors_core.workers.pool import Workers

Folder: TypeAlias = str | os.PathLike[str] | None


class Options(TypedDict, total=False):
    """The keyword options of `explain`. `Settings` holds their defaults."""

    method: Method
    neighbourhood: NeighbourhoodChoice
    precision: float
    delta: float
    effort: EffortLevel
    seed: int
    reuse: bool
    max_samples: int | None
    max_seconds: float | None
    max_conditions: int | None
    beam_width: int
    reasons: bool
    recourse: bool


class Explainer:
    """Explains one fitted model. After fitting the model again, make a new explainer.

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
        name = model_name(model, model_id)
        if cut_off := cut_off_of(model):
            label, threshold = cut_off
            name += f", with a cut-off of {threshold:g} for {predict.renamed.get(label, label)}"
            identity += "" if model_id is None else f" {label!r} above {threshold!r}"
        self._watched = Subject(
            domain,
            predict,
            identity,
            name,
            self._watch.fingerprint,
            # A subclass may answer in a way of its own.
            is_repeatable="is_repeatable" in vars(type(model)) and model.is_repeatable,
        )
        self._open_banks: WeakKeyDictionary[RuleBank, OpenBank] = WeakKeyDictionary()

    def __getstate__(self) -> dict[str, Any]:
        self._watch.check()
        return vars(self) | {"_open_banks": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _open_banks=WeakKeyDictionary())

    @property
    def _subject(self) -> Subject:
        self._watch.check()
        return self._watched

    def explain(
        self, x: Any, bank: RuleBank | None = None, **options: Unpack[Options]
    ) -> Explanation:
        """The widest rule found under which the model keeps its prediction for `x`.

        Options: `method` ("fast", "paper" or "vanilla"), for tables `neighbourhood` ("auto", "real"
        or "overwritten"), `precision` (τ, 0.95), `delta` (δ, 0.05),
        `effort` ("low", "medium" or "high": how much "fast" spends on a wider rule), `seed` (0),
        `reuse` (True: return a stored certified rule that covers `x`), the limits `max_samples`,
        `max_seconds` and `max_conditions`, and `beam_width` (1; not for "fast"). For a table,
        `reasons` and `recourse` add those to the result.
        """
        return _result_of(self.stream(x, bank, **options))

    @overload
    def explain_many(
        self,
        xs: Any,
        bank: RuleBank | None = None,
        *,
        out: None = None,
        ids: Any = None,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | ProgressCallback = False,
        **options: Unpack[Options],
    ) -> list[Explanation]: ...

    @overload
    def explain_many(
        self,
        xs: Any,
        bank: RuleBank | None = None,
        *,
        out: str | os.PathLike[str] | TextIO,
        ids: Any = None,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | ProgressCallback = False,
        **options: Unpack[Options],
    ) -> Summary: ...

    def explain_many(
        self,
        xs: Any,
        bank: RuleBank | None = None,
        *,
        out: str | os.PathLike[str] | TextIO | None = None,
        ids: Any = None,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | ProgressCallback = False,
        **options: Unpack[Options],
    ) -> list[Explanation] | Summary:
        """An explanation for each input, from shared model calls. Limits apply to each.

        In a table, rules found for earlier rows serve later ones, unless `reuse` is False.
        With `out`, a .csv, .jsonl or .parquet path, results are written as they come and are not
        kept. It then returns how many inputs were explained; one that fails gets a line too. If it
        is cut short, the same call resumes. Each line has an id: from `ids`, a list or the name of
        a column, or else the index of `xs`.
        """
        settings, opened = self._prepare(bank, options)
        subject, workers = self._subject, Workers(n_jobs, scheduler)
        if ids is not None and out is None:
            raise FastAnchorsError("ids are for the lines of a file. Give out=, or leave them out.")
        named = int if out is None else ids_of(xs, ids, subject.domain.name == "image")
        total, xs = row_count(xs) or 0, self._own_inputs(xs, ids)
        items = self._read_all(xs) if out is None else read_lazily(subject.domain, xs)
        with reporter(progress, "Explaining", "inputs") as report:
            request = BatchRequest(opened, settings)

            lessons = request.new_lessons(subject)

            def explain(
                some: Iterable[tuple[int, Any]], done: int
            ) -> Generator[Result, None, None]:
                return explain_all(
                    subject, request, some, lessons, workers, lambda n: report(done + n, total)
                )

            if out is not None:
                keys, is_known = line_keys(subject, request), subject.is_recognisable
                return write_results(
                    ResultsJob(iter(items), explain, keys, is_known, named, lessons), out
                )
            with closing(explain(enumerate(items), 0)) as results:
                return list(only_results(results))

    def stream(
        self,
        x: Any,
        bank: RuleBank | None = None,
        *,
        cancel: threading.Event | None = None,
        **options: Unpack[Options],
    ) -> Events:
        """`explain`, step by step: Borrowed, Step and Progress events, and last the Explanation.

        Closing the stream ends the work. Setting `cancel` ends it with the best rule so far.
        """
        settings, opened = self._prepare(bank, options)
        if cancel is not None and not isinstance(cancel, threading.Event):
            raise FastAnchorsError(f"cancel is {brief(cancel)}, but must be a threading.Event.")
        return explanation_events(self._subject, x, opened, settings, cancel)

    def measure(
        self,
        x: Any,
        conditions: Any,
        *,
        neighbourhood: NeighbourhoodChoice = "auto",
        samples: int = 2000,
        seed: int = 0,
        progress: ProgressCallback | None = None,
    ) -> Measurement:
        """How often any rule keeps the prediction for `x`, on fresh samples, and its coverage.

        The rule is conditions, a result or a short rule. For a table, "auto" is the rule's own
        neighbourhood, and overwritten rows for bare conditions.
        With a slow model, `progress` is called now and then with the samples done and their total.
        """
        domain = self._subject.domain
        count = checked_count("samples", samples, 1)
        # A stream of its own, so that the samples that chose a rule never measure it.
        rng = np.random.default_rng([checked_count("seed", seed, 0), 0, 1])
        self._check_neighbourhood(neighbourhood)
        if isinstance(conditions, Explanation | ShortRule):
            if conditions.is_on_real_rows and neighbourhood == "auto":
                neighbourhood = "real"
            conditions = conditions.conditions
        item, rule = domain.read(x), domain.read_conditions(conditions)
        if neighbourhood == "real" and isinstance(domain, TabularDomain):
            return count_on_real_rows(self._subject, domain, item, rule)
        return measure_rule(self._subject, item, rule, count, rng, progress)

    def predict(self, xs: Any) -> list[Label]:
        """The model's label for each input, as explanations name it."""
        return self._subject.labels(self._read_all(xs))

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
            neighbourhood=neighbourhood, precision=made.target, delta=made.delta, seed=seed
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

    def _own_inputs(self, xs: Any, ids: Any) -> Any:
        """Without the column of ids, if that is no input."""
        return xs

    def _read_all(self, xs: Any) -> list[Any]:
        if xs is None:
            raise FastAnchorsError("Expected a collection of inputs, but got None.")
        return self._subject.domain.read_many(as_pandas(xs))

    def _open(self, given: object) -> OpenBank:
        bank = checked_bank(given)
        if bank not in self._open_banks:
            self._open_banks[bank] = OpenBank(bank, self._subject)
        return self._open_banks[bank]

    def _prepare(self, bank: RuleBank | None, options: Options) -> tuple[Settings, OpenBank | None]:
        if unknown := sorted(options.keys() - Options.__annotations__.keys()):
            raise FastAnchorsError(
                f"There is no option {unknown[0]!r}. "
                f"The options are {', '.join(Options.__annotations__)}."
            )
        settings = Settings(**options)
        self._check_neighbourhood(settings.neighbourhood)
        if (settings.reasons or settings.recourse) and not self._subject.reusable:
            raise FastAnchorsError("Reasons and recourse are for tables. Leave them out.")
        if bank is None and settings.method == "paper":
            raise FastAnchorsError(
                "method='paper' starts from a bank's rule. Pass bank=, or use 'fast' or 'vanilla'."
            )
        return settings, None if bank is None else self._open(bank)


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


def _result_of(events: Events) -> Explanation:
    (result,) = deque(events, maxlen=1)
    assert isinstance(result, Explanation)
    return result


def _prototype_numbers(given: object, count: int) -> set[int]:
    if not isinstance(given, Iterable):
        raise FastAnchorsError(f"drop is {brief(given)}, but must be a list of prototype numbers.")
    numbers = {checked_count("A prototype to drop", number, 0) for number in given}
    if numbers and max(numbers) >= count:
        raise FastAnchorsError(
            f"There is no prototype {max(numbers)} to drop. They are numbered 0 to {count - 1}."
        )
    return numbers


@contextmanager
def reporter(
    progress: bool | ProgressCallback, title: str, unit: str
) -> Iterator[ProgressCallback]:
    """The user's own function, a bar in a terminal, or nothing. A total of 0 is unknown."""
    if callable(progress):
        yield progress
        return
    with tqdm(desc=title, unit=f" {unit}", disable=None if progress else True) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report


def class_names_of(explainer: Explainer) -> dict[Any, str]:
    """What results call each of the model's own labels, if the user gave names."""
    return explainer._subject.predict.class_names or {}
