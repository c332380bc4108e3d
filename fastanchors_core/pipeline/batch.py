"""Many inputs at once: read block by block, and explained in shared model calls."""

import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, repeat
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.bank.identity import (
    bank_identity,
    item_identity,
    subject_identity,
    wording_identity,
)
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.domains.protocol import Domain, FirstAnswer, ReusableRules
from fastanchors_core.domains.subject import Subject
from fastanchors_core.errors import FastAnchorsError, brief, each_or_error
from fastanchors_core.pipeline.decision import with_decisions
from fastanchors_core.pipeline.drafts import line_hash
from fastanchors_core.pipeline.learning import LearntRules, Lessons
from fastanchors_core.pipeline.single import explanation_work, own_labels
from fastanchors_core.results import Explanation
from fastanchors_core.search.scheduler import Retrier, all_or_raise, counting_repeats, each_together
from fastanchors_core.settings import Settings
from fastanchors_core.support.frames import as_pandas, in_parts
from fastanchors_core.types import Heartbeat
from fastanchors_core.workers.pool import Workers, blocks_of, in_order, open_pool

# Inputs per task. They never depend on the workers, so neither do the model's batches.
_SLOW_BLOCK, _SEARCHED_BLOCK, _LOOKED_UP_BLOCK = 4, 64, 512
_WELL_LEARNT = 1024  # inputs, after which most others are looked up
_CELLS_READ = 100_000


class UnreadInputError(FastAnchorsError):
    """Stands in for an input that could not be read, and so never reaches the model."""


@dataclass(frozen=True)
class BatchRequest:
    """One way to explain."""

    bank: OpenBank | None
    settings: Settings

    def explain(
        self, subject: Subject, items: Sequence[Any], heartbeat: Heartbeat
    ) -> list[Explanation]:
        """What `explain` gives for each item, from as few model calls as can be."""
        return all_or_raise(self.explain_each(subject, items, heartbeat, subject.retrier()))

    def explain_each(
        self,
        subject: Subject,
        items: Sequence[Any],
        heartbeat: Heartbeat,
        retrier: Retrier,
        learnt: LearntRules | None = None,
    ) -> list[Explanation | FastAnchorsError]:
        """The same, with its error for each item that the model keeps failing on."""
        started = time.perf_counter()
        labels = self._first_answers(subject, items, retrier)
        each = (time.perf_counter() - started) / max(len(items), 1)
        works = (
            explanation_work(subject, item, own, each, self.bank, self.settings, learnt)
            for item, own in zip(items, labels, strict=True)
            if not isinstance(own, FastAnchorsError)
        )
        results = iter(
            each_together(works, subject.predict, subject.searches_at_once, heartbeat, retrier)
        )
        found = [own if isinstance(own, FastAnchorsError) else next(results) for own in labels]
        return with_decisions(subject, found, self.settings, heartbeat)

    def _first_answers(
        self, subject: Subject, items: Sequence[Any], retrier: Retrier
    ) -> Sequence[FirstAnswer | FastAnchorsError]:
        """Each item's `own_labels`, which also count the calls that failed on the way."""
        asked: Counter[int] = Counter()

        def ask(numbers: Sequence[int]) -> list[FirstAnswer]:
            asked.update(numbers)
            return own_labels(subject, [items[n] for n in numbers], self.settings)

        with counting_repeats() as repeats:
            answers = retrier.each(
                ask, range(len(items)), lambda numbers: subject.labels([items[numbers[0]]])
            )
        good = [answer for answer in answers if not isinstance(answer, FastAnchorsError)]
        # One input's fault must not use up the others' budgets.
        if len(good) < len(items) or asked.total() == len(items):
            return answers
        share = -(-sum(repeats) // len(items))
        return [
            replace(
                one,
                evaluations=one.evaluations * asked[n] + share,
                calls=one.calls + asked[n] - 1 + len(repeats),
            )
            for n, one in enumerate(good)
        ]

    def learns(self, subject: Subject) -> bool:
        """Whether one input's rule may serve another."""
        return bool(subject.reusable and self.settings.reuse and self.settings.method == "fast")

    @property
    def _looks_up(self) -> bool:
        bank, settings = self.bank, self.settings
        return bool(
            bank and bank.can_vouch(settings) and settings.reuse and settings.method == "fast"
        )

    def new_lessons(self, subject: Subject) -> Lessons:
        """For one job."""
        return Lessons(subject.domain, self.learns(subject), self._looks_up)

    def block_size(self, subject: Subject, item: Any, wave: int) -> int:
        """How many inputs like this one make a task of a few seconds."""
        if subject.call_size(item):
            return _SLOW_BLOCK
        is_quick = self._looks_up or wave >= _WELL_LEARNT
        is_more_asked = self.settings.reasons or self.settings.recourse
        return _LOOKED_UP_BLOCK if is_quick and not is_more_asked else _SEARCHED_BLOCK


def explain_all(
    subject: Subject,
    request: BatchRequest,
    numbered: Iterable[tuple[int, Any]],
    lessons: Lessons,
    workers: Workers,
    report: Callable[[int], None],
) -> Generator[Explanation | FastAnchorsError, None, None]:
    """Each item's result, in order. One that is or causes an error gives that error."""
    numbered, unread, done = iter(numbered), list[tuple[int, Any]](), 0
    for first in numbered:
        if not isinstance(first[1], FastAnchorsError):
            break
        unread.append(first)
    else:
        yield from (error for _, error in unread)
        return

    def heartbeat() -> None:
        report(done)

    waves = groupby(chain(unread, [first], numbered), lambda one: lessons.wave_of(one[0]))
    with open_pool((subject, request, subject.retrier()), workers) as pool:
        for wave, own in waves:
            learnt = lessons.before(wave) if request.learns(subject) else None
            blocks = blocks_of(own, request.block_size(subject, first[1], wave))
            for results in in_order(pool.run(_explain, zip(blocks, repeat(learnt)), heartbeat)):
                for number, result in results:
                    lessons.take(number, result._lessons if isinstance(result, Explanation) else ())
                    yield result
                done += len(results)
                heartbeat()


def _explain(
    shared: tuple[Subject, BatchRequest, Retrier],
    task: tuple[list[tuple[int, Any]], LearntRules | None],
    heartbeat: Heartbeat,
) -> list[tuple[int, Explanation | FastAnchorsError]]:
    (subject, request, retrier), (block, learnt) = shared, task
    items = [item for _, item in block if not isinstance(item, FastAnchorsError)]
    results = iter(request.explain_each(subject, items, heartbeat, retrier, learnt))
    return [(n, item if isinstance(item, FastAnchorsError) else next(results)) for n, item in block]


def line_keys(subject: Subject, request: BatchRequest) -> Callable[[Any], str]:
    """A function from an item to a hash of all that decides its result."""
    bank = bank_identity(request.bank) if request.bank else None
    parts = subject_identity(subject), wording_identity(subject), bank, request.settings
    job = line_hash(ascii(parts).encode())

    def key(item: Any) -> str:
        try:
            own = (
                item if isinstance(item, FastAnchorsError) else item_identity(subject.domain, item)
            )
        except FastAnchorsError as error:  # a picture that cannot be cut into superpixels
            own = error
        return line_hash(ascii((job, own)).encode())

    return key


def only_results(results: Iterable[Explanation | FastAnchorsError]) -> Iterator[Explanation]:
    """The same, up to the first error, which is raised."""
    for number, result in enumerate(results):
        if isinstance(result, FastAnchorsError):
            raise FastAnchorsError(f"Input {number}: {result}")
        yield result


def read_lazily(domain: Domain, xs: Any) -> Iterator[Any]:
    """Each input as an item, or as the error that it caused. A wrong collection is refused now."""
    if (parts := in_parts(xs, _CELLS_READ) if isinstance(domain, ReusableRules) else None) is None:
        if isinstance(xs := as_pandas(xs), Mapping) or not np.iterable(xs):
            raise FastAnchorsError(f"Expected a collection of inputs, but got {brief(xs)}.")
        if isinstance(xs, pd.DataFrame | pd.Series | np.ndarray | str | bytes):
            domain.read_many(xs.iloc[:0] if isinstance(xs, pd.DataFrame | pd.Series) else xs[:0])
        return (_read_one(domain, x) for x in xs)
    first = next(parts, ())
    domain.read_many(first[:0])
    return (
        UnreadInputError(str(item)) if isinstance(item, FastAnchorsError) else item
        for part in chain([first], parts)
        for item in each_or_error(domain.read_many, part)
    )


def _read_one(domain: Domain, x: Any) -> Any:
    try:
        return domain.read(x)
    except FastAnchorsError as error:
        return UnreadInputError(str(error))  # without the traceback, which holds the input
