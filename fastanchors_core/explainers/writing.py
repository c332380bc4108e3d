"""Many results as a CSV or JSON Lines file, written as they come."""

import csv
import io
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.files import as_text_cell
from fastanchors_core.results import RESULT_FORMAT, Explanation
from fastanchors_core.types import Json

Results = Iterable[Explanation | FastAnchorsError]

_CSV_COLUMNS = (
    *("input", "status", "label", "text", "precision", "precision_lower", "coverage"),
    *("rows", "rows_agree", "samples", "prototype", "reused", "reason", "notes", "conditions"),
)


def write_results(results: Results, out: str | os.PathLike[str] | TextIO) -> int:
    """Write to a path, or JSON Lines to an open file. Returns how many inputs were explained."""
    if not isinstance(out, str | os.PathLike):
        if not hasattr(out, "write") or isinstance(out, io.RawIOBase | io.BufferedIOBase):
            raise FastAnchorsError(f"out is {brief(out)}, but must be a path or an open text file.")
        return _write(results, _json_lines(out))
    path = Path(out)
    if path.suffix.lower() not in (".csv", ".jsonl") or path.is_dir():
        raise FastAnchorsError(f"out is {path}, but must name a .csv or a .jsonl file.")
    draft, form = unfinished_path(path), _csv if path.suffix.lower() == ".csv" else _json_lines
    with ExitStack() as stack:
        # Only the file's own failures are blamed on it, not those of the user's iterator.
        with _blaming(path):
            file = draft.open("w", 1, "utf-8", "backslashreplace", newline="")
            stack.callback(_blaming(path)(file.close))
            write = form(file)
        count = _write(results, _blaming(path)(write))
    with _blaming(path):
        draft.replace(path)
    return count


def unfinished_path(path: Path) -> Path:
    """Where lines go until all are there, so that a job cut short keeps them and the old file."""
    return path.with_name(f"{path.stem}.unfinished{path.suffix}")


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FastAnchorsError(f"{path} cannot be written: {error.strerror}.") from error


def _write(results: Results, write: Callable[[Json], object]) -> int:
    explained, refused, first = 0, 0, ""
    for number, result in enumerate(results):
        if isinstance(result, Explanation):
            write({"input": number, **result.to_dict()})
            explained += 1
        else:
            write(
                {"input": number, "format": RESULT_FORMAT, "status": "error", "reason": str(result)}
            )
            refused, first = refused + 1, first or f"Input {number}: {result}"
    if refused and not explained:
        raise FastAnchorsError(f"No input could be explained. {first}")
    if refused:
        warnings.warn(
            f"{refused:,} of {refused + explained:,} inputs could not be explained, and have the "
            f"status 'error'. {first}",
            stacklevel=4,
        )
    return explained


def _json_lines(file: TextIO) -> Callable[[Json], object]:
    return lambda line: file.write(json.dumps(line) + "\n")


def _csv(file: TextIO) -> Callable[[Json], object]:
    writer = csv.writer(file)
    writer.writerow(_CSV_COLUMNS)

    def write(line: Json) -> None:
        if "conditions" in line:
            line |= {"notes": " ".join(line["notes"]), "conditions": json.dumps(line["conditions"])}
        writer.writerow([as_text_cell(line.get(column)) for column in _CSV_COLUMNS])

    return write
