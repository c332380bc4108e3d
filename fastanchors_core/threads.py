"""Numerical work on one thread, because the order of a parallel sum changes its result."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class _BlasLimit:
    """BLAS has one limit for the whole process, so only its last user may lift it."""

    def __init__(self) -> None:
        self._counting = threading.Lock()
        self._users = 0
        self._limits = ExitStack()

    @contextmanager
    def held(self, blas: ThreadpoolController) -> Iterator[None]:
        with self._counting:
            if any(library["num_threads"] != 1 for library in blas.info()):
                self._limits.enter_context(blas.limit(limits=1))
            self._users += 1
        try:
            yield
        finally:
            with self._counting:
                self._users -= 1
                if not self._users:
                    self._limits.close()


_blas_limit = _BlasLimit()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread. Callers never wait for each other."""
    libraries = ThreadpoolController()
    with (
        _blas_limit.held(libraries.select(user_api="blas")),
        libraries.select(user_api="openmp").limit(limits=1),  # this limit is the calling thread's
    ):
        yield
