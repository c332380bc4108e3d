"""What a visitor's tab keeps from one run of a page to the next. All of it is bounded."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar

import streamlit as st

from fastanchors_core.support.threads import in_turn

T = TypeVar("T")

JOBS = "jobs"  # the kind that jobs.py keeps
_KEPT_PER_KIND = 24
_RESULTS = "kept-results"
_REST_PER_SECOND_SPENT = 30
_PAUSE_SECONDS, _LONGEST_DELAY_SECONDS = 0.4, 10


def kept(kind: str) -> OrderedDict[Any, Any]:
    """This visitor's results of one kind, the most recent last."""
    kinds: dict[str, OrderedDict[Hashable, Any]] = st.session_state.setdefault(_RESULTS, {})
    return kinds.setdefault(kind, OrderedDict())


def remembered(kind: str, key: Hashable, make: Callable[[], T]) -> T:
    """What `make` gave this visitor for this key, calling it only the first time."""
    results = kept(kind)
    if key not in results:
        results[key] = make()
    results.move_to_end(key)
    while len(results) > _KEPT_PER_KIND:
        results.popitem(last=False)
    value: T = results[key]
    return value


def remembered_last(kind: str, key: Hashable, make: Callable[[], T]) -> T:
    """The same for what is read from an upload. It may be large, so only the last one is kept."""
    last: dict[Hashable, T] = st.session_state.get(f"last-{kind}", {})
    if key not in last:
        with in_turn():
            last = {key: make()}
        st.session_state[f"last-{kind}"] = last
    return last[key]


def forget(kind: str, key: Hashable) -> None:
    """Let the work be done again."""
    kept(kind).pop(key, None)


def forget_results() -> None:
    """Let go of every result, and with them of the data and the models that they refer to."""
    kinds = st.session_state.get(_RESULTS, {})
    running = {key: job for key, job in kinds.get(JOBS, {}).items() if job.is_running}
    st.session_state[_RESULTS] = {JOBS: OrderedDict(running)}
    st.session_state.pop("last-cut-off", None)


class Collector:
    """A collection stops every thread. So it waits for a pause between pages, and then rests.

    The rest is the longer the more the collection cost.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._due_at = monotonic()
        self._waiting: threading.Timer | None = None

    @contextmanager
    def around_page(self) -> Iterator[None]:
        """Any thread may enter this."""
        with self._lock:
            if self._waiting and monotonic() < self._due_at + _LONGEST_DELAY_SECONDS:
                self._waiting.cancel()
                self._waiting = None
        try:
            yield
        finally:
            with self._lock:
                if self._waiting is None and monotonic() >= self._due_at:
                    self._waiting = threading.Timer(_PAUSE_SECONDS, self._collect)
                    self._waiting.daemon = True
                    self._waiting.start()

    def _collect(self) -> None:
        with self._lock:
            started = monotonic()
            gc.collect()
            ended = monotonic()
            self._due_at, self._waiting = ended + _REST_PER_SECOND_SPENT * (ended - started), None


COLLECTOR = Collector()
