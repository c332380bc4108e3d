"""The finished lines of an unfinished results file, and finding them again.

Beside a draft lies a hidden index with an entry per line. Its key is a hash of all that decided
the line, so a line is reused only for the same job and input. A draft is written to only if every
line in it is this job's. Any other file is left alone, and the job takes the next free name.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from fastanchors_core.support.files import copy_access, replacing
from fastanchors_core.types import Status

# What became of an input: its rule's status, no item to ask about, or a failure of the model.
Kind = Status | Literal["unread", "refused"]
FAILURES = ("unread", "refused")


class Line(NamedTuple):
    """One input's line, as it stands in the file."""

    key: str
    kind: Kind
    content: bytes
    lesson: str  # what later inputs learn from this one


def line_hash(content: bytes) -> str:
    """A hash that is short enough to keep one per line."""
    return hashlib.sha256(content).hexdigest()[:32]


def _ending(out: Path) -> str:
    """A Parquet file is of no use before it is whole, so its lines are gathered as JSON."""
    return ".jsonl" if out.suffix.lower() == ".parquet" else out.suffix


@dataclass(frozen=True)
class Draft:
    """Where the lines for `out` go until all are there. `header` comes before them."""

    out: Path
    header: bytes = b""
    number: int = 1

    @property
    def path(self) -> Path:
        """NAME.unfinished.csv, and then NAME.unfinished-2.csv and so on."""
        mark = "unfinished" if self.number == 1 else f"unfinished-{self.number}"
        return self.out.with_name(f"{self.out.stem}.{mark}{_ending(self.out)}")

    @property
    def index(self) -> Path:
        """Where its index is."""
        return self.path.with_name(f".{self.path.name}.index")

    def lines(self) -> Iterator[Line | None]:
        """Its whole lines. A last None says that it also holds what the index does not know."""
        try:
            with self.path.open("rb") as file, self.index.open("rb") as index:
                if file.read(len(self.header)) != self.header:
                    yield None
                    return
                for entry in index:
                    if not entry.endswith(b"\n"):
                        break
                    key, kind, size, digest, lesson = entry.decode().rstrip().split(maxsplit=4)
                    content = file.read(int(size))
                    if len(content) < int(size) and not content.endswith(b"\n"):
                        return  # a kill tore this line
                    if line_hash(content + lesson.encode()) != digest:
                        yield None
                        return
                    yield Line(key, kind, content, lesson)  # type: ignore[arg-type]
                if file.read(1):
                    yield None
        except (OSError, ValueError):
            yield None

    def first_lines(self, number: int) -> Iterator[Line]:
        """The lines that `Matcher` has counted."""
        return islice(filter(None, self.lines()), number)

    def remove(self) -> None:
        """Delete it and its index."""
        with suppress(OSError):
            self.path.unlink(missing_ok=True)
            self.index.unlink(missing_ok=True)


class Matcher:
    """Finds, input by input, the draft of `out` that begins with the most lines of this job."""

    def __init__(self, out: Path, header: bytes) -> None:
        self._out, self._header = out, header
        name = rf"{re.escape(out.stem)}\.unfinished(?:-([2-9]|[1-9]\d+))?{re.escape(_ending(out))}"
        found = (re.fullmatch(name, path.name) for path in sorted(out.parent.iterdir()))
        self.drafts = [Draft(out, header, int(match[1] or 1)) for match in found if match]
        self._readers = {draft: draft.lines() for draft in self.drafts}
        self.source: Draft | None = None  # the draft that holds the first `count` lines
        self.count = 0
        self._used_up: Draft | None = None  # one that holds nothing else

    def match(self, key: str | None) -> Line | None:
        """The next input's line, if a draft has it. A key of None says that no input is left."""
        matched = None
        for draft, reader in list(self._readers.items()):
            line = next(reader, False)
            if isinstance(line, Line) and line.key == key:
                matched, self.source = line, draft
                continue
            if line is False:
                self._used_up = draft
            del self._readers[draft]
        self.count += matched is not None
        return matched

    def target(self) -> Draft:
        """The draft to go on in, once `match` has found no more."""
        fresh = (Draft(self._out, self._header, number) for number in count(1))
        return self._used_up or next(d for d in fresh if not os.path.lexists(d.path))


class OpenDraft:
    """A draft that starts with these lines, and takes more."""

    def __init__(self, draft: Draft, lines: Iterable[Line]) -> None:
        self._draft, self.explained = draft, 0
        like = draft.out if draft.out.exists() else draft.path
        with replacing(draft.path, like) as self._file, replacing(draft.index, like) as self._index:
            self._file.write(draft.header)
            for line in lines:
                self._write(line)
        with ExitStack() as stack:
            for path in (draft.path, draft.index):
                with suppress(OSError):
                    path.chmod(path.stat().st_mode | 0o600)  # the old file may be read-only
            self._file = stack.enter_context(draft.path.open("ab"))
            self._index = stack.enter_context(draft.index.open("ab"))
            self.close = stack.pop_all().close

    def add(self, line: Line) -> None:
        """Append a line, so that it survives a kill."""
        self._write(line)
        self._file.flush()

    def _write(self, line: Line) -> None:
        digest = line_hash(line.content + line.lesson.encode())
        self._index.write(
            f"{line.key} {line.kind} {len(line.content)} {digest} {line.lesson}\n".encode()
        )
        self._index.flush()  # first, so that the draft never holds a line without an entry
        self._file.write(line.content)
        self.explained += line.kind not in FAILURES

    def publish(self, convert: Callable[[Path, BinaryIO], None] | None) -> None:
        """Give it the real name, or write what `convert` makes of it there."""
        os.fsync(self._file.fileno())
        self.close()
        if convert:
            with replacing(self._draft.out) as file:
                convert(self._draft.path, file)
        else:
            copy_access(self._draft.out, self._draft.path)
            self._draft.path.replace(self._draft.out)
        self._draft.remove()
