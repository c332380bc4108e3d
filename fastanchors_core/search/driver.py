"""Runs a search, and turns its samples into questions for the model."""

import threading
import time
from collections.abc import Callable, Generator
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastanchors_core.errors import UnreliableModelError
from fastanchors_core.events import Progress, Step
from fastanchors_core.search.neighbourhood import UNKNOWN, Samples
from fastanchors_core.search.state import Outcome, Search, SearchState
from fastanchors_core.types import BoolArray, Conditions, IntArray, Label

# Repeats cost no evaluation, so without this cap a search could draw for ever.
MAX_DRAWS = 5_000_000
# The clock is read between model calls, so calls stay small under a time limit.
TIMED_BATCH = 512
LARGEST_BATCH = 8192
_SAMPLES_PER_REPEAT = 32

ANSWERS_AT_RANDOM = (
    "The model answers at random, or has changed: asked again about the same input, it gave "
    "another answer. Fix its seed, or switch off dropout and sampling, and make a new explainer."
)


class Stopwatch:
    """It runs from when it is made."""

    def __init__(self) -> None:
        self._counted = 0.0
        self._since: float | None = time.perf_counter()

    @property
    def seconds(self) -> float:
        """The time so far."""
        return self._counted + (0 if self._since is None else time.perf_counter() - self._since)

    def pause(self) -> None:
        """Stop counting."""
        self._counted, self._since = self.seconds, None

    def resume(self) -> None:
        """Count again."""
        self._counted, self._since = self.seconds, time.perf_counter()

    def add(self, seconds: float) -> None:
        """Count work that was done elsewhere."""
        self._counted += seconds


@dataclass
class Meter:
    """One explanation's budget, and what it has spent."""

    max_samples: int | None = None
    max_seconds: float | None = None
    cancel: threading.Event | None = None
    largest_batch: int | None = None
    samples: int = 0
    model_calls: int = 0
    draws: int = 0
    clock: Stopwatch = field(default_factory=Stopwatch)

    @property
    def seconds(self) -> float:
        """Time spent working."""
        return self.clock.seconds

    def count_call(self, samples: int) -> None:
        """Record one model call."""
        self.samples += samples
        self.model_calls += 1

    def next_batch_size(self) -> int:
        """How many inputs the next model call may take."""
        size = LARGEST_BATCH if self.max_seconds is None else TIMED_BATCH
        size = min(size, self.largest_batch or size)
        return size if self.max_samples is None else min(size, self.max_samples - self.samples)

    def reason_to_stop(self) -> str | None:
        """Why no more work may be done, if so."""
        if self.cancel is not None and self.cancel.is_set():
            return "The search was cancelled."
        if self.max_samples is not None and self.samples >= self.max_samples:
            return f"The budget of {self.max_samples:,} model evaluations is used up."
        if self.max_seconds is not None and self.seconds >= self.max_seconds:
            return f"The budget of {self.max_seconds:g} seconds is used up."
        if self.draws >= MAX_DRAWS:
            return f"The limit of {MAX_DRAWS:,} draws is reached. Lower the target precision."
        return None


@dataclass(frozen=True)
class Question:
    """A batch for the model, and the meter that it counts on. The answer is a label per input."""

    inputs: Any
    meter: Meter


@dataclass(frozen=True)
class ForLeads:
    """A batch whose answer is a number per input: how far `label` is ahead, or below 0, behind."""

    batch: Any
    label: Label
    over_all: bool = False  # the other classes together, and not only the best of them

    def __len__(self) -> int:
        return len(self.batch)

    def __getitem__(self, some: slice) -> "ForLeads":
        return replace(self, batch=self.batch[some])

    def __copy__(self) -> "ForLeads":
        return replace(self, batch=copy(self.batch))


class Driver:
    """Answers a search's requests, and owns batching, the cache, budgets and cancelling.

    It asks whether the model's answer is still `label`. With `remember`, an answer is kept; the
    published methods run without it, as their authors' code does. With `repeats`, each request
    fills its last call up with a few earlier samples, whose answers must not have changed.
    """

    def __init__(
        self, state: SearchState, label: Label, meter: Meter, remember: bool, repeats: bool = False
    ) -> None:
        self._repeats = repeats
        self._state = state
        self._label = label
        self._meter = meter
        self._remember = remember
        self._cache: dict[bytes, int] = {state.neighbourhood.own.tobytes(): 1}

    def know(self, codes: IntArray, agrees: bool) -> None:
        """Take in an answer that the model has already given."""
        self._cache.setdefault(codes.tobytes(), agrees)

    def run(
        self,
        search: Search[Outcome],
        steps: list[Step],
        in_order: Callable[[Conditions], Conditions] = tuple,
    ) -> Generator[Step | Progress | Question, Any, Outcome]:
        """Step the search to its end, passing its events on and adding its steps to `steps`."""
        answer: BoolArray | None = None
        try:
            while True:
                request = search.send(answer)
                answer = None
                if isinstance(request, Step):
                    steps.append(
                        replace(request, rule=in_order(request.rule), samples=self._meter.samples)
                    )
                    yield steps[-1]
                elif reason := self._meter.reason_to_stop():
                    best = self._state.best_so_far()
                    stopped = Outcome("stopped", best, self._state.measured(best), reason)
                    return self._state.in_hand or stopped
                else:
                    self._meter.draws += len(request.codes)
                    answer = yield from self._answer(request)
        except StopIteration as finished:
            outcome: Outcome = finished.value
            return outcome
        finally:
            search.close()

    def _answer(self, request: Samples) -> Generator[Progress | Question, Any, BoolArray]:
        if request.asks_leads or not self._remember:
            return (yield from self._evaluate(request.codes, request.asks_leads))
        answers = request.known.copy()
        open_rows = np.flatnonzero(answers == UNKNOWN)
        codes = np.ascontiguousarray(request.codes[open_rows])
        keys: list[bytes] = codes.view(f"V{codes.itemsize * codes.shape[1]}").ravel().tolist()
        new: dict[bytes, int] = {}
        for row, key in enumerate(keys):
            if key not in self._cache:
                new.setdefault(key, row)
        again = self._to_repeat(list(new))
        repeated = np.frombuffer(b"".join(again), codes.dtype).reshape(-1, codes.shape[1])
        said = yield from self._evaluate(np.concatenate([codes[list(new.values())], repeated]))
        self._cache.update(zip(new, said.tolist(), strict=False))
        if any(self._cache[key] != now for key, now in zip(again, said[len(new) :], strict=False)):
            raise UnreliableModelError(ANSWERS_AT_RANDOM)
        answers[open_rows] = [self._cache.get(key, UNKNOWN) for key in keys]
        # Only an unbroken run from the start is still a fair sample: later known answers are
        # the cheap ones, not random ones.
        unanswered = np.flatnonzero(answers == UNKNOWN)
        return np.asarray(answers[: unanswered[0] if len(unanswered) else None] == 1)

    def _to_repeat(self, new: list[bytes]) -> list[bytes]:
        """Spread over all samples so far and these, and no more than the last call has room for."""
        if not self._repeats or not new:
            return []
        count = min(-(-len(new) // _SAMPLES_PER_REPEAT), -len(new) % self._meter.next_batch_size())
        known = [*self._cache, *new]
        return [known[(2 * n + 1) * len(known) // (2 * count)] for n in range(count)]

    def _evaluate(
        self, codes: IntArray, asks_leads: bool = False
    ) -> Generator[Progress | Question, Any, BoolArray]:
        meter = self._meter
        parts: list[BoolArray] = [np.zeros(0, dtype=bool)]
        done = 0
        while done < len(codes) and not (done and meter.reason_to_stop()):
            batch = codes[done : done + meter.next_batch_size()]
            inputs = self._state.neighbourhood.inputs(batch)
            said = yield Question(ForLeads(inputs, self._label) if asks_leads else inputs, meter)
            parts.append(said if asks_leads else said == self._label)
            meter.count_call(len(batch))
            done += len(batch)
            yield Progress(meter.samples, meter.model_calls, meter.seconds)
        return np.concatenate(parts)
