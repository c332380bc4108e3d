"""Each kind of load, and what it measures. The tests run small versions of the same."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from benchmarks.records import in_turn
from benchmarks.serving import errands
from benchmarks.serving.server import Server
from benchmarks.serving.visitor import ANSWER, Visitor
from fastanchors_core.types import Json

T = TypeVar("T")

_ERRANDS = (errands.explain_row, errands.explain_upload, errands.explain_sentence)
_IDLE_CORES = 0.1
_LONGEST_WAIT_SECONDS = 40
_ROWS_PER_VISITOR = 50
_UPLOADS_PER_VISITOR = 10


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """The result, and its seconds."""
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def crowd(server: Server, count: int, repeats: int = 1) -> Json:
    """Visitors of three kinds, one after another and then all at once.

    The figures are of the repeat with the middle median.
    """
    secrets = [errands.secret_of(number).encode() for number in range(count)]

    def visit(number: int) -> tuple[str, float, set[int]]:
        with Visitor(server.address) as visitor:
            answer, seconds = timed(partial(_ERRANDS[number % len(_ERRANDS)], visitor, number))
            for page in ("home", "data", "banks"):  # each of them lists what is loaded
                visitor.open(page).finish()
            return answer, seconds, {n for n, one in enumerate(secrets) if one in visitor.received}

    for number in range(len(_ERRANDS)):  # loads the models, off the clock
        visit(number)
    answers_alone, seconds_alone, _ = zip(*map(visit, range(count)), strict=True)
    with ThreadPoolExecutor(count) as pool:
        runs = [list(zip(*pool.map(visit, range(count)), strict=True)) for _ in range(repeats)]
    answers, seconds, seen = sorted(runs, key=lambda run: statistics.median(run[1]))[repeats // 2]
    return {
        "visitors": count,
        "distinct_answers": len(set(answers)),
        "same_as_alone": sum(a == b for a, b in zip(answers, answers_alone, strict=True)),
        "saw_own_upload": sum(number in own for number, own in enumerate(seen)),
        "saw_anothers_upload": sum(bool(own - {number}) for number, own in enumerate(seen)),
        "seconds_alone": statistics.median(seconds_alone),
        "seconds": statistics.median(seconds),
        "longest_seconds": max(seconds),
    }


def row_changes(servers: Mapping[str, Server], rows: int) -> Json:
    """The median seconds from choosing an Adult row to its answer, and to the finished page.

    The servers take turns, and each finishes its page before the next is asked.
    """
    seconds: dict[str, list[tuple[float, float]]] = {name: [] for name in servers}
    with ExitStack() as tabs:
        visitors = {name: tabs.enter_context(Visitor(on.address)) for name, on in servers.items()}
        for visitor in visitors.values():  # loads the model, off the clock
            visitor.open("tabular", row=rows).finish()
        for row in range(rows):
            for name in in_turn(servers, row):
                started = time.perf_counter()
                visitors[name].set("Test row", row).wait_for(ANSWER)
                answered = time.perf_counter()
                visitors[name].finish()
                seconds[name].append((answered - started, time.perf_counter() - started))
    medians = {
        name: map(statistics.median, zip(*pairs, strict=True)) for name, pairs in seconds.items()
    }
    return {
        name: dict(zip(("answer", "page"), pair, strict=True)) for name, pair in medians.items()
    }


def page_seconds(server: Server, repeats: int) -> Json:
    """The median wait of a new visitor, for three things."""
    things: dict[str, Callable[[Visitor, int], object]] = {
        "home": lambda visitor, _: visitor.open("home").finish(),
        "row": errands.explain_row,
        "upload": errands.explain_upload,
    }

    def once(name: str, number: int) -> float:
        with Visitor(server.address) as visitor:
            return timed(partial(things[name], visitor, number))[1]

    return {name: statistics.median(once(name, n) for n in range(repeats)) for name in things}


def beside(server: Server, start: Callable[[Visitor], Visitor], repeats: int) -> Json:
    """`page_seconds` while one visitor's slow job runs."""
    with Visitor(server.address) as slow:
        start(slow)
        seconds = page_seconds(server, repeats)
        return seconds | {"job_outlasted_them": seconds_until_idle(server, 3) is None}


def seconds_until_idle(server: Server, longest: float = _LONGEST_WAIT_SECONDS) -> float | None:
    """To the nearest second, or None if it is still busy after `longest`."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < longest:
        if server.busy_cores() < _IDLE_CORES:
            return waited
    return None


def leaving(server: Server, ways: Sequence[str]) -> float | None:
    """How long the server works on after a visitor left a slow search in each of these ways.

    After "reload", the new tab's search is stopped, so that only the old one can go on.
    """
    visitors = {way: errands.start_slow_search(Visitor(server.address)) for way in ways}
    try:
        if "switch" in ways:
            visitors["switch"].open("home").finish()
        if "close" in ways:
            visitors["close"].close()
        if "reload" in ways:
            visitors["reload"].close()
            visitors["reload"] = errands.start_slow_search(Visitor(server.address))
            visitors["reload"].click("Stop").wait_for(ANSWER)
        return seconds_until_idle(server)
    finally:
        for visitor in visitors.values():
            visitor.close()


def megabytes_over_explanations(server: Server, count: int) -> dict[int, float]:
    """The server's size after each visitor, who clicks through rows as fast as answers come."""
    sizes = {}
    for first in range(0, count, _ROWS_PER_VISITOR):
        with Visitor(server.address) as visitor:
            errands.explain_row(visitor, first)
            for row in range(first + 1, first + _ROWS_PER_VISITOR):
                visitor.set("Test row", row).wait_for(ANSWER)
        sizes[first + _ROWS_PER_VISITOR] = server.megabytes
    return sizes


def megabytes_over_uploads(server: Server, count: int, rows: int) -> dict[int, float]:
    """The server's size after each visitor, who uploads and explains one table after another."""
    sizes = {}
    for first in range(0, count, _UPLOADS_PER_VISITOR):
        with Visitor(server.address) as visitor:
            for number in range(first, first + _UPLOADS_PER_VISITOR):
                assert errands.secret_of(number) in errands.explain_upload(visitor, number, rows)
        sizes[first + _UPLOADS_PER_VISITOR] = server.megabytes
    return sizes
