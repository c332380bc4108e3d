"""Many results as a CSV or JSON Lines file, written as they come. A job cut short resumes."""

import csv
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
from fastanchors_core.pipeline.drafts import Draft, Kind, Line, Matcher, OpenDraft
from fastanchors_core.results import RESULT_FORMAT, Explanation
from fastanchors_core.support.files import as_text_cell, blaming, check_writable, followed, locked
from fastanchors_core.types import Json

Result = Explanation | FastAnchorsError

_CSV_COLUMNS = (
    *("input", "status", "label", "text", "precision", "precision_lower", "coverage"),
    *("rows", "rows_agree", "samples", "prototype", "reused", "reason", "notes", "conditions"),
    *("neighbourhood", "short", "short_precision_lower", "short_rows", "short_rows_agree"),
    *("leads_with_short", "sensitive", "reasons", "drivers", "recourse"),
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResultsJob:
    """Inputs to explain. An item may be the error that reading its input gave."""

    items: Iterator[Any]
    # The results of some of the items, given how many others are done already.
    explain: Callable[[Iterable[Any], int], Generator[Result, None, None]]
    key: Callable[[Any], str]  # a hash of all that decides an item's line
    knows_model: bool  # whether another process would get the same keys


def write_results(job: ResultsJob, out: str | os.PathLike[str] | TextIO) -> int:
    """Write to a path, or JSON Lines to an open file. Returns how many inputs were explained."""
    tally = _Tally()
    if isinstance(out, str | os.PathLike):
        draft = first_draft(Path(out))
        with locked(draft.path, about=draft.out):
            _FileWriter(job, draft, tally).write()
    elif hasattr(out, "write") and not isinstance(out, io.RawIOBase | io.BufferedIOBase):
        with closing(job.explain(job.items, 0)) as results:
            for number, result in enumerate(results):
                tally.count(number, result)
                out.write(_json_line(number, result))
        tally.require_a_rule()
    else:
        raise FastAnchorsError(f"out is {brief(out)}, but must be a path or an open text file.")
    if tally.errors:
        category = RefusedInputWarning if tally.kinds["refused"] else UserWarning
        warnings.warn(tally.summary(), category, stacklevel=3)
    return tally.kinds["explained"]


def first_draft(out: Path) -> Draft:
    """Where the lines for `out` usually go. Raises if they cannot."""
    check_writable(out)
    out = followed(out)
    if out.suffix.lower() not in (".csv", ".jsonl"):
        raise FastAnchorsError(f"out is {out}, but must name a .csv or a .jsonl file.")
    header = _csv_row(_CSV_COLUMNS).encode() if out.suffix.lower() == ".csv" else b""
    check_writable(out, beside=Draft(out, header, 99).index)
    return Draft(out, header)


class _Tally:
    """How many lines there are of each kind, and the first error."""

    def __init__(self) -> None:
        self.kinds: Counter[Kind] = Counter()
        self._first: dict[Kind, str] = {}

    def count(self, number: int, result: Result) -> Kind:
        kind: Kind = "explained"
        if isinstance(result, FastAnchorsError):
            kind = "unread" if isinstance(result, UnreadInputError) else "refused"
            self._first.setdefault(kind, f"Input {number}: {result}")
        self.kinds[kind] += 1
        return kind

    @property
    def errors(self) -> int:
        return self.kinds["unread"] + self.kinds["refused"]

    @property
    def _example(self) -> str:
        return self._first.get("refused") or self._first["unread"]

    def summary(self) -> str:
        return (
            f"{self.errors:,} of {self.kinds.total():,} inputs could not be explained, and have "
            f"the status 'error'. {self._example}"
        )

    def require_a_rule(self) -> None:
        if self.errors and not self.kinds["explained"]:
            raise FastAnchorsError(f"No input could be explained. {self._example}")


class _FileWriter:
    """One run for one path. Only the file's own failures are blamed on it, not the iterator's."""

    def __init__(self, job: ResultsJob, first: Draft, tally: _Tally) -> None:
        self._job, self._out, self._tally = job, first.out, tally
        self._form = _csv_line if first.header else _json_line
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
                _log.info("Without --model-id (model_id), a run for this model cannot be resumed.")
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
                raise

    def _skip_finished(self) -> tuple[dict[int, Any], Iterator[Any]]:
        """The items that the model failed on last time, by number, and those without a line."""
        again: dict[int, Any] = {}
        for number, item in enumerate(self._job.items):
            line = self._matcher.match(self._job.key(item))
            if line is None:
                return again, chain([item], self._job.items)
            if line.kind == "refused":
                again[number] = item
            elif line.kind == "unread":
                self._tally.count(number, item)
            else:
                self._tally.kinds["explained"] += 1
        self._matcher.match(None)
        return again, iter(())

    def _noted(self, numbered: Iterable[tuple[int, Any]]) -> Iterator[Any]:
        for number, item in numbered:
            self._asked.append((number, self._job.key(item)))
            yield item

    def _line(self, result: Result) -> Line:
        number, key = self._asked.popleft()
        text = self._form(number, result)
        return Line(key, self._tally.count(number, result), text.encode(errors="backslashreplace"))

    def _complete(self, draft: OpenDraft, lines: Iterable[Line], path: Path) -> None:
        for line in lines:
            with blaming(self._out):
                draft.add(line)
        self._tally.require_a_rule()
        kinds = self._tally.kinds
        if not kinds.total() and self._out.exists():
            raise FastAnchorsError(f"There are no inputs, so {self._out} is left as it was.")
        if (kinds["refused"] or kinds["unread"] > kinds["explained"]) and self._out.exists():
            cause = "the model failed" if kinds["refused"] else "most inputs cannot be read"
            raise FastAnchorsError(
                f"{self._out} is left as it was, because {cause}. Run this again to retry only "
                f"the inputs that failed, or rename {path} to accept it. {self._tally.summary()}"
            )
        with blaming(self._out):
            draft.publish()


def _plain(number: int, result: Result) -> Json:
    if isinstance(result, Explanation):
        return {"input": number, **result.to_dict()}
    return {"input": number, "format": RESULT_FORMAT, "status": "error", "reason": str(result)}


def _json_line(number: int, result: Result) -> str:
    return json.dumps(_plain(number, result)) + "\n"


def _csv_line(number: int, result: Result) -> str:
    line = _plain(number, result)
    if isinstance(result, Explanation):
        ways = result.recourse
        line |= {
            "sensitive": "; ".join(str(one.column) for one in result.sensitive or ()),
            "reasons": " | ".join(map(str, result.reasons or ())),
            "drivers": " | ".join(map(str, result.drivers)),
            "recourse": None if ways is None else ways.reason or " | ".join(map(str, ways)),
        }
        line |= {"notes": " ".join(line["notes"]), "conditions": json.dumps(line["conditions"])}
    if short := line.get("short"):
        line |= {"short": short["text"]} | {
            f"short_{n}": short[n] for n in ("precision_lower", "rows", "rows_agree")
        }
    return _csv_row(as_text_cell(line.get(column)) for column in _CSV_COLUMNS)


def _csv_row(cells: Iterable[Any]) -> str:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue()
