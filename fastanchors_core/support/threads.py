"""Working among threads: limiting libraries' own, taking turns, and loading large things once."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from threadpoolctl import threadpool_limits

# BLAS has one limit for the whole process. Overlapping users would restore each other's.
_turn = threading.RLock()
_is_pinned = threading.Event()
_queue = threading.Semaphore()
T = TypeVar("T")


def pin_blas() -> None:
    """Limit BLAS to one thread for good, so that a server's visitors need not take turns.

    It also keeps one visitor's answer from depending on what the others are doing.
    """
    if not _is_pinned.is_set():
        import scipy.linalg  # noqa: F401  It has a BLAS of its own, and only a loaded one is limited.

        with _turn:
            threadpool_limits(1, "blas")
            _is_pinned.set()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread."""
    if _is_pinned.is_set():
        with threadpool_limits(1, "openmp"):  # this limit is the calling thread's own
            yield
    else:
        with _turn, threadpool_limits(1):
            yield


@contextmanager
def in_turn(seconds: float = 1.0) -> Iterator[None]:
    """Wait for others' work in such a block, each for at most its `seconds`.

    Python's threads share one core. Many jobs at once all end late, and starve the quicker ones.
    """
    _queue.acquire()
    is_over = threading.Lock()

    def pass_on() -> None:
        if is_over.acquire(blocking=False):
            _queue.release()

    lapse = threading.Timer(seconds, pass_on)
    lapse.daemon = True
    lapse.start()
    try:
        yield
    finally:
        lapse.cancel()
        pass_on()


class Shared(Generic[T]):
    """Holds each thing for as long as anyone uses it. Loading one keeps nobody from another."""

    def __init__(self) -> None:
        self._things: WeakValueDictionary[Hashable, T] = WeakValueDictionary()
        self._turns: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, load: Callable[[], T]) -> T:
        """The one in use, or else a new one."""
        with self._turns.setdefault(key, threading.Lock()):
            thing = self._things.get(key)
            return self._things.setdefault(key, load()) if thing is None else thing
