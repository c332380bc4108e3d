"""Telling the user how far long work has come."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

from fastanchors_core.types import ProgressCallback


@contextmanager
def reporter(
    progress: bool | ProgressCallback, title: str, unit: str
) -> Iterator[ProgressCallback]:
    """The user's own function, a bar in a terminal, or nothing. A total of 0 is unknown."""
    if callable(progress):
        yield progress
        return
    with tqdm(desc=title, unit=f" {unit}", disable=None if progress else True) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report
