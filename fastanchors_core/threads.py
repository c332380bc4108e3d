"""Numerical work on one thread, because the order of a parallel sum changes its result."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

# BLAS has one limit for the whole process. Overlapping users would restore each other's.
_turn = threading.RLock()
_is_pinned = threading.Event()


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
