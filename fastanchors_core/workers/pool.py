"""One interface to wherever tasks run. What all tasks share goes to each worker once."""

import os
import pickle
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeVar

import cloudpickle
from joblib import effective_n_jobs
from joblib.externals.loky.process_executor import BrokenProcessPool, ProcessPoolExecutor

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.settings import checked_count
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Heartbeat
from fastanchors_core.workers.cluster import open_cluster
from fastanchors_core.workers.scratch import ScratchFolder, remove_abandoned_folders
from fastanchors_core.workers.window import finished_futures

T = TypeVar("T")

_IDLE_SECONDS = 300  # after which the worker of a killed job ends by itself on Windows
_WATCH_SECONDS = 0.5


@dataclass(frozen=True)
class Workers:
    """How many local processes to use, or the address of a Dask scheduler to use instead."""

    n_jobs: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.n_jobs != -1:
            checked_count("The number of jobs (n_jobs; -1 for every core)", self.n_jobs, 1)
        if self.scheduler is not None and not (isinstance(self.scheduler, str) and self.scheduler):
            raise FastAnchorsError(
                f"scheduler is {brief(self.scheduler)}, but must be an address such as "
                "'tcp://127.0.0.1:8786'."
            )


class Pool(Protocol):
    """Workers that each hold the shared value."""

    def run(
        self,
        function: Callable[[Any, Any, Heartbeat], T],
        tasks: Iterable[Any],
        heartbeat: Heartbeat,
    ) -> Iterator[tuple[int, T]]:
        """Each task's number and `function(shared, task, pulse)`, as they finish.

        `heartbeat` lets the caller stop the work. It is called in this process alone.
        """


@contextmanager
def open_pool(shared: object, workers: Workers) -> Iterator[Pool]:
    """A pool for the length of one job."""
    remove_abandoned_folders()
    if workers.scheduler is not None:
        with open_cluster(_pickled(shared), workers.scheduler) as cluster:
            yield cluster
    elif effective_n_jobs(workers.n_jobs) == 1:
        yield _Here(shared)
    else:
        with ExitStack() as stack:
            pool: Pool = _Here(shared)
            with suppress(OSError):  # a full disk costs only time
                pool = stack.enter_context(
                    _open_cores(_pickled(shared), effective_n_jobs(workers.n_jobs))
                )
            yield pool


def in_blocks(
    function: Callable[[Any, Any, Heartbeat], list[T]],
    shared: object,
    things: Iterable[Any],
    size: int,
    workers: Workers,
    report: Callable[[int], None],
) -> Iterator[T]:
    """One result per thing, in order, from `function` on a block at a time."""
    done = 0

    def heartbeat() -> None:
        report(done)

    with open_pool(shared, workers) as pool:
        for results in in_order(pool.run(function, blocks_of(things, size), heartbeat)):
            yield from results
            done += len(results)
            heartbeat()


def blocks_of(things: Iterable[T], size: int) -> Iterator[list[T]]:
    """So many at a time, and last the rest."""
    things = iter(things)
    return iter(lambda: list(islice(things, size)), [])


def in_order(finished: Iterable[tuple[int, T]]) -> Iterator[T]:
    """Results by their task's number, each as soon as all before it are there."""
    early: dict[int, T] = {}
    due = 0
    for number, result in finished:
        early[number] = result
        while due in early:
            yield early.pop(due)
            due += 1


@dataclass(frozen=True)
class _Here:
    shared: object

    def run(
        self,
        function: Callable[[Any, Any, Heartbeat], T],
        tasks: Iterable[Any],
        heartbeat: Heartbeat,
    ) -> Iterator[tuple[int, T]]:
        for number, task in enumerate(tasks):
            yield number, function(self.shared, task, heartbeat)


@dataclass(frozen=True)
class _Cores:
    executor: Any
    path: Path
    count: int

    def run(
        self,
        function: Callable[[Any, Any, Heartbeat], T],
        tasks: Iterable[Any],
        heartbeat: Heartbeat,
    ) -> Iterator[tuple[int, T]]:
        submit = partial(self.executor.submit, _on_core, self.path, function)
        try:
            for number, future in finished_futures(submit, tasks, lambda: self.count, heartbeat):
                yield number, future.result()
        except BrokenProcessPool as error:
            raise FastAnchorsError(
                "A worker process died, perhaps for lack of memory. Use fewer jobs."
            ) from error


@contextmanager
def _open_cores(pickled: bytes, count: int) -> Iterator[_Cores]:
    """joblib's processes, but this job's own, so that stopping it ends no other job's work."""
    with ExitStack() as stack:
        folder = ScratchFolder()
        stack.callback(folder.remove)
        (path := folder.path / "shared").write_bytes(pickled)
        executor = ProcessPoolExecutor(
            count, timeout=_IDLE_SECONDS, initializer=_serve, initargs=(os.getpid(),)
        )
        stack.callback(_kill, executor)
        yield _Cores(executor, path, count)


def _kill(executor: Any) -> None:
    """loky drops its tasks but not their queued ids, and its thread then fails on the next one."""
    with suppress(queue.Empty):
        while True:
            executor._work_ids.get_nowait()
    executor.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl+C to the job's own process, and clear up after it if it is killed."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        remove_abandoned_folders()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a process keeps its parent's id
        threading.Thread(target=end_with_parent, daemon=True).start()


def _on_core(path: Path, function: Callable[..., T], task: Any) -> T:
    with one_thread():
        return function(_loaded(path), task, None)


@lru_cache(maxsize=1)
def _loaded(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _pickled(shared: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(shared))
    except Exception as error:  # whatever a user's object raises when it is copied
        raise FastAnchorsError(
            f"The model cannot be copied to worker processes ({error}). Use n_jobs=1 and no "
            "scheduler."
        ) from error
