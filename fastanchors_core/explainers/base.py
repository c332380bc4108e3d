"""What every anchor explainer can do, whatever its inputs."""

import os
import threading
from collections import deque
from collections.abc import Generator, Iterable, Sized
from contextlib import closing
from typing import Any, TextIO, TypedDict, Unpack, overload

import numpy as np

from fastanchors_core.bank.building import Report
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.explainers.banking import BankKeeper
from fastanchors_core.explainers.many import Lane, explain_all, line_keys, only_results, read_lazily
from fastanchors_core.explainers.measuring import measure_rule
from fastanchors_core.explainers.pipeline import Events, explanation_events
from fastanchors_core.explainers.progress import reporter
from fastanchors_core.explainers.writing import Job, Result, write_results
from fastanchors_core.results import Explanation, Measurement
from fastanchors_core.settings import Settings, checked_count
from fastanchors_core.types import EffortLevel, Label, Method
from fastanchors_core.workers.pool import Where


class Options(TypedDict, total=False):
    """The keyword options of `explain`. `Settings` holds their defaults."""

    method: Method
    precision: float
    delta: float
    effort: EffortLevel
    seed: int
    reuse: bool
    max_samples: int | None
    max_seconds: float | None
    max_conditions: int | None
    beam_width: int


class Explainer(BankKeeper):
    """Explains one fitted model."""

    def explain(
        self, x: Any, bank: RuleBank | None = None, **options: Unpack[Options]
    ) -> Explanation:
        """The widest rule found under which the model keeps its prediction for `x`.

        Options: `method` ("fast", "paper" or "vanilla"), `precision` (τ, 0.95), `delta` (δ, 0.05),
        `effort` ("low", "medium" or "high": how much "fast" spends on a wider rule), `seed` (0),
        `reuse` (True: return a stored certified rule that covers `x`), the limits `max_samples`,
        `max_seconds` and `max_conditions`, and `beam_width` (1; not for "fast").
        """
        return _result_of(self.stream(x, bank, **options))

    @overload
    def explain_many(
        self,
        xs: Any,
        bank: RuleBank | None = None,
        *,
        out: None = None,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | Report = False,
        **options: Unpack[Options],
    ) -> list[Explanation]: ...

    @overload
    def explain_many(
        self,
        xs: Any,
        bank: RuleBank | None = None,
        *,
        out: str | os.PathLike[str] | TextIO,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | Report = False,
        **options: Unpack[Options],
    ) -> int: ...

    def explain_many(
        self,
        xs: Any,
        bank: RuleBank | None = None,
        *,
        out: str | os.PathLike[str] | TextIO | None = None,
        n_jobs: int = 1,
        scheduler: str | None = None,
        progress: bool | Report = False,
        **options: Unpack[Options],
    ) -> list[Explanation] | int:
        """What `explain` gives for each input, from shared model calls. Limits apply to each.

        With `out`, a .csv or .jsonl path, results are written as they come and are not kept. It
        then returns how many inputs were explained; one that fails gets a line too. If it is cut
        short, the same call resumes.
        """
        settings, opened = self._prepare(bank, options)
        subject, where = self._subject, Where(n_jobs, scheduler)
        items = self._read_all(xs) if out is None else read_lazily(subject.domain, xs)
        total = len(xs) if isinstance(xs, Sized) else 0
        with reporter(progress, "Explaining", "inputs") as report:
            lane = Lane(opened, settings)

            def explain(some: Iterable[Any], done: int) -> Generator[Result, None, None]:
                return explain_all(subject, lane, some, where, lambda n: report(done + n, total))

            if out is not None:
                job = Job(iter(items), explain, line_keys(subject, lane), subject.is_recognisable)
                return write_results(job, out)
            with closing(explain(items, 0)) as results:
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
        samples: int = 2000,
        seed: int = 0,
        progress: Report | None = None,
    ) -> Measurement:
        """How often any rule keeps the prediction for `x`, on fresh samples, and its coverage.

        With a slow model, `progress` is called now and then with the samples done and their total.
        """
        domain = self._subject.domain
        count = checked_count("samples", samples, 1)
        # A stream of its own, so that the samples that chose a rule never measure it.
        rng = np.random.default_rng([checked_count("seed", seed, 0), 0, 1])
        item, rule = domain.read(x), domain.read_conditions(conditions)
        return measure_rule(self._subject, item, rule, count, rng, progress)

    def predict(self, xs: Any) -> list[Label]:
        """The model's label for each input, as explanations name it."""
        return self._subject.labels(self._read_all(xs))

    def _prepare(self, bank: RuleBank | None, options: Options) -> tuple[Settings, OpenBank | None]:
        if unknown := sorted(options.keys() - Options.__annotations__.keys()):
            raise FastAnchorsError(
                f"There is no option {unknown[0]!r}. "
                f"The options are {', '.join(Options.__annotations__)}."
            )
        settings = Settings(**options)
        if bank is None and settings.method == "paper":
            raise FastAnchorsError(
                "method='paper' starts from a bank's rule. Pass bank=, or use 'fast' or 'vanilla'."
            )
        return settings, None if bank is None else self._open(bank)


def _result_of(events: Events) -> Explanation:
    (result,) = deque(events, maxlen=1)
    assert isinstance(result, Explanation)
    return result
