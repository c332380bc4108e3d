"""Telling a passing failure from an input that the model refuses, and from a model that is down."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from fastanchors_core.errors import (
    JOB_ENDING_ERRORS,
    FastAnchorsError,
    ModelDownError,
    RefusedInputError,
    each_or_error,
)

T = TypeVar("T")

PAUSES = (0.2, 0.6, 2.0)  # seconds of waiting for a model that is down
_REFUSALS = 5  # of one input, with the model answering the control after each
_FAILURES_BEFORE_CONTROL = 3


class Retrier:
    """Repeats one job's failed model calls.

    `control` asks the model about an input that it is known to accept. While that fails too, the
    model is down and no input is to blame. The first input that gets an answer can serve as it.
    """

    def __init__(self, control: Callable[[], object] | None = None) -> None:
        self.control = control
        self._blind_pauses = list(PAUSES)  # without a control, a job waits only once

    def one(self, call: Callable[[], T]) -> T | RefusedInputError:
        """The call's result, or the error that it keeps giving while the model is up."""
        pauses, refusals = list(PAUSES), 0
        while isinstance(result := _attempt(call), RefusedInputError):
            if self.control is None and self._blind_pauses:
                time.sleep(self._blind_pauses.pop(0))
            elif self._had_to_wait(pauses):
                refusals = 0
            elif (refusals := refusals + 1) == _REFUSALS:
                break
        return result

    def insist(self, call: Callable[[], T]) -> T:
        """The same, but that error is raised."""
        if isinstance(result := self.one(call), RefusedInputError):
            raise result
        return result

    def each(
        self, work: Callable[[Any], Sequence[T]], things: Sequence[Any]
    ) -> list[T | RefusedInputError]:
        """One result per thing, from `work` on as many at once as the model accepts."""
        failures = 0

        def watched(some: Sequence[Any]) -> Sequence[T]:
            nonlocal failures
            if failures >= _FAILURES_BEFORE_CONTROL:
                self._had_to_wait(list(PAUSES))
                failures = 0
            failures += 1
            results = work(some)
            failures = 0
            if self.control is None and some:
                self.control = partial(work, some[:1])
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
        while self.control and isinstance(failure := _attempt(self.control), RefusedInputError):
            if not pauses:
                raise ModelDownError(
                    "The model has stopped answering, even for an input that it answered before. "
                    f"Try again once it works. {failure}"
                ) from failure.__cause__
            time.sleep(pauses.pop(0))
            waited = True
        return waited


def _attempt(call: Callable[[], T]) -> T | RefusedInputError:
    try:
        return call()
    except JOB_ENDING_ERRORS:
        raise
    except FastAnchorsError as error:
        refusal = RefusedInputError(str(error))
        refusal.__cause__ = error.__cause__  # the model's own traceback
        return refusal
