"""Many results as a file, written as they come. A job that is cut short resumes."""

import io
import json
import logging
import os
import warnings
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from fastanchors_core.errors import (
    FastAnchorsError,
    RefusedInputWarning,
    UnreliableModelError,
    brief,
)
from fastanchors_core.pipeline.batch import UnreadInputError
from fastanchors_core.pipeline.drafts import (
    FAILURES,
    Draft,
    Kind,
    Line,
    Matcher,
    OpenDraft,
    line_hash,
)
from fastanchors_core.pipeline.learning import Lessons
from fastanchors_core.pipeline.result_lines import (
    CSV_HEADER,
    Ids,
    Result,
    csv_line,
    json_line,
    write_parquet,
)
from fastanchors_core.results import Summary
from fastanchors_core.support.files import blaming, check_writable, followed, locked

_log = logging.getLogger(__name__)
_NO_RESUMING = "Without --model-id (model_id), a run for this model cannot be resumed."


@dataclass(frozen=True)
class ResultsJob:
    """Inputs to explain. An item may be the error that reading its input gave."""

    items: Iterator[Any]
    # The results of some items, each with its position, given how many others are done already.
    explain: Callable[[Iterable[tuple[int, Any]], int], Generator[Result, None, None]]
    key: Callable[[Any], str]  # a hash of all that decides an item's line
    knows_model: bool  # whether another process would get the same keys
    ids: Ids
    lessons: Lessons  # those that `explain` uses


def write_results(job: ResultsJob, out: str | os.PathLike[str] | TextIO) -> Summary:
    """Write to a path, or JSON Lines to an open file."""
    tally = _Tally()
    if isinstance(out, str | os.PathLike):
        draft = first_draft(Path(out))
        with locked(draft.path, about=draft.out):
            _FileWriter(job, draft, tally).write()
    elif hasattr(out, "write") and not isinstance(out, io.RawIOBase | io.BufferedIOBase):
        with closing(job.explain(enumerate(job.items), 0)) as results:
            for number, result in enumerate(results):
                tally.count(number, result)
                out.write(json_line(number, job.ids(number), result))
        tally.require_a_rule()
    else:
        raise FastAnchorsError(f"out is {brief(out)}, but must be a path or an open text file.")
    if tally.errors:
        category = RefusedInputWarning if tally.kinds["refused"] else UserWarning
        warnings.warn(tally.summary(), category, stacklevel=3)
    counts: dict[str, int] = {kind: n for kind, n in tally.kinds.items() if kind not in FAILURES}
    return Summary(**counts, failed=tally.errors)


def first_draft(out: Path) -> Draft:
    """Where the lines for `out` usually go. Raises if they cannot."""
    check_writable(out)
    out = followed(out)
    if out.suffix.lower() not in (".csv", ".jsonl", ".parquet"):
        raise FastAnchorsError(f"out is {out}, but must name a .csv, a .jsonl or a .parquet file.")
    header = CSV_HEADER if out.suffix.lower() == ".csv" else b""
    check_writable(out, beside=Draft(out, header, 99).index)
    return Draft(out, header)


class _Tally:
    """How many lines there are of each kind, and the first error."""

    def __init__(self) -> None:
        self.kinds: Counter[Kind] = Counter()
        self._first: dict[Kind, str] = {}

    def count(self, number: int, result: Result) -> Kind:
        kind: Kind
        if isinstance(result, FastAnchorsError):
            kind = "unread" if isinstance(result, UnreadInputError) else "refused"
            self._first.setdefault(kind, f"Input {number}: {result}")
        else:
            kind = result.status
        self.kinds[kind] += 1
        return kind

    @property
    def errors(self) -> int:
        return self.kinds["unread"] + self.kinds["refused"]

    @property
    def explained(self) -> int:
        return self.kinds.total() - self.errors

    @property
    def _example(self) -> str:
        return self._first.get("refused") or self._first["unread"]

    def summary(self) -> str:
        return (
            f"{self.errors:,} of {self.kinds.total():,} inputs could not be explained, and have "
            f"the status 'error'. {self._example}"
        )

    def require_a_rule(self) -> None:
        if self.errors and not self.explained:
            raise FastAnchorsError(f"No input could be explained. {self._example}")


class _FileWriter:
    """One run for one path. Only the file's own failures are blamed on it, not the iterator's."""

    def __init__(self, job: ResultsJob, first: Draft, tally: _Tally) -> None:
        self._job, self._out, self._tally = job, first.out, tally
        self._form = csv_line if first.header else json_line
        self._asked: deque[tuple[int, str]] = deque()  # each awaited result's number and key
        with blaming(first.out):
            self._matcher = Matcher(first.out, first.header)

    def write(self) -> None:
        again, rest = self._skip_finished()
        matcher, target = self._matcher, self._matcher.target()
        done = matcher.count - len(again)
        if matcher.source:
            _log.info(f"Resuming: {done:,} finished lines are taken from {matcher.source.path}.")
        if others := [str(draft.path) for draft in matcher.drafts if draft != target]:
            _log.info(
                f"Left alone, as not known to be of this very job: {', '.join(others)}. "
                f"This run's lines go to {target.path}."
            )
        if not self._job.knows_model:
            _log.info(_NO_RESUMING)
        todo = chain(again.items(), enumerate(rest, matcher.count))
        with closing(self._job.explain(self._noted(todo), done)) as results:
            lines = map(self._line, results)
            finished = matcher.source.first_lines(matcher.count) if matcher.source else ()
            mended = {number: next(lines) for number in again}
            with blaming(self._out):
                draft = OpenDraft(target, (mended.get(n, old) for n, old in enumerate(finished)))
            try:
                self._complete(draft, lines, target.path)
            except BaseException as error:
                with suppress(OSError):
                    draft.close()
                if not draft.explained:
                    target.remove()
                elif isinstance(error, UnreliableModelError):
                    target.index.unlink(missing_ok=True)  # so that no run resumes from these lines
                    error.add_note(f"Do not rely on the lines in {target.path}.")
                else:
                    error.add_note(f"The finished lines are kept in {target.path}.")
                    if not self._job.knows_model:
                        error.add_note(_NO_RESUMING)
                raise

    def _skip_finished(self) -> tuple[dict[int, Any], Iterator[Any]]:
        """The items that the model failed on last time, by number, and those without a line."""
        again: dict[int, Any] = {}
        for number, item in enumerate(self._job.items):
            line = self._matcher.match(self._key(number, item))
            if line is None:
                return again, chain([item], self._job.items)
            if line.kind == "refused":
                again[number] = item
            elif line.kind == "unread":
                self._tally.count(number, item)
            else:
                self._tally.kinds[line.kind] += 1
                self._job.lessons.recall(number, line.lesson)
        self._matcher.match(None)
        return again, iter(())

    def _key(self, number: int, item: Any) -> str:
        return line_hash(json.dumps([self._job.key(item), self._job.ids(number)]).encode())

    def _noted(self, numbered: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        for number, item in numbered:
            self._asked.append((number, self._key(number, item)))
            yield number, item

    def _line(self, result: Result) -> Line:
        number, key = self._asked.popleft()
        text = self._form(number, self._job.ids(number), result)
        kind, lesson = self._tally.count(number, result), self._job.lessons.written(number)
        return Line(key, kind, text.encode(errors="backslashreplace"), lesson)

    def _complete(self, draft: OpenDraft, lines: Iterable[Line], path: Path) -> None:
        for line in lines:
            with blaming(self._out):
                draft.add(line)
        self._tally.require_a_rule()
        kinds = self._tally.kinds
        if not kinds.total() and self._out.exists():
            raise FastAnchorsError(f"There are no inputs, so {self._out} is left as it was.")
        if self._tally.errors > self._tally.explained and self._out.exists():
            raise FastAnchorsError(
                f"{self._out} is left as it was, because most inputs failed. Run this again once "
                f"the cause is mended, or take {path} as it is. {self._tally.summary()}"
            )
        with blaming(self._out):
            draft.publish(write_parquet if self._out.suffix.lower() == ".parquet" else None)
