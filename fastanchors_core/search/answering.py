"""Taking work's questions to the model: for one piece of work, or for many in shared calls."""

import time
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from fastanchors_core.search.driver import Question
from fastanchors_core.types import Pulse

T = TypeVar("T")

_LARGEST_SHARED_CALL = 16_384

# It yields Questions, for which it is sent the labels, and other events, which get no answer.
Work: TypeAlias = Generator[Any, Any, T]


class Model(Protocol):
    """Answers batches."""

    def __call__(self, batch: Any) -> np.ndarray[Any, Any]:
        """One label per input."""

    def batch_kind(self, batch: Any) -> Hashable:
        """Equal for batches that can be joined without changing any input."""

    def joined(self, batches: Sequence[Any]) -> Any:
        """Batches of one kind as one."""


def alone(work: Work[T], model: Callable[[Any], Any]) -> Generator[Any, None, T]:
    """Answer each question at once, and pass the other events on."""
    with closing(work):
        labels = None
        while True:
            try:
                event = work.send(labels)
            except StopIteration as finished:
                result: T = finished.value
                return result
            labels = model(event.inputs) if isinstance(event, Question) else None
            if labels is None:
                yield event


def together(works: Iterable[Work[T]], model: Model, at_once: int, pulse: Pulse = None) -> list[T]:
    """The results, in order. `pulse` is called after each model call.

    Each clock is charged its work's own time, and its share of the calls that it takes part in.
    """
    waiting, results = enumerate(works), {}
    asking: dict[int, tuple[Work[T], Question, float]] = {}  # and since when

    def advance(number: int, work: Work[T], labels: Any) -> None:
        try:
            event = work.send(labels)
            while not isinstance(event, Question):
                event = next(work)
            asking[number] = work, event, time.perf_counter()
        except StopIteration as finished:
            results[number] = finished.value

    while True:
        while len(asking) < at_once and (fresh := list(islice(waiting, 1))):
            advance(*fresh[0], None)
        if not asking:
            return [results[number] for number in range(len(results))]
        for numbers in _calls({n: question for n, (_, question, _) in asking.items()}, model):
            members = [asking.pop(number) for number in numbers]
            batches = [question.inputs for _, question, _ in members]
            ends, started = np.cumsum([len(batch) for batch in batches]), time.perf_counter()
            answers = np.split(model(model.joined(batches)), ends[:-1])
            each = (time.perf_counter() - started) / ends[-1]
            for number, (work, question, since), labels in zip(
                numbers, members, answers, strict=True
            ):
                question.meter.started += time.perf_counter() - since - each * len(labels)
                advance(number, work, labels)
            if pulse:
                pulse()


def _calls(questions: dict[int, Question], model: Model) -> list[list[int]]:
    """The questions' numbers, packed into calls that are no larger than any of them allows."""
    calls: list[list[int]] = []
    filling: dict[Hashable, tuple[list[int], int, int]] = {}  # a call, its size and its limit
    for number, question in questions.items():
        kind, size = model.batch_kind(question.inputs), len(question.inputs)
        limit = question.meter.largest_batch or _LARGEST_SHARED_CALL
        call, filled, tightest = filling.get(kind, ([], 0, 0))
        if filled + size > min(limit, tightest):
            call, filled, tightest = [], 0, limit
            calls.append(call)
        call.append(number)
        filling[kind] = call, filled + size, min(limit, tightest)
    return calls
