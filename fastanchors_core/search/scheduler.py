"""Taking searches' questions to the model, alone or in shared calls, and retrying failed calls."""

import time
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from functools import partial
from itertools import islice
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from fastanchors_core.errors import (
    JOB_ENDING_ERRORS,
    FastAnchorsError,
    ModelDownError,
    RefusedInputError,
    UnansweredError,
    each_or_error,
)
from fastanchors_core.search.driver import Meter, Question
from fastanchors_core.types import Heartbeat

T = TypeVar("T")

PAUSES = (0.2, 0.6, 2.0)  # seconds of waiting for a model that is down
_REFUSALS = 5  # of one input, with the model answering the control after each
_FAILURES_BEFORE_CONTROL = 3

_LARGEST_SHARED_CALL = 16_384

# It yields Questions, for which it is sent the labels, and other events, which get no answer.
Work: TypeAlias = Generator[Any, Any, T]


_repeats: ContextVar[list[int] | None] = ContextVar("repeats", default=None)


def note_repeat(inputs: int) -> None:
    """A model's call is being made again, which costs as much as the first time."""
    if (repeats := _repeats.get()) is not None:
        repeats.append(inputs)


@contextmanager
def counting_repeats() -> Iterator[list[int]]:
    """Gathers the size of each call that is repeated within it."""
    token = _repeats.set(repeats := list[int]())
    try:
        yield repeats
    except FastAnchorsError:
        if isinstance(token.old_value, list):  # whoever asks again pays for these too
            token.old_value.extend(repeats)
        raise
    finally:
        _repeats.reset(token)


def _charge(meter: Meter, repeats: list[int], own: int = 1, total: int = 1) -> None:
    meter.samples += -(-own * sum(repeats) // total)
    meter.model_calls += len(repeats)


class Retrier:
    """Repeats one job's failed model calls.

    `control` asks the model about an input that it is known to accept. While that fails too, the
    model is down and no input is to blame. The first input that gets an answer can serve as it.
    """

    def __init__(self, control: Callable[[], object] | None = None) -> None:
        self.control = control
        self._blind_pauses = list(PAUSES)  # without a control, a job waits only once

    def one(self, call: Callable[[], T], size: int = 0) -> T | RefusedInputError:
        """The call's result, or the error that it keeps giving while the model is up.

        Each failure is noted as a repeat of `size` inputs.
        """
        pauses, refusals = list(PAUSES), 0
        while isinstance(result := self.attempt(call), RefusedInputError):
            if size:
                note_repeat(size)
            if isinstance(result.__cause__, UnansweredError):  # it has had its repeats
                break
            if self.control is None and self._blind_pauses:
                time.sleep(self._blind_pauses.pop(0))
            elif self._had_to_wait(pauses):
                refusals = 0
            elif (refusals := refusals + 1) == _REFUSALS:
                break
        return result

    def attempt(
        self, call: Callable[[], T], stand_ins: Sequence[Callable[[], object]] = ()
    ) -> T | RefusedInputError:
        """One try. No answer is the input's fault if the control, or a stand-in, gets one."""
        try:
            return _attempt(call)
        except UnansweredError as error:
            for control in [self.control] if self.control else stand_ins:
                with suppress(UnansweredError):
                    if not isinstance(_ask_control(control), RefusedInputError):
                        self.control = control
                        refusal = RefusedInputError(f"The model answers other inputs. {error}")
                        refusal.__cause__ = error
                        return refusal
            raise

    def insist(self, call: Callable[[], T]) -> T:
        """The same, but that error is raised."""
        if isinstance(result := self.one(call), RefusedInputError):
            raise result
        return result

    def each(
        self,
        work: Callable[[Any], Sequence[T]],
        things: Sequence[Any],
        check: Callable[[Any], object] | None = None,
    ) -> list[T | RefusedInputError]:
        """One result per thing, from `work` on as many at once as the model accepts.

        `check` is a cheaper question than `work`, for the thing that serves as the control.
        """
        failures, check = 0, check or work
        ends = [things[:1], things[-1:]] if len(things) > 1 else []
        stand_ins = [partial(check, end) for end in ends]

        def watched(some: Sequence[Any]) -> Sequence[T]:
            nonlocal failures
            if failures >= _FAILURES_BEFORE_CONTROL:
                self._had_to_wait(list(PAUSES))
                failures = 0
            failures += 1
            if isinstance(
                results := self.attempt(partial(work, some), stand_ins), RefusedInputError
            ):
                raise results
            failures = 0
            if self.control is None and some:
                self.control = partial(check, some[:1])
            return results

        def alone(thing: Any) -> T:
            return watched([thing])[0] if self.control is None else work([thing])[0]

        def mended(results: Sequence[T | FastAnchorsError]) -> list[T | RefusedInputError]:
            return [
                self.one(partial(alone, thing)) if isinstance(result, FastAnchorsError) else result
                for thing, result in zip(things, results, strict=True)
            ]

        results = each_or_error(watched, things)
        if self.control is None:  # the model may have been down until some later thing's turn
            results = [*mended(results)]
        return mended(results)

    def _had_to_wait(self, pauses: list[float]) -> bool:
        """Return once the model answers the control, using up `pauses` until then."""
        waited = False
        while self.control and isinstance(failure := _ask_control(self.control), RefusedInputError):
            if not pauses:
                raise ModelDownError(
                    "The model has stopped answering, even for an input that it answered before. "
                    f"Try again once it works. {failure}"
                ) from failure.__cause__
            time.sleep(pauses.pop(0))
            waited = True
        return waited


def _ask_control(control: Callable[[], object]) -> object:
    note_repeat(1)
    return _attempt(control)


def _attempt(call: Callable[[], T]) -> T | RefusedInputError:
    try:
        return call()
    except JOB_ENDING_ERRORS:
        raise
    except FastAnchorsError as error:
        refusal = RefusedInputError(str(error))
        refusal.__cause__ = error.__cause__  # the model's own traceback
        return refusal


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
            labels = None
            if not isinstance(event, Question):
                yield event
                continue
            with counting_repeats() as repeats:
                labels = model(event.inputs)
            _charge(event.meter, repeats)


def together(
    works: Iterable[Work[T]], model: Model, at_once: int, heartbeat: Heartbeat = None
) -> list[T]:
    """The results, in order. The first error is raised."""
    return all_or_raise(each_together(works, model, at_once, heartbeat, Retrier()))


def all_or_raise(results: Iterable[T | FastAnchorsError]) -> list[T]:
    """The results, unless one is an error."""
    kept = []
    for result in results:
        if isinstance(result, FastAnchorsError):
            raise result
        kept.append(result)
    return kept


def each_together(
    works: Iterable[Work[T]], model: Model, at_once: int, heartbeat: Heartbeat, retrier: Retrier
) -> list[T | FastAnchorsError]:
    """Each work's result or error, in order. `heartbeat` is called after each model call.

    Each clock is charged its work's own time, and its share of the calls that it takes part in.
    A failed call is asked again, so no work starts over and no answer is paid for twice.
    """
    waiting = enumerate(works)
    results: dict[int, T | FastAnchorsError] = {}
    asking: dict[int, tuple[Work[T], Question]] = {}

    def advance(number: int, work: Work[T], labels: Any) -> None:
        if isinstance(labels, FastAnchorsError):
            work.close()
            results[number] = labels
            return
        step = _next_question(work, labels)
        if isinstance(step, Question):
            step.meter.clock.pause()
            asking[number] = work, step
        else:
            results[number] = step

    while True:
        while len(asking) < at_once and (fresh := list(islice(waiting, 1))):
            advance(*fresh[0], None)
        if not asking:
            return [results[number] for number in range(len(results))]
        for numbers in _calls({n: question for n, (_, question) in asking.items()}, model):
            members = [asking.pop(number) for number in numbers]
            questions = [question for _, question in members]
            started = time.perf_counter()
            answers = _answers(questions, model, retrier)
            each = (time.perf_counter() - started) / sum(len(one.inputs) for one in questions)
            for number, (work, question), labels in zip(numbers, members, answers, strict=True):
                question.meter.clock.add(each * len(question.inputs))
                question.meter.clock.resume()
                advance(number, work, labels)
            if heartbeat:
                heartbeat()


def _next_question(work: Work[T], labels: Any) -> Question | T | FastAnchorsError:
    """What the work asks next, or else how it ended."""
    try:
        event = work.send(labels)
        while not isinstance(event, Question):
            event = next(work)
    except StopIteration as finished:
        result: T = finished.value
        return result
    except JOB_ENDING_ERRORS:
        raise
    except FastAnchorsError as error:
        return error
    return event


def _answers(questions: list[Question], model: Model, retrier: Retrier) -> list[Any]:
    """Each one's labels from one shared call. If that fails, each is asked alone."""
    batches = [question.inputs for question in questions]
    sizes = list(map(len, batches))

    def ask(batch: Any) -> Any:
        return model(copy(batch))  # a model may change its input before it fails

    def ask_alone(question: Question) -> Any:
        with counting_repeats() as own:
            answer = retrier.one(partial(ask, question.inputs), len(question.inputs))
        _charge(question.meter, own)
        return answer

    with counting_repeats() as repeats:
        labels = retrier.attempt(
            lambda: ask(batches[0]) if len(batches) == 1 else model(model.joined(batches))
        )
    answers: list[Any]
    if isinstance(labels, RefusedInputError):
        answers, repeats = list(map(ask_alone, questions)), [*repeats, sum(sizes)]
        if any(isinstance(answer, RefusedInputError) for answer in answers):
            return answers  # one input's fault must not use up the others' budgets
    else:
        answers = np.split(labels, np.cumsum(sizes)[:-1])
        if retrier.control is None:
            retrier.control = partial(ask, copy(batches[0][:1]))
    for question, size in zip(questions, sizes, strict=True):
        _charge(question.meter, repeats, size, sum(sizes))
    return answers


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
