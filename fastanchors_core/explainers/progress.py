"""A user's `progress` argument as a function of the work done and its total."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

from fastanchors_core.bank.building import Report


@contextmanager
def reporter(progress: bool | Report, title: str, unit: str) -> Iterator[Report]:
    """The user's own function, a bar in a terminal, or nothing. A total of 0 is unknown."""
    if callable(progress):
        yield progress
        return
    with tqdm(desc=title, unit=f" {unit}", disable=None if progress else True) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report
