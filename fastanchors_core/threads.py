"""Numerical work on one thread, because the order of a parallel sum changes its result."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

# BLAS has one limit for the whole process. Overlapping users would restore each other's.
_turn = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread."""
    with _turn, threadpool_limits(1):
        yield
