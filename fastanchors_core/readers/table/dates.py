"""Dates in their several spellings."""

import datetime
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.support.text_columns import TEXT

_TIME = r"(?:(?:T|,? +)[0-9]{1,2}:[0-9]{2}.{0,24})?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY, _YEAR = "[0-9]{1,2}(?:st|nd|rd|th|\\.)?", "(?:[0-9]{4}|[0-9]{2})"
_YEAR_FIRST = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
_YEAR_LAST = rf"([0-9]{{1,2}})([-/]|\. ?)([0-9]{{1,2}})(?:[-/]|\. ?)({_YEAR})"
_IN_WORDS = rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[- /]{_MONTH}|{_MONTH}[- /]{_DAY}),?[- /]{_YEAR}"
_ANY = rf"(?i)(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}){_TIME}"
_ZONE = r":[0-9.]+ ?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-][0-9]{2}(?::?[0-9]{2})?)$"
_SHORT_YEAR = rf"(?i)^((?!.*[0-9]{{4}}).*[a-z]{{3}}.*[- /])([0-9]{{2}})(?={_TIME}$)"
_SHORT_ISO = "[0-9]{2}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"
_FAR_YEAR = r"\b(?:0[0-9]|1[0-6]|2[2-9]|[3-9][0-9])[0-9]{2}\b"
_PLACES = {  # of the year, the month and the day
    "day-first": ("year", "second", "first"),
    "month-first": ("year", "first", "second"),
    "year-first": ("first", "second", "year"),
}
_COMPACT = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_MILLISECONDS, _DAY_MILLISECONDS = "-?[0-9]{9,13}", 86_400_000
_EXCEL_START = pd.Timestamp("1899-12-30")
_SURELY_PAST = 69  # from here on, two digits mean the 1900s unless told otherwise, as in POSIX


def look_like_dates(cells: "pd.Series[str]") -> "pd.Series[bool]":
    """Which cells have the shape of a date."""
    return cells.str.fullmatch(_ANY)


def are_digit_dates(cells: "pd.Series[str]") -> bool:
    """Whether all are like 20240131, or whole days in milliseconds, as pandas writes to JSON."""
    if cells[:1].str.fullmatch(_MILLISECONDS).all() and cells.str.fullmatch(_MILLISECONDS).all():
        return bool((cells.astype(int) % _DAY_MILLISECONDS == 0).all())
    return bool(cells[:1].str.fullmatch(_COMPACT).all() and cells.str.fullmatch(_COMPACT).all())


def offsets_of(cells: "pd.Series[str]") -> list[datetime.timedelta]:
    """The distinct offsets from UTC that the cells' times have, in order."""
    zones = cells[cells.str.contains(_ZONE)].str.replace(
        r"^.*?:[0-9:.]+ ?(UTC|GMT|Z)?", "", regex=True
    )
    moments = (
        datetime.datetime.fromisoformat(f"2000-01-01T00:00{z or 'Z'}") for z in zones.unique()
    )
    return sorted({moment.utcoffset() or datetime.timedelta() for moment in moments})


@dataclass(frozen=True)
class Dates:
    """A column's distinct cells. `parts` splits those that may start with the day or the month."""

    cells: "pd.Series[str]"
    parts: pd.DataFrame

    @classmethod
    def of(cls, cells: "pd.Series[str]") -> "Dates":
        """Study the cells."""
        unclear = cells[cells.str.fullmatch(f"{_YEAR_LAST}{_TIME}")]
        parts = unclear.str.extract(f"^{_YEAR_LAST}(.*)")
        parts = parts.set_axis(["first", "separator", "second", "year", "time"], axis=1)
        return cls(cells, parts.astype({"first": int, "second": int}))

    @property
    def may_start_with_year(self) -> bool:
        """As 24-01-15 may."""
        return bool(self.cells.str.fullmatch(f"{_SHORT_ISO}{_TIME}").all())

    @property
    def evidence(self) -> str | None:
        """The order, if some day is past the twelfth."""
        if self.may_start_with_year:
            return None
        day, month = ((self.parts[name] > 12).sum() for name in ("first", "second"))
        return None if not day + month else "day-first" if day >= month else "month-first"

    def order(self, given: str | None, elsewhere: str | None) -> str | None:
        """The order to read them in, unless that would be a guess."""
        if self.may_start_with_year:
            return given
        differ = self.parts[self.parts["first"] != self.parts["second"]]
        is_settled = differ["separator"].str.startswith(".").all()  # nobody writes 12.31.2020
        return given or self.evidence or ("day-first" if is_settled else elsewhere)

    def unclear(self) -> str:
        """A cell that has two readings."""
        differs = self.parts["first"] != self.parts["second"]
        return str(self.cells[self.parts.index].iloc[int(differs.argmax())])

    def _short_years(self, order: str) -> "pd.Series[int]":
        """The years that have two digits, by cell."""
        digits = self.parts[_PLACES[order][0]].astype(int)
        others = self.cells.drop(self.parts.index)
        worded = others[~others.str.contains("[0-9]{4}")].str.extract(_SHORT_YEAR)[1].dropna()
        return pd.concat([digits[digits < 100], worded.astype(int)])

    def century_in_doubt(self, order: str) -> tuple[str, str] | None:
        """A cell that may be a birth in the past or a due date to come, and what to do."""
        years, now = self._short_years(order), datetime.date.today().year
        if (unclear := years[(years > now % 100) & (years < _SURELY_PAST)]).empty:
            return None
        return str(self.cells[unclear.index].iloc[unclear.argmax()]), (
            f"may be in 19{unclear.max()} or in 20{unclear.max()}. Give the latest year that the "
            f"file can mean, such as {now} if all its dates are past (--latest-year {now})"
        )

    def values(self, order: str, latest_year: int | None = None) -> "pd.Series[Any]":
        """The moments, with NaT for any that does not exist. A time zone is converted to UTC."""
        parts, texts, latest = self.parts, self.cells.copy(), _latest(latest_year)
        if len(parts):
            year, month, day = _PLACES[order]
            years = parts[year].astype(int)
            years = years.where(years >= 100, _full_year(years, latest))
            spelt = [one.astype(TEXT).str.zfill(2) for one in (years, parts[month], parts[day])]
            texts[parts.index] = spelt[0] + "-" + spelt[1] + "-" + spelt[2] + parts["time"]
        texts = texts.str.replace(r" ?(?:UTC|GMT)([+-])", r"\1", regex=True)  # dateutil flips these
        moments = _parsed(texts.where(texts.str.match("[0-9]{4}")), "ISO8601")
        if (serials := self.cells.str.fullmatch("[1-6][0-9]{4}")).any():  # days, as Excel counts
            moments[serials] = _EXCEL_START + pd.to_timedelta(texts[serials].astype(int), "D")
        if (counted := self.cells.str.fullmatch(_MILLISECONDS)).any():
            moments[counted] = texts[counted].astype(int).astype("datetime64[ms]")
        left = moments.isna() & look_like_dates(self.cells)
        left &= ~texts.str.match(r"[0-9]{4}[-/.](?:1[3-9]|[2-9][0-9])")  # or they would be swapped
        if left.any():
            worded = (
                texts[left]
                .astype(object)
                .str.replace(
                    _SHORT_YEAR,
                    lambda found: f"{found[1]}{_full_year(int(found[2]), latest)}",
                    regex=True,
                )
            )
            moments[left] = _parsed(worded, "mixed")
        return moments

    def how(self, order: str, latest_year: int | None) -> str:
        """What had to be decided."""
        latest = _latest(latest_year)
        decided = {
            order.replace("-", " "): len(self.parts) > 0,
            f"two-digit years as {latest - 99} to {latest}": len(self._short_years(order)) > 0,
            "digits as dates": self.cells.str.fullmatch("-?[0-9]+").any(),
            "converted to UTC": self.cells.str.contains(_ZONE).any(),
        }
        return ", ".join(what for what, holds in decided.items() if holds)


def _latest(given: int | None) -> int:
    if given is not None and not 1900 <= given <= 2200:
        raise FastAnchorsError(f"The latest year is {given}, but must be from 1900 to 2200.")
    return given or datetime.date.today().year


def _full_year(digits: Any, latest: int) -> Any:
    return latest - (latest - digits) % 100


def _parsed(texts: "pd.Series[str]", form: str) -> "pd.Series[Any]":
    moments, texts = pd.Series(pd.NaT, texts.index, "datetime64[us]"), texts.dropna()
    has_offset = texts.str.contains(":[0-9.]+ *[+-]")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Apart, since pandas 2 gives a time without an offset that of an earlier one.
        for some in (texts[has_offset], texts[~has_offset]):
            parsed = pd.to_datetime(some, format=form, errors="coerce", utc=True)
            moments.loc[some.index] = parsed.dt.tz_localize(None).dt.as_unit("us")
        # It also parses a column to nanoseconds, which do not reach a date such as 9999-12-31.
        failed = texts[moments[texts.index].isna()]
        for place, text in failed[failed.str.contains(_FAR_YEAR)].items():
            with suppress(ValueError):
                moment = pd.to_datetime(pd.Timestamp(text), utc=True)
                moments.at[place] = moment.tz_localize(None)
    return moments
