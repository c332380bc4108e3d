"""Handing tasks out a few at a time, so that memory stays bounded however many there are."""

import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

_POLL_SECONDS = 1
_RUNNING_PER_WORKER = 2
_AHEAD_PER_WORKER = 8  # of the oldest unfinished task; a reader in order has to hold these


def finished_futures(
    submit: Callable[[Any], Any],
    tasks: Iterable[Any],
    count_workers: Callable[[], int],
    heartbeat: Callable[[], None] | None,
) -> Iterator[tuple[int, Any]]:
    """Each task's number and future, as they finish. Only the calling thread reads `tasks`."""
    waiting, some_finished = iter(tasks), threading.Event()
    running: dict[Any, int] = {}  # each future's task number
    handed_out = 0
    while True:
        workers, oldest = max(count_workers(), 1), min(running.values(), default=handed_out)
        room = min(
            _RUNNING_PER_WORKER * workers - len(running),
            _AHEAD_PER_WORKER * workers - (handed_out - oldest),
        )
        for task in islice(waiting, max(room, 0)):
            future = submit(task)
            running[future], handed_out = handed_out, handed_out + 1
            future.add_done_callback(lambda _: some_finished.set())
        if not running:
            return
        some_finished.wait(_POLL_SECONDS)
        some_finished.clear()
        for future in [future for future in running if future.done()]:
            yield running.pop(future), future
        if heartbeat:
            heartbeat()
