"""The searches that fill a bank, and running them in parallel."""

import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from joblib import Parallel, delayed

from fastanchors_core.bank.horizontal import carry_over
from fastanchors_core.bank.subject import Subject
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.events import Precision
from fastanchors_core.search.driver import Meter
from fastanchors_core.search.effort import OFFLINE
from fastanchors_core.search.guided import GuidedSearch
from fastanchors_core.search.inquiry import Answered, Inquiry, Outcome, Search
from fastanchors_core.search.published import published_search
from fastanchors_core.threads import one_thread
from fastanchors_core.types import Conditions, Label

_CHUNK = 16  # jobs per task: the model is sent to the worker with every task
_SAMPLES_KEPT = 300
_GLIMPSE_SAMPLES = 6
# Per job, so that one hopeless input cannot stall a build. It then lends its best rule so far.
_MAX_SAMPLES = 60_000
_MAX_SLOW_SAMPLES = 1200


# A search for a general or a certified rule, or a glimpse: a few samples to learn from.
JobKind = Literal["general", "certified", "glimpse"]
Pulse = Callable[[], None] | None


@dataclass(frozen=True)
class Job:
    """One search. It has its own seed, so no result depends on which worker ran it."""

    kind: JobKind
    item: Any
    label: Label
    target: float
    delta: float
    seed: tuple[int, ...]
    start: Conditions = ()  # a rule to try first
    worth_to_beat: float = -math.inf  # that of the bank's best rule for this input so far


@dataclass(frozen=True)
class Found:
    """What a job came back with."""

    conditions: Conditions
    precision: Precision
    certified: bool  # and worth keeping: a rule that pins everything serves no other input
    samples: int
    seen: Answered | None  # some of its samples, where the bank learns from them


def run_job(subject: Subject, job: Job, pulse: Pulse = None) -> Found:
    """Do one input's job."""
    certifying = job.kind == "certified"
    around = subject.domain.around(job.item, job.label, certifying, job.start)
    inquiry = Inquiry(around, np.random.default_rng(job.seed), job.target, job.delta)
    inquiry.history = None if subject.domain.reuses_rules else []
    start, _ = carry_over(subject.domain, inquiry, job.start, job.item, job.item)
    if certifying:
        search = GuidedSearch(inquiry, OFFLINE, job.worth_to_beat).run(start, test_borrowed=True)
    elif job.kind == "general":
        search = published_search(inquiry, start or None)
    else:
        search = _glimpse(inquiry)
    batch = subject.call_size(job.item)
    meter = Meter(_MAX_SLOW_SAMPLES if batch else _MAX_SAMPLES, largest_batch=batch)
    # Masks of a few parts repeat often, and their models are slow.
    remember = certifying or not subject.domain.reuses_rules
    outcome = subject.driver(inquiry, job.label, meter, remember).finish(search, pulse)
    return Found(
        inquiry.conditions(outcome.rule),
        outcome.precision or Precision(0.0),
        outcome.status == "certified" and not outcome.pinned,
        meter.samples,
        _thinned(inquiry.history) if inquiry.history else None,
    )


def _glimpse(inquiry: Inquiry) -> Search[Outcome]:
    yield from inquiry.ask([((), _GLIMPSE_SAMPLES), (inquiry.around.space.pinned, 1)])
    return Outcome("stopped", (), None)


def _thinned(answers: list[Answered]) -> Answered:
    levels = np.concatenate([answer.levels for answer in answers])
    agrees = np.concatenate([answer.agrees for answer in answers])
    step = -(-len(agrees) // _SAMPLES_KEPT)
    return Answered(levels[::step].astype(np.int16), agrees[::step])


def _run_chunk(subject: Subject, jobs: Sequence[Job], pulse: Pulse) -> list[Found]:
    with one_thread():
        return [run_job(subject, job, pulse) for job in jobs]


def run_jobs(
    subject: Subject, jobs: Sequence[Job], n_jobs: int, advance: Callable[[int], None]
) -> list[Found]:
    """The jobs' results, in order. `advance` is told how many more are done."""
    is_slow = bool(jobs) and subject.call_size(jobs[0].item)
    size = 1 if is_slow else _CHUNK  # a slow model reports after every job
    chunks = [jobs[start : start + size] for start in range(0, len(jobs), size)]
    # In this process it also reports within one, so that its caller can stop it there.
    pulse = partial(advance, 0) if is_slow and n_jobs == 1 else None
    results: list[Found] = []
    try:
        finished: Iterator[list[Found]] = Parallel(n_jobs, return_as="generator", max_nbytes=None)(
            delayed(_run_chunk)(subject, chunk, pulse) for chunk in chunks
        )
        for found in finished:
            results += found
            advance(len(found))
    except pickle.PicklingError as error:
        raise FastAnchorsError(
            "The model cannot be copied to worker processes. Build with n_jobs=1."
        ) from error
    return results
