"""JSON: an object per line, a list of them, or any of the layouts of pandas' `to_json`."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.readers.limits import check_shape
from fastanchors_core.readers.table.grid import Line, as_cell, gather

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_ROW_NUMBER = re.compile("-?[0-9]+")
_ROWS_STUDIED = 100


def read_json(text: str, name: str, rows: int) -> pd.DataFrame:
    """The rows as text cells. Nested keys are joined by dots. `rows` is how many were counted."""
    places: dict[str, int] = {}
    is_one_object = False

    def lines() -> Iterator[Line]:
        for number, record in records:
            if not isinstance(record, dict | list):
                raise FastAnchorsError(
                    f"Line {number} of {name} is {brief(record)}, not an object."
                )
            width = len(places)
            flat = {places.setdefault(key, len(places)): value for key, value in _flat(record, "")}
            if len(places) > width and not is_one_object:
                check_shape(rows, len(places), name)
            yield number, [as_cell(flat.get(place)) for place in range(len(places))]

    if text.startswith("[", start := _after_space(text, 0)):
        records = _items(text, start, name)
    else:
        records = _objects(text, name)
        first = list(islice(records, 2))
        is_one_object = len(first) == 1 and isinstance(first[0][1], dict)
        records = enumerate(_rows(first[0][1], name), 1) if is_one_object else chain(first, records)
    cells, _ = gather(lines(), name)
    return cells.set_axis([as_cell(key) for key in places][: cells.shape[1]], axis=1)


def _after_space(text: str, place: int) -> int:
    found = _SPACE.match(text, place)
    assert found
    return found.end()


def _value_at(text: str, place: int, name: str) -> tuple[Any, int]:
    """A value, and where the next thing starts."""
    try:
        value, end = _DECODER.raw_decode(text, place)
    except (ValueError, RecursionError) as error:
        is_list = text.startswith("[", _after_space(text, 0))
        fault = getattr(error, "pos", place) if is_list else place
        raise _broken(text, fault, name, getattr(error, "msg", str(error))) from error
    return value, _after_space(text, end)


def _broken(text: str, place: int, name: str, why: str) -> FastAnchorsError:
    line = text.count("\n", 0, place) + 1
    return FastAnchorsError(
        f"Line {line} of {name} is no whole JSON object ({why}). Write one object per line, or "
        "one list of them."
    )


def _objects(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Values that follow each other, each with the line that it starts in."""
    place, counted, line = _after_space(text, 0), 0, 1
    line_break = "\n" if "\n" in text else "\r"
    while place < len(text):
        line, counted = line + text.count(line_break, counted, place), place
        value, place = _value_at(text, place, name)
        if place < len(text) and text.find(line_break, counted, place) < 0:
            raise _broken(text, place, name, "more follows it")
        yield line, value


def _items(text: str, place: int, name: str) -> Iterator[tuple[int, Any]]:
    """A list's items, one at a time, since all at once take ten times the file's size."""
    number = 0
    while not number or text.startswith(",", place):
        value, place = _value_at(text, _after_space(text, place + 1), name)
        number += 1
        yield number, value
    if text[place:].strip() != "]":
        raise _broken(text, place, name, "a comma or the end of the list is missing")


def _rows(whole: dict[str, Any], name: str) -> Iterable[Any]:
    """The rows of a file that is one object. If it holds no table, it is one row itself."""
    parts = list(whole.values())
    if isinstance(whole.get("columns"), list) and _is_list_of(list, whole.get("data")):
        titles = list(map(as_cell, whole["columns"]))
        if len(set(titles)) < len(titles) or {len(row) for row in whole["data"]} != {len(titles)}:
            raise FastAnchorsError(f"{name} needs one distinct column name per cell of each row.")
        return (dict(zip(titles, row, strict=True)) for row in whole["data"])
    if len(tables := [part for part in parts if _is_list_of(dict, part)]) == 1:
        return tables[0]  # type: ignore[no-any-return]
    if _is_list_of(list, parts) and len(set(map(len, parts))) == 1:
        check_shape(len(parts[0]), len(parts), name)
        return (dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True))
    if _is_list_of(dict, parts) and all(part.keys() == parts[0].keys() for part in parts):
        return _labelled_rows(whole, name)
    return [whole]


def _is_list_of(kind: type, items: Any) -> bool:
    return isinstance(items, list) and bool(items) and all(isinstance(one, kind) for one in items)


def _labelled_rows(whole: dict[str, dict[str, Any]], name: str) -> Iterator[dict[str, Any]]:
    """Objects within an object: columns of rows, as pandas writes by default, or the reverse."""
    outer, inner = list(whole), list(next(iter(whole.values())))
    some = [[whole[a][b] for b in inner[:_ROWS_STUDIED]] for a in outer[:_ROWS_STUDIED]]
    if _are_numbers(outer) != _are_numbers(inner):
        is_by_row = _are_numbers(outer)
    else:  # a column has values of one type
        is_by_row = _mixes_types(some) and not _mixes_types(zip(*some, strict=True))
    labels, titles = (outer, inner) if is_by_row else (inner, outer)
    check_shape(len(labels), len(titles), name)
    has_ids = not _are_numbers(labels) and "index" not in titles
    for label in labels:
        row = whole[label] if is_by_row else {title: whole[title][label] for title in titles}
        yield {"index": label} | row if has_ids else row


def _are_numbers(keys: list[str]) -> bool:
    return all(map(_ROW_NUMBER.fullmatch, keys))


def _mixes_types(groups: Iterable[Iterable[Any]]) -> bool:
    return any(
        len({isinstance(value, str) for value in group if value is not None}) > 1
        for group in groups
    )


def _flat(record: dict[str, Any] | list[Any], prefix: str) -> Iterator[tuple[str, Any]]:
    if isinstance(record, list):
        record = {f"column {place}": value for place, value in enumerate(record, 1)}
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
