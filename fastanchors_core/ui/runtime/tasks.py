"""Work that outlives a rerun.

Streamlit ends a script whenever a widget changes. So long work runs on a thread of its own, and
each run of the script only watches it.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import streamlit as st

from fastanchors_core.errors import StoppedError
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.runtime.memory import forget, kept, remembered

_TICK_SECONDS = 0.25
_UNSEEN_SECONDS = 0.1  # a bar for shorter work would only flicker
_UNWATCHED_SECONDS = 10.0  # after this long with nobody watching, the tab is taken to be closed
T = TypeVar("T")


class Task:
    """Runs `work`, which posts its updates here and heeds `cancel`.

    It is abandoned once no page watches it, unless `is_wanted` says so.
    """

    def __init__(
        self, work: Callable[["Task"], None], is_wanted: Callable[[], bool] = lambda: False
    ) -> None:
        self._is_wanted = is_wanted
        self.updates: list[Any] = []
        self.cancel = threading.Event()
        self.abandoned = False  # cancelled by us, not by the visitor, so it may be started again
        self.is_due_again = False
        self.error: Exception | None = None
        self._finished = threading.Event()
        self._changed = threading.Event()
        self._last_watched = time.monotonic()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    @property
    def finished(self) -> bool:
        """Whether the work has ended, one way or another."""
        return self._finished.is_set()

    @property
    def share_done(self) -> float:
        """As the work last reported it."""
        return next((one for one in reversed(self.updates) if isinstance(one, float)), 0.0)

    @property
    def result(self) -> tuple[Any] | None:
        """Work that gives something ends by posting it in a tuple."""
        return self.updates[-1] if self.updates and isinstance(self.updates[-1], tuple) else None

    def wait(self, seconds: float) -> None:
        """For the work to end, but no longer than this."""
        self._finished.wait(seconds)

    def post(self, update: Any) -> None:
        """Called by the work."""
        self.updates.append(update)
        self._changed.set()
        self.heartbeat()

    def heartbeat(self) -> None:
        """Called by the work. It sets `cancel` once nobody is watching."""
        if self._is_wanted():
            self._last_watched = time.monotonic()
        if time.monotonic() - self._last_watched > _UNWATCHED_SECONDS:
            self.abandon()

    def report(self, done: int, total: int) -> None:
        """A progress callback for the work, which also ends it once it is cancelled."""
        self.post(done / total)
        if self.cancel.is_set():
            raise StoppedError

    def repeat(self) -> None:
        """Have the next run of the script start this work anew."""
        self.is_due_again = True

    def abandon(self) -> None:
        """Stop work that nobody is waiting for."""
        if not self.finished and not self.cancel.is_set():
            self.abandoned = True
            self.cancel.set()

    def watch(self) -> Iterator[list[Any]]:
        """The updates so far, again and again until the work ends. Its error is raised here."""
        while not self.finished:
            self._last_watched = time.monotonic()
            self._changed.clear()
            yield list(self.updates)
            self._changed.wait(_TICK_SECONDS)
        if self.error:
            raise self.error

    def _run(self, work: Callable[["Task"], None]) -> None:
        try:
            with suppress(StoppedError):
                work(self)
        except Exception as error:
            self.error = error
        finally:
            self._finished.set()
            self._changed.set()


def has_task(kind: str, key: Hashable) -> bool:
    """Whether this work was started, and not abandoned."""
    return key in kept(kind) and not kept(kind)[key].abandoned


def abandon_others(kind: str, key: Hashable) -> None:
    """Stop this visitor's tasks of one kind, except the one for `key`."""
    for other, running in list(kept(kind).items()):
        if other != key:
            running.abandon()


def task(kind: str, key: Hashable, work: Callable[[Task], None]) -> Task:
    """This visitor's task for the key, started if need be."""
    abandon_others(kind, key)
    if not has_task(kind, key) or kept(kind)[key].is_due_again:
        forget(kind, key)
    return remembered(kind, key, lambda: Task(work))


def is_asked_for(kind: str, key: Hashable, label: str) -> bool:
    """Whether this work was started. Until it is, draw the button that starts it."""
    place = st.empty()
    is_asked = has_task(kind, key) or place.button(label, type="primary", key=f"start-{kind}")
    if is_asked:
        place.empty()
    return is_asked


def awaited(
    kind: str,
    key: Hashable,
    doing: str,
    work: Callable[[ProgressCallback], T],
    again: str = "Start again",
) -> T | None:
    """What `work` gives, once per visitor and key, or None if the visitor stopped it."""
    running = task(kind, key, lambda own: own.post((work(own.report),)))
    running.wait(_UNSEEN_SECONDS)
    bar, control, is_offered = st.empty(), st.empty(), False
    for updates in running.watch():
        done = running.share_done
        text = f"{doing}… {done:.0%}" if done else f"{doing}…"
        bar.progress(done, "Stopping…" if running.cancel.is_set() else text)
        if updates and not is_offered:
            is_offered = True
            control.button(
                "Stop", key=f"stop-{kind}", icon=":material/stop:", on_click=running.cancel.set
            )
    if running.result is not None:
        bar.empty()
        control.empty()
        result: T = running.result[0]
        return result
    bar.caption(f"{doing}: stopped.")
    control.button(again, key=f"again-{kind}", on_click=running.repeat)
    return None
