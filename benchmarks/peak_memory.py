"""The most memory that some work takes, in a process of its own."""

import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

import psutil

T = TypeVar("T")
_POLL_SECONDS = 0.001


def in_new_process(work: Callable[..., T], *arguments: Any) -> T:
    """The work's result, from a process that has run nothing else."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def megabytes(work: Callable[[], object]) -> tuple[float, float]:
    """This process's size before the work, and at its largest during it."""
    process, done = psutil.Process(), threading.Event()
    sizes: list[int] = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    work()
    done.set()
    return sizes[0] / 1e6, max(sizes) / 1e6
