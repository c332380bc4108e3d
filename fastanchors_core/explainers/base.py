"""What every anchor explainer can do, whatever its inputs."""

import os
import secrets
import threading
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Any, TextIO, TypedDict, Unpack, overload
from weakref import WeakKeyDictionary

import numpy as np

from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.domains.protocol import Domain
from fastanchors_core.domains.subject import UNHASHED, Subject
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.explainers.banks import WithBanks
from fastanchors_core.explainers.rule_bank import RuleBank, checked_bank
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
from fastanchors_core.settings import (
    Settings,
    checked_count,
)
from fastanchors_core.support.frames import row_count
from fastanchors_core.support.progress import reporter
from fastanchors_core.types import (
    EffortLevel,
    Label,
    Method,
    NeighbourhoodChoice,
    ProgressCallback,
)
from fastanchors_core.workers.pool import Workers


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


class Explainer(WithBanks):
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
        self._open_banks = WeakKeyDictionary()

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
        `reuse` (True: use a bank only as far as it saves time; False: always borrow and search),
        the limits `max_samples`, `max_seconds` and `max_conditions`, and `beam_width` (1; not for
        "fast"). For a table, `reasons` and `recourse` add those to the result.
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

        In a table, rules found for earlier rows serve those past the 64th, unless `reuse` is False.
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

    def _own_inputs(self, xs: Any, ids: Any) -> Any:
        """Without the column of ids, if that is no input."""
        return xs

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
        return settings, None if bank is None or self._is_idle(bank, settings) else self._open(bank)

    def _is_idle(self, bank: RuleBank, settings: Settings) -> bool:
        """Embedding a text or a picture takes time, and a borrowed rule saves `fast` little."""
        subject, made = self._subject, checked_bank(bank).provenance
        is_passed_over = settings.method == "fast" and settings.reuse and subject.masked
        if not is_passed_over or made.domain != subject.domain.name:
            return False
        subject.domain.from_records([], made.signature)  # refuses a bank of another encoder
        return True


def _result_of(events: Events) -> Explanation:
    (result,) = deque(events, maxlen=1)
    assert isinstance(result, Explanation)
    return result


def class_names_of(explainer: Explainer) -> dict[Any, str]:
    """What results call each of the model's own labels, if the user gave names."""
    return explainer._subject.predict.class_names or {}
