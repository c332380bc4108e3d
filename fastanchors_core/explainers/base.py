"""What every anchor explainer can do, whatever its inputs."""

import secrets
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypedDict, Unpack
from weakref import WeakKeyDictionary

import numpy as np
from tqdm.auto import tqdm

from fastanchors_core.bank.building import Recipe, Report, build_bank, refresh_bank
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.bank.subject import Subject
from fastanchors_core.domains.protocol import Domain
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.explainers.measuring import measure_rule
from fastanchors_core.explainers.pipeline import Events, explanation_events
from fastanchors_core.models.predictor import Predictor
from fastanchors_core.models.refitting import FitWatch
from fastanchors_core.results import Explanation, Measurement
from fastanchors_core.settings import Settings, checked_count, checked_share
from fastanchors_core.types import Label, Method


class Options(TypedDict, total=False):
    """The keyword options of `explain`. `Settings` holds their defaults."""

    method: Method
    precision: float
    delta: float
    seed: int
    reuse: bool
    max_samples: int | None
    max_seconds: float | None
    max_conditions: int | None
    beam_width: int


class Explainer:
    """Explains one fitted model. After fitting the model again, make a new explainer."""

    def __init__(
        self, model: Any, predict: Predictor, domain: Domain, model_id: str | None
    ) -> None:
        self._watch = FitWatch(model)
        # A model that cannot be hashed gets a name that only this explainer knows, so the banks
        # that it builds are trusted here and nowhere else.
        identity = f"id:{model_id}" if model_id is not None else self._watch.fingerprint
        self._watched = Subject(domain, predict, identity or f"unhashed:{secrets.token_hex(16)}")
        self._open_banks: WeakKeyDictionary[RuleBank, OpenBank] = WeakKeyDictionary()

    @property
    def _subject(self) -> Subject:
        self._watch.check()
        return self._watched

    def explain(
        self, x: Any, bank: RuleBank | None = None, **options: Unpack[Options]
    ) -> Explanation:
        """The widest rule found under which the model keeps its prediction for `x`.

        Options: `method` ("fast", "paper" or "vanilla"), `precision` (τ, 0.95), `delta` (δ, 0.05),
        `seed` (0), `reuse` (True: return a stored certified rule that covers `x`), the limits
        `max_samples`, `max_seconds` and `max_conditions`, and `beam_width` (1; not for "fast").
        """
        return _result_of(self.stream(x, bank, **options))

    def explain_many(
        self, xs: Any, bank: RuleBank | None = None, **options: Unpack[Options]
    ) -> list[Explanation]:
        """What `explain` gives for each input. The limits apply to each on its own."""
        settings, opened = self._prepare(bank, options)
        return [
            _result_of(explanation_events(self._subject, item, opened, settings, None))
            for item in self._read_all(xs)
        ]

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

    def pretrain(
        self,
        inputs: Any = None,
        n: int = 1000,
        *,
        seed: int = 0,
        precision: float = 0.95,
        delta: float = 0.05,
        n_jobs: int = 1,
        progress: bool | Report = True,
    ) -> RuleBank:
        """Build a bank of `n` prototypes, or of every distinct input if there are fewer.

        `n_jobs` is joblib's (-1 uses every core) and never changes the bank. `progress` shows a
        bar in a terminal, or is a function of the searches done and their total.
        """
        count, seed = checked_count("n", n, 1), checked_count("seed", seed, 0)
        target = checked_share("precision (τ)", precision, 0.95)
        delta = checked_share("delta (δ)", delta, 0.05)
        items = self._subject.domain.read_many(inputs)
        if not items:
            raise FastAnchorsError("There are no inputs to build a bank from. Give at least one.")
        with _reporter(progress, "Building the bank") as report:
            recipe = Recipe(target, delta, seed, _checked_workers(n_jobs), report)
            return build_bank(self._subject, items, count, recipe)

    def refresh(
        self, bank: RuleBank, *, n_jobs: int = 1, progress: bool | Report = True
    ) -> RuleBank:
        """A new bank with the same prototypes, certified anew for this model and data."""
        opened = self._open(bank)
        made, workers = opened.provenance, _checked_workers(n_jobs)
        with _reporter(progress, "Refreshing the bank") as report:
            recipe = Recipe(made.target, made.delta, made.seed, workers, report, made.refreshes + 1)
            return refresh_bank(self._subject, opened, recipe)

    def bank_mismatch(self, bank: RuleBank) -> str | None:
        """Why the bank's certificates do not hold for this model and data, or None if they do."""
        self._watch.check()
        return self._open(bank).mismatch

    def _read_all(self, xs: Any) -> list[Any]:
        if xs is None:
            raise FastAnchorsError("Expected a collection of inputs, but got None.")
        return self._subject.domain.read_many(xs)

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

    def _open(self, bank: object) -> OpenBank:
        if not isinstance(bank, RuleBank):
            raise FastAnchorsError(
                f"bank is {brief(bank)}, but must be a RuleBank. Open a file with RuleBank.load."
            )
        if bank not in self._open_banks:
            self._open_banks[bank] = OpenBank(bank, self._subject)
        return self._open_banks[bank]


def _result_of(events: Events) -> Explanation:
    (result,) = deque(events, maxlen=1)
    assert isinstance(result, Explanation)
    return result


def _checked_workers(n_jobs: object) -> int:
    return (
        -1
        if n_jobs == -1
        else checked_count("The number of jobs (n_jobs; -1 for every core)", n_jobs, 1)
    )


@contextmanager
def _reporter(progress: bool | Report, title: str) -> Iterator[Report]:
    if callable(progress):
        yield progress
        return
    with tqdm(desc=title, unit=" searches", disable=None if progress else True) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report
