"""Handing a build's slow steps to the workers, in tasks that are kept as they finish."""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastanchors_core.bank.identity import item_identity, subject_identity
from fastanchors_core.bank.jobs import Found, Job, found_from_arrays, run_jobs
from fastanchors_core.domains.subject import Subject
from fastanchors_core.errors import FastAnchorsError, UnreliableModelError, brief
from fastanchors_core.search.driver import Stopwatch
from fastanchors_core.support.files import blaming
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Arrays, FloatArray, Heartbeat
from fastanchors_core.workers.checkpoint import Checkpoint, CheckpointFolder
from fastanchors_core.workers.pool import Pool, Workers, open_pool

# Sizes of tasks. They never depend on the workers, so neither do the batches that the model sees.
_QUICK_JOBS = 16


class UnknownModelError(FastAnchorsError):
    """A checkpoint was asked for, but nothing could tell whether it is this model's."""


class BuildRunner:
    """Runs one build's searches and embeddings."""

    def __init__(self, subject: Subject, pool: Pool, checkpoint: Checkpoint | None) -> None:
        self.subject, self._pool, self._checkpoint = subject, pool, checkpoint
        self.clock = Stopwatch()  # it also counts the tasks that an earlier run finished

    def search(self, jobs: Sequence[Job], advance: Callable[[int], None]) -> list[Found]:
        """The jobs' results, in order. `advance` is told how many more are done."""
        domain = self.subject.domain
        is_slow = bool(jobs) and self.subject.call_size(jobs[0].item)

        def identity(job: Job) -> str:
            return str(replace(job, item=item_identity(domain, job.item)))

        done = self._run(run_jobs, jobs, 1 if is_slow else _QUICK_JOBS, identity, advance)
        return [found for arrays in done for found in found_from_arrays(arrays, domain)]

    def embed(self, items: Sequence[Any], heartbeat: Callable[[], None]) -> FloatArray:
        """The items' vectors."""
        domain = self.subject.domain
        if self.subject.masked is None:
            return domain.embed(items)
        size = self.subject.masked.embedded_at_once  # a network does it, slowly
        done = self._run(_embed, items, size, domain.identity, lambda _: heartbeat())
        return np.concatenate([arrays["vectors"] for arrays in done])

    def _run(
        self,
        function: Callable[[Subject, Any, Heartbeat], Arrays],
        things: Sequence[Any],
        size: int,
        identity: Callable[[Any], str],
        advance: Callable[[int], None],
    ) -> list[Arrays]:
        tasks = [things[start : start + size] for start in range(0, len(things), size)]
        results: dict[int, Arrays] = {}

        def name(number: int) -> str:
            return json.dumps([function.__name__, *map(identity, tasks[number])])

        for number, task in enumerate(tasks):
            if self._checkpoint and (kept := self._checkpoint.load(name(number))):
                results[number] = kept
                self.clock.add(float(kept["seconds"]))
                advance(len(task))
        left, last = [n for n in range(len(tasks)) if n not in results], time.perf_counter()
        heartbeat = partial(advance, 0)
        for place, result in self._pool.run(function, (tasks[n] for n in left), heartbeat):
            results[left[place]], now = result, time.perf_counter()
            if self._checkpoint:
                self._checkpoint.save(
                    name(left[place]), {**result, "seconds": np.array(now - last)}
                )
            last = now
            advance(len(tasks[left[place]]))
        return [results[number] for number in range(len(tasks))]


@contextmanager
def open_runner(subject: Subject, workers: Workers, checkpoint: object) -> Iterator[BuildRunner]:
    """A crew for one build. `checkpoint` is a user's folder, or None."""
    kept = None if checkpoint is None else _checkpoint(subject, checkpoint)
    try:
        with open_pool(subject, workers) as pool:
            yield BuildRunner(subject, pool, kept)
    except UnreliableModelError:
        if kept:  # its certificates are void, and must not pass into the next build
            kept.folder.remove()
        raise


def _checkpoint(subject: Subject, folder: object) -> Checkpoint:
    if not isinstance(folder, str | os.PathLike):
        raise FastAnchorsError(f"checkpoint is {brief(folder)}, but must be the path of a folder.")
    with blaming(Path(folder)):
        if Path(folder).is_file():
            raise FastAnchorsError(
                f"The checkpoint {Path(folder)} is a file, but must be a folder."
            )
    if not subject.is_recognisable:
        raise UnknownModelError(
            "A checkpoint needs a model that can be recognised again, and this one cannot be "
            "hashed. Give the explainer a model_id."
        )
    kept = folder if isinstance(folder, CheckpointFolder) else CheckpointFolder(Path(folder))
    return Checkpoint(kept, subject_identity(subject))


def _embed(subject: Subject, items: Sequence[Any], heartbeat: Heartbeat) -> Arrays:
    with one_thread():
        return {"vectors": subject.domain.embed(items).astype(np.float16)}
