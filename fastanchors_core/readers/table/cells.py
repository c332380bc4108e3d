"""Text cells as numbers, dates, booleans or categories. What is in doubt is reported."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from fastanchors_core.errors import brief
from fastanchors_core.readers.table.dates import Dates, are_digit_dates, look_like_dates
from fastanchors_core.readers.table.grid import EXACT
from fastanchors_core.readers.table.numbers import Numbers, look_like_numbers
from fastanchors_core.support.spelling import visible
from fastanchors_core.support.text_columns import TEXT, either

Kind = Literal["number", "date", "category", "true or false", "empty"]

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"}
)
_MISSING_VALUE = MISSING | {"-", "--", "–", "—", ".", "None", "none", "na", "n.a.", "NaT"}
_MISSING_VALUE |= {"#DIV/0!", "#VALUE!", "#NUM!", "#REF!"}
_MOSTLY = 0.9
# A number would lose zeros or digits. The last is a grade.
_CODE = either("0[0-9]+", "[0-9]{19,}", "[1-6]-")
_WHOLE, _AS_PANDAS = r"-?(0|[1-9][0-9]{0,17})(\.0)?", r"\x00?-?[0-9]+(\.[0-9]+)?"
_CELLS_TRIED = 200


@dataclass(frozen=True)
class ColumnHint:
    """What the user or the model says about a column."""

    kind: Literal["number", "date", "category", "code"] | None = None  # codes may stay numbers
    missing: Collection[str] = ()  # besides the usual marks; among numbers, not those that are
    kept: Collection[str] = ()  # marks that are values in a column of text
    zeros_are_codes: bool = True  # False reads all digits as numbers, as pandas does


@dataclass(frozen=True)
class ColumnReading:
    """What was understood. With a `problem`, the values are still text."""

    values: "pd.Series[Any]"
    kind: Kind
    how: str = ""
    unit: str | None = None
    problem: str | None = None


class TextColumn:
    """Each distinct cell is studied once. `evidence` is what it says about the file's style."""

    def __init__(self, cells: "pd.Series[str]", hint: ColumnHint) -> None:
        self._cells, self._hint = cells, hint
        self._which, distinct = pd.factorize(cells)
        self._distinct = pd.Series(distinct, dtype=TEXT)
        gaps = self._distinct.isin([*_MISSING_VALUE, *hint.missing])
        if hint.missing and hint.kind != "date" and not look_like_dates(self._distinct).any():
            gaps &= ~look_like_numbers(self._distinct)  # a saved model is sent its -9
        self._present = self._distinct[~gaps]
        self._counts = np.bincount(self._which, minlength=len(distinct))[~gaps]
        self._odd: pd.Series[str] = self._present[:0]
        self._study = self._studied()
        self.evidence = self._study.evidence if self._study else None

    def _studied(self) -> Numbers | Dates | None:
        kind, present = self._hint.kind, self._present
        if kind == "category" or present.empty:
            return None
        if kind == "code":
            plain = present.str.fullmatch(_WHOLE if self._hint.zeros_are_codes else _AS_PANDAS)
            return Numbers.of(present) if plain.all() else None
        if kind == "date" or (
            kind is None and self._hint.zeros_are_codes and are_digit_dates(present)
        ):
            return Dates.of(present)
        if kind == "number" or self._mostly(look_like_numbers):
            is_number = look_like_numbers(present)
            if kind is None and self._hint.zeros_are_codes and present.str.fullmatch(_CODE).any():
                return None
            self._odd = present[~is_number]
            return Numbers.of(present[is_number])
        return Dates.of(present) if kind is None and self._mostly(look_like_dates) else None

    def _mostly(self, test: Any) -> bool:
        """Whether nearly all rows pass, or all but a few words do among many values."""
        if not test(self._present[:: -(-len(self._present) // _CELLS_TRIED)]).any():
            return False
        passes = test(self._present).to_numpy()
        return bool(max(np.average(passes, weights=self._counts), passes.mean()) >= _MOSTLY)

    def read(
        self, given: dict[str, Any], elsewhere: dict[str, Any], delimiter: str
    ) -> ColumnReading:
        """`given` and `elsewhere` hold the "decimal" and "date_order" of the user and the file."""
        study = self._study
        if isinstance(study, Numbers):
            return self._numbers(
                study, study.mark(given["decimal"], elsewhere["decimal"], delimiter)
            )
        if isinstance(study, Dates):
            order = study.order(given["date_order"], elsewhere["date_order"])
            return self._dates(study, order, given["latest_year"])
        lower = self._present.str.lower()
        if self._hint.kind != "category" and len(lower) and lower.isin(["true", "false"]).all():
            return ColumnReading(self._spread(lower == "true"), "true or false")
        if self._hint.kind in ("number", "date"):
            blank = "float64" if self._hint.kind == "number" else "datetime64[us]"
            return ColumnReading(pd.Series(None, self._cells.index, blank), self._hint.kind)
        return self._text()

    def _numbers(self, study: Numbers, mark: str | None) -> ColumnReading:
        if len(self._odd):
            return self._refusal(self._odd.iloc[0], _not_a("number"))
        if problem := study.problem(mark):
            return self._refusal(*problem)
        assert mark is not None
        if not self._hint.zeros_are_codes:  # a saved model knows Excel's 12% as 0.12
            study = study.as_stored()
        values = self._spread(pd.Series(study.values(mark), study.cells.index))
        return ColumnReading(
            plain_numbers(values), "number", study.how(mark), (*study.units, None)[0]
        )

    def _dates(self, study: Dates, order: str | None, latest_year: int | None) -> ColumnReading:
        moments = study.values(
            order or ("year-first" if study.may_start_with_year else "day-first"), latest_year
        )
        if self._hint.kind is None and moments.isna().mean() > 1 / 2:  # such as 12-34-56
            return self._text()
        if moments.isna().any():
            return self._refusal(study.cells[moments.isna()].iloc[0], _not_a("date"))
        if order is None:
            ways = ("the year, " if study.may_start_with_year else "") + "the day or the month"
            advice = "Choose the date order (--date-order day-first, month-first or year-first)"
            return self._refusal(study.unclear(), f"may start with {ways}. {advice}")
        if latest_year is None and (doubt := study.century_in_doubt(order)):
            return self._refusal(*doubt)
        return ColumnReading(self._spread(moments), "date", study.how(order, latest_year))

    def _text(self, problem: str | None = None) -> ColumnReading:
        marks = {*MISSING, *self._hint.missing} - {*self._hint.kept}
        marks -= {mark for mark in marks if mark.lstrip("-").isdecimal()}  # see `missing`
        if len(self._present) > 2 and self._present.str.fullmatch("[A-Z]{2}").all():
            marks -= {"NA"} - {*self._hint.missing}  # Namibia, or North America
        levels = self._distinct.str.lstrip(EXACT)
        if (unusual := levels.str.contains("[^ -~]")).any():
            levels[unusual] = levels[unusual].map(visible)
        known = levels[~levels.isin(marks)]
        kind: Kind = "category" if len(known) or self._hint.kind else "empty"
        return ColumnReading(self._spread(known), kind, problem=problem)

    def _refusal(self, cell: str, why: str) -> ColumnReading:
        line, name = (self._cells == cell).idxmax(), self._cells.name
        return self._text(f"Line {line}, column {name!r}: {brief(cell.lstrip(EXACT))} {why}.")

    def _spread(self, values: "pd.Series[Any]") -> "pd.Series[Any]":
        """From some of the distinct cells to every row, with gaps for the others."""
        return values.reindex(self._distinct.index).take(self._which).set_axis(self._cells.index)


def _not_a(kind: str) -> str:
    return (
        f"is no {kind}, unlike the rest. Correct it, skip the line (--skip-lines), call it missing "
        "in the column dictionary (--columns), or make the column a category (--categorical)"
    )


def plain_numbers(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Whole numbers as int64, however the file wrote them."""
    is_whole = ((values % 1 == 0) & (values.astype(float).abs() < 2**53)).all()
    return values.astype("int64") if is_whole else values
