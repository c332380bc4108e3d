"""Many inputs at once: read block by block, and explained in shared model calls."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.bank.subject import Subject
from fastanchors_core.domains.protocol import Domain
from fastanchors_core.errors import FastAnchorsError, brief, each_or_error
from fastanchors_core.explainers.pipeline import explanation_work, own_labels
from fastanchors_core.results import Explanation
from fastanchors_core.search.answering import together
from fastanchors_core.settings import Settings
from fastanchors_core.types import Pulse
from fastanchors_core.workers.pool import Where, in_blocks

# Inputs per task. They never depend on the workers, so neither do the model's batches.
_SLOW_BLOCK, _SEARCHED_BLOCK, _LOOKED_UP_BLOCK = 4, 64, 1024
_AT_ONCE = 64  # searches that share calls; each holds a few MB
_ROWS_READ = 4096


@dataclass(frozen=True)
class Lane:
    """One way to explain."""

    bank: OpenBank | None
    settings: Settings

    def explain(self, subject: Subject, items: Sequence[Any], pulse: Pulse) -> list[Explanation]:
        """What `explain` gives for each item, from as few model calls as can be."""
        started = time.perf_counter()
        labels = own_labels(subject, items, self.settings)
        each = (time.perf_counter() - started) / max(len(items), 1)
        works = (
            explanation_work(subject, item, own, each, self.bank, self.settings)
            for item, own in zip(items, labels, strict=True)
        )
        return together(works, subject.predict, _AT_ONCE, pulse)

    def block_size(self, subject: Subject, item: Any) -> int:
        """How many inputs like this one make a task of a few seconds."""
        if subject.call_size(item):
            return _SLOW_BLOCK
        bank, settings = self.bank, self.settings
        looks_up = (
            bank and bank.can_vouch(settings) and settings.reuse and settings.method == "fast"
        )
        return _LOOKED_UP_BLOCK if looks_up else _SEARCHED_BLOCK


def explain_all(
    subject: Subject,
    lane: Lane,
    items: Iterable[Any],
    where: Where,
    report: Callable[[int], None],
) -> Generator[Explanation | FastAnchorsError, None, None]:
    """Each item's result, in order. One that is or causes an error gives that error."""
    items = iter(items)
    unread = []
    for item in items:
        unread.append(item)
        if not isinstance(item, FastAnchorsError):
            size = lane.block_size(subject, item)
            yield from in_blocks(
                _explain, (subject, lane), chain(unread, items), size, where, report
            )
            return
    yield from unread


def _explain(
    shared: tuple[Subject, Lane], block: list[Any], pulse: Pulse
) -> list[Explanation | FastAnchorsError]:
    subject, lane = shared
    items = [item for item in block if not isinstance(item, FastAnchorsError)]
    results = iter(each_or_error(lambda some: lane.explain(subject, some, pulse), items))
    return [item if isinstance(item, FastAnchorsError) else next(results) for item in block]


def only_results(results: Iterable[Explanation | FastAnchorsError]) -> Iterator[Explanation]:
    """The same, up to the first error, which is raised."""
    for number, result in enumerate(results):
        if isinstance(result, FastAnchorsError):
            raise FastAnchorsError(f"Input {number}: {result}")
        yield result


def read_lazily(domain: Domain, xs: Any) -> Iterator[Any]:
    """Each input as an item, or as the error that it caused. A wrong collection is refused now."""
    if isinstance(xs, Mapping) or not np.iterable(xs):
        raise FastAnchorsError(f"Expected a collection of inputs, but got {brief(xs)}.")
    if isinstance(xs, pd.DataFrame | pd.Series | np.ndarray | str | bytes):
        domain.read_many(xs.iloc[:0] if isinstance(xs, pd.DataFrame | pd.Series) else xs[:0])
    if not isinstance(xs, pd.DataFrame):
        return (_read_one(domain, x) for x in xs)
    parts = (xs.iloc[start : start + _ROWS_READ] for start in range(0, len(xs), _ROWS_READ))
    return (item for part in parts for item in each_or_error(domain.read_many, part))


def _read_one(domain: Domain, x: Any) -> Any:
    try:
        return domain.read(x)
    except FastAnchorsError as error:
        return FastAnchorsError(str(error))  # without the traceback, which holds the input
