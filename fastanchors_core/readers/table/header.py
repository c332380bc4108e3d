"""Finding the table in a grid: its header, and the lines around it that are no rows."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.readers.table.cells import MISSING
from fastanchors_core.readers.table.dates import look_like_dates
from fastanchors_core.readers.table.grid import EXACT, Grid, Layout
from fastanchors_core.readers.table.numbers import Numbers, look_like_numbers
from fastanchors_core.support.text_columns import TEXT, either

_LINES_STUDIED = 200
_MOST_FOOTER_LINES = 10
_COLUMNS_SUMMED = 5
_SUBTOTAL = "(?i)" + either(r"(sub-? ?total|zwischensumme)\b.*", "(total|summe):?")
_WORD, _NO_VALUE = "[^-–—.]", "(?i)" + either("none", "na", r"n\.a\.", "nat", "#.*!")
_FILLER = either("[-–—]*", "={2,}", "_{2,}")
_REMARK = either("#+ [^o]", "//")  # but "# of visits"
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|insgesamt|average|mean):?")


def framed(grid: Grid, name: str, layout: Layout) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The rows, their header's cells, and a note on each thing that was left out or assumed."""
    cells = grid.cells.drop(index=list(layout.skip_lines), errors="ignore")
    fillers = _are_fillers(cells)
    ruled, cells = cells[fillers][(cells[fillers] != "").any(axis=1)], cells[~fillers]
    cells = cells.loc[:, (cells != "").any()]
    if cells.empty:
        raise FastAnchorsError(f"{name} is empty. It needs a header line and at least one row.")
    start, has_header = _start(cells.iloc[:_LINES_STUDIED], name, layout.header_line, cells)
    notes = _skipped(cells.iloc[:start], "above the table")
    notes += _skipped(ruled, "as a rule of dashes")
    header, rows = cells.iloc[start], cells.iloc[start + has_header :]
    if has_header:
        repeats = _equal_to(rows, header)
        notes += _skipped(rows[repeats], "as a repeat of the header")
        rows = rows[~repeats]
        if layout.header_line is None:
            _refuse_second_header(header, rows.iloc[:_LINES_STUDIED], name)
    end = _end(rows)
    notes += _skipped(rows.iloc[end:], "below the table")
    if not end:
        raise FastAnchorsError(f"{name} has a header line but no rows.")
    rows = rows.iloc[:end]
    if len(sums := rows.index[rows.iloc[:, 0].str.fullmatch(_SUBTOTAL)]):
        notes.append(
            f"These lines were read as rows, but may be sums: {brief_list(sums.tolist())}."
        )
    _check_widths(grid, rows, header, name)
    titles = header.str.replace(EXACT, "") if has_header else pd.Series("", header.index)
    used = (titles != "") | (rows != "").any()
    if not has_header:
        notes.append(
            f"Line {header.name} seems to be data, so the columns are named by their place. If it "
            "is the header, name it as the header line (--header-line)."
        )
    return rows.loc[:, used], titles[used].tolist(), notes


def distinct_titles(titles: Sequence[str], notes: list[str]) -> list[str]:
    """A name for each column. Repeats are numbered as pandas does, so that models find them."""
    titles = [" ".join(title.splitlines()).strip() for title in titles]
    named: dict[str, None] = {}
    taken, renamed = set(titles), []
    for place, title in enumerate(titles, start=1):
        name, count = title or f"column {place}", 0
        while name in named or (name != title and name in taken):
            count += 1
            name = f"{title or f'column {place}'}.{count}"
        if title and count:
            renamed.append(name)
        named[name] = None
    if renamed:
        notes.append(f"Repeated column names were numbered: {brief_list(renamed)}.")
    return list(named)


def _are_fillers(cells: pd.DataFrame) -> "np.ndarray[tuple[int], np.dtype[np.bool_]]":
    """Lines that are empty, or only dashes or equals signs."""
    left = np.arange(len(cells))
    for _, column in cells.items():
        left = left[column.iloc[left].str.fullmatch(_FILLER).to_numpy(bool)]
    return np.isin(np.arange(len(cells)), left)


def _equal_to(rows: pd.DataFrame, header: "pd.Series[str]") -> "pd.Series[bool]":
    return rows.eq(header, axis=1).all(axis=1)


def _start(
    head: pd.DataFrame, name: str, given: int | None, cells: pd.DataFrame
) -> tuple[int, bool]:
    """Where the table starts, and whether with a header."""
    if given:
        if given not in cells.index:
            raise FastAnchorsError(f"Line {given} of {name} is empty, so it cannot be the header.")
        return int(cells.index.searchsorted(given)), True
    remarks = head.iloc[:, 0].str.match(_REMARK).cummin().to_numpy(bool)
    is_filled = (head != "").to_numpy() & ~(remarks & ~remarks.all())[:, None]
    filled, usual = is_filled.sum(axis=1), np.quantile(is_filled.sum(axis=1), 0.9, method="higher")
    wide = np.flatnonzero(filled > usual / 2)
    if given == 0:
        return int(wide[0]), False
    # A title can be wide too, so the first full line is preferred unless it is data.
    full = int(np.argmax(filled + ~is_filled[:, 0] >= usual))
    for place in dict.fromkeys([full, *wide[wide < full][:_MOST_FOOTER_LINES]]):
        if _is_header(head.iloc[place], head.iloc[place + 1 :], name):
            return int(place), True
    return int(wide[0]), False


def _is_header(line: "pd.Series[str]", body: pd.DataFrame, name: str) -> bool:
    """A header has words above numbers and dates, and no cell that recurs below it."""
    body = body[~_equal_to(body, line)]
    present = line[~line.isin(MISSING) & (line.str.lower() != "inf")]  # a number, or a name
    is_value = look_like_numbers(present) | look_like_dates(present)
    words: list[str] = []
    values: list[str] = []
    recurs = False
    for place, cell in present.items():
        below = body[place][~body[place].isin(MISSING)]
        recurs |= bool((below == cell).any())
        if len(below) and (look_like_numbers(below) | look_like_dates(below)).mean() > 0.5:
            (values if is_value[place] else words).append(cell)  # type: ignore[call-overload]
    counts = all(v.isdecimal() for v in values) and len(values) > 2 - bool(words)
    if counts and all(int(b) - int(a) == 1 for a, b in pairwise(values)):
        return True  # such as years, or the numbers that pandas gives to columns
    if words and len(values) > len(words):
        raise FastAnchorsError(
            f"Line {line.name} of {name} may be the header or data: it has {brief(words[0])} above "
            f"numbers, but also {brief(values[0].lstrip(EXACT))}. Name the header line "
            "(--header-line), or 0 for none."
        )
    return bool(words) or not (values or recurs or (body.empty and is_value.any()))


def _refuse_second_header(header: "pd.Series[str]", rows: pd.DataFrame, name: str) -> None:
    """Names below codes, or units below names. Only the user knows which line names the columns."""
    if len(rows) < 3:
        return
    line, body = rows.iloc[0], rows.iloc[1:]
    is_word = line.str.contains(_WORD) & ~line.isin(MISSING) & ~line.str.fullmatch(_NO_VALUE)
    is_word &= ~(look_like_numbers(line) | look_like_dates(line))
    if not is_word.any():
        return
    cells = pd.Series(body.to_numpy().ravel(), dtype=TEXT)
    is_value = (look_like_numbers(cells) | look_like_dates(cells)).to_numpy().reshape(body.shape)
    present = (~body.isin(MISSING)).sum().to_numpy()
    above_values = (is_value.sum(axis=0) > 0.9 * present) & ~line.isin(MISSING)
    words = line[above_values & is_word]
    if len(words) >= 2 and len(words) > above_values.sum() / 2:
        first, second = header.name, line.name
        raise FastAnchorsError(
            f"{name} seems to have two header lines, {first} and {second}: {brief(words.iloc[0])} "
            f"stands above numbers or dates too. If line {second} has the columns' names, make it "
            f"the header (--header-line {second}). If line {first} has them, skip line {second} "
            f"(--skip-lines {second})."
        )


def _end(rows: pd.DataFrame) -> int:
    """How many rows there are before a total or a remark."""
    end = len(rows)
    while end > max(1, len(rows) - _MOST_FOOTER_LINES):
        line = rows.iloc[end - 1]
        filled = line[line != ""]
        is_new = not (rows[filled.index[0]].iloc[: end - 1] == filled.iloc[0]).any()
        is_remark = len(filled) == 1 and len(line) > 2 and not look_like_numbers(filled).all()
        is_total = _TOTAL.fullmatch(filled.iloc[0]) and is_new
        may_sum = not line.iloc[0] or _TOTAL.match(filled.iloc[0])
        if not (is_total or (is_new and is_remark) or (may_sum and _sums_up(rows.iloc[:end]))):
            break
        end -= 1
    return end


def _sums_up(rows: pd.DataFrame) -> bool:
    """Whether, in one of the first columns of numbers, the last row is the sum of the others."""
    for place in rows.columns[look_like_numbers(rows.iloc[-1])][:_COLUMNS_SUMMED]:
        cells = rows[place][look_like_numbers(rows[place])]
        study = Numbers.of(cells)
        if study.problem(mark := study.evidence or "point") is None:
            *parts, last = study.values(mark)
            if last and np.count_nonzero(parts) > 3 and np.isclose(sum(parts), last, rtol=1e-4):
                return True
    return False


def _check_widths(grid: Grid, rows: pd.DataFrame, header: "pd.Series[str]", name: str) -> None:
    if grid.widths is None:
        return
    widths = pd.Series(grid.widths, grid.cells.index)
    own, allowed = widths[rows.index], int(widths.loc[header.name])  # type: ignore[call-overload]
    overflows = (rows.iloc[:, rows.columns.searchsorted(allowed) :] != "").any(axis=1)
    if (odd := (own <= header.index[header != ""].max()) | overflows).any():
        raise FastAnchorsError(
            f"Line {odd.idxmax()} of {name} has {own[odd].iloc[0]} cells, but line {header.name} "
            f"has {allowed}. Quote cells that contain the separator, or skip that line "
            "(--skip-lines)."
        )


def _skipped(lines: pd.DataFrame, where: str) -> list[str]:
    if lines.empty:
        return []
    said = " ".join(cell.lstrip(EXACT) for cell in lines.iloc[0] if cell)
    numbers = brief_list(lines.index.tolist())
    return [
        f"Skipped {where}: line{('s' if len(lines) > 1 else '')} {numbers} ({brief(said, 50)})."
    ]
