"""Calls to a model that may be a service: a time limit, and repeats while a fault looks passing."""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from copy import copy
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import tenacity

from fastanchors_core.errors import FastAnchorsError, ModelDownError, UnansweredError
from fastanchors_core.search.scheduler import note_repeat

FIRST_PAUSE = 0.1  # seconds; each later one is twice as long
_ATTEMPTS, _ATTEMPTS_IF_UNCLEAR = 8, 4
_MOST_SECONDS = 120  # after the first attempt began, no other begins
# Many servers also answer 500 for an input that their model fails on, so it ends no job.
_PASSING_STATUSES, _UNCLEAR_STATUS = (408, 425, 429, 502, 503, 504), 500
# By name, since every HTTP client has exceptions of its own.
_PASSING_ERRORS = re.compile("Timeout|Connect|Transport|ChunkedEncoding|ProtocolError|URLError")


def patiently(call: Callable[[Any], Any], timeout: float | None, batch: Any) -> Any:
    """Its answer. Each attempt gets a copy, as a model may change its input and then fail."""
    attempts = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        wait=_pause,
        stop=_has_had_enough,
        before_sleep=lambda _: note_repeat(len(batch) if hasattr(batch, "__len__") else 1),
        retry_error_callback=_give_up,
    )
    return attempts(lambda: _within(timeout, call, copy(batch)))


def _within(timeout: float | None, call: Callable[[Any], Any], batch: Any) -> Any:
    """A call that takes too long cannot be ended, so it is left behind in a thread of its own."""
    if timeout is None:
        return call(batch)
    answer: Future[Any] = Future()

    def work() -> None:
        try:
            answer.set_result(call(batch))
        except BaseException as error:
            answer.set_exception(error)

    thread = threading.Thread(target=copy_context().run, args=[work], daemon=True)
    thread.start()
    thread.join(timeout)
    if not answer.done():
        raise TimeoutError(f"No answer came within {timeout:g} seconds (--timeout).")
    return answer.result()


def _response(error: BaseException | None) -> Any:
    """What has the HTTP status and headers: urllib's errors do, and other clients' hold it."""
    response = getattr(error, "response", None)
    return error if response is None else response


def _status(error: BaseException | None) -> int | None:
    statuses = (getattr(_response(error), name, None) for name in ("status_code", "status"))
    return next((status for status in statuses if isinstance(status, int)), None)


def _may_pass(error: BaseException) -> bool:
    if (status := _status(error)) is not None:
        return status in (*_PASSING_STATUSES, _UNCLEAR_STATUS)
    return any(_PASSING_ERRORS.search(kind.__name__) for kind in type(error).__mro__)


def _error(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _asked_wait(error: BaseException | None) -> float:
    """Retry-After, which is seconds or a date."""
    asked = str((getattr(_response(error), "headers", None) or {}).get("Retry-After", ""))
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked.strip()):
        return float(asked)
    return mktime_tz(date) - time.time() if (date := parsedate_tz(asked)) else 0.0


def _pause(state: tenacity.RetryCallState) -> float:
    usual = tenacity.wait_exponential(FIRST_PAUSE) + tenacity.wait_random(0, FIRST_PAUSE)
    return max(usual(state), _asked_wait(_error(state)))


def _has_had_enough(state: tenacity.RetryCallState) -> bool:
    most = _ATTEMPTS_IF_UNCLEAR if _status(_error(state)) == _UNCLEAR_STATUS else _ATTEMPTS
    is_late = (state.seconds_since_start or 0) + state.upcoming_sleep > _MOST_SECONDS
    # One long time-out must not use up the only repeat.
    may_wait = state.attempt_number == 1 and state.upcoming_sleep <= _MOST_SECONDS
    return state.attempt_number >= most or (is_late and not may_wait)


def _give_up(state: tenacity.RetryCallState) -> None:
    error = _error(state)
    cause = (
        str(error) if isinstance(error, FastAnchorsError) else f"{type(error).__name__}: {error}"
    )
    if _status(error) == _UNCLEAR_STATUS:
        raise FastAnchorsError(f"The model failed {state.attempt_number} times. {cause}") from error
    effort = (
        f"it asks for a wait of {wait:,.0f} seconds"
        if (wait := _asked_wait(error)) > _MOST_SECONDS
        else f"{state.attempt_number} attempts in {state.seconds_since_start:.0f} seconds failed"
    )
    is_throttled = wait > _MOST_SECONDS or _status(error) == 429  # which no input causes
    raise (ModelDownError if is_throttled else UnansweredError)(
        f"The model does not answer: {effort}. Try again once it works. {cause}"
    ) from error
