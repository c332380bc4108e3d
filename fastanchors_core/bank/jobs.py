"""The searches that fill a bank."""

import json
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Literal

import numpy as np

from fastanchors_core.bank.retrieval import carry_over
from fastanchors_core.domains.protocol import Domain
from fastanchors_core.domains.subject import Subject
from fastanchors_core.events import Precision
from fastanchors_core.search.driver import Driver, Meter
from fastanchors_core.search.guided.search import GuidedSearch
from fastanchors_core.search.guided.tuning import TABLE_BANK, THOROUGH_BANK
from fastanchors_core.search.published import published_search
from fastanchors_core.search.scheduler import Work, together
from fastanchors_core.search.state import Answered, Outcome, Search, SearchState
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Arrays, Conditions, Heartbeat, Label, conditions_to_json

_SAMPLES_KEPT = 300
_GLIMPSE_SAMPLES, _DOCUMENT_GLIMPSE_SAMPLES = 6, 100  # a document's hold few of its words
# Per job, so that one hopeless input cannot stall a build. It then lends its best rule so far.
_MAX_SAMPLES = 60_000
_MAX_SLOW_SAMPLES = 1200


# A search for a general or a certified rule, or a glimpse: a few samples to learn from.
JobKind = Literal["general", "certified", "glimpse"]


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
    is_thorough: bool = False


@dataclass(frozen=True)
class Found:
    """What a job came back with."""

    conditions: Conditions
    precision: Precision
    certified: bool  # and worth keeping: a rule that pins everything serves no other input
    samples: int
    seen: Answered | None  # some of its samples, where the bank learns from them


def _work(subject: Subject, job: Job) -> Work[Found]:
    certifying = job.kind == "certified"
    neighbourhood = subject.domain.neighbourhood(job.item, job.label, certifying, job.start)
    state = SearchState(neighbourhood, np.random.default_rng(job.seed), job.target, job.delta)
    state.history = None if subject.reusable else []
    start, _ = carry_over(subject.domain, state, job.start, (job.item, job.item))
    screened = subject.masked and subject.masked.screened_search(job.item, state, "medium")
    if certifying:
        tuning = THOROUGH_BANK if job.is_thorough else TABLE_BANK
        search = GuidedSearch(state, tuning, job.worth_to_beat).run(start, test_borrowed=True)
    elif job.kind == "general":
        search = screened.run(start) if screened else published_search(state, start or None)
    else:
        search = _glimpse(state, _DOCUMENT_GLIMPSE_SAMPLES if screened else _GLIMPSE_SAMPLES)
    batch = subject.call_size(job.item)
    meter = Meter(_MAX_SLOW_SAMPLES if batch else _MAX_SAMPLES, largest_batch=batch)
    driver = Driver(state, job.label, meter, remember=True, repeats=certifying)
    outcome = yield from driver.run(search, [])
    return Found(
        state.conditions(outcome.rule),
        outcome.precision or Precision(0.0),
        outcome.status == "certified" and not outcome.pinned,
        meter.samples,
        _thinned(state.history) if state.history else None,
    )


def _glimpse(state: SearchState, count: int) -> Search[Outcome]:
    yield from state.ask([((), count), (state.neighbourhood.space.pinned, 1)])
    return Outcome("stopped", (), None)


def _thinned(answers: list[Answered]) -> Answered:
    levels = np.concatenate([answer.levels for answer in answers])
    agrees = np.concatenate([answer.agrees for answer in answers])
    step = -(-len(agrees) // _SAMPLES_KEPT)
    return Answered(levels[::step].astype(np.int16), agrees[::step])


def run_jobs(subject: Subject, jobs: Sequence[Job], heartbeat: Heartbeat) -> Arrays:
    """Do the jobs in shared model calls. Their results come as arrays, which a checkpoint keeps."""
    # A worker may have loaded another model than the caller's.
    subject.retrier().insist(subject.check_unchanged)
    with one_thread():
        results = together(
            (_work(subject, job) for job in jobs),
            subject.predict,
            subject.searches_at_once,
            heartbeat,
        )
    plain = [
        [conditions_to_json(f.conditions), astuple(f.precision), f.certified, f.samples]
        for f in results
    ]
    arrays = {"found": np.array(json.dumps(plain))}
    for number, found in enumerate(results):
        if found.seen:
            arrays |= {f"levels{number}": found.seen.levels, f"agrees{number}": found.seen.agrees}
    return arrays


def found_from_arrays(arrays: Arrays, domain: Domain) -> list[Found]:
    """The results in what `run_jobs` returned."""
    return [
        Found(
            domain.read_conditions(conditions),
            Precision(*precision),
            certified,
            samples,
            Answered(arrays[f"levels{n}"], arrays[f"agrees{n}"])
            if f"levels{n}" in arrays
            else None,
        )
        for n, (conditions, precision, certified, samples) in enumerate(
            json.loads(arrays["found"].item())
        )
    ]
