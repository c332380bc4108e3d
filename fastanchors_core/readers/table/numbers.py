"""Numbers as people write them: decimal commas, thousands separators, currencies, percents."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from fastanchors_core.readers.table.grid import EXACT
from fastanchors_core.support.text_columns import either

_GAP = "[ \u00a0\u202f\u2009'’]"
_UNIT = "(?:[$€£¥₹%]|EUR|USD|GBP|CHF)"
_SPACED_UNIT = f"{_GAP}?{_UNIT}{_GAP}?"
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
_PLAIN = rf"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
_INFINITE = "(?i:inf|infinity)"
_DRESSED = either(
    r"\x00.*",
    f"[-+−]?{_INFINITE}",
    rf"[-+−–(]?(?:{_SPACED_UNIT})?[-+−–(]?[.,]?[0-9]+(?:[.,][0-9]*|{_GAP}[0-9]{{3}})*"
    rf"{_EXPONENT}\)?(?:{_SPACED_UNIT})?[-)]?",
)


def _style(mark: str, group: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    finite = rf"(?:(?:{grouped}|[0-9]+)(?:{mark}[0-9]*)?|{mark}[0-9]+){_EXPONENT}"
    return "-?" + either(finite, _INFINITE)


_STYLES = {"point": _style(r"\.", ","), "comma": _style(",", r"\.")}
_SUSPICIOUS = 5  # so many like 1.234 beside whole numbers, and never another length


def look_like_numbers(cells: "pd.Series[str]") -> "pd.Series[bool]":
    """Which cells are a number in some style."""
    could = cells.str.fullmatch(_DRESSED)
    if (some := could & cells.str.contains(r"[.,].*[.,]")).any():  # not 1.2.2020 or 10.0.0.1
        bare = _undressed(cells[some])
        could[some] = bare.str.fullmatch(either(*_STYLES.values())).to_numpy()
    return could


def _undressed(cells: "pd.Series[str]") -> "pd.Series[str]":
    cells = cells.str.replace(rf"{_UNIT}|{_GAP}|^\+", "", regex=True)
    cells = cells.str.replace("[−–]", "-", regex=True)
    return cells.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(
        r"^(.*)-$", r"-\1", regex=True
    )


@dataclass(frozen=True)
class Numbers:
    """A column's distinct cells, which all look like numbers."""

    cells: "pd.Series[str]"
    bare: "pd.Series[str]"
    fits: dict[str, "pd.Series[bool]"]  # per decimal mark
    units: tuple[str, ...]

    @classmethod
    def of(cls, cells: "pd.Series[str]") -> "Numbers":
        """Study the cells."""
        is_exact, bare, units = cells.str.startswith(EXACT), cells, []
        if not (is_exact | cells.str.fullmatch(_PLAIN)).all() or cells.str.endswith("%").any():
            bare = _undressed(cells)
            marked = cells[cells.str.contains(_UNIT)]
            units = marked.str.replace(f".*?({_UNIT}).*", r"\1", regex=True).unique().tolist()
        fits = {mark: is_exact | bare.str.fullmatch(style) for mark, style in _STYLES.items()}
        return cls(cells, bare, fits, tuple(units))

    def as_stored(self) -> "Numbers":
        """With the fractions behind a spreadsheet's percentages: 0.12 where it shows 12%."""
        is_fraction = self.cells.str.startswith(EXACT) & self.cells.str.endswith("%")
        if not is_fraction.any():
            return self
        is_percent = self.cells.str.contains("%")
        return replace(self, bare=self.bare.mask(is_percent, self.bare + "e-2"), units=())

    @property
    def evidence(self) -> str | None:
        """The decimal mark, if only one fits every cell."""
        marks = [mark for mark, fits in self.fits.items() if fits.all()]
        return marks[0] if len(marks) == 1 else None

    @property
    def _marked(self) -> "pd.Series[bool]":
        return self.bare.str.contains("[.,]") & ~self.bare.str.startswith(EXACT)

    def mark(self, given: str | None, elsewhere: str | None, delimiter: str) -> str | None:
        """The decimal mark to read them with, unless that would be a guess."""
        if not (marked := self._marked).any():
            return "point"
        if found := given or self.evidence or elsewhere:
            return found
        has_whole = (~marked & (self.bare != "0")).any() and marked.sum() >= _SUSPICIOUS
        is_usual = delimiter != ";" and not self.bare.str.contains(",").any() and not has_whole
        return "point" if is_usual else None

    def problem(self, mark: str | None) -> tuple[str, str] | None:
        """A cell that cannot be read with certainty, and why."""
        if len(self.units) > 1:
            cell = self.cells[self.cells.str.contains(self.units[1], regex=False)].iloc[0]
            return cell, f"is in {self.units[1]}, but other cells are in {self.units[0]}"
        lacks = ~self.cells.str.contains("%") & (self.bare != "0")
        if self.units == ("%",) and lacks.any():
            return self.cells[lacks].iloc[0], "has no percent sign, unlike other cells"
        if mark is None and all(fits.all() for fits in self.fits.values()):
            advice = "Choose the decimal mark (--decimal point or comma)"
            return self.cells[self._marked].iloc[0], f"could mean thousands or a fraction. {advice}"
        mark = mark or max(self.fits, key=lambda one: self.fits[one].sum())
        if not (fits := self.fits[mark]).all():
            return self.cells[~fits].iloc[
                0
            ], f"is no number with a decimal {mark}, as the others are"
        return None

    def values(self, mark: str) -> Any:
        """The numbers, to every digit."""
        bare, marked = self.bare.str.lstrip(EXACT), self._marked
        if mark == "comma":
            bare = bare.mask(marked, bare.str.replace(".", "").str.replace(",", "."))
        bare = bare.str.replace(",", "")
        is_whole = bare.str.fullmatch("-?([0-9]{1,18}|([1-8][0-9]|9[01])[0-9]{17})").all()
        kind = pa.int64() if is_whole else pa.float64()
        return pa.array(bare).cast(kind).to_numpy(zero_copy_only=False)

    def how(self, mark: str) -> str:
        """What was not plain about them."""
        has_groups = self.bare[self._marked].str.contains(
            "," if mark == "point" else ".", regex=False
        )
        said = (["decimal comma"] if mark == "comma" else []) + (
            ["thousands separators"] if has_groups.any() else []
        )
        said += ["a minus behind, or brackets"] if self.cells.str.contains(r"[-)]$").any() else []
        return ", ".join(
            said + ["12% is read as 12" if u == "%" else f"in {u}" for u in self.units]
        )
